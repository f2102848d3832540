//! When a method is compiled, at which level, and with what instrumentation.
//!
//! A [`Trigger`] or a [`Sample`] yields a [`Plan`]; [`NewBody`] says how the body compiled to that plan asks
//! for its successor; [`Speculation`] says what a compile may gamble on; [`Waiting`] orders the queue.

mod body;
mod inheritance;
mod memory;
mod profiling;
mod remote;
mod sample;
mod trigger;

pub use body::{BodyPlan, NewBody, Profiler};
pub use inheritance::{HeadStart, Recheck, Shortlist, Standing};
pub use memory::{Occupancy, Overflow, Sweep, Tenant};
pub use profiling::{Cloning, Instrument, Instrumentation, Switch, SwitchReason, Switched};
pub use remote::{BodyCopy, MethodCopy, Refusal, RemoteInfo};
pub use sample::{Judgement, Sample, Sampled, Window};
use serde::{Deserialize, Serialize};
pub use trigger::{Freedom, InterpretedSample, Speculation, Trigger, Waiting};

use crate::Level;

/// R1: how one compile is to be done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub level: Level,
    pub profile: bool,
    pub allow_sampling: bool,
    pub may_switch_to_profiling: bool,
}

impl Plan {
    pub fn at(level: Level) -> Plan {
        Plan { level, profile: false, allow_sampling: true, may_switch_to_profiling: true }
    }
}
