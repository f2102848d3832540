//! The VM's side of a collection: stopping, roots, and what follows.

use std::cell::RefCell;
use std::fmt;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use heap::{Activity, Idleness, Outcome, Regrouping, Request, RootSlot, Roots, Usage};
use parking_lot::{Condvar, Mutex};

use crate::frame::StackRoots;
use crate::log::Topic;
use crate::{ClassRef, KnownClass, KnownField, Local, Scope, Thread, World, error, jit, vm};

const SOFT_REFERENCE: &str = "java/lang/ref/SoftReference";
static SOFT_CLASS: KnownClass = KnownClass::new(SOFT_REFERENCE);
static SOFT_CLOCK: KnownField<i64> = KnownField::new(SOFT_REFERENCE, "clock");

/// Why the heap is collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Allocation,
    Program,
    Classes,
    Ergonomics,
    Command,
    Histogram,
    HeapDump,
}

/// In HotSpot's words, which tools know.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allocation => "Allocation Failure",
            Self::Program => "System.gc()",
            Self::Classes => "Metadata GC Threshold",
            Self::Ergonomics => "Ergonomics",
            Self::Command => "Diagnostic Command",
            Self::Histogram => "Heap Inspection Initiated GC",
            Self::HeapDump => "Heap Dump Initiated GC",
        })
    }
}

/// One pause for collecting. A young collection that a full one had to follow counts as full.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    pub cause: Cause,
    pub is_full: bool,
    /// How many collections of its kind there have been, with this one.
    pub count: u64,
    pub started: Instant,
    pub duration: Duration,
    /// Before and after.
    pub heap: [Usage; 2],
    /// The bytes of classes and code, before and after.
    pub low_memory: [usize; 2],
}

#[derive(Default)]
struct History {
    pauses: u64,
    /// The last young one and the last full one.
    last: [Option<Pause>; 2],
    /// The most of the heap that a collection has found in use.
    peak: usize,
    watcher: Option<Sender<Pause>>,
}

pub struct Collections {
    history: Mutex<History>,
    started: Instant,
    last_full: Mutex<Instant>,
    /// Held to test for pending references and to announce them, so that no announcement is missed.
    announcing: Mutex<()>,
    references_found: Condvar,
    idleness: Mutex<Idleness>,
    regrouping: Mutex<Regrouping>,
}

impl Default for Collections {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            history: Mutex::default(),
            started: now,
            last_full: Mutex::new(now),
            announcing: Mutex::new(()),
            references_found: Condvar::new(),
            idleness: Mutex::default(),
            regrouping: Mutex::default(),
        }
    }
}

impl Collections {
    pub fn time_since_full(&self) -> Duration {
        self.last_full.lock().elapsed()
    }

    pub fn last(&self, is_full: bool) -> Option<Pause> {
        self.history.lock().last[usize::from(is_full)]
    }

    /// The most of the heap that any collection has found in use since the last call.
    pub fn take_peak(&self) -> usize {
        std::mem::take(&mut self.history.lock().peak)
    }

    /// All later pauses, for one watcher.
    pub fn watch(&self) -> Receiver<Pause> {
        let (sender, receiver) = mpsc::channel();
        self.history.lock().watcher = Some(sender);
        receiver
    }

    fn record(&self, pause: Pause) {
        let history = &mut *self.history.lock();
        let [before, after] = pause.heap;
        vm().log.write(
            Topic::Collection,
            format_args!(
                "GC({}) Pause {} ({}) {}M->{}M({}M) {:.3}ms",
                history.pauses,
                if pause.is_full { "Full" } else { "Young" },
                pause.cause,
                before.used >> 20,
                after.used >> 20,
                after.committed >> 20,
                pause.duration.as_secs_f64() * 1e3
            ),
        );
        history.pauses += 1;
        history.last[usize::from(pause.is_full)] = Some(pause);
        history.peak = history.peak.max(before.used);
        history.watcher.take_if(|watcher| watcher.send(pause).is_err());
    }
}

struct AllRoots<'w, 's> {
    world: &'w World<'s>,
    stacks: RefCell<StackRoots>,
    soft_clock: i64,
}

impl Roots for AllRoots<'_, '_> {
    fn threads(&self, visit: &mut dyn FnMut(*mut usize)) {
        self.world.threads().for_each(|thread| thread.visit_handles(visit));
        self.stacks.borrow_mut().visit(self.world, visit);
    }

    fn owned(&self, token: u32, visit: &mut dyn FnMut(u32)) {
        vm().loaders.trace(token, visit);
    }

    fn soft_clock(&self) -> i64 {
        self.soft_clock
    }
}

