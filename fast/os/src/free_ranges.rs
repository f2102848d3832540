//! Best-fit allocation of address ranges, with coalescing.

use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct FreeRanges {
    size_by_start: BTreeMap<u32, u32>,
    /// (size, start)
    by_size: BTreeSet<(u32, u32)>,
}

impl FreeRanges {
    pub const fn new() -> Self {
        Self { size_by_start: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    pub fn take(&mut self, size: u32) -> Option<u32> {
        let &(found, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start, found);
        if found > size {
            self.insert(start + size, found - size);
        }
        Some(start)
    }

    pub fn give(&mut self, mut start: u32, mut size: u32) {
        if let Some(&following) = self.size_by_start.get(&(start + size)) {
            self.remove(start + size, following);
            size += following;
        }
        if let Some((&before, &preceding)) = self.size_by_start.range(..start).next_back()
            && before + preceding == start
        {
            self.remove(before, preceding);
            (start, size) = (before, size + preceding);
        }
        self.insert(start, size);
    }

    fn insert(&mut self, start: u32, size: u32) {
        self.size_by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: u32, size: u32) {
        self.size_by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_coalesce_and_the_best_fit_wins() {
        let mut free = FreeRanges::new();
        for (start, size) in [(0, 10), (20, 10), (50, 8)] {
            free.give(start, size);
        }
        assert_eq!(free.take(11), None);
        free.give(10, 10);
        assert_eq!(
            [free.take(8), free.take(25), free.take(5), free.take(1)],
            [Some(50), Some(0), Some(25), None]
        );
    }
}
