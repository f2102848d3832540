//! What the JIT does and reports, seen from the command line. These tests need a built VM:
//! `SCORCH=$PWD/target/release/scorch cargo test -p conformance --test jit -- --ignored`

mod cliffs;

use conformance::programs::{Invocation, Outcome};
use serde_json::Value;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jit");
/// Counts alone decide, and each compilation ends before its method goes on.
const REPEATABLE: &str = "disableAsyncCompilation,samplingPeriod=0";
const JIT_PROFILING: &str = "disableJProfilingInProfilingCompilations";

static CLASSES: LazyLock<String> = LazyLock::new(|| {
    let classes = format!("{}/jit", env!("CARGO_TARGET_TMPDIR"));
    let sources =
        ["Cached", "Climb", "Sites", "Slots", "Sums", "Unload"].map(|name| format!("{SOURCES}/{name}.java"));
    succeed("javac", &format!("-d {classes} {}", sources.join(" ")));
    classes
});

fn run(program: &str, line: &str) -> Outcome {
    Invocation::new(Path::new(program), line.split_whitespace()).run(Duration::from_secs(300)).unwrap()
}

fn succeed(program: &str, line: &str) -> Outcome {
    let outcome = run(program, line);
    assert_eq!(outcome.exit_code(), Some(0), "{line}: {outcome:?}");
    outcome
}

fn vm() -> String {
    env::var("SCORCH").expect("SCORCH must name the VM")
}

/// Checks that the program prints what it does on HotSpot, and gives the JIT's report.
fn report_with(classes: &str, options: &str, program: &str) -> String {
    let outcome = succeed(&vm(), &format!("{options} -cp {classes} {program}"));
    assert_eq!(outcome.stdout, succeed("java", &format!("-cp {classes} {program}")).stdout, "{options}");
    outcome.stderr
}

fn report(options: &str, program: &str) -> String {
    report_with(&CLASSES, options, program)
}

/// Likewise with these `-Xjit` settings, once the model has agreed with every decision.
fn replayed(settings: &str, program: &str) -> String {
    logged(settings, program).0
}

/// Also gives the records of the log.
fn logged(settings: &str, program: &str) -> (String, Vec<Value>) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let report = report(&format!("-Xjit:{settings},vlog={}", log.path().display()), program);
    decisions::replay_file(log.path()).unwrap_or_else(|difference| panic!("{settings}: {difference}"));
    let records =
        fs::read_to_string(log.path()).unwrap().lines().skip(1).map(|line| line.parse().unwrap()).collect();
    (report, records)
}

/// The last record of a decision whose subject starts like this.
fn last<'a>(records: &'a [Value], decision: &str, subject: &str) -> &'a Value {
    let is_about = |record: &Value| record["subject"].as_str().unwrap().starts_with(subject);
    let found = records.iter().rfind(|record| record["decision"] == decision && is_about(record));
    found.unwrap_or_else(|| panic!("no {decision} is about {subject}"))
}

#[track_caller]
fn assert_reports(report: &str, texts: &[&str]) {
    for text in texts {
        assert!(report.contains(text), "'{text}' is not in:\n{report}");
    }
}

/// The methods that `-Xjit:verbose` says were compiled, each once.
fn compiled(report: &str) -> Vec<&str> {
    let mut methods: Vec<_> = report
        .lines()
        .filter_map(|line| line.split_once("] + (")?.1.split_once(") ")?.1.split('(').next())
        .collect();
    methods.sort_unstable();
    methods.dedup();
    methods
}

#[test]
#[ignore = "needs a built VM"]
fn a_hot_method_climbs_all_five_levels_and_the_model_agrees() {
    // A sample counter of 1 runs out before any window is judged, so warm leads to hot.
    let pace = "disableAsyncCompilation,samplingPeriod=200,hotLoopCount=1";
    let report = replayed(&format!("verbose,stats,{pace},limit={{Climb.walk(*}}"), "Climb 300000");
    for level in ["cold", "warm", "hot", "veryHot profiling", "scorching"] {
        assert_reports(&report, &[&format!("+ ({level}) Climb.walk(")]);
    }
    assert_reports(
        &report,
        &["promotions: ByCount", "promotions: Scorching", "; interpreted, first compiled at"],
    );
}

