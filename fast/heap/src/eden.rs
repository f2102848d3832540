//! Allocation between collections.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use abi::thread::{ALLOCATION_STEP, ThreadHeader};
use parking_lot::Mutex;

use crate::object::WORD;
use crate::space::{Kind, LARGEST_SMALL_OBJECT, REGION_SIZE, Region, Space};

/// A buffer is zeroed just before it is used, so it should fit the first caches.
const BUFFER_SIZES: Range<usize> = 2 << 10..ALLOCATION_STEP;
/// A thread's reserves double so many times. Only their ends prefetch what is another thread's.
const RESERVE_DOUBLINGS: u8 = 3;
/// Eden holds at least this many buffers, so that those of idle threads waste little of it.
const BUFFERS_PER_EDEN: usize = 512;
const _: () = assert!(ALLOCATION_STEP << RESERVE_DOUBLINGS <= REGION_SIZE);
/// Set in the cursor if its region needs no zeroing.
const ZERO: usize = 1;

/// In regions, since the last collection.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    allowed: usize,
    pub taken: usize,
    /// The part of `taken` that went to large objects.
    pub large: usize,
    /// The bytes that the last collection left.
    survivors: usize,
}

pub struct Eden {
    /// The next free address of the current region. At a region's boundary there is none.
    cursor: AtomicUsize,
    buffer_size: AtomicUsize,
    budget: Mutex<Budget>,
    check_interval: Option<usize>,
    until_check: AtomicIsize,
}

/// The bytes between the cursor and the end of its region.
fn room(cursor: usize) -> usize {
    (cursor & !ZERO).wrapping_neg() % REGION_SIZE
}

fn record_top(space: &Space, cursor: usize) {
    let top = cursor & !ZERO;
    if top != 0 {
        space.set_top(Region::of(top - 1), top);
    }
}

impl Eden {
    pub fn new(check_interval: Option<usize>) -> Self {
        let (cursor, buffer_size, budget, until_check) = Default::default();
        Self { cursor, buffer_size, budget, check_interval, until_check }
    }

    /// Allows `regions` to be filled before the next collection.
    pub fn open(&self, regions: usize, survivors: usize) {
        *self.budget.lock() = Budget { allowed: regions, survivors, ..Budget::default() };
        let interval = self.check_interval.unwrap_or(usize::MAX).min(isize::MAX as usize);
        let size = (regions * REGION_SIZE / BUFFERS_PER_EDEN).clamp(BUFFER_SIZES.start, BUFFER_SIZES.end);
        self.buffer_size.store(size.min(interval / 16) / WORD * WORD, Relaxed);
        self.until_check.store(interval as isize, Relaxed);
    }

    /// Lets the current region be walked as far as it is filled.
    pub fn make_walkable(&self, space: &Space) {
        record_top(space, self.cursor.load(Acquire));
    }

    /// Ends the current region.
    pub fn seal(&self, space: &Space) {
        self.replace_cursor(space, 0);
    }

    fn replace_cursor(&self, space: &Space, cursor: usize) {
        record_top(space, self.cursor.swap(cursor, AcqRel));
    }

    pub fn budget(&self) -> Budget {
        *self.budget.lock()
    }

    pub fn heap_used(&self) -> usize {
        let budget = self.budget.lock();
        budget.survivors + (budget.taken * REGION_SIZE).saturating_sub(room(self.cursor.load(Relaxed)))
    }

    /// For an object that does not fit the thread's buffer.
    pub fn allocate(&self, space: &Space, thread: &ThreadHeader, size: usize) -> Option<usize> {
        let buffer = self.buffer_size.load(Relaxed);
        let (top, reserve) = (thread.allocation_top.get(), &thread.reserve);
        let left = reserve.end.get() - top;
        if size <= left.min(LARGEST_SMALL_OBJECT) {
            return Some(extend_buffer(thread, size, buffer));
        }
        let refills = size < buffer / 2 && left <= buffer / 16;
        let wanted = if refills { buffer << reserve.number.get() } else { size };
        if self.check_interval.is_some() && self.until_check.fetch_sub(wanted as isize, Relaxed) <= 0 {
            return None;
        }
        if !refills {
            return self.allocate_alone(space, size, false);
        }
        let (memory, is_zero) = self.carve(space, size, wanted, false)?;
        let number = RESERVE_DOUBLINGS.min(reserve.number.get() + 1);
        retire(thread);
        thread.allocation_top.set(memory.start);
        thread.allocation_end.set(memory.start);
        reserve.end.set(memory.end);
        reserve.is_zero.set(is_zero);
        reserve.number.set(number);
        Some(extend_buffer(thread, size, buffer))
    }

    /// Outside any buffer. With `overdraw`, only the heap's end is a limit.
    pub fn allocate_alone(&self, space: &Space, size: usize, overdraw: bool) -> Option<usize> {
        if size <= LARGEST_SMALL_OBJECT {
            let (memory, is_zero) = self.carve(space, size, size, overdraw)?;
            if !is_zero {
                // SAFETY: carving made the memory ours.
                unsafe { os::memory::zero(memory.clone()) };
            }
            return Some(memory.start);
        }
        let regions = size.div_ceil(REGION_SIZE);
        let budget = self.budget();
        if !overdraw && budget.taken + regions > budget.allowed {
            return None;
        }
        let memory = space.take_large(size)?;
        let mut budget = self.budget.lock();
        budget.taken += regions;
        budget.large += regions;
        Some(memory)
    }

    /// Between `least` and `most` bytes, and whether they are zero.
    fn carve(
        &self,
        space: &Space,
        least: usize,
        most: usize,
        overdraw: bool,
    ) -> Option<(Range<usize>, bool)> {
        let advance = |cursor| (room(cursor) >= least).then(|| cursor + room(cursor).min(most));
        let (cursor, size) = loop {
            if let Ok(cursor) = self.cursor.fetch_update(Acquire, Acquire, advance) {
                break (cursor, room(cursor).min(most));
            }
            let mut budget = self.budget.lock();
            if room(self.cursor.load(Relaxed)) >= least {
                continue;
            }
            if !overdraw && budget.taken >= budget.allowed {
                return None;
            }
            let (region, zero) = space.take(Kind::YOUNG, 0)?;
            budget.taken += 1;
            let cursor = region.start() | if zero { ZERO } else { 0 };
            self.replace_cursor(space, cursor + most);
            break (cursor, most);
        };
        Some((cursor & !ZERO..(cursor & !ZERO) + size, cursor & ZERO != 0))
    }
}

/// Moves the end of the thread's buffer up to `end`, within its reserve.
fn zero_up_to(thread: &ThreadHeader, end: usize) {
    let start = thread.allocation_end.replace(end);
    if start != end && !thread.reserve.is_zero.get() {
        // SAFETY: the reserve is the thread's own, and holds no object yet.
        unsafe { os::memory::zero(start..end) };
    }
}

/// Allocates `size` bytes, which the reserve has, and leaves a buffer of up to `step` more.
fn extend_buffer(thread: &ThreadHeader, size: usize, step: usize) -> usize {
    let top = thread.allocation_top.replace(thread.allocation_top.get() + size);
    zero_up_to(thread, (thread.allocation_end.get() + step).clamp(top + size, thread.reserve.end.get()));
    top
}

/// Takes away the thread's buffer and reserve. What is left of them is a gap of zeros, which a walk can pass.
pub fn retire(thread: &ThreadHeader) {
    zero_up_to(thread, thread.reserve.end.take());
    thread.allocation_top.set(0);
    thread.allocation_end.set(0);
    thread.reserve.number.set(0);
}
