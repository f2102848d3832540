//! `scorch-tool bisect` and `replay`, against the miscompilation that `-Xjit:plantFault` plants.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{TOOL, assert_has, classes_of, folder, outputs};

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| classes_of("Planted"));

#[track_caller]
fn tool(place: &Path, line: &str, status: i32) -> (String, String) {
    let mut command = Command::new(TOOL);
    outputs(command.args(line.split_whitespace()).current_dir(place).env("CLASSPATH", &*CLASSES), status)
}

#[test]
fn it_finds_the_method_the_pass_and_the_transformation_and_the_replay_repeats_them() {
    let place = folder("bisect");
    fs::write(place.join("bisect.replay"), "an earlier one").unwrap();
    let (report, progress) = tool(&place, "bisect -- -Xjit:plantFault Planted", 0);
    assert_has(
        &progress,
        &["run   1: the interpreter", "methods: the first", "passes: the first", "WRONG", "right"],
    );
    assert_has(
        &report,
        &["line 1 of the output is", "int Planted.score(int) (Planted.java:8)", "selects (index"],
    );
    assert_has(&report, &["2 of the pass's 3", "exclude={Planted.score(I)I}", "replay bisect-2.replay"]);
    assert!(!report.contains("together"), "{report}");
    let added: Vec<_> =
        report.lines().filter(|line| line.starts_with("  +") && line.contains("Select")).collect();
    assert!(matches!(added[..], [line] if line.contains("195936478")), "{report}");
    assert_eq!(fs::read_to_string(place.join("bisect.replay")).unwrap(), "an earlier one");

    let (listing, _) = tool(&place, "replay bisect-2.replay", 0);
    assert_has(
        &listing,
        &["int Planted.score(int)\nwarm", "The code is the same as was recorded", "Machine code"],
    );
    let (mended, _) = tool(&place, "replay --check -Xjit:plantFault=false --show ir bisect-2.replay", 0);
    assert_has(&mended, &["The code differs from what was recorded"]);

    let text = fs::read_to_string(place.join("bisect-2.replay")).unwrap();
    let middle = text.find("\"code\":\"").unwrap() + 100;
    let other = if text[middle..].starts_with('A') { "B" } else { "A" };
    fs::write(place.join("damaged"), [&text[..middle], other, &text[middle + 1..]].concat()).unwrap();
    assert_has(&tool(&place, "replay damaged", 1).1, &["its record is damaged"]);
    assert_has(&tool(&place, "replay bisect.replay", 1).1, &["is not a log"]);
}

#[test]
fn a_program_whose_output_varies_needs_a_text_to_look_for() {
    let place = folder("bisect-varying");
    let (_, error) = tool(&place, "bisect -- -Xjit:plantFault Planted varying", 1);
    assert_has(&error, &["varies even in the interpreter", "--wrong-if"]);
    let line = "bisect --wrong-if AssertionError --output found -- -Xjit:plantFault Planted varying";
    assert_has(
        &tool(&place, line, 0).0,
        &["it prints 'AssertionError'", "Planted.score", "2 of the pass's 3"],
    );
    assert!(place.join("found").exists());
}

/// A folder with a script `vm`, which goes through these `case`s for a trial's options, and then runs Scorch with
/// the options of `$more` too.
fn with_scripted_vm(name: &str, cases: &str) -> PathBuf {
    let (place, scorch) = (folder(name), env!("CARGO_BIN_EXE_scorch"));
    let script = format!(
        "#!/bin/sh\ncase $(cat \"${{1#@}}\") in {cases};; esac\nfirst=$1; shift\nexec '{scorch}' \"$first\" $more \"$@\"\n"
    );
    fs::write(place.join("script"), script).unwrap();
    // A file that this process has written may still be open in another test's child, and could not run.
    outputs(Command::new("cp").args(["script", "vm"]).current_dir(&place), 0);
    fs::set_permissions(place.join("vm"), fs::Permissions::from_mode(0o755)).unwrap();
    place
}

