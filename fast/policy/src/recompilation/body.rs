//! R7 to R21: a new body's instrumentation, and the level that follows it.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::{Decision, Level, ProfilingMode, Settings};

/// A compile that is about to start.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NewBody {
    pub plan: Plan,
    /// R10: how the body profiles, if the plan says that it does.
    pub mode: ProfilingMode,
    pub has_loops: bool,
    /// R8: a class load can force a recompile.
    pub uses_assumptions: bool,
}

/// R13.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Profiler {
    None,
    Values,
    LocalCounters,
    ValuesAndBlocks,
    GlobalCounters,
    CatchBlocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BodyPlan {
    pub profiler: Profiler,
    /// Samples in this body are judged.
    pub sampled: bool,
    /// The level that this body will ask for, if it asks.
    pub next_level: Option<Level>,
    pub counter: i32,
}

impl Decision for NewBody {
    const NAME: &'static str = "newBody";
    type Outcome = BodyPlan;

    fn decide(&self, settings: &Settings) -> BodyPlan {
        let Plan { level, profile, allow_sampling, .. } = self.plan;
        let tiers = &settings.tiers;
        let mode = if profile { self.mode } else { ProfilingMode::None };
        let uses_sampling =
            settings.sampling.sampling_period != 0 && !settings.sampling.mimic_interpreter_frame_shape;
        let counts = match mode {
            ProfilingMode::None => !uses_sampling || level == Level::Cold,
            mode => mode == ProfilingMode::JitProfiling,
        };
        let is_final = tiers.no_recompile || tiers.opt_level.is_some();

        let profiler = match mode {
            _ if is_final && !self.uses_assumptions => Profiler::None,
            ProfilingMode::JProfiling => Profiler::Values,
            _ if !counts => Profiler::CatchBlocks,
            _ if level == Level::Cold => Profiler::LocalCounters,
            ProfilingMode::JitProfiling => Profiler::ValuesAndBlocks,
            ProfilingMode::None => Profiler::GlobalCounters,
        };
        let next = match level {
            _ if is_final => None,
            _ if mode != ProfilingMode::None => level.next().map(|next| (next, 1)),
            Level::Cold => Some((tiers.second_level.max(Level::Warm), tiers.warm_count)),
            _ if !uses_sampling => None,
            Level::Warm => {
                Some((Level::Hot, if self.has_loops { tiers.hot_loop_count } else { tiers.hot_count }))
            }
            Level::Hot | Level::VeryHot => Some((Level::Scorching, tiers.scorching_count)),
            Level::Scorching => None,
        };
        BodyPlan {
            profiler,
            sampled: next.is_some() && allow_sampling && !counts && mode == ProfilingMode::None,
            next_level: next.map(|(level, _)| level),
            counter: match next {
                Some((_, count)) => i32::try_from(count).unwrap_or(i32::MAX),
                None if self.uses_assumptions => 0,
                None => i32::MAX,
            },
        }
    }
}
