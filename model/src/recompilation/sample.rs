//! A sample in a body that is sampled.
//!
//! **R25** G counts the samples in all code. A body's *window* is `sampleInterval` (I) of its own samples,
//! and its *long window* is F windows. The fewer samples of G a window spans, the hotter the body.
//! **R4** Every counter and delta saturates.
//!
//! **R36** `-Xjit:stats` totals the promotions by count (R27), to hot (R30) and to scorching (R29).

use serde::{Deserialize, Serialize};

use super::{Plan, ordinary};
use crate::Level;
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub counter: i128,
    pub start: i128,
    pub own: i128,
    pub windows: i128,
    pub old_delta: i128,
    pub hot_delta: i128,
    pub chances: i128,
}

#[derive(Debug, Deserialize)]
pub struct Sample {
    pub window: Window,
    pub level: Level,
    pub next_level: Level,
    pub code_size: i128,
    pub now: i128,
    pub peak_rate: i128,
    pub loaded_classes: i128,
    pub exhausted_before: bool,
    pub code_cache_nearly_full: bool,
    pub queued: Option<Level>,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Reason {
    Counted,
    NotHot,
    Waits,
    ByCount,
    Hot,
    Scorching,
    Fast,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub window: Window,
    pub plan: Option<Plan>,
    pub reason: Reason,
}

/// **R26** F is 1 below a peak of 200 samples a second, else 2 + (peak - 200) / 400, up to `maxWindowFactor`.
fn factor(settings: &Settings, sample: &Sample) -> i128 {
    let wanted = if sample.peak_rate < 200 { 1 } else { 2 + (sample.peak_rate - 200) / 400 };
    wanted.min(settings.sampling.max_window_factor.max(1))
}

/// **R26** Small code gets longer thresholds: with A = `neutralCodeSize` and z bytes of code, `hotSpan` and
/// `scorchingSpan` are scaled by 70 + 60A / (A + z) percent to give H and S. All is f32 but the step from
/// percent to scale.
fn threshold(settings: &Settings, sample: &Sample, span: i128) -> i128 {
    let a = settings.sampling.neutral_code_size as f32;
    let q = 70.0 + 60.0 * a / (a + sample.code_size as f32);
    let scale = (0.01 * q as f64) as f32;
    (span as f32 * scale) as i128
}

fn interval(settings: &Settings) -> i128 {
    settings.sampling.sample_interval.max(1)
}

fn saturate(counter: i128) -> i128 {
    counter.clamp(i32::MIN.into(), i32::MAX.into())
}

/// **R25** The counter steps down and `own` steps up; `own` returns to 0 at the end of a long window.
///
/// **R27** When the counter has run out, a body whose next level is above hot just gets I more. Any other is
/// recompiled at its next level, or at its own if the counter is negative and has never run out before.
///
/// **R28** Failing that, the end of a window is judged. **R31** Afterwards the span is remembered, and a new
/// long window starts if one has ended. If a compile is queued, R27 and R32 do not apply and only a plan
/// of a higher level counts.
pub fn sample(settings: &Settings, sample: &Sample) -> Outcome {
    let interval = interval(settings);
    let mut window = sample.window;
    let c = saturate(window.counter - 1);
    window.counter = c;
    window.own += 1;
    if window.own >= interval * factor(settings, sample) {
        window.own = 0;
        window.windows = (window.windows + 1).min(255);
    }
    let mut outcome = Outcome { window, plan: None, reason: Reason::Counted };

    if sample.queued.is_none() && c <= 0 {
        if sample.next_level > Level::Hot {
            outcome.window.counter = saturate(interval);
        } else {
            let repeat = c < 0 && !sample.exhausted_before;
            outcome.plan = Some(ordinary(if repeat { sample.level } else { sample.next_level }));
            outcome.reason = Reason::ByCount;
        }
    }

    let span = sample.now - window.start;
    if outcome.plan.is_none() && window.own % interval == 0 && span > 0 {
        outcome.window.chances = (window.chances - 1).max(0);
        (outcome.reason, outcome.plan) = judge(settings, sample, &outcome.window);
        if outcome.reason == Reason::NotHot {
            outcome.window.counter = saturate(c + saturate(interval));
        }
        if window.own == 0 {
            outcome.window.old_delta = span.min(65535);
            outcome.window.start = sample.now;
            outcome.window.hot_delta = 0;
        } else {
            outcome.window.hot_delta = span.min(65535);
        }
    }

    match (sample.queued, outcome.plan) {
        (Some(queued), Some(plan)) if plan.level <= queued => outcome.plan = None,
        (None, None) => fast(settings, sample, &mut outcome),
        _ => {}
    }
    outcome
}

/// **R28** Judging spends a chance, and is *aggressive* while chances remain or few classes are loaded. The
/// body is *hot* if this window spans at most H, or, aggressively, if the windows of the long window so far
/// are several and average less than 2H. A body that is not hot gets I back on its counter.
///
/// **R29** A hot body in mid long window waits if this window spans at most S. At the end of a long window,
/// let T be S·F, halved after three long windows. It is *scorching* if the long window spans at most T or,
/// aggressively, this one and the last together at most 4T.
///
/// **R30** Any other hot body at warm or below goes to hot. That compile may switch to profiling only if the
/// window spans at most `hotSpan`, or under `aggressiveSwitchingToProfiling`.
fn judge(settings: &Settings, sample: &Sample, window: &Window) -> (Reason, Option<Plan>) {
    let options = &settings.sampling;
    let (interval, f) = (interval(settings), factor(settings, sample));
    let h = threshold(settings, sample, options.hot_span);
    let s = threshold(settings, sample, options.scorching_span);
    let span = sample.now - window.start;
    let hot_span = (span - window.hot_delta).max(0);
    let aggressive = window.chances > 0 || sample.loaded_classes < options.small_application_classes;
    let own = if window.own == 0 { interval * f } else { window.own };

    let hot = hot_span <= h || (aggressive && own > interval && span * interval < 2 * h * own);
    let t = if window.windows > 3 { s * f / 2 } else { s * f };
    if !hot {
        (Reason::NotHot, None)
    } else if window.own != 0 && hot_span <= s {
        (Reason::Waits, None)
    } else if window.own == 0 && (span <= t || (aggressive && span + window.old_delta <= 4 * t)) {
        (Reason::Scorching, Some(scorching(settings, sample.code_cache_nearly_full)))
    } else if sample.level <= Level::Warm {
        let mut plan = ordinary(Level::Hot);
        plan.may_switch_to_profiling =
            hot_span <= options.hot_span || options.aggressive_switching_to_profiling;
        (Reason::Hot, Some(plan))
    } else {
        (Reason::Hot, None)
    }
}

/// **R29** A scorching body first gets a profiled veryHot compile. It goes straight to scorching if profiling
/// is disabled or there is little room for code. Neither result is sampled.
fn scorching(settings: &Settings, code_cache_nearly_full: bool) -> Plan {
    let straight = settings.tiers.disable_profiling || code_cache_nearly_full;
    let level = if straight { Level::Scorching } else { Level::VeryHot };
    Plan { level, profile: !straight, allow_sampling: false, may_switch_to_profiling: true }
}

/// **R9, R32** With nothing else decided, the two fast options promote a body on any sample.
fn fast(settings: &Settings, sample: &Sample, outcome: &mut Outcome) {
    if settings.sampling.enable_fast_scorching_recompilation && sample.level != Level::Scorching {
        outcome.plan = Some(scorching(settings, false));
    } else if settings.sampling.enable_fast_hot_recompilation && sample.level <= Level::Warm {
        outcome.plan = Some(ordinary(Level::Hot));
    } else {
        return;
    }
    outcome.reason = Reason::Fast;
}
