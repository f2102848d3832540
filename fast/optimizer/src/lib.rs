//! The optimizing compiler's front and middle: bytecode to IR, the inliner and the passes.

#![forbid(unsafe_code)]
pub mod fold;
pub mod passes;
