//! `scorch-tool` and the compile server, seen from the command line.

mod bisect;
mod cache;
mod compile;
mod explain;
mod server;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

const TOOL: &str = env!("CARGO_BIN_EXE_scorch-tool");
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tool");

/// An empty folder for one test.
fn folder(name: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("tool").join(name);
    fs::remove_dir_all(&path).ok();
    fs::create_dir_all(&path).unwrap();
    path
}

/// The standard output and error of a command, which must end with this status.
#[track_caller]
fn outputs(command: &mut Command, expected: i32) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(expected), "{command:?}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

/// Compiles a source file of this folder, and tells where the classes are.
fn classes_of(name: &str) -> PathBuf {
    let classes = folder(name);
    outputs(Command::new("javac").arg("-d").arg(&classes).arg(format!("{SOURCES}/{name}.java")), 0);
    classes
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "'{part}' is not in:\n{text}");
    }
}
