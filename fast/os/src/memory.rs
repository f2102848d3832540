//! Address space, and the pages behind it.

use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
pub(crate) const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn check(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A range of addresses, unmapped on drop. Pages cost nothing until they are touched.
#[derive(Debug)]
pub struct Mapping {
    start: usize,
    size: usize,
}

impl Mapping {
    /// Zeroed, writable memory anywhere.
    pub fn zeroed(size: usize) -> io::Result<Self> {
        Self::map(None, size, READ_WRITE, None)
    }

    /// Inaccessible addresses at exactly `start`. Fails with `AlreadyExists` if any is taken.
    pub fn reserve_at(start: usize, size: usize) -> io::Result<Self> {
        Self::map(Some(start), size, libc::PROT_NONE, None)
    }

    /// Zeroed memory that can be given a second view, and takes no descriptor.
    pub(crate) fn shared(size: usize, protection: i32) -> io::Result<Self> {
        Self::with_flags(None, size, protection, libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1)
    }

    pub(crate) fn map(
        at: Option<usize>,
        size: usize,
        protection: i32,
        file: Option<BorrowedFd>,
    ) -> io::Result<Self> {
        let (flags, file) = file.map_or((ANONYMOUS, -1), |file| (libc::MAP_SHARED, file.as_raw_fd()));
        Self::with_flags(at, size, protection, flags, file)
    }

    fn with_flags(
        at: Option<usize>,
        size: usize,
        protection: i32,
        flags: i32,
        file: i32,
    ) -> io::Result<Self> {
        let size = size.next_multiple_of(page_size());
        let flags = flags | at.map_or(0, |_| libc::MAP_FIXED_NOREPLACE);
        // SAFETY: without `MAP_FIXED` no existing mapping is replaced.
        let start = unsafe { libc::mmap(at.unwrap_or(0) as *mut _, size, protection, flags, file, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let mapping = Self { start: start as usize, size };
        // Old kernels and emulators take the address as a mere hint.
        if at.is_some_and(|at| at != mapping.start) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        Ok(mapping)
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    fn part(&self, range: &Range<usize>) -> *mut libc::c_void {
        assert!(self.start <= range.start && range.end <= self.range().end, "outside the mapping");
        range.start as *mut _
    }

    /// Makes the pages at these addresses writable.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        // SAFETY: the pages are ours, and only gain rights.
        check(unsafe { libc::mprotect(self.part(&range), range.len(), READ_WRITE) })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}

/// Asks for transparent huge pages, which the system is free to refuse. Clearing one costs about as much as 40
/// faults of small pages, so they suit memory that is filled from one end.
pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_HUGEPAGE) };
}

/// Gives these writable addresses pages, as touching them would.
pub fn populate(range: Range<usize>) -> io::Result<()> {
    // SAFETY: the advice changes no contents.
    check(unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_POPULATE_WRITE) })
}

/// Zeroes `range`, and gives the whole pages in it back to the system.
///
/// # Safety
/// The range is private, anonymous, writable memory that nothing else is using.
pub unsafe fn release(range: Range<usize>) {
    let page = page_size();
    let pages = range.start.next_multiple_of(page)..range.end / page * page;
    // SAFETY: all of it lies within the caller's range.
    unsafe {
        if !pages.is_empty() && libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) == 0 {
            zero(range.start..pages.start);
            zero(pages.end..range.end);
        } else {
            zero(range);
        }
    }
}

/// # Safety
/// The range is writable memory that nothing else is using.
#[inline]
pub unsafe fn zero(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(0, range.len()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_address_is_refused() {
        let taken = Mapping::zeroed(1).unwrap();
        assert_eq!(Mapping::reserve_at(taken.start(), 1).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    }

    #[test]
    fn release_zeroes_exactly_its_range() {
        let size = 4 * page_size();
        let mapping = Mapping::zeroed(size).unwrap();
        // SAFETY: the mapping is this test's own.
        let bytes = unsafe {
            (mapping.start() as *mut u8).write_bytes(7, size);
            release(mapping.start() + 5..mapping.start() + size - 3);
            std::slice::from_raw_parts(mapping.start() as *const u8, size)
        };
        assert_eq!((&bytes[..5], &bytes[size - 3..]), (&[7; 5][..], &[7; 3][..]));
        assert!(bytes[5..size - 3].iter().all(|&byte| byte == 0));
    }
}
