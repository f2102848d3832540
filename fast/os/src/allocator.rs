//! The C library's allocator, which serves the VM and the JDK's libraries alike.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::memory;

/// The addresses that the allocator reserves for a thread's arena, at a multiple of this.
const ARENA: usize = 64 << 20;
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
        libc::mallopt(libc::M_TOP_PAD, ARENA as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * SPARE as i32);
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING as i32);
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

/// Gives the free pages of all arenas back to the system.
pub fn trim() {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc_trim(0) };
}
