//! Checked access to arrays.

use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use abi::{BasicType, object};

use super::Primitive;
use crate::{Local, Scope, Value};

/// A handle to an array. Its accessors panic on a wrong index or element type, and make no store check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array<'s>(pub(super) Local<'s>);

impl<'s> Local<'s> {
    #[inline]
    pub fn as_array(self) -> Option<Array<'s>> {
        self.class().is_array().then_some(Array(self))
    }
}

impl<'s> Deref for Array<'s> {
    type Target = Local<'s>;

    fn deref(&self) -> &Local<'s> {
        &self.0
    }
}

impl<'s> From<Array<'s>> for Value<'s> {
    fn from(array: Array<'s>) -> Self {
        array.0.into()
    }
}

impl Array<'_> {
    #[inline]
    pub fn len(self) -> usize {
        // SAFETY: every array has a length.
        unsafe { self.load::<u32>(object::ARRAY_LENGTH as usize, Relaxed) as usize }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn element_type(self) -> BasicType {
        self.class().component().and_then(|class| class.basic_type()).expect("arrays have elements")
    }

    /// The offset of `count` elements from `start`, which must be in range and as wide as `ty`.
    #[inline]
    fn offset(self, ty: BasicType, start: usize, count: usize) -> usize {
        let shift = object::size_shift(ty);
        let header = self.class().header();
        let holds_references = header.layout == abi::class::Layout::ReferenceArray;
        assert!(u32::from(header.element_shift) == shift && holds_references == (ty == BasicType::Reference));
        assert!(start <= self.len() && count <= self.len() - start, "the elements are in range");
        object::ARRAY_ELEMENTS as usize + (start << shift)
    }

    #[inline]
    pub fn get<T: Primitive>(self, index: usize) -> T {
        // SAFETY: the offset is checked.
        unsafe { self.load(self.offset(T::TYPE, index, 1), Relaxed) }
    }

    #[inline]
    pub fn set<T: Primitive>(self, index: usize, value: T) {
        // SAFETY: the offset is checked.
        unsafe { self.store(self.offset(T::TYPE, index, 1), value, Relaxed) }
    }

    #[inline]
    pub fn reference(self, cx: &Scope, index: usize) -> Option<Local<'_>> {
        // SAFETY: the offset is checked.
        unsafe { self.load_reference(cx, self.offset(BasicType::Reference, index, 1), Relaxed) }
    }

    #[inline]
    pub fn set_reference(self, index: usize, value: Option<Local<'_>>) {
        // SAFETY: the offset is checked.
        unsafe { self.store_reference(self.offset(BasicType::Reference, index, 1), value, Relaxed) }
    }

    pub fn value(self, cx: &Scope, index: usize) -> Value<'_> {
        let ty = self.element_type();
        // SAFETY: the offset is checked.
        unsafe { self.load_value(cx, self.offset(ty, index, 1), ty, Relaxed) }
    }

    pub fn set_value(self, index: usize, value: Value<'_>) {
        let ty = self.element_type();
        // SAFETY: the offset is checked.
        unsafe { self.store_value(self.offset(ty, index, 1), ty, value, Relaxed) }
    }

    /// Copies elements from `start` into `buffer`.
    pub fn read<T: Primitive>(self, start: usize, buffer: &mut [T]) {
        const { assert!(!matches!(T::TYPE, BasicType::Boolean), "not every byte is a bool") };
        let source = self.address() + self.offset(T::TYPE, start, buffer.len());
        // SAFETY: the range is checked, and any bits are a `T`.
        unsafe { ptr::copy_nonoverlapping(source as *const T, buffer.as_mut_ptr(), buffer.len()) }
    }

    /// Copies `values` to the elements from `start`.
    pub fn write<T: Primitive>(self, start: usize, values: &[T]) {
        let target = self.address() + self.offset(T::TYPE, start, values.len());
        // SAFETY: the range is checked.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr(), target as *mut T, values.len()) }
    }

    /// The elements of a `byte[]`, in place.
    ///
    /// # Safety
    /// The result must not be used after the next safepoint.
    #[inline]
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        let start = self.address() + self.offset(BasicType::Byte, 0, 0);
        // SAFETY: the array has this many bytes, and the caller's promise.
        unsafe { std::slice::from_raw_parts(start as *const u8, self.len()) }
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        let mut elements = vec![T::default(); self.len()];
        self.read(0, &mut elements);
        elements
    }
}
