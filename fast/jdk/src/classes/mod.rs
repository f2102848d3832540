//! What `Class`, `ClassLoader` and `Module` ask of the VM.

mod loading;
mod modules;
mod nesting;
mod properties;

pub use loading::{define, for_name};
pub use nesting::modifiers;
pub use properties::{access_flags, name};

/// A name of a class or package with slashes for its dots.
pub fn internal_name(cx: &vm::Scope, string: vm::Local<'_>) -> Vec<u8> {
    with_slashes(cx.mutf8_of(string))
}

fn with_slashes(mut name: Vec<u8>) -> Vec<u8> {
    name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    name
}
