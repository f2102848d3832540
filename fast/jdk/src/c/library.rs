//! Shared libraries.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

/// A `dlopen` handle. It stays open until [`close`](Self::close).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Library(NonNull<c_void>);

// SAFETY: the dynamic linker's handles are valid in every thread.
unsafe impl Send for Library {}
// SAFETY: the dynamic linker locks for itself.
unsafe impl Sync for Library {}

impl Library {
    /// The error is the dynamic linker's message, which names the file.
    pub fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: the path is a C string, and a failure leaves this thread a message.
        unsafe {
            let handle =
                os::float::keeping_mode(|| libc::dlopen(super::path(path).as_ptr(), libc::RTLD_LAZY));
            NonNull::new(handle)
                .map(Self)
                .ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
        }
    }

    pub fn find(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// # Safety
    /// Nothing of the library may be used afterwards.
    pub unsafe fn close(self) {
        // SAFETY: the handle is open.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// The real path of the library that the VM is in.
pub fn file_of_this_code() -> Option<PathBuf> {
    // SAFETY: zeros are a valid record, and success fills in the name of a file that stays loaded.
    let name = unsafe {
        let mut found = std::mem::zeroed();
        (libc::dladdr(file_of_this_code as *const c_void, &mut found) != 0)
            .then(|| CStr::from_ptr(found.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

/// Declares a record of a library's functions, with a `load(path)` that looks them all up.
#[macro_export]
macro_rules! c_functions {
    (struct $record:ident { $($name:ident: fn($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        struct $record {
            $($name: unsafe extern "C" fn($($parameter: $type),*) $(-> $result)?,)*
        }

        impl $record {
            /// Loads the library at the first call that can: a failure may be for want of a descriptor.
            #[allow(dead_code)]
            fn shared(path: impl FnOnce() -> ::std::path::PathBuf) -> ::std::result::Result<&'static Self, String> {
                static LOADED: ::std::sync::OnceLock<$record> = ::std::sync::OnceLock::new();
                match LOADED.get() {
                    Some(loaded) => Ok(loaded),
                    None => Self::load(&path()).map(|loaded| LOADED.get_or_init(|| loaded)),
                }
            }

            #[allow(clippy::missing_transmute_annotations)]
            fn load(path: &::std::path::Path) -> ::std::result::Result<Self, String> {
                let library = $crate::Library::open(path)?;
                let find = |name: &str| {
                    let address = ::std::ffi::CString::new(name).ok().and_then(|name| library.find(&name));
                    address.ok_or_else(|| format!("{} has no function {name}", path.display()))
                };
                // SAFETY: the declaration states each function's type.
                unsafe { Ok(Self { $($name: ::std::mem::transmute(find(stringify!($name))?),)* }) }
            }
        }
    };
}
