//! What the fuzz targets share.

#[path = "../../fast/launcher/src/discover.rs"]
mod discover;
#[path = "../../fast/classfile/tests/classfile/everything.rs"]
pub mod everything;
pub mod framed;
pub mod hierarchy;
mod machine;

pub use machine::with_vm;

/// A failed check ends the run, and the fuzzer keeps the input.
#[track_caller]
pub fn require<T>(outcome: Result<T, String>) -> T {
    outcome.unwrap_or_else(|failure| panic!("{failure}"))
}
