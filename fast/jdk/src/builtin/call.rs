//! Plain Rust functions as native methods. A function takes a scope and then the method's arguments, the
//! receiver first. It may leave out the last ones.

use vm::object::Array;
use vm::{Arguments, ClassRef, Local, Result, Scope, Value};

use crate::export::{self, Unused};

pub type Function = for<'s> fn(&'s Scope, Arguments<'s>) -> Result<Value<'s>>;

/// The function that goes with a method's name.
macro_rules! natives {
    ($name:expr; $($pattern:pat => $function:expr,)*) => {
        match $name {
            $($pattern => {
                let function: $crate::builtin::Function = |cx, arguments| {
                    // SAFETY: the function's parameters are those of the JDK's method of this name.
                    unsafe { $crate::builtin::Callable::call($function, cx, arguments) }
                };
                Some(function)
            })*
            _ => None,
        }
    };
}
pub(crate) use natives;

pub trait Parameter<'s>: Sized {
    const SLOTS: usize = 1;

    /// # Safety
    /// The argument in this local must be of the type's kind.
    unsafe fn take(cx: &'s Scope, arguments: Arguments<'s>, local: usize) -> Result<Self>;
}

macro_rules! primitives {
    ($($type:ty, $slots:literal, |$bits:ident| $convert:expr;)*) => {
        $(impl Parameter<'_> for $type {
            const SLOTS: usize = $slots;

            #[inline]
            unsafe fn take(_: &Scope, arguments: Arguments<'_>, local: usize) -> Result<Self> {
                let $bits = arguments.bits(local);
                Ok($convert)
            }
        })*
    };
}

primitives! {
    Unused, 1, |_bits| Unused;
    bool, 1, |bits| bits as u8 != 0;
    i8, 1, |bits| bits as i8;
    i16, 1, |bits| bits as i16;
    u16, 1, |bits| bits as u16;
    i32, 1, |bits| bits as i32;
    i64, 2, |bits| bits as i64;
    f32, 1, |bits| f32::from_bits(bits as u32);
    f64, 2, |bits| f64::from_bits(bits);
}

macro_rules! references {
    ($($type:ty, |$cx:pat_param, $object:ident| $convert:expr;)*) => {
        $(impl<'s> Parameter<'s> for $type {
            #[inline]
            unsafe fn take($cx: &'s Scope, arguments: Arguments<'s>, local: usize) -> Result<Self> {
                // SAFETY: the caller's promise.
                let $object = unsafe { arguments.reference(local) };
                $convert
            }
        })*
    };
}

references! {
    Option<Local<'s>>, |_, object| Ok(object);
    Local<'s>, |cx, object| export::non_null(cx, object);
    Array<'s>, |cx, object| export::array(cx, export::non_null(cx, object)?);
    ClassRef, |cx, object| export::class(cx, export::non_null(cx, object)?);
    Option<ClassRef>, |cx, object| object.map(|mirror| export::class(cx, mirror)).transpose();
}

pub trait Outcome<'s> {
    fn into_value(self, cx: &'s Scope) -> Value<'s>;
}

macro_rules! outcomes {
    ($($($type:ty),+ => |$cx:pat_param, $value:ident| $convert:expr;)*) => {
        $($(impl<'s> Outcome<'s> for $type {
            #[inline]
            fn into_value(self, $cx: &'s Scope) -> Value<'s> {
                let $value = self;
                $convert.into()
            }
        })+)*
    };
}

outcomes! {
    (), bool, i8, i16, u16, i32, i64, f32, f64, Local<'s>, Option<Local<'s>>, Array<'s> => |_, value| value;
    Option<Array<'s>> => |_, array| array.map(|array| *array);
    ClassRef => |cx, class| class.mirror(cx);
    Option<ClassRef> => |cx, class| class.map(|class| class.mirror(cx));
}

pub trait Callable<'s, Parameters> {
    /// # Safety
    /// The arguments must be of the parameters' kinds.
    unsafe fn call(self, cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>>;
}

macro_rules! callables {
    ($(($($parameter:ident)*))*) => {
        $(impl<'s, R: Outcome<'s>, $($parameter: Parameter<'s>,)* Body> Callable<'s, ($($parameter,)*)> for Body
        where
            Body: FnOnce(&'s Scope $(, $parameter)*) -> Result<R>,
        {
            #[inline(always)]
            #[allow(unused_variables, unused_mut)]
            unsafe fn call(self, cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
                let mut next = 0;
                let outcome = self(cx $(, {
                    next += $parameter::SLOTS;
                    // SAFETY: the caller's promise.
                    unsafe { $parameter::take(cx, arguments, next - $parameter::SLOTS) }?
                })*);
                outcome.map(|outcome| outcome.into_value(cx))
            }
        })*
    };
}

callables!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H));
