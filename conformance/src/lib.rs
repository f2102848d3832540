//! Differential suites: each runs two implementations on the same input and compares the results.
#![forbid(unsafe_code)]

pub mod encoders;
pub mod generated;
mod jars;
pub mod litmus;
pub mod programs;
pub mod rewrites;
