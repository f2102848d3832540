//! When a method is compiled, and at which level.
//!
//! By default a method is interpreted for a few dozen calls, then runs in a cold body that counts and
//! profiles, then in a warm one. Samples promote that to hot, or to profiled veryHot and on to scorching.

pub mod body;
pub mod inheritance;
pub mod profiling;
pub mod remote;
pub mod sample;
pub mod trigger;

use serde::{Deserialize, Serialize};

use crate::Level;

/// **R1** Every compile has a plan.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub level: Level,
    pub profile: bool,
    pub allow_sampling: bool,
    pub may_switch_to_profiling: bool,
}

/// The plan that rules mean when they give only a level.
fn ordinary(level: Level) -> Plan {
    Plan { level, profile: false, allow_sampling: true, may_switch_to_profiling: true }
}
