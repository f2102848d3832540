//! `scorch-tool explain`, on the logs of real runs. `ci/explain-page` tests the page in a browser.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{TOOL, assert_has, classes_of, folder, outputs};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
/// With `main` interpreted, each of the others has its own bodies.
const IN_STEP: &str = "-Xjit:disableAsyncCompilation,samplingPeriod=200,exclude={*.main*}";
/// Samples then promote nothing, so every run compiles the same.
const LEDGER_TO_WARM: &str = "-Xjit:limit={Ledger*},mimicInterpreterFrameShape";

fn log_run(place: &Path, log: &str, line: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scorch"));
    command.args([IN_STEP, "-Xshareclasses:cacheDir=cache", &format!("-Xjit:vlog={log}")]);
    outputs(command.args(line.split_whitespace()).current_dir(place), 0);
}

fn compile_ledger(place: &Path, edit: impl Fn(String) -> String) {
    fs::write(
        place.join("Ledger.java"),
        edit(fs::read_to_string(format!("{EXAMPLES}/Ledger.java")).unwrap()),
    )
    .unwrap();
    outputs(Command::new("javac").arg("Ledger.java").current_dir(place), 0);
}

/// Holds the example, its cache, and the log `first` of its first run.
static LEDGER: LazyLock<PathBuf> = LazyLock::new(|| {
    let place = folder("explain");
    compile_ledger(&place, |source| source);
    log_run(&place, "first", &format!("{LEDGER_TO_WARM} Ledger 8000"));
    place
});

#[track_caller]
fn explain_in(place: &Path, line: &str, status: i32) -> (String, String) {
    outputs(Command::new(TOOL).arg("explain").args(line.split_whitespace()).current_dir(place), status)
}

#[track_caller]
fn explain(line: &str) -> String {
    explain_in(&LEDGER, line, 0).0
}

#[test]
fn the_findings_come_first_and_name_source_lines() {
    let report = explain("first");
    let (findings, rest) = report.split_once("\nHot methods").unwrap();
    assert_has(
        findings,
        &[
            "The call of Ledger$Entry.cents at Ledger.java:14 meets too many classes",
            "50% of the calls pass no test",
        ],
    );
    assert_has(findings, &["Ledger.stamp is not inlined at Ledger.java:22", "over warmFrequentSize=100"]);
    assert_has(findings, &["Ledger.discount lost its optimized code 5 times"]);
    assert_has(rest, &["Ledger.balance(Ledger$Entry[])", "Ledger.java:44 in Ledger.discount: a branch went"]);
    assert!(!report.contains("Warning"), "{report}");
}

#[test]
fn one_method_has_its_levels_its_bets_and_its_calls_with_rules_and_numbers() {
    let discount = explain("first --method Ledger.discount");
    assert_has(
        &discount,
        &["long Ledger.discount(int, long)", "cold: ", "(count=40)", "warm: ", "(warmCount=2000)"],
    );
    assert_has(&discount, &["warm deoptimized", "Ledger.java:42 in Ledger.discount", "(reprofileCount=500)"]);
    let audit = explain("first --method Ledger.audit(long[])");
    assert_has(&audit, &["intrinsic Math.abs at Ledger.java:22", "refused   Ledger.stamp at"]);
    assert!(!audit.contains("other code than the run had"), "{audit}");
    let balance = explain("first --method balance");
    assert_has(&balance, &["inlined   Ledger$", "I25: 17% of the receivers, behind a test for Ledger$"]);
    assert_has(
        &explain("first --method stamp"),
        &["As a callee", "refused   in Ledger.audit at Ledger.java:22"],
    );
    assert_has(
        &explain("first --method Ledger.main"),
        &["stays in the interpreter because -Xjit:limit or exclude"],
    );
    assert_has(&explain_in(&LEDGER, "first --method Ledger.balanc", 1).1, &["no method", "Ledger.balance"]);
}

#[test]
fn what_if_names_the_decisions_that_a_real_run_then_changes() {
    let report = explain("first");
    let remedy = report.split_once("try -Xjit:").unwrap().1.split_once(".\n").unwrap().0;
    let changed = "Ledger.stamp at Ledger.java:22 in Ledger.audit: refused (TooBig) -> inlined";
    assert_has(&explain(&format!("first --what-if {remedy} --method audit")), &[changed]);
    log_run(&LEDGER, "remedied", &format!("{LEDGER_TO_WARM} -Xshareclasses:none -Xjit:{remedy} Ledger 3000"));
    assert_has(&explain("remedied --method audit"), &["inlined   Ledger.stamp at"]);

    assert_has(&explain("first --what-if hotFrequentSize=325"), &[", 0 of "]);
    assert_has(&explain(&format!("first --what-if exclude={{a,b}},{remedy} --method audit")), &[changed]);
    assert_has(&explain("first --what-if preset=openj9"), &["compile at cold -> compile at warm"]);
    assert_has(&explain_in(&LEDGER, "first --what-if hotSize=1", 1).1, &["hotSize=1: no such option"]);
}

