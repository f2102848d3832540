//! The suites and their generators.

mod hot_fields;
mod inlining;
mod recompilation;
pub mod strategy;

use policy::Level;
use proptest::prelude::*;
use proptest::sample::select;

use crate::Suite;

pub const SUITES: &[Suite] = &[
    Suite { name: "triggers", run: recompilation::triggers },
    Suite { name: "samples", run: recompilation::samples },
    Suite { name: "profiling", run: recompilation::profiling },
    Suite { name: "memory", run: recompilation::memory },
    Suite { name: "processors", run: recompilation::processors },
    Suite { name: "remote-info", run: recompilation::remote_info },
    Suite { name: "inline-targets", run: inlining::targets },
    Suite { name: "inline-sizes", run: inlining::sizes },
    Suite { name: "pending-pushes", run: inlining::pending_pushes },
    Suite { name: "known-methods", run: inlining::known_methods },
    Suite { name: "hot-fields", run: hot_fields::histories },
    Suite { name: "strategies", run: strategy::walks },
    Suite { name: "pass-order", run: strategy::orders },
];

fn level() -> impl Strategy<Value = Level> {
    select(&Level::ALL)
}

/// Mostly a value within one of a threshold, sometimes any up to the largest.
fn near(thresholds: &'static [u32]) -> impl Strategy<Value = u32> {
    let largest = thresholds.iter().copied().max().unwrap_or(0);
    let beside = (select(thresholds), -1..=1).prop_map(|(value, step)| value.saturating_add_signed(step));
    prop_oneof![4 => beside, 1 => 0..=largest]
}

fn rarely() -> impl Strategy<Value = bool> {
    proptest::bool::weighted(0.1)
}

fn usually() -> impl Strategy<Value = bool> {
    proptest::bool::weighted(0.8)
}
