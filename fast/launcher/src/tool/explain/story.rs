//! What happened to a method, in words.

use std::collections::HashMap;

use journal::{BodyName, MethodNumber, Position};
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

    /// Every step of every method.
    pub fn steps(&self) -> impl Iterator<Item = (MethodNumber, &Step)> {
        (0..)
            .zip(&self.lives)
            .flat_map(|(method, life)| life.steps.iter().map(move |(_, step)| (method, step)))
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
            Step::Failed { body, error } => (format!("{} failed", self.body_name(*body)), error.clone()),
            Step::Rejected { level, cause } => (format!("cached {level} code rejected"), cause.clone()),
            Step::Invalidated { body, cause } => {
                (format!("{} invalidated", self.body_name(*body)), format!("R34: {cause}"))
            }
            Step::Deoptimized { body, cause, frames } => (
                format!("{} deoptimized", self.body_name(*body)),
                format!("{}: {}", self.place(frames[0]), lost_bet(cause)),
            ),
        }
    }
}

/// The cause of a deoptimization that only follows an invalidation.
pub const INVALID_CODE: &str = "invalid code";

pub fn lost_bet(cause: &str) -> String {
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
        INVALID_CODE => return "the frame's code had been invalidated".to_owned(),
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
