//! What Java code learns of stacks.

pub mod caller;
mod memo;
mod role;
mod trace;
mod walker;

pub use role::Role;
pub use trace::{Trace, fill_in, reserve};
