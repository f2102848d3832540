//! How C code enters the VM.
//!
//! ```text
//! entry_points! {
//!     fn JVM_InternString(cx, string: Local<'s>) -> Local<'s> { Ok(cx.intern(string)) }
//! }
//! ```
//!
//! defines the exported C function `jstring JVM_InternString(JNIEnv *, jstring)`. The body runs in a scope
//! `cx: &'s Scope` and gives a `Result`. On `Err` the exception stays pending and C gets a zero. Parameters
//! are [`FromC`] and results are [`ToC`].

use std::ffi::CStr;

use vm::object::Array;
use vm::{Class, ClassRef, Local, Result, Scope, Thread, error};

use crate::c::Text;
use crate::jni::{Env, Object};

pub trait FromC<'s>: Sized {
    type C;

    /// # Safety
    /// `value` must be what the JNI specification demands of such a parameter.
    unsafe fn from_c(cx: &'s Scope, value: Self::C) -> Result<Self>;
}

pub trait ToC {
    type C;
    /// What C gets with an exception.
    const FAILED: Self::C;

    fn to_c(self, cx: &Scope) -> Self::C;
}

/// A parameter that the function has no use for, such as a static method's class.
pub struct Unused;

macro_rules! unchanged {
    ($($(@$generic:ident)? $type:ty = $failed:expr),*) => {
        $(impl<$($generic)?> FromC<'_> for $type {
            type C = Self;

            #[inline]
            unsafe fn from_c(_: &Scope, value: Self) -> Result<Self> {
                Ok(value)
            }
        }

        impl<$($generic)?> ToC for $type {
            type C = Self;
            const FAILED: Self = $failed;

            #[inline]
            fn to_c(self, _: &Scope) -> Self {
                self
            }
        })*
    };
}

unchanged!(() = (), i8 = 0, u8 = 0, i16 = 0, u16 = 0, i32 = 0, i64 = 0, u64 = 0, usize = 0, f32 = 0.0, f64 = 0.0,
    Object = Object::NULL, @T *const T = std::ptr::null(), @T *mut T = std::ptr::null_mut());

macro_rules! parameters {
    ($($(#[$doc:meta])* $type:ty, |$cx:pat_param, $value:ident: $c:ty| $convert:expr;)*) => {
        $($(#[$doc])*
        impl<'s> FromC<'s> for $type {
            type C = $c;

            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn from_c($cx: &'s Scope, $value: $c) -> Result<Self> {
                // SAFETY: the caller's promise.
                unsafe { $convert }
            }
        })*
    };
}

parameters! {
    Unused, |_, _value: usize| Ok(Unused);
    bool, |_, value: u8| Ok(value != 0);
    Option<&'s CStr>, |_, text: Text<'static>| Ok(text.get());
    /// A C string, empty for null.
    &'s [u8], |_, text: Text<'static>| Ok(text.bytes());
    Option<Local<'s>>, |cx, object: Object| Ok(object.get(cx));
    /// This and the following throw `NullPointerException` for null.
    Local<'s>, |cx, object: Object| non_null(cx, object.get(cx));
    Array<'s>, |cx, object: Object| array(cx, Local::from_c(cx, object)?);
    ClassRef, |cx, object: Object| class(cx, Local::from_c(cx, object)?);
    Option<ClassRef>, |cx, object: Object| object.get(cx).map(|mirror| class(cx, mirror)).transpose();
}

#[inline]
pub fn non_null<T>(cx: &Scope, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| cx.throw_plain(error::NULL_POINTER))
}

#[inline]
pub fn array<'s>(cx: &Scope, object: Local<'s>) -> Result<Array<'s>> {
    object.as_array().ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Argument is not an array"))
}

#[inline]
pub fn class(cx: &Scope, mirror: Local<'_>) -> Result<ClassRef> {
    Class::of_mirror(mirror).ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Argument is not a class"))
}

impl ToC for bool {
    type C = u8;
    const FAILED: u8 = 0;

    #[inline]
    fn to_c(self, _: &Scope) -> u8 {
        self.into()
    }
}

