//! Typed allocation in low memory.

use std::ptr;

/// Memory for a loader's classes, or for one hidden class. What it hands out is valid as long as they are
/// (see [`ClassRef`](super::ClassRef)), and is not dropped with it. `None` means low memory is exhausted.
#[derive(Default)]
pub struct LowArena(os::low::Arena);

impl LowArena {
    /// Zeroed bytes.
    pub fn bytes(&self, size: usize) -> Option<u32> {
        self.0.allocate(size, 8)
    }

    pub fn put<T>(&self, value: T) -> Option<&'static T> {
        self.put_all([value].into_iter()).map(|values| &values[0])
    }

    pub fn put_all<T>(&self, values: impl ExactSizeIterator<Item = T>) -> Option<&'static [T]> {
        let length = values.len();
        let start = self.0.allocate(length * size_of::<T>(), align_of::<T>())? as usize as *mut T;
        // SAFETY: there is room for `length` values, and the slice covers those that were written.
        unsafe {
            let written =
                values.take(length).enumerate().map(|(index, value)| start.add(index).write(value)).count();
            Some(std::slice::from_raw_parts(start, written))
        }
    }

    /// `length` atomic words that are 0, without touching their pages.
    pub(super) fn zeroed_words(&self, length: usize) -> Option<&'static [std::sync::atomic::AtomicU64]> {
        let start = self.bytes(8 * length)?;
        // SAFETY: the memory is fresh, zeroed and aligned.
        Some(unsafe { std::slice::from_raw_parts(start as usize as *const _, length) })
    }

    /// Drops values that an arena holds.
    ///
    /// # Safety
    /// They must not be used or destroyed again.
    pub unsafe fn destroy<T>(values: &[T]) {
        let start = values.as_ptr().addr() as *mut T;
        // SAFETY: the caller's promise; arena memory is writable.
        unsafe { ptr::drop_in_place(ptr::slice_from_raw_parts_mut(start, values.len())) }
    }

    /// The address of something in low memory.
    pub fn address_of<T: ?Sized>(value: &T) -> u32 {
        ptr::from_ref(value).cast::<u8>().addr() as u32
    }
}
