//! Parking, sleeping and interrupts.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use os::futex;

use super::Thread;
use crate::{KnownField, Local, Result, Scope, error, vm};

static INTERRUPTED: KnownField<bool> = KnownField::new("java/lang/Thread", "interrupted");

/// What a thread is doing, with the numbers that JVMTI and the class library give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Terminated = 0x002,
    Runnable = 0x005,
    Sleeping = 0x0e1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

/// A flag that one thread can wait for.
#[derive(Debug, Default)]
pub(crate) struct Event(AtomicU32);

impl Event {
    const CLEAR: u32 = 0;
    const SET: u32 = 1;
    const AWAITED: u32 = 2;

    pub(crate) fn set(&self) {
        if self.0.swap(Self::SET, SeqCst) == Self::AWAITED {
            futex::wake_all(&self.0);
        }
    }

    fn take(&self) -> bool {
        self.0.swap(Self::CLEAR, SeqCst) == Self::SET
    }

    /// Returns when the flag is set, which clears it, or at the deadline.
    fn wait(&self, deadline: Option<Instant>) {
        if self.0.compare_exchange(Self::CLEAR, Self::AWAITED, SeqCst, SeqCst).is_ok() {
            while self.0.load(Relaxed) == Self::AWAITED && !has_passed(deadline) {
                let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                futex::wait(&self.0, Self::AWAITED, left);
            }
        }
        self.take();
    }
}

/// `None` is for ever, as is a time too far away to name.
fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

impl Thread {
    pub fn unpark(&self) {
        self.permit.set();
    }

    /// `Thread.stop`, for the thread of `object`. It interrupts too, since a thread that waits reaches no poll.
    pub fn stop(&self, object: Local<'_>, exception: Local<'_>) {
        self.throw_asynchronously(exception);
        INTERRUPTED.set(object, true);
        self.interrupt();
    }

    /// Ends any park, wait or sleep. Java code has set the `interrupted` field already.
    pub fn interrupt(&self) {
        self.permit.set();
        self.wake.set();
    }
}

impl Scope {
    pub fn set_status(&self, status: Status) {
        self.activity.count(status);
        self.nested(|cx| cx.object(cx).map(|thread| vm().host.set_thread_status(cx, thread, status)));
    }

    /// Blocks in `body`, with the status that other threads should see.
    pub fn block<T>(&self, status: Status, body: impl FnOnce() -> T + Send) -> T {
        self.set_status(status);
        let result = self.safely(body);
        self.set_status(Status::Runnable);
        result
    }

    /// A mounted virtual thread passes its interrupts on to its carrier.
    fn is_interrupted(&self) -> bool {
        self.nested(|cx| cx.object(cx).is_some_and(|thread| INTERRUPTED.get(thread)))
    }

    /// Throws if the thread has been interrupted, and clears that.
    pub(crate) fn check_interrupt(&self, message: Option<&str>) -> Result<()> {
        if !self.is_interrupted() {
            return Ok(());
        }
        self.object(self).inspect(|&thread| INTERRUPTED.set(thread, false));
        Err(match self.take_asynchronous_exception() {
            Some(exception) => self.throw_object(exception),
            None => self.throw_named(error::INTERRUPTED, message, None),
        })
    }

    /// `Unsafe.park`
    pub fn park(&self, timeout: Option<Duration>) {
        let permit = &self.permit;
        if !permit.take() && !self.is_interrupted() {
            let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
            self.block(status, || permit.wait(deadline_after(timeout)));
        }
    }

    /// Blocks until `is_done`, an interrupt or the timeout. Whoever makes it done sets the thread's `wake`.
    pub(crate) fn wait_until(&self, status: Status, timeout: Option<Duration>, is_done: impl Fn() -> bool) {
        let (wake, deadline) = (&self.wake, deadline_after(timeout));
        self.set_status(status);
        while !is_done() && !self.is_interrupted() && !has_passed(deadline) {
            self.safely(|| wake.wait(deadline));
        }
        self.set_status(Status::Runnable);
    }

    /// `Thread.sleep`
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        if duration.is_zero() {
            self.safely(std::thread::yield_now);
        }
        self.wait_until(Status::Sleeping, Some(duration), || false);
        self.check_interrupt(Some("sleep interrupted"))
    }
}
