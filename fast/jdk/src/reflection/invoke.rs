//! `Method.invoke` and `Constructor.newInstance`, until the library has generated an accessor.

use abi::BasicType;
use smallvec::SmallVec;
use vm::object::Array;
use vm::{Class, KnownMethod, Local, MethodRef, Result, Scope, Value, error};

use super::members::{CONSTRUCTOR, Executable, METHOD};
use super::{boxing, method_of};
use crate::export::{entry_points, non_null};

static NEW_INVOCATION_TARGET: KnownMethod =
    KnownMethod::new("java/lang/reflect/InvocationTargetException", "<init>", "(Ljava/lang/Throwable;)V");

/// The receiver, if there is one, and the arguments as the parameters want them.
fn convert<'s>(
    cx: &'s Scope,
    receiver: Option<Local<'s>>,
    types: Option<Array<'_>>,
    arguments: Option<Local<'_>>,
) -> Result<SmallVec<[Value<'s>; 8]>> {
    let arguments = arguments.and_then(Local::as_array);
    if types.map_or(0, Array::len) != arguments.map_or(0, Array::len) {
        return Err(cx.throw(error::ILLEGAL_ARGUMENT, "wrong number of arguments"));
    }
    let mut values: SmallVec<_> = receiver.map(Value::from).into_iter().collect();
    let Some((types, arguments)) = types.zip(arguments) else { return Ok(values) };
    for index in 0..types.len() {
        let class = non_null(cx, cx.nested(|cx| types.reference(cx, index).and_then(Class::of_mirror)))?;
        let value = match (class.basic_type(), arguments.reference(cx, index)) {
            (Some(BasicType::Reference), argument) => {
                argument.is_none_or(|argument| argument.is_instance_of(class)).then_some(argument.into())
            }
            (Some(ty), Some(argument)) => boxing::unwrap(cx, argument, ty),
            _ => return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT)),
        };
        values.push(value.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "argument type mismatch"))?);
    }
    Ok(values)
}

fn call<'s>(
    cx: &'s Scope,
    (layout, executable): (&Executable, Local<'_>),
    method: MethodRef,
    receiver: Option<Local<'s>>,
    arguments: Option<Local<'_>>,
) -> Result<Value<'s>> {
    let types = layout.parameters.get(cx, executable).and_then(Local::as_array);
    let values = convert(cx, receiver, types, arguments)?;
    let result = if method.info().is_constructor() {
        method.call(cx, &values)
    } else {
        method.call_virtual(cx, &values)
    };
    result.map_err(|thrown| {
        let cause = cx.catch(thrown);
        cx.raise(|cx| NEW_INVOCATION_TARGET.construct(cx, &[cause.into()]))
    })
}

pub fn invoke<'s>(
    cx: &'s Scope,
    executable: Local<'s>,
    receiver: Option<Local<'s>>,
    arguments: Option<Local<'s>>,
) -> Result<Option<Local<'s>>> {
    let method = method_of(cx, executable)?;
    method.class().initialize(cx)?;
    let receiver = (!method.flags().is_static()).then(|| non_null(cx, receiver)).transpose()?;
    if receiver.is_some_and(|receiver| !receiver.is_instance_of(method.class())) {
        return Err(cx.throw(error::ILLEGAL_ARGUMENT, "object is not an instance of declaring class"));
    }
    let result = call(cx, (&METHOD, executable), method, receiver, arguments)?;
    boxing::wrap(cx, method.info().result(), result)
}

pub fn construct<'s>(
    cx: &'s Scope,
    executable: Local<'s>,
    arguments: Option<Local<'s>>,
) -> Result<Local<'s>> {
    let constructor = method_of(cx, executable)?;
    let object = crate::jni::allocate(cx, constructor.class())?;
    call(cx, (&CONSTRUCTOR, executable), constructor, Some(object), arguments).map(|_| object)
}

entry_points! {
    fn JVM_InvokeMethod(cx, method: Local<'s>, receiver: Option<Local<'s>>, arguments: Option<Local<'s>>) -> Option<Local<'s>> {
        invoke(cx, method, receiver, arguments)
    }

    fn JVM_NewInstanceFromConstructor(cx, constructor: Local<'s>, arguments: Option<Local<'s>>) -> Local<'s> {
        construct(cx, constructor, arguments)
    }
}
