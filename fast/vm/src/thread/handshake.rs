//! The protocol by which threads change state and stop each other. `loom-tests` compiles this file against
//! loom, so it takes every primitive from `crate::sync`.
//!
//! A thread's state and the requests to it share one word, so a transition and its check for requests
//! are a single atomic operation. A requester sets a bit and then raises the stack limit; the thread
//! lowers the limit and then takes the bits. Whichever of them changes the word second sees what the
//! other did before, so no request is lost.
//!
//! A downcall, like the call of a hot JNI method, is too short for atomic operations. Its thread only sets a
//! flag, and after clearing that reads its state. A stopper that finds the flag set after a barrier on all
//! threads knows that this read is yet to come, and makes the thread safe on its behalf.

use std::time::Duration;

use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU32, AtomicUsize};
use crate::sync::{barrier, futex};

pub const SAFE: u32 = 1;
/// The thread must become safe, and stay so while this is set.
const STOP: u32 = 1 << 1;
pub const SAMPLE: u32 = 1 << 2;
pub const THROW: u32 = 1 << 3;
/// `Thread.suspend`: like [`STOP`], but nobody waits for it.
pub const SUSPEND: u32 = 1 << 4;
const HELD: u32 = STOP | SUSPEND;
/// The thread waits to be released. Most safe threads do not, and need no system call.
const ASLEEP: u32 = 1 << 5;

/// What keeps a thread from simply going on after a downcall.
pub const DETAINED: u32 = SAFE | HELD;

/// A thread may begin a downcall, and block in it, just after the stopper has looked.
const LOOK_AGAIN: Duration = Duration::from_micros(200);

/// The stack limit at which every poll fails.
pub const ALERT: usize = usize::MAX;

pub trait Participant {
    fn state(&self) -> &AtomicU32;

    /// What the thread's polls compare with.
    fn stack_limit(&self) -> &AtomicUsize;

    /// Not 0 while the thread is in a downcall, where it is safe whatever its state says.
    fn in_downcall(&self) -> &AtomicU32;

    /// How many threads have yet to stop. All participants share it.
    fn stopping(&self) -> &AtomicU32;

    /// The thread may be safe already.
    #[inline]
    fn become_safe(&self) {
        if self.state().fetch_or(SAFE, AcqRel) & (STOP | SAFE) == STOP {
            report_stopped(self.stopping());
        }
    }

    #[inline]
    fn become_running(&self) {
        if self.state().compare_exchange(SAFE, 0, Acquire, Relaxed).is_err() {
            await_release(self.state());
        }
    }

    /// A downcall's stub has its own copy of this and the next.
    #[inline]
    fn begin_downcall(&self) {
        self.in_downcall().store(1, Release);
    }

    #[inline]
    fn end_downcall(&self) {
        self.in_downcall().store(0, Relaxed);
        barrier::light();
        if self.state().load(Relaxed) & DETAINED != 0 {
            self.become_safe();
            self.become_running();
        }
    }

    /// Whether the thread is asked to become safe.
    #[inline]
    fn is_held(&self) -> bool {
        self.state().load(Relaxed) & HELD != 0
    }

    /// Tells whether the thread was running.
    fn request(&self, bit: u32) -> bool {
        let before = self.state().fetch_or(bit, AcqRel);
        self.stack_limit().swap(ALERT, Release);
        before & SAFE == 0
    }

    fn release(&self, bit: u32) {
        if self.state().fetch_and(!(bit | ASLEEP), Release) & ASLEEP != 0 {
            futex::wake_all(self.state());
        }
    }

    /// After a failed poll: restores the limit, lets a safepoint happen, and returns the requests.
    fn take_requests(&self, true_limit: usize) -> u32 {
        self.stack_limit().swap(true_limit, Acquire);
        let requests = self.state().fetch_and(!(SAMPLE | THROW), AcqRel);
        if requests & HELD != 0 {
            self.become_safe();
            self.become_running();
        }
        requests
    }

    /// Runs `body` while `others` are safe. Only one thread at a time may call this.
    fn with_stopped<'a, T>(
        &self,
        others: impl Iterator<Item = &'a Self> + Clone,
        body: impl FnOnce() -> T,
    ) -> T
    where
        Self: 'a,
    {
        /// The count starts so high that early reports cannot take it to 0.
        const SURPLUS: u32 = u32::MAX;
        let stopping = self.stopping();
        stopping.store(SURPLUS, Relaxed);
        let unneeded = SURPLUS - others.clone().filter(|thread| thread.request(STOP)).count() as u32;
        let mut left = stopping.fetch_sub(unneeded, AcqRel) - unneeded;
        let is_away = |thread: &&Self| {
            thread.state().load(Relaxed) & SAFE == 0 && thread.in_downcall().load(Acquire) != 0
        };
        while left != 0 {
            if others.clone().any(|thread| is_away(&thread)) {
                barrier::on_all_threads();
                others.clone().filter(is_away).for_each(Self::become_safe);
            } else {
                futex::wait(stopping, left, Some(LOOK_AGAIN));
            }
            left = stopping.load(Acquire);
        }
        let _resume = Finally(|| others.clone().for_each(|thread| thread.release(STOP)));
        body()
    }
}

#[cold]
fn report_stopped(stopping: &AtomicU32) {
    if stopping.fetch_sub(1, AcqRel) == 1 {
        futex::wake_all(stopping);
    }
}

#[cold]
fn await_release(state: &AtomicU32) {
    while let Err(held) = state.fetch_update(Acquire, Relaxed, |now| (now & HELD == 0).then_some(now & !SAFE))
    {
        if state.compare_exchange(held, held | ASLEEP, Relaxed, Relaxed).is_ok() {
            futex::wait(state, held | ASLEEP, None);
        }
    }
}

/// Runs when it is dropped, also by a panic.
pub struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}
