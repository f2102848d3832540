//! Telling one build of the VM, or of a JDK, from another.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use crate::Digest;

unsafe extern "C" {
    /// The linker's name for the start of the program or library that this code is in.
    static __ehdr_start: libc::Elf64_Ehdr;
}

/// Identifies the program or library that this code is in, by the notes in which the linker has put a hash
/// of it. `None` if there is no such note.
pub fn this_build() -> Option<Digest> {
    const BUILD_ID: &[u8] = b"\x03\0\0\0GNU\0";
    let start = &raw const __ehdr_start;
    // SAFETY: the file's header, its program headers and the notes that they describe are all mapped, at
    // their offsets in the file.
    let mut notes = unsafe {
        let headers = start.byte_add((*start).e_phoff as usize).cast::<libc::Elf64_Phdr>();
        let headers = std::slice::from_raw_parts(headers, (*start).e_phnum.into());
        headers.iter().filter(|header| header.p_type == libc::PT_NOTE).map(|header| {
            std::slice::from_raw_parts(
                start.byte_add(header.p_offset as usize).cast(),
                header.p_filesz as usize,
            )
        })
    };
    notes.find(|notes| notes.windows(BUILD_ID.len()).any(|note| note == BUILD_ID)).map(Digest::of_bytes)
}

/// Identifies a file that is too large to hash, and that only installing a package changes. The answer
/// survives copying the file into a container image.
pub fn this_file(path: &Path) -> io::Result<Digest> {
    let file = fs::metadata(path)?;
    Ok(Digest::of(&(path.as_os_str().as_encoded_bytes(), file.len(), file.mtime())))
}
