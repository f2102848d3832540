//! A new body's instrumentation, and the level that follows it.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::settings::Settings;
use crate::{Level, Mode};

#[derive(Debug, Deserialize)]
pub struct Compile {
    pub plan: Plan,
    pub mode: Mode,
    pub has_loops: bool,
    pub uses_assumptions: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Profiler {
    None,
    Values,
    LocalCounters,
    ValuesAndBlocks,
    GlobalCounters,
    CatchBlocks,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Body {
    pub profiler: Profiler,
    pub sampled: bool,
    pub next_level: Option<Level>,
    pub counter: i64,
}

/// **R7** A compile is *final* under `noRecompile` or a fixed `optLevel`. **R19** It also becomes final if
/// no level follows, and then its next counter is 0.
///
/// **R8** A recompile *should* follow unless the compile is final. One *could* follow if it should, or if
/// the body rests on an assumption.
///
/// **R3, R20** The counter is the next counter if a recompile could follow, else `i32::MAX`. **R20, R21**
/// The body is sampled only if one should follow, its plan allows it, it does not count, and its mode is
/// not JProfiling.
pub fn new_body(settings: &Settings, compile: &Compile) -> Body {
    let mode = if compile.plan.profile { compile.mode } else { Mode::None };
    let counting = counts(settings, compile.plan.level, mode);
    let starts_final = settings.tiers.no_recompile || settings.tiers.opt_level.is_some();
    let could_at_start = !starts_final || compile.uses_assumptions;
    let profiler = if could_at_start { profiler(compile.plan.level, mode, counting) } else { Profiler::None };

    let next = if starts_final { None } else { successor(settings, compile, mode) };
    let should = next.is_some();
    let could = should || compile.uses_assumptions;
    let next_counter = next.map_or(0, |(_, count)| count);
    Body {
        profiler,
        sampled: should && compile.plan.allow_sampling && !counting && mode != Mode::JProfiling,
        next_level: next.map(|(level, _)| level),
        counter: if could { next_counter.min(i32::MAX.into()) } else { i32::MAX.into() },
    }
}

fn uses_sampling(settings: &Settings) -> bool {
    settings.sampling.sampling_period != 0 && !settings.sampling.mimic_interpreter_frame_shape
}

/// **R7** A body counts, rather than being sampled, if the sampler is off or `mimicInterpreterFrameShape` is set.
/// A cold body always counts.
/// **R11** A profiling body counts exactly under JitProfiling.
fn counts(settings: &Settings, level: Level, mode: Mode) -> bool {
    if mode != Mode::None {
        return mode == Mode::JitProfiling;
    }
    !uses_sampling(settings) || level == Level::Cold
}

/// **R13** The first case that matches names the profiler.
fn profiler(level: Level, mode: Mode, counting: bool) -> Profiler {
    if mode == Mode::JProfiling {
        Profiler::Values
    } else if counting && level == Level::Cold {
        Profiler::LocalCounters
    } else if counting && mode != Mode::None {
        Profiler::ValuesAndBlocks
    } else if counting {
        Profiler::GlobalCounters
    } else {
        Profiler::CatchBlocks
    }
}

/// **R18** A profiling body below scorching is followed by the level just above, with a counter of 1. Any
/// other is followed by the lowest higher level that has a count. Without sampling only warm has one.
/// After cold, a higher `secondLevel` takes the place of warm.
fn successor(settings: &Settings, compile: &Compile, mode: Mode) -> Option<(Level, i64)> {
    let tiers = &settings.tiers;
    let mut table = vec![(Level::Warm, tiers.warm_count)];
    if mode != Mode::None {
        table = vec![(Level::Warm, 1), (Level::Hot, 1), (Level::VeryHot, 1), (Level::Scorching, 1)];
    } else if compile.plan.level == Level::Cold && tiers.second_level > Level::Warm {
        table = vec![(tiers.second_level, tiers.warm_count)];
    } else if uses_sampling(settings) {
        table.push((Level::Hot, if compile.has_loops { tiers.hot_loop_count } else { tiers.hot_count }));
        table.push((Level::Scorching, tiers.scorching_count));
    }
    table.into_iter().find(|&(level, _)| level > compile.plan.level)
}
