//! The ways to start an agent, and what agents do to the cache. `Redefinition.java` among the programs tests what
//! they can do to classes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::{Bench, javac, run, vm};

const ABILITIES: &str = "Can-Retransform-Classes: true\nCan-Set-Native-Method-Prefix: true\n";

/// A folder with `classes`, a library, and jars that have only a manifest. In command lines, `%` stands for it.
static FOLDER: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/agents", env!("CARGO_TARGET_TMPDIR"));
    let sources = format!("{}/tests/startup/agents", env!("CARGO_MANIFEST_DIR"));
    let files = ["Attach", "Swap", "Word", "Work", "Wrapped"].map(|name| format!("{sources}/{name}.java"));
    javac(&format!("-d {folder}/classes {}", files.join(" ")));
    let succeed = |program, line: String| assert_eq!(run(program, &line).exit_code(), Some(0), "{line}");
    for (name, manifest, entries) in [
        ("agent", "Premain-Class: Swap\nAgent-Class: Swap\n", "Swap"),
        ("boot", "Premain-Class: Swap\nBoot-Class-Path: word.jar\n", "Swap"),
        ("word", "", "Word"),
        ("main", "Main-Class: Work\nLauncher-Agent-Class: Swap\nClass-Path: classes/\n", "Work"),
    ] {
        fs::write(format!("{folder}/manifest"), [ABILITIES, manifest].concat()).unwrap();
        let contents = format!("{folder}/manifest -C {folder}/classes {entries}.class");
        succeed("jar", format!("-J-XX:TieredStopAtLevel=1 cfm {folder}/{name}.jar {contents}"));
    }
    let settings = run("java", "-XshowSettings:properties -version").stderr;
    let home = settings.lines().find_map(|line| line.trim().strip_prefix("java.home = ")).unwrap();
    let includes = format!("-I{home}/include -I{home}/include/linux");
    succeed("gcc", format!("-shared -fPIC {includes} -o {folder}/wrapped.so {sources}/wrapped.c"));
    folder
});

fn line(text: &str) -> String {
    format!("-cp %/classes {text}").replace('%', &FOLDER)
}

#[test]
#[ignore = "needs a built VM"]
fn agents_start_from_options_and_manifests() {
    let bench = Bench::new();
    let two = "-javaagent:%/agent.jar=Word/before/midway -javaagent:%/agent.jar=Word/midway/beyond";
    bench.agree(&line(&format!("{two} Work")), "beyond");
    bench.agree(&line("-javaagent:%/boot.jar=Word/before/booted Work"), "path: true true");
    bench.agree(&line("--limit-modules java.base -javaagent:%/agent.jar Work Word/before/afresh"), "afresh");
    bench.agree(&line("-jar %/main.jar"), "launch");
    bench.agree(&line("-javaagent:%/agent.jar=NativeA/NativeB Wrapped %/wrapped.so"), "101 202 behind");

    let options = format!("-javaagent:{}/agent.jar=Word/before/tooled", *FOLDER);
    let mut command = Command::new(vm());
    command.env("JAVA_TOOL_OPTIONS", options).args(line("-Xshareclasses:none Work").split(' '));
    assert!(String::from_utf8(command.output().unwrap().stdout).unwrap().contains("\ntooled "));
}

#[test]
#[ignore = "needs a built VM"]
fn agents_that_cannot_run_are_refused() {
    let bench = Bench::new();
    bench.agree(&line("-javaagent:%/missing.jar Work"), "agent library failed ");
    bench.agree(&line("-javaagent:%/word.jar Work"), "Failed to find Premain-Class");
    for option in ["-agentlib:jdwp=server=y", "-agentpath:/nowhere/jdwp.so=x", "-Xrunjdwp:server=y"] {
        let outcome = bench.scorch(&line(&format!("{option} Work")));
        assert_eq!(outcome.exit_code(), Some(1), "{outcome:?}");
        assert!(outcome.stderr.contains("jdwp") && outcome.stderr.contains("has no JVMTI"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn cached_code_is_used_only_for_the_class_files_that_it_was_made_from() {
    let bench = Bench::new();
    // With how many bodies of `step` a second such run takes from the cache.
    let runs = [
        ("Work", 1),
        ("-javaagent:%/agent.jar=Word/before/loaded Work", 1),
        ("-javaagent:%/agent.jar Work Word/before/redone", 2),
        ("Work", 1),
    ];
    for (arguments, cached) in runs {
        let expected = run("java", &line(arguments)).stdout;
        let [first, second] = [(); 2].map(|()| {
            bench
                .scorch(&line(&format!("-Xjit:verbose,disableAsyncCompilation,samplingPeriod=0 {arguments}")))
        });
        assert_eq!([&first.stdout, &second.stdout], [&expected; 2], "{arguments}");
        let is_reused = |line: &&str| line.contains("+ (warm cached) Work.step");
        assert_eq!(second.stderr.lines().filter(is_reused).count(), cached, "{arguments}\n{}", second.stderr);
    }
    assert!(bench.has_kept("before") && !bench.has_kept("redone"));
}

#[test]
#[ignore = "needs a built VM"]
fn a_tool_attaches_and_loads_an_agent() {
    let bench = Bench::new();
    let attach =
        |options: &str| line(&format!("-Djdk.attach.allowAttachSelf=true {options} Attach %/agent.jar"));
    bench.agree(&(attach("") + " and-more"), "second");

    // The signal would end this one.
    let outcome = bench.scorch(&attach("-Xrs"));
    assert!(outcome.stdout.contains("loaded ") && outcome.exit_code() == Some(0), "{outcome:?}");
    let socket = outcome.stderr.lines().find_map(|line| line.strip_prefix("socket ")).unwrap();
    assert!(!Path::new(socket).exists());

    for (options, error) in [
        ("-XX:+DisableAttachMechanism -Dsun.tools.attach.attachTimeout=200", "AttachNotSupportedException"),
        ("-XX:-EnableDynamicAgentLoading", "Dynamic agent loading is not enabled"),
    ] {
        let outcome = bench.scorch(&attach(options));
        assert!(outcome.stderr.contains(error) && !outcome.stdout.contains("loaded "), "{outcome:?}");
    }
}