#[test]
fn a_promotion_has_the_samples_that_caused_it() {
    log_run(&LEDGER, "sampled", "-Xshareclasses:none -Xjit:limit={Ledger*} Ledger 8000");
    assert_has(&explain("sampled --method Ledger*.* --top 50"), &[": it had ", " of the last ", "Span="]);
}

#[test]
fn a_failed_compilation_is_the_first_finding() {
    log_run(&LEDGER, "failing", "-Xshareclasses:none -Xjit:limit={Ledger.stamp*},failRecompile Ledger 10");
    assert_has(&explain("failing"), &["1. The compiler failed on Ledger.stamp", "failRecompile is set"]);
}

#[test]
fn a_failure_can_be_replayed_from_the_log() {
    log_run(
        &LEDGER,
        "cramped",
        "-Xshareclasses:none -Xjit:limit={Ledger.stamp*},scratchSpaceLimit=1 Ledger 10",
    );
    let mut replay = Command::new(TOOL);
    replay.args(["replay", "--method", "stamp", "cramped"]).current_dir(&*LEDGER);
    assert_has(&outputs(&mut replay, 1).1, &["Ledger.stamp(long, long) fails as recorded"]);
    let (listing, _) = outputs(replay.arg("-Xjit:scratchSpaceLimit=100000"), 0);
    assert_has(&listing, &["The recorded compilation failed", "Machine code"]);
}

#[test]
fn the_model_still_replays_the_log() {
    let log = fs::read_to_string(LEDGER.join("first")).unwrap();
    let agreed: u64 = model::replay::replay(log.lines().map(str::to_owned)).unwrap().values().sum();
    assert_eq!(agreed as usize, log.lines().filter(|line| line.starts_with("{\"decision\"")).count());
}

#[test]
fn it_tells_what_came_from_the_cache_and_what_was_rejected() {
    let (place, line) = (folder("explain-cache"), format!("{LEDGER_TO_WARM} Ledger 4000"));
    compile_ledger(&place, |source| source);
    ["first", "second"].into_iter().for_each(|log| log_run(&place, log, &line));
    let balance = explain_in(&place, "second --method balance", 0).0;
    assert_has(&balance, &[", from the cache", "compiling it again", "inlined   Ledger$", "I25: 17% of the"]);
    assert_has(&explain_in(&place, "second", 0).0, &["Ledger$Entry.cents at Ledger.java:14 meets too many"]);
    explain_in(&place, "second --html page", 0);
    let log = fs::read_to_string(place.join("second")).unwrap();
    fs::write(place.join("killed"), log.split_once("{\"event\":{\"retraced").unwrap().0).unwrap();
    assert_has(&explain_in(&place, "killed", 0).0, &["is not in this log", "-Xshareclasses:none"]);

    compile_ledger(&place, |source| source.replace("public long cents", "public final long cents"));
    log_run(&place, "third", &line);
    let report = explain_in(&place, "third", 0).0;
    assert_has(report.split_once("\nThe cache\n").unwrap().1, &["Ledger.balance (warm): "]);
}

#[test]
fn it_tells_of_a_code_cache_that_is_too_small() {
    let place = classes_of("Crowd");
    log_run(
        &place,
        "log-%p",
        "-Xshareclasses:none -XX:ReservedCodeCacheSize=128k -Xjit:warmCount=100,limit={Crowd$*} Crowd",
    );
    let mut names =
        fs::read_dir(&place).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let log =
        names.find(|name| name.strip_prefix("log-").is_some_and(|pid| pid.parse::<u32>().is_ok())).unwrap();
    let report = explain_in(&place, &log, 0).0;
    assert_has(&report, &["The code cache is too small", "-XX:ReservedCodeCacheSize", "and has evicted"]);
    assert!(!report.contains("invalidated") && !report.contains("lost its optimized code"), "{report}");
    let history = explain_in(&place, &format!("{log} --method applyAsInt --top 1000"), 0).0;
    assert_has(
        &history,
        &["cold evicted", "warm evicted", "R47: the code cache was full, and it was no longer"],
    );
}

