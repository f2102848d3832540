//! The program's own handlers for the signals that the VM takes.
//!
//! One that was there first is remembered. One that comes later would replace the VM's, unless the JDK's
//! `libjsig.so` is loaded: that intercepts `sigaction`, and keeps the program's handler in a record for the VM.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{io, ptr};

use super::SIGNALS;

/// In the order of [`SIGNALS`]. The records are never freed.
static THEIRS: [AtomicPtr<libc::sigaction>; SIGNALS.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

struct Interposer {
    begin: extern "C" fn(),
    end: extern "C" fn(),
    record_of: extern "C" fn(c_int) -> *mut libc::sigaction,
}

impl Interposer {
    fn find() -> Option<Self> {
        // SAFETY: these are the types of libjsig's functions, and null is `None`.
        unsafe {
            let find = |name: &std::ffi::CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            let plain = |name| transmute::<*mut c_void, Option<extern "C" fn()>>(find(name));
            Some(Self {
                begin: plain(c"JVM_begin_signal_setting")?,
                end: plain(c"JVM_end_signal_setting")?,
                record_of: transmute::<*mut c_void, Option<extern "C" fn(c_int) -> *mut libc::sigaction>>(
                    find(c"JVM_get_signal_action"),
                )?,
            })
        }
    }
}

/// Gives all of [`SIGNALS`] to `action`.
pub(super) fn take_over(action: &libc::sigaction) -> io::Result<()> {
    let interposer = Interposer::find();
    interposer.as_ref().inspect(|interposer| (interposer.begin)());
    let outcome = SIGNALS.into_iter().zip(&THEIRS).try_for_each(|(signal, theirs)| {
        // SAFETY: zeros are a valid action, and the record is leaked.
        let status = unsafe {
            theirs.store(Box::into_raw(Box::new(zeroed())), Release);
            libc::sigaction(signal, action, theirs.load(Acquire))
        };
        interposer.as_ref().inspect(|interposer| theirs.store((interposer.record_of)(signal), Release));
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    });
    interposer.inspect(|interposer| (interposer.end)());
    outcome
}

/// Does with a signal what the kernel would without the VM. Answers no if that is to end the process.
///
/// # Safety
/// The arguments must be those of a signal handler that is still running.
pub(super) unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, state: *mut c_void) -> bool {
    let Some(index) = SIGNALS.iter().position(|&own| own == signal) else { return false };
    let record = THEIRS[index].load(Acquire);
    // SAFETY: the caller's promise; a record is null or lasts, and its handler has the type that its flags say.
    unsafe {
        let Some(libc::sigaction { sa_sigaction: handler, sa_mask: mask, sa_flags: flags, .. }) =
            record.as_ref().copied()
        else {
            return false;
        };
        if matches!(handler, libc::SIG_DFL | libc::SIG_IGN) {
            // An instruction that has faulted would only do so again.
            return handler == libc::SIG_IGN && (*info).si_code <= 0;
        }
        if flags & libc::SA_RESETHAND != 0 {
            (*record).sa_sigaction = libc::SIG_DFL;
        }
        // A handler that leaves by `longjmp` keeps this mask, under which null checks must still work.
        if flags & libc::SA_NODEFER != 0 {
            super::unblock(&[signal]);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, ptr::null_mut());
        if flags & libc::SA_SIGINFO != 0 {
            transmute::<usize, extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(handler)(
                signal, info, state,
            );
        } else {
            transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
        }
    }
    true
}
