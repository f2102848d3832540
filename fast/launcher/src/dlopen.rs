//! A `dlopen` that answers a request for any `libjvm.so` with this program.
//!
//! It ends in a jump to the C library's, which searches the run path of whoever its return address belongs to.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

/// The call to make, in the two result registers.
#[repr(C)]
struct Redirection {
    path: *const c_char,
    function: usize,
}

unsafe extern "C" fn redirect(mut path: *const c_char) -> Redirection {
    // SAFETY: the name is a C string.
    static SYSTEM: LazyLock<usize> =
        LazyLock::new(|| unsafe { libc::dlsym(libc::RTLD_NEXT, c"dlopen".as_ptr()) }.expose_provenance());
    // SAFETY: the caller passes null or a C string.
    if !path.is_null() && unsafe { CStr::from_ptr(path) }.to_bytes().ends_with(b"/libjvm.so") {
        crate::jli::restore_library_path();
        path = ptr::null();
    }
    Redirection { path, function: *SYSTEM }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rsi; call {}; pop rsi", "mov rdi, rax; jmp rdx", sym redirect);
    // The local entry 1 has callers in this program restore their table of contents, as all others do.
    #[cfg(target_arch = "powerpc64")]
    naked_asm!(
        ".localentry dlopen, 1",
        "mflr 0; bcl 20, 31, 0f",
        "0: mflr 2; addis 2, 2, (.TOC. - 0b)@ha; addi 2, 2, (.TOC. - 0b)@l",
        "std 0, 16(1); stdu 1, -48(1); std 4, 32(1)",
        "bl {}",
        "nop",
        "mr 12, 4; mtctr 12; ld 4, 32(1)",
        "addi 1, 1, 48; ld 0, 16(1); mtlr 0; bctr",
        sym redirect,
    );
}
