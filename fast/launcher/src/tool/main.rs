//! `scorch-tool`: what Scorch does other than running a program.

mod bisect;
mod cache;
mod compile;
#[path = "../discover.rs"]
mod discover;
mod explain;
mod home;
mod listing;
mod log;
mod processor;
mod replay;
mod serve;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ::cache::guard::{Existing, create_private};
use clap::Parser;

/// The companion of the Scorch Java virtual machine
#[derive(Parser)]
#[command(name = "scorch-tool", version)]
enum Command {
    Explain(explain::Arguments),
    Bisect(bisect::Arguments),
    Replay(replay::Arguments),
    Compile(compile::Arguments),
    Cache(cache::Arguments),
    Home(home::Arguments),
    Serve(serve::Arguments),
    Key(serve::KeyFolder),
}

/// A message for the user.
type Result<T = ()> = std::result::Result<T, String>;

fn main() -> ExitCode {
    let mut is_ours = true;
    let arguments = std::env::args_os().map(|argument| {
        is_ours &= argument != "--";
        if is_ours { respell(argument) } else { argument }
    });
    let outcome = match Command::parse_from(arguments) {
        Command::Explain(arguments) => with_room_to_compile(|| explain::run(arguments)),
        Command::Bisect(arguments) => with_room_to_compile(|| bisect::run(arguments)),
        Command::Replay(arguments) => with_room_to_compile(|| replay::run(arguments)),
        Command::Compile(arguments) => with_room_to_compile(|| compile::run(arguments)),
        Command::Cache(arguments) => cache::run(arguments),
        Command::Home(arguments) => home::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Key(folder) => folder.open().and_then(|keys| print(&format!("{}\n", keys.public()))),
    };
    outcome.map_or_else(
        |message| {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Runs a command on a thread whose stack is deep enough for the optimizer.
fn with_room_to_compile(command: impl FnOnce() -> Result + Send + 'static) -> Result {
    let thread = std::thread::Builder::new().stack_size(optimizer::STACK_SIZE).spawn(command);
    let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
    thread.join().map_err(|_| "the command panicked")?
}

/// Turns the spellings of `java` into long options.
fn respell(argument: OsString) -> OsString {
    match argument.to_str() {
        Some("-cp" | "-classpath") => "--class-path".into(),
        Some(text) if text.starts_with("-Xjit:") => text.replacen("-Xjit:", "--jit=", 1).into(),
        _ => argument,
    }
}

fn parse_size(text: &str) -> Result<usize> {
    jdk::embed::parse_size(text).ok_or_else(|| "expected bytes, or a number with k, m, g or t".to_owned())
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("cannot write: {error}")),
        _ => Ok(()),
    }
}

/// For what holds a program's classes and constants, as its log does.
fn write_private(path: &Path, contents: &[u8]) -> Result {
    let written = create_private(path, Existing::Overwrite).and_then(|mut file| file.write_all(contents));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}
