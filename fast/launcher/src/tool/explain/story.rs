//! What happened to a method, in words.

use std::collections::HashMap;

use journal::{BodyName, MethodNumber, Position, Setback, SetbackKind};
use policy::recompilation::Trigger;
use policy::{Level, Settings};

use crate::log::{Body, Cause, Run, Step, TIERS};

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share > 0.0 && share < 0.0995), share * 100.0)
}

pub fn seconds(microseconds: u64) -> String {
    format!("{:.3} s", microseconds as f64 / 1e6)
}

/// As in `1 body` and `2 bodies`.
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// The distinct items with their counts, from the most common.
pub fn tally<T: Ord + std::hash::Hash>(items: impl IntoIterator<Item = (T, u32)>) -> Vec<(T, u32)> {
    let mut counts = HashMap::new();
    items.into_iter().for_each(|(item, count)| *counts.entry(item).or_default() += count);
    let mut rows: Vec<(T, u32)> = counts.into_iter().collect();
    rows.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    rows
}

impl Run {
    pub fn summary(&self) -> String {
        let (samples, bodies) = (counted(self.samples.len(), "sample"), counted(self.bodies.len(), "body"));
        let cached = self.bodies.iter().filter(|body| body.is_cached).count();
        format!(
            "{}, {samples}, {bodies} of compiled code, {cached} of them from the cache",
            seconds(self.duration)
        )
    }

    pub fn samples_by_tier(&self) -> [u32; TIERS.len()] {
        std::array::from_fn(|tier| self.lives.iter().map(|life| life.samples[tier]).sum())
    }

    /// As in `Queue.java:31 in Queue.offer`.
    pub fn place(&self, (method, bytecode_index): Position) -> String {
        let method = self.method(method);
        let source = method.source_at(bytecode_index);
        source.map_or_else(
            || method.position(bytecode_index),
            |source| format!("{source} in {}", method.short_name()),
        )
    }

    /// The lines at which a method or its calls were sampled, from the hottest.
    pub fn hot_lines(&self, method: MethodNumber) -> Vec<(String, u32)> {
        let life = self.life(method);
        tally(
            life.spots.iter().chain(&life.call_spots).map(|(frames, &count)| (self.place(frames[0]), count)),
        )
    }

    fn body_name(&self, BodyName { method, level, loop_entry }: BodyName) -> String {
        let Some(header) = loop_entry else { return level.to_string() };
        format!(
            "{level} loop at {}",
            self.method(method).source_at(header).unwrap_or_else(|| format!("@{header}"))
        )
    }

    pub fn label(&self, body: &Body) -> String {
        let kind = match (body.is_cached, body.is_profiling) {
            (true, _) => ", from the cache",
            (false, true) => ", profiling",
            (false, false) => "",
        };
        self.body_name(body.name) + kind
    }

    /// What happened, and why.
    pub fn tell(&self, step: &Step) -> (String, String) {
        match step {
            Step::Installed(index) => {
                let body = &self.bodies[*index];
                let cost = format!("{} bytes in {:.2} ms", body.size, body.microseconds as f64 / 1e3);
                let why = match &body.cause {
                    Some(cause) => reason(cause, &self.settings),
                    None if body.is_cached => {
                        "R44: all that an earlier run's code relies on holds now".to_owned()
                    }
                    None => String::new(),
                };
                (format!("{}: {cost}", self.label(body)), why)
            }
            Step::Setback(setback) => self.tell_setback(setback),
        }
    }

    pub fn tell_setback(&self, Setback { body, kind, cause }: &Setback) -> (String, String) {
        let name = self.body_name(*body);
        match kind {
            SetbackKind::Failed => (format!("{name} failed"), cause.clone()),
            SetbackKind::Rejected => (format!("cached {name} code rejected"), cause.clone()),
            SetbackKind::Invalidated => (format!("{name} invalidated"), format!("R34: {cause}")),
            SetbackKind::Deoptimized(frames) => {
                (format!("{name} deoptimized"), format!("{}: {}", self.place(frames[0]), lost_bet(cause)))
            }
            SetbackKind::Evicted => {
                (format!("{name} evicted"), format!("R47: the code cache was full, and {cause}"))
            }
        }
    }

