//! When a program counts as idle, so that its memory should go back to the system.

use std::time::Duration;

use crate::Usage;

const MIB: usize = 1 << 20;
/// A program that allocates less than this between two looks is quiet.
const TRICKLE: usize = MIB / 2;
/// A heap that has grown by less since it was last given back is left alone.
const WORTHWHILE: usize = 16 * MIB;
const LEAST_QUIET: Duration = Duration::from_secs(3);
/// The collection may take a second for each GiB, which should be a small part of the quiet time.
const QUIET_PER_MIB: Duration = Duration::from_millis(10);

/// Is shown the heap every [`PERIOD`](Self::PERIOD).
#[derive(Debug, Default)]
pub struct Idleness {
    collections: u64,
    used: usize,
    quiet: Duration,
    /// The least that was committed since memory was last given back.
    least_committed: usize,
}

impl Idleness {
    pub const PERIOD: Duration = Duration::from_secs(1);

    /// Whether it is time for [`Request::Idle`](crate::Request::Idle). `collections` counts all so far.
    pub fn observe(&mut self, collections: u64, usage: Usage) -> bool {
        let is_quiet = collections == self.collections && usage.used < self.used + TRICKLE;
        (self.collections, self.used) = (collections, usage.used);
        self.quiet = if is_quiet { self.quiet + Self::PERIOD } else { Duration::ZERO };
        self.least_committed = self.least_committed.min(usage.committed);
        let is_due = self.quiet >= LEAST_QUIET + QUIET_PER_MIB * (usage.used / MIB) as u32
            && usage.committed >= self.least_committed + WORTHWHILE;
        if is_due {
            self.least_committed = usage.committed;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The looks at which a collection is due, of a heap with this many collections, and MiB used and committed.
    fn due(heap: impl Fn(usize) -> (u64, usize, usize)) -> Vec<usize> {
        let mut idleness = Idleness::default();
        let is_due = |&look: &usize| {
            let (collections, used, committed) = heap(look);
            idleness.observe(collections, Usage { used: used * MIB, committed: committed * MIB, maximum: 0 })
        };
        (0..100).filter(is_due).collect()
    }

    #[test]
    fn a_quiet_heap_is_collected_once_and_the_later_the_larger_it_is() {
        assert_eq!(due(|_| (1, 50, 100)), [4]);
        assert_eq!(due(|_| (1, 2000, 3000)), [23]);
    }

    #[test]
    fn a_small_or_busy_heap_is_left_alone() {
        assert_eq!(due(|_| (0, 10, 10)), []);
        assert_eq!(due(|look| (0, 50 + look, 200)), []);
        assert_eq!(due(|look| (look as u64, 50, 200)), []);
    }

    #[test]
    fn a_second_burst_is_given_back_too() {
        assert_eq!(due(|look| if (5..50).contains(&look) { (2, 5, 5) } else { (1, 50, 100) }), [4, 54]);
    }
}
