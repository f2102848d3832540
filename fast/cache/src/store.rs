//! A directory with a file for each cached method.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use abi::body::OptimizedBody;
use policy::Level;
use serde::{Deserialize, Serialize};

use crate::digest::encode;
use crate::{Digest, Evidence};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CachedMethod {
    pub level: Level,
    pub evidence: Evidence,
    pub body: OptimizedBody,
}

/// Any number of processes may share one.
#[derive(Debug)]
pub struct Store {
    directory: PathBuf,
    producer: Digest,
}

impl Store {
    /// `producer` stands for all that code depends on besides its evidence: the VM's build, the processor and
    /// the settings. The files become machine code, so nobody else may be able to write them.
    pub fn open(directory: &Path, producer: Digest) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let metadata = fs::metadata(directory)?;
        // SAFETY: the call has no preconditions.
        if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "other users can write to it"));
        }
        Ok(Self { directory: directory.to_owned(), producer })
    }

    fn path(&self, method: &str) -> PathBuf {
        self.directory.join(format!("{}.code", Digest::of(&(self.producer, method))))
    }

    /// A file that is missing or damaged gives `None`.
    pub fn load(&self, method: &str) -> Option<CachedMethod> {
        let file = fs::read(self.path(method)).ok()?;
        let (checksum, contents) = postcard::take_from_bytes::<Digest>(&file).ok()?;
        (Digest::of(&contents) == checksum).then(|| postcard::from_bytes(contents).ok())?
    }

    /// Readers see the old file or the new one, whole.
    pub fn save(&self, method: &str, cached: &CachedMethod) -> io::Result<()> {
        let (contents, path) = (encode(cached), self.path(method));
        let unfinished = path.with_extension(format!("{}.part", std::process::id()));
        let saved = fs::write(&unfinished, [encode(&Digest::of(&contents)), contents].concat())
            .and_then(|()| fs::rename(&unfinished, &path));
        saved.inspect_err(|_| _ = fs::remove_file(&unfinished))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(directory: &Path, build: u32) -> io::Result<Store> {
        Store::open(directory, Digest::of(&build))
    }

    #[test]
    fn only_an_intact_file_of_the_same_producer_is_loaded() {
        let directory = tempfile::tempdir().unwrap();
        let directory = directory.path().join("code");
        let (store, mut cached) = (open(&directory, 1).unwrap(), CachedMethod::default());
        cached.body.code.bytes = vec![1, 2, 3];
        store.save("A.m()V", &cached).unwrap();
        assert_eq!(store.load("A.m()V"), Some(cached));
        assert_eq!(store.load("A.n()V"), None);
        assert_eq!(open(&directory, 2).unwrap().load("A.m()V"), None);

        let intact = fs::read(store.path("A.m()V")).unwrap();
        for index in 0..intact.len() {
            let mut flipped = intact.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped[..], &intact[..index]] {
                fs::write(store.path("A.m()V"), damaged).unwrap();
                assert_eq!(store.load("A.m()V"), None);
            }
        }
    }

    #[test]
    fn a_directory_that_others_can_write_is_refused() {
        let directory = tempfile::tempdir().unwrap();
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(open(directory.path(), 1).unwrap_err().kind(), io::ErrorKind::PermissionDenied);
    }
}
