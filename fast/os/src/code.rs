//! Code memory. It is mapped twice: executable at a low address, and writable elsewhere.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, FromRawFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;

use crate::free_ranges::FreeRanges;
use crate::low;
use crate::memory::{Mapping, READ_WRITE};

pub const ALIGNMENT: usize = 32;
/// The most code that a process holds.
pub const CAPACITY: usize = 512 << 20;
const PIECE: usize = 32 << 20;

/// One memory file and its two views.
struct Piece {
    executable: u32,
    writable: Mapping,
    free: FreeRanges,
    /// The offsets and sizes of freed blocks that are kept out of use while there is other room.
    retired: Vec<(u32, u32)>,
}

struct Pieces {
    pieces: Vec<Piece>,
    usage: Usage,
}

static CODE: Mutex<Pieces> = Mutex::new(Pieces { pieces: Vec::new(), usage: Usage { used: 0, reserved: 0 } });

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub reserved: usize,
}

pub fn usage() -> Usage {
    CODE.lock().usage
}

static IS_PROFILED: AtomicBool = AtomicBool::new(false);

/// Suits code memory to `perf`'s symbol maps, which are read only for memory made of no file, and cannot say that an
/// address has changed hands. On x86-64 it is always of no file, so that any running program can be profiled.
pub fn suit_profiler() {
    IS_PROFILED.store(true, Ordering::Relaxed);
}

impl Piece {
    fn new(size: usize) -> io::Result<Self> {
        let views = match cfg!(target_arch = "x86_64") || IS_PROFILED.load(Ordering::Relaxed) {
            true => Self::anonymous_views(size).or_else(|_| Self::file_views(size)),
            // `ulimit -f` applies to a memory file too.
            false => Self::file_views(size).or_else(|_| Self::anonymous_views(size)),
        };
        let ((executable, writable), mut free) = (views?, FreeRanges::new());
        free.give(0, size as u32);
        Ok(Self { executable, writable, free, retired: Vec::new() })
    }

    fn anonymous_views(size: usize) -> io::Result<(u32, Mapping)> {
        // A system that forbids executing such memory is found out here, before low memory is taken.
        let writable = Mapping::shared(size, libc::PROT_READ | libc::PROT_EXEC)?;
        let executable = low::map_piece(size, libc::PROT_NONE, None)?;
        let (from, to) = (writable.start() as *mut libc::c_void, executable as usize as *mut libc::c_void);
        // `perf` is told of a change of protection, but not of a new view, so the view becomes executable last.
        // SAFETY: an old size of 0 adds a view, and it replaces only the addresses that were just reserved.
        let is_mapped = unsafe {
            libc::mprotect(from, size, READ_WRITE) == 0
                && libc::mremap(from, 0, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to) == to
                && libc::mprotect(to, size, libc::PROT_READ | libc::PROT_EXEC) == 0
        };
        if is_mapped { Ok((executable, writable)) } else { Err(io::Error::last_os_error()) }
    }

    /// The file is closed once it is mapped, so a child process inherits no descriptor.
    fn file_views(size: usize) -> io::Result<(u32, Mapping)> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"scorch-code".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(size as u64)?;
        let writable = Mapping::map(None, size, READ_WRITE, Some(file.as_fd()))?;
        let executable = low::map_piece(size, libc::PROT_READ | libc::PROT_EXEC, Some(file.as_fd()))?;
        Ok((executable, writable))
    }
}

/// Room for code, freed on drop. By then no thread may be running it.
#[derive(Debug)]
pub struct CodeBlock {
    address: u32,
    size: u32,
    piece: usize,
    writable: usize,
}

impl CodeBlock {
    /// Fails with `OutOfMemory` when code memory is full.
    pub fn new(size: usize) -> io::Result<Self> {
        let full = || io::Error::new(io::ErrorKind::OutOfMemory, "code memory is full");
        if size > CAPACITY {
            return Err(full());
        }
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let code = &mut *CODE.lock();
        loop {
            for (index, piece) in code.pieces.iter_mut().enumerate() {
                if let Some(offset) = piece.free.take(size as u32) {
                    code.usage.used += size;
                    let writable = piece.writable.start() + offset as usize;
                    return Ok(Self {
                        address: piece.executable + offset,
                        size: size as u32,
                        piece: index,
                        writable,
                    });
                }
            }
            let growth = size.next_multiple_of(PIECE);
            if code.usage.reserved + growth <= CAPACITY {
                code.pieces.push(Piece::new(growth)?);
                code.usage.reserved += growth;
            } else {
                let piece =
                    code.pieces.iter_mut().find(|piece| !piece.retired.is_empty()).ok_or_else(full)?;
                piece.retired.drain(..).for_each(|(offset, size)| piece.free.give(offset, size));
            }
        }
    }