fn collect(world: &World<'_>, request: Request, cause: Cause) -> Outcome {
    let (vm, cx) = (vm(), world.scope());
    let (started, heap_before, low_before) = (Instant::now(), vm.heap.usage(), os::low::used());
    world.threads().for_each(Thread::retire_buffer);
    vm.monitors.deflate(world);
    jit::collecting(world);

    let clock = SOFT_CLASS.loaded().map(|class| class.mirror(cx));
    let roots = AllRoots {
        world,
        stacks: RefCell::default(),
        soft_clock: clock.map_or(0, |clock| SOFT_CLOCK.get(clock)),
    };
    // SAFETY: the world is stopped, the buffers are retired, and these are all the roots.
    let outcome = unsafe { vm.heap.collect(request, &roots) };
    drop(roots);
    vm.plans.collected(world);

    let collections = &vm.collections;
    clock.inspect(|&clock| SOFT_CLOCK.set(clock, collections.started.elapsed().as_millis() as i64));
    if outcome.full {
        vm.loaders.unload(world);
        *collections.last_full.lock() = Instant::now();
    }
    jit::collected(world, outcome.full);
    if outcome.references_pending {
        let _announcing = collections.announcing.lock();
        collections.references_found.notify_all();
    }
    let statistics = vm.heap.statistics();
    collections.record(Pause {
        cause,
        is_full: outcome.full,
        count: if outcome.full { statistics.full.count } else { statistics.young.count },
        started,
        duration: started.elapsed(),
        heap: [heap_before, vm.heap.usage()],
        low_memory: [low_before, os::low::used()],
    });
    outcome
}

fn regroup(world: &World<'_>) {
    jit::collecting(world);
    // SAFETY: the world is stopped.
    if unsafe { vm().heap.is_scattered() } {
        collect(world, Request::Regroup, Cause::Ergonomics);
    }
}

impl Scope {
    /// Zeroed memory for an object that did not fit; `None` if the heap is full.
    #[cold]
    pub(crate) fn collect_and_allocate(&self, size: usize) -> Option<usize> {
        // The heap has only just been collected as hard as it can be.
        if error::is_reporting_exhaustion() && vm().options.heap.check_interval.is_none() {
            return None;
        }
        loop {
            if let Some(outcome) = self.try_stop_the_world(|world| {
                collect(world, Request::Young { needed: size }, Cause::Allocation)
            }) {
                return outcome.memory.inspect(|_| self.count_allocation(size));
            }
            if let Some(memory) = self.allocate_memory(size) {
                return Some(memory);
            }
        }
    }

    /// Collects the whole heap.
    pub fn collect_garbage(&self, cause: Cause) {
        self.stop_the_world(|world| world.collect_garbage(cause));
    }

    /// Blocks until a collection has found references for the reference handler. Meanwhile that thread watches
    /// for the program to fall idle, or to settle down to walking its objects.
    pub fn wait_for_pending_references(&self) {
        let Collections { announcing, references_found, idleness, regrouping, .. } = &vm().collections;
        let heap = &vm().heap;
        let wait = || {
            let none_yet = |(): &mut ()| !heap.has_pending_references();
            references_found.wait_while_for(&mut announcing.lock(), none_yet, Idleness::PERIOD)
        };
        while self.safely(wait).timed_out() {
            let heap::Statistics { young, full } = heap.statistics();
            let (collections, processor_time) = (young.count + full.count, os::limits::processor_time());
            let now = Activity { collections, processor_time, usage: heap.usage() };
            if idleness.lock().observe(now, vm().options.heap.initial.unwrap_or(0)) {
                self.stop_the_world(|world| collect(world, Request::Idle, Cause::Ergonomics));
                self.safely(os::allocator::trim);
            }
            if regrouping.lock().observe(now) {
                self.stop_the_world(regroup);
            }
        }
    }

    /// The first of those references, which are linked through `discovered`.
    pub fn take_pending_references(&self) -> Option<Local<'_>> {
        // SAFETY: the list's head was a root until now.
        unsafe { self.adopt(vm().heap.take_pending_references()) }
    }
}

impl<'s> World<'s> {
    /// Afterwards the heap holds only live objects.
    pub fn collect_garbage(&self, cause: Cause) {
        collect(self, Request::Full { clear_soft: false, needed: 0 }, cause);
    }

    /// Visits every object in the heap, dead ones included. `visit` must not collect.
    pub fn for_each_object(&self, mut visit: impl FnMut(&Scope, Local<'_>)) {
        self.threads().for_each(Thread::retire_buffer);
        let mut visit = |address| self.scope().nested(|cx| visit(cx, cx.hold(address)));
        // SAFETY: the world is stopped, and no thread has an allocation buffer.
        unsafe { vm().heap.for_each_object(&mut visit) };
    }

    /// The objects in the heap that `is_wanted`, which may include dead ones.
    pub fn find_objects(&self, is_wanted: impl Fn(&Scope, Local<'_>) -> bool) -> Vec<Local<'s>> {
        let mut found = Vec::new();
        self.for_each_object(|cx, object| {
            if is_wanted(cx, object) {
                found.push(self.scope().keep(object));
            }
        });
        found
    }

    /// The addresses of the objects that the thread's Rust and C code holds.
    pub fn handles_of(&self, thread: &Thread) -> Vec<usize> {
        let mut found = Vec::new();
        // SAFETY: these are slots of a stopped thread, or of the current one.
        thread.visit_handles(&mut |slot| found.push(unsafe { *slot }));
        found.retain(|&address| address != 0);
        found
    }

    /// The addresses of the objects that a class keeps alive without a field: its constants, for example.
    pub fn objects_kept_by(&self, class: ClassRef) -> Vec<usize> {
        let mut found = Vec::new();
        // SAFETY: a class visits only its live slots.
        class.trace(&mut |slot| found.push(unsafe { RootSlot::borrow(slot) }.get()));
        found.retain(|&address| address != 0);
        found
    }
}
