//! The cache as one process sees it: the packs that were there when it started, and one that it writes.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::folder::{self, Draft, Folder, Name, Unfinished};
use crate::pack::Pack;
use crate::{Digest, Key, Kind, merge};

/// A pack from elsewhere that is smaller than this is not worth a file.
const SMALLEST_FILE: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// `None` is the user's own cache folder.
    pub directory: Option<PathBuf>,
    /// The bytes that all files together may take.
    pub limit: u64,
    pub is_read_only: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { directory: None, limit: 512 << 20, is_read_only: false }
    }
}

struct Source {
    pack: Pack<'static>,
    /// It is in the half of the cache that is evicted next, so what is used of it is written again.
    is_aging: bool,
}

enum Output {
    Idle,
    Writing(Draft),
    /// After a failure, after `close`, and in a read-only cache.
    Closed,
}

/// The packs that a compile server lends a program. They are apart so that neither can crowd the other out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loan {
    /// With the histories.
    Code,
    /// With their verification, and the boot layer.
    Classes,
}

impl Loan {
    pub const ALL: [Self; 2] = [Self::Code, Self::Classes];

    /// `None` for an entry that is about this cache alone.
    pub fn of(key: Key) -> Option<Self> {
        match key.kind()? {
            Kind::History | Kind::Code => Some(Self::Code),
            Kind::Class | Kind::Verification | Kind::Boot => Some(Self::Classes),
            Kind::Run => None,
        }
    }
}

type Copier = Box<dyn Fn(Key, &[u8]) + Send + Sync>;

/// Any number of processes may share the directory. No failure to read or write it is an error.
pub struct Store {
    folder: Folder,
    producer: u64,
    limit: u64,
    /// The newest first.
    sources: Vec<Source>,
    /// By [`Loan`]. They are looked in last.
    adopted: [OnceLock<Source>; 2],
    /// The file of a loan that is on its way.
    adopting: Mutex<Option<Unfinished>>,
    copier: OnceLock<Copier>,
    /// The keys of aging entries that have been written again.
    renewed: Mutex<FxHashSet<Key>>,
    output: Mutex<Output>,
    /// The file of a merge that is under way.
    merging: Arc<Mutex<Option<Unfinished>>>,
}

impl Store {
    /// Only entries of the same `producer` are seen. The packs stay mapped until the process ends.
    pub fn open(config: &Config, producer: Digest) -> io::Result<Self> {
        let directory = config.directory.clone().or_else(folder::default_directory);
        let directory = directory.ok_or_else(|| io::Error::other("there is no home folder"))?;
        let folder = if config.is_read_only { Folder::open } else { Folder::open_or_create }(&directory)?;
        let (producer, limit) = (producer.short(), config.limit);
        let (mut sources, mut own, mut newer) = (Vec::new(), Vec::new(), 0u64);
        for name in folder.list()?.into_iter().filter(|name| name.is_finished) {
            if name.producer == producer {
                let pack = folder.map(name).ok().and_then(|map| Pack::new(Box::leak(Box::new(map))));
                sources.extend(pack.map(|pack| Source { pack, is_aging: newer > limit / 2 }));
                own.push(name);
            }
            newer = newer.saturating_add(name.size);
        }
        let output = Mutex::new(if config.is_read_only { Output::Closed } else { Output::Idle });
        let (adopted, adopting, copier, renewed, merging) = Default::default();
        let store =
            Self { folder, producer, limit, sources, adopted, adopting, copier, renewed, output, merging };
        if !config.is_read_only && merge::candidates(&own, store.largest_pack()).is_some() {
            store.start_merging();
        }
        Ok(store)
    }

    fn largest_pack(&self) -> u64 {
        self.limit / 4
    }

    fn start_merging(&self) {
        let (folder, merging) = (self.folder.clone(), self.merging.clone());
        let (producer, largest) = (self.producer, self.largest_pack());
        let merge_all = move || {
            let _alone = folder.try_lock()?;
            loop {
                let mut own: Vec<Name> = folder.list().ok()?;
                own.retain(|name| name.is_finished && name.producer == producer);
                let Some(packs) = merge::candidates(&own, largest) else { return Some(()) };
                merge::merge(&folder, packs, |file| *merging.lock() = Some(file)).ok()?;
            }
        };
        _ = std::thread::Builder::new().name("Cache merger".to_owned()).spawn(merge_all);
    }

    /// Whether no earlier run has left anything.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether it is worth making an entry.
    pub fn is_writable(&self) -> bool {
        self.copier.get().is_some() || !matches!(*self.output.lock(), Output::Closed)
    }

