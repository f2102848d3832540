//! Objects: allocation, fields, arrays and strings.

mod access;
mod allocate;
pub mod archive;
mod array;
pub(crate) mod copy;
pub mod strings;

pub use access::Primitive;
pub(crate) use access::{class_at, reference_cell};
pub use array::Array;
