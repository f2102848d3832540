//! Throwing and catching.

use std::ffi::CStr;

use vm::{ClassRef, Local};

use super::{Done, OK, functions};

functions! {
    pub fn Throw(cx, exception: Local<'s>) -> Done {
        let _pending = cx.throw_object(exception);
        Ok(Done)
    }

    pub fn ThrowNew(cx, class: ClassRef, message: Option<&'s CStr>) -> i32 {
        crate::exception::take(cx);
        let _pending = cx.raise(|cx| {
            let message = message.map(|text| cx.string_from_mutf8(text.to_bytes())).transpose()?;
            cx.new_exception(class, message, None)
        });
        Ok(OK)
    }

    pub fn ExceptionOccurred(cx) -> Option<Local<'s>> {
        Ok(cx.peek_exception())
    }

    pub fn ExceptionCheck(cx) -> bool {
        Ok(cx.check_exception().is_err())
    }

    pub fn ExceptionClear(cx) {
        crate::exception::take(cx);
        Ok(())
    }

    pub fn ExceptionDescribe(cx) {
        if let Some(exception) = crate::exception::take(cx) {
            eprint!("Exception in thread \"{}\" ", crate::threads::current_name(cx));
            crate::exception::print(cx, exception);
        }
        Ok(())
    }

    pub fn FatalError(_, message: &'s [u8]) {
        println!("FATAL ERROR in native method: {}", classfile::mutf8::to_string(message));
        std::process::abort()
    }
}
