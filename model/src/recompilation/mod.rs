//! When a method is compiled, and at which level.
//!
//! By default a method is interpreted for a few dozen calls, then runs in a cold body that counts and
//! profiles, then in a warm one. Samples promote that to hot, or to profiled veryHot and on to scorching.

pub mod body;
pub mod inheritance;
pub mod memory;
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

/// **R2** Besides its next level, its losses (R34) and its profile slots (P1), a method's info holds this.
#[derive(Debug, PartialEq)]
pub struct Career {
    pub never_interpreted: bool,
    pub timestamp: u64,
    pub samples: u64,
    pub assuming_bodies: u64,
}

/// **R5** The first compile makes it. The method cannot have run yet if its `count` is 0.
pub fn career(count: u64, elapsed_milliseconds: u64) -> Career {
    Career {
        never_interpreted: count == 0,
        timestamp: elapsed_milliseconds.min(65535),
        samples: 1,
        assuming_bodies: 0,
    }
}

/// The plan that rules mean when they give only a level.
fn ordinary(level: Level) -> Plan {
    Plan { level, profile: false, allow_sampling: true, may_switch_to_profiling: true }
}
