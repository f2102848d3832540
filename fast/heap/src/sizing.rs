//! How large the generations are, when objects are promoted, and when to give up.
//!
//! The heap starts small and pays memory for time: eden is as large as the time that it saves is worth, and
//! the old generation may grow to a multiple of what is live.

use std::time::Duration;

use crate::space::REGION_SIZE;
use crate::young::{AGES, Report};

const MIB: usize = 1 << 20;
const FIRST_EDEN: usize = 16 * MIB;
/// No full collection is needed below this.
const FIRST_OLD_LIMIT: usize = 96 * MIB;
/// The process may grow by a small fraction if that saves this much of the same fraction of its time.
const PRICE_OF_MEMORY: f64 = 0.06;
/// Roughly what classes, code and the VM take.
const BESIDE_THE_HEAP: usize = 32 * MIB;
/// What any young collection costs, in bytes copied.
const FIXED_WORK: usize = 256 << 10;
/// A larger eden is taken to save at least this much of a pause, since roots and cards are visited less often.
const LEAST_AVOIDABLE: f64 = 0.125;
/// How much the latest collection counts against all earlier ones.
const RECENCY: f64 = 0.25;
/// An eden within this factor of the best costs hardly more, while each change costs fresh pages.
const TOLERANCE: f64 = 1.4;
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

/// The eden that costs least, if collections waste the share `waste / eden` of the time and the rest of the process
/// takes `rest`. It minimizes `waste / eden + PRICE_OF_MEMORY * ln(rest + eden)`.
fn best_eden(waste: f64, rest: usize) -> usize {
    let half = waste / PRICE_OF_MEMORY / 2.0;
    (half + (half * (half + 2.0 * rest as f64)).sqrt()) as usize
}

/// The share of a pause that a larger eden would reduce. What lives long is copied whatever the size, so that is
/// the share of survivors that die soon after: as survivors, or (with `mortality`) in the old generation.
fn avoidable(report: &Report, mortality: f64) -> f64 {
    let died: usize = (1..AGES).map(|age| report.condemned[age].saturating_sub(report.copied[age])).sum();
    let copied: usize = report.copied.iter().sum();
    ((died + FIXED_WORK) as f64 / (copied + FIXED_WORK) as f64).max(mortality).clamp(LEAST_AVOIDABLE, 1.0)
}

/// Sizes are in bytes.
pub struct Sizing {
    initial: usize,
    maximum: usize,
    eden: usize,
    least_eden: usize,
    most_eden: usize,
    /// What the last full collection left.
    live: usize,
    /// What the last young collection copied.
    copied: usize,
    /// What the last collection of either kind left.
    retained: usize,
    /// How much more the last young collection left than the collection before it.
    growth: usize,
    /// The share of what had been promoted that the last full collection found dead.
    mortality: f64,
    /// The bytes that the program could allocate in the avoidable part of a pause, on average.
    waste: f64,
    tenure: u8,
    futile: u32,
}

impl Sizing {
    pub fn new(initial: usize, maximum: usize) -> Self {
        let (eden, live, copied, retained, growth, mortality, waste, futile) = Default::default();
        let (least_eden, most_eden) = (0, maximum / 2);
        let mut sizing = Self {
            initial,
            maximum,
            eden,
            least_eden,
            most_eden,
            live,
            copied,
            retained,
            growth,
            mortality,
            waste,
            tenure: 1,
            futile,
        };
        sizing.set_eden(0);
        sizing
    }

    /// The user's bounds override ours.
    pub fn bound_eden(mut self, least: Option<usize>, most: Option<usize>) -> Self {
        self.least_eden = least.unwrap_or(0);
        self.most_eden = most.map_or(self.most_eden, |most| most.max(REGION_SIZE).min(self.most_eden));
        self.set_eden(0);
        self
    }

