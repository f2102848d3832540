//! Whether and how a compile profiles.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::Mode;
use crate::settings::Settings;

/// **R10** A body that profiles uses JProfiling, unless `disableJProfilingInProfilingCompilations` is set
/// without `enableJProfiling`.
fn mode_when_profiling(settings: &Settings) -> Mode {
    let p = &settings.profiles;
    if p.enable_j_profiling || !p.disable_j_profiling_in_profiling_compilations {
        Mode::JProfiling
    } else {
        Mode::JitProfiling
    }
}

#[derive(Debug, Deserialize)]
pub struct Compile {
    pub plan: Plan,
    pub back_edges: u64,
    pub relocatable: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Instrumentation {
    pub mode: Mode,
    pub frequency: u64,
    pub count: u64,
}

/// **R5** A method never profiles under `disableProfiling`, nor, under `restrictCachedCode`, in code for the
/// cache. Otherwise it does if its plan says so, or under `profileAll`.
///
/// **R12** The frequency is 53 and the count 10000. Under JitProfiling they go by the number of back edges.
/// `quickProfile` gives 2 and 100, and `burstFrequency` and `burstCount` replace any of these.
pub fn instrumentation(settings: &Settings, compile: &Compile) -> Instrumentation {
    let mut mode = Mode::None;
    if compile.plan.profile || settings.profiles.profile_all {
        mode = mode_when_profiling(settings);
    }
    if settings.tiers.disable_profiling || (settings.tiers.restrict_cached_code && compile.relocatable) {
        mode = Mode::None;
    }
    let (frequency, count) = match (mode, compile.back_edges) {
        _ if settings.profiles.quick_profile => (2, 100),
        (Mode::JitProfiling, 0) => (19, 100),
        (Mode::JitProfiling, 1) => (29, 625),
        (Mode::JitProfiling, 2) => (47, 1250),
        (Mode::JitProfiling, 3) => (47, 2500),
        (Mode::JitProfiling, 4) => (47, 5000),
        _ => (53, 10_000),
    };
    Instrumentation {
        mode,
        frequency: settings.profiles.burst_frequency.unwrap_or(frequency),
        count: settings.profiles.burst_count.unwrap_or(count),
    }
}

#[derive(Debug, Deserialize)]
pub struct Wish {
    pub plan: Plan,
    pub relocatable: bool,
    pub has_method_info: bool,
    pub can_count: bool,
    pub code_cache_nearly_full: bool,
    pub gate_allows: bool,
    pub counters_skipped: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Switched {
    pub reason: &'static str,
    pub plan: Plan,
}

/// **R16** A hot compile that meets a method without a profile asks to switch to profiling, if a recompile
/// should follow (R8). **R14** The first of the cases below that applies is the answer, and changes nothing.
///
/// **R15** Otherwise the body becomes a profiling one. If it needs JProfiling's counters and the place for
/// them has passed, the compile restarts. **R16** A restart keeps the level, profiles from the start and may
/// not switch, so there is at most one.
pub fn switch(settings: &Settings, wish: &Wish) -> Switched {
    let answers = [
        (wish.relocatable && settings.tiers.restrict_cached_code, "Relocatable"),
        (!wish.has_method_info, "NoMethodInfo"),
        (settings.tiers.disable_profiling, "Disabled"),
        (!wish.can_count, "CannotCount"),
        (wish.plan.profile, "AlreadyProfiling"),
        (wish.code_cache_nearly_full, "CodeCacheFull"),
        (!wish.plan.may_switch_to_profiling, "PlanForbids"),
        (settings.inlining.server_mode && !settings.sampling.aggressive_switching_to_profiling, "ServerMode"),
        (!wish.gate_allows, "Vetoed"),
    ];
    let mut plan = wish.plan;
    if let Some((_, reason)) = answers.into_iter().find(|&(applies, _)| applies) {
        return Switched { reason, plan };
    }
    plan.profile = true;
    if mode_when_profiling(settings) == Mode::JProfiling && wish.counters_skipped {
        plan.may_switch_to_profiling = false;
        return Switched { reason: "Restarts", plan };
    }
    Switched { reason: "Switches", plan }
}

#[derive(Debug, Deserialize)]
pub struct Cloning {
    pub plan: Plan,
    pub code_size: u64,
}

/// **R17** A JitProfiling body with more than `maxCloneSize` bytes of code switches away from profiling. It is
/// then sampled like any other, but only if its plan allowed that.
pub fn cloning(settings: &Settings, body: &Cloning) -> Plan {
    let mut plan = body.plan;
    if body.code_size > settings.profiles.max_clone_size {
        plan.profile = false;
    }
    plan
}
