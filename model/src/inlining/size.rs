//! Whether one target fits. Sizes are bytes of bytecode. A frequency runs from 0 to 10000, where 5000 is
//! once for each entry into the method being compiled; a negative one is unknown.

use serde::{Deserialize, Serialize};

use crate::Level;
use crate::settings::{Inlining, Settings};

#[derive(Debug, Deserialize)]
pub struct Callee {
    pub class: String,
    pub name: String,
    pub native: bool,
    pub intrinsic: bool,
    pub forced: bool,
    pub intrinsic_candidate: bool,
}

const SMALL_HOT_METHODS: [&str; 11] = [
    "java/lang/String.charAt",
    "java/lang/String.coder",
    "java/lang/String.isEmpty",
    "java/lang/String.isLatin1",
    "java/lang/String.length",
    "java/lang/StringLatin1.charAt",
    "java/lang/StringUTF16.charAt",
    "java/util/ArrayList.elementData",
    "java/util/ArrayList.get",
    "java/util/HashMap.get",
    "java/util/HashMap.hash",
];

/// **I37** Some methods are *always worth inlining*: forced ones (`@ForceInline` and lambda forms), the atomic
/// classes, both `Unsafe` classes, and a few small hot methods. With `scaledSizes`, so is an
/// `@IntrinsicCandidate` that has no intrinsic. **A12** A native method is so only if it has an intrinsic.
pub fn always_worth(settings: &Settings, callee: &Callee) -> bool {
    if callee.native {
        return callee.intrinsic;
    }
    callee.forced
        || callee.class.starts_with("java/util/concurrent/atomic/")
        || callee.class == "jdk/internal/misc/Unsafe"
        || callee.class == "sun/misc/Unsafe"
        || SMALL_HOT_METHODS.contains(&format!("{}.{}", callee.class, callee.name).as_str())
        || (settings.inlining.scaled_sizes && callee.intrinsic_candidate && !callee.intrinsic)
}

#[derive(Debug, Deserialize)]
pub struct Candidate {
    pub level: Level,
    pub size: i64,
    pub compiled_size: i64,
    pub forced: bool,
    pub always_worth: bool,
    pub forbidden: bool,
    pub is_multi_leaf_copy: bool,
    pub frequency: i64,
    pub caller_size: i64,
    pub growth: i64,
    pub nodes: i64,
    pub yield_points: i64,
    pub sites: i64,
    pub depth: i64,
    pub recursion: i64,
}

/// The first four mean that the callee is inlined.
#[derive(Debug, PartialEq, Serialize)]
pub enum Reason {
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

#[derive(Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub reason: Reason,
    /// What the callee adds to the caller's growth. A forced one adds nothing. **I43** Only callees that
    /// are inlined count, here and in the totals of `-Xjit:stats`.
    pub size: i64,
}

/// **I39** A callee that is marked or excluded is never inlined. A forced one is, unless the inline stack is
/// at `maxForcedDepth`. For any other the stack must be below `maxDepth`, and hold the callee at most
/// `maxRecursion` times.
///
/// **I36** At `maxSites`, nothing more is inlined unless forced. Beyond the level's node threshold, or
/// `maxYieldPoints`, only callees of at most `smallSize` are. **I38** For a callee named
/// `multiLeafArrayCopy`, and for it alone, the node threshold is at least `multiLeafNodes`.
///
/// **I37** A callee that is always worth inlining is exempt from the remaining limits.
pub fn verdict(settings: &Settings, c: &Candidate) -> Verdict {
    let s = &settings.inlining;
    let size = if s.scaled_sizes { scaled_size(s, c) } else { c.size };
    let mut node_threshold = if c.level <= Level::Warm { s.warm_nodes } else { s.hot_nodes };
    if c.is_multi_leaf_copy && node_threshold < s.multi_leaf_nodes {
        node_threshold = s.multi_leaf_nodes;
    }
    let reason = if c.forbidden || (s.disable_inlining && !c.forced) {
        Reason::Forbidden
    } else if c.depth >= if c.forced { s.max_forced_depth } else { s.max_depth } {
        Reason::TooDeep
    } else if c.forced {
        return Verdict { reason: Reason::Forced, size: 0 };
    } else if c.recursion > s.max_recursion {
        Reason::Recursive
    } else if c.sites >= s.max_sites {
        Reason::TooManySites
    } else if c.size > s.small_size && (c.nodes > node_threshold || c.yield_points > s.max_yield_points) {
        Reason::TooManyNodes
    } else if c.always_worth {
        Reason::AlwaysWorth
    } else if s.scaled_sizes {
        by_scaled_size(s, c, size)
    } else {
        by_frequency_band(s, c)
    };
    Verdict { reason, size }
}

