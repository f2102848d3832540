//! The natives of `System` and `String` that work on any object.

use vm::Local;

use crate::export::{Unused, entry_points};

entry_points! {
    fn JVM_IHashCode(cx, object: Option<Local<'s>>) -> i32 {
        Ok(object.map_or(0, |object| cx.identity_hash(object)))
    }

    fn JVM_ArrayCopy(cx, _class: Unused, source: Local<'s>, from: i32, destination: Local<'s>, to: i32, length: i32) {
        cx.array_copy(source, from, destination, to, length)
    }

    fn JVM_InternString(cx, string: Option<Local<'s>>) -> Option<Local<'s>> {
        Ok(string.map(|string| cx.intern(string)))
    }
}
