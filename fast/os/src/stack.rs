//! The current thread's stack.

use std::io;
use std::ops::Range;

/// The usable addresses, above any guard pages. For a process's first thread this reads `/proc`.
pub fn bounds() -> io::Result<Range<usize>> {
    // SAFETY: the attributes are initialized by the first call before the others use them.
    unsafe {
        let mut attributes = std::mem::zeroed();
        let status = libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        if status != 0 {
            return Err(io::Error::from_raw_os_error(status));
        }
        let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
        libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        Ok(lowest as usize..lowest as usize + size)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bounds_hold_a_local() {
        let bounds = super::bounds().unwrap();
        assert!(bounds.contains(&(std::ptr::from_ref(&bounds) as usize)));
    }
}
