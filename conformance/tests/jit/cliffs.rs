//! Programs at the JIT's limits. They are generated, since size is their point.

use std::fs;
use std::sync::LazyLock;

use crate::{REPEATABLE, assert_reports, report_with, succeed};

const MODULES: usize = 24;

fn repeat(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// A class whose `main` adds up `call` for each `i` below `calls`.
fn class(name: &str, members: &str, calls: usize, call: &str) -> String {
    format!(
        "class {name} {{ static int[] t = new int[64]; {members}
            public static void main(String[] args) {{
                int sum = 0;
                for (int i = 0; i < {calls}; i++) sum = 31 * sum + {call};
                System.out.println(sum);
            }}
        }}"
    )
}

/// Rules of 60 bytes each, with branches, loops and handlers.
fn rules(name: &str, count: usize) -> String {
    let rule = |k: usize| {
        format!(
            "if ((a & 16) == 0) b += a ^ {0}; else a -= b >> 3;
            try {{ for (int j = 0; j < x; j++) a += t[b & 63]++; }} catch (RuntimeException e) {{ b++; }}",
            k + 200
        )
    };
    format!("static int {name}(int x) {{ int a = x, b = 1; {} return a + b; }}", repeat(count, rule))
}

static CLASSES: LazyLock<String> = LazyLock::new(|| {
    let huge = rules("quarter", 255) + &rules("whole", 1020);
    let calls = repeat(60, |_| "x = callee(x & 3);".to_owned());
    let caller = format!("{} static int caller(int x) {{ {calls} return x; }}", rules("callee", 1));
    let novelties = repeat(100, |phase| format!("if (phase == {phase}) t[x & 63] += x + {phase};"));
    let fickle = format!("static int fickle(int phase, int x) {{ {novelties} return t[x & 63]; }}");
    let modules = repeat(MODULES, |module| rules(&format!("module{module}"), 60));
    let cases = repeat(MODULES, |module| format!("case {module}: return module{module}(x);"));
    let phases = format!(
        "{modules} {} static int run(int phase, int x) {{ switch (phase) {{ {cases} }} return 0; }}",
        rules("steady", 10)
    );
    // `spin` has code of its own, but only `outer`'s copy of it runs, until that loses a bet.
    let sleeper = format!(
        "static int visit(int i) {{ return Phases.run(i / 400 % {MODULES}, i % 3); }}
        static int spin(int n) {{ int sum = 0; for (int i = 1; i < n; i++) sum += visit(i); return sum; }}
        static int outer(int n) {{ return spin(n) + 1; }}"
    );
    let source = [
        class("Huge", &huge, 300, "quarter(i % 3) + whole(i % 3)"),
        class("Caller", &caller, 3000, "caller(i)"),
        class("Fickle", &fickle, 100 * 3000, "fickle(i / 3000, i)"),
        class("Phases", &phases, 2 * MODULES * 400, &format!("run(i / 400 % {MODULES}, i % 3) + steady(1)")),
        class(
            "Sleeper",
            &sleeper,
            2401,
            "(i < 1000 ? spin(0) + outer(0) : i < 2400 ? visit(i) : outer(5000))",
        ),
    ];
    let folder = format!("{}/cliffs", env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(format!("{folder}/Cliffs.java"), source.concat()).unwrap();
    succeed("javac", &format!("-d {folder} {folder}/Cliffs.java"));
    folder
});

/// Also has the model check every decision.
fn report(options: &str, settings: &str, program: &str) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let jit = format!("verbose,stats,{REPEATABLE},{settings},vlog={}", log.path().display());
    let report = report_with(&CLASSES, &format!("-Xshareclasses:none {options} -Xjit:{jit}"), program);
    decisions::replay_file(log.path()).unwrap_or_else(|difference| panic!("{settings}: {difference}"));
    report
}

