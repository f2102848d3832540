//! What a thread is waiting for and has done, for those who monitor it or handle its faults.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::{Status, Thread, World};
use crate::{Local, Result, Scope, error};

pub(super) struct Activity {
    system_id: i32,
    /// The slot of a handle to the object whose monitor the thread is entering or waiting on; else null.
    awaited: Cell<*mut usize>,
    blocked_count: Cell<u64>,
    waited_count: Cell<u64>,
    /// Whether an access to a mapped file has been skipped, and not reported yet.
    has_bad_access: AtomicBool,
}

impl Activity {
    pub(super) fn of_current_thread() -> Self {
        Self {
            // SAFETY: the call has no preconditions.
            system_id: unsafe { libc::gettid() },
            awaited: Cell::new(ptr::null_mut()),
            blocked_count: Cell::new(0),
            waited_count: Cell::new(0),
            has_bad_access: AtomicBool::new(false),
        }
    }

    pub(super) fn count(&self, status: Status) {
        match status {
            Status::Runnable | Status::Terminated => {}
            Status::Blocked => self.blocked_count.update(|count| count + 1),
            _ => self.waited_count.update(|count| count + 1),
        }
    }
}

impl Thread {
    /// Has the thread throw at its next poll. A signal handler may call this.
    pub(crate) fn note_bad_access(&self) {
        self.activity.has_bad_access.store(true, SeqCst);
        self.request_sample();
    }

    /// The kernel's number for the thread.
    pub fn system_id(&self) -> i32 {
        self.activity.system_id
    }

    /// How often the thread has blocked on a monitor, and how often it has waited, slept or parked.
    pub fn blocked_and_waited_counts(&self, _: &World<'_>) -> (u64, u64) {
        (self.activity.blocked_count.get(), self.activity.waited_count.get())
    }

    /// The object whose monitor the thread is entering or waiting on.
    pub fn awaited<'s>(&self, world: &World<'s>) -> Option<Local<'s>> {
        // SAFETY: the slot is null, or a handle that the stopped thread is still using.
        unsafe { Local::from_slot(self.activity.awaited.get()) }.map(|object| world.scope().keep(object))
    }
}

impl Scope {
    /// Throws if this thread has touched a part of a mapped file that is gone.
    #[inline]
    pub fn check_accesses(&self) -> Result<()> {
        if !self.activity.has_bad_access.load(SeqCst) {
            return Ok(());
        }
        self.activity.has_bad_access.store(false, SeqCst);
        Err(self.throw(error::INTERNAL, "a fault occurred in a recent unsafe memory access operation"))
    }

    /// Runs `body`, which blocks on the monitor of `object`.
    pub(crate) fn awaiting<T>(&self, object: Local<'_>, body: impl FnOnce() -> T) -> T {
        self.activity.awaited.set(object.slot());
        let result = body();
        self.activity.awaited.set(ptr::null_mut());
        result
    }
}
