//! The JIT's settings and decisions.
//!
//! A decision is a function from a plain input to a plain outcome that carries its reason. Callers fill
//! in an input and hand it to [`Policy::decide`], which also writes it to the `-Xjit:vlog` file. The
//! `model` crate states each rule in words and recomputes every record of that file.
#![forbid(unsafe_code)]

pub mod atomics;
pub mod hot_fields;
pub mod inlining;
mod level;
pub mod processor;
pub mod recompilation;
mod record;
pub mod settings;
pub mod strategy;

pub use level::{Level, ProfilingMode};
pub use record::{Decision, LogSink, Policy};
pub use settings::{OptionError, Settings};
