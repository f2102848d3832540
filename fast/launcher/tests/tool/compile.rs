//! `scorch-tool compile`. If a class initializer of `Queue` ran, the status would be 42.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::{TOOL, assert_has, classes_of, folder, outputs};

/// Holds `app.jar`, and its classes.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = classes_of("Queue");
    fs::remove_file(classes.join("com/example/Queue$Absent.class")).unwrap();
    outputs(Command::new("jar").args(["cf", "app.jar", "com"]).current_dir(&classes), 0);
    fs::write(classes.join("Corrupt.class"), "not a class file").unwrap();
    classes
});

fn command(options: &str, method: &str) -> Command {
    let mut command = Command::new(TOOL);
    command.arg("compile").args(options.split_whitespace()).arg(method).current_dir(&*PROGRAM);
    command
}

#[track_caller]
fn listing(options: &str, method: &str) -> String {
    outputs(&mut command(options, method), 0).0
}

#[track_caller]
fn assert_refused(options: &str, method: &str, parts: &[&str]) {
    assert_has(&outputs(&mut command(options, method), 1).1, parts);
}

#[test]
fn it_shows_either_target_with_names_and_positions() {
    for (target, compare_and_set) in [("x86-64", "lock cmpxchg"), ("ppc64le", "stwcx.")] {
        let text = listing(&format!("--target {target} --level hot -cp app.jar"), "com.example.Queue.offer");
        assert_has(
            &text,
            &["inlines boolean com.example.Queue$Limits.allow(int)", "\nIR\n", compare_and_set],
        );
        assert_has(&text, &["= com.example.Queue$Node", "; class com.example.Queue$Node"]);
        assert_has(&text, &["root of \"the queue is full\"", "Queue.offer@", "(Queue.java:65)"]);
        assert!(!text.contains("runtime Link"), "something is not linked:\n{text}");
    }
}

#[test]
fn every_level_compiles_for_every_processor() {
    let cpus = ["x86-64-v2", "power8", "x86-64-v3", "power9", "power10"];
    for (level, cpu) in ["cold", "warm", "hot", "veryHot", "scorching"].into_iter().zip(cpus) {
        let text = listing(&format!("--level {level} --cpu {cpu} -cp *"), "com.example.Queue.sum(int[])");
        assert_has(&text, &[&format!("{level}, for {cpu}: "), "Machine code"]);
        assert_eq!(text.contains("\nIR\n"), level != "cold");
        assert_eq!(text.contains("(Queue.java:73): Binary(Int, Add)"), level == "cold", "{text}");
    }
}

#[test]
fn the_processor_and_the_settings_change_the_code() {
    let sum = |options| listing(options, "com.example.Queue.sum([I)I");
    assert!(sum("--cpu x86-64-v3").contains("ymm") && !sum("--cpu x86-64-v2").contains("ymm"));
    let (narrow, wide) = (sum("--cpu x86-64-v4-256"), sum("--cpu x86-64-v4"));
    assert!(narrow.contains("{k1}") && !narrow.contains("zmm") && wide.contains("zmm"), "{narrow}{wide}");
    assert_has(&sum("--loop 10 --profiling --show code"), &["entered at the loop @10", "; Profile"]);
    let text = listing("-Xjit:disableInlining --show ir", "com.example.Queue.offer");
    assert!(!text.contains("inlines boolean com.example") && !text.contains("Machine code"), "{text}");
}

#[test]
fn call_sites_are_linked_unless_that_would_run_the_program() {
    let text = listing("", "com.example.Queue.linked");
    assert_has(&text, &["inlines int com.example.Queue.lambda$linked$0(int)", "; call site Queue.linked@6"]);
    assert_eq!(text.matches("; call site Queue.linked@0").count(), 0, "{text}");
    assert_has(&listing("", "com.example.Queue.incomplete"), &["links of com.example.Queue"]);
}

#[test]
fn the_constants_of_java_base_are_folded() {
    let text = listing("--target ppc64le", "java.util.concurrent.atomic.AtomicReference.compareAndSet");
    assert_has(
        &text,
        &["inlines boolean java.lang.invoke.VarHandleReferences$FieldInstanceReadWrite", "stwcx."],
    );
}

#[test]
fn an_overload_is_chosen_by_its_parameters() {
    let heading = |method| listing("--show ir", method).lines().next().unwrap().to_owned();
    assert_eq!(
        heading("com.example.Queue.sum(long[], String)"),
        "long com.example.Queue.sum(long[], java.lang.String)"
    );
    assert_eq!(heading("com/example/Queue.compareTo"), "int com.example.Queue.compareTo(com.example.Queue)");
    assert_has(
        &heading("com.example.Queue$Node.<init>(Node)"),
        &["Queue$Node.<init>(com.example.Queue$Node)"],
    );
}

#[test]
fn mistakes_are_named() {
    for (options, method, parts) in [
        ("", "com.example.Stack.push", &["no class com.example.Stack"][..]),
        ("", "com.example.Queue.poll", &["has no method poll", "offer"]),
        ("", "com.example.Queue.hashCode", &["but java.lang.Object does"]),
        (
            "",
            "com.example.Queue.sum",
            &["overloaded", "'com/example/Queue.sum([I)I'", "(long[], java.lang.String)"],
        ),
        ("", "com.example.Queue.sum(int)", &["has these parameters", "sum(int[])"]),
        ("", "com.example.Queue.foreign", &["is native"]),
        ("", "com.example.Queue$Scale.apply", &["is abstract"]),
        ("", "Corrupt.run", &["ClassFormatError"]),
        ("-cp missing.jar", "com.example.Queue.offer", &["missing.jar"]),
        ("--loop 3", "com.example.Queue.sum(int[])", &["the loop headers are {10}"]),
        (
            "--target x86-64 --cpu power9",
            "com.example.Queue.offer",
            &["power9 is a processor for --target ppc64le"],
        ),
        ("--level cold --show ir", "com.example.Queue.offer", &["no IR"]),
        ("-Xjit:disableFrobbing", "com.example.Queue.offer", &["disableFrobbing"]),
        ("--jdk nowhere", "com.example.Queue.offer", &["nowhere is not a JDK"]),
    ] {
        assert_refused(options, method, parts);
    }
    assert_has(&outputs(&mut command("", "offer"), 2).1, &["expected CLASS.METHOD"]);
}

#[test]
fn a_missing_disassembler_is_named_with_its_package() {
    let java = outputs(Command::new("sh").args(["-c", "realpath $(command -v java)"]), 0).0;
    let options = format!("--target ppc64le --jdk {}", java.trim().trim_end_matches("/bin/java"));
    let mut command = command(&options, "com.example.Queue.offer");
    let (_, error) = outputs(command.env("PATH", folder("no-programs")), 1);
    assert_has(&error, &["binutils-powerpc64le-linux-gnu"]);
}
