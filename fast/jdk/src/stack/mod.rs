//! What Java code learns of stacks.

pub mod caller;
mod trace;
mod walker;

pub use trace::{Trace, fill_in};