#[test]
#[ignore = "needs a built VM"]
fn the_model_agrees_under_the_preset_and_under_stress() {
    for settings in ["preset=openj9", "stress=1", "stress=2", "stress=3"] {
        replayed(settings, "Climb 20000");
    }
    let stressed = report("-Xjit:stress=4,verbose,samplingPeriod=200,limit={Climb.*}", "Climb 300000");
    assert_reports(&stressed, &[": stress", "invalid code at Climb."]);
}

#[test]
#[ignore = "needs a built VM"]
fn the_preset_applies_the_rules_that_the_defaults_replace() {
    let run = |more: &str| {
        logged(&format!("disableAsyncCompilation,limit={{Sites*}},exclude={{*.main*}},{more}"), "Sites").1
    };
    let found = |records: &[Value], method: &str| {
        let outcome = &last(records, "inlineTargets", &format!("Sites.{method}("))["outcome"];
        let guard = &outcome["targets"][0]["guard"];
        format!("{} {}", outcome["reason"].as_str().unwrap(), guard.as_str().unwrap_or("-"))
    };
    let records = run("preset=openj9,firstLevel=hot,samplingPeriod=200,disableLoopEntry");
    assert_eq!(found(&records, "neverOverridden"), "NeverOverridden Hierarchy");
    assert_eq!(found(&records, "oneCompiled"), "OnlyCompiled MethodTest");
    assert_eq!(found(&records, "oneImplementer"), "SingleImplementer MethodTest");
    assert_eq!(last(&records, "interpretedSample", "Sites.spin")["input"]["has_loops"], true);

    let records = run("samplingPeriod=0");
    assert_eq!(found(&records, "oneImplementer"), "ProfiledClasses -");
    let reasons =
        |records: &[Value]| records.iter().any(|record| record["outcome"]["reason"] == "ExceptionDirected");
    assert!(!reasons(&records) && reasons(&run("samplingPeriod=0,disableEDO=false")));
}

#[test]
#[ignore = "needs a built VM"]
fn a_restarted_compile_runs_the_passes_of_one_that_profiled_from_the_start() {
    let [restarted, direct] = ["serverMode=false", "profileAll"].map(|way| {
        let settings = format!("{REPEATABLE},firstLevel=hot,limit={{Cached.lookUp*}},{way}");
        let records = logged(&settings, "Cached 1").1;
        Vec::from_iter(records.into_iter().filter(|record| record["decision"] == "passes"))
    });
    assert_eq!((restarted.len(), &restarted[1..]), (2, &direct[..]));
    assert_eq!(direct[0]["input"]["start"]["mode"], "JProfiling");
}

