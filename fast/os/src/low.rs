//! Zeroed memory below 2 GiB, whose addresses fit a `u32` and a signed displacement.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::free_ranges::FreeRanges;
use crate::memory::{self, Mapping, READ_WRITE};
use crate::reserve;

/// Nothing lies below this, so a table's address less a bias of up to this much is still positive.
pub const START: usize = 64 << 20;
/// Short of 2 GiB, so that even the upper half of an address, rounded up as on POWER, is positive.
pub const LIMIT: usize = (1 << 31) - PIECE;
/// Address space is reserved in multiples of this.
const PIECE: usize = 4 << 20;
/// A freed block of this size goes back to the system.
const RELEASE_SIZE: usize = 64 << 10;

/// The end of the highest piece.
static FRONTIER: AtomicUsize = AtomicUsize::new(START);
/// Free memory is always zero.
static FREE: Mutex<FreeRanges> = Mutex::new(FreeRanges::new());
static USED: AtomicUsize = AtomicUsize::new(0);

/// Maps the lowest free addresses above all earlier pieces, for good.
pub(crate) fn map_piece(size: usize, protection: i32, file: Option<BorrowedFd>) -> io::Result<u32> {
    static SEARCH: Mutex<()> = Mutex::new(());
    let _search = SEARCH.lock();
    for start in (FRONTIER.load(Relaxed)..=LIMIT.saturating_sub(size)).step_by(PIECE) {
        match Mapping::map(Some(start), size, protection, file) {
            Ok(mapping) => {
                FRONTIER.store(mapping.range().end, Relaxed);
                std::mem::forget(mapping);
                return Ok(start as u32);
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::new(io::ErrorKind::OutOfMemory, "no addresses are left below 2 GiB"))
}

/// The addresses among which all low memory lies so far.
pub fn extent() -> Range<usize> {
    START..FRONTIER.load(Relaxed)
}

/// The bytes in all blocks, arenas and code.
pub fn used() -> usize {
    USED.load(Relaxed) + crate::code::usage().used
}

/// Zeroed low memory that is freed on drop.
#[derive(Debug)]
pub struct Block {
    address: u32,
    size: u32,
}

impl Block {
    pub const ALIGNMENT: usize = 16;

    pub fn new(size: usize) -> Option<Self> {
        if size >= LIMIT {
            return None;
        }
        let size = size.max(1).next_multiple_of(Self::ALIGNMENT);
        let mut free = FREE.lock();
        let address = free.take(size as u32).or_else(|| {
            let piece = size.next_multiple_of(PIECE);
            let map = || map_piece(piece, READ_WRITE, None).ok();
            let start = map().or_else(|| reserve::release_spare().then(map)?)?;
            if size < PIECE {
                memory::prefer_huge_pages(start as usize..start as usize + piece);
            }
            free.give(start, piece as u32);
            free.take(size as u32)
        })?;
        USED.fetch_add(size, Relaxed);
        Some(Self { address, size: size as u32 })
    }

    /// For a table of which few pages will be touched: it gets pieces of its own, without huge pages.
    pub fn sparse(size: usize) -> Option<Self> {
        Self::new(size.checked_next_multiple_of(PIECE)?)
    }

    pub fn address(&self) -> u32 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    pub fn as_ptr<T>(&self) -> *mut T {
        self.address as usize as *mut T
    }

    fn range(&self) -> Range<usize> {
        self.address as usize..self.address as usize + self.size()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let clear = if self.size() >= RELEASE_SIZE { memory::release } else { memory::zero };
        // SAFETY: the block is ours, and lies in anonymous pieces.
        unsafe { clear(self.range()) };
        USED.fetch_sub(self.size(), Relaxed);
        FREE.lock().give(self.address, self.size);
    }
}

/// Bump allocation of zeroed low memory, all freed together on drop.
#[derive(Debug, Default)]
pub struct Arena(Mutex<Chunks>);

#[derive(Debug, Default)]
struct Chunks {
    blocks: Vec<Block>,
    free: Range<usize>,
    size: usize,
}

impl Arena {
    /// Small, since every hidden class has an arena of its own.
    const FIRST_CHUNK: usize = 1 << 10;
    const LARGEST_CHUNK: usize = 128 << 10;

    pub const fn new() -> Self {
        Self(Mutex::new(Chunks { blocks: Vec::new(), free: 0..0, size: 0 }))
    }

    /// `align` is a power of two. `None` when low memory is used up.
    pub fn allocate(&self, size: usize, align: usize) -> Option<u32> {
        let mut chunks = self.0.lock();
        let start = chunks.free.start.next_multiple_of(align);
        if start != 0 && start.checked_add(size)? <= chunks.free.end {
            chunks.free.start = start + size;
            return Some(start as u32);
        }
        let padded = size.checked_add(align.saturating_sub(Block::ALIGNMENT))?;
        let block = Block::new(padded.max(chunks.size.clamp(Self::FIRST_CHUNK, Self::LARGEST_CHUNK)))?;
        let start = block.range().start.next_multiple_of(align);
        let rest = start + size..block.range().end;
        if rest.len() >= chunks.free.len() {
            chunks.free = rest;
        }
        chunks.size += block.size();
        chunks.blocks.push(block);
        Some(start as u32)
    }

    /// The bytes that the arena holds.
    pub fn size(&self) -> usize {
        self.0.lock().size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arenas_give_aligned_zeroed_disjoint_memory_even_when_recycled() {
        for _ in 0..3 {
            let arena = Arena::new();
            for step in 0..300 {
                let (size, align) = (step * step % 5000, 1 << (step % 10));
                let address = arena.allocate(size, align).unwrap() as usize;
                assert!(address.is_multiple_of(align) && START <= address && address + size <= LIMIT);
                // SAFETY: just allocated.
                let bytes = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size) };
                assert!(bytes.iter().all(|&byte| byte == 0));
                bytes.fill(0xff);
            }
        }
    }

    #[test]
    fn too_much_is_refused() {
        assert!(Block::new(LIMIT - 1).is_none());
        assert!(Arena::new().allocate(usize::MAX, 64).is_none());
    }
}
