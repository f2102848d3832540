//! Dealing with C: libraries, strings and calling conventions. Nothing here knows the VM.

pub mod call;
pub mod library;
mod stdio;
pub mod variadic;

use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A `const char *` parameter, which the C caller keeps alive for the call.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(*const c_char, std::marker::PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    /// `None` for a null pointer.
    pub fn get(self) -> Option<&'a CStr> {
        // SAFETY: only a C caller makes a `Text`, from null or a string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// Empty for a null pointer.
    pub fn bytes(self) -> &'a [u8] {
        self.get().map_or(&[], CStr::to_bytes)
    }
}

/// `bytes` up to their first zero, as C would read them.
pub fn string(bytes: impl Into<Vec<u8>>) -> CString {
    let mut bytes = bytes.into();
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    CString::new(bytes).unwrap_or_default()
}

pub fn path(path: &Path) -> CString {
    string(path.as_os_str().as_bytes())
}

/// A copy of `items` and a terminating zero, for C to hold until [`libc::free`]. Null if memory is out.
pub fn allocate_copy<T: Copy + Default>(items: &[T]) -> *mut T {
    // SAFETY: the block has room for the items and one more, and `malloc` aligns for any primitive.
    unsafe {
        let copy = libc::malloc(size_of_val(items) + size_of::<T>()).cast::<T>();
        if !copy.is_null() {
            copy.copy_from_nonoverlapping(items.as_ptr(), items.len());
            copy.add(items.len()).write(T::default());
        }
        copy
    }
}
