//! How large the generations are, when objects are promoted, and when to give up.
//!
//! The heap starts small and pays memory for time: eden grows while young collections take more than
//! their share, and the old generation may grow to a multiple of what is live.

use std::time::Duration;

use crate::space::REGION_SIZE;
use crate::young::{AGES, Report};

const MIB: usize = 1 << 20;
const FIRST_EDEN: usize = 16 * MIB;
/// No full collection is needed below this.
const FIRST_OLD_LIMIT: usize = 96 * MIB;
/// The share of time that young collections may take. It is twice that once eden is `LARGE_EDEN`.
const TARGET_SHARE: f64 = 0.02;
const LARGE_EDEN: usize = 256 * MIB;
/// Eden shrinks after this many collections in a row far below their share.
const CALM_COLLECTIONS: u32 = 8;
/// The heap counts as full after this many futile full collections in a row.
const FUTILE_COLLECTIONS: u32 = 5;

/// A collection, and the time that the program ran before it.
#[derive(Clone, Copy)]
pub struct Timing {
    pub pause: Duration,
    pub running: Duration,
}

impl Timing {
    fn share(self) -> f64 {
        self.pause.as_secs_f64() / (self.pause + self.running).as_secs_f64().max(f64::MIN_POSITIVE)
    }
}

/// Sizes are in bytes.
pub struct Sizing {
    initial: usize,
    maximum: usize,
    eden: usize,
    /// What the last full collection left.
    live: usize,
    /// What the last young collection copied.
    copied: usize,
    tenure: u8,
    calm: u32,
    futile: u32,
}

impl Sizing {
    pub fn new(initial: usize, maximum: usize) -> Self {
        let mut sizing =
            Self { initial, maximum, eden: 0, live: 0, copied: 0, tenure: 1, calm: 0, futile: 0 };
        sizing.set_eden(0);
        sizing
    }

    fn set_eden(&mut self, size: usize) {
        self.eden = size.max(FIRST_EDEN).max(self.initial / 3).min(self.maximum / 3);
    }

    /// How much of `free` may be allocated, leaving room for the survivors.
    pub fn eden(&self, free: usize) -> usize {
        let reserve = (self.copied / 2 * 3 + AGES * REGION_SIZE).max(free / 8).min(free / 2);
        self.eden.min(free - reserve)
    }

    pub fn tenure(&self) -> u8 {
        self.tenure
    }

    pub fn survivor_limit(&self) -> usize {
        self.eden / 4
    }

    /// Whether a young collection would probably run out of room.
    pub fn young_is_hopeless(&self, free: usize) -> bool {
        free <= self.copied / 2
    }

    /// A young collection that leaves more than this is followed by a full one.
    pub fn old_limit(&self) -> usize {
        let wanted = (self.live * 2 + self.eden).max(FIRST_OLD_LIMIT).max(self.initial);
        wanted.min(self.live + (self.maximum - self.live) / 4 * 3)
    }

    /// The memory worth keeping, since it will soon be used again.
    pub fn footprint(&self) -> usize {
        self.old_limit() + self.eden + self.survivor_limit()
    }

    pub fn free_after_full(&self) -> usize {
        self.maximum - self.live
    }

    /// `allocated` is what was allocated since the collection before.
    pub fn after_young(&mut self, report: &Report, timing: Timing, allocated: usize) {
        self.copied = report.copied.iter().sum();
        self.tenure = tenure(report);
        // A collection that came early says nothing about the size of eden.
        if allocated < self.eden / 2 {
            return;
        }
        let excess = timing.share() / if self.eden < LARGE_EDEN { TARGET_SHARE } else { 2.0 * TARGET_SHARE };
        self.calm = if excess < 0.25 { self.calm + 1 } else { 0 };
        if excess > 1.0 {
            let most = if self.eden < LARGE_EDEN { 3.0 } else { 1.5 };
            self.set_eden((self.eden as f64 * excess.clamp(1.25, most)) as usize);
        } else if self.calm >= CALM_COLLECTIONS {
            self.set_eden(self.eden / 4 * 3);
            self.calm = 0;
        }
    }

    pub fn after_full(&mut self, live: usize) {
        self.live = live;
        self.copied /= 2;
    }

    /// The program asked for a collection, so it is probably idle: gives up what growth has gained, and
    /// answers the memory to keep.
    pub fn trim(&mut self) -> usize {
        self.set_eden(self.eden.min((self.eden / 2).max(self.live)));
        (self.live + self.eden).max(self.initial)
    }

    /// Whether the last full collection took nearly all the time and left nearly no room.
    pub fn is_futile(&self, timing: Timing) -> bool {
        timing.share() > 0.9 && self.free_after_full() < self.maximum / 50
    }

    /// Notes a full collection that allocation forced, and answers whether the program is only thrashing.
    pub fn is_thrashing(&mut self, timing: Timing) -> bool {
        self.futile = if self.is_futile(timing) { self.futile + 1 } else { 0 };
        let thrashing = self.futile >= FUTILE_COLLECTIONS;
        self.futile %= FUTILE_COLLECTIONS;
        thrashing
    }
}

/// The first age whose objects mostly survived: copying them again would be in vain.
fn tenure(report: &Report) -> u8 {
    let lasts = |&age: &usize| report.copied[age] > report.condemned[age] / 4 * 3;
    (0..AGES).find(lasts).unwrap_or(AGES - 1) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(pause: u64, running: u64) -> Timing {
        Timing { pause: Duration::from_millis(pause), running: Duration::from_millis(running) }
    }

    #[test]
    fn eden_grows_under_load_to_a_third_of_the_heap_and_shrinks_back() {
        let mut sizing = Sizing::new(0, 900 * MIB);
        (0..10).for_each(|_| sizing.after_young(&Report::default(), timing(10, 50), usize::MAX));
        assert_eq!(sizing.eden(900 * MIB), 300 * MIB);
        (0..200).for_each(|_| sizing.after_young(&Report::default(), timing(1, 5000), usize::MAX));
        assert_eq!(sizing.eden(900 * MIB), FIRST_EDEN);
    }

    #[test]
    fn objects_are_promoted_at_the_first_age_that_lasts() {
        let report = |copied| Report { condemned: [100; AGES], copied, out_of_room: false };
        assert_eq!(
            [[90, 0, 0, 0], [5, 90, 90, 0], [5, 5, 5, 5]].map(|copied| tenure(&report(copied))),
            [0, 1, 3]
        );
    }

    #[test]
    fn only_a_series_of_futile_collections_is_thrashing() {
        let mut sizing = Sizing::new(0, 1000 * MIB);
        sizing.after_full(990 * MIB);
        assert!((0..20).all(|_| !sizing.is_thrashing(timing(10, 10))));
        assert_eq!(
            (0..6).map(|_| sizing.is_thrashing(timing(100, 1))).collect::<Vec<_>>(),
            [false, false, false, false, true, false]
        );
        sizing.after_full(900 * MIB);
        assert!((0..20).all(|_| !sizing.is_thrashing(timing(100, 1))));
    }
}
