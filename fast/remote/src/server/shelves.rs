//! The entries that clients have left: in memory, and perhaps in a store that several servers share.

use std::sync::Arc;

use cache::pack::PackWriter;
use cache::{Digest, Key};
use parking_lot::Mutex;

use super::recency::Recency;
use crate::Keys;
use crate::message::{Entry, MAX_SHELF};
use crate::seal::Seal;

/// No less than an entry takes in a pack apart from its contents, with the pack's own few words.
const ENTRY_OVERHEAD: usize = 192;
/// About what an empty shelf takes in memory.
const SHELF_OVERHEAD: usize = 1024;

/// Maps of byte strings, such as Redis's hashes. It may read, lose or alter anything, and need not report failures.
pub trait SharedStore: Send + Sync {
    /// The fields and values of one map.
    fn load(&self, shelf: Digest) -> Vec<(Vec<u8>, Vec<u8>)>;
    fn save(&self, changes: &[Change]);
}

pub struct Change {
    pub shelf: Digest,
    pub field: Vec<u8>,
    /// `None` removes the field.
    pub value: Option<Vec<u8>>,
}

impl Change {
    fn new(shelf: Digest, key: Key, value: Option<Vec<u8>>) -> Self {
        Self { shelf, field: key.digest().as_bytes().to_vec(), value }
    }
}

type Shelf = Recency<Key, Arc<[u8]>>;

pub struct Shelves {
    all: Mutex<Recency<Digest, Shelf>>,
    limit: usize,
    shared: Option<(Box<dyn SharedStore>, Seal)>,
}

impl Shelves {
    /// The shelves that have gone unused for longest make way when all take more than `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { all: Mutex::default(), limit, shared: None }
    }

    /// Shares them with the servers that have the same private key. The store itself is not trusted.
    pub fn shared_through(self, store: Box<dyn SharedStore>, keys: &Keys) -> Self {
        Self { shared: Some((store, keys.seal.clone())), ..self }
    }

    /// Gives what `change` gives, and the entries that then no longer fit on the shelf.
    fn update<T>(&self, name: Digest, change: impl FnOnce(&mut Shelf) -> T) -> (T, Vec<Key>) {
        let mut all = self.all.lock();
        let mut shelf = all.remove(name).unwrap_or_default();
        let outcome = change(&mut shelf);
        let evicted = shelf.trim(MAX_SHELF.min(self.limit.saturating_sub(SHELF_OVERHEAD)));
        if let weight @ 1.. = shelf.weight() {
            all.insert(name, shelf, weight + SHELF_OVERHEAD);
            all.trim(self.limit);
        }
        (outcome, evicted)
    }

    fn put(&self, name: Digest, key: Key, contents: &[u8]) -> Vec<Key> {
        let (contents, weight) = (contents.into(), contents.len() + ENTRY_OVERHEAD);
        self.update(name, |shelf| shelf.insert(key, contents, weight)).1
    }

    pub(super) fn keep(&self, entries: &[Entry<'_>]) {
        let mut changes = Vec::new();
        for &Entry { shelf, key, contents } in entries {
            let evicted = self.put(shelf, key, contents.0);
            if let Some((_, seal)) = &self.shared {
                changes.push(Change::new(shelf, key, seal.close(shelf, key, contents.0)));
                changes.extend(evicted.into_iter().map(|key| Change::new(shelf, key, None)));
            }
        }
        self.shared.as_ref().inspect(|(store, _)| store.save(&changes));
    }

    /// Takes in what other servers have put on the shelf.
    fn refresh(&self, name: Digest) {
        let Some((store, seal)) = &self.shared else { return };
        let mut evicted = Vec::new();
        for (field, mut value) in store.load(name) {
            let Ok(key) = bytemuck::try_pod_read_unaligned::<Key>(&field) else { continue };
            let known = self.all.lock().get(name).and_then(|shelf| shelf.get(key).cloned());
            if let Some(contents) = seal.open(name, key, &mut value)
                && known.as_deref() != Some(contents)
            {
                evicted.extend(self.put(name, key, contents));
            }
        }
        // Each server adds to the shared shelf, so only one that has read it whole sees it outgrow its limit.
        if !evicted.is_empty() && self.limit >= MAX_SHELF + SHELF_OVERHEAD {
            store.save(&Vec::from_iter(evicted.into_iter().map(|key| Change::new(name, key, None))));
        }
    }

    /// How many entries the shelf has, and a pack of them.
    pub(super) fn pack(&self, name: Digest) -> (usize, Vec<u8>) {
        self.refresh(name);
        let list =
            |shelf: &mut Shelf| Vec::from_iter(shelf.iter().map(|(key, contents)| (key, contents.clone())));
        let (entries, _) = self.update(name, list);
        let mut pack =
            Vec::with_capacity(entries.iter().map(|(_, contents)| contents.len() + ENTRY_OVERHEAD).sum());
        let mut writer = PackWriter::new(&mut pack);
        let added = entries.iter().try_for_each(|(key, contents)| writer.add(*key, contents));
        added.and_then(|()| writer.finish()).expect("a shelf fits in a pack");
        (entries.len(), pack)
    }
}
