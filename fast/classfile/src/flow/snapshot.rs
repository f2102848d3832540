//! Saved dataflow states.

use std::sync::Arc;

const CHUNK_BYTES: usize = 256;

/// An array that shares its unchanged chunks with those it came from. A method may have 65,535 locals and
/// 20,000 blocks, and a full copy for each would take over a gigabyte.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot<T>(Box<[Arc<[T]>]>);

impl<T> Default for Snapshot<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

/// No early exit, so that it is vectorized.
fn same<T: Eq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && a.iter().zip(b).fold(true, |same, (a, b)| same & (a == b))
}

impl<T: Copy + Eq> Snapshot<T> {
    /// A snapshot of `values` that shares what it can with this one.
    pub fn derive(&self, values: &[T]) -> Self {
        let chunks = values.chunks(CHUNK_BYTES / size_of::<T>()).enumerate();
        let share = |(index, chunk): (usize, &[T])| match self.0.get(index) {
            Some(old) if same(old, chunk) => Arc::clone(old),
            _ => Arc::from(chunk),
        };
        Self(chunks.map(share).collect())
    }

    pub fn restore(&self, values: &mut Vec<T>) {
        values.clear();
        self.0.iter().for_each(|chunk| values.extend_from_slice(chunk));
    }

    /// Combines each element with that of `other`, and returns whether any changed. `join(a, a)` must be `a`.
    pub fn merge(&mut self, other: &Self, join: impl Fn(T, T) -> T) -> bool {
        let mut changed = false;
        for (ours, theirs) in self.0.iter_mut().zip(&other.0) {
            let joined = || ours.iter().zip(theirs.iter()).map(|(&a, &b)| join(a, b));
            if !Arc::ptr_eq(ours, theirs) && !joined().eq(ours.iter().copied()) {
                *ours = if joined().eq(theirs.iter().copied()) { theirs.clone() } else { joined().collect() };
                changed = true;
            }
        }
        changed
    }
}
