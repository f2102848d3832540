//! The directory of packs: who may write it, what its files are called, and which of them go first.

use std::cmp::Reverse;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memmap2::Mmap;

use crate::guard::{Existing, Guard, create_private, create_private_directory, user_directory};
use crate::pack::PackWriter;

/// Every start lists the directory.
const MOST_FILES: usize = 200;
/// A writer seals its pack sooner than this, so an older unfinished one was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// `scorch` in the user's cache folder, if there is one.
pub fn default_directory() -> Option<PathBuf> {
    user_directory("XDG_CACHE_HOME", ".cache")
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

/// A file's name. It tells all that eviction needs, which spares a `stat` of each file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    /// Stands for the VM's build and the JDK.
    pub producer: u64,
    /// Nanoseconds since 1970. Of two entries with one key, the later counts.
    pub time: u64,
    /// An unfinished file has its writer's process id here.
    pub size: u64,
    pub is_finished: bool,
}

impl Name {
    fn parse(name: &str) -> Option<Self> {
        let (stem, extension) = name.split_once('.')?;
        let mut numbers = stem.split('-').map(|number| u64::from_str_radix(number, 16).ok());
        let (producer, time, size) = (numbers.next()??, numbers.next()??, numbers.next()??);
        let parsed = Self { producer, time, size, is_finished: extension == "pack" };
        (parsed.text() == name).then_some(parsed)
    }

    fn text(self) -> String {
        let extension = if self.is_finished { "pack" } else { "part" };
        format!("{:016x}-{:016x}-{:x}.{extension}", self.producer, self.time, self.size)
    }
}

/// What is in it becomes machine code, so only this user and root may be able to write it.
#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Guard::Writing.check(&OpenOptions::new().read(true).custom_flags(libc::O_DIRECTORY).open(path)?)?;
        Ok(Self(std::path::absolute(path)?))
    }

    pub fn open_or_create(path: &Path) -> io::Result<Self> {
        match Self::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                create_private_directory(path)?;
                Self::open(path)
            }
            opened => opened,
        }
    }

    fn path(&self, name: Name) -> PathBuf {
        self.0.join(name.text())
    }

    /// The newest first. Files that are not the cache's own are left out, and so are never removed.
    pub fn list(&self) -> io::Result<Vec<Name>> {
        let entries = fs::read_dir(&self.0)?.flatten();
        let mut names: Vec<_> =
            entries.filter_map(|entry| Name::parse(entry.file_name().to_str()?)).collect();
        names.sort_unstable_by_key(|name| Reverse((name.time, name.size)));
        Ok(names)
    }

    pub fn map(&self, name: Name) -> io::Result<Mmap> {
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(name))?;
        if Guard::Writing.check(&file)?.len() != name.size {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it has been cut short or added to"));
        }
        // SAFETY: no other user can write the file, and the cache never changes a finished one.
        unsafe { Mmap::map(&file) }
    }

    pub fn remove(&self, name: Name) -> io::Result<()> {
        fs::remove_file(self.path(name))
    }

    /// Held until the file is dropped or the process ends. `None` if another process has it.
    pub fn try_lock(&self) -> Option<File> {
        File::open(&self.0).ok().filter(|directory| directory.try_lock().is_ok())
    }

    /// Removes the oldest packs until the rest fit in `limit` bytes, and abandoned files. Gives the bytes freed.
    pub fn trim(&self, limit: u64) -> io::Result<u64> {
        let (mut total, mut freed) = (0u64, 0);
        for (index, name) in self.list()?.into_iter().enumerate() {
            let size = match name.is_finished {
                true => name.size,
                false => fs::metadata(self.path(name)).map_or(0, |file| file.len()),
            };
            let age = Duration::from_nanos(now().saturating_sub(name.time));
            let is_abandoned = !name.is_finished && age > ABANDONED_AFTER;
            total = total.saturating_add(if is_abandoned { 0 } else { size });
            if (is_abandoned || total > limit || index >= MOST_FILES) && self.remove(name).is_ok() {
                freed += size;
            }
        }
        Ok(freed)
    }

    pub fn create(&self, producer: u64) -> io::Result<(File, Unfinished)> {
        let name = Name { producer, time: now(), size: std::process::id().into(), is_finished: false };
        let file = create_private(&self.path(name), Existing::Refuse)?;
        let unfinished = Unfinished { folder: self.clone(), name };
        // A copy never gets the descriptor of a standard stream that is closed, to which the program may write.
        Ok((file.try_clone()?, unfinished))
    }

    pub fn begin(&self, producer: u64) -> io::Result<Draft> {
        let (output, file) = self.create(producer)?;
        Ok(Draft { writer: PackWriter::new(BufWriter::with_capacity(64 << 10, output)), file })
    }
}

/// A pack that is being written. Readers see all of it or nothing.
pub(crate) struct Draft {
    pub writer: PackWriter<BufWriter<File>>,
    pub file: Unfinished,
}

/// Dropping it removes the file, unless that has been finished.
#[derive(Clone)]
pub(crate) struct Unfinished {
    folder: Folder,
    name: Name,
}

impl Draft {
    pub fn finish(self, time: u64) -> io::Result<Name> {
        self.file.finish(time, self.writer.finish()?)
    }
}

impl Unfinished {
    pub fn finish(&self, time: u64, size: u64) -> io::Result<Name> {
        let finished = Name { time, size, is_finished: true, ..self.name };
        fs::rename(self.folder.path(self.name), self.folder.path(finished)).map(|()| finished)
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        _ = self.folder.remove(self.name);
    }
}
