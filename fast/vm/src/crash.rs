//! What can be found out about a thread that has crashed. Any of it may fault again.

use os::unwind::NativeFrame;

use crate::Thread;
use crate::code::Body;
use crate::frame::{Frames, JavaFrames};

/// The generated code at `pc`.
///
/// # Safety
/// The current thread must have been running `pc`, or must return to it.
pub unsafe fn body_at(pc: usize) -> Option<&'static Body> {
    // SAFETY: only our bodies are executable in low memory.
    os::low::extent().contains(&pc).then(|| unsafe { Body::at(pc + 1) })
}

/// The current thread's Java frames. `newest` is its newest frame of generated code, if that is known. Unless
/// that had called the runtime, it is not at a call with a table, and is given back beside its callers.
///
/// # Safety
/// The thread must never go on.
pub unsafe fn java_frames(thread: &Thread, newest: Option<NativeFrame>) -> (Option<NativeFrame>, JavaFrames) {
    // A call of the runtime opens a scope, which then lies below all frames of generated code.
    let is_in_vm = |frame: &NativeFrame| (1..frame.fp).contains(&thread.newest_scope.get().addr());
    let interrupted = newest.filter(|frame| thread.is_running() && !is_in_vm(frame));
    let callee = interrupted.map_or(thread.header().exit_frame.get(), |frame| frame.fp);
    (interrupted, JavaFrames::new(Frames::above(callee)))
}
