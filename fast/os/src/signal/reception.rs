//! What a thread needs so that its faults reach the handler.

use std::marker::PhantomData;
use std::mem::zeroed;
use std::ops::Range;
use std::ptr;

use super::{FATAL_SIGNALS, set_of};

/// Left out below the handler's stack. The kernel moves to that only if the stack pointer is outside it.
const MARGIN: usize = 8 << 10;
const SMALLEST_STACK: usize = 32 << 10;

/// While it lasts, the thread that made it takes faults, even one that comes from running out of stack.
#[derive(Debug)]
pub struct Reception {
    /// By their places in [`FATAL_SIGNALS`].
    were_blocked: [bool; FATAL_SIGNALS.len()],
    has_own_stack: bool,
    _of_this_thread: PhantomData<*const ()>,
}

impl Reception {
    /// Handlers run in `far_end`, unless the thread has a stack for them already. That takes no memory, and
    /// overwrites only frames of a thread that has run past it.
    ///
    /// # Safety
    /// `far_end` must be the lowest part of the current thread's stack.
    pub unsafe fn begin(far_end: Range<usize>) -> Self {
        let place = far_end.start + MARGIN..far_end.end;
        // SAFETY: zeros are valid for these records, the pointers are to locals, and the caller's promise.
        unsafe {
            let (mut mask, mut earlier): (libc::sigset_t, libc::stack_t) = zeroed();
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&FATAL_SIGNALS), &mut mask);
            let own = libc::stack_t { ss_sp: place.start as *mut _, ss_flags: 0, ss_size: place.len() };
            // The first thread's stack is mapped only as far as it has grown.
            let has_own_stack = place.len() >= SMALLEST_STACK
                && libc::gettid() != libc::getpid()
                && libc::sigaltstack(ptr::null(), &mut earlier) == 0
                && earlier.ss_flags == libc::SS_DISABLE
                && libc::sigaltstack(&own, ptr::null_mut()) == 0;
            let were_blocked = FATAL_SIGNALS.map(|signal| libc::sigismember(&mask, signal) == 1);
            Self { were_blocked, has_own_stack, _of_this_thread: PhantomData }
        }
    }
}

impl Drop for Reception {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: the pointers are to locals.
        unsafe {
            if self.has_own_stack {
                libc::sigaltstack(&none, ptr::null_mut());
            }
            for (signal, _) in FATAL_SIGNALS.into_iter().zip(self.were_blocked).filter(|&(_, was)| was) {
                libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(&[signal]), ptr::null_mut());
            }
        }
    }
}
