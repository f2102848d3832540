//! What asks for a compile, other than samples in compiled code (R22, R23, R33 to R35, R40), what that compile
//! may gamble on (R34, R41), and its place in the queue (R42).

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::{Decision, Level, Settings};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Trigger {
    /// R22: an interpreted method's count ran out.
    First,
    /// R33: a counting or profiling body's count ran out.
    Count { next_level: Option<Level> },
    /// R40: a count ran out at a back edge of a frame that is not optimized.
    Loop { next_level: Option<Level> },
    /// R34, R41: a body was invalidated, and its method has since run long enough without it.
    Lost { plan: Plan },
    /// R35: a compile failed. `running` is the level of the body that the method still has.
    Failed { plan: Plan, running: Option<Level> },
}

impl Decision for Trigger {
    const NAME: &'static str = "trigger";
    type Outcome = Option<Plan>;

    fn decide(&self, settings: &Settings) -> Option<Plan> {
        let tiers = &settings.tiers;
        match *self {
            Trigger::First => Some(Plan::at(tiers.opt_level.unwrap_or(tiers.first_level))),
            Trigger::Count { next_level } => next_level.map(Plan::at),
            Trigger::Loop { .. } if tiers.disable_loop_entry => None,
            Trigger::Loop { next_level } => {
                let level = tiers.opt_level.or(next_level.map(|level| level.max(tiers.loop_level)));
                let plan =
                    |level| Plan { allow_sampling: false, may_switch_to_profiling: false, ..Plan::at(level) };
                level.filter(|&level| level > Level::Cold).map(plan)
            }
            Trigger::Lost { plan } => {
                Some(Plan { profile: plan.profile && !tiers.disable_profiling, ..plan })
            }
            Trigger::Failed { plan, running } => {
                let retry =
                    plan.level > Level::Hot && running < Some(Level::Hot) && tiers.opt_level.is_none();
                retry.then_some(Plan {
                    allow_sampling: false,
                    may_switch_to_profiling: false,
                    ..Plan::at(Level::Hot)
                })
            }
        }
    }
}

/// R23: a sample in a method that has no code yet. The outcome is its new count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct InterpretedSample {
    pub count: u32,
    pub has_loops: bool,
    pub starting_up: bool,
}

impl Decision for InterpretedSample {
    const NAME: &'static str = "interpretedSample";
    type Outcome = u32;

    fn decide(&self, settings: &Settings) -> u32 {
        let (small, divisor) = if self.starting_up { (3000, 64) } else { (300, 16) };
        match self.count {
            count if !settings.tiers.sample_interpreter => count,
            count if count <= small => count / divisor,
            count if self.has_loops => count / 16,
            count => count,
        }
    }
}

/// How often a method's optimized bodies have been thrown away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speculation {
    /// Because an assumption broke.
    pub invalidations: u32,
    /// Because a speculation failed.
    pub deoptimizations: u32,
    /// Because an inlined method was redefined.
    pub redefinitions: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Freedom {
    /// The code may rely on the classes loaded so far and on the targets of call sites.
    pub may_assume: bool,
    /// The code may speculate wherever no speculation of the same kind has failed.
    pub may_speculate: bool,
    /// The code may leave a redefinition to deoptimization, rather than guard each inlined call.
    pub may_omit_redefinition_guards: bool,
}

impl Decision for Speculation {
    const NAME: &'static str = "speculation";
    type Outcome = Freedom;

    fn decide(&self, settings: &Settings) -> Freedom {
        Freedom {
            may_assume: self.invalidations < settings.tiers.max_invalidations,
            may_speculate: self.deoptimizations < settings.tiers.max_deoptimizations,
            may_omit_redefinition_guards: self.redefinitions < settings.tiers.max_redefinitions,
        }
    }
}

/// R42: a request in the compile queue. The outcome is its priority, and the highest goes first.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Waiting {
    /// How often the method has asked while waiting, the first time included.
    pub requests: u32,
    /// The method has no optimized body.
    pub unoptimized: bool,
    /// Its bytes of bytecode.
    pub size: u32,
}

impl Decision for Waiting {
    const NAME: &'static str = "priority";
    type Outcome = u64;

    fn decide(&self, _: &Settings) -> u64 {
        let gain = u64::from(self.requests) << if self.unoptimized { 20 } else { 18 };
        gain / (u64::from(self.size) + 1024)
    }
}