/// **I32** The hot and cold *borders* come from the first case that matches. Each has an option that
/// replaces it, unless that is negative.
fn borders(s: &Inlining, c: &Candidate) -> (i64, i64) {
    let (mut hot, mut cold) = if c.level > Level::Warm {
        (if s.server_mode { 2000 } else { 2500 }, 0)
    } else if c.size >= s.always_worth_inlining_threshold
        && !c.always_worth
        && !s.disable_conservative_inlining
    {
        (6000, 1500)
    } else if s.server_mode {
        (2000, 50)
    } else {
        (2500, 1000)
    };
    if let Some(border @ 0..) = s.inliner_border_frequency {
        hot = border;
    }
    if let Some(border @ 0..) = s.inliner_very_cold_border_frequency {
        cold = border;
    }
    (hot, cold)
}

/// **I33** Above the hot border a callee looks smaller, by at most 30% and never below 10. Below the cold
/// border its size is divided by the square of the relative frequency, unless it is always worth inlining.
/// Every step is in f32. **I34** The result saturates at `i32::MAX`, 0/0 is 0, and an unknown frequency
/// changes nothing.
fn scaled_size(s: &Inlining, c: &Candidate) -> i64 {
    let (hot, cold) = borders(s, c);
    let (size, f) = (c.size as f32, c.frequency as f32);
    let truncate = |x: f32| if x.is_nan() { 0 } else { (x as i64).min(i32::MAX.into()) };
    if c.frequency < 0 {
        c.size
    } else if c.frequency > hot {
        truncate(size * f32::max((10000.0 - f) / 10000.0, 0.7)).max(10)
    } else if c.frequency < cold && !c.always_worth {
        let r = f / 10000.0;
        truncate(size / (r * r))
    } else {
        c.size
    }
}

/// **I35** A scaled size may be 30 in a block of frequency 5 or less; otherwise 155, or in server mode 200 but
/// less for a large caller. The caller may grow by 4096 in server mode, else as its level and size allow.
fn by_scaled_size(s: &Inlining, c: &Candidate, size: i64) -> Reason {
    let z = c.caller_size;
    let limit = if c.frequency >= 0 && c.frequency <= 5 {
        30
    } else if s.server_mode {
        i64::min(200, 150 * 1750 / z.max(1))
    } else {
        155
    };
    let may_reach = if s.server_mode {
        z + 4096
    } else if c.level == Level::Scorching {
        i64::max(1500, 2 * z)
    } else if c.level >= Level::Hot {
        i64::max(1500, z + z / 4)
    } else if z < 125 {
        250
    } else if z < 700 {
        i64::max(700, z + z / 4)
    } else {
        z + z / 8
    };
    if size > limit {
        return Reason::TooBig;
    }
    if z + c.growth + size > may_reach { Reason::CallerFull } else { Reason::Fits }
}

/// **I46** Scorch's default takes the place of I32 to I35. A trivial callee is always inlined, and at a rare
/// call no other is. An ordinary call, or one of unknown frequency, takes a callee of `ordinarySize`. A
/// frequent call takes the level's larger size, unless the callee's own code has proved large. The sizes
/// inlined may add up to the level's growth. A size counts only the instructions that the callee's profile has
/// reached, and the compiler gives back what a callee that folds away has not used.
fn by_frequency_band(s: &Inlining, c: &Candidate) -> Reason {
    let known = c.frequency >= 0;
    let rare = known && c.frequency < s.rare_frequency;
    let frequent = known && c.frequency >= s.frequent_frequency;
    let frequent_size = if c.level <= Level::Warm { s.warm_frequent_size } else { s.hot_frequent_size };
    let growth = match c.level {
        Level::Hot => s.hot_growth,
        Level::VeryHot | Level::Scorching => s.scorching_growth,
        _ => s.warm_growth,
    };
    if c.size <= s.trivial_size {
        Reason::Trivial
    } else if rare || c.size > if frequent { frequent_size } else { s.ordinary_size } {
        Reason::TooBig
    } else if c.size > s.ordinary_size && c.compiled_size > s.max_compiled_size {
        Reason::CompiledTooBig
    } else if c.growth + c.size > growth {
        Reason::CallerFull
    } else {
        Reason::Fits
    }
}
