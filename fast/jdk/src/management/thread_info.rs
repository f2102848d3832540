//! `ThreadInfo`s and deadlocks.

use std::sync::atomic::Ordering::Relaxed;

use vm::frame::JavaFrames;
use vm::known::OBJECT;
use vm::object::Array;
use vm::thread::{Status, Waits};
use vm::{KnownClass, KnownMethod, Local, Result, Scope, Thread, World};

use super::threads::{ID, IS_TIMING_WAITS};
use crate::builtin::{Function, natives};
use crate::diagnostics::locks::{self, Obstacle, Synchronizers};
use crate::jni::Env;
use crate::stack::Trace;
use crate::thread_fields::STATUS;
use crate::threads::THREAD_CLASS;

const INFO: &str = "java/lang/management/ThreadInfo";
/// For a time or a stack depth that is not known.
const UNKNOWN: i32 = -1;

static INFO_CLASS: KnownClass = KnownClass::new(INFO);
static NEW_INFO: KnownMethod = KnownMethod::new(
    INFO,
    "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I\
     [Ljava/lang/Object;)V",
);

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getThreadInfo1" => fill_infos,
        b"dumpThreads0" => dump,
        b"findMonitorDeadlockedThreads0" => |cx| deadlocked(cx, false),
        b"findDeadlockedThreads0" => |cx| deadlocked(cx, true),
    }
}

/// The monitors that a thread holds, each with the depth of the visible frame that entered it.
fn monitors<'s>(world: &World<'s>, thread: &Thread, deepest: usize) -> Vec<(Local<'s>, i32)> {
    let mut held = locks::by_depth(locks::frames(world, thread));
    held.retain(|&(_, depth)| (depth as usize) < deepest);
    held.extend(Env::entered_by(world, thread).into_iter().map(|object| (object, UNKNOWN)));
    held.retain(|(object, _)| object.lock_owner() == Some(thread.id()));
    held
}

/// A thread that has not yet woken to find its monitor free, or its own, is blocked by nobody.
fn state<'s>(world: &World<'s>, thread: &Thread, object: Local<'_>) -> (i32, Option<Obstacle<'s>>) {
    let (status, obstacle) = (STATUS.get(world.scope(), object), locks::obstacle(world, thread));
    let is_held_up = thread.is_carrying() || obstacle.is_some_and(|it| it.object.lock_owner().is_some());
    if status == Status::Blocked as i32 && !is_held_up {
        (Status::Runnable as i32, None)
    } else {
        (status, obstacle)
    }
}

/// A thread as it was while the world was stopped.
struct Snapshot<'s> {
    object: Local<'s>,
    status: i32,
    obstacle: Option<Obstacle<'s>>,
    waits: [Waits; 2],
    trace: Trace<'s>,
    monitors: Vec<(Local<'s>, i32)>,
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
        cx.stop_the_world(|world| {
            let synchronizers =
                if wants_synchronizers { Synchronizers::find(world) } else { Synchronizers::default() };
            let of = |&(thread, object): &(&Thread, Local<'s>)| {
                let (status, obstacle) = state(world, thread, object);
                Self {
                    object,
                    status,
                    obstacle,
                    waits: thread.waits(world),
                    trace: Trace::record(cx, JavaFrames::of_platform(world, thread), depth as usize),
                    monitors: if wants_monitors {
                        monitors(world, thread, depth as usize)
                    } else {
                        Vec::new()
                    },
                    synchronizers: synchronizers.of(object).to_vec(),
                }
            };
            let all = locks::java_threads(world);
            let with_id =
                |id: i64| Some(&all[all.binary_search_by_key(&id, |thread| ID.get(thread.1)).ok()?]);
            match ids {
                Some(ids) => ids.to_vec().into_iter().map(|id| with_id(id).map(of)).collect(),
                None => all.iter().map(of).map(Some).collect(),
            }
        })
    }

    fn to_java<'e>(&self, cx: &'e Scope) -> Result<Local<'e>> {
        let objects = |objects: &[Local<'_>]| {
            cx.array_with(OBJECT.get(cx)?, objects.iter(), |cx, &object| Ok(Some(cx.keep(object))))
        };
        let [blocked, waited] = self.waits;
        let time = |waits: Waits| {
            if IS_TIMING_WAITS.load(Relaxed) { waits.time.as_millis() as i64 } else { UNKNOWN.into() }
        };
        let (monitors, depths): (Vec<_>, Vec<_>) = self.monitors.iter().copied().unzip();
        NEW_INFO.construct(
            cx,
            &[
                self.object.into(),
                self.status.into(),
                self.obstacle.map(|obstacle| obstacle.object).into(),
                self.obstacle.and_then(|obstacle| obstacle.owner).into(),
                (blocked.count as i64).into(),
                time(blocked).into(),
                (waited.count as i64).into(),
                time(waited).into(),
                self.trace.elements(cx)?.into(),
                objects(&monitors)?.into(),
                cx.array_from(&depths)?.into(),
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
    let stuck: Vec<_> = cx.stop_the_world(|world| {
        locks::deadlocks(world, with_synchronizers).into_iter().flatten().map(|stuck| stuck.object).collect()
    });
    let array =
        || cx.array_with(THREAD_CLASS.get(cx)?, stuck.iter(), |cx, &thread| Ok(Some(cx.keep(thread))));
    (!stuck.is_empty()).then(array).transpose()
}
