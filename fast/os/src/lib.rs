//! What Scorch needs from Linux, on x86-64 and ppc64le.

pub mod allocator;
pub mod barrier;
pub mod calendar;
pub mod clock;
pub mod code;
pub mod exit;
pub mod float;
mod free_ranges;
pub mod futex;
mod instruction;
pub mod limits;
pub mod low;
pub mod memory;
pub mod reserve;
pub mod signal;
pub mod stack;
pub mod sync;
pub mod unwind;

pub use memory::page_size;
