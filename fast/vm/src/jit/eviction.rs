//! R47: keeping the code within its limit, by evicting what has gone cold.
//!
//! Compiled code records no use. Instead a sweep puts each method to sleep: its entry leads to the interpreter, with
//! the count run out, so that its next call wakes it. A method that later sweeps find still asleep is cold.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use control::Entry;
use parking_lot::Mutex;
use policy::Level;
use policy::recompilation::{Occupancy, Sweep, Tenant};
use rustc_hash::FxHashSet;

use super::state::{Compiled, Tiers, set_count};
use super::triggers::set_back_edges;
use crate::code::Content;
use crate::frame::{FrameKind, Frames};
use crate::{MethodRef, Options, Scope, World, vm};

/// Stubs are never refused, so the limit leaves room for them.
const LARGEST_LIMIT: usize = os::code::CAPACITY / 16 * 15;
const SUBJECT: &str = "the code cache";

pub(super) struct CodeCache {
    occupancy: Mutex<Occupancy>,
    is_sweep_due: AtomicBool,
}

/// A method that has not been called since a sweep.
#[derive(Clone, Copy)]
pub(super) struct Sleep {
    /// What its count was.
    calls_left: i32,
    /// How many later sweeps have found it so.
    sweeps: u32,
}

/// What one eviction takes of a method.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// Calls go to optimized code instead.
    SpareColdCode,
    AllCode,
}

fn used() -> u32 {
    os::code::usage().used as u32
}

impl Options {
    /// The bytes of machine code beyond which a method's is refused.
    pub fn code_limit(&self) -> usize {
        self.code_memory.unwrap_or(usize::MAX).min(LARGEST_LIMIT)
    }
}

impl CodeCache {
    pub fn new(options: &Options) -> Self {
        let limit = options.code_limit() as u32;
        let occupancy = Mutex::new(Occupancy { limit, used: 0, added: 0, refusals: 0, methods: 0 });
        Self { occupancy, is_sweep_due: AtomicBool::new(false) }
    }

    pub fn is_nearly_full(&self) -> bool {
        used() > self.occupancy.lock().limit / 8 * 7
    }

    /// Whether `size` more bytes fit. If so, `added` of them count as taken.
    fn admits(&self, size: u32, added: u32) -> bool {
        let code = &mut *self.occupancy.lock();
        code.used = used();
        let fits = code.used.saturating_add(size) <= code.limit;
        if fits {
            code.added = code.added.saturating_add(added);
        } else {
            code.refusals = code.refusals.saturating_add(1);
            vm().jit.report.count("bodies put off for want of room", 1);
        }
        // Most runs never come near the limit, and their logs are spared a record for each body.
        if code.used >= code.limit / 2 && vm().jit.policy.decide(SUBJECT, code) {
            self.is_sweep_due.store(true, Relaxed);
        }
        fits
    }

    /// Whether a finished body of the method may be installed.
    pub fn claim(&self, method: MethodRef, size: usize) -> Option<()> {
        let fits = self.admits(size as u32, size as u32);
        Compiled::of(method).tiers.lock().refused_size = (!fits).then_some(size as u32);
        fits.then_some(())
    }

    /// Drops a request that is not worth compiling, since the method's last body would still be refused.
    pub fn puts_off(&self, method: MethodRef, entry: Entry) -> bool {
        let refused_size = Compiled::of(method).tiers.lock().refused_size;
        refused_size.is_some_and(|size| !self.admits(size, 0)) && postpone(method, entry)
    }

    /// It may reach a safepoint.
    pub fn sweep_if_due(&self, cx: &Scope) {
        if self.is_sweep_due.load(Relaxed) && self.is_sweep_due.swap(false, Relaxed) {
            cx.stop_the_world(|world| self.sweep(world));
        }
    }

    fn sweep(&self, world: &World<'_>) {
        let (jit, activity) = (&vm().jit, Activity::of(world));
        let free_retired = || jit.bodies.free_retired(|body| activity.bodies.contains(&body.body().start()));
        free_retired();
        let methods = jit.bodies.methods();
        let (places, tenants): (Vec<_>, Vec<_>) =
            methods.iter().filter_map(|&method| put_to_sleep(method, &activity)).unzip();
        let (before, limit) = (used(), self.occupancy.lock().limit);
        for index in jit.policy.decide(SUBJECT, &Sweep { limit, used: before, tenants: &tenants }) {
            evict(places[index]);
        }
        free_retired();
        let methods = methods.len() as u32;
        *self.occupancy.lock() = Occupancy { limit, used: used(), added: 0, refusals: 0, methods };
        self.is_sweep_due.store(false, Relaxed);
        jit.report.count("sweeps of the code cache", 1);
        jit.report.say(|| format!("- {SUBJECT} was swept: {before} -> {} of {limit} bytes", used()));
    }
}

