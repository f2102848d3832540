//! The formatted output that the JDK's libraries expect of the VM.

use std::ffi::{c_char, c_int};

use super::variadic::{VaList, variadic};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: VaList) -> c_int;
}

/// Unlike `vsnprintf`, fails if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: VaList,
) -> c_int {
    if size as isize <= 0 {
        return -1;
    }
    // SAFETY: the caller's contract is that of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size, format, arguments) };
    if length as usize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: VaList) -> c_int {
    // SAFETY: the caller's contract is that of `vfprintf`.
    unsafe { vfprintf(file, format, arguments) }
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3, ...) => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] fn jio_fprintf(2, ...) => jio_vfprintf);

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn formatter() -> unsafe extern "C" fn(*mut u8, usize, *const c_char, ...) -> c_int {
        // SAFETY: that is the shim's real type.
        unsafe { std::mem::transmute(jio_snprintf as unsafe extern "C" fn()) }
    }

    #[test]
    fn formats_arguments_from_registers_and_the_stack() {
        let mut buffer = [0; 32];
        let format = c"%d %.1f %d %d %d %s".as_ptr();
        // SAFETY: the arguments suit the format.
        let length =
            unsafe { formatter()(buffer.as_mut_ptr(), 32, format, 1, 2.5, 3, 4, 5, c"six".as_ptr()) };
        assert_eq!((length, CStr::from_bytes_until_nul(&buffer)), (15, Ok(c"1 2.5 3 4 5 six")));
    }

    #[test]
    fn text_that_does_not_fit_is_cut_and_reported() {
        let mut buffer = [1; 4];
        // SAFETY: the argument suits the format.
        let length = unsafe { formatter()(buffer.as_mut_ptr(), 4, c"%d".as_ptr(), 1234) };
        assert_eq!((length, &buffer), (-1, b"123\0"));
    }
}
