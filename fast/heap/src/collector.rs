//! One stop of the world: chooses the collections, escalates, and opens eden again.

use std::io;
use std::time::Instant;

use crate::gang::Gang;
use crate::mark::Marking;
use crate::marks::Marks;
use crate::references::Discovery;
use crate::roots::ThreadRoots;
use crate::sizing::{Sizing, Timing};
use crate::space::{REGION_SIZE, Space};
use crate::verify::verify;
use crate::{Config, Heap, Outcome, Request, Roots, Statistics, Tally, compact, regroup, young};

/// More threads than this only contend for memory.
const MOST_THREADS: usize = 16;
/// Each copying thread leaves some regions partly empty, so it must have this many free ones.
const FREE_REGIONS_PER_THREAD: usize = 16;
/// When checking, a full collection comes after this many young ones, and one more for each region in use.
const CHECK_FULL_PERIOD: usize = 16;

pub struct Collector {
    sizing: Sizing,
    gang: Gang,
    marks: Marks,
    threads: Option<usize>,
    order: crate::CopyOrder,
    /// When the program last went on.
    resumed: Instant,
    young_since_full: usize,
}

impl Collector {
    pub fn new(space: &Space, initial: usize, config: &Config) -> io::Result<Self> {
        Ok(Self {
            sizing: Sizing::new(initial, space.range().len())
                .bound_eden(config.least_young, config.most_young),
            gang: Gang::default(),
            marks: Marks::new(space.range())?,
            threads: config.threads,
            order: config.order,
            resumed: Instant::now(),
            young_since_full: 0,
        })
    }

    pub fn eden_regions(&self, space: &Space) -> usize {
        self.sizing.eden(free_bytes(space)).div_ceil(REGION_SIZE)
    }

    pub fn collect(&mut self, heap: &Heap, request: Request, roots: &dyn Roots) -> Outcome {
        let stopped = Instant::now();
        heap.eden.seal(&heap.space);
        let large = heap.eden.budget().large;
        let mut pause = Pause { threads: ThreadRoots::gather(roots), collector: self, heap, roots, stopped };
        let (memory, full) = pause.run(request);

        let kept = match request {
            Request::Idle => self.sizing.rest(),
            Request::Full { needed: 0, .. } | Request::Regroup => self.sizing.trim(),
            _ => self.sizing.footprint() + large * REGION_SIZE,
        };
        heap.space.regions().shrink(kept / REGION_SIZE, large);
        let survivors = self.sizing.expected_survivors() / REGION_SIZE;
        let eden = self.eden_regions(&heap.space);
        heap.space.regions().expect(eden, survivors);
        if !full {
            heap.space.regions().prepare_eden(eden);
        }
        self.resumed = Instant::now();
        Outcome { memory, full, references_pending: heap.has_pending_references() }
    }
}

fn free_bytes(space: &Space) -> usize {
    space.regions().free_count() * REGION_SIZE
}

fn used_bytes(space: &Space) -> usize {
    space.regions().used_count() * REGION_SIZE
}

struct Pause<'a> {
    collector: &'a mut Collector,
    heap: &'a Heap,
    roots: &'a dyn Roots,
    threads: ThreadRoots,
    stopped: Instant,
}

