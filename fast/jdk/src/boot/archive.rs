//! A compressed module image and jars, read through the JDK's own libraries.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{self, NonNull};

use crate::home::Jdk;
use crate::{c, c_functions};

/// A library's handle on an open file. Both libraries serve many threads at once.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Opened(NonNull<c_void>);

// SAFETY: see above.
unsafe impl Send for Opened {}
// SAFETY: see above.
unsafe impl Sync for Opened {}

c_functions! {
    struct ImageLibrary {
        JIMAGE_Open: fn(path: *const c_char, error: *mut c_int) -> Option<Opened>;
        JIMAGE_FindResource:
            fn(image: Opened, module: *const c_char, version: *const c_char, name: *const c_char, size: *mut i64) -> i64;
        JIMAGE_GetResource: fn(image: Opened, location: i64, buffer: *mut u8, size: i64) -> i64;
    }
}

/// `lib/modules`.
pub struct CompressedImage {
    library: ImageLibrary,
    file: Opened,
}

impl CompressedImage {
    pub fn open(jdk: &Jdk) -> Result<Self, String> {
        let library = ImageLibrary::load(&jdk.library("jimage"))?;
        let path = jdk.library_directory().join("modules");
        // SAFETY: the path is a C string.
        let file = unsafe { (library.JIMAGE_Open)(c::path(&path).as_ptr(), &mut 0) };
        Ok(Self {
            library,
            file: file.ok_or_else(|| format!("cannot open the module image {}", path.display()))?,
        })
    }

    pub fn read(&self, module: &CStr, name: &CStr) -> Option<Vec<u8>> {
        let Self { library, file } = self;
        let mut size = 0;
        // SAFETY: the image is open, and fills the buffer, which has the size that it asked for.
        unsafe {
            let location =
                (library.JIMAGE_FindResource)(*file, module.as_ptr(), c"".as_ptr(), name.as_ptr(), &mut size);
            if location == 0 {
                return None;
            }
            let mut bytes = Vec::with_capacity(size as usize);
            (library.JIMAGE_GetResource)(*file, location, bytes.as_mut_ptr(), size);
            bytes.set_len(size as usize);
            Some(bytes)
        }
    }
}

c_functions! {
    struct ZipLibrary {
        ZIP_Open: fn(path: *const c_char, error: *mut *const c_char) -> Option<Opened>;
        ZIP_FindEntry: fn(zip: Opened, name: *const c_char, size: *mut c_int, name_length: *mut c_int) -> *mut c_void;
        ZIP_ReadEntry: fn(zip: Opened, entry: *mut c_void, buffer: *mut u8, name: *mut u8) -> bool;
    }
}

pub struct Jar {
    library: &'static ZipLibrary,
    file: Opened,
}

impl Jar {
    pub fn open(jdk: &Jdk, path: &Path) -> Option<Self> {
        let library = ZipLibrary::shared(|| jdk.library("zip")).ok()?;
        // SAFETY: the path is a C string.
        let file = unsafe { (library.ZIP_Open)(c::path(path).as_ptr(), &mut ptr::null()) }?;
        Some(Self { library, file })
    }

    pub fn read(&self, name: &CStr) -> Option<Vec<u8>> {
        let (mut size, mut name_length) = (0, 0);
        // SAFETY: the jar is open, and the buffers have the sizes that it asked for. Reading frees the entry.
        unsafe {
            let entry = (self.library.ZIP_FindEntry)(self.file, name.as_ptr(), &mut size, &mut name_length);
            let entry = NonNull::new(entry)?.as_ptr();
            let mut bytes = vec![0; usize::try_from(size).ok()?];
            let mut name = vec![0; name_length as usize + 1];
            (self.library.ZIP_ReadEntry)(self.file, entry, bytes.as_mut_ptr(), name.as_mut_ptr())
                .then_some(bytes)
        }
    }
}
