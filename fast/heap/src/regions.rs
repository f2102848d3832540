//! Which regions are free, and which have memory behind them.
//!
//! Ordinary regions are taken from the bottom of the heap and large objects from the top, so the objects
//! that seldom move stay out of the way of those that are compacted.

use std::io;
use std::ops::Range;

use abi::object::HEAP_LIMIT;
use os::memory::{self, Mapping};

use crate::prefault::Prefaulter;
use crate::space::{HUGE_PAGE, REGION_COUNT, REGION_SIZE, Region};

/// How far down the heap is moved when its addresses are taken.
const PLACEMENT_STEP: usize = 256 << 20;
const COMMIT_STEP: usize = 8 * HUGE_PAGE;
/// When checking, allocation cycles through this many more regions than are in use, so that freed ones
/// stay poisoned for a while.
const QUARANTINE: usize = 64;

/// A heap that is smaller than this is not worth a thread that fetches its pages.
const PREFAULT_FROM: usize = 2 * HUGE_PAGE;
/// A program with such an eden allocates faster than the system supplies pages, and will most likely fill it.
const LARGE_EDEN: usize = 256 << 20;

/// A set of region numbers.
struct Set {
    words: Vec<u64>,
    count: usize,
}

impl Set {
    fn new() -> Self {
        Self { words: vec![0; REGION_COUNT / 64], count: 0 }
    }

    fn contains(&self, number: usize) -> bool {
        self.words[number / 64] >> (number % 64) & 1 != 0
    }

    /// Answers whether that changed the set.
    fn set(&mut self, number: usize, member: bool) -> bool {
        let changes = self.contains(number) != member;
        if changes {
            self.words[number / 64] ^= 1 << (number % 64);
            self.count = if member { self.count + 1 } else { self.count - 1 };
        }
        changes
    }

    /// The members or the non-members in `range`, ascending.
    fn select(&self, range: Range<usize>, member: bool) -> impl Iterator<Item = usize> {
        (range.start / 64..range.end.div_ceil(64))
            .flat_map(move |index| {
                ones(if member { self.words[index] } else { !self.words[index] })
                    .map(move |bit| index * 64 + bit)
            })
            .filter(move |number| range.contains(number))
    }
}

/// The positions of the set bits, ascending.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

pub struct Regions {
    mapping: Mapping,
    numbers: Range<usize>,
    used: Set,
    /// Written to since they were last released. The others are zero.
    resident: Set,
    /// The addresses between the committed bottom and the committed top.
    uncommitted: Range<usize>,
    /// When checking: where the search for a free region starts.
    rotation: Option<usize>,
    prefaulter: Prefaulter,
    forecast: Option<Forecast>,
}

/// In regions.
struct Forecast {
    /// What will be taken before the next collection.
    eden: usize,
    /// What that will take.
    survivors: usize,
}

