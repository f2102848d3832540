//! Putting old objects in the order of their hot fields.
//!
//! A structure that was linked up after its promotion, or before its fields proved hot, lies in no useful order. If
//! the program then only walks it, the old generation is made young again, and a young collection copies it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::Heap;
use crate::idleness::{Activity, Idleness};
use crate::object::Object;
use crate::space::{Kind, Space};

const MIB: usize = 1 << 20;
/// A smaller heap fits the caches.
const LEAST_USED: usize = 32 * MIB;
/// The program must have been busy for about ten times the pause.
const BUSY_PER_MIB: Duration = Duration::from_millis(10);
/// Each look waits this much longer than the one before.
const SLOWING: u32 = 4;
const SAMPLED_REGIONS: usize = 16;
/// The processor fetches nothing ahead at this distance.
const FAR: usize = 4096;

/// Is shown the program every [`Idleness::PERIOD`].
#[derive(Debug, Default)]
pub struct Regrouping {
    last: Activity,
    /// The time for which the program has computed without a collection.
    busy: Duration,
    next_look: Duration,
}

impl Regrouping {
    /// Whether it is time to ask [`Heap::is_scattered`].
    pub fn observe(&mut self, now: Activity) -> bool {
        let (last, used) = (std::mem::replace(&mut self.last, now), now.usage.used);
        if now.collections != last.collections {
            return false;
        }
        self.busy += Idleness::PERIOD.min(now.processor_time.saturating_sub(last.processor_time));
        let is_due = (LEAST_USED..now.usage.maximum / 4).contains(&used)
            && self.busy >= self.next_look.max(BUSY_PER_MIB * (used / MIB) as u32);
        if is_due {
            self.next_look = self.busy * SLOWING;
        }
        is_due
    }
}

/// Whether a quarter of the old generation is objects that are far from all that their hot fields lead to.
pub fn is_scattered(space: &Space) -> bool {
    let mut regions = space.used_regions();
    regions.retain(|&region| space.kind(region) == Kind::OLD && !space.info(region).is_immovable());
    let is_astray = |object: Object| {
        let referents = object.class().hot_offsets().map(|offset| object.slot(offset).load());
        let distances =
            referents.filter(|it| !it.is_null()).map(|it| it.address().abs_diff(object.address()));
        distances.min().is_some_and(|least| least >= FAR)
    };
    let (mut astray, mut all) = (0, 0);
    for &region in regions.iter().step_by(regions.len() / SAMPLED_REGIONS + 1) {
        let objects = space.objects(region).filter(|&object| is_astray(object));
        astray += objects.map(|object| object.size(object.class())).sum::<usize>();
        all += space.contents(region).len();
    }
    astray > all / 4
}

/// Makes young what can move. All that stays old may then refer to it, and so may any root.
pub fn rejuvenate(heap: &Heap) {
    let space = &heap.space;
    for region in space.used_regions().into_iter().filter(|&region| space.kind(region) == Kind::OLD) {
        if space.info(region).is_immovable() {
            space.cards.dirty_range(space.contents(region));
        } else {
            space.set_kind(region, Kind::YOUNG);
            space.info(region).age.store(0, Relaxed);
        }
    }
    heap.roots.make_all_recent();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Usage;

    /// The looks that are due, for a program with this many MiB that computes for so many milliseconds of each second.
    fn due(used: usize, load: u64, collections: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut regrouping = Regrouping::default();
        let at = |second| Activity {
            collections: collections(second),
            processor_time: Duration::from_millis(load * second),
            usage: Usage { used: used * MIB, committed: 0, maximum: 4000 * MIB },
        };
        (1..100).filter(|&second| regrouping.observe(at(second))).collect()
    }

    #[test]
    fn a_busy_program_is_looked_at_ever_more_rarely_and_the_later_the_larger_its_heap() {
        assert_eq!(due(150, 2000, |_| 0), [2, 8, 32]);
        assert_eq!(due(900, 1000, |_| 0), [9, 36]);
    }

    #[test]
    fn a_small_crowded_resting_or_collecting_heap_is_left_alone() {
        assert_eq!(due(20, 1000, |_| 0), []);
        assert_eq!(due(1500, 1000, |_| 0), []);
        assert_eq!(due(150, 10, |_| 0), []);
        assert_eq!(due(150, 1000, |second| second), []);
    }
}
