//! Telling one build of the VM from another.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use crate::Digest;

/// Identifies the program or library file that this code was loaded from.
pub fn this_build() -> io::Result<Digest> {
    let (maps, here) = (fs::read_to_string("/proc/self/maps")?, (this_build as *const ()).addr());
    let path = maps.lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        line.get(line.find('/').filter(|_| range.contains(&here))?..)
    });
    let file = fs::metadata(path.ok_or_else(|| io::Error::other("the VM's own file is unknown"))?)?;
    Ok(Digest::of(&(file.ino(), file.len(), file.mtime(), file.mtime_nsec())))
}
