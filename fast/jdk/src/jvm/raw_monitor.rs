//! Re-entrant locks for native code, which holds them outside the VM.

use std::ffi::c_int;

use parking_lot::ReentrantMutex;

type RawMonitor = ReentrantMutex<()>;

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMonitor> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Option<Box<RawMonitor>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMonitor) -> c_int {
    std::mem::forget(monitor.lock());
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMonitor) {
    // SAFETY: the caller has entered the monitor, which forgot a guard.
    unsafe { monitor.force_unlock() }
}
