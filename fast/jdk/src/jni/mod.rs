//! The Java Native Interface.

mod arrays;
mod calls;
mod classes;
mod env;
mod exceptions;
mod fields;
mod invocation;
mod objects;
mod references;
mod strings;
mod table;

pub use env::{Env, Object};
pub use invocation::{JAVA_VM, JavaVm};
pub use objects::{allocate, new_direct_buffer};
use vm::{Scope, Value};

use crate::export::ToC;
use crate::release::{Release, release};

pub const OK: i32 = 0;
pub const FAILED: i32 = -1;

/// From 9 on, a version of JNI is that of the JDK that changed it, in the upper half.
fn newest_version() -> i32 {
    match release() {
        Release::Jdk17 => 10 << 16,
        Release::Jdk21 => 21 << 16,
        Release::Jdk25 => 24 << 16,
    }
}

pub fn supports_version(version: i32) -> bool {
    let parts = (version >> 16, version & 0xffff);
    matches!(parts, (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19..=21 | 24, 0)) && version <= newest_version()
}

/// Defines members of the function table, as [`entry_points`](crate::export::entry_points) does exports.
macro_rules! functions {
    ($($functions:tt)*) => {
        $crate::export::entry_points! { #![allow(non_snake_case)] $($functions)* }
    };
}
use functions;

/// The result of a function that answers [`OK`], or [`FAILED`] with an exception.
struct Done;

impl ToC for Done {
    type C = i32;
    const FAILED: i32 = FAILED;

    fn to_c(self, _: &Scope) -> i32 {
        OK
    }
}

/// A class of C register. Ids know their types, so one function serves all types that travel alike.
trait Register: Copy + ToC<C = Self> + for<'s> crate::export::FromC<'s, C = Self> {
    /// From the layout of [`Value::bits`].
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;

    #[inline]
    fn of(cx: &Scope, value: Value<'_>) -> Self {
        Self::from_bits(match value {
            Value::Reference(object) => object.to_c(cx).0.expose_provenance() as u64,
            primitive => primitive.bits(),
        })
    }
}

macro_rules! registers {
    ($($type:ty: $from:expr, $to:expr;)*) => {
        $(impl Register for $type {
            #[inline]
            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }

            #[inline]
            fn bits(self) -> u64 {
                $to(self)
            }
        })*
    };
}

registers! {
    u64: u64::from, u64::from;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    f64: f64::from_bits, f64::to_bits;
}

/// The value of a `jvalue`, or of a register, of which only the low part that `ty` takes is defined.
///
/// # Safety
/// A reference must be a valid `jobject`.
#[inline]
pub unsafe fn value_of(cx: &Scope, ty: abi::BasicType, bits: u64) -> Value<'_> {
    use abi::BasicType::*;
    match ty {
        Boolean => (bits as u8 != 0).into(),
        Byte => (bits as i8).into(),
        Char => (bits as u16).into(),
        Short => (bits as i16).into(),
        Int => (bits as i32).into(),
        Long => (bits as i64).into(),
        Float => f32::from_bits(bits as u32).into(),
        Double => f64::from_bits(bits).into(),
        // SAFETY: the caller's promise.
        Reference => unsafe { Object(std::ptr::with_exposed_provenance_mut(bits as usize)).get(cx) }.into(),
    }
}

/// The `jboolean *isCopy` of the functions that hand out elements.
struct IsCopy(*mut u8);

impl crate::export::FromC<'_> for IsCopy {
    type C = *mut u8;

    unsafe fn from_c(_: &Scope, answer: *mut u8) -> vm::Result<Self> {
        Ok(Self(answer))
    }
}

impl IsCopy {
    fn answer(self, is_copy: bool) {
        // SAFETY: the pointer is null or the caller's variable.
        if let Some(answer) = unsafe { self.0.as_mut() } {
            *answer = is_copy.into();
        }
    }

    /// A copy for C to hold, with a zero after it.
    fn copy<T: Copy + Default>(self, cx: &Scope, items: &[T]) -> vm::Result<*mut T> {
        let copy = crate::c::allocate_copy(items);
        self.answer(true);
        if copy.is_null() { Err(cx.throw(vm::error::OUT_OF_MEMORY, "C heap space")) } else { Ok(copy) }
    }
}

/// The `length` items at `start`, which may be null if there are none.
///
/// # Safety
/// That many must be there for `'a`.
pub unsafe fn items<'a, T>(start: *const T, length: i32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if length > 0 { unsafe { std::slice::from_raw_parts(start, length as usize) } } else { &[] }
}

/// `start..start + count`, if that lies within `length`.
fn region(start: i32, count: i32, length: usize) -> Option<std::ops::Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    (start + count <= length).then_some(start..start + count)
}
