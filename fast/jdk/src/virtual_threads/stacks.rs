//! Where the frames of virtual threads and continuations are.

use std::iter::successors;

use vm::continuation::with_frozen_frames;
use vm::frame::{JavaFrame, JavaFrames};
use vm::{KnownField, Local, Reference, Scope, Thread, World};

use super::{CONTINUATION, VIRTUAL_THREAD, is_in_scope};

static OWN_CONTINUATION: KnownField<Reference> = KnownField::new(VIRTUAL_THREAD, "cont");
static PARENT: KnownField<Reference> = KnownField::new(CONTINUATION, "parent");
/// The one that has yielded along with this one.
static CHILD: KnownField<Reference> = KnownField::new(CONTINUATION, "child");

/// The thread whose stack has the frames of a virtual thread.
pub fn carrier<'w>(world: &'w World<'_>, thread: Local<'_>) -> Option<&'w Thread> {
    world.threads().find(|carrier| world.scope().nested(|cx| carrier.passenger(cx) == Some(thread)))
}

/// Shows `visit` a virtual thread's frames, in one or more parts from the newest. With each comes the object whose
/// monitor the thread is entering or waiting on.
pub fn visit<'s>(world: &World<'s>, thread: Local<'_>, mut visit: impl FnMut(JavaFrames, Option<Local<'s>>)) {
    if let Some(carrier) = carrier(world, thread) {
        return visit(JavaFrames::of_stopped(world, carrier).without_carrier(), carrier.awaited(world));
    }
    let cx = world.scope();
    let nested: Vec<_> =
        successors(OWN_CONTINUATION.get(cx, thread), |&outer| CHILD.get(cx, outer)).collect();
    nested.into_iter().rev().for_each(|continuation| _ = with_frozen_frames(cx, continuation, &mut visit));
}

/// The frames of a continuation that has yielded, and of those around it up to the one of `scope`.
pub fn frozen_within(cx: &Scope, innermost: Local<'_>, scope: Option<Local<'_>>) -> Vec<JavaFrame> {
    let outer = |&inner: &Local<'_>| PARENT.get(cx, inner).filter(|_| !is_in_scope(cx, inner, scope));
    let mut all = Vec::new();
    for continuation in successors(Some(cx.keep(innermost)), outer) {
        with_frozen_frames(cx, continuation, |frames, _| all.extend(frames));
    }
    all
}
