//! Reading and writing an object's fields.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use abi::{BasicType, object};

use crate::handle::address_of;
use crate::{Class, ClassRef, Local, Scope, Value, vm};

/// A Rust type that stands for a primitive Java one. Booleans are `u8`s in bulk.
pub trait Primitive: Copy + Default + 'static {
    const TYPE: BasicType;

    /// # Safety
    /// `address` must be aligned and readable.
    unsafe fn load(address: usize, order: Ordering) -> Self;

    /// # Safety
    /// `address` must be aligned, writable, and hold no reference.
    unsafe fn store(self, address: usize, order: Ordering);
}

macro_rules! primitives {
    ($($ty:ty, $basic:ident, $atomic:ty, $from:expr, $to:expr;)*) => {
        $(impl Primitive for $ty {
            const TYPE: BasicType = BasicType::$basic;

            #[inline]
            unsafe fn load(address: usize, order: Ordering) -> Self {
                // SAFETY: the caller's promise.
                $from(unsafe { <$atomic>::from_ptr(address as *mut _) }.load(order))
            }

            #[inline]
            unsafe fn store(self, address: usize, order: Ordering) {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(address as *mut _) }.store($to(self), order);
            }
        })*
    };
}

primitives! {
    bool, Boolean, AtomicU8, |bits| bits != 0, u8::from;
    u8, Byte, AtomicU8, u8::from, u8::from;
    i8, Byte, AtomicU8, u8::cast_signed, i8::cast_unsigned;
    u16, Char, AtomicU16, u16::from, u16::from;
    i16, Short, AtomicU16, u16::cast_signed, i16::cast_unsigned;
    i32, Int, AtomicU32, u32::cast_signed, i32::cast_unsigned;
    u32, Int, AtomicU32, u32::from, u32::from;
    i64, Long, AtomicU64, u64::cast_signed, i64::cast_unsigned;
    f32, Float, AtomicU32, f32::from_bits, f32::to_bits;
    f64, Double, AtomicU64, f64::from_bits, f64::to_bits;
}

/// # Safety
/// An object must be at `address`.
#[inline]
pub(crate) unsafe fn class_at(address: usize) -> ClassRef {
    // SAFETY: an object starts with its class word, and keeps that class alive.
    unsafe { Class::from_word(u32::load(address, Ordering::Relaxed)) }
}

/// # Safety
/// `address` must be a reference field or element, until the next safepoint.
#[inline]
pub(crate) unsafe fn reference_cell<'a>(address: usize) -> &'a AtomicU32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }
}

fn compress(object: Option<Local<'_>>) -> u32 {
    (address_of(object) >> object::REFERENCE_SHIFT) as u32
}

/// The unsafe accessors need `offset` to be that of a field or element of the type asked for.
/// [`Field`](crate::Field), [`KnownField`](crate::KnownField) and [`Array`](super::Array) are the safe ways.
#[expect(clippy::missing_safety_doc, reason = "stated once, above")]
impl Local<'_> {
    #[inline]
    pub fn class(self) -> ClassRef {
        // SAFETY: a handle holds an object.
        unsafe { class_at(self.address()) }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The bytes that the object takes.
    pub fn size(self) -> usize {
        let header = self.class().header();
        match self.as_array() {
            Some(array) => object::array_size(header.element_shift.into(), array.len() as u32),
            None if header.layout.has_own_size() => {
                // SAFETY: the layout has this field.
                unsafe { self.load::<u32>(object::OWN_SIZE as usize, Ordering::Relaxed) as usize }
            }
            None => header.instance_size as usize,
        }
    }

    #[inline]
    pub(crate) fn lock_word<R>(self, with: impl FnOnce(&AtomicU32) -> R) -> R {
        // SAFETY: every object has a lock word. The callers reach no safepoint in `with`.
        with(unsafe { AtomicU32::from_ptr((self.address() + object::LOCK as usize) as *mut u32) })
    }

    #[inline]
    pub unsafe fn load<T: Primitive>(self, offset: usize, order: Ordering) -> T {
        // SAFETY: the caller's promise.
        unsafe { T::load(self.address() + offset, order) }
    }

    #[inline]
    pub unsafe fn store<T: Primitive>(self, offset: usize, value: T, order: Ordering) {
        // SAFETY: the caller's promise.
        unsafe { value.store(self.address() + offset, order) }
    }

    #[inline]
    pub unsafe fn load_reference(self, cx: &Scope, offset: usize, order: Ordering) -> Option<Local<'_>> {
        // SAFETY: the caller's promise; a reference field holds null or an object.
        unsafe { cx.adopt((self.load::<u32>(offset, order) as usize) << object::REFERENCE_SHIFT) }
    }

    #[inline]
    pub unsafe fn store_reference(self, offset: usize, value: Option<Local<'_>>, order: Ordering) {
        let address = self.address() + offset;
        // SAFETY: the caller's promise.
        unsafe { reference_cell(address) }.store(compress(value), order);
        vm().heap.record_write(address);
    }

    /// A volatile compare-and-exchange (A1), which gives the witness.
    pub unsafe fn exchange_reference<'s>(
        self,
        cx: &'s Scope,
        offset: usize,
        expected: Option<Local<'_>>,
        new: Option<Local<'_>>,
    ) -> Option<Local<'s>> {
        let address = self.address() + offset;
        // SAFETY: the caller's promise.
        let cell = unsafe { reference_cell(address) };
        let witness = cell
            .compare_exchange(compress(expected), compress(new), Ordering::SeqCst, Ordering::SeqCst)
            .inspect(|_| vm().heap.record_write(address))
            .unwrap_or_else(|witness| witness);
        // SAFETY: the field held this a moment ago.
        unsafe { cx.adopt((witness as usize) << object::REFERENCE_SHIFT) }
    }

    #[inline]
    pub unsafe fn load_value(self, cx: &Scope, offset: usize, ty: BasicType, order: Ordering) -> Value<'_> {
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                BasicType::Boolean => self.load::<bool>(offset, order).into(),
                BasicType::Byte => self.load::<i8>(offset, order).into(),
                BasicType::Char => self.load::<u16>(offset, order).into(),
                BasicType::Short => self.load::<i16>(offset, order).into(),
                BasicType::Int => self.load::<i32>(offset, order).into(),
                BasicType::Long => self.load::<i64>(offset, order).into(),
                BasicType::Float => self.load::<f32>(offset, order).into(),
                BasicType::Double => self.load::<f64>(offset, order).into(),
                BasicType::Reference => self.load_reference(cx, offset, order).into(),
            }
        }
    }

    /// Narrows an int as `putfield` does, and panics if `value` is not of `ty`'s kind.
    #[inline]
    pub unsafe fn store_value(self, offset: usize, ty: BasicType, value: Value<'_>, order: Ordering) {
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                BasicType::Boolean => self.store(offset, value.int() & 1 != 0, order),
                BasicType::Byte => self.store(offset, value.int() as i8, order),
                BasicType::Char | BasicType::Short => self.store(offset, value.int() as i16, order),
                BasicType::Int => self.store(offset, value.int(), order),
                BasicType::Long => self.store(offset, value.long(), order),
                BasicType::Float => self.store(offset, value.float(), order),
                BasicType::Double => self.store(offset, value.double(), order),
                BasicType::Reference => self.store_reference(offset, value.reference(), order),
            }
        }
    }
}
