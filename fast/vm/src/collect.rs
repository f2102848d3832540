//! The VM's side of a collection: stopping, roots, and what follows.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use heap::{Activity, Idleness, Outcome, Request, Roots};
use parking_lot::{Condvar, Mutex};

use crate::frame::StackRoots;
use crate::{KnownClass, KnownField, Local, Scope, World, error, jit, vm};

const SOFT_REFERENCE: &str = "java/lang/ref/SoftReference";
static SOFT_CLASS: KnownClass = KnownClass::new(SOFT_REFERENCE);
static SOFT_CLOCK: KnownField<i64> = KnownField::new(SOFT_REFERENCE, "clock");

pub struct Collections {
    started: Instant,
    last_full: Mutex<Instant>,
    /// Held to test for pending references and to announce them, so that no announcement is missed.
    announcing: Mutex<()>,
    references_found: Condvar,
    idleness: Mutex<Idleness>,
}

impl Default for Collections {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            started: now,
            last_full: Mutex::new(now),
            announcing: Mutex::new(()),
            references_found: Condvar::new(),
            idleness: Mutex::default(),
        }
    }
}

impl Collections {
    pub fn time_since_full(&self) -> Duration {
        self.last_full.lock().elapsed()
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

fn collect(world: &World<'_>, request: Request) -> Outcome {
    let (vm, cx) = (vm(), world.scope());
    let (started, used_before) = (Instant::now(), vm.heap.usage().used);
    world.threads().for_each(|thread| vm.heap.retire(thread.header()));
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
    if vm.options.log_collections {
        let (usage, kind) = (vm.heap.usage(), if outcome.full { "Full" } else { "Young" });
        let [before, after, committed] = [used_before, usage.used, usage.committed].map(|bytes| bytes >> 20);
        let (uptime, pause) =
            (collections.started.elapsed().as_secs_f64(), started.elapsed().as_secs_f64() * 1e3);
        println!("[{uptime:.3}s][info][gc] Pause {kind} {before}M->{after}M({committed}M) {pause:.3}ms");
    }
    outcome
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
            if let Some(outcome) =
                self.try_stop_the_world(|world| collect(world, Request::Young { needed: size }))
            {
                return outcome.memory;
            }
            if let Some(memory) = vm().heap.allocate(self.header(), size) {
                return Some(memory);
            }
        }
    }

    /// `System.gc`
    pub fn collect_garbage(&self) {
        self.stop_the_world(|world| collect(world, Request::Full { clear_soft: false, needed: 0 }));
    }

    /// Blocks until a collection has found references for the reference handler. Meanwhile that thread watches
    /// for the program to fall idle.
    pub fn wait_for_pending_references(&self) {
        let Collections { announcing, references_found, idleness, .. } = &vm().collections;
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
                self.stop_the_world(|world| collect(world, Request::Idle));
                self.safely(os::allocator::trim);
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
    /// The objects in the heap that `is_wanted`, which may include dead ones.
    pub fn find_objects(&self, is_wanted: impl Fn(&Scope, Local<'_>) -> bool) -> Vec<Local<'s>> {
        let (cx, mut found) = (self.scope(), Vec::new());
        self.threads().for_each(|thread| vm().heap.retire(thread.header()));
        let mut visit = |address| {
            if cx.nested(|cx| is_wanted(cx, cx.hold(address))) {
                found.push(cx.hold(address));
            }
        };
        // SAFETY: the world is stopped, and no thread has an allocation buffer.
        unsafe { vm().heap.for_each_object(&mut visit) };
        found
    }
}
