//! How hard a compilation tries, and whether its code profiles.

use std::fmt;

use serde::{Deserialize, Serialize};

/// R1: the optimization levels. Cold is the template compiler; the others are strategies of the optimizer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Cold,
    #[default]
    Warm,
    Hot,
    VeryHot,
    Scorching,
}

impl Level {
    pub const ALL: [Level; 5] = [Level::Cold, Level::Warm, Level::Hot, Level::VeryHot, Level::Scorching];

    pub fn next(self) -> Option<Level> {
        Level::ALL.get(self as usize + 1).copied()
    }

    /// The spelling of `-Xjit:optLevel`.
    pub fn name(self) -> &'static str {
        ["cold", "warm", "hot", "veryHot", "scorching"][self as usize]
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// R10: how an optimized body profiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ProfilingMode {
    #[default]
    None,
    /// An instrumented clone of the body, entered in bursts.
    JitProfiling,
    /// Counters in the ordinary body.
    JProfiling,
}

impl ProfilingMode {
    pub const ALL: [ProfilingMode; 3] =
        [ProfilingMode::None, ProfilingMode::JitProfiling, ProfilingMode::JProfiling];
}
