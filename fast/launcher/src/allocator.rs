//! Tunes the C library's allocator, which serves the VM and the JDK's libraries alike.

/// By default a thread's arena grows a page at a time, with a system call for each.
const GROWTH: i32 = 8 << 20;
/// Setting the growth stops this from adapting, and its default would give each compilation its own mappings.
const OWN_MAPPING: i32 = 4 << 20;

pub fn tune() {
    // SAFETY: these only change how memory is obtained.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, GROWTH);
        libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING);
    }
}
