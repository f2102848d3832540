//! Native libraries, for `System.loadLibrary`.

use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use vm::error;

use crate::Library;
use crate::c::Text;
use crate::export::enter_without_env;

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadLibrary(path: Text<'_>, throw_on_failure: u8) -> Option<Library> {
    let path = OsStr::from_bytes(path.bytes());
    match Library::open(path.as_ref()) {
        Err(reason) if throw_on_failure != 0 => enter_without_env(None, |cx| {
            Err(cx.throw(error::UNSATISFIED_LINK, format!("{}: {reason}", path.display())))
        }),
        opened => opened.ok(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: the class library unloads one only once its loader is gone.
    unsafe { library.close() }
}

/// A null handle is `RTLD_DEFAULT`.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(
    library: *mut c_void,
    name: *const c_char,
) -> Option<NonNull<c_void>> {
    // SAFETY: the caller's contract is that of `dlsym`.
    NonNull::new(unsafe { libc::dlsym(library, name) })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    crate::jni::supports_version(version)
}

/// For `libjimage`, which inflates with it.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Option<Library> {
    Library::open(&crate::Jdk::selected()?.library("zip")).ok()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

/// A path on Linux needs no conversion.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}