/// Keeps a run short and repeatable, whatever mode `bisect` has chosen.
const STEADY: &str = "-Xjit:limit={Planted*},disableAsyncCompilation,samplingPeriod=0";

#[test]
fn a_fault_that_needs_samples_or_the_background_is_found_in_a_later_mode() {
    for (hidden_by, settings) in [
        ("samplingPeriod=0", "compilerThreads=1,disableAsyncCompilation,optimizeOnly="),
        ("disableAsyncCompilation", "compilerThreads=1,optimizeOnly="),
    ] {
        let place = with_scripted_vm("bisect-modes", &format!("*{hidden_by}*) ;; *) more=-Xjit:plantFault"));
        let (report, _) = tool(&place, &format!("bisect --vm ./vm -- {STEADY} Planted"), 0);
        assert_has(&report, &["Planted.score(int)", "2 of the pass's 3", &format!("'-Xjit:{settings}")]);
    }
}

/// The VM echoes its input, unless `score` may be optimized with inlining.
#[test]
fn a_fault_that_no_pass_causes_is_blamed_on_the_parser_or_the_back_end() {
    let cases =
        "*exclude=*|*lastCompilation=0*|*disableInlining*) cat;; *Planted.score*) ;; *optimizeOnly*) cat";
    let place = with_scripted_vm("bisect-parser", cases);
    fs::write(place.join("input"), "read\n").unwrap();
    let (report, _) = tool(&place, &format!("bisect --vm ./vm --stdin input -- {STEADY} Planted"), 0);
    assert_has(
        &report,
        &["not 'read'", "Planted.score(int)", "the parser or the back end, and only with inlining"],
    );
}

#[test]
fn a_change_that_has_no_number_is_narrowed_to_its_pass() {
    // No limit on the transformations hides it.
    let cases = "*lastOptTransformationIndex*) echo spoilt;; *) more=-Xjit:plantFault";
    let place = with_scripted_vm("bisect-unnumbered", cases);
    let (report, _) = tool(&place, &format!("bisect --vm ./vm -- {STEADY} Planted"), 0);
    assert_has(&report, &["selects (index", "one that the pass does not number", "The change in the IR"]);
}

#[test]
fn a_fault_that_comes_and_goes_needs_repeats() {
    let every_other = "*) [ -e odd ] && rm odd || { touch odd; more=-Xjit:plantFault; }";
    let place = with_scripted_vm("bisect-repeat", every_other);
    let (_, error) = tool(&place, &format!("bisect --vm ./vm -- {STEADY} Planted"), 1);
    assert_has(&error, &["comes and goes"]);
    let (report, _) = tool(&place, &format!("bisect --vm ./vm --repeat 2 -- {STEADY} Planted"), 0);
    assert_has(&report, &["Planted.score(int)", "2 of the pass's 3"]);
}

/// The VM spoils the result whenever both `before` and `after` may be compiled.
#[test]
fn a_fault_of_cold_code_is_narrowed_to_the_methods_that_it_needs() {
    let cases =
        "*exclude=*) ;; *Planted.after*Planted.before*|*Planted.before*Planted.after*|*=0) echo spoilt";
    let place = with_scripted_vm("bisect-cold", cases);
    let (report, _) = tool(&place, "bisect --vm ./vm -- Planted", 0);
    assert_has(&report, &["the cold one", "exclude={Planted.after(I)I|Planted.before(I)I}"]);
}

#[test]
fn it_blames_nothing_without_the_plant() {
    let place = folder("bisect-sound");
    assert_has(&tool(&place, "bisect -- Planted", 1).1, &["every run gave the right result"]);
    assert_has(&tool(&place, "bisect -- Absent", 1).1, &["in the same way in the interpreter", "Absent"]);
    assert_has(&tool(&place, "bisect --vm nowhere -- Planted", 1).1, &["cannot run nowhere"]);
    assert_eq!(fs::read_dir(place).unwrap().count(), 0);
}
