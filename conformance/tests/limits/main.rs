//! Running out, races, large jobs and ordinary files, against HotSpot. `ci/soak` runs the same programs at length.
//! These tests need a built VM: `SCORCH=$PWD/target/release/scorch cargo test -p conformance --test limits -- --ignored`

use conformance::programs::{Invocation, Outcome};
use std::env;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);
const FORGE: &str = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED";
const HOTSPOT: &str = "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

static JAR: LazyLock<String> = LazyLock::new(|| {
    let jar = format!("{}/limits.jar", env!("CARGO_TARGET_TMPDIR"));
    shell(&format!("'{}/tests/limits/build' '{jar}'", env!("CARGO_MANIFEST_DIR")), None);
    jar
});

fn shell(script: &str, cache: Option<&Path>) -> Outcome {
    let invocation = Invocation::new(Path::new("sh"), ["-c", script]);
    let outcome =
        cache.map_or_else(|| invocation.run(TIMEOUT), |cache| invocation.run_with_cache(cache, TIMEOUT));
    outcome.unwrap()
}

fn scorch() -> String {
    format!("'{}'", env::var("SCORCH").expect("SCORCH must name the VM"))
}

fn program(line: &str) -> String {
    format!("{FORGE} -cp '{}' {line}", *JAR)
}

/// Runs `line` after the shell commands `before`, and gives Scorch's outcome, which must be HotSpot's.
fn compare(before: &str, own_options: &str, line: &str, cache: Option<&Path>) -> Outcome {
    let expected = shell(&format!("{before} exec {HOTSPOT} {line}"), None);
    let outcome = shell(&format!("{before} exec {} {own_options} {line}", scorch()), cache);
    if let Some(difference) = outcome.difference(&expected, false) {
        panic!("{before} {own_options} {line}\n{difference}");
    }
    outcome
}

fn assert_agrees(before: &str, own_options: &str, line: &str) -> Outcome {
    let outcome = compare(before, own_options, &program(line), None);
    assert_eq!(outcome.exit_code(), Some(0), "{line}: {outcome:?}");
    assert!(!outcome.stdout.contains("a thread died"), "{line}: {outcome:?}");
    outcome
}

#[test]
#[ignore = "needs a built VM"]
fn what_runs_out_gives_hotspots_error_and_the_program_goes_on() {
    for (before, own_options, line) in [
        ("", "", "-Xmx24m Exhaustion heap"),
        ("", "", "-Xss300k Exhaustion stack"),
        ("", "", "-XX:MaxDirectMemorySize=4m Exhaustion direct"),
        ("", "-XX:ReservedCodeCacheSize=300k", "Exhaustion code"),
        ("ulimit -n 64;", "", "Exhaustion descriptors"),
    ] {
        assert_agrees(before, own_options, line);
    }
}

/// HotSpot throws the same errors, but may then die for want of memory of its own.
#[test]
#[ignore = "needs a built VM"]
fn the_vm_works_on_when_the_program_has_taken_all_addresses() {
    for (line, error) in [
        ("Exhaustion threads", "OutOfMemoryError: unable to create native thread"),
        ("-XX:MaxDirectMemorySize=4g Exhaustion direct", "OutOfMemoryError: Unable to allocate"),
        ("Exhaustion classes", "OutOfMemoryError: Metaspace"),
    ] {
        let outcome = shell(&format!("ulimit -v 500000; exec {} {}", scorch(), program(line)), None);
        assert_eq!(outcome.exit_code(), Some(0), "{outcome:?}");
        assert_eq!(outcome.stdout.matches(error).count(), 2, "{outcome:?}");
        assert!(!outcome.stdout.contains("threw") && !outcome.stdout.contains("false"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn a_compilers_panic_costs_that_compilation_only() {
    for level in ["cold", "warm"] {
        let planted = "verbose,disableAsyncCompilation,plantPanic={support/Check.mix*}";
        let jit = format!("-Xjit:{planted},firstLevel={level},count=200");
        let report = assert_agrees("", &format!("'{jit}'"), "Scale classes 300").stderr;
        let failure = format!("! ({level}) support/Check.mix(JJ)J: the compiler panicked");
        let after = report.split_once(&failure).expect(&report).1;
        assert!(after.contains(&format!("+ ({level}) ")), "{report}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn code_stays_right_while_classes_come_change_and_go() {
    let outcome = assert_agrees("", "-Xcheck:jit", &format!("'-javaagent:{}' Races 6 30000", *JAR));
    assert_eq!(outcome.stdout, "all unloaded: [true]\n");
}

#[test]
#[ignore = "needs a built VM"]
fn ordinary_files_work_as_with_java() {
    let root = tempfile::tempdir().unwrap();
    let [folder, cache] = ["Mes données & 文書", "cache"].map(|name| root.path().join(name));
    let folder = folder.to_str().unwrap();
    shell(&format!("{HOTSPOT} {}", program(&format!("Ordinary '{folder}'"))), None);
    for (line, word) in [
        ("-jar ~/plain.jar", "plain"),
        ("-jar ~/unix.jar", "plain"),
        ("-jar ~/long-path.jar", "plain"),
        ("-jar ~/zip64.jar", "plain"),
        ("-jar ~/releases.jar", "for11"),
        ("-jar ~/script.jar", "plain"),
        ("-Xbootclasspath/a:~/zip64.jar 'Ordinary$Program'", "plain"),
        ("-Xbootclasspath/a:~/script.jar 'Ordinary$Program'", "plain"),
        ("-javaagent:~/plain.jar=größe 'Ordinary$Program'", "plain"),
        ("@~/arguments", "plain"),
        ("-XX:VMOptionsFile=~/options -jar ~/plain.jar", "plain"),
    ] {
        let outcome = compare("", "", &line.replace('~', &format!("'{folder}'")), Some(&cache));
        assert!(outcome.stdout.trim_end().ends_with(word), "{line}: {outcome:?}");
    }
    // Here the library cannot name such files, but the VM and the launcher can.
    for line in
        ["-jar plain.jar größe", "-Xbootclasspath/a:\"$PWD\"/plain.jar -Dkey=größe 'Ordinary$Program'"]
    {
        compare(&format!("cd '{folder}'; export LC_ALL=C;"), "", line, Some(&cache));
    }
}
