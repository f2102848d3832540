//! Which rules a record of the log has reached.

use serde_json::Value;

/// Every decision, each case that it can end in (or `""`, if it has just one), and the rules that settle that.
pub const CASES: &[(&str, &[(&str, &str)])] = &[
    (
        "trigger",
        &[("First", "R22"), ("Count", "R33"), ("Loop", "R24, R40"), ("Lost", "R34"), ("Failed", "R6, R35")],
    ),
    ("interpretedSample", &[("", "R23")]),
    ("speculation", &[("", "R34, R41")]),
    ("priority", &[("", "R42")]),
    ("headStart", &[("", "R43")]),
    ("recheck", &[("", "R44")]),
    ("shortlist", &[("", "R45")]),
    ("overflow", &[("", "R46")]),
    ("occupancy", &[("", "R47")]),
    ("sweep", &[("", "R47")]),
    ("instructions", &[("Sse", "R48"), ("Avx2", "R48"), ("Avx512With256Bits", "R48"), ("Avx512", "R48")]),
    (
        "newBody",
        &[
            ("None", "R7, R8, R19, R21"),
            ("Values", "R11, R13, R18, R20"),
            ("LocalCounters", "R7, R13, R18, R20"),
            ("ValuesAndBlocks", "R11, R13, R18, R20"),
            ("GlobalCounters", "R7, R13, R18, R20"),
            ("CatchBlocks", "R3, R13, R18, R20"),
        ],
    ),
    ("instrument", &[("None", "R5"), ("JProfiling", "R10, R12"), ("JitProfiling", "R10, R12")]),
    (
        "switchToProfiling",
        &[
            ("Relocatable", "R14"),
            ("NoMethodInfo", "R14"),
            ("Disabled", "R14"),
            ("CannotCount", "R14"),
            ("AlreadyProfiling", "R14"),
            ("CodeCacheFull", "R14"),
            ("PlanForbids", "R14"),
            ("ServerMode", "R14"),
            ("Vetoed", "R14"),
            ("Switches", "R15"),
            ("Restarts", "R15, R16"),
        ],
    ),
    ("cloning", &[("", "R17")]),
    (
        "remoteInfo",
        &[("Ok", "R38"), ("NoMethodInfo", "R37"), ("ProfilingEnabled", "R37"), ("Malformed", "R39")],
    ),
    (
        "sample",
        &[
            ("Counted", "R25"),
            ("ByCount", "R27"),
            ("NotHot", "R26, R28, R31"),
            ("Waits", "R29, R31"),
            ("Scorching", "R29, R31"),
            ("Hot", "R30, R31"),
            ("Fast", "R9, R32"),
        ],
    ),
    (
        "inlineTargets",
        &[
            ("Unresolved", "I2, I22"),
            ("Direct", "I3"),
            ("MethodHandle", "I4"),
            ("Conflict", "I5, I6"),
            ("ExactClass", "I5, I6"),
            ("NeverOverridden", "I12"),
            ("NotOverriddenBelow", "I13"),
            ("SingleImplementer", "I14, I17, I18"),
            ("OnlyCompiled", "I15, I47"),
            ("SwitchedOff", "I16, I19, I23"),
            ("MutableCallSite", "I20, I21"),
            ("NoProfile", "I23, I48"),
            ("ExceptionDirected", "I23, I24"),
            ("ProfiledClasses", "I25 to I29, I31, I44, I45, I49"),
            ("ProfiledMethod", "I30, I31, I45"),
            ("Megamorphic", "I25, I26, I30"),
        ],
    ),
    (
        "inlineSize",
        &[
            ("Fits", "I32 to I35, I46"),
            ("TooBig", "I32 to I35, I46"),
            ("CallerFull", "I35, I46"),
            ("TooManySites", "I36"),
            ("TooManyNodes", "I36, I38"),
            ("AlwaysWorth", "I37"),
            ("Forced", "I39"),
            ("Forbidden", "I39"),
            ("TooDeep", "I39"),
            ("Recursive", "I39"),
            ("Trivial", "I46"),
            ("CompiledTooBig", "I46"),
        ],
    ),
    ("alwaysWorth", &[("", "I37, A12")]),
    ("pendingPushes", &[("NoEntry", "I40, I41"), ("Entries", "I40 to I42")]),
    (
        "hotField",
        &[
            ("Disabled", "H1"),
            ("BelowThreshold", "H11 to H13"),
            ("HiddenClass", "H13"),
            ("SlotTooLarge", "H13"),
            ("Hot", "H11 to H14"),
            ("NotStrong", "H23"),
        ],
    ),
    ("hotFieldReport", &[("", "H15, H18")]),
    ("hotFieldSchedule", &[("", "H16")]),
    ("hotFieldRanking", &[("", "H17, H18")]),
    ("atomic", &[("Inline", "A10, A13, A16"), ("Other", "A11"), ("Call", "A21, A22")]),
    ("passes", &[("", "S1 to S9, S22")]),
];

/// The name of an enum's variant, with or without data.
fn variant(value: &Value) -> &str {
    value.as_str().or_else(|| Some(value.as_object()?.keys().next()?)).unwrap_or_default()
}

/// A record's decision, case and rules. `outcome` is the model's.
pub(crate) fn describe(decision: &str, input: &Value, outcome: &Value) -> String {
    let case = match decision {
        "trigger" => variant(input),
        "newBody" => variant(&outcome["profiler"]),
        "instrument" => variant(&outcome["mode"]),
        "remoteInfo" => outcome["Err"].as_str().unwrap_or("Ok"),
        "pendingPushes" if outcome["table"][0].is_null() => "NoEntry",
        "pendingPushes" => "Entries",
        "atomic" | "instructions" => variant(outcome),
        _ => variant(&outcome["reason"]),
    };
    let mut cases = CASES.iter().filter(|known| known.0 == decision).flat_map(|known| known.1);
    let (_, rules) = cases.find(|known| known.0 == case).expect("every case is listed");
    if case.is_empty() { format!("{decision} ({rules})") } else { format!("{decision}: {case} ({rules})") }
}