    /// Where the code runs.
    pub fn address(&self) -> u32 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    fn range(&self, offset: usize, size: usize) -> std::ops::Range<usize> {
        let start = self.address as usize + offset;
        start..start + size
    }

    /// Fills a new block from its start. A thread that then learns the block's address, even by a race, sees the
    /// code and all that this thread has written or seen so far.
    pub fn write(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.size(), "the code is larger than its block");
        // SAFETY: the range lies in this block's writable view, which `&mut self` makes exclusive.
        unsafe { (self.writable as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        instruction_cache::publish(self.range(0, bytes.len()));
    }

    /// Replaces one aligned word of code that may be running.
    pub fn patch(&self, offset: usize, word: u32) {
        assert!(offset.is_multiple_of(4) && offset < self.size(), "not a word of this block");
        // SAFETY: an aligned word of this block's writable view.
        unsafe { AtomicU32::from_ptr((self.writable + offset) as *mut u32) }.store(word, Ordering::Release);
        instruction_cache::retire(self.range(offset, 4));
        instruction_cache::publish(self.range(offset, 4));
    }
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        instruction_cache::retire(self.range(0, self.size()));
        let mut code = CODE.lock();
        code.usage.used -= self.size();
        let piece = &mut code.pieces[self.piece];
        let offset = self.address - piece.executable;
        if IS_PROFILED.load(Ordering::Relaxed) {
            piece.retired.push((offset, self.size));
        } else {
            piece.free.give(offset, self.size);
        }
    }
}

/// The instruction cache is coherent, and loads are in order.
#[cfg(target_arch = "x86_64")]
mod instruction_cache {
    pub fn publish(_code: std::ops::Range<usize>) {}

    pub fn retire(_code: std::ops::Range<usize>) {}
}

#[cfg(target_arch = "powerpc64")]
#[path = "power_cache.rs"]
mod instruction_cache;

#[cfg(test)]
mod tests {
    use super::*;

    fn returning(value: u8) -> [u8; 8] {
        if cfg!(target_arch = "x86_64") {
            [0xb8, value, 0, 0, 0, 0xc3, 0, 0]
        } else {
            [value, 0, 0x60, 0x38, 0x20, 0, 0x80, 0x4e]
        }
    }

    #[test]
    fn code_runs_can_be_patched_and_survives_a_child_process() {
        let mut block = CodeBlock::new(8).unwrap();
        assert!((block.address() as usize).is_multiple_of(ALIGNMENT));
        block.write(&returning(42));
        // SAFETY: the block holds a whole function.
        let function: extern "C" fn() -> u32 = unsafe { std::mem::transmute(block.address() as usize) };
        assert_eq!(function(), 42);
        assert!(std::process::Command::new("true").status().unwrap().success());
        block.patch(0, u32::from_le_bytes(returning(7)[..4].try_into().unwrap()));
        assert_eq!(function(), 7);
    }

    #[test]
    fn reused_memory_runs_its_new_code() {
        for value in 0..8 {
            let mut block = CodeBlock::new(8).unwrap();
            block.write(&returning(value));
            // SAFETY: the block holds a whole function.
            let function: extern "C" fn() -> u32 = unsafe { std::mem::transmute(block.address() as usize) };
            assert_eq!(function(), value.into());
        }
    }

    #[test]
    fn full_code_memory_fails_cleanly_and_recovers() {
        let _others_keep_room = CodeBlock::new(1).unwrap();
        let blocks: Vec<_> = std::iter::from_fn(|| CodeBlock::new(PIECE).ok()).collect();
        assert_eq!(blocks.len(), CAPACITY / PIECE - 1);
        assert_eq!(CodeBlock::new(PIECE).unwrap_err().kind(), io::ErrorKind::OutOfMemory);
        drop(blocks);
        assert!(CodeBlock::new(PIECE).is_ok());
    }
}
