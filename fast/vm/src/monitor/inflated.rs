//! A monitor that threads can wait for. The protocol behind it is [`lock`](super::lock).

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use abi::object::lock::OWNER_SHIFT;
use abi::object::monitor;

use super::lock::{self, Lock};
use crate::thread::Status;
use crate::{Global, Scope, Thread, vm};

pub(super) enum Waiter {
    Platform(Arc<Thread>),
    /// One that is unmounted.
    Virtual(Global),
}

impl lock::Waiter for Waiter {
    fn is_virtual(&self) -> bool {
        matches!(self, Self::Virtual(_))
    }

    fn wake(self) {
        match self {
            Self::Platform(thread) => thread.wake.set(),
            Self::Virtual(thread) => vm().monitors.unblocked.add(thread),
        }
    }
}

/// Begins as [`abi::object::monitor`] says.
#[derive(Default)]
#[repr(C, align(32))]
pub(super) struct Monitor {
    pub lock: Lock<Waiter>,
    hash: AtomicU32,
    /// The threads that are entering or waiting, and so hold the monitor across safepoints.
    pub users: AtomicU32,
}

const _: () = assert!(
    offset_of!(Monitor, lock.state) == monitor::STATE as usize
        && offset_of!(Monitor, lock.reentries) == monitor::REENTRIES as usize
        && lock::FLAGS == monitor::FLAGS
);

impl Monitor {
    pub(super) fn reset(&self, owner: u32, reentries: u32, hash: u32) {
        self.lock.reset(owner << OWNER_SHIFT, reentries);
        self.hash.store(hash, Relaxed);
    }

    pub(super) fn owner(&self) -> Option<u32> {
        Some(self.lock.owner() >> OWNER_SHIFT).filter(|&owner| owner != 0)
    }

    /// If no thread holds or needs the monitor, its object's hash, or 0.
    pub(super) fn idle_hash(&self) -> Option<u32> {
        (self.owner().is_none() && self.users.load(Relaxed) == 0).then(|| self.hash.load(Relaxed))
    }

    pub(super) fn hash(&self, make: impl FnOnce() -> u32) -> u32 {
        if self.hash.load(Relaxed) == 0 {
            self.hash.compare_exchange(0, make(), Relaxed, Relaxed).ok();
        }
        self.hash.load(Relaxed)
    }

    /// Blocks the platform thread.
    pub(super) fn enter(&self, cx: &Scope) {
        let owner = cx.header().lock_word.get();
        if !self.lock.try_enter(owner) {
            self.users.fetch_add(1, Relaxed);
            cx.block(Status::Blocked, || self.lock.enter_asleep(owner, |attempt| super::spin_until(attempt)));
            self.users.fetch_sub(1, Relaxed);
        }
    }

    /// Blocks the platform thread. Tells whether it was notified.
    pub(super) fn wait(&self, cx: &Scope, timeout: Option<Duration>) -> bool {
        self.users.fetch_add(1, Relaxed);
        let (ticket, reentries) = self.lock.begin_wait(Waiter::Platform(cx.share()));
        let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
        cx.wait_until(status, timeout, || self.lock.is_notified(ticket));
        let was_notified = self.lock.end_wait(ticket);
        if was_notified {
            // That may have happened, and changed the status, after the time ran out.
            cx.set_status(Status::Runnable);
        }
        self.enter(cx);
        self.lock.reentries.store(reentries, Relaxed);
        self.users.fetch_sub(1, Relaxed);
        was_notified
    }

    pub(super) fn notify(&self, cx: &Scope, all: bool) {
        // A thread that waits counts as a user before it gives up the lock.
        if self.users.load(Relaxed) == 0 {
            return;
        }
        let host = &vm().host;
        self.lock.notify(all, |waiter| {
            cx.nested(|cx| match waiter {
                Waiter::Platform(thread) => {
                    thread.object(cx).map(|it| host.set_thread_status(cx, it, Status::Blocked))
                }
                Waiter::Virtual(thread) => {
                    host.scheduler().zip(thread.get(cx)).map(|(scheduler, it)| scheduler.notified(it))
                }
            });
        });
    }
}
