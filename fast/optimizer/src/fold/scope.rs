//! Knowledge that holds in a block and in all that it dominates.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A node of the dominator tree, which grows as blocks are entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId {
    index: u32,
    depth: u32,
}

#[derive(Default)]
pub struct Scopes {
    parents: Vec<Option<ScopeId>>,
    /// The current scope and its ancestors, by depth.
    path: Vec<ScopeId>,
}

impl Scopes {
    pub fn clear(&mut self) {
        self.parents.clear();
        self.path.clear();
    }

    pub fn current(&self) -> ScopeId {
        *self.path.last().expect("a block is open")
    }

    pub fn open(&mut self, parent: Option<ScopeId>) -> ScopeId {
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        let scope = ScopeId { index: self.parents.len() as u32, depth };
        self.parents.push(parent);
        self.switch_to(scope);
        scope
    }

    pub fn switch_to(&mut self, scope: ScopeId) {
        self.path.resize(scope.depth as usize + 1, ScopeId { index: u32::MAX, depth: 0 });
        let mut next = Some(scope);
        while let Some(scope) = next.filter(|&scope| !self.is_open(scope)) {
            self.path[scope.depth as usize] = scope;
            next = self.parents[scope.index as usize];
        }
    }

    fn is_open(&self, scope: ScopeId) -> bool {
        self.path.get(scope.depth as usize) == Some(&scope)
    }

    pub fn common_ancestor(&self, mut a: ScopeId, mut b: ScopeId) -> Option<ScopeId> {
        while a != b {
            let deeper = if a.depth > b.depth { &mut a } else { &mut b };
            *deeper = self.parents[deeper.index as usize]?;
        }
        Some(a)
    }
}

/// How many entries of closed scopes a lookup passes before it gives up, which keeps it constant in time.
const SEARCH_LIMIT: usize = 32;
const END: u32 = u32::MAX;

/// A map whose entries are seen only while their scope is open.
pub struct Scoped<K, V> {
    newest: FxHashMap<K, u32>,
    /// Each with the index of the next older one for its key.
    entries: Vec<(ScopeId, u32, V)>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self { newest: FxHashMap::default(), entries: Vec::new() }
    }
}

impl<K: Hash + Eq, V: Copy> Scoped<K, V> {
    pub fn clear(&mut self) {
        self.newest.clear();
        self.entries.clear();
    }

    pub fn insert(&mut self, scopes: &Scopes, key: K, value: V) {
        let older = self.newest.insert(key, self.entries.len() as u32).unwrap_or(END);
        self.entries.push((scopes.current(), older, value));
    }

    pub fn get(&self, scopes: &Scopes, key: &K) -> Option<V> {
        let mut index = *self.newest.get(key)?;
        for _ in 0..SEARCH_LIMIT {
            let &(scope, older, value) = self.entries.get(index as usize)?;
            if scopes.is_open(scope) {
                return Some(value);
            }
            index = older;
        }
        None
    }
}
