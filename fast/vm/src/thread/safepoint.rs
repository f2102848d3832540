//! Thread states, polls, and stopping the world.
//!
//! A thread's state and the requests to it share one word, so a transition and its check for requests
//! are a single atomic operation. A requester sets a bit and then raises the stack limit; the thread
//! lowers the limit and then reads the bits. Both are sequentially consistent, so no request is lost.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use os::futex;

use super::Thread;
use crate::{Global, Local, Result, Scope, vm};

pub(super) const SAFE: u32 = 1;
/// The thread must become safe, and stay so while this is set.
const STOP: u32 = 1 << 1;
const SAMPLE: u32 = 1 << 2;
const THROW: u32 = 1 << 3;
/// `Thread.suspend`: like [`STOP`], but nobody waits for it.
const SUSPEND: u32 = 1 << 4;
const HELD: u32 = STOP | SUSPEND;
/// The thread waits to be released. Most safe threads do not, and need no system call.
const ASLEEP: u32 = 1 << 5;

impl Thread {
    #[inline]
    fn become_safe(&self) {
        if self.state.fetch_or(SAFE, AcqRel) & STOP != 0 {
            vm().threads.report_stopped();
        }
    }

    #[inline]
    fn become_running(&self) {
        if self.state.compare_exchange(SAFE, 0, Acquire, Relaxed).is_err() {
            self.become_running_slowly();
        }
    }

    #[cold]
    fn become_running_slowly(&self) {
        while let Err(held) =
            self.state.fetch_update(Acquire, Relaxed, |state| (state & HELD == 0).then_some(state & !SAFE))
        {
            if self.state.compare_exchange(held, held | ASLEEP, Relaxed, Relaxed).is_ok() {
                futex::wait(&self.state, held | ASLEEP, None);
            }
        }
    }

    pub fn is_running(&self) -> bool {
        self.state.load(Relaxed) & SAFE == 0
    }

    /// Enters the VM from native code.
    ///
    /// # Panics
    /// If the thread is running already.
    #[inline]
    pub fn run<T>(&'static self, body: impl FnOnce(&Scope) -> T) -> T {
        assert!(!self.is_running(), "the thread is in native code");
        debug_assert!(Self::current().is_some_and(|current| std::ptr::eq(current, self)));
        self.become_running();
        let _leave = Finally(|| self.become_safe());
        // SAFETY: the thread is running now, and until the scope has closed.
        unsafe { Scope::open(self, body) }
    }

    fn request(&self, bit: u32) -> u32 {
        let before = self.state.fetch_or(bit, SeqCst);
        self.header.stack_limit.store(usize::MAX, SeqCst);
        before
    }

    fn release(&self, bit: u32) {
        if self.state.fetch_and(!(bit | ASLEEP), Release) & ASLEEP != 0 {
            futex::wake_all(&self.state);
        }
    }

    /// Has a running thread take a sample at its next poll. Tells whether it was running.
    pub fn request_sample(&self) -> bool {
        self.is_running() && self.request(SAMPLE) & SAFE == 0
    }

    /// Has the thread throw `exception` at its next poll in Java code, as `Thread.stop` does.
    pub fn throw_asynchronously(&self, exception: Local<'_>) {
        *self.asynchronous_exception.lock() = Some(Global::strong(exception));
        self.request(THROW);
    }

    /// `Thread.suspend`. The thread has stopped when the caller has next [stopped the world](Scope::stop_the_world).
    pub fn suspend(&self) {
        self.request(SUSPEND);
    }

    pub fn resume(&self) {
        self.release(SUSPEND);
    }
}

struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}

impl super::Threads {
    #[cold]
    fn report_stopped(&self) {
        if self.stopping.fetch_sub(1, AcqRel) == 1 {
            futex::wake_all(&self.stopping);
        }
    }
}

/// Proof that every other thread is safe. Their frames and cells may be read and changed.
pub struct World<'s> {
    cx: &'s Scope,
    threads: Vec<Arc<Thread>>,
}

impl<'s> World<'s> {
    /// All attached threads, the current one included.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().map(|thread| &**thread)
    }

    pub fn scope(&self) -> &'s Scope {
        self.cx
    }
}

impl Scope {
    /// Runs `body` in the safe state, as for native code or to block. Handles are not `Send`, so it can
    /// use none.
    #[inline]
    pub fn safely<T>(&self, body: impl FnOnce() -> T + Send) -> T {
        self.become_safe();
        let _return = Finally(|| self.become_running());
        body()
    }

    /// Lets a waiting safepoint happen. Long loops in Rust call this.
    #[inline]
    pub fn yield_to_safepoint(&self) {
        if self.state.load(Relaxed) & HELD != 0 {
            self.safely(|| ());
        }
    }

    /// Serves the requests that made a poll in Java code fail. Tells whether a sample is due.
    pub(crate) fn serve_poll(&self) -> Result<bool> {
        self.header.stack_limit.store(self.stack.java, SeqCst);
        let requests = self.state.fetch_and(!(SAMPLE | THROW), SeqCst);
        self.yield_to_safepoint();
        if requests & THROW != 0
            && let Some(exception) = self.take_asynchronous_exception()
        {
            return Err(self.throw_object(exception));
        }
        Ok(requests & SAMPLE != 0)
    }

    pub(crate) fn take_asynchronous_exception(&self) -> Option<Local<'_>> {
        self.asynchronous_exception.lock().take()?.get(self)
    }

    /// Runs `body` while all other threads are safe. It must not run Java code, allocate objects or block.
    pub fn stop_the_world<'s, T>(&'s self, body: impl FnOnce(&World<'s>) -> T) -> T {
        let mut body = Some(body);
        loop {
            if let Some(result) = self.try_stop_the_world(|world| body.take().expect("it runs once")(world)) {
                return result;
            }
        }
    }

    /// The same, but if another thread is ahead, only waits for that one and gives `None`.
    pub fn try_stop_the_world<'s, T>(&'s self, body: impl FnOnce(&World<'s>) -> T) -> Option<T> {
        let threads = &vm().threads;
        // The lock is taken only while running, so a suspended thread never holds it.
        let Some(_exclusive) = threads.world.try_lock() else {
            self.safely(|| drop(threads.world.lock()));
            return None;
        };
        let world = World { cx: self, threads: threads.all() };
        let others = || world.threads().filter(|thread| thread.id != self.id);

        // The count starts high enough that early reports cannot take it to 0.
        let mut unneeded = world.threads.len() as u32;
        threads.stopping.store(unneeded, Relaxed);
        unneeded -= others().filter(|thread| thread.request(STOP) & SAFE == 0).count() as u32;
        let mut left = threads.stopping.fetch_sub(unneeded, AcqRel) - unneeded;
        while left != 0 {
            futex::wait(&threads.stopping, left, None);
            left = threads.stopping.load(Acquire);
        }

        let _resume = Finally(|| others().for_each(|thread| thread.release(STOP)));
        Some(body(&world))
    }
}
