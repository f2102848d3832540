//! The events other than samples that ask for a compile, what it may gamble on, and its place in the queue.

use serde::{Deserialize, Serialize};

use super::{Plan, ordinary};
use crate::Level;
use crate::settings::Settings;

#[derive(Debug, Deserialize)]
pub enum Event {
    /// **R22** An interpreted method that has used up `count` is compiled at `optLevel`, else `firstLevel`.
    /// **R5** That is its first compile, which makes its info. **R6** Later ones use the same info.
    /// Back edges lower the count too, `backEdgesPerCall` of them as much as one call.
    First,
    /// **R33** A counting body that has used up its counter asks for its next level, and so does a profiling
    /// body after `profilingCount`. Back edges count as well as calls, so one long loop is enough.
    Count { next_level: Option<Level> },
    /// **R24, R40** If one call takes `loopCount` back edges, a second body is compiled, which the frame enters at that
    /// loop. Nothing ever replaces it, so it is not sampled and its level is at least `loopLevel`. A fixed
    /// `optLevel` overrides that; a cold body needs no such entry.
    Loop { next_level: Option<Level> },
    /// **R34** A body that was invalidated is compiled again to the same plan. As for every trigger, that
    /// plan does not profile under `disableProfiling`.
    Lost { plan: Plan },
    /// **R6** A compile can fail, for want of memory or under `failRecompile`, and the VM goes on.
    /// **R35** After a failed compile the method asks for no more. The exception is a failure above hot in a
    /// method that runs below hot: that is tried once more, at hot, unless the level is fixed.
    Failed { plan: Plan, running: Option<Level> },
}

pub fn plan(settings: &Settings, event: &Event) -> Option<Plan> {
    let tiers = &settings.tiers;
    let last = |level| Plan { level, profile: false, allow_sampling: false, may_switch_to_profiling: false };
    match *event {
        Event::First => Some(ordinary(tiers.opt_level.unwrap_or(tiers.first_level))),
        Event::Count { next_level } => Some(ordinary(next_level?)),
        Event::Loop { next_level } => {
            let level = match tiers.opt_level {
                Some(fixed) => fixed,
                None => next_level?.max(tiers.loop_level),
            };
            if tiers.disable_loop_entry || level == Level::Cold { None } else { Some(last(level)) }
        }
        Event::Lost { mut plan } => {
            if tiers.disable_profiling {
                plan.profile = false;
            }
            Some(plan)
        }
        Event::Failed { plan, running } => {
            let runs_below_hot = matches!(running, None | Some(Level::Cold | Level::Warm));
            let failed_above_hot = matches!(plan.level, Level::VeryHot | Level::Scorching);
            if runs_below_hot && failed_above_hot && tiers.opt_level.is_none() {
                Some(last(Level::Hot))
            } else {
                None
            }
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct InterpretedSample {
    pub count: u64,
    pub has_loops: bool,
    pub starting_up: bool,
}

/// **R23** Under `sampleInterpreter`, a sample in a method that has no code divides a count of at most 300 by 16,
/// or during start-up one of at most 3000 by 64. A larger count is divided by 16 only if the method has loops. A
/// count that is then 0 has run out. *Start-up* lasts for the first `startupSamples` samples.
pub fn sampled_count(settings: &Settings, sample: &InterpretedSample) -> u64 {
    if !settings.tiers.sample_interpreter {
        sample.count
    } else if sample.starting_up && sample.count <= 3000 {
        sample.count / 64
    } else if sample.count <= 300 || sample.has_loops {
        sample.count / 16
    } else {
        sample.count
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    pub invalidations: i64,
    pub deoptimizations: i64,
    pub redefinitions: i64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Freedom {
    pub may_assume: bool,
    pub may_speculate: bool,
    pub may_omit_redefinition_guards: bool,
}

/// **R34** A method that has lost `maxInvalidations` bodies to broken assumptions makes no more assumptions.
/// One that has lost `maxRedefinitions` to the redefinition of an inlined method guards those calls (I3).
///
/// **R41** A failed speculation throws its body away, and is recorded under the method whose bytecode it was
/// in, the bytecode index and its kind. No later compile makes a recorded speculation. The method profiles
/// again in its cold body for `reprofileCount`, and is then recompiled as R34 says. A method that has lost
/// `maxDeoptimizations` bodies in this way does not speculate at all. So every method settles, after at
/// most `maxInvalidations + maxDeoptimizations` losses.
pub fn freedom(settings: &Settings, losses: &Losses) -> Freedom {
    Freedom {
        may_assume: losses.invalidations < settings.tiers.max_invalidations,
        may_speculate: losses.deoptimizations < settings.tiers.max_deoptimizations,
        may_omit_redefinition_guards: losses.redefinitions < settings.tiers.max_redefinitions,
    }
}

#[derive(Debug, Deserialize)]
pub struct Waiting {
    pub requests: u64,
    pub unoptimized: bool,
    pub size: u64,
}

/// **R42** The request with the highest priority is compiled first, and of equals the oldest. Priority is
/// gain over cost. A method asks again each time its count runs out, so the gain is the number of its
/// requests, times four if it has no optimized body yet. The cost is its size plus a fixed part.
pub fn priority(waiting: &Waiting) -> u64 {
    let gain = waiting.requests * if waiting.unoptimized { 4 } else { 1 };
    gain * 262_144 / (waiting.size + 1024)
}
