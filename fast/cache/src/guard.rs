//! A user's own files: where they go, how they are made, and the check that keeps other users out of them.

use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// `scorch` in the folder that an XDG `variable` names, or else in `~/in_home`.
pub fn user_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = || absolute("HOME").filter(|home| home.is_dir()).map(|home| home.join(in_home));
    Some(absolute(variable).or_else(in_home)?.join("scorch"))
}

/// What to do if a name is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    /// No link is followed, so this suits a name in a shared folder.
    Refuse,
    /// For a name that the user has given, which may be a link, a pipe or a device.
    Overwrite,
}

/// An empty file that only this user can read or write. It allocates nothing for a path of ordinary length.
pub fn create_private(path: &Path, existing: Existing) -> io::Result<File> {
    const MODE: u32 = 0o600;
    let is_new = existing == Existing::Refuse;
    let mut options = File::options();
    let file = options
        .read(is_new)
        .write(true)
        .create(true)
        .truncate(true)
        .create_new(is_new)
        .mode(MODE)
        .open(path)?;
    if !is_new && file.metadata()?.is_file() {
        // Only its owner can, and some file systems have no modes.
        _ = file.set_permissions(Permissions::from_mode(MODE));
    }
    Ok(file)
}

/// Makes the folders of `path` that are missing, for this user alone.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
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
