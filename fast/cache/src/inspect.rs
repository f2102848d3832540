//! Looking at a cache directory from outside, and cleaning it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::folder::Folder;
use crate::pack::Pack;
use crate::{Kind, decode};

/// What a program's last run that learnt anything made of the cached code. It is the entry of `Kind::Run`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The main class or jar, without arguments.
    pub program: String,
    pub bodies_reused: u32,
    pub bodies_added: u32,
    /// (method, reason) for each cached body that was wanted and could not be used.
    pub rejections: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub entries: u64,
    pub bytes: u64,
}

/// The entries of one build of the VM on one JDK.
#[derive(Clone, Debug)]
pub struct Producer {
    pub id: u64,
    pub last_written: SystemTime,
    pub files: usize,
    pub bytes: u64,
    pub kinds: BTreeMap<Kind, Tally>,
    pub damaged_entries: u64,
    /// Why each file that cannot be used cannot be.
    pub unusable_files: Vec<String>,
    /// The latest first.
    pub runs: Vec<Run>,
}

/// The latest producer comes first.
pub fn list(directory: &Path) -> io::Result<Vec<Producer>> {
    let folder = Folder::open(directory)?;
    let (mut producers, mut seen) = (Vec::<Producer>::new(), FxHashSet::default());
    for name in folder.list()?.into_iter().filter(|name| name.is_finished) {
        let index = producers.iter().position(|known| known.id == name.producer).unwrap_or_else(|| {
            let last_written = SystemTime::UNIX_EPOCH + Duration::from_nanos(name.time);
            let (files, bytes, kinds, damaged_entries, unusable_files, runs) = Default::default();
            let id = name.producer;
            producers.push(Producer {
                id,
                last_written,
                files,
                bytes,
                kinds,
                damaged_entries,
                unusable_files,
                runs,
            });
            producers.len() - 1
        });
        let producer = &mut producers[index];
        producer.files += 1;
        producer.bytes = producer.bytes.saturating_add(name.size);
        let map = folder.map(name);
        let Some(pack) = map.as_ref().ok().and_then(|map| Pack::new(map)) else {
            producer
                .unusable_files
                .push(map.err().map_or("it is damaged".to_owned(), |error| error.to_string()));
            continue;
        };
        for (key, contents) in pack.entries() {
            let Some((kind, contents)) = key.kind().zip(contents) else {
                producer.damaged_entries += 1;
                continue;
            };
            if seen.insert((name.producer, key)) {
                let tally = producer.kinds.entry(kind).or_default();
                *tally = Tally { entries: tally.entries + 1, bytes: tally.bytes + contents.len() as u64 };
                producer.runs.extend((kind == Kind::Run).then(|| decode(contents)).flatten());
            }
        }
    }
    Ok(producers)
}

/// Removes files that cannot be used, then the oldest until the rest fit in `limit` bytes. Gives the bytes freed.
pub fn prune(directory: &Path, limit: u64) -> io::Result<u64> {
    let (folder, mut freed) = (Folder::open(directory)?, 0u64);
    for name in folder.list()?.into_iter().filter(|name| name.is_finished) {
        if !folder.map(name).is_ok_and(|map| Pack::new(&map).is_some()) && folder.remove(name).is_ok() {
            freed = freed.saturating_add(name.size);
        }
    }
    Ok(freed.saturating_add(folder.trim(limit)?))
}

/// Removes all of the cache's files, and no others. Running programs are not disturbed.
pub fn clear(directory: &Path) -> io::Result<()> {
    let folder = Folder::open(directory)?;
    folder.list()?.into_iter().try_for_each(|name| match folder.remove(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}
