//! Closing an arena that other threads may be using.
//!
//! An access checks its arena's session and then keeps that reachable until it is done. So a frame that is in an
//! access, or whose code relies on an earlier check, still holds the session. All other frames are left alone.

use classfile::KnownAnnotations;

use super::{Frame, FrameKind, JavaFrames, StackRoots};
use crate::{Local, Scope, Thread, World};

impl Scope {
    /// Waits until no other thread can touch the memory of a session that is marked as closed already.
    pub fn end_accesses(&self, session: Local<'_>) {
        let mut suspects: Option<Vec<u32>> = None;
        loop {
            let accessing: Vec<_> = self.stop_the_world(|world| {
                let is_suspect =
                    |id| id != self.id() && suspects.as_ref().is_none_or(|ids| ids.contains(&id));
                let threads = world.threads().filter(|thread| is_suspect(thread.id()));
                threads.filter(|thread| revoke(world, thread, session)).map(Thread::id).collect()
            });
            if accessing.is_empty() {
                return;
            }
            suspects = Some(accessing);
            self.safely(|| std::thread::sleep(std::time::Duration::from_micros(20)));
        }
    }
}

/// Has the thread check the session again before its next access. Tells whether it is in the middle of one.
fn revoke(world: &World<'_>, thread: &Thread, session: Local<'_>) -> bool {
    let (mut frames, mut is_accessing) = (JavaFrames::of_stopped(world, thread), false);
    while let Some((position, frame)) = frames.next().zip(frames.last.0) {
        let is_access = position.method.annotations().contains(KnownAnnotations::SCOPED);
        // Optimized code remembers a check across a poll or an allocation, but not across a Java call.
        let may_remember = frame.is_in_runtime && matches!(frame.kind(), FrameKind::Optimized(_));
        if (is_access || may_remember) && holds(thread, &frame, session) {
            is_accessing |= is_access;
            if may_remember {
                frame.doom(world);
            }
        }
    }
    is_accessing
}

fn holds(thread: &Thread, frame: &Frame, object: Local<'_>) -> bool {
    let mut is_held = matches!(frame.kind(), FrameKind::Optimized(body) if body.names(object));
    // SAFETY: the slot holds a full address until the roots are dropped.
    StackRoots::default()
        .visit_frame(thread, frame, &mut |slot| is_held |= unsafe { *slot } == object.address());
    is_held
}
