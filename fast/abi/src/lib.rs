//! What the VM and its compilers agree on.
//!
//! Classes, methods, link records, root slots, profiles, the card table and all generated code
//! live in *low memory*, below 2 GiB. Their addresses fit a `u32` field, a sign-extended
//! immediate and a 32-bit displacement. Compilers never see those addresses: they name things by
//! [`Symbol`], and installation fills them in.

#![forbid(unsafe_code)]

pub mod body;
pub mod call;
pub mod class;
pub mod frame;
pub mod ids;
pub mod link;
pub mod method;
pub mod object;
pub mod profile;
pub mod question;
pub mod runtime;
mod symbol;
mod target;
pub mod thread;

pub use classfile::{BasicType, Kind};
pub use symbol::{ClassId, MethodId, ObjectId, Relocation, RelocationKind, Symbol};
pub use target::{Isa, Target, X64Level};

/// Declares the byte offsets of a `repr(C)` record's fields, for generated code.
macro_rules! offsets {
    ($record:ty { $($name:ident = $($field:ident).+),* $(,)? }) => {
        $(pub const $name: i32 = std::mem::offset_of!($record, $($field).+) as i32;)*
    };
}
pub(crate) use offsets;
