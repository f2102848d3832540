//! What Java code learns of stacks.

pub mod caller;
mod frame_info;
mod memo;
mod role;
mod trace;
pub mod walker;

pub use role::Role;
pub use trace::{Trace, fill_in, reserve};
