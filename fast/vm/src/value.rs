//! Java values in Rust.

use abi::Kind;

use crate::handle::address_of;
use crate::{Local, Scope};

/// An argument or a result. Booleans, bytes, chars and shorts are ints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'s> {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Local<'s>>),
}

macro_rules! conversions {
    ($($ty:ty => $variant:ident),*) => {
        $(impl<'s> From<$ty> for Value<'s> {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}

conversions!(bool => Int, i8 => Int, u16 => Int, i16 => Int, i32 => Int, i64 => Long, f32 => Float,
    f64 => Double, Local<'s> => Reference, Option<Local<'s>> => Reference);

impl From<()> for Value<'_> {
    fn from((): ()) -> Self {
        Self::Void
    }
}

macro_rules! accessors {
    ($($name:ident $variant:ident $ty:ty),*) => {
        $(/// # Panics
        /// If the value is of another kind.
        #[inline]
        pub fn $name(self) -> $ty {
            match self {
                Self::$variant(value) => value,
                other => panic!("{other:?} is no {}", stringify!($name)),
            }
        })*
    };
}

impl<'s> Value<'s> {
    pub const NULL: Self = Self::Reference(None);

    accessors!(int Int i32, long Long i64, float Float f32, double Double f64,
        reference Reference Option<Local<'s>>);

    pub fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Void => return None,
            Self::Int(_) => Kind::Int,
            Self::Long(_) => Kind::Long,
            Self::Float(_) => Kind::Float,
            Self::Double(_) => Kind::Double,
            Self::Reference(_) => Kind::Reference,
        })
    }

    /// As in a register or a frame slot. A reference's bits hold until the next safepoint.
    #[inline]
    pub fn bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => i64::from(value) as u64,
            Self::Long(value) => value as u64,
            Self::Float(value) => value.to_bits().into(),
            Self::Double(value) => value.to_bits(),
            Self::Reference(object) => address_of(object) as u64,
        }
    }

    /// # Safety
    /// A reference's bits must be 0 or where an object is now.
    #[inline]
    pub unsafe fn from_bits(cx: &'s Scope, kind: Option<Kind>, bits: u64) -> Self {
        match kind {
            None => Self::Void,
            Some(Kind::Int) => Self::Int(bits as i32),
            Some(Kind::Long) => Self::Long(bits as i64),
            Some(Kind::Float) => Self::Float(f32::from_bits(bits as u32)),
            Some(Kind::Double) => Self::Double(f64::from_bits(bits)),
            // SAFETY: the caller's promise.
            Some(Kind::Reference) => Self::Reference(unsafe { cx.adopt(bits as usize) }),
        }
    }
}