/// Ends the pending request if the method's last body was refused, and tells whether that is so.
pub(super) fn postpone(method: MethodRef, entry: Entry) -> bool {
    let compiled = Compiled::of(method);
    let tiers = &mut *compiled.tiers.lock();
    if tiers.refused_size.is_some() {
        tiers.info.postponed(entry);
        compiled.looped.store(0, Relaxed);
    }
    tiers.refused_size.is_some()
}

/// What the stacks and the frozen frames hold, by address.
#[derive(Default)]
struct Activity {
    bodies: FxHashSet<u32>,
    /// Those with a frame in the interpreter, which may be on its way into their code, or in cold code.
    baseline_methods: FxHashSet<u32>,
}

impl Activity {
    fn of(world: &World<'_>) -> Self {
        let mut activity = Self::default();
        for frame in world.threads().flat_map(|thread| Frames::of_stopped(world, thread)) {
            match frame.kind() {
                FrameKind::Entry | FrameKind::Mount => false,
                FrameKind::Optimized(_) => activity.bodies.insert(frame.body.start()),
                _ => activity.baseline_methods.insert(frame.baseline_position().0.address()),
            };
        }
        vm().plans.for_each_body(world, |body| {
            match &body.content {
                Content::Shared => false,
                Content::Optimized(_) => activity.bodies.insert(body.start()),
                Content::Cold(cold) => activity.baseline_methods.insert(cold.method.address()),
            };
        });
        activity
    }
}

/// Also gives what could be evicted of the method.
fn put_to_sleep(method: MethodRef, activity: &Activity) -> Option<((MethodRef, Part), Tenant)> {
    let compiled = Compiled::of(method);
    let tiers = &mut *compiled.tiers.lock();
    let cold_size = compiled.cold.get().map_or(0, |cold| cold.body().size());
    let size = cold_size + tiers.bodies.iter().map(|body| body.body().size()).sum::<u32>();
    let is_compiling = tiers.info.is_pending(Entry::Call) || tiers.info.is_pending(Entry::Loop(0));
    if size == 0 || is_compiling || activity.baseline_methods.contains(&method.address()) {
        return None;
    }
    if let Some(sleep) = &mut tiers.sleep {
        sleep.sweeps = sleep.sweeps.saturating_add(1);
        return Some(((method, Part::AllCode), Tenant { idle: sleep.sweeps, size }));
    }
    if !tiers.bodies.iter().any(|body| activity.bodies.contains(&body.body().start())) {
        tiers.sleep = Some(Sleep { calls_left: method.header().invocations_left.load(Relaxed), sweeps: 0 });
        set_count(method, 0);
        Compiled::update_entry(method, tiers);
    }
    let is_spare = cold_size != 0 && tiers.body(Entry::Call).is_some();
    is_spare.then_some(((method, Part::SpareColdCode), Tenant { idle: u32::MAX, size: cold_size }))
}

/// Lets calls into the method's code again. Tells whether it was asleep.
pub(super) fn wake(method: MethodRef, tiers: &mut Tiers) -> bool {
    let Some(sleep) = tiers.sleep.take() else { return false };
    method.header().invocations_left.store(sleep.calls_left, Relaxed);
    Compiled::update_entry(method, tiers);
    true
}

fn evict((method, part): (MethodRef, Part)) {
    let report = &vm().jit.report;
    let cause = match part {
        Part::SpareColdCode => "its calls go to optimized code",
        Part::AllCode => "it was no longer called",
    };
    Compiled::decide(method, |tiers, asker| {
        let cold = &Compiled::of(method).cold;
        cold.get().inspect(|_| report.evicted(method, Level::Cold, Entry::Call, cause));
        cold.evict();
        if part == Part::SpareColdCode {
            report.count("replaced cold bodies evicted", 1);
            return tiers.info.lost_cold_body();
        }
        report.count("methods evicted", 1);
        for body in tiers.bodies.drain(..) {
            report.evicted(method, body.level, body.entry, cause);
            vm().jit.bodies.retire(body);
        }
        tiers.info.evicted();
        tiers.shelf.evicted();
        let settings = &asker.policy.settings.tiers;
        tiers.count(method, asker, settings.count);
        set_back_edges(method, settings.count.saturating_mul(settings.back_edges_per_call));
    });
}
