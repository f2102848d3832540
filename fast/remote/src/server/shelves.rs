//! The entries that clients have left: in memory, and perhaps in a store that several servers share.

use std::sync::Arc;

use cache::pack::PackWriter;
use cache::{Digest, Key};
use parking_lot::Mutex;
use ring::hmac;

use super::recency::Recency;
use crate::Keys;
use crate::message::{Entry, MAX_SHELF};

/// No less than an entry takes in a pack apart from its contents, with the pack's own few words.
const ENTRY_OVERHEAD: usize = 192;
/// About what an empty shelf takes in memory.
const SHELF_OVERHEAD: usize = 1024;
const TAG_LENGTH: usize = 32;

/// Maps of byte strings, such as Redis's hashes. It may lose or alter anything, and need not report failures.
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

type Shelf = Recency<Key, Arc<[u8]>>;

pub struct Shelves {
    all: Mutex<Recency<Digest, Shelf>>,
    limit: usize,
    shared: Option<(Box<dyn SharedStore>, hmac::Key)>,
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
                let change =
                    |key: Key, value| Change { shelf, field: key.digest().as_bytes().to_vec(), value };
                let tag = hmac::sign(seal, &sealed(shelf, key, contents.0));
                changes.push(change(key, Some([contents.0, tag.as_ref()].concat())));
                changes.extend(evicted.into_iter().map(|key| change(key, None)));
            }
        }
        self.shared.as_ref().inspect(|(store, _)| store.save(&changes));
    }

    /// Takes in what other servers have put on the shelf.
    fn refresh(&self, name: Digest) {
        let Some((store, seal)) = &self.shared else { return };
        let mut evicted = Vec::new();
        for (field, value) in store.load(name) {
            let key = bytemuck::try_pod_read_unaligned::<Key>(&field).ok();
            let Some((key, (contents, tag))) = key.zip(value.split_last_chunk::<TAG_LENGTH>()) else {
                continue;
            };
            let known = self.all.lock().get(name).and_then(|shelf| shelf.get(key).cloned());
            if known.as_deref() != Some(contents)
                && hmac::verify(seal, &sealed(name, key, contents), tag).is_ok()
            {
                evicted.extend(self.put(name, key, contents));
            }
        }
        // Each server adds to the shared shelf, so only one that has read it whole sees it outgrow its limit.
        if !evicted.is_empty() && self.limit >= MAX_SHELF + SHELF_OVERHEAD {
            let removal =
                |key: Key| Change { shelf: name, field: key.digest().as_bytes().to_vec(), value: None };
            store.save(&Vec::from_iter(evicted.into_iter().map(removal)));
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

/// What a tag vouches for: an entry is good only in its own place.
fn sealed(shelf: Digest, key: Key, contents: &[u8]) -> Vec<u8> {
    [shelf.as_bytes(), key.digest().as_bytes(), contents].concat()
}
