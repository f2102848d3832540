//! What `Class`, `ClassLoader` and `Module` ask of the VM.

mod loading;
mod modules;
mod nesting;
mod properties;

pub use loading::define;
pub use nesting::modifiers;
pub use properties::{access_flags, name};

/// A name of a class or package with slashes for its dots.
pub fn internal_name(cx: &vm::Scope, string: vm::Local<'_>) -> Vec<u8> {
    let mut name = cx.mutf8_of(string);
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    name
}
