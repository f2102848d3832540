//! Crash reports, and what happens at an `OutOfMemoryError`.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::{Folder, assert_has, assert_private, scorch, succeed, text};

const SIGABRT: i32 = 6;

/// Gives the standard output.
fn crash(folder: &Folder, line: &str) -> String {
    let output = folder.run(line);
    assert_eq!(output.status.signal(), Some(SIGABRT), "{output:?}");
    text(&output.stdout)
}

#[test]
#[ignore = "needs a built VM"]
fn a_fault_in_native_code_is_reported_with_both_stacks() {
    let folder = Folder::new();
    let console = crash(&folder, "'-XX:OnError=echo %p > pid' Mishap native");
    let name = format!("hs_err_pid{}.log", folder.read("pid").trim());
    assert_has(&console, &["SIGSEGV", "read_at+0x", &name]);
    assert_private(folder.path(&name));
    let report = folder.read(&name);
    assert_has(
        &report,
        &["Native frames:\nC  [libmishap.so+0x", "Java_Mishap_readNull+0x", "Current thread: \"main\""],
    );
    assert_has(
        &report,
        &[
            "\tat Mishap.readNull(Native Method)\n\tat Mishap.main(Mishap.java:",
            "java_command: Mishap native",
        ],
    );
    assert!(report.ends_with("END.\n") && !report.contains("this part of the report"), "{report}");
}

#[test]
#[ignore = "needs a built VM"]
fn an_abort_inside_the_allocator_is_reported() {
    let folder = Folder::new();
    std::fs::write(folder.path("report"), "one that others could read").unwrap();
    crash(&folder, "-XX:ErrorFile=report Mishap abort");
    assert_private(folder.path("report"));
    assert_has(
        &folder.read("report"),
        &["SIGABRT", "abort+0x", "Java_Mishap_freeTwice+0x", "\tat Mishap.freeTwice(", "END.\n"],
    );
}

#[test]
#[ignore = "needs a built VM"]
fn native_code_that_runs_out_of_stack_is_reported() {
    let folder = Folder::new();
    assert_has(
        &crash(&folder, "-XX:ErrorFile=report Mishap overflow"),
        &["has overflowed the thread's stack"],
    );
    let report = folder.read("report");
    assert_has(
        &report,
        &["sink_deeper+0x", "\tat Mishap.recurse(Native Method)", "Current thread: \"main\"", "END.\n"],
    );
    assert!(!report.contains("this part of the report"), "{report}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_cache_file_that_shrinks_under_the_vm_is_not_taken_for_the_programs() {
    let folder = Folder::new();
    folder.output("-Xshareclasses:cacheDir=cache Mishap home");
    assert_has(&crash(&folder, "-Xshareclasses:cacheDir=cache Mishap shrink"), &["SIGBUS"]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_fault_in_compiled_code_leaves_a_compilation_to_replay() {
    let folder = Folder::new();
    crash(
        &folder,
        "-XX:ErrorFile=report -Xbatch -Xjit:count=100,optLevel=hot,limit={Mishap.peek*},vlog=log Mishap compiled",
    );
    let report = folder.read("report");
    assert_has(
        &report,
        &["The faulting address is 0x0000000000010000", "\tin (hot) Mishap.peek(", "\tat Mishap.main("],
    );
    assert_has(&report, &["scorch-tool replay report.replay\n"]);
    ["report.replay", "log"].into_iter().for_each(|name| assert_private(folder.path(name)));
    let mut replay = Command::new(scorch().with_file_name("scorch-tool"));
    assert_has(&succeed(replay.arg("replay").arg(folder.path("report.replay"))), &["peek"]);
}

#[test]
#[ignore = "needs a built VM"]
fn the_first_exhaustion_dumps_the_heap_and_runs_the_commands() {
    let folder = Folder::new();
    let options = "-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=. '-XX:OnOutOfMemoryError=echo %p >> pid; ls > seen'";
    let output = folder.output(&format!("-Xmx16m {options} Mishap memory"));
    let dump = format!("java_pid{}.hprof", folder.read("pid").trim());
    assert_eq!(folder.read("seen"), format!("{dump}\npid\nseen\n"));
    assert_has(
        &output,
        &["java.lang.OutOfMemoryError: Java heap space\nDumping heap to ./java_pid", "survived\nsurvived\n"],
    );
    assert_private(folder.path(&dump));
    assert!(folder.path(&dump).metadata().unwrap().len() > 10 << 20, "the dump has the hoard");

    assert_eq!(folder.run("-Xmx16m -XX:+ExitOnOutOfMemoryError Mishap memory").status.code(), Some(3));
    let report = crash(&folder, "-Xmx16m -XX:+CrashOnOutOfMemoryError -XX:+ErrorFileToStdout Mishap memory");
    assert_has(&report, &["#  java.lang.OutOfMemoryError: Java heap space\n", "\tat Mishap.main("]);
}
