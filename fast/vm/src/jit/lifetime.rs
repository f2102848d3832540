//! The end of optimized bodies: invalidation, retirement and freeing.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use control::Loss;
use parking_lot::Mutex;

use super::body::{Optimized, OptimizedCode};
use super::state::Compiled;
use super::{assumption, cached};
use crate::class::Epoch;
use crate::frame::{FrameKind, Frames};
use crate::{ClassRef, EditionRef, Local, MethodRef, Scope, World, vm};

#[derive(Default)]
pub(super) struct Bodies {
    /// Those that have a [`Compiled`].
    methods: Mutex<Vec<MethodRef>>,
    /// No new frame enters these. The first collection or sweep that finds no frame of one frees it.
    retired: Mutex<Vec<Arc<OptimizedCode>>>,
    collections: AtomicU64,
}

impl Bodies {
    pub fn add_method(&self, method: MethodRef) {
        self.methods.lock().push(method);
    }

    /// Valid until the next safepoint.
    pub fn methods(&self) -> Vec<MethodRef> {
        self.methods.lock().clone()
    }

    pub fn retire(&self, body: Arc<OptimizedCode>) {
        self.retired.lock().push(body);
    }

    /// The world is stopped, and `is_running` knows its frames.
    pub fn free_retired(&self, is_running: impl Fn(&OptimizedCode) -> bool) {
        let mut retired = self.retired.lock();
        let freed = retired.extract_if(.., |body| !is_running(body)).map(|body| body.invalidate()).count();
        vm().jit.report.count("bodies freed", freed);
    }

    /// The number of the collection that is under way, or is next.
    pub fn collection(&self) -> u64 {
        self.collections.load(Relaxed)
    }
}

/// The class has joined the hierarchy, and has no instances yet.
pub(crate) fn class_linked(cx: &Scope, class: ClassRef) {
    invalidate(cx, &assumption::broken_by_class(class), format_args!("{class} was linked"));
}

/// A `CallSite` has a new target.
pub fn call_site_changed(cx: &Scope, site: Local<'_>) {
    invalidate(
        cx,
        &vm().jit.call_sites.broken(|known| known.holds(site)),
        format_args!("a call site changed"),
    );
}

/// `-Xjit:stress`. The body may be deoptimized wherever it runs.
pub(super) fn invalidate_at_random(cx: &Scope, body: &Optimized) {
    let current =
        Compiled::of(body.method()).tiers.lock().bodies.iter().find(|known| known.is(body)).cloned();
    invalidate(cx, current.as_slice(), format_args!("stress"));
}

/// When this returns, no thread will run another instruction of these bodies.
fn invalidate(cx: &Scope, bodies: &[Arc<OptimizedCode>], cause: std::fmt::Arguments<'_>) {
    if bodies.is_empty() {
        return;
    }
    cx.stop_the_world(|world| invalidate_now(world, bodies, Loss::BrokenAssumption, cause));
}

fn invalidate_now(
    world: &World<'_>,
    bodies: &[Arc<OptimizedCode>],
    loss: Loss,
    cause: std::fmt::Arguments<'_>,
) {
    for body in bodies.iter().filter(|body| body.is_valid()) {
        vm().jit.report.invalidated(body, cause);
        body.invalidate();
        Compiled::discard(body, loss);
    }
    for frame in world.threads().flat_map(|thread| Frames::of_stopped(world, thread)) {
        if matches!(frame.kind(), FrameKind::Optimized(body) if !body.is_valid()) {
            frame.doom(world);
        }
    }
}

/// R34, I3: these editions have just taken the place of those that there were in the epoch `before`. It is rare
/// enough to search all bodies, so that none has to register what it inlines.
pub(crate) fn classes_redefined(world: &World<'_>, editions: &[EditionRef], before: Epoch) {
    let jit = &vm().jit;
    let mut bodies = jit.bodies.retired.lock().clone();
    for method in jit.bodies.methods() {
        bodies.extend_from_slice(&Compiled::of(method).tiers.lock().bodies);
    }
    bodies.retain(|body| body.is_valid() && body.is_outdated(before));
    invalidate_now(world, &bodies, Loss::Redefinition, format_args!("a class was redefined"));
    for &edition in editions {
        jit.heritage.kin.add_edition(edition);
        for (old, new) in edition.previous().iter().flat_map(|old| old.methods()).zip(edition.methods()) {
            old.existing_data().inspect(|data| data.jit.pass_on(new));
        }
    }
}

/// A full collection has found dead classes, which are about to be freed.
pub(crate) fn classes_unloading(_: &World<'_>) {
    cached::keep_histories(|method| method.class().is_dead());
    vm().jit.heritage.kin.forget_dead_classes();
    vm().jit.hot_fields.forget_dead_classes();
    vm().jit.bodies.methods.lock().retain(|&method| {
        let (compiled, is_dead) = (Compiled::of(method), method.class().is_dead());
        if is_dead {
            compiled.tiers.lock().bodies.iter().for_each(|body| body.invalidate());
        } else {
            compiled.cold.counters().inspect(|counters| counters.forget_dead_classes());
            compiled.profiles.both().for_each(|profile| profile.forget_dead_classes());
        }
        !is_dead
    });
}

/// After every collection, with the world still stopped.
pub(crate) fn collected(_: &World<'_>, is_full: bool) {
    let jit = &vm().jit;
    for &method in jit.bodies.methods.lock().iter().take_while(|_| is_full) {
        // A frame keeps its body's roots alive, so none of these has one.
        let orphans: Vec<_> = Compiled::of(method)
            .tiers
            .lock()
            .bodies
            .iter()
            .filter(|body| body.has_dead_root())
            .cloned()
            .collect();
        for body in orphans {
            jit.report.invalidated(&body, format_args!("a class or constant was collected"));
            Compiled::discard(&body, Loss::BrokenAssumption);
        }
    }
    let collection = jit.bodies.collections.fetch_add(1, Relaxed);
    jit.bodies.free_retired(|body| body.was_running_in(collection));
}
