//! Addresses that are kept back under `ulimit -v`. A program that takes all the rest, for threads or buffers, gets its
//! `OutOfMemoryError`, and the VM, whose own allocations cannot fail, lives on these.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::limits;
use crate::memory::Mapping;

/// Enough for `malloc` or low memory to grow by.
const SHARE: usize = 8 << 20;
const MOST_SHARES: usize = 32;

/// A sixteenth of the limit.
static WANTED: LazyLock<usize> =
    LazyLock::new(|| limits::address_space().map_or(0, |limit| (limit / 16 / SHARE).min(MOST_SHARES)));

/// The held ones come first. Unlike `parking_lot`'s, this lock never allocates.
fn shares() -> MutexGuard<'static, [Option<Mapping>; MOST_SHARES]> {
    static SHARES: Mutex<[Option<Mapping>; MOST_SHARES]> = Mutex::new([const { None }; MOST_SHARES]);
    SHARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes back what it can. Call it before the program gets more addresses.
#[inline]
pub fn replenish() {
    if *WANTED == 0 {
        return;
    }
    for share in shares()[..*WANTED].iter_mut().filter(|share| share.is_none()) {
        let Ok(mapping) = Mapping::map(None, SHARE, libc::PROT_NONE, None) else { return };
        *share = Some(mapping);
    }
}

/// Gives up one share, unless no more than `kept` are left.
#[cold]
fn release(kept: usize) -> bool {
    shares()[kept..].iter_mut().rev().find_map(Option::take).is_some()
}

/// For memory whose lack the VM can report. It gets half of the reserve.
pub(crate) fn release_spare() -> bool {
    release(*WANTED / 2)
}

/// Whether the VM may take on something that will make it allocate, such as a class.
#[inline]
pub fn has_room() -> bool {
    const PROBE: usize = 512 << 10;
    // SAFETY: the block is freed at once, and never used.
    let fits = || unsafe {
        let block = std::hint::black_box(libc::malloc(PROBE));
        libc::free(block);
        !block.is_null()
    };
    *WANTED == 0 || fits() || release_spare() && fits()
}

/// The C library's allocator, with the reserve behind it.
pub struct Allocator;

#[inline]
fn insist(mut allocate: impl FnMut() -> *mut u8) -> *mut u8 {
    loop {
        let block = allocate();
        if !block.is_null() || !release(0) {
            return block;
        }
    }
}

// SAFETY: each method passes its promises on to `System`, where a failure changes nothing.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        insist(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        insist(|| unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        insist(|| unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(block, layout) }
    }
}
