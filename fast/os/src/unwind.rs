//! The current thread's frames of Rust and C code, by their unwind tables. Nothing here allocates.

use std::ffi::{CStr, c_int, c_void};
use std::fmt;

unsafe extern "C" {
    fn _Unwind_Backtrace(step: extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, number: c_int) -> usize;
}

/// DWARF's number for `rbp` or `r31`.
const FRAME_POINTER: c_int = if cfg!(target_arch = "x86_64") { 6 } else { 31 };

#[derive(Clone, Copy, Debug)]
pub struct NativeFrame {
    pub pc: usize,
    /// Meaningful only in code that keeps a frame pointer.
    pub fp: usize,
}

/// Newest first, through signal handlers, up to and with the first frame that has no table, such as generated
/// code's. It ends sooner if `visit` answers no.
pub fn walk(mut visit: &mut dyn FnMut(NativeFrame) -> bool) {
    const GO_ON: c_int = 0;
    const END_OF_STACK: c_int = 5;
    extern "C" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its context, which knows the registers that calls preserve, and our data.
        let goes_on = unsafe {
            let frame = NativeFrame { pc: _Unwind_GetIP(context), fp: _Unwind_GetGR(context, FRAME_POINTER) };
            frame.pc != 0 && (*visit.cast::<&mut dyn FnMut(NativeFrame) -> bool>())(frame)
        };
        if goes_on { GO_ON } else { END_OF_STACK }
    }
    // SAFETY: `step` takes the data for what it is.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}

/// An address, shown as `[libc.so.6+0x1234]  puts+0x10`. Only exported functions have names.
pub struct Place(pub usize);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the call fills in `found`, with null or C strings that last while their library is loaded.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(self.0 as *const c_void, &mut found) == 0 || found.dli_fname.is_null() {
                return write!(f, "{:#018x}", self.0);
            }
            let text = |name| CStr::from_ptr(name).to_string_lossy();
            let path = text(found.dli_fname);
            let file = path.rsplit('/').next().unwrap_or_default();
            write!(f, "[{file}+{:#x}]", self.0 - found.dli_fbase.addr())?;
            if found.dli_sname.is_null() {
                return Ok(());
            }
            write!(f, "  {}+{:#x}", text(found.dli_sname), self.0 - found.dli_saddr.addr())
        }
    }
}