    fn set_eden(&mut self, size: usize) {
        let chosen = size.max(FIRST_EDEN).max(self.initial / 3).min(self.maximum / 3);
        self.eden = chosen.max(self.least_eden).min(self.most_eden);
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

    /// What the next young collection will probably copy.
    pub fn expected_survivors(&self) -> usize {
        if self.is_full_due() { 0 } else { self.copied }
    }

    fn is_full_due(&self) -> bool {
        self.growth != 0 && self.retained + self.growth > self.old_limit()
    }

    /// Whether a young collection would probably run out of room, or be followed by a full one at once.
    pub fn young_is_hopeless(&self, free: usize) -> bool {
        free <= self.copied / 2 || self.is_full_due()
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

    /// `allocated` is what was allocated since the collection before, and `retained` what is in use now.
    pub fn after_young(&mut self, report: &Report, timing: Timing, allocated: usize, retained: usize) {
        self.copied = report.copied.iter().sum();
        (self.growth, self.retained) = (retained.saturating_sub(self.retained), retained);
        self.tenure = tenure(report);
        // A collection that came early says nothing about the size of eden.
        if allocated < self.eden / 2 {
            return;
        }
        let waste = timing.share() * avoidable(report, self.mortality) * self.eden as f64;
        self.waste += (waste - self.waste) * RECENCY;
        // Promoted garbage is no reason for a larger eden, which would put off its collection in turn.
        let rest = BESIDE_THE_HEAP + retained.min(2 * self.live + FIRST_OLD_LIMIT);
        let best = best_eden(self.waste, rest);
        if !(1.0 / TOLERANCE..TOLERANCE).contains(&(best as f64 / self.eden as f64)) {
            self.set_eden(best.min(2 * self.eden));
        }
    }

    pub fn after_full(&mut self, live: usize) {
        if self.retained > self.live {
            self.mortality = self.retained.saturating_sub(live) as f64 / (self.retained - self.live) as f64;
        }
        (self.live, self.retained, self.growth) = (live, live, 0);
        self.copied /= 2;
    }

    /// The program asked for a collection, so it may have finished a task: gives up some of eden's growth, and
    /// answers the memory to keep.
    pub fn trim(&mut self) -> usize {
        self.set_eden(self.eden.min((self.eden / 2).max(self.live)));
        (self.live + self.eden).max(self.initial)
    }

    /// The program is idle: starts afresh, and answers the memory to keep.
    pub fn rest(&mut self) -> usize {
        self.waste = 0.0;
        self.set_eden(0);
        self.initial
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

    /// Eden after `count` collections like `report`, of a program that allocates 1 MiB in a millisecond.
    fn settle(sizing: &mut Sizing, count: usize, report: &Report, pause: u64) -> usize {
        for _ in 0..count {
            sizing.after_young(report, timing(pause, (sizing.eden / MIB) as u64), usize::MAX, 32 * MIB);
        }
        sizing.eden / MIB
    }

    #[test]
    fn the_best_eden_costs_less_than_its_neighbours() {
        for (waste, rest) in [(1e5, 40 * MIB), (3e6, 40 * MIB), (3e6, 4000 * MIB), (1e9, 100 * MIB)] {
            let cost = |eden: f64| waste / eden + PRICE_OF_MEMORY * (rest as f64 + eden).ln();
            let best = best_eden(waste, rest) as f64;
            assert!(cost(best) < cost(best * 0.98) && cost(best) < cost(best * 1.02));
        }
    }

    #[test]
    fn eden_grows_under_load_to_a_third_of_the_heap_and_shrinks_back() {
        let mut sizing = Sizing::new(0, 900 * MIB);
        assert!(settle(&mut sizing, 1, &Report::default(), 100) <= 2 * FIRST_EDEN / MIB);
        assert_eq!(settle(&mut sizing, 20, &Report::default(), 100), 300);
        assert_eq!(settle(&mut sizing, 40, &Report::default(), 0), FIRST_EDEN / MIB);
    }

    #[test]
    fn eden_grows_for_survivors_that_die_more_than_for_those_that_last() {
        let report = |lasting| Report {
            condemned: [16 * MIB, 8 * MIB, 0, 0],
            copied: [8 * MIB, lasting, 0, 0],
            out_of_room: false,
        };
        let [dying, lasting] =
            [0, 8 * MIB].map(|lasting| settle(&mut Sizing::new(0, 9000 * MIB), 50, &report(lasting), 10));
        assert!(dying > 2 * lasting, "{dying} against {lasting}");

        // Where eden comes to rest depends on its past, so both start alike.
        let [as_survivors, once_promoted] = [false, true].map(|is_promoted| {
            let mut sizing = Sizing::new(0, 9000 * MIB);
            settle(&mut sizing, 1, &report(8 * MIB), 10);
            if is_promoted {
                sizing.after_full(0);
            }
            settle(&mut sizing, 50, &report(if is_promoted { 8 * MIB } else { 0 }), 10)
        });
        assert_eq!(once_promoted, as_survivors);
        assert!(once_promoted > 2 * lasting, "{once_promoted} against {lasting}");
    }

    #[test]
    fn eden_does_not_follow_the_jitter_of_pauses() {
        let mut sizing = Sizing::new(0, 9000 * MIB);
        let edens =
            [8, 12].repeat(30).into_iter().map(|pause| settle(&mut sizing, 1, &Report::default(), pause));
        let settled: Vec<_> = edens.skip(20).collect();
        assert!(settled[0] > 100 && settled.iter().all(|&eden| eden == settled[0]), "{settled:?}");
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
    fn a_young_collection_is_skipped_if_a_full_one_would_follow_it() {
        let mut sizing = Sizing::new(0, 1000 * MIB);
        let is_next_full = [30, 60, 90].map(|retained| {
            sizing.after_young(&Report::default(), timing(1, 100), 0, retained * MIB);
            sizing.young_is_hopeless(900 * MIB)
        });
        assert_eq!(is_next_full, [false, false, true]);
        sizing.after_full(90 * MIB);
        assert!(!sizing.young_is_hopeless(900 * MIB));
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
