//! The C library's allocator, which serves the VM and the JDK's libraries alike.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::{limits, memory, reserve};

/// The addresses that the allocator reserves for a thread's arena, at a multiple of this.
const ARENA: usize = 64 << 20;
const MOST_ARENAS: usize = 64;
/// Setting the growth stops this from adapting, and its default would give each compilation its own mappings.
const OWN_MAPPING: usize = 4 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// What an arena starts with, and keeps of its free end. Beyond that it grows with a system call for each page.
const SPARE: usize = 2 << 20;

/// The allocator of a program that embeds the VM is not ours to change.
static IS_TUNED: AtomicBool = AtomicBool::new(false);

/// Has the arenas that are made before [`prefer_huge_pages`] start with all their addresses usable.
pub fn tune() {
    IS_TUNED.store(true, Relaxed);
    // SAFETY: these only change how memory is obtained.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * SPARE as i32);
        if let Some(limit) = limits::address_space() {
            // Addresses are scarce: the arenas reserve at most a sixteenth, and a large block gives its own back.
            libc::mallopt(libc::M_ARENA_MAX, (limit / 16 / ARENA).clamp(1, MOST_ARENAS) as i32);
            libc::mallopt(libc::M_MMAP_THRESHOLD, 2 * LARGE as i32);
        } else {
            libc::mallopt(libc::M_TOP_PAD, ARENA as i32);
            libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING as i32);
        }
    }
}

/// For the main Java thread, which will allocate megabytes: asks for huge pages in the rest of its arena.
pub fn prefer_huge_pages() {
    /// Too large for the allocator's caches, so it comes from the arena's end.
    const PROBE: usize = 32 << 10;
    if !IS_TUNED.load(Relaxed) {
        return;
    }
    // SAFETY: the blocks are never used. They are leaked, so that allocation goes on at the start of a huge page,
    // and hardly any of their own pages are touched.
    let end = unsafe {
        let end = libc::malloc(PROBE).addr() + PROBE;
        std::hint::black_box(libc::malloc(end.next_multiple_of(HUGE_PAGE).saturating_sub(end + 64)));
        libc::mallopt(libc::M_TOP_PAD, SPARE as i32);
        end
    };
    memory::prefer_huge_pages(end.next_multiple_of(HUGE_PAGE)..end.next_multiple_of(ARENA));
}

/// A program's block of at least this size is worth a system call.
const LARGE: usize = 64 << 10;
/// Large blocks that a program has freed keep this much memory for its next ones.
const MOST_RETAINED: usize = 8 << 20;
/// How much they have now, if new blocks take the place of freed ones.
static RETAINED: AtomicUsize = AtomicUsize::new(0);

/// `realloc`, for a program's own blocks.
///
/// # Safety
/// That of `realloc`.
pub unsafe fn reallocate(block: *mut c_void, size: usize) -> *mut c_void {
    reserve::replenish();
    if size >= LARGE {
        _ = RETAINED.fetch_update(Relaxed, Relaxed, |retained| Some(retained.saturating_sub(size)));
    }
    // SAFETY: the caller answers for it.
    unsafe { libc::realloc(block, size) }
}

/// `free`, for a program's own blocks. The allocator gives back only the end of an arena, and one small block
/// there would keep any number of large ones resident.
///
/// # Safety
/// That of `free`.
pub unsafe fn free(block: *mut c_void) {
    // SAFETY: the block's bytes are the caller's until it is freed, and the allocator's memory is anonymous.
    unsafe {
        let size = libc::malloc_usable_size(block);
        let retain = |retained: usize| Some(retained + size).filter(|&total| total <= MOST_RETAINED);
        if size >= LARGE && RETAINED.fetch_update(Relaxed, Relaxed, retain).is_err() {
            memory::release(block.addr()..block.addr() + size);
        }
        libc::free(block);
    }
}

/// Gives the free pages of all arenas back to the system.
pub fn trim() {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_large_blocks_do_not_stay_resident_behind_small_ones() {
        const SIZE: usize = 96 << 10;
        let page = memory::page_size();
        // SAFETY: each block is written within its size and freed once. Asking about addresses is harmless.
        let resident: usize = unsafe {
            let allocate = |size| reallocate(std::ptr::null_mut(), size);
            let blocks = [(); 500].map(|()| (allocate(SIZE), allocate(SIZE / 4)));
            blocks.iter().for_each(|(large, _)| large.write_bytes(1, SIZE));
            std::hint::black_box(blocks).iter().for_each(|&(large, _)| free(large));
            let is_resident = |block: *mut c_void| {
                let (start, mut state) = (block.addr().next_multiple_of(page), 0);
                libc::mincore(block.with_addr(start + (SIZE / 2 / page) * page), 1, &mut state) == 0
                    && state & 1 != 0
            };
            let count = blocks.iter().filter(|(large, _)| is_resident(*large)).count();
            blocks.iter().for_each(|&(_, small)| free(small));
            count * SIZE
        };
        assert!((1..=MOST_RETAINED).contains(&resident), "{resident}");
    }
}
