//! Signals that Java code handles through `jdk.internal.misc.Signal`.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{mem, ptr};

use os::futex;
use vm::thread::native_stack_size;
use vm::{KnownMethod, Thread, vm};

use crate::boot::{self, launch};
use crate::c::Text;
use crate::diagnostics::{self, listing};
use crate::{attach, exception, threads};

static DISPATCH: KnownMethod = KnownMethod::new("jdk/internal/misc/Signal", "dispatch", "(I)V");

/// Beside `SIG_DFL` and `SIG_IGN`, the handler that stands for dispatching to Java.
const JAVA_HANDLER: usize = 2;
const REFUSED: usize = usize::MAX;
const SHUTDOWN_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
/// With those of faults.
const VM_SIGNALS: [c_int; 3] = [libc::SIGFPE, libc::SIGILL, libc::SIGQUIT];

/// The names of the signals from 1, which Linux numbers alike on both ISAs.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
    TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const SYNONYMS: [(&str, c_int); 2] = [("CLD", libc::SIGCHLD), ("POLL", libc::SIGIO)];

/// How often each signal has come and not been dispatched.
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; _];
/// Changes with every signal, for the dispatcher to sleep on.
static ARRIVALS: AtomicU32 = AtomicU32::new(0);

extern "C" fn note(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::Relaxed);
    ARRIVALS.fetch_add(1, Ordering::Release);
    futex::wake_one(&ARRIVALS);
}

extern "C" fn disregard(_: c_int) {}

/// Sets a signal's handler if one is given. Returns the earlier one.
fn swap_handler(signal: c_int, handler: Option<usize>) -> Option<usize> {
    // SAFETY: zeros are a valid action, and a handler is one of ours or one that the signal had before.
    unsafe {
        let (mut new, mut old) = mem::zeroed::<(libc::sigaction, libc::sigaction)>();
        new.sa_sigaction = handler.unwrap_or_default();
        new.sa_flags = libc::SA_RESTART | libc::SA_SIGINFO;
        let new = if handler.is_some() { &raw const new } else { ptr::null() };
        (libc::sigaction(signal, new, &mut old) == 0).then_some(old.sa_sigaction)
    }
}

pub fn start() -> Result<(), String> {
    if !launch().options.reduce_signals {
        swap_handler(libc::SIGQUIT, Some(note as *const () as usize));
    }
    let builder = std::thread::Builder::new().name("Signal Dispatcher".into());
    let started = builder.stack_size(native_stack_size(vm().options.stack_size)).spawn(dispatch_for_ever);
    started.map(drop).map_err(|error| format!("Could not start the signal dispatcher: {error}"))
}

/// A failed write is an `IOException`, or the end of writing the cache.
pub fn survive_failed_writes() {
    // Children would inherit `SIG_IGN`, but not a handler.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // A handler of the program that embeds the VM does as well.
        if matches!(swap_handler(signal, None), Some(libc::SIG_DFL | libc::SIG_IGN)) {
            swap_handler(signal, Some(disregard as *const () as usize));
        }
    }
}

fn dispatch_for_ever() {
    // The process may have been started with them blocked.
    if !launch().options.reduce_signals {
        os::signal::unblock(&[&SHUTDOWN_SIGNALS[..], &[libc::SIGQUIT]].concat());
    }
    attach::prepare();
    // This thread is idle while the class library boots.
    listing::publish();
    loop {
        let arrivals = ARRIVALS.load(Ordering::Acquire);
        for (signal, pending) in (0..).zip(&PENDING) {
            (0..pending.swap(0, Ordering::Relaxed)).for_each(|_| dispatch(signal));
        }
        futex::wait(&ARRIVALS, arrivals, None);
    }
}

/// Most processes get no signal, so the dispatcher becomes a Java thread only with the first.
fn dispatch(signal: c_int) {
    if signal == libc::SIGQUIT && attach::answer_signal() {
        return;
    }
    let thread =
        Thread::current().or_else(|| threads::attach(Some(b"Signal Dispatcher"), true, boot::system_group));
    let handled = thread.and_then(|thread| {
        thread.run(|cx| match signal {
            libc::SIGQUIT => {
                diagnostics::print_dump(cx);
                Some(())
            }
            _ => exception::ignore(cx, DISPATCH.call(cx, &[signal.into()]).map(drop)),
        })
    });
    if handled.is_none() {
        eprintln!(
            "Scorch warning: could not dispatch signal {signal}; the VM may need to be forcibly terminated"
        );
    }
}

/// Whether the user wants this signal left as it is, as under `nohup`.
fn is_ignored_shutdown(signal: c_int) -> bool {
    SHUTDOWN_SIGNALS.contains(&signal) && swap_handler(signal, None) == Some(libc::SIG_IGN)
}

fn is_reduced(signal: c_int) -> bool {
    launch().options.reduce_signals && SHUTDOWN_SIGNALS.contains(&signal)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RegisterSignal(signal: c_int, handler: usize) -> usize {
    let ours = note as *const () as usize;
    if VM_SIGNALS.contains(&signal) || os::signal::SIGNALS.contains(&signal) || is_reduced(signal) {
        return REFUSED;
    }
    if is_ignored_shutdown(signal) {
        return libc::SIG_IGN;
    }
    match swap_handler(signal, Some(if handler == JAVA_HANDLER { ours } else { handler })) {
        Some(old) if old == ours => JAVA_HANDLER,
        old => old.unwrap_or(REFUSED),
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: c_int) -> bool {
    // SAFETY: raising a signal touches no memory.
    !is_reduced(signal) && !is_ignored_shutdown(signal) && unsafe { libc::raise(signal) } == 0
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FindSignal(name: Text<'_>) -> c_int {
    let name = name.bytes().strip_prefix(b"SIG").unwrap_or(name.bytes());
    let mut names = NAMES.split(' ').zip(1..).chain(SYNONYMS);
    names.find(|(known, _)| known.as_bytes() == name).map_or(-1, |(_, number)| number)
}
