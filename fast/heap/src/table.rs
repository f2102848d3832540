//! Side tables whose pages cost nothing until they are used.

use std::io;
use std::marker::PhantomData;
use std::ops::Deref;

use os::memory::{self, Mapping};

pub struct Table<T> {
    mapping: Mapping,
    length: usize,
    entries: PhantomData<T>,
}

impl<T> Table<T> {
    /// # Safety
    /// Zero bytes are a valid `T`.
    pub unsafe fn zeroed(length: usize) -> io::Result<Self> {
        Ok(Self { mapping: Mapping::zeroed(length * size_of::<T>())?, length, entries: PhantomData })
    }

    pub fn prefer_huge_pages(&self) {
        memory::prefer_huge_pages(self.mapping.range());
    }

    /// Zeroes the table, and gives its memory back.
    pub fn clear(&mut self) {
        // SAFETY: the mapping is ours, and `&mut self` excludes other users.
        unsafe { memory::release(self.mapping.range()) };
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned and holds `length` valid entries.
        unsafe { std::slice::from_raw_parts(self.mapping.start() as *const T, self.length) }
    }
}