impl Regions {
    /// Reserves `size` bytes as high as references reach, which leaves the most room for low memory.
    pub fn new(size: usize, checking: bool) -> io::Result<Self> {
        let mut start = HEAP_LIMIT - size;
        let mapping = loop {
            match Mapping::reserve_at(start, size) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && start > os::low::LIMIT => {
                    start -= PLACEMENT_STEP;
                }
                result => break result?,
            }
        };
        memory::prefer_huge_pages(mapping.range());
        let numbers = start / REGION_SIZE..(start + size) / REGION_SIZE;
        let (uncommitted, rotation) = (mapping.range(), checking.then_some(numbers.start));
        let (used, resident, prefaulter) = (Set::new(), Set::new(), Prefaulter::default());
        Ok(Self { mapping, numbers, used, resident, uncommitted, rotation, prefaulter, forecast: None })
    }

    pub fn range(&self) -> Range<usize> {
        self.mapping.range()
    }

    pub fn used_count(&self) -> usize {
        self.used.count
    }

    pub fn free_count(&self) -> usize {
        self.numbers.len() - self.used.count
    }

    pub fn resident_count(&self) -> usize {
        self.resident.count
    }

    pub fn used(&self) -> impl Iterator<Item = Region> {
        self.used.select(self.numbers.clone(), true).map(Region::numbered)
    }

    /// The lowest free region, and whether it is zero.
    pub fn take(&mut self) -> Option<(Region, bool)> {
        let first_free = |from| self.used.select(from..self.numbers.end, false).next();
        let number = self.rotation.and_then(first_free).or_else(|| first_free(self.numbers.start))?;
        if let Some(rotation) = &mut self.rotation {
            let wraps = number >= self.numbers.start + self.used.count + QUARANTINE;
            *rotation = if wraps { self.numbers.start } else { number + 1 };
        }
        let region = Region::numbered(number);
        let zero = self.claim(region)?;
        if zero && region.start().is_multiple_of(HUGE_PAGE) {
            self.prefault(region.start() + HUGE_PAGE);
        }
        self.forecast.iter_mut().for_each(|forecast| forecast.eden = forecast.eden.saturating_sub(1));
        if let Some(forecast) = self.forecast.take_if(|forecast| forecast.eden <= 2 * forecast.survivors) {
            self.prefault_free(forecast.eden..forecast.eden + forecast.survivors);
        }
        Some((region, zero))
    }

    /// Has the pages that the next collection will copy into fetched shortly before it, and not during its pause.
    pub fn expect(&mut self, eden: usize, survivors: usize) {
        let is_worthwhile = survivors * REGION_SIZE >= HUGE_PAGE && os::limits::processors() > 1;
        self.forecast = is_worthwhile.then_some(Forecast { eden, survivors });
    }

    /// Has the pages that a large eden lacks fetched while the program fills the others.
    pub fn prepare_eden(&mut self, eden: usize) {
        if eden * REGION_SIZE >= LARGE_EDEN && os::limits::processors() > 1 {
            self.prefault_free(0..eden);
        }
    }

    /// `turns` counts free regions in the order in which they will be taken.
    fn prefault_free(&mut self, turns: Range<usize>) {
        let wanted = self.used.select(self.numbers.clone(), false).take(turns.end).skip(turns.start);
        let absent: Vec<_> = wanted.filter(|&number| !self.resident.contains(number)).collect();
        let (Some(&first), Some(&last)) = (absent.first(), absent.last()) else { return };
        let pages = first * REGION_SIZE..(last + 1) * REGION_SIZE;
        if self.commit(pages.clone()).is_some() {
            absent.into_iter().for_each(|number| _ = self.resident.set(number, true));
            self.prefaulter.request(pages);
        }
    }

    /// The heap is growing towards the huge page at `start`.
    fn prefault(&mut self, start: usize) {
        let page = start..start + HUGE_PAGE;
        if self.resident.count * REGION_SIZE >= PREFAULT_FROM
            && page.end <= self.range().end
            && !self.resident.contains(Region::of(start).number())
            && self.commit(page.clone()).is_some()
        {
            self.prefaulter.request(page);
        }
    }

    /// The highest `count` adjacent free regions, each with whether it is zero.
    pub fn take_adjacent(&mut self, count: usize) -> Option<Vec<(Region, bool)>> {
        let mut end = self.numbers.end;
        let numbers = loop {
            let start = end.checked_sub(count).filter(|&start| start >= self.numbers.start)?;
            match self.used.select(start..end, true).next() {
                Some(obstacle) => end = obstacle,
                None => break start..end,
            }
        };
        self.commit(numbers.start * REGION_SIZE..numbers.end * REGION_SIZE)?;
        numbers.map(Region::numbered).map(|region| Some((region, self.claim(region)?))).collect()
    }

    /// Takes this region, and answers whether it is zero. `None` if the system has no memory for it.
    pub fn claim(&mut self, region: Region) -> Option<bool> {
        self.commit(region.range())?;
        self.used.set(region.number(), true);
        Some(self.resident.set(region.number(), true))
    }

    pub fn free(&mut self, region: Region) {
        self.used.set(region.number(), false);
    }

    pub fn commit(&mut self, range: Range<usize>) -> Option<()> {
        let Range { start, end } = self.uncommitted;
        if start == end || range.end <= start || range.start >= end {
            return Some(());
        }
        if range.end - start <= end - range.start {
            let top = range.end.next_multiple_of(COMMIT_STEP).min(end);
            self.mapping.commit(start..top).ok()?;
            self.uncommitted.start = top;
        } else {
            let bottom = (range.start / COMMIT_STEP * COMMIT_STEP).max(start);
            self.mapping.commit(bottom..end).ok()?;
            self.uncommitted.end = bottom;
        }
        Some(())
    }

    /// Gives free regions back to the system until `target` are resident. The lowest will be wanted first,
    /// and so will the `for_large` highest.
    pub fn shrink(&mut self, target: usize, for_large: usize) {
        let excess = self.resident.count.saturating_sub(target);
        if excess == 0 {
            return;
        }
        let resident = self.resident.select(self.numbers.clone(), true);
        let idle: Vec<_> = resident.filter(|&number| !self.used.contains(number)).collect();
        let end = idle.len().saturating_sub(for_large).max(excess).min(idle.len());
        for run in idle[end.saturating_sub(excess)..end].chunk_by(|a, b| a + 1 == *b) {
            // SAFETY: free regions hold nothing.
            unsafe { memory::release(run[0] * REGION_SIZE..(run[0] + run.len()) * REGION_SIZE) };
            for &number in run {
                self.resident.set(number, false);
            }
        }
    }
}
