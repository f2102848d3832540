//! Whether and how a compile profiles: R5, R10, R12 and R14 to R17.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::{Decision, ProfilingMode, Settings};

impl Settings {
    /// R10: the mode of any body that profiles.
    pub fn profiling_mode(&self) -> ProfilingMode {
        if self.profiles.disable_j_profiling_in_profiling_compilations && !self.profiles.enable_j_profiling {
            ProfilingMode::JitProfiling
        } else {
            ProfilingMode::JProfiling
        }
    }
}

/// A compile by the optimizer that is about to start.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Instrument {
    pub plan: Plan,
    pub back_edges: u32,
    /// It is made for the cache.
    pub relocatable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Instrumentation {
    pub mode: ProfilingMode,
    /// Under JitProfiling, one call in this many runs the clone.
    pub frequency: u32,
    /// This many runs of the clone lower the body's counter by one.
    pub count: u32,
}

impl Decision for Instrument {
    const NAME: &'static str = "instrument";
    type Outcome = Instrumentation;

    fn decide(&self, settings: &Settings) -> Instrumentation {
        const BY_BACK_EDGES: [(u32, u32); 6] =
            [(19, 100), (29, 625), (47, 1250), (47, 2500), (47, 5000), (53, 10_000)];
        let profiles = &settings.profiles;
        let is_disabled =
            settings.tiers.disable_profiling || self.relocatable && settings.tiers.restrict_cached_code;
        let is_wanted = self.plan.profile || profiles.profile_all;
        let mode = if is_wanted && !is_disabled { settings.profiling_mode() } else { ProfilingMode::None };
        let row = if mode == ProfilingMode::JitProfiling { self.back_edges.min(5) } else { 5 };
        let (frequency, count) = if profiles.quick_profile { (2, 100) } else { BY_BACK_EDGES[row as usize] };
        Instrumentation {
            mode,
            frequency: profiles.burst_frequency.unwrap_or(frequency),
            count: profiles.burst_count.unwrap_or(count),
        }
    }
}

/// R14: a compile has found that it lacks a profile.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub plan: Plan,
    pub relocatable: bool,
    pub has_method_info: bool,
    pub can_count: bool,
    pub code_cache_nearly_full: bool,
    pub gate_allows: bool,
    /// The point at which JProfiling adds its counters has passed.
    pub counters_skipped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum SwitchReason {
    Relocatable,
    NoMethodInfo,
    Disabled,
    CannotCount,
    AlreadyProfiling,
    CodeCacheFull,
    PlanForbids,
    ServerMode,
    Vetoed,
    Switches,
    Restarts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Switched {
    pub reason: SwitchReason,
    /// The plan to go on, or to start again, with.
    pub plan: Plan,
}

impl Decision for Switch {
    const NAME: &'static str = "switchToProfiling";
    type Outcome = Switched;

    fn decide(&self, settings: &Settings) -> Switched {
        use SwitchReason::*;
        let reason = match self.plan {
            _ if self.relocatable && settings.tiers.restrict_cached_code => Relocatable,
            _ if !self.has_method_info => NoMethodInfo,
            _ if settings.tiers.disable_profiling => Disabled,
            _ if !self.can_count => CannotCount,
            Plan { profile: true, .. } => AlreadyProfiling,
            _ if self.code_cache_nearly_full => CodeCacheFull,
            Plan { may_switch_to_profiling: false, .. } => PlanForbids,
            _ if settings.inlining.server_mode && !settings.sampling.aggressive_switching_to_profiling => {
                ServerMode
            }
            _ if !self.gate_allows => Vetoed,
            _ if self.counters_skipped && settings.profiling_mode() == ProfilingMode::JProfiling => Restarts,
            _ => Switches,
        };
        let plan = match reason {
            Switches => Plan { profile: true, ..self.plan },
            Restarts => Plan { profile: true, may_switch_to_profiling: false, ..self.plan },
            _ => self.plan,
        };
        Switched { reason, plan }
    }
}

/// R17: a JitProfiling body's ordinary code is ready. The outcome is the plan to finish with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cloning {
    pub plan: Plan,
    pub code_size: u32,
}

impl Decision for Cloning {
    const NAME: &'static str = "cloning";
    type Outcome = Plan;

    fn decide(&self, settings: &Settings) -> Plan {
        Plan { profile: self.plan.profile && self.code_size <= settings.profiles.max_clone_size, ..self.plan }
    }
}
