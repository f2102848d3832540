//! Whether one target fits: I32 to I39, and I46.

use serde::{Deserialize, Serialize};

use crate::settings::Inlining;
use crate::{Decision, Level, Settings};

const MAX_FREQUENCY: i32 = 10_000;

/// The frequency of a block that runs `per_entry` times for each entry into the method being compiled.
/// For a call inside an inlined callee, or one target of several, multiply the probabilities first.
pub fn block_frequency(per_entry: f32) -> i32 {
    ((per_entry * 5000.0) as i32).clamp(0, MAX_FREQUENCY)
}

/// One target of a call, and the state of the compilation that might inline it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Candidate {
    pub level: Level,
    /// The callee's bytes of bytecode.
    pub size: u32,
    /// The bytes of machine code in the callee's own optimized body; 0 if it has none.
    pub compiled_size: u32,
    /// `@ForceInline`, or a lambda form.
    pub forced: bool,
    /// The outcome of [`Callee`](super::Callee).
    pub always_worth: bool,
    /// `@DontInline`, or excluded by an option.
    pub forbidden: bool,
    /// I38: its name is `multiLeafArrayCopy`.
    pub is_multi_leaf_copy: bool,
    /// See [`block_frequency`]. Negative if unknown.
    pub frequency: i32,
    /// The bytes of bytecode of the method being compiled.
    pub caller_size: u32,
    /// The sum of [`Verdict::size`] over the callees inlined so far.
    pub growth: u32,
    pub nodes: u32,
    pub yield_points: u32,
    pub sites: u32,
    /// How many callees are on the inline stack.
    pub depth: u32,
    /// How often this callee is on the inline stack, counting the method being compiled.
    pub recursion: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fit {
    Forced,
    AlwaysWorth,
    Trivial,
    Fits,
    Forbidden,
    TooDeep,
    Recursive,
    TooManySites,
    TooManyNodes,
    TooBig,
    CompiledTooBig,
    CallerFull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub reason: Fit,
    /// What inlining the callee adds to [`Candidate::growth`].
    pub size: u32,
}

impl Verdict {
    pub fn inline(self) -> bool {
        matches!(self.reason, Fit::Forced | Fit::AlwaysWorth | Fit::Trivial | Fit::Fits)
    }
}

impl Decision for Candidate {
    const NAME: &'static str = "inlineSize";
    type Outcome = Verdict;

    fn decide(&self, settings: &Settings) -> Verdict {
        let limits = &settings.inlining;
        let size = if limits.scaled_sizes {
            scale(self.size, self.frequency, self.borders(limits), self.always_worth)
        } else {
            self.size
        };
        let reason = match self.structural_fit(limits) {
            Some(reason) => reason,
            None if limits.scaled_sizes => self.scaled_fit(limits, size),
            None => self.banded_fit(limits),
        };
        // Forced callees are plumbing that folds away, so they do not use up the caller's room.
        Verdict { reason, size: if reason == Fit::Forced { 0 } else { size } }
    }
}

impl Candidate {
    /// I36, I37, I39: what is settled before the size limits are looked at.
    fn structural_fit(&self, limits: &Inlining) -> Option<Fit> {
        let max_nodes = if self.level >= Level::Hot { limits.hot_nodes } else { limits.warm_nodes };
        let max_nodes =
            if self.is_multi_leaf_copy { max_nodes.max(limits.multi_leaf_nodes) } else { max_nodes };
        let crowded = self.nodes > max_nodes || self.yield_points > limits.max_yield_points;
        Some(match self.forced {
            _ if self.forbidden => Fit::Forbidden,
            true if self.depth >= limits.max_forced_depth => Fit::TooDeep,
            true => Fit::Forced,
            _ if limits.disable_inlining => Fit::Forbidden,
            _ if self.depth >= limits.max_depth => Fit::TooDeep,
            _ if self.recursion > limits.max_recursion => Fit::Recursive,
            _ if self.sites >= limits.max_sites => Fit::TooManySites,
            _ if crowded && self.size > limits.small_size => Fit::TooManyNodes,
            _ if self.always_worth => Fit::AlwaysWorth,
            _ => return None,
        })
    }

    /// I32: the hot and the cold border.
    fn borders(&self, limits: &Inlining) -> (i32, i32) {
        let conservative = self.size >= limits.always_worth_inlining_threshold
            && !self.always_worth
            && !limits.disable_conservative_inlining;
        let (hot, cold) = match (self.level > Level::Warm, limits.server_mode) {
            (true, true) => (2000, 0),
            (true, false) => (2500, 0),
            _ if conservative => (6000, 1500),
            (false, true) => (2000, 50),
            (false, false) => (2500, 1000),
        };
        let replaced = |setting: Option<i32>, border| setting.filter(|&value| value >= 0).unwrap_or(border);
        (
            replaced(limits.inliner_border_frequency, hot),
            replaced(limits.inliner_very_cold_border_frequency, cold),
        )
    }

    /// I35.
    fn scaled_fit(&self, limits: &Inlining, size: u32) -> Fit {
        let caller = u64::from(self.caller_size);
        let limit = match self.frequency {
            0..=5 => 30,
            _ if limits.server_mode => (150 * 1750 / caller.max(1)).min(200),
            _ => 155,
        };
        let room = match self.level {
            _ if limits.server_mode => caller + 4096,
            Level::Scorching => (2 * caller).max(1500),
            Level::Hot | Level::VeryHot => (caller + caller / 4).max(1500),
            _ if caller < 125 => 250,
            _ if caller < 700 => (caller + caller / 4).max(700),
            _ => caller + caller / 8,
        };
        if u64::from(size) > limit {
            Fit::TooBig
        } else if caller + u64::from(self.growth) + u64::from(size) > room {
            Fit::CallerFull
        } else {
            Fit::Fits
        }
    }

    /// I46.
    fn banded_fit(&self, limits: &Inlining) -> Fit {
        let (frequent_size, room) = match self.level {
            Level::Cold | Level::Warm => (limits.warm_frequent_size, limits.warm_growth),
            Level::Hot => (limits.hot_frequent_size, limits.hot_growth),
            Level::VeryHot | Level::Scorching => (limits.hot_frequent_size, limits.scorching_growth),
        };
        let limit = match self.frequency {
            ..0 => limits.ordinary_size,
            frequency if frequency < limits.rare_frequency => 0,
            frequency if frequency < limits.frequent_frequency => limits.ordinary_size,
            _ => frequent_size,
        };
        if self.size <= limits.trivial_size {
            Fit::Trivial
        } else if self.size > limit {
            Fit::TooBig
        } else if self.size > limits.ordinary_size && self.compiled_size > limits.max_compiled_size {
            Fit::CompiledTooBig
        } else if self.growth.saturating_add(self.size) > room {
            Fit::CallerFull
        } else {
            Fit::Fits
        }
    }
}

/// I33, I34: `size` scaled by `frequency`, given the hot and the cold border.
pub fn scale(size: u32, frequency: i32, (hot, cold): (i32, i32), always_worth: bool) -> u32 {
    let max = MAX_FREQUENCY as f32;
    // Rust's float-to-integer conversion saturates and maps NaN to 0, as I34 asks.
    let scaled = match frequency {
        ..0 => return size,
        f if f > hot => ((size as f32 * ((max - f as f32) / max).max(0.7)) as i32).max(10),
        f if f < cold && !always_worth => {
            let ratio = f as f32 / max;
            (size as f32 / (ratio * ratio)) as i32
        }
        _ => return size,
    };
    scaled as u32
}
