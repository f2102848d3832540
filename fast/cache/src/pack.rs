//! A file of entries: their contents, each 8-aligned, then a hash table of them, a tag for each of its slots, and
//! the table's length.
//!
//! A pack never changes once it has its name. Each entry has a checksum that covers its key too, so damage
//! anywhere makes entries go missing and does nothing else.

use std::io::{self, Write};

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Key;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: Key,
    /// In units of 8 bytes.
    start: u32,
    length: u32,
    checksum: u64,
}

/// A search reads tags, which are dense, so one that fails touches no slot. That of a vacant slot is 0.
fn tag(key: Key) -> u8 {
    (key.digest().short() as u8).max(1)
}

fn checksum(key: Key, contents: &[u8]) -> u64 {
    xxh3_64_with_seed(contents, xxh3_64_with_seed(key.digest().as_bytes(), 0))
}

/// Where the search for a key starts.
fn home(key: Key, slots: usize) -> usize {
    ((u128::from(key.digest().short()) * slots as u128) >> 64) as usize
}

#[derive(Clone, Copy)]
pub struct Pack<'a> {
    contents: &'a [u8],
    slots: &'a [Slot],
    tags: &'a [u8],
}

impl<'a> Pack<'a> {
    /// Any bytes are safe to pass, if they are 8-aligned.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (rest, count) = bytes.split_last_chunk()?;
        let count = usize::try_from(u64::from_le_bytes(*count)).ok()?;
        let (rest, tags) = rest.split_at(rest.len().checked_sub(count)?);
        let (contents, table) = rest.split_at(rest.len().checked_sub(count.checked_mul(size_of::<Slot>())?)?);
        Some(Self { contents, slots: bytemuck::try_cast_slice(table).ok()?, tags })
    }

    pub fn spans(&self, address: usize) -> bool {
        (self.contents.as_ptr().addr()..self.tags.as_ptr_range().end.addr()).contains(&address)
    }

    fn intact(&self, slot: &Slot) -> Option<&'a [u8]> {
        let contents = self.contents.get(8 * slot.start as usize..)?.get(..slot.length as usize)?;
        (checksum(slot.key, contents) == slot.checksum).then_some(contents)
    }

    pub fn get(&self, key: Key) -> Option<&'a [u8]> {
        let (home, tag) = (home(key, self.tags.len()), tag(key));
        let mut run = (home..self.tags.len()).chain(0..home).take_while(|&index| self.tags[index] != 0);
        self.intact(&self.slots[run.find(|&index| self.tags[index] == tag && self.slots[index].key == key)?])
    }

    pub fn count(&self) -> usize {
        self.tags.iter().filter(|&&tag| tag != 0).count()
    }

    /// In the order in which they were written. A damaged one has no contents.
    pub fn entries(self) -> impl Iterator<Item = (Key, Option<&'a [u8]>)> {
        let mut slots: Vec<_> = self.slots.iter().filter(|slot| slot.key != Key::zeroed()).collect();
        slots.sort_unstable_by_key(|slot| slot.start);
        slots.into_iter().map(move |slot| (slot.key, self.intact(slot)))
    }
}

pub struct PackWriter<W> {
    out: W,
    written: u64,
    slots: FxHashMap<Key, Slot>,
}

impl<W: Write> PackWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, written: 0, slots: FxHashMap::default() }
    }

    /// About what the finished pack will take.
    pub fn size(&self) -> u64 {
        self.written + (2 * self.slots.len() * size_of::<Slot>()) as u64
    }

    /// The last entry for a key is the one that counts.
    pub fn add(&mut self, key: Key, contents: &[u8]) -> io::Result<()> {
        let checksum = checksum(key, contents);
        if self.slots.get(&key).is_some_and(|slot| slot.checksum == checksum) {
            return Ok(());
        }
        let start = (self.written / 8).try_into().map_err(io::Error::other)?;
        let length = contents.len().try_into().map_err(io::Error::other)?;
        let padding = &[0; 8][..contents.len().wrapping_neg() % 8];
        self.out.write_all(contents)?;
        self.out.write_all(padding)?;
        self.written += (contents.len() + padding.len()) as u64;
        self.slots.insert(key, Slot { key, start, length, checksum });
        Ok(())
    }

    /// Gives the pack's size.
    pub fn finish(mut self) -> io::Result<u64> {
        let count = (self.slots.len() * 3 / 2 + 1).next_multiple_of(8);
        let (mut table, mut tags) = (vec![Slot::zeroed(); count], vec![0; count]);
        for slot in self.slots.into_values() {
            let mut index = home(slot.key, count);
            while tags[index] != 0 {
                index = (index + 1) % count;
            }
            (table[index], tags[index]) = (slot, tag(slot.key));
        }
        self.out.write_all(bytemuck::cast_slice(&table))?;
        self.out.write_all(&tags)?;
        self.out.write_all(&(count as u64).to_le_bytes())?;
        self.out.flush()?;
        Ok(self.written + (size_of_val(table.as_slice()) + count) as u64 + 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    fn entries() -> impl Iterator<Item = (Key, Vec<u8>)> {
        (0..20u8).map(|length| (Key::new(Kind::Code, &[&[length]]), vec![length; length.into()]))
    }

    /// In words, to be aligned.
    fn written() -> Vec<u64> {
        let mut bytes = Vec::new();
        let mut writer = PackWriter::new(&mut bytes);
        entries().for_each(|(key, _)| writer.add(key, b"superseded").unwrap());
        entries().for_each(|(key, contents)| writer.add(key, &contents).unwrap());
        assert_eq!(writer.finish().unwrap(), bytes.len() as u64);
        bytes.chunks(8).map(bytemuck::pod_read_unaligned).collect()
    }

    #[test]
    fn entries_come_back_aligned_and_in_order() {
        let words = written();
        let pack = Pack::new(bytemuck::cast_slice(&words)).unwrap();
        for (key, contents) in entries() {
            assert_eq!(pack.get(key), Some(&contents[..]));
            assert_eq!(pack.get(key).unwrap().as_ptr().addr() % 8, 0);
        }
        assert_eq!(pack.get(Key::new(Kind::Class, &[&[1]])), None);
        let listed = pack.entries().filter_map(|(_, contents)| contents).filter(|bytes| !bytes.is_empty());
        assert!(listed.map(<[u8]>::len).eq(1..20));
    }

    #[test]
    fn damage_loses_entries_and_changes_none() {
        let check = |bytes: &[u8]| {
            for (key, contents) in entries() {
                assert!(
                    Pack::new(bytes).and_then(|pack| pack.get(key)).is_none_or(|found| found == contents)
                );
            }
        };
        let mut words = written();
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for index in 0..bytes.len() {
            check(&bytes[..index]);
            for bit in [1, 8, 128] {
                bytes[index] ^= bit;
                check(bytes);
                bytes[index] ^= bit;
            }
        }
    }
}
