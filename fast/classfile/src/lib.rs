//! Class files: parsing into immutable images, bytecode analysis and verification.

#![forbid(unsafe_code)]

mod types;

pub use types::{BasicType, Kind};
