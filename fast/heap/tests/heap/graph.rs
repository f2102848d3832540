//! What a collection must do, said of a plain graph.

use std::collections::{BTreeMap, BTreeSet};

use abi::class::Layout;

/// An object's name, which it carries in its lock word.
pub type Id = u32;

pub struct Node {
    pub class: usize,
    pub layout: Layout,
    pub fields: Vec<Option<Id>>,
    pub referent: Option<Id>,
    /// A soft reference that was used lately.
    pub recent: bool,
    /// A final reference whose referent waits for its finalizer.
    pub finalizing: bool,
    pub token: u32,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: BTreeMap<Id, Node>,
    pub strong: Vec<Option<Id>>,
    pub weak: Vec<Option<Id>>,
    /// The slot at index `i` holds the mirror of class `i`, and belongs to the token [`token_of`] `i`.
    pub owned: Vec<Option<Id>>,
}

pub const TOKENS: u32 = 8;

pub fn token_of(owned_index: usize) -> u32 {
    owned_index as u32 % TOKENS + 1
}

/// The outcome of a full collection.
pub struct Verdict {
    pub live: BTreeSet<Id>,
    pub pending: BTreeSet<Id>,
}

impl Graph {
    /// What `roots` reach, through the referents of those references that `keeps` picks.
    pub fn reach(
        &self,
        roots: impl IntoIterator<Item = Id>,
        keeps: impl Fn(Id, &Node) -> bool,
    ) -> BTreeSet<Id> {
        let (mut reached, mut work) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = work.pop() {
            if reached.insert(id) {
                let node = &self.nodes[&id];
                work.extend(node.fields.iter().flatten());
                work.extend(node.referent.filter(|_| keeps(id, node)));
                work.extend(self.owned[node.class]);
                let owned = self.owned.iter().enumerate().filter(|&(index, _)| token_of(index) == node.token);
                work.extend(owned.filter_map(|(_, &id)| id));
            }
        }
        reached
    }

    pub fn strongly_reachable(&self, clear_soft: bool) -> BTreeSet<Id> {
        let keeps = |_, node: &Node| node.finalizing || (node.recent && !clear_soft);
        self.reach(self.strong.iter().flatten().copied(), keeps)
    }

    pub fn full_collection(&self, clear_soft: bool) -> Verdict {
        let strong = self.strongly_reachable(clear_soft);
        let orphaned = || {
            let references = strong.iter().filter_map(|id| Some((*id, self.nodes[id].referent?)));
            references.filter(|(_, referent)| !strong.contains(referent))
        };
        let is = |id, layout| self.nodes[&id].layout == layout;
        let finalizable = orphaned().filter(|&(id, _)| is(id, Layout::FinalReference));
        let mut live = self.reach(finalizable.map(|(_, referent)| referent), |id, _| !strong.contains(&id));
        live.extend(&strong);
        let pending = orphaned()
            .filter(|(id, referent)| !is(*id, Layout::PhantomReference) || !live.contains(referent));
        Verdict { pending: pending.map(|(id, _)| id).collect(), live }
    }
}
