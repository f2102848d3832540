//! The natives of `java.lang.Object`, which the VM binds itself.

use std::time::Duration;

use vm::known::CLONEABLE;
use vm::{Arguments, Local, MethodRef, Native, Result, Scope, Value, error};

pub fn find(method: MethodRef) -> Option<Native> {
    if method.class().superclass().is_some() {
        return None;
    }
    Some(match method.name() {
        b"getClass" => Native::new(|cx, arguments| Ok(this(arguments).class().mirror(cx).into())),
        b"hashCode" => Native::new(|cx, arguments| Ok(cx.identity_hash(this(arguments)).into())),
        b"clone" => Native::new(clone),
        b"notify" => Native::new(|cx, arguments| cx.notify(this(arguments), false).map(Value::from)),
        b"notifyAll" => Native::new(|cx, arguments| cx.notify(this(arguments), true).map(Value::from)),
        b"wait" | b"wait0" => Native::new(wait),
        _ => return None,
    })
}

#[inline]
fn this(arguments: Arguments<'_>) -> Local<'_> {
    // SAFETY: all these are instance methods.
    unsafe { arguments.reference(0) }.expect("a receiver is not null")
}

fn clone<'s>(cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
    let original = this(arguments);
    if !CLONEABLE.is_supertype_of(original.class()) {
        return Err(cx.throw("java/lang/CloneNotSupportedException", original.class().to_string()));
    }
    cx.clone_object(original).map(Value::from)
}

fn wait<'s>(cx: &'s Scope, arguments: Arguments<'s>) -> Result<Value<'s>> {
    let timeout = match arguments.bits(1) as i64 {
        ..0 => return Err(cx.throw(error::ILLEGAL_ARGUMENT, "timeout value is negative")),
        0 => None,
        milliseconds => Some(Duration::from_millis(milliseconds as u64)),
    };
    cx.wait(this(arguments), timeout).map(Value::from)
}
