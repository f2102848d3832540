//! When a program counts as idle, so that its memory should go back to the system.

use std::time::Duration;

use crate::Usage;

const MIB: usize = 1 << 20;
/// A program that allocates and computes less than this between two looks is quiet.
const TRICKLE: usize = MIB / 2;
const LITTLE_WORK: Duration = Duration::from_millis(50);
/// A heap is left alone unless it has grown by this, and by a quarter, since it was last given back.
const WORTHWHILE: usize = 16 * MIB;
const LEAST_QUIET: Duration = Duration::from_secs(3);
/// The collection may take a second for each GiB, which should be a small part of the quiet time.
const QUIET_PER_MIB: Duration = Duration::from_millis(10);

/// What a program has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub collections: u64,
    pub processor_time: Duration,
    pub usage: Usage,
}

/// Is shown the program every [`PERIOD`](Self::PERIOD).
#[derive(Debug, Default)]
pub struct Idleness {
    last: Activity,
    quiet: Duration,
    /// The least that was committed since memory was last given back.
    least_committed: usize,
}

impl Idleness {
    pub const PERIOD: Duration = Duration::from_secs(1);

    /// Whether it is time for [`Request::Idle`](crate::Request::Idle), in a heap that keeps `initial` bytes anyway.
    pub fn observe(&mut self, now: Activity, initial: usize) -> bool {
        let (last, Usage { used, committed, .. }) = (std::mem::replace(&mut self.last, now), now.usage);
        let is_quiet = now.collections == last.collections
            && used < last.usage.used + TRICKLE
            && now.processor_time < last.processor_time + LITTLE_WORK;
        self.quiet = if is_quiet { self.quiet + Self::PERIOD } else { Duration::ZERO };
        self.least_committed = self.least_committed.min(committed).max(initial);
        let is_due = self.quiet >= LEAST_QUIET + QUIET_PER_MIB * (used / MIB) as u32
            && committed >= self.least_committed + WORTHWHILE.max(self.least_committed / 4);
        if is_due {
            self.least_committed = committed;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In MiB and milliseconds.
    fn activity(collections: usize, used: usize, committed: usize, time: usize) -> Activity {
        let usage = Usage { used: used * MIB, committed: committed * MIB, maximum: 0 };
        Activity {
            collections: collections as u64,
            processor_time: Duration::from_millis(time as u64),
            usage,
        }
    }

    /// The looks at which a collection is due.
    fn due(initial: usize, at: impl Fn(usize) -> Activity) -> Vec<usize> {
        let mut idleness = Idleness::default();
        (0..100).filter(|&look| idleness.observe(at(look), initial * MIB)).collect()
    }

    #[test]
    fn a_quiet_heap_is_collected_once_and_the_later_the_larger_it_is() {
        assert_eq!(due(0, |_| activity(1, 50, 100, 0)), [4]);
        assert_eq!(due(0, |look| activity(1, 2000, 3000 + look, look)), [23]);
    }

    #[test]
    fn a_small_fixed_or_busy_heap_is_left_alone() {
        assert_eq!(due(0, |_| activity(0, 10, 10, 0)), []);
        assert_eq!(due(512, |_| activity(1, 70, 512, 0)), []);
        assert_eq!(due(0, |look| activity(0, 50 + look, 200, 0)), []);
        assert_eq!(due(0, |look| activity(look, 50, 200, 0)), []);
        assert_eq!(due(0, |look| activity(1, 50, 200, 100 * look)), []);
    }

    #[test]
    fn a_second_burst_is_given_back_too() {
        let at = |look| if (5..50).contains(&look) { activity(2, 5, 5, 0) } else { activity(1, 50, 100, 0) };
        assert_eq!(due(0, at), [4, 54]);
    }
}
