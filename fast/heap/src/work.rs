//! Tracing on several threads.
//!
//! Each worker has a private stack, so pushing and popping need no atomics or fences. An idle worker
//! raises a flag, and the next busy one to see it hands over half of its stack.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use abi::object::HEAP_LIMIT;
use parking_lot::{Condvar, Mutex};

use crate::gang::Gang;
use crate::object::{Run, Slot};

/// A trace of up to this many items is over before helpers would pay for waking them.
const SERIAL_ITEMS: usize = 16 << 10;
/// How many items a worker handles between looks at the flag.
const BATCH: usize = 256;
/// A longer run is split, so that it can be shared and the stack stays short.
const LONGEST_RUN: usize = 256;

/// A packed [`Task`]: the address, a count above it, and a tag in its low bit.
#[derive(Clone, Copy)]
pub struct Item(usize);

pub enum Task {
    /// A slot when copying, an object when marking.
    One(usize),
    Run(Run),
    /// Addresses under dirty cards.
    Cards(Range<usize>),
}

impl Item {
    const LARGEST_COUNT: usize = usize::MAX / HEAP_LIMIT;

    #[inline]
    pub fn task(self) -> Task {
        let (address, count) = (self.0 % HEAP_LIMIT, self.0 / HEAP_LIMIT);
        if count == 0 {
            Task::One(self.0)
        } else if address & 1 == 0 {
            Task::Run(Run { start: Slot::at(address), count })
        } else {
            Task::Cards(address - 1..address - 1 + count)
        }
    }
}

#[derive(Default)]
pub struct Stack {
    items: Vec<Item>,
    /// In a breadth-first trace: the next level's, from the oldest.
    later: Vec<Item>,
}

impl Stack {
    #[inline]
    pub fn height(&self) -> usize {
        self.items.len()
    }

    /// Moves `count` items from `height` to the top.
    pub fn raise(&mut self, height: usize, count: usize) {
        self.items[height..].rotate_left(count);
    }

    #[inline]
    pub fn push(&mut self, address: usize) {
        self.items.push(Item(address));
    }

    pub fn push_cards(&mut self, range: Range<usize>) {
        self.items.push(Item(range.start + 1 + range.len() * HEAP_LIMIT));
    }

    /// The top item, if it is cards.
    pub fn pop_cards(&mut self) -> Option<Range<usize>> {
        let Task::Cards(range) = self.items.last()?.task() else { return None };
        self.items.pop();
        Some(range)
    }

    pub fn push_run(&mut self, mut run: Run) {
        while run.count > 0 {
            let piece;
            (piece, run) = run.split_at(run.count.min(Item::LARGEST_COUNT));
            self.items.push(Item(piece.start.address() + piece.count * HEAP_LIMIT));
        }
    }

    /// The first few slots of `run`. The rest goes on the stack.
    #[inline]
    pub fn shorten(&mut self, mut run: Run) -> Run {
        while run.count > LONGEST_RUN {
            let rest;
            (run, rest) = run.split_at(run.count / 2);
            self.push_run(rest);
        }
        run
    }

    /// Every other item, since the older an item is, the more work it tends to lead to.
    fn split(&mut self) -> Self {
        let mut leaves = false;
        let half = self.items.extract_if(.., |_| {
            leaves = !leaves;
            leaves
        });
        Self { items: half.collect(), later: Vec::new() }
    }
}

pub trait Worker: Send {
    fn stack(&mut self) -> &mut Stack;

    fn is_breadth_first(&self) -> bool {
        false
    }

    /// Unless `PARALLEL`, no other worker is running.
    fn process<const PARALLEL: bool>(&mut self, task: Task);
}

/// Handles up to `limit` items, and answers whether any are left.
#[inline(never)]
fn work<const PARALLEL: bool>(worker: &mut impl Worker, limit: usize) -> bool {
    if worker.is_breadth_first() {
        return work_by_levels::<PARALLEL>(worker, limit);
    }
    for _ in 0..limit {
        let Some(item) = worker.stack().items.pop() else { return false };
        worker.process::<PARALLEL>(item.task());
    }
    !worker.stack().items.is_empty()
}

/// Like [`work`], but what an item leads to waits until all older items have been handled.
#[inline(never)]
fn work_by_levels<const PARALLEL: bool>(worker: &mut impl Worker, limit: usize) -> bool {
    for _ in 0..limit {
        let Some(item) = worker.stack().items.pop() else { return false };
        let height = worker.stack().height();
        worker.process::<PARALLEL>(item.task());
        let Stack { items, later } = worker.stack();
        later.extend(items.drain(height..).rev());
        if items.is_empty() {
            items.extend(later.drain(..).rev());
        }
    }
    !worker.stack().items.is_empty()
}

/// Works until nothing is left. The first worker's stack holds the work, and the others' are empty.
pub fn drain<W: Worker>(gang: &mut Gang, workers: &mut [W]) {
    let threads = workers.len();
    if !work::<false>(&mut workers[0], if threads == 1 { usize::MAX } else { SERIAL_ITEMS }) {
        return;
    }
    let exchange = Exchange::default();
    exchange.state.lock().offered.push(std::mem::take(workers[0].stack()));
    let workers = Mutex::new(workers.iter_mut());
    gang.run(threads, &|| {
        let Some(worker) = workers.lock().next() else { return };
        let mut was_busy = false;
        while let Some(stack) = exchange.take(was_busy) {
            (*worker.stack(), was_busy) = (stack, true);
            while work::<true>(worker, BATCH) {
                if exchange.hungry.load(Relaxed) && worker.stack().height() > 1 {
                    exchange.offer(worker.stack().split());
                }
            }
        }
    });
}

#[derive(Default)]
struct Exchange {
    state: Mutex<ExchangeState>,
    changed: Condvar,
    /// Whether more workers wait than stacks are on offer.
    hungry: AtomicBool,
}

#[derive(Default)]
struct ExchangeState {
    offered: Vec<Stack>,
    busy: usize,
    waiting: usize,
}

impl Exchange {
    fn offer(&self, stack: Stack) {
        let mut state = self.state.lock();
        state.offered.push(stack);
        self.hungry.store(state.waiting > state.offered.len(), Relaxed);
        self.changed.notify_one();
    }

    /// More work, or `None` once no worker has any.
    fn take(&self, was_busy: bool) -> Option<Stack> {
        let mut state = self.state.lock();
        state.busy -= usize::from(was_busy);
        loop {
            if let Some(stack) = state.offered.pop() {
                state.busy += 1;
                return Some(stack);
            }
            if state.busy == 0 {
                self.changed.notify_all();
                return None;
            }
            state.waiting += 1;
            self.hungry.store(true, Relaxed);
            self.changed.wait(&mut state);
            state.waiting -= 1;
        }
    }
}
