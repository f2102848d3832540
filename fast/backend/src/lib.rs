//! From the optimizer's SSA form to machine code.

#![forbid(unsafe_code)]

mod groups;
pub mod regalloc;