#[test]
#[ignore = "needs a built VM"]
fn a_jit_profiling_body_runs_its_clone_in_bursts_and_then_moves_on() {
    let settings =
        format!("verbose,{REPEATABLE},{JIT_PROFILING},profileAll,limit={{Cached.lookUp*}},burstFrequency=10");
    // The clone gets a tenth of the 8000 calls that are left. It asks after twice its count.
    let [enough, too_few] =
        [390, 410].map(|count| replayed(&format!("{settings},burstCount={count}"), "Cached 1"));
    assert_reports(&enough, &["+ (warm clone) Cached.lookUp", "+ (hot profiling) Cached.lookUp"]);
    assert!(too_few.contains("+ (warm clone)") && !too_few.contains("+ (hot"), "{too_few}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_hot_compile_without_a_profile_switches_in_either_mode() {
    let settings = format!("verbose,stats,{REPEATABLE},firstLevel=hot,limit={{Cached.lookUp*}}");
    let run = |more: &str| replayed(&format!("{settings},{more}"), "Cached 1");
    assert_reports(&run("serverMode"), &["+ (hot) Cached.lookUp"]);
    assert_reports(&run("serverMode=false"), &["+ (hot profiling) Cached.lookUp", " 1 restarts to profile"]);
    let cloned = run(&format!("serverMode=false,{JIT_PROFILING}"));
    assert!(cloned.contains("+ (hot clone) Cached.lookUp") && !cloned.contains("restarts"), "{cloned}");
    let too_large = run(&format!("serverMode=false,{JIT_PROFILING},maxCloneSize=1"));
    assert!(too_large.contains("+ (hot) Cached.lookUp") && !too_large.contains("clone"), "{too_large}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_profiling_body_computes_the_same_in_either_mode() {
    for mode in ["enableJProfiling", JIT_PROFILING] {
        let settings = format!(
            "verbose,count=0,optLevel=veryHot,profileAll,quickProfile,{mode},limit={{Slots.shuffle*}}"
        );
        let report = report(&format!("-Xcheck:jit -Xcheck:gc=1m -Xjit:{settings}"), "Slots 0");
        assert_reports(&report, &["+ (veryHot profiling) Slots.shuffle"]);
    }
}

/// A method that is called 20 times, and profiles from the first.
const FEW_CALLS: &str = "count=0,firstLevel=warm,profileAll,samplingPeriod=200,limit={Slots.spin*}";

#[test]
#[ignore = "needs a built VM"]
fn a_profiling_body_with_one_long_loop_moves_on() {
    assert_reports(
        &report(&format!("-Xjit:verbose,{FEW_CALLS}"), "Slots 20"),
        &["+ (scorching profiling) Slots.spin"],
    );
}

#[test]
#[ignore = "needs a built VM"]
fn the_profiler_thread_frees_what_nobody_holds() {
    let frees = |more| {
        report(&format!("-Xjit:stats,sweepPeriod=1,{FEW_CALLS},{more}"), "Slots 20")
            .contains("profiles freed")
    };
    assert!(frees("") && !frees("disableProfilingDataReclamation"));
}

#[test]
#[ignore = "needs a built VM"]
fn code_is_entered_in_mid_loop_deoptimized_and_invalidated() {
    let report = report(&format!("-Xcheck:jit -Xjit:verbose,stats,{REPEATABLE}"), "Climb 1000");
    let events = [
        "+ (hot loop@",
        "calls inlined at warm",
        "entries into cold loops",
        "entries into optimized loops",
        "Unreached at Climb.main(",
        "Climb$LongStep was linked",
        "invalid code at Climb.walkAndCall(",
    ];
    assert_reports(&report, &events);
}

#[test]
#[ignore = "needs a built VM"]
fn compiled_code_keeps_no_loader_alive_and_is_freed() {
    // HotSpot is no reference here: a compilation under way can keep its loader alive.
    let outcome = succeed(&vm(), &format!("-Xjit:verbose,stats,{REPEATABLE} -cp {} Unload", *CLASSES));
    assert_eq!(outcome.stdout, "70000\nunloaded\n".repeat(3));
    assert_reports(
        &outcome.stderr,
        &["Unload.ask(Ljava/util/function/IntSupplier;)I: a class or constant was collected", "bodies freed"],
    );
}

#[test]
#[ignore = "needs a built VM"]
fn options_choose_the_methods_and_the_level() {
    assert_eq!(compiled(&report("-Xjit:verbose -Xint", "Cached 1")), [""; 0]);
    let chosen = report(
        "-Xjit:verbose,count=0,optLevel=hot,limit={Cached.*|Callee.*},exclude={*.lookUp*}",
        "Cached 1",
    );
    assert_eq!(compiled(&chosen), ["Cached.<clinit>", "Cached.main", "Callee.index"]);
    assert!(
        chosen.lines().filter(|line| line.contains("] + ")).all(|line| line.contains("+ (hot")),
        "{chosen}"
    );
}

#[test]
#[ignore = "needs a built VM"]
fn a_failed_compilation_is_fatal_only_when_checking() {
    let options = format!("-Xjit:verbose,failRecompile,{REPEATABLE},limit={{Cached.lookUp*}}");
    let report = report(&options, "Cached 1");
    assert_eq!(report.matches("! (warm) Cached.lookUp").count(), 1, "{report}");

    let checked = run(&vm(), &format!("-Xcheck:jit {options} -cp {} Cached 1", *CLASSES));
    assert_eq!(checked.exit_code(), Some(1));
    assert_reports(&checked.stderr, &["compiling Cached.lookUp(I)I at warm failed"]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_method_can_be_traced_and_dumped() {
    let report =
        report(&format!("-Xjit:{REPEATABLE},trace={{Cached.lookUp*}},dump={{Cached.lookUp*}}"), "Cached 1");
    assert_reports(&report, &["(warm) Cached.lookUp(I)I, parsed:", "(warm) Cached.lookUp(I)I, optimized:"]);
    let files: Vec<_> = report
        .lines()
        .filter(|line| line.contains("objdump"))
        .filter_map(|line| line.rsplit(' ').next())
        .collect();
    assert_eq!(files.len(), 2, "{report}");
    for file in files {
        assert!(!fs::read(file).unwrap().is_empty());
        fs::remove_file(file).unwrap();
    }
}

#[test]
#[ignore = "needs a built VM"]
fn the_perf_map_names_compiled_code() {
    let line = ["-Xjit:perfMap,count=0,optLevel=cold", "-cp", &CLASSES, "Cached", "1"];
    let mut process =
        std::process::Command::new(vm()).args(line).stdout(std::process::Stdio::null()).spawn().unwrap();
    assert!(process.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", process.id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert_reports(&map, &[" interpreter and stubs\n", " (cold) Cached.lookUp(I)I\n"]);
}

#[test]
#[ignore = "needs a built VM"]
fn unusable_files_and_passes_are_refused() {
    for (option, cause) in [
        ("-Xjit:vlog=/dev/null/log", "cannot write /dev/null/log"),
        ("-Xshareclasses:cachedir=here", "no setting 'cachedir=here'"),
        ("-Xjit:disableNothing", "no such option or pass"),
    ] {
        let outcome = run(&vm(), &format!("{option} -cp {} Cached 1", *CLASSES));
        assert_eq!(outcome.exit_code(), Some(1), "{outcome:?}");
        assert_reports(&format!("{}{}", outcome.stdout, outcome.stderr), &[cause]);
    }
}

#[test]
#[ignore = "needs a built VM"]
fn the_vector_flags_choose_the_instructions() {
    use abi::X64Level::*;
    let abi::Target::X64(best) = abi::Target::host() else { panic!("these flags are for x86-64") };
    let cases = [
        ("-XX:UseAVX=1", V2, "Int = Load I32"),
        ("-XX:UseAVX=2", V3, "VectorLoop 32"),
        ("-XX:MaxVectorSize=32", V4Narrow, "VectorLoop 32"),
        ("-XX:UseAVX=3", V4, "VectorLoop 64"),
    ];
    for (flag, asked, _) in cases {
        let (_, level, node) = cases[asked.min(best) as usize];
        let log = tempfile::NamedTempFile::new().unwrap();
        let jit = format!("-Xjit:{REPEATABLE},trace={{Sums.sum*}},vlog={}", log.path().display());
        let trace = report(&format!("{flag} {jit} -Xshareclasses:none"), "Sums");
        assert!(trace.contains(node) && trace.contains("VectorLoop") == level.has_v3(), "{flag}: {trace}");
        decisions::replay_file(log.path()).unwrap_or_else(|difference| panic!("{flag}: {difference}"));
        assert_reports(&fs::read_to_string(log.path()).unwrap(), &[&format!(r#""X64":"{level:?}""#)]);
    }
    let trace = report(&format!("-XX:-UseSuperWord -Xjit:{REPEATABLE},trace={{Sums.sum*}}"), "Sums");
    assert!(trace.contains("optimized") && !trace.contains("VectorLoop"), "{trace}");
}
