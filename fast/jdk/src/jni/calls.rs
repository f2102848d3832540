//! Calls into Java. A `jmethodID` is the method's address.

use std::ffi::CStr;

use abi::BasicType;
use classfile::{descriptor, mutf8};
use smallvec::SmallVec;
use vm::{ClassRef, Local, Method, MethodRef, Result, Scope, Value, error};

use super::objects::allocate;
use super::{Register, functions, value_of};
use crate::c::variadic::{self, VaList, variadic};
use crate::export::{FromC, Unused, non_null};

impl FromC<'_> for MethodRef {
    type C = Option<MethodRef>;

    #[inline]
    unsafe fn from_c(cx: &Scope, method: Self::C) -> Result<Self> {
        non_null(cx, method)
    }
}

/// A call's arguments, which only C can supply.
pub enum Passed {
    List(variadic::Reader),
    Array(*const u64),
}

/// [`Passed`] as a `va_list`.
pub struct List(Passed);
/// [`Passed`] as `jvalue`s.
pub struct Values(Passed);

impl FromC<'_> for List {
    type C = VaList;

    unsafe fn from_c(_: &Scope, list: VaList) -> Result<Self> {
        Ok(Self(Passed::List(list.reader())))
    }
}

impl FromC<'_> for Values {
    type C = *const u64;

    unsafe fn from_c(_: &Scope, values: *const u64) -> Result<Self> {
        Ok(Self(Passed::Array(values)))
    }
}

impl Passed {
    /// Gives `call` the receiver, if there is one, and then `method`'s arguments.
    #[inline(always)]
    fn pass<'s, R: Register>(
        mut self,
        cx: &'s Scope,
        (method, receiver): (&Method, Option<Local<'s>>),
        call: impl FnOnce(&[Value<'s>]) -> Result<Value<'s>>,
    ) -> Result<R> {
        let mut values = SmallVec::<[Value<'s>; 8]>::new();
        receiver.into_iter().for_each(|receiver| values.push(receiver.into()));
        for parameter in descriptor::parameters(method.descriptor()) {
            // SAFETY: JNI demands that the arguments suit the method.
            values.push(unsafe { self.next(cx, parameter.basic_type) });
        }
        call(&values).map(|result| R::of(cx, result))
    }

    #[inline]
    unsafe fn next<'s>(&mut self, cx: &'s Scope, ty: BasicType) -> Value<'s> {
        // SAFETY: the caller knows that an argument of this type comes next.
        unsafe {
            match self {
                // C promotes a variable argument to a double.
                Self::List(list) if ty == BasicType::Float => (f64::from_bits(list.next(true)) as f32).into(),
                Self::List(list) => value_of(cx, ty, list.next(ty == BasicType::Double)),
                Self::Array(values) => {
                    *values = values.add(1);
                    value_of(cx, ty, values.sub(1).read())
                }
            }
        }
    }
}

fn call_virtual<R: Register>(
    cx: &Scope,
    receiver: Local<'_>,
    method: MethodRef,
    passed: Passed,
) -> Result<R> {
    passed.pass(cx, (method, Some(receiver)), |values| method.call_virtual(cx, values))
}

fn call_exactly<R: Register>(
    cx: &Scope,
    receiver: Option<Local<'_>>,
    method: MethodRef,
    passed: Passed,
) -> Result<R> {
    passed.pass(cx, (method, receiver), |values| method.call(cx, values))
}

fn call_static<R: Register>(cx: &Scope, method: MethodRef, passed: Passed) -> Result<R> {
    method.class().initialize(cx)?;
    call_exactly(cx, None, method, passed)
}

fn construct(cx: &Scope, class: ClassRef, constructor: MethodRef, passed: Passed) -> Result<Local<'_>> {
    let object = allocate(cx, class)?;
    call_exactly::<u64>(cx, Some(object), constructor, passed).map(|_| object)
}

fn method_id(
    cx: &Scope,
    class: ClassRef,
    name: &[u8],
    descriptor: &[u8],
    is_static: bool,
) -> Result<*const Method> {
    class.initialize(cx)?;
    let method = match name {
        b"<init>" | b"<clinit>" => class.find_method(name, descriptor),
        _ => class.lookup_method(name, descriptor),
    };
    let missing = || {
        let text =
            [if is_static { &b"static "[..] } else { b"" }, &class.descriptor(), b".", name, descriptor]
                .concat();
        cx.throw(error::NO_SUCH_METHOD, mutf8::to_string(&text))
    };
    method
        .filter(|method| method.flags().is_static() == is_static)
        .map(|method| std::ptr::from_ref(method.original()))
        .ok_or_else(missing)
}

functions! {
    pub fn GetMethodID(cx, class: ClassRef, name: Option<&'s CStr>, descriptor: &'s [u8]) -> *const Method {
        method_id(cx, class, name.unwrap_or(c"<init>").to_bytes(), descriptor, false)
    }

    pub fn GetStaticMethodID(cx, class: ClassRef, name: &'s [u8], descriptor: &'s [u8]) -> *const Method {
        method_id(cx, class, name, descriptor, true)
    }

    pub fn FromReflectedMethod(cx, reflected: Local<'s>) -> *const Method {
        let method = crate::reflection::method_of(cx, reflected)?;
        method.class().initialize(cx).map(|()| std::ptr::from_ref(method))
    }

    pub fn ToReflectedMethod(cx, _class: Unused, method: MethodRef) -> Local<'s> {
        crate::reflection::new_executable(cx, method)
    }

    pub fn CallMethodV<R: Register>(cx, receiver: Local<'s>, method: MethodRef, list: List) -> R {
        call_virtual(cx, receiver, method, list.0)
    }

    pub fn CallMethodA<R: Register>(cx, receiver: Local<'s>, method: MethodRef, values: Values) -> R {
        call_virtual(cx, receiver, method, values.0)
    }

    pub fn CallNonvirtualMethodV<R: Register>(cx, receiver: Local<'s>, _class: Unused, method: MethodRef, list: List) -> R {
        call_exactly(cx, Some(receiver), method, list.0)
    }

    pub fn CallNonvirtualMethodA<R: Register>(
        cx, receiver: Local<'s>, _class: Unused, method: MethodRef, values: Values
    ) -> R {
        call_exactly(cx, Some(receiver), method, values.0)
    }

    pub fn CallStaticMethodV<R: Register>(cx, _class: Unused, method: MethodRef, list: List) -> R {
        call_static(cx, method, list.0)
    }

    pub fn CallStaticMethodA<R: Register>(cx, _class: Unused, method: MethodRef, values: Values) -> R {
        call_static(cx, method, values.0)
    }

    pub fn NewObjectV(cx, class: ClassRef, constructor: MethodRef, list: List) -> Local<'s> {
        construct(cx, class, constructor, list.0)
    }

    pub fn NewObjectA(cx, class: ClassRef, constructor: MethodRef, values: Values) -> Local<'s> {
        construct(cx, class, constructor, values.0)
    }
}

variadic!(pub fn CallMethod<R: Register>(3, ...) => CallMethodV::<R>);
variadic!(pub fn CallNonvirtualMethod<R: Register>(4, ...) => CallNonvirtualMethodV::<R>);
variadic!(pub fn CallStaticMethod<R: Register>(3, ...) => CallStaticMethodV::<R>);
variadic!(pub fn NewObject(3, ...) => NewObjectV);
