//! A log file that is set aside when it is full.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use os::calendar::{self, Zone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation {
    /// How many full files are kept, as `NAME.0` and so on. With 0 there is one file, which starts empty.
    pub count: usize,
    /// 0 is no limit.
    pub size: usize,
}

impl Default for Rotation {
    fn default() -> Self {
        Self { count: 5, size: 20 << 20 }
    }
}

/// Replaces `%p` with the process id, `%t` with the time and `%%` with `%`.
pub fn expand_path(pattern: &Path) -> PathBuf {
    let (mut rest, mut path) = (pattern.as_os_str().as_bytes(), Vec::new());
    while let [first, after @ ..] = rest {
        let replacement = match rest {
            [b'%', b'p', ..] => Some(std::process::id().to_string()),
            [b'%', b't', ..] => Some(calendar::format(SystemTime::now(), Zone::Local, "%F_%H-%M-%S")),
            [b'%', b'%', ..] => Some("%".to_owned()),
            _ => None,
        };
        rest = &after[usize::from(replacement.is_some())..];
        path.extend(replacement.map_or(vec![*first], String::into_bytes));
    }
    OsString::from_vec(path).into()
}

pub(super) struct LogFile {
    path: PathBuf,
    rotation: Rotation,
    file: File,
    size: usize,
    /// The number that the next full file gets.
    next: usize,
}

fn numbered(path: &Path, number: usize, count: usize) -> PathBuf {
    path.with_added_extension(format!("{number:0width$}", width = (count - 1).to_string().len()))
}

impl LogFile {
    /// An earlier run's log is set aside, in place of the oldest.
    pub fn open(pattern: &Path, mut rotation: Rotation) -> Result<Self, String> {
        let path = expand_path(pattern);
        let existing = fs::symlink_metadata(&path).ok();
        // Such as `/dev/stdout`, or a pipe.
        let is_special = existing.as_ref().is_some_and(|found| !found.is_file());
        if is_special {
            rotation.count = 0;
        }
        let age = |&number: &usize| {
            fs::metadata(numbered(&path, number, rotation.count)).and_then(|found| found.modified()).ok()
        };
        let mut next = (0..rotation.count).min_by_key(age).unwrap_or(0);
        let mut create = || {
            if existing.is_some() && rotation.count != 0 {
                fs::rename(&path, numbered(&path, next, rotation.count))?;
                next = (next + 1) % rotation.count;
            }
            if is_special {
                File::options().create(true).append(true).open(&path)
            } else {
                File::create(&path)
            }
        };
        let file =
            create().map_err(|error| format!("Error opening log file '{}': {error}", path.display()))?;
        Ok(Self { path, rotation, file, size: 0, next })
    }

    pub fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.file.write_all(line)?;
        self.size += line.len();
        let Rotation { count, size } = self.rotation;
        if count != 0 && size != 0 && self.size >= size {
            fs::rename(&self.path, numbered(&self.path, self.next, count))?;
            (self.file, self.size, self.next) = (File::create(&self.path)?, 0, (self.next + 1) % count);
        }
        Ok(())
    }
}