    /// Why the body has turned out wrong, if that is what the setback is.
    pub fn loss(&self, setback: &Setback) -> Option<String> {
        match setback.kind {
            SetbackKind::Invalidated => Some(format!(
                "{} was invalidated: {}",
                self.method(setback.body.method).short_name(),
                setback.cause
            )),
            SetbackKind::Deoptimized(_)
                if ![Setback::INVALID_CODE, Setback::CLOSED_ARENA].contains(&&*setback.cause) =>
            {
                Some(self.tell_setback(setback).1)
            }
            _ => None,
        }
    }

    /// Whether the method has had to be optimized again after an eviction.
    pub fn came_back(&self, method: MethodNumber) -> bool {
        let is_eviction = |step: &Step| matches!(step, Step::Setback(it) if it.kind == SetbackKind::Evicted && it.body.level != Level::Cold);
        let mut later = self.life(method).steps.iter().skip_while(|(_, step)| !is_eviction(step));
        later.any(|(_, step)| matches!(step, Step::Installed(index) if self.bodies[*index].code.is_some()))
    }
}

fn lost_bet(cause: &str) -> String {
    let meaning = match cause {
        "Unreached" => "a branch went a way that it had never gone",
        "Unlinked" => "code ran that had not been linked, or needed a class initialized",
        "NotNull" => "a reference was null",
        "InRange" => "an index was out of range",
        "NonZeroDivisor" => "a divisor was zero",
        "Subtype" => "a cast or an array store failed",
        "ReceiverClass" => "an object was of a class that the profile had not seen",
        "LoopPredicate" => "a test that was moved out of the loop failed",
        "Intrinsic" => "an intrinsic got operands that it does not handle",
        "SegmentAccess" => {
            "a memory segment was accessed out of bounds, after its closing or from another thread"
        }
        "NoException" => "an exception passed where none had before",
        Setback::INVALID_CODE => return "the frame's code had been invalidated".to_owned(),
        other => return other.to_owned(),
    };
    format!("{meaning} ({cause})")
}

fn reason(cause: &Cause, settings: &Settings) -> String {
    let (tiers, sampling) = (&settings.tiers, &settings.sampling);
    match cause {
        Cause::Trigger(Trigger::First) => {
            format!("R22: its count ran out in the interpreter (count={})", tiers.count)
        }
        Cause::Trigger(Trigger::Count { next_level: Some(level) })
            if *level <= tiers.second_level.max(Level::Warm) =>
        {
            format!("R18: its count ran out in cold code (warmCount={})", tiers.warm_count)
        }
        Cause::Trigger(Trigger::Count { .. }) => {
            format!("R33: its profile was complete (profilingCount={})", tiers.profiling_count)
        }
        Cause::Trigger(Trigger::Loop { .. }) => {
            format!("R40: one call stayed in a loop (loopCount={})", tiers.loop_count)
        }
        Cause::Trigger(Trigger::Lost { .. }) => {
            format!(
                "R41: it had lost its code, and profiled again (reprofileCount={})",
                tiers.reprofile_count
            )
        }
        Cause::Trigger(Trigger::Failed { plan, .. }) => {
            format!("R35: its {} compilation had failed", plan.level)
        }
        Cause::Sample(sample, judgement) => {
            let (own, span) =
                (sample.window.own.saturating_add(1), sample.now.saturating_sub(sample.window.start));
            let (had, (hot, scorching)) =
                (format!("it had {own} of the last {span} samples"), sample.thresholds(sampling));
            match judgement.as_str() {
                "Hot" => format!("R28: {had} (hotSpan={}, scaled to {hot})", sampling.hot_span),
                "Scorching" => {
                    format!("R29: {had} (scorchingSpan={}, scaled to {scorching})", sampling.scorching_span)
                }
                "ByCount" => "R27: its count of samples ran out".to_owned(),
                _ => "R32: a setting promotes it at any sample".to_owned(),
            }
        }
    }
}