    /// Adds the entries of a pack of `size` bytes from elsewhere, and tells how many they are. Only the first
    /// call for a loan counts. An error is the `input`'s, which need not be read to its end.
    ///
    /// An empty cache takes the pack as one of its files. Any other has some of the entries already, and keeps
    /// those that it turns out to need.
    pub fn adopt(&self, loan: Loan, size: usize, input: &mut dyn Read) -> io::Result<usize> {
        let is_taken_whole = self.is_empty()
            && (SMALLEST_FILE..=self.largest_pack()).contains(&(size as u64))
            && !matches!(*self.output.lock(), Output::Closed);
        let bytes = if is_taken_whole {
            let copied = self.copy_to_file(size, input);
            self.adopting.lock().take();
            copied?
        } else {
            let mut words = vec![0u64; size.div_ceil(8)];
            input.read_exact(&mut bytemuck::cast_slice_mut(&mut words)[..size])?;
            Some(&bytemuck::cast_slice(words.leak())[..size])
        };
        let Some(pack) = bytes.and_then(Pack::new) else { return Ok(0) };
        self.adopted[loan as usize].get_or_init(|| Source { pack, is_aging: !is_taken_whole });
        Ok(pack.count())
    }

    /// The bytes as they are mapped. `None` if the disk has no room for them.
    fn copy_to_file(&self, size: usize, input: &mut dyn Read) -> io::Result<Option<&'static [u8]>> {
        let Ok((mut output, file)) = self.folder.create(self.producer) else { return Ok(None) };
        *self.adopting.lock() = Some(file.clone());
        let mut buffer = vec![0; size.min(256 << 10)];
        for start in (0..size).step_by(buffer.len()) {
            let length = buffer.len().min(size - start);
            input.read_exact(&mut buffer[..length])?;
            if output.write_all(&buffer[..length]).is_err() {
                return Ok(None);
            }
        }
        let map = file.finish(folder::now(), size as u64).and_then(|name| self.folder.map(name));
        _ = self.folder.trim(self.limit);
        Ok(map.ok().map(|map| &Box::leak(Box::new(map))[..]))
    }

    /// Hands every new entry to `copier` too, even in a read-only cache. Only the first call counts.
    pub fn copy_puts_to(&self, copier: Copier) {
        self.copier.get_or_init(|| copier);
    }

    /// The entry that an earlier run put last, if it is intact. It is 8-aligned.
    pub fn get(&self, key: Key) -> Option<&'static [u8]> {
        let look_in = |source: &Source| Some((source.is_aging, source.pack.get(key)?));
        let adopted = || look_in(self.adopted[Loan::of(key)? as usize].get()?);
        let (is_aging, contents) = self.sources.iter().find_map(look_in).or_else(adopted)?;
        if is_aging && self.renewed.lock().insert(key) {
            self.write(key, contents);
        }
        Some(contents)
    }

    /// Whether the address is in one of its packs. A signal handler may ask.
    pub fn maps(&self, address: usize) -> bool {
        let adopted = self.adopted.iter().filter_map(OnceLock::get);
        self.sources.iter().chain(adopted).any(|source| source.pack.spans(address))
    }

    /// Keeps an entry for the runs that start after the next [`seal`](Self::seal).
    pub fn put(&self, key: Key, contents: &[u8]) {
        if self.get(key) != Some(contents) {
            self.write(key, contents);
            self.copier.get().inspect(|copy| copy(key, contents));
        }
    }

    fn write(&self, key: Key, contents: &[u8]) {
        let mut output = self.output.lock();
        if matches!(*output, Output::Idle) {
            *output = self.folder.begin(self.producer).map_or(Output::Closed, Output::Writing);
        }
        let Output::Writing(draft) = &mut *output else { return };
        if draft.writer.add(key, contents).is_err() {
            *output = Output::Closed;
        } else if draft.writer.size() > self.largest_pack() {
            self.finish(&mut output, Output::Idle);
        }
    }

    fn finish(&self, output: &mut Output, next: Output) {
        if let Output::Writing(draft) = std::mem::replace(output, next) {
            _ = draft.finish(folder::now());
            _ = self.folder.trim(self.limit);
        }
    }

    /// Lets other processes see what has been put so far, and evicts what no longer fits.
    pub fn seal(&self) {
        let mut output = self.output.lock();
        if matches!(*output, Output::Writing(_)) {
            self.finish(&mut output, Output::Idle);
            self.start_merging();
        }
    }

    /// Seals for the last time. Neither a merge nor a loan is waited for.
    pub fn close(&self) {
        self.finish(&mut self.output.lock(), Output::Closed);
        self.merging.lock().take();
        self.adopting.lock().take();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use super::*;
    use crate::pack::PackWriter;

    fn key(number: u32) -> Key {
        Key::new(Kind::Code, &[&number.to_le_bytes()])
    }

    fn config(directory: &Path) -> Config {
        Config { directory: Some(directory.join("cache")), limit: 1 << 20, is_read_only: false }
    }

    fn open(directory: &Path) -> Store {
        Store::open(&config(directory), Digest::of(&1)).unwrap()
    }

    fn run(directory: &Path, number: u32, contents: &[u8]) {
        let store = open(directory);
        store.put(key(number), contents);
        store.close();
    }

    fn files(directory: &Path) -> Vec<PathBuf> {
        fs::read_dir(directory.join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn the_latest_entry_of_the_same_producer_is_seen() {
        let directory = tempfile::tempdir().unwrap();
        run(directory.path(), 1, b"old");
        run(directory.path(), 1, b"new");
        run(directory.path(), 1, b"new");
        assert_eq!(open(directory.path()).get(key(1)), Some(&b"new"[..]));
        assert_eq!(files(directory.path()).len(), 2, "an entry that is there is not written again");
        assert!(Store::open(&config(directory.path()), Digest::of(&2)).unwrap().is_empty());
    }

    #[test]
    fn what_others_can_write_is_not_used() {
        let directory = tempfile::tempdir().unwrap();
        run(directory.path(), 1, b"code");
        fs::set_permissions(&files(directory.path())[0], fs::Permissions::from_mode(0o620)).unwrap();
        assert!(open(directory.path()).is_empty());
        fs::set_permissions(directory.path().join("cache"), fs::Permissions::from_mode(0o777)).unwrap();
        let refusal = Store::open(&config(directory.path()), Digest::of(&1)).err().unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::PermissionDenied);
    }

    #[test]
    fn a_read_only_cache_is_left_as_it_is() {
        let directory = tempfile::tempdir().unwrap();
        run(directory.path(), 1, b"code");
        let before = files(directory.path());
        let store =
            Store::open(&Config { is_read_only: true, ..config(directory.path()) }, Digest::of(&1)).unwrap();
        store.put(key(2), b"more");
        store.close();
        assert_eq!((store.get(key(1)), files(directory.path())), (Some(&b"code"[..]), before));
    }

    #[test]
    fn eviction_keeps_the_limit_and_what_is_used_and_other_peoples_files() {
        let directory = tempfile::tempdir().unwrap();
        run(directory.path(), 0, b"used");
        fs::write(directory.path().join("cache/notes.pack"), "mine").unwrap();
        for number in 1..30 {
            let store = open(directory.path());
            assert_eq!(store.get(key(0)), Some(&b"used"[..]));
            store.put(key(number), &[number as u8; 100_000]);
            store.close();
            let size: u64 = files(directory.path()).iter().map(|file| file.metadata().unwrap().len()).sum();
            assert!(size <= 1 << 20);
        }
        assert_eq!(open(directory.path()).get(key(1)), None);
        assert!(directory.path().join("cache/notes.pack").exists());
    }

    /// Two entries of code, and one that does not belong with them.
    fn loan() -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = PackWriter::new(&mut bytes);
        for key in [key(1), key(2), Key::new(Kind::Run, &[])] {
            writer.add(key, &[7; 100_000]).unwrap();
        }
        writer.finish().unwrap();
        bytes
    }

    #[test]
    fn an_empty_cache_keeps_all_of_a_loan_and_another_what_it_uses() {
        for (is_empty, is_read_only, kept) in
            [(true, false, [true, true]), (false, false, [true, false]), (true, true, [false, false])]
        {
            let directory = tempfile::tempdir().unwrap();
            let config = Config { limit: 1 << 30, ..config(directory.path()) };
            match is_empty {
                true => drop(open(directory.path())),
                false => run(directory.path(), 3, b"own"),
            }
            let store = Store::open(&Config { is_read_only, ..config }, Digest::of(&1)).unwrap();
            assert_eq!(store.adopt(Loan::Code, loan().len(), &mut &loan()[..]).unwrap(), 3);
            assert_eq!(store.get(key(1)), Some(&[7; 100_000][..]));
            assert_eq!(store.get(Key::new(Kind::Run, &[])), None);
            store.close();
            assert_eq!([1, 2].map(|number| open(directory.path()).get(key(number)).is_some()), kept);
            assert_eq!(files(directory.path()).len(), usize::from(!is_empty) + usize::from(!is_read_only));
        }
    }

    #[test]
    fn a_loan_that_is_cut_short_leaves_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let store =
            Store::open(&Config { limit: 1 << 30, ..config(directory.path()) }, Digest::of(&1)).unwrap();
        assert!(store.adopt(Loan::Code, loan().len(), &mut &loan()[1..]).is_err());
        assert_eq!((store.get(key(1)), files(directory.path())), (None, vec![]));
    }

    #[test]
    fn merging_keeps_the_latest_of_every_entry() {
        let directory = tempfile::tempdir().unwrap();
        let store = open(directory.path());
        let _others_do_not_merge = store.folder.try_lock().unwrap();
        for number in 0..20 {
            store.put(key(number), &[number as u8]);
            store.put(key(100), &[number as u8]);
            store.seal();
        }
        while let Some(packs) = merge::candidates(&store.folder.list().unwrap(), 1 << 20) {
            merge::merge(&store.folder, packs, |file| *store.merging.lock() = Some(file)).unwrap();
        }
        let store = open(directory.path());
        assert!(files(directory.path()).len() <= 6);
        assert!((0..20).all(|number| store.get(key(number)) == Some(&[number as u8])));
        assert_eq!(store.get(key(100)), Some(&[19][..]));
    }
}
