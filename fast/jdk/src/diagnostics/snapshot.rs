//! JDK 25's `ThreadSnapshot`, from which the library writes its dumps of platform and virtual threads.

use vm::thread::Status;
use vm::{KnownClass, KnownField, Local, Reference, Result, Scope, World};

use super::locks::{self, Locking, Waiting};
use crate::export::entry_points;
use crate::stack::{Role, Trace};
use crate::thread_fields::STATUS;
use crate::threads::{self, with_native};
use crate::virtual_threads::{self, stacks};

const SNAPSHOT: &str = "jdk/internal/vm/ThreadSnapshot";
const LOCK: &str = "jdk/internal/vm/ThreadSnapshot$ThreadLock";

static SNAPSHOT_CLASS: KnownClass = KnownClass::new(SNAPSHOT);
static NAME: KnownField<Reference> = KnownField::new(SNAPSHOT, "name");
static THREAD_STATUS: KnownField<i32> = KnownField::new(SNAPSHOT, "threadStatus");
static CARRIER: KnownField<Reference> = KnownField::new(SNAPSHOT, "carrierThread");
static TRACE: KnownField<Reference> = KnownField::new(SNAPSHOT, "stackTrace");
static LOCKS: KnownField<Reference> = KnownField::new(SNAPSHOT, "locks");
static BLOCKER_KIND: KnownField<i32> = KnownField::new(SNAPSHOT, "blockerTypeOrdinal");
static BLOCKER: KnownField<Reference> = KnownField::new(SNAPSHOT, "blockerObject");
static LOCK_CLASS: KnownClass = KnownClass::new(LOCK);
static LOCK_DEPTH: KnownField<i32> = KnownField::new(LOCK, "depth");
static LOCK_OBJECT: KnownField<Reference> = KnownField::new(LOCK, "obj");

/// A thread as it was while the world was stopped.
struct Snapshot<'s> {
    status: i32,
    carrier: Option<Local<'s>>,
    trace: Trace<'s>,
    /// Each with the depth of the visible frame that entered it.
    monitors: Vec<(Local<'s>, i32)>,
    blocker: Option<(Waiting, Local<'s>)>,
}

impl<'s> Snapshot<'s> {
    /// `None` unless the thread is alive.
    fn take(world: &World<'s>, thread: Local<'_>) -> Option<Self> {
        let cx = world.scope();
        let (status, carrier, (frames, awaited)) = if virtual_threads::is_virtual(thread) {
            let carrier = stacks::carrier(world, thread).and_then(|carrier| carrier.object(cx));
            let status = match (virtual_threads::status(thread)?, carrier) {
                (Status::Terminated, _) => return None,
                (Status::Runnable, Some(carrier)) => STATUS.get(cx, carrier),
                (status, _) => status as i32,
            };
            (status, carrier, locks::virtual_frames(world, thread))
        } else {
            let stack = with_native(thread, |it| (locks::frames(world, it), locks::awaited(world, it)))?;
            (STATUS.get(cx, thread), None, stack)
        };
        let visible = frames.iter().filter(|Locking { frame, .. }| !Role::HIDDEN.fits(frame.method));
        Some(Self {
            status,
            carrier,
            trace: Trace::record(cx, visible.map(|locking| locking.frame), usize::MAX),
            monitors: locks::by_depth(frames),
            blocker: locks::blocker(cx, thread, status, awaited),
        })
    }

    fn to_java(&self, cx: &'s Scope, thread: Local<'_>) -> Result<Local<'s>> {
        let (snapshot, lock_class) = (cx.new_instance(SNAPSHOT_CLASS.get(cx)?)?, LOCK_CLASS.get(cx)?);
        let locks = cx.array_with(lock_class, self.monitors.iter(), |cx, &(object, depth)| {
            let lock = cx.new_instance(lock_class)?;
            LOCK_DEPTH.set(lock, depth);
            LOCK_OBJECT.set(lock, Some(object));
            Ok(Some(lock))
        })?;
        NAME.set(snapshot, threads::NAME.get(cx, thread));
        THREAD_STATUS.set(snapshot, self.status);
        CARRIER.set(snapshot, self.carrier);
        TRACE.set(snapshot, Some(*self.trace.formatted_elements(cx)?));
        LOCKS.set(snapshot, Some(*locks));
        if let Some((how, object)) = self.blocker {
            BLOCKER_KIND.set(snapshot, how as i32);
            BLOCKER.set(snapshot, Some(object));
        }
        Ok(snapshot)
    }
}

entry_points! {
    fn JVM_CreateThreadSnapshot(cx, thread: Local<'s>) -> Option<Local<'s>> {
        cx.stop_the_world(|world| Snapshot::take(world, thread)).map(|it| it.to_java(cx, thread)).transpose()
    }
}
