//! The executable specification of Scorch's JIT.
//!
//! Each rule is stated under its id in a doc comment, above the plainest code that obeys it. The model
//! shares no code with the product. The two meet only in the JSON of the decision log, which [`replay`]
//! recomputes, so the field names here are those of the log.
//!
//! | Module | Rules | Subject |
//! |---|---|---|
//! | [`recompilation`] | R | when a method is compiled, and at which level |
//! | [`profiles`] | P | who owns a profile |
//! | [`inlining`] | I | a call's targets, guards and size limits |
//! | [`hot_fields`] | H | which fields the collector follows first |
//! | [`atomics`] | A | what atomic operations do, and how they are compiled |
//! | [`strategy`] | S | which passes run, and whether their order is sound |
//! | [`memory`] | | what threads may observe on x86-64 and POWER |
//! | [`bytecode`] | | what a method computes |
#![forbid(unsafe_code)]

pub mod atomics;
pub mod bytecode;
pub mod hot_fields;
pub mod inlining;
pub mod memory;
pub mod processor;
pub mod profiles;
pub mod reach;
pub mod recompilation;
pub mod replay;
pub mod settings;
pub mod strategy;

use serde::{Deserialize, Serialize};

/// **R1** The levels, in ascending order. Below them all is the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Cold,
    Warm,
    Hot,
    VeryHot,
    Scorching,
}

/// **R10** A body that does not profile has no mode. One that does keeps counters in its ordinary code
/// (JProfiling), or in an instrumented clone that runs in bursts (JitProfiling).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mode {
    None,
    JitProfiling,
    JProfiling,
}