/// A Rust value that stands for an object.
pub trait Referent {
    /// Where the object is until the next safepoint.
    fn object_address(self, cx: &Scope) -> usize;
}

impl Referent for Local<'_> {
    #[inline]
    fn object_address(self, _: &Scope) -> usize {
        self.address()
    }
}

impl Referent for Array<'_> {
    #[inline]
    fn object_address(self, _: &Scope) -> usize {
        self.address()
    }
}

impl Referent for ClassRef {
    #[inline]
    fn object_address(self, cx: &Scope) -> usize {
        self.mirror(cx).address()
    }
}

impl<T: Referent> Referent for Option<T> {
    #[inline]
    fn object_address(self, cx: &Scope) -> usize {
        self.map_or(0, |object| object.object_address(cx))
    }
}

impl<T: Referent> ToC for T {
    type C = Object;
    const FAILED: Object = Object::NULL;

    #[inline]
    fn to_c(self, cx: &Scope) -> Object {
        Env::of(cx.thread()).new_local(self.object_address(cx))
    }
}

/// Runs `body` in the VM, for a thread that is in native code. An exception that is pending waits meanwhile, and
/// stays unless there is a new one: JNI forbids most calls then, but HotSpot allows them.
#[inline]
pub fn enter<C>(env: &Env, failed: C, body: impl FnOnce(&Scope) -> Result<C>) -> C {
    env.thread().run(|cx| {
        let earlier = crate::exception::take(cx);
        let result = cx.guard(|| body(cx));
        if let Some(earlier) = earlier.filter(|_| cx.check_exception().is_ok()) {
            let _pending = cx.throw_object(earlier);
        }
        result.unwrap_or(failed)
    })
}

/// The same for a function that is passed no `JNIEnv`, but is only called by native methods.
pub fn enter_without_env<C>(failed: C, body: impl FnOnce(&Scope) -> Result<C>) -> C {
    match Thread::current() {
        Some(thread) => enter(Env::of(thread), failed, body),
        None => failed,
    }
}

/// Defines C functions that take a `JNIEnv *` first; see the [module](self). Each gets the leading
/// attribute, if there is one, in place of being exported.
macro_rules! entry_points {
    (#![$attribute:meta] $(
        $(#[$doc:meta])*
        $visibility:vis fn $name:ident $(<$generic:ident: $bound:path>)?
            ($cx:pat_param $(, $parameter:ident: $type:ty)* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        $($(#[$doc])*
        #[$attribute]
        #[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::needless_lifetimes, unused_parens)]
        $visibility unsafe extern "C" fn $name<'s $(, $generic: $bound)?>(
            env: &$crate::jni::Env
            $(, $parameter: <$type as $crate::export::FromC<'s>>::C)*
        ) -> <($($result)?) as $crate::export::ToC>::C {
            #[inline(always)]
            fn body<'s $(, $generic: $bound)?>(
                $cx: &'s ::vm::Scope $(, $parameter: $type)*
            ) -> ::vm::Result<($($result)?)> $body

            $crate::export::enter(env, <($($result)?) as $crate::export::ToC>::FAILED, |cx| {
                // SAFETY: C code keeps to the function's contract.
                $(let $parameter = unsafe { $crate::export::FromC::from_c(cx, $parameter) }?;)*
                Ok($crate::export::ToC::to_c(body::<$($generic)?>(cx $(, $parameter)*)?, cx))
            })
        })*
    };
    ($($functions:tt)*) => {
        $crate::export::entry_points! { #![unsafe(no_mangle)] $($functions)* }
    };
}
pub(crate) use entry_points;

/// Exports functions that libjava must find to load, though it never calls them: their parameters differ between
/// releases, so the VM binds their native methods itself.
macro_rules! bound_by_the_vm {
    ($($name:ident)*) => {
        $crate::export::entry_points! {
            $(fn $name(cx) {
                Err(cx.throw(::vm::error::INTERNAL, concat!(stringify!($name), " is not to be called from C")))
            })*
        }
    };
}
pub(crate) use bound_by_the_vm;
