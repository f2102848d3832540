//! From the client's ids to the compiler's.
//!
//! The client numbers everything that it mentions, also in answers that turn out not to be wanted. The
//! compiler sees the ids that it would have seen in the client's process, where it gets no such answers.

use abi::MethodId;
use abi::ids::{IdKind, Ids};
use rustc_hash::FxHashMap;

pub struct Renumbering {
    /// For each kind, the client's ids in the order of the compiler's.
    originals: [Vec<u32>; 3],
    numbers: FxHashMap<(IdKind, u32), u32>,
}

impl Renumbering {
    pub(crate) fn new() -> Self {
        let mut renumbering = Self { originals: Default::default(), numbers: FxHashMap::default() };
        let mut root = MethodId::ROOT;
        renumbering.renumber(&mut root);
        renumbering
    }

    /// Gives `value` the compiler's ids. Things that are new get the next ones.
    pub(crate) fn renumber(&mut self, value: &mut impl Ids) {
        value.map_ids(&mut |kind, id| {
            *self.numbers.entry((kind, id)).or_insert_with(|| {
                let originals = &mut self.originals[kind as usize];
                originals.push(id);
                originals.len() as u32 - 1
            })
        });
    }

    /// Gives `value` the client's ids.
    pub(crate) fn restore(&self, value: &mut impl Ids) {
        value.map_ids(&mut |kind, id| self.originals[kind as usize][id as usize]);
    }

    /// The compiler's id for each of the client's, if it has seen that.
    pub fn ids(&self, kind: IdKind) -> Vec<Option<u32>> {
        let end = self.originals[kind as usize].iter().max().map_or(0, |last| last + 1);
        (0..end).map(|id| self.numbers.get(&(kind, id)).copied()).collect()
    }
}