impl Pause<'_> {
    /// Answers the needed memory, and whether there was a full collection.
    fn run(&mut self, request: Request) -> (Option<usize>, bool) {
        let (needed, clear_soft) = match request {
            Request::Young { needed } => {
                if self.young_suffices() {
                    let memory = self.reopen(needed);
                    if needed == 0 || memory.is_some() {
                        return (memory, false);
                    }
                }
                (needed, false)
            }
            Request::Full { clear_soft, needed } => (needed, clear_soft),
            Request::Idle => (0, false),
            Request::Regroup => {
                regroup::rejuvenate(self.heap);
                if !self.young(0).out_of_room {
                    return (self.reopen(0), false);
                }
                (0, false)
            }
        };
        self.full(clear_soft);
        if needed == 0 {
            return (self.reopen(0), true);
        }
        let timing = self.timing();
        let thrashing = !self.heap.space.checking && self.collector.sizing.is_thrashing(timing);
        let mut memory = self.reopen(if thrashing { 0 } else { needed });
        if memory.is_none() && !clear_soft {
            self.full(true);
            let timing = self.timing();
            let still_thrashing = thrashing && self.collector.sizing.is_futile(timing);
            memory = self.reopen(if still_thrashing { 0 } else { needed });
        }
        (memory, true)
    }

    fn timing(&self) -> Timing {
        Timing { pause: self.stopped.elapsed(), running: self.stopped - self.collector.resumed }
    }

    fn thread_count(&self) -> usize {
        self.collector.threads.unwrap_or_else(|| os::limits::processors().min(MOST_THREADS)).max(1)
    }

    fn discovery(&self) -> Discovery {
        Discovery::keeping_recent_soft(self.roots.soft_clock(), self.collector.sizing.free_after_full())
    }

    fn count(&self, started: Instant, tally: fn(&mut Statistics) -> &mut Tally) {
        let statistics = &mut *self.heap.statistics.lock();
        let tally = tally(statistics);
        tally.count += 1;
        tally.time += started.elapsed();
    }

    /// Opens eden, and allocates the `needed` bytes before any other thread can take them.
    fn reopen(&self, needed: usize) -> Option<usize> {
        let Heap { space, eden, .. } = self.heap;
        let survivors = space.used_regions().into_iter().map(|region| space.contents(region).len()).sum();
        eden.open(self.collector.eden_regions(space), survivors);
        if needed == 0 { None } else { eden.allocate_alone(space, needed, true) }
    }

    /// Tries a young collection, and answers whether no full one is due.
    fn young_suffices(&mut self) -> bool {
        let space = &self.heap.space;
        let (free, used) = (free_bytes(space), used_bytes(space) / REGION_SIZE);
        let round = self.collector.young_since_full;
        if self.collector.sizing.young_is_hopeless(free)
            || (space.checking && round >= CHECK_FULL_PERIOD + used)
        {
            return false;
        }
        if space.checking {
            // The old regions take turns, as many at a time as were allocated, so checking costs in proportion.
            let stride = used / self.heap.eden.budget().taken.max(1) + 1;
            verify(self.heap, &self.threads, false, |index| index % stride == round % stride);
        }
        let report = self.young(self.collector.sizing.tenure());
        let timing = self.timing();
        self.collector.young_since_full += 1;
        let (allocated, retained) = (self.heap.eden.budget().taken * REGION_SIZE, used_bytes(space));
        self.collector.sizing.after_young(&report, timing, allocated, retained);
        !report.out_of_room && retained <= self.collector.sizing.old_limit()
    }

    fn young(&mut self, tenure: u8) -> young::Report {
        let (started, free) = (Instant::now(), free_bytes(&self.heap.space));
        let plan = young::Plan {
            threads: self.thread_count().min(1 + free / REGION_SIZE / FREE_REGIONS_PER_THREAD),
            order: self.collector.order,
            tenure,
            survivor_regions: self.collector.sizing.survivor_limit().min(free / 2) / REGION_SIZE,
            discovery: self.discovery(),
        };
        let report = young::collect(self.heap, &mut self.collector.gang, &self.threads, &plan);
        self.count(started, |statistics| &mut statistics.young);
        report
    }

    fn full(&mut self, clear_soft: bool) {
        let (heap, threads) = (self.heap, self.thread_count());
        if heap.space.checking {
            verify(heap, &self.threads, true, |_| true);
        }
        let started = Instant::now();
        let discovery = if clear_soft { Discovery::CLEARING_SOFT } else { self.discovery() };
        let Collector { gang, marks, sizing, young_since_full, .. } = self.collector;
        marks.prepare(used_bytes(&heap.space));
        Marking::new(gang, threads, marks, self.roots, discovery).run(heap, &self.threads);
        compact::compact(heap, gang, threads, marks, &self.threads, clear_soft || heap.space.checking);
        marks.clear();
        sizing.after_full(used_bytes(&heap.space));
        *young_since_full = 0;
        self.count(started, |statistics| &mut statistics.full);
    }
}