#[test]
#[ignore = "needs a built VM"]
fn a_method_of_60_kb_is_optimized_in_memory_proportional_to_its_size() {
    let run = |mib: usize, method: &str| {
        let settings = format!("warmCount=100,scratchSpaceLimit={},limit={{Huge.{method}*}}", mib << 10);
        report("", &settings, "Huge")
    };
    assert_reports(&run(1, "quarter"), &["! (warm) Huge.quarter"]);
    assert_reports(&run(4, "quarter"), &["+ (warm) Huge.quarter"]);
    let whole = run(4 * 4, "whole");
    let line = whole.lines().find(|line| line.contains("+ (warm) Huge.whole")).expect(&whole);
    let size = line.split_once(" -> ").and_then(|(start, _)| start.rsplit(' ').next()?.parse::<u32>().ok());
    assert!(size > Some(60_000), "{line}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_compilation_at_its_memory_limit_inlines_less_or_gives_up() {
    let run = |kib: u32| {
        let settings = format!("scratchSpaceLimit={kib},warmGrowth=9000,optimizeOnly={{Caller.caller*}}");
        report("-Xcheck:jit", &settings, "Caller")
    };
    let inlined = |kib| {
        let report = run(kib);
        assert_reports(&report, &["+ (warm) Caller.caller"]);
        let line = report.lines().find_map(|line| line.strip_suffix(" calls inlined at warm"));
        line.map_or(0, |count| count.trim().parse().unwrap())
    };
    let [all, some, few] = [4000, 400, 60].map(inlined);
    assert!(all == 60 && (1..=15).contains(&some) && few < some, "{all}, {some}, {few}");
    let refused = run(4);
    assert_eq!(refused.matches("! (warm) Caller.caller(I)I: it needs more memory").count(), 1, "{refused}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_method_that_keeps_deoptimizing_settles_in_optimized_code() {
    let report = report("", "limit={Fickle.fickle*}", "Fickle");
    assert_eq!(report.matches("< (warm) Unreached at Fickle.fickle").count(), 40, "{report}");
    let last = report.lines().rfind(|line| line.contains("Fickle.fickle")).unwrap();
    assert_reports(last, &["+ (warm) Fickle.fickle"]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_full_code_cache_evicts_what_has_gone_cold() {
    let settings = "warmCount=200,reprofileCount=50,limit={Phases.module*|Phases.steady*}";
    let report = report("-XX:ReservedCodeCacheSize=256k -Xcheck:jit", settings, "Phases");
    for module in 0..MODULES {
        let compiled = report.matches(&format!("+ (warm) Phases.module{module}(")).count();
        assert!(compiled >= 2, "module {module} is optimized in each of its phases:\n{report}");
    }
    assert_reports(
        &report,
        &[
            "(warm) Phases.module0(I)I: evicted",
            "(cold) Phases.module0(I)I: evicted",
            "replaced cold bodies evicted",
        ],
    );
    assert!(!report.contains("(warm) Phases.steady(I)I: evicted"), "{report}");
    let fullest =
        report.lines().filter_map(|line| line.split_once("swept: ")?.1.split(' ').next()?.parse().ok()).max();
    assert!(fullest.is_some_and(|used: u32| used <= 256 << 10), "{report}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_sleeping_method_that_a_deoptimization_has_entered_is_woken_by_its_loop() {
    let limit = "limit={Phases.module*|Sleeper.spin*|Sleeper.outer*}";
    let settings = format!("warmCount=200,reprofileCount=50,loopCount=100,{limit}");
    let report = report("-XX:ReservedCodeCacheSize=256k", &settings, "Sleeper");
    let (before, after) = report.split_once("< Sleeper.outer").expect(&report);
    assert_reports(before, &["+ (warm) Sleeper.spin", "was swept"]);
    assert_reports(after, &["loop@", "was swept"]);
    assert!(!report.contains("Sleeper.spin(I)I: evicted, since it was no longer called"), "{report}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_program_goes_on_without_room_for_any_code() {
    let report = report("-Xcodecachetotal1k -Xcheck:jit", "limit={Caller.*}", "Caller");
    assert!(report.contains("put off for want of room") && !report.contains("] + ("), "{report}");
}