#[test]
fn sources_come_from_folders_and_archives() {
    let (place, marker) = (folder("explain-sources"), "long balance(Entry[]");
    for folder in ["none", "libraries", "modules/ledger"] {
        fs::create_dir_all(place.join(folder)).unwrap();
    }
    fs::copy(LEDGER.join("Ledger.java"), place.join("modules/ledger/Ledger.java")).unwrap();
    for line in ["cfM libraries/ledger-sources.jar -C modules/ledger .", "cfM src.zip -C modules ."] {
        outputs(Command::new("jar").args(line.split(' ')).current_dir(&place), 0);
    }
    let page = |path: &str| {
        let line =
            format!("{} --method balance --html page --source-path {path}", LEDGER.join("first").display());
        let (_, warnings) = explain_in(&place, &line, 0);
        (fs::read_to_string(place.join("page")).unwrap().contains(marker), warnings)
    };
    for path in ["modules", "libraries", "none:libraries/ledger-sources.jar", "src.zip"] {
        assert_eq!(page(path), (true, String::new()), "{path}");
    }
    assert_eq!(page("none"), (false, String::new()));
    assert_has(&page("modules/ledger/Ledger.java").1, &["cannot read modules/ledger/Ledger.java"]);
}

#[test]
fn a_bad_log_gets_an_error_or_a_report_that_says_so() {
    let (log, place) = (fs::read_to_string(LEDGER.join("first")).unwrap(), folder("explain-bad"));
    let check = |contents: &[u8], status, part: &str| {
        fs::write(place.join("log"), contents).unwrap();
        for options in ["", "--html page", "--what-if maxDepth=1"] {
            let (stdout, stderr) = explain_in(&place, &format!("log {options}"), status);
            assert_has(&(stdout + &stderr), &[part]);
        }
    };
    check(b"", 1, "is empty");
    check(b"\xca\xfe\xba\xbe and more than a few bytes", 1, "is not a log");
    check(&log.as_bytes()[..100], 1, "cut short at its start");
    check(&log.as_bytes()[..log.len() * 9 / 10], 0, "The log is cut short");
    let mut lines: Vec<_> = log.lines().collect();
    lines[99] = r#"{"event":{"sample":{"body":null,"frames":[[99999,0]],"caller":[]}},"at":1}"#;
    check(lines.join("\n").as_bytes(), 0, "Line 100 of the log is damaged");
    check(
        log.replacen("{\"image\":\"", "{\"image\":\"AAAA", 1).as_bytes(),
        0,
        "Some classes in the log are damaged",
    );
    check(log.replacen("\"build\":\"", "\"build\":\"old", 1).as_bytes(), 0, "another build");
    assert_has(&explain_in(&place, "absent", 1).1, &["cannot read absent"]);
    assert_has(&explain_in(&place, "log --html ./log", 1).1, &["is the log itself"]);
}

#[test]
fn names_from_class_files_stay_text() {
    let place = classes_of("Hostile");
    log_run(&place, "log", "Hostile");
    let report = explain_in(&place, "log --method applyAsInt", 0).0;
    assert_has(&report, &["<img src=x onerror=alert(1)>", "\\u{1b}(2J\\u{a}", "inlined "]);
    assert!(!report.contains('\u{1b}'));
    explain_in(&place, "log --html page", 0);
    let page = fs::read_to_string(place.join("page")).unwrap();
    assert!(page.contains("onerror=alert(1)") && !page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("<script").count(), page.matches("</script").count());
}

#[test]
fn every_command_and_option_has_help() {
    let help = |words: &[&str]| outputs(Command::new(TOOL).args(words).arg("-h"), 0).0;
    let mut commands = vec![Vec::new()];
    let mut seen = 0;
    while let Some(words) = commands.pop() {
        let text = help(&Vec::from_iter(words.iter().map(String::as_str)));
        assert!(!text.starts_with("Usage"), "{words:?} has no description");
        for section in text.split("\n\n").skip(2) {
            let mut lines = section.lines();
            let title = lines.next().unwrap();
            let rows: Vec<_> = lines.collect();
            for (index, row) in rows.iter().enumerate().filter(|(_, row)| !row.starts_with("       ")) {
                let beside = row.trim().split_once("  ").map(|(_, text)| text);
                let text = beside.or(rows.get(index + 1).copied().filter(|next| next.starts_with("       ")));
                assert!(
                    text.is_some_and(|text| !text.trim().starts_with('[')),
                    "{words:?}: '{row}' has no help"
                );
                let name = row.split_whitespace().next().unwrap().to_owned();
                commands.extend(
                    (title == "Commands:" && name != "help").then(|| [words.clone(), vec![name]].concat()),
                );
            }
        }
        seen += 1;
    }
    assert!(seen > 10, "only {seen} commands were found");
}
