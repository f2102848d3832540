//! Thread states, polls, and stopping the world. The protocol behind them is [`handshake`](super::handshake).

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::Thread;
use super::handshake::{DETAINED, Finally, Participant, SAFE, SAMPLE, SUSPEND, THROW};
use crate::{Global, Local, Result, Scope, vm};

impl Participant for Thread {
    #[inline]
    fn state(&self) -> &AtomicU32 {
        &self.state
    }

    fn stack_limit(&self) -> &AtomicUsize {
        &self.header.stack_limit
    }

    #[inline]
    fn in_downcall(&self) -> &AtomicU32 {
        &self.in_downcall
    }

    fn stopping(&self) -> &AtomicU32 {
        &vm().threads.stopping
    }
}

impl Thread {
    /// The flag of a downcall has this value in the stub of a JNI method, which cleans up after JNI's functions.
    pub(crate) const IN_NATIVE_METHOD: u32 = 2;

    /// What a stub needs to call C without atomic operations.
    pub(crate) fn transition(finish: *const ()) -> baseline::Transition {
        baseline::Transition {
            in_downcall: offset_of!(Self, in_downcall) as i32,
            state: offset_of!(Self, state) as i32,
            detained: DETAINED,
            finish: finish.expose_provenance(),
        }
    }

    /// Makes the current thread's downcall like any other call of C, whose stub cannot just return.
    #[cold]
    pub(crate) fn settle_downcall(&self) {
        self.become_safe();
        self.in_downcall.store(0, Relaxed);
    }

    /// Like [`run`](Self::run), but a downcall that is interrupted by it needs no atomic operation.
    #[inline]
    pub(crate) fn run_upcall(&'static self, body: impl FnOnce(&Scope)) {
        if self.in_downcall.load(Relaxed) == 0 {
            return self.run(body);
        }
        self.end_downcall();
        // SAFETY: the thread is running now, and until the scope has closed.
        unsafe { Scope::open(self, body) };
        self.begin_downcall();
    }

    /// For a stub that cannot just return.
    pub(crate) fn return_from_foreign_code(&self) {
        self.end_downcall();
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.state.load(Relaxed) & SAFE == 0 && self.in_downcall.load(Relaxed) == 0
    }

    /// Enters the VM from native code.
    ///
    /// # Panics
    /// If the thread is running already.
    #[inline]
    pub fn run<T>(&'static self, body: impl FnOnce(&Scope) -> T) -> T {
        assert!(!self.is_running(), "the thread is in native code");
        debug_assert!(Self::current().is_some_and(|current| std::ptr::eq(current, self)));
        let flag = self.in_downcall.load(Relaxed);
        if flag == Self::IN_NATIVE_METHOD {
            self.end_downcall();
        } else {
            if flag != 0 {
                self.settle_downcall();
            }
            self.become_running();
        }
        let _leave = Finally(|| {
            if flag == Self::IN_NATIVE_METHOD {
                self.in_downcall.store(flag, Release)
            } else {
                self.become_safe()
            }
        });
        // SAFETY: the thread is running now, and until the scope has closed.
        unsafe { Scope::open(self, body) }
    }

    /// Lets the world be stopped without the current thread, which has crashed.
    ///
    /// # Safety
    /// The thread must never return to its frames.
    pub unsafe fn abandon_frames(&self) {
        if self.is_running() {
            self.header.exit_frame.set(0);
            self.become_safe();
        }
    }

    /// Has a running thread take a sample at its next poll. Tells whether it was running.
    pub fn request_sample(&self) -> bool {
        self.is_running() && self.request(SAMPLE)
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

/// Proof that every other thread is safe. Their frames and cells may be read and changed.
pub struct World<'s> {
    cx: &'s Scope,
    threads: Vec<Arc<Thread>>,
}

impl<'s> World<'s> {
    /// All attached threads, the current one included.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> + Clone {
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
        if self.is_held() {
            self.safely(|| ());
        }
    }

    /// Serves the requests that made a poll in Java code fail. Tells whether a sample is due.
    pub(crate) fn serve_poll(&self) -> Result<bool> {
        let requests = self.take_requests(self.stack.java);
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
        let others = world.threads().filter(|thread| thread.id != self.id);
        Some(self.with_stopped(others, || body(&world)))
    }
}
