//! `ThreadInfo`s and deadlocks.

use vm::frame::JavaFrames;
use vm::known::OBJECT;
use vm::object::Array;
use vm::thread::Status;
use vm::{KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, Thread, World};

use super::threads::with_id;
use crate::builtin::{Function, natives};
use crate::stack::Trace;
use crate::threads::{STATUS, THREAD_CLASS, alive, with_native};

const INFO: &str = "java/lang/management/ThreadInfo";
const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";
/// For a time or a stack depth that is not known.
const UNKNOWN: i32 = -1;

static INFO_CLASS: KnownClass = KnownClass::new(INFO);
static NEW_INFO: KnownMethod = KnownMethod::new(
    INFO,
    "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I\
     [Ljava/lang/Object;)V",
);
static SYNCHRONIZER_CLASS: KnownClass = KnownClass::new(SYNCHRONIZER);
static SYNCHRONIZER_OWNER: KnownField<Reference> = KnownField::new(SYNCHRONIZER, "exclusiveOwnerThread");
static PARK_BLOCKER: KnownField<Reference> = KnownField::new("java/lang/Thread", "parkBlocker");

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getThreadInfo1" => fill_infos,
        b"dumpThreads0" => dump,
        b"findMonitorDeadlockedThreads0" => |cx| deadlocked(cx, false),
        b"findDeadlockedThreads0" => |cx| deadlocked(cx, true),
    }
}

fn synchronizer_owner<'s>(cx: &'s Scope, object: Local<'_>) -> Option<Local<'s>> {
    SYNCHRONIZER_CLASS.is_supertype_of(object.class()).then(|| SYNCHRONIZER_OWNER.get(cx, object))?
}

fn is_parked(object: Local<'_>) -> bool {
    [Status::Parked as i32, Status::TimedParked as i32].contains(&STATUS.get(object))
}

/// What a thread is blocked or waiting on, and the thread that holds that.
fn obstacle<'s>(world: &World<'s>, object: Local<'_>) -> Option<(Local<'s>, Option<Local<'s>>)> {
    let cx = world.scope();
    if is_parked(object) {
        return PARK_BLOCKER.get(cx, object).map(|blocker| (blocker, synchronizer_owner(cx, blocker)));
    }
    let monitor = with_native(object, |thread| thread.awaited(world))??;
    let owner = world.threads().find(|thread| Some(thread.id()) == monitor.lock_owner());
    Some((monitor, owner.and_then(|owner| owner.object(cx))))
}

/// A thread as it was while the world was stopped.
struct Snapshot<'s> {
    object: Local<'s>,
    status: i32,
    obstacle: Option<(Local<'s>, Option<Local<'s>>)>,
    blocked_and_waited: (u64, u64),
    trace: Trace<'s>,
    monitors: Vec<Local<'s>>,
    synchronizers: Vec<Local<'s>>,
}

impl<'s> Snapshot<'s> {
    /// Of all live threads, or of each with one of these ids. A negative depth is no limit.
    fn take(
        cx: &'s Scope,
        ids: Option<Array<'_>>,
        depth: i32,
        wants_monitors: bool,
        wants_synchronizers: bool,
    ) -> Vec<Option<Self>> {
        let all = alive(cx);
        let chosen: Vec<_> = match ids {
            Some(ids) => ids.to_vec().into_iter().map(|id| with_id(&all, id)).collect(),
            None => all.into_iter().map(Some).collect(),
        };
        cx.stop_the_world(|world| {
            let search = |is_wanted: bool, is_held: fn(&Scope, Local<'_>) -> bool| {
                if is_wanted { world.find_objects(is_held) } else { Vec::new() }
            };
            let monitors = search(wants_monitors, |_, object| object.lock_owner().is_some());
            let synchronizers =
                search(wants_synchronizers, |cx, object| synchronizer_owner(cx, object).is_some());
            let of = |object: Local<'s>, thread: &Thread| Self {
                object,
                status: STATUS.get(object),
                obstacle: obstacle(world, object),
                blocked_and_waited: thread.blocked_and_waited_counts(world),
                trace: Trace::record(cx, JavaFrames::of_stopped(world, thread), depth as usize),
                monitors: monitors
                    .iter()
                    .copied()
                    .filter(|held| held.lock_owner() == Some(thread.id()))
                    .collect(),
                synchronizers: synchronizers
                    .iter()
                    .copied()
                    .filter(|&held| synchronizer_owner(cx, held) == Some(object))
                    .collect(),
            };
            chosen
                .into_iter()
                .map(|object| with_native(object?, |thread| object.map(|object| of(object, thread)))?)
                .collect()
        })
    }

    fn to_java<'e>(&self, cx: &'e Scope) -> Result<Local<'e>> {
        let objects = |objects: &[Local<'_>]| {
            cx.array_with(OBJECT.get(cx)?, objects.iter(), |cx, &object| Ok(Some(cx.keep(object))))
        };
        let (blocked, waited) = self.blocked_and_waited;
        NEW_INFO.construct(
            cx,
            &[
                self.object.into(),
                self.status.into(),
                self.obstacle.map(|obstacle| obstacle.0).into(),
                self.obstacle.and_then(|obstacle| obstacle.1).into(),
                (blocked as i64).into(),
                i64::from(UNKNOWN).into(),
                (waited as i64).into(),
                i64::from(UNKNOWN).into(),
                self.trace.elements(cx)?.into(),
                objects(&self.monitors)?.into(),
                cx.array_from(&vec![UNKNOWN; self.monitors.len()])?.into(),
                objects(&self.synchronizers)?.into(),
            ],
        )
    }
}

fn dump<'s>(
    cx: &'s Scope,
    ids: Option<Local<'s>>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> Result<Array<'s>> {
    let snapshots = Snapshot::take(cx, ids.and_then(Local::as_array), depth, monitors, synchronizers);
    cx.array_with(INFO_CLASS.get(cx)?, snapshots.iter(), |cx, snapshot| {
        snapshot.as_ref().map(|snapshot| snapshot.to_java(cx)).transpose()
    })
}

fn fill_infos<'s>(cx: &'s Scope, ids: Local<'s>, depth: i32, results: Array<'s>) -> Result<()> {
    let infos = dump(cx, Some(ids), false, false, depth)?;
    cx.array_copy(*infos, 0, *results, 0, infos.len() as i32)
}

/// The threads that are in a cycle of waiting for each other's locks; null if there are none.
fn deadlocked(cx: &Scope, with_synchronizers: bool) -> Result<Option<Array<'_>>> {
    let all = alive(cx);
    let stuck: Vec<_> = cx.stop_the_world(|world| {
        let holder = |&thread: &Local<'_>| {
            let counts =
                STATUS.get(thread) == Status::Blocked as i32 || with_synchronizers && is_parked(thread);
            obstacle(world, thread).filter(|_| counts)?.1
        };
        let is_in_cycle = |thread: &Local<'_>| {
            std::iter::successors(holder(thread), holder).take(all.len()).any(|other| other == *thread)
        };
        all.iter().copied().filter(is_in_cycle).collect()
    });
    let array =
        || cx.array_with(THREAD_CLASS.get(cx)?, stuck.iter(), |cx, &thread| Ok(Some(cx.keep(thread))));
    (!stuck.is_empty()).then(array).transpose()
}
