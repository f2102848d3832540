//! The natives of `java.lang.Thread`.

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use vm::object::Array;
use vm::{Local, Result, Scope, Thread, error};

use crate::export::{Unused, entry_points};
use crate::release::{Release, release};
use crate::threads::{self, with_native};

/// The library counts it up itself, and gives the main thread one of the numbers below.
static NEXT_ID: AtomicI64 = AtomicI64::new(4);

fn sleep(cx: &Scope, time: i64, unit: fn(u64) -> Duration) -> Result<()> {
    let negative = |_| cx.throw(error::ILLEGAL_ARGUMENT, "timeout value is negative");
    cx.sleep(unit(time.try_into().map_err(negative)?))
}

entry_points! {
    fn JVM_GetNextThreadIdOffset(_) -> usize {
        Ok(NEXT_ID.as_ptr().expose_provenance())
    }

    fn JVM_CurrentThread(cx) -> Option<Local<'s>> {
        Ok(cx.current_thread())
    }

    fn JVM_StartThread(cx, thread: Local<'s>) {
        threads::start(cx, thread)
    }

    fn JVM_Sleep(cx, _class: Unused, time: i64) {
        sleep(cx, time, if release() >= Release::Jdk21 { Duration::from_nanos } else { Duration::from_millis })
    }

    fn JVM_SleepNanos(cx, _class: Unused, time: i64) {
        sleep(cx, time, Duration::from_nanos)
    }

    fn JVM_Interrupt(_, thread: Local<'s>) {
        with_native(thread, Thread::interrupt);
        Ok(())
    }

    fn JVM_HoldsLock(cx, _class: Unused, object: Local<'s>) -> bool {
        Ok(cx.holds_lock(object))
    }

    fn JVM_StopThread(cx, thread: Local<'s>, exception: Local<'s>) {
        if cx.current_thread() == Some(thread) {
            return Err(cx.throw_object(exception));
        }
        if with_native(thread, |native| native.stop(thread, exception)).is_none() {
            threads::STILLBORN.set(thread, true);
        }
        Ok(())
    }

    fn JVM_SuspendThread(cx, thread: Local<'s>) {
        // Stopping the world makes sure that the thread has stopped when this returns.
        cx.stop_the_world(|_| with_native(thread, Thread::suspend));
        cx.yield_to_safepoint();
        Ok(())
    }

    fn JVM_ResumeThread(_, thread: Local<'s>) {
        with_native(thread, Thread::resume);
        Ok(())
    }

    fn JVM_GetAllThreads(cx) -> Array<'s> {
        let alive = threads::alive(cx);
        cx.array_with(threads::THREAD_CLASS.get(cx)?, alive.into_iter(), |cx, thread| Ok(Some(cx.keep(thread))))
    }

    /// As under HotSpot on Linux, priorities are only a field of the thread.
    fn JVM_SetThreadPriority(_) {
        Ok(())
    }

    /// Only a thread that Java code started, and only the thread itself, changes the name that the system shows.
    fn JVM_SetNativeThreadName(cx, thread: Local<'s>, name: Local<'s>) {
        if cx.object(cx) == Some(thread) {
            threads::rename_native(&cx.text_of(name));
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_Yield() {
    std::thread::yield_now();
}
