//! A map whose entries have weights, and that forgets the oldest first.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

pub struct Recency<K, V> {
    times: HashMap<K, u64>,
    by_time: BTreeMap<u64, (K, V, usize)>,
    clock: u64,
    weight: usize,
}

impl<K, V> Default for Recency<K, V> {
    fn default() -> Self {
        Self { times: HashMap::new(), by_time: BTreeMap::new(), clock: 0, weight: 0 }
    }
}

impl<K: Copy + Eq + Hash, V> Recency<K, V> {
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.by_time[self.times.get(&key)?].1)
    }

    /// From the oldest.
    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.by_time.values().map(|(key, value, _)| (*key, value))
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        let (_, value, weight) = self.by_time.remove(&self.times.remove(&key)?)?;
        self.weight -= weight;
        Some(value)
    }

    /// The entry becomes the newest.
    pub fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(key);
        self.clock += 1;
        self.times.insert(key, self.clock);
        self.by_time.insert(self.clock, (key, value, weight));
        self.weight += weight;
    }

    /// Removes the oldest until the rest weigh no more than `limit`, and tells which they were.
    pub fn trim(&mut self, limit: usize) -> Vec<K> {
        let mut removed = Vec::new();
        while let Some((_, &(key, ..))) = self.by_time.first_key_value().filter(|_| self.weight > limit) {
            self.remove(key);
            removed.push(key);
        }
        removed
    }
}
