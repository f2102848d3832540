//! Where a user's own files go, and the check that keeps other users out of them.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// `scorch` in the folder that an XDG `variable` names, or else in `~/in_home`.
pub fn user_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = || absolute("HOME").filter(|home| home.is_dir()).map(|home| home.join(in_home));
    Some(absolute(variable).or_else(in_home)?.join("scorch"))
}

/// What nobody but this user and root may be able to do to a file or folder.
#[derive(Clone, Copy)]
pub enum Guard {
    Writing,
    ReadingAndWriting,
}

impl Guard {
    /// It takes an open file, so that what is checked is what is used.
    pub fn check(self, file: &File) -> io::Result<Metadata> {
        let (forbidden, refusal) = match self {
            Self::Writing => (0o022, "other users can write to it"),
            Self::ReadingAndWriting => (0o066, "other users can read or write it"),
        };
        let metadata = file.metadata()?;
        // SAFETY: the call has no preconditions.
        if ![0, unsafe { libc::geteuid() }].contains(&metadata.uid()) || metadata.mode() & forbidden != 0 {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal));
        }
        Ok(metadata)
    }
}
