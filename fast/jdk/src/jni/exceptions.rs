//! Throwing and catching.

use std::ffi::CStr;
use std::io::Write;

use vm::{ClassRef, Local};

use super::{Done, Env, OK, Object, functions};
use crate::export::ToC;
use crate::{diagnostics, exception};

functions! {
    pub fn Throw(cx, exception: Local<'s>) -> Done {
        let _pending = cx.throw_object(exception);
        Ok(Done)
    }

    pub fn ThrowNew(cx, class: ClassRef, message: Option<&'s CStr>) -> i32 {
        let _pending = cx.raise(|cx| {
            let message = message.map(|text| cx.string_from_mutf8(text.to_bytes())).transpose()?;
            cx.new_exception(class, message, None)
        });
        Ok(OK)
    }

    pub fn FatalError(_, message: &'s [u8]) {
        let reason = format!("FATAL ERROR in native method: {}", classfile::mutf8::to_string(message));
        diagnostics::say(&format!("{reason}\n"));
        diagnostics::abort(reason)
    }
}

// These four are about the pending exception, which `functions!` would set aside.

#[allow(non_snake_case)]
pub extern "C" fn ExceptionCheck(env: &Env) -> bool {
    env.thread().has_exception()
}

#[allow(non_snake_case)]
pub extern "C" fn ExceptionOccurred(env: &Env) -> Object {
    if ExceptionCheck(env) { env.thread().run(|cx| cx.peek_exception().to_c(cx)) } else { Object::NULL }
}

#[allow(non_snake_case)]
pub extern "C" fn ExceptionClear(env: &Env) {
    env.thread().run(|cx| _ = exception::take(cx));
}

#[allow(non_snake_case)]
pub extern "C" fn ExceptionDescribe(env: &Env) {
    env.thread().run(|cx| {
        if let Some(thrown) = exception::take(cx) {
            _ = write!(std::io::stderr(), "Exception in thread \"{}\" ", crate::threads::current_name(cx));
            exception::print(cx, thrown);
        }
    });
}
