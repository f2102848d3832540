//! R25 to R32: one sample in a body that is sampled.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::settings::Sampling;
use crate::{Decision, Level, Settings};

/// What a body remembers between samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub counter: i32,
    /// The global sample count when the long window began.
    pub start: u64,
    /// Own samples in the long window.
    pub own: u32,
    pub windows: u8,
    pub old_delta: u16,
    pub hot_delta: u16,
    pub chances: u8,
}

impl Window {
    /// R3, R20: the window of a body that is installed when the global sample count is `now`.
    pub fn new(counter: i32, now: u64) -> Window {
        Window { counter, start: now, own: 0, windows: 0, old_delta: 3000, hot_delta: 0, chances: 4 }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub window: Window,
    pub level: Level,
    pub next_level: Level,
    pub code_size: u32,
    /// The global sample count, this sample included.
    pub now: u64,
    /// The most samples yet taken in one second.
    pub peak_rate: u32,
    pub loaded_classes: u32,
    /// The method's counter has run out before.
    pub exhausted_before: bool,
    pub code_cache_nearly_full: bool,
    /// The level of the compile that the method already has in the queue.
    pub queued: Option<Level>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Judgement {
    /// The window is not complete.
    Counted,
    NotHot,
    Waits,
    ByCount,
    Hot,
    Scorching,
    Fast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sampled {
    pub window: Window,
    pub plan: Option<Plan>,
    pub reason: Judgement,
}

impl Decision for Sample {
    const NAME: &'static str = "sample";
    type Outcome = Sampled;

    fn decide(&self, settings: &Settings) -> Sampled {
        let options = &settings.sampling;
        let interval = options.sample_interval.max(1);
        let mut window = self.window;
        window.counter = window.counter.saturating_sub(1);
        window.own = window.own.saturating_add(1);
        if window.own >= interval.saturating_mul(self.window_factor(options)) {
            window.own = 0;
            window.windows = window.windows.saturating_add(1);
        }
        let counter = window.counter;
        let refill = i32::try_from(interval).unwrap_or(i32::MAX);

        if counter <= 0 && self.queued.is_none() {
            if self.next_level <= Level::Hot {
                let level = if counter < 0 && !self.exhausted_before { self.level } else { self.next_level };
                return Sampled { window, plan: Some(Plan::at(level)), reason: Judgement::ByCount };
            }
            window.counter = refill;
        }

        let (mut plan, mut reason) = (None, Judgement::Counted);
        let span = self.now.saturating_sub(window.start);
        if window.own.is_multiple_of(interval) && span > 0 {
            window.chances = window.chances.saturating_sub(1);
            (plan, reason) = self.judge(&window, span, settings);
            if reason == Judgement::NotHot {
                window.counter = counter.saturating_add(refill);
            }
            let delta = u16::try_from(span).unwrap_or(u16::MAX);
            if window.own == 0 {
                (window.old_delta, window.start, window.hot_delta) = (delta, self.now, 0);
            } else {
                window.hot_delta = delta;
            }
        }

        if let Some(queued) = self.queued {
            plan = plan.filter(|plan| plan.level > queued);
        } else if plan.is_none() {
            if options.enable_fast_scorching_recompilation && self.level < Level::Scorching {
                (plan, reason) = (Some(scorching_plan(!settings.tiers.disable_profiling)), Judgement::Fast);
            } else if options.enable_fast_hot_recompilation && self.level < Level::Hot {
                (plan, reason) = (Some(Plan::at(Level::Hot)), Judgement::Fast);
            }
        }
        Sampled { window, plan, reason }
    }
}

impl Sample {
    /// R26: F.
    fn window_factor(&self, options: &Sampling) -> u32 {
        let factor = self.peak_rate.checked_sub(200).map_or(1, |excess| 2 + excess / 400);
        factor.min(options.max_window_factor).max(1)
    }

    /// R26: H and S.
    pub fn thresholds(&self, options: &Sampling) -> (u64, u64) {
        let neutral = options.neutral_code_size as f32;
        let percent = 70.0 + 60.0 * neutral / (neutral + self.code_size as f32);
        let scale = (0.01 * f64::from(percent)) as f32;
        ((options.hot_span as f32 * scale) as u64, (options.scorching_span as f32 * scale) as u64)
    }

    /// R28 to R30.
    fn judge(&self, window: &Window, span: u64, settings: &Settings) -> (Option<Plan>, Judgement) {
        let options = &settings.sampling;
        let (hot, scorching) = self.thresholds(options);
        let interval = u64::from(options.sample_interval.max(1));
        let factor = u64::from(self.window_factor(options));
        let aggressive = window.chances > 0 || self.loaded_classes < options.small_application_classes;
        let hot_span = span.saturating_sub(window.hot_delta.into());
        let own = if window.own == 0 { interval * factor } else { window.own.into() };

        let hot_overall = own > interval && span.saturating_mul(interval) < hot.saturating_mul(2 * own);
        if hot_span > hot && !(aggressive && hot_overall) {
            return (None, Judgement::NotHot);
        }
        if window.own != 0 {
            if hot_span <= scorching {
                return (None, Judgement::Waits);
            }
        } else {
            let limit = (scorching * factor) >> u32::from(window.windows > 3);
            if span <= limit || (aggressive && span.saturating_add(window.old_delta.into()) <= 4 * limit) {
                let profile = !settings.tiers.disable_profiling && !self.code_cache_nearly_full;
                return (Some(scorching_plan(profile)), Judgement::Scorching);
            }
        }
        let may_switch_to_profiling =
            hot_span <= options.hot_span.into() || options.aggressive_switching_to_profiling;
        let plan = Plan { may_switch_to_profiling, ..Plan::at(Level::Hot) };
        ((self.level <= Level::Warm).then_some(plan), Judgement::Hot)
    }
}

/// R29.
fn scorching_plan(profile: bool) -> Plan {
    Plan {
        profile,
        allow_sampling: false,
        ..Plan::at(if profile { Level::VeryHot } else { Level::Scorching })
    }
}
