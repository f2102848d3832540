//! The states of JDK 25's `VirtualThread`, some of which the VM sets.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use vm::thread::Status;
use vm::{KnownField, Local, Reference, Result, Scheduler, Scope};

use super::VIRTUAL_THREAD;
use crate::release::{Release, release};

static STATE: KnownField<i32> = KnownField::new(VIRTUAL_THREAD, "state");
static NOTIFIED: KnownField<bool> = KnownField::new(VIRTUAL_THREAD, "notified");
/// For a wait, in milliseconds.
static TIMEOUT: KnownField<i64> = KnownField::new(VIRTUAL_THREAD, "timeout");
/// These two make the list of the threads to unblock.
static IS_LISTED: KnownField<bool> = KnownField::new(VIRTUAL_THREAD, "onWaitingList");
static NEXT: KnownField<Reference> = KnownField::new(VIRTUAL_THREAD, "next");

const NEW: i32 = 0;
const RUNNING: i32 = 2;
const PARKED: i32 = 4;
const PINNED: i32 = 5;
const TIMED_PARKED: i32 = 7;
const TIMED_PINNED: i32 = 8;
const BLOCKING: i32 = 12;
const BLOCKED: i32 = 13;
const WAITING: i32 = 15;
const WAIT: i32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: i32 = 18;
const TERMINATED: i32 = 99;
/// Set while another thread reads the stack.
const SUSPENDED: i32 = 1 << 8;

struct States;

impl Scheduler for States {
    fn may_unmount(&self, thread: Local<'_>) -> bool {
        STATE.get(thread) == RUNNING
    }

    fn blocks(&self, thread: Local<'_>) {
        STATE.set(thread, BLOCKING);
    }

    fn waits(&self, thread: Local<'_>, timeout: Option<Duration>) {
        NOTIFIED.set(thread, false);
        timeout.inspect(|timeout| TIMEOUT.set(thread, timeout.as_millis() as i64));
        STATE.set(thread, if timeout.is_some() { TIMED_WAITING } else { WAITING });
    }

    /// In any other state, whoever changes that next looks at the flag.
    fn notified(&self, thread: Local<'_>) {
        NOTIFIED.set(thread, true);
        // SAFETY: setting the flag has shown that the object has this field, and there is no safepoint.
        let state =
            unsafe { AtomicI32::from_ptr((thread.address() + STATE.field().offset as usize) as *mut i32) };
        _ = state.fetch_update(SeqCst, SeqCst, |now| matches!(now, WAIT | TIMED_WAIT).then_some(BLOCKED));
    }
}

/// JDK 21's library has no states for threads that wait for monitors.
pub fn scheduler() -> Option<&'static dyn Scheduler> {
    (release() >= Release::Jdk25).then_some(&States)
}

/// `None` before the thread's start. One that is [`Runnable`](Status::Runnable) may be waiting on its carrier.
pub fn status(thread: Local<'_>) -> Option<Status> {
    Some(match STATE.get(thread) & !SUSPENDED {
        NEW => return None,
        PARKED | PINNED => Status::Parked,
        TIMED_PARKED | TIMED_PINNED => Status::TimedParked,
        BLOCKING | BLOCKED => Status::Blocked,
        WAIT => Status::Waiting,
        TIMED_WAIT => Status::TimedWaiting,
        TERMINATED => Status::Terminated,
        _ => Status::Runnable,
    })
}

/// The first of a list. Only one thread calls this, and it has taken the last list apart.
pub(super) fn take_unblocked(cx: &Scope) -> Result<Option<Local<'_>>> {
    let mut first = None;
    for thread in cx.take_unblocked().into_iter().rev().filter_map(|thread| thread.get(cx)) {
        if !IS_LISTED.get(thread) {
            IS_LISTED.set(thread, true);
            NEXT.set(thread, first.replace(thread));
        }
    }
    Ok(first)
}
