//! Many short lists in one allocation.

use std::ops::{Index, Range};

/// For each key below some bound, a list of items.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Sorts `pairs` by key in linear time. Each group keeps the order of its items.
    pub fn new(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = pairs.first().map_or_else(Vec::new, |&(_, filler)| vec![filler; pairs.len()]);
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// Where a group lies among all the items, for tables that run parallel to them.
    pub fn range(&self, key: usize) -> Range<usize> {
        self.starts[key] as usize..self.starts[key + 1] as usize
    }

    pub fn total(&self) -> usize {
        self.items.len()
    }
}

impl<T: Copy> Index<usize> for Groups<T> {
    type Output = [T];

    fn index(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }
}
