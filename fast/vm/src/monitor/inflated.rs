//! A monitor that threads can sleep on.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use abi::object::lock::OWNER_SHIFT;
use abi::object::monitor;
use os::futex;
use parking_lot::Mutex;

use crate::thread::Status;
use crate::{Scope, Thread, vm};

/// Set in the state when a thread may be asleep on it.
const SLEEPERS: u32 = 1;
/// Set in the state while [`Waiters::notified`] is not empty.
const NOTIFIED: u32 = 2;

/// Begins as [`abi::object::monitor`] says.
#[derive(Default)]
#[repr(C, align(32))]
pub(super) struct Monitor {
    state: AtomicU32,
    reentries: AtomicU32,
    hash: AtomicU32,
    /// The threads that are entering or waiting, and so hold the monitor across safepoints.
    users: AtomicU32,
    waiters: Mutex<Waiters>,
}

const _: () = assert!(
    offset_of!(Monitor, state) == monitor::STATE as usize
        && offset_of!(Monitor, reentries) == monitor::REENTRIES as usize
        && SLEEPERS | NOTIFIED == monitor::FLAGS
);

#[derive(Default)]
struct Waiters {
    waiting: VecDeque<Arc<Thread>>,
    /// Woken only at the next exit, when they have a chance of getting the lock.
    notified: Vec<Arc<Thread>>,
}

impl Monitor {
    pub(super) fn reset(&self, owner: u32, reentries: u32, hash: u32) {
        self.state.store(owner << OWNER_SHIFT, Relaxed);
        self.reentries.store(reentries, Relaxed);
        self.hash.store(hash, Relaxed);
    }

    pub(super) fn owner(&self) -> Option<u32> {
        Some(self.state.load(Relaxed) >> OWNER_SHIFT).filter(|&owner| owner != 0)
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

    #[inline]
    pub(super) fn try_enter(&self, id: u32) -> bool {
        match self.owner() {
            None => self.state.compare_exchange(0, id << OWNER_SHIFT, Acquire, Relaxed).is_ok(),
            Some(owner) if owner == id => {
                self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
                true
            }
            Some(_) => false,
        }
    }

    pub(super) fn enter(&self, cx: &Scope) {
        let id = cx.id();
        if self.try_enter(id) {
            return;
        }
        self.users.fetch_add(1, Relaxed);
        cx.block(Status::Blocked, || {
            // A thread that has slept cannot know whether others still do, so it keeps the mark.
            let take = || self.state.compare_exchange(0, id << OWNER_SHIFT | SLEEPERS, Acquire, Relaxed);
            while let Err(held) = take() {
                if self.state.compare_exchange(held, held | SLEEPERS, Relaxed, Relaxed).is_ok() {
                    futex::wait(&self.state, held | SLEEPERS, None);
                    // A running thread has usually taken the lock again by now. Until the mark is back, it
                    // unlocks without a system call.
                    if super::spin_until(|| self.owner().is_none() && take().is_ok()) {
                        break;
                    }
                }
            }
        });
        self.users.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub(super) fn try_exit(&self, id: u32) -> bool {
        if self.owner() != Some(id) {
            return false;
        }
        match self.reentries.load(Relaxed) {
            0 => self.release(),
            reentries => self.reentries.store(reentries - 1, Relaxed),
        }
        true
    }

    #[inline]
    fn release(&self) {
        let mut notified = Vec::new();
        if self.state.load(Relaxed) & NOTIFIED != 0 {
            notified = std::mem::take(&mut self.waiters.lock().notified);
        }
        if self.state.swap(0, Release) & SLEEPERS != 0 {
            futex::wake_one(&self.state);
        }
        notified.iter().for_each(|thread| thread.wake.set());
    }

    /// Tells whether the thread was notified.
    pub(super) fn wait(&self, cx: &Scope, timeout: Option<Duration>) -> bool {
        let position = |waiters: &Waiters| waiters.waiting.iter().rposition(|thread| thread.id() == cx.id());
        self.users.fetch_add(1, Relaxed);
        self.waiters.lock().waiting.push_back(cx.share());
        let reentries = self.reentries.swap(0, Relaxed);
        self.release();

        let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
        cx.wait_until(status, timeout, || position(&self.waiters.lock()).is_none());
        let mut waiters = self.waiters.lock();
        let was_notified = position(&waiters).and_then(|index| waiters.waiting.remove(index)).is_none();
        drop(waiters);

        self.enter(cx);
        self.reentries.store(reentries, Relaxed);
        self.users.fetch_sub(1, Relaxed);
        was_notified
    }

    pub(super) fn notify(&self, cx: &Scope, all: bool) {
        let waiters = &mut *self.waiters.lock();
        let count = if all { waiters.waiting.len() } else { waiters.waiting.len().min(1) };
        for thread in waiters.waiting.drain(..count) {
            cx.nested(|cx| {
                thread.object(cx).map(|object| vm().host.set_thread_status(cx, object, Status::Blocked))
            });
            waiters.notified.push(thread);
            self.state.fetch_or(NOTIFIED, Relaxed);
        }
    }
}
