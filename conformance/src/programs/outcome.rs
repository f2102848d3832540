//! Runs one process in a clean environment, and describes how two runs differ.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

const HIDDEN_VARIABLES: [&str; 4] = ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// The most lines of each kind in a report.
const REPORTED_LINES: usize = 12;
/// The most lines that are compared after the first difference, since a diff takes quadratic time.
const DIFF_WINDOW: usize = 1000;

/// The VM under test: its program, and any arguments that come first.
#[derive(Clone)]
pub struct Vm(Invocation);

#[derive(Clone)]
pub struct Invocation {
    program: PathBuf,
    arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Exit(i32),
    Signal(i32),
    Timeout,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

impl Vm {
    pub fn new(command: &[String]) -> Result<Self> {
        let (program, flags) = command.split_first().context("--vm is empty")?;
        let program = path::absolute(program)?;
        ensure!(
            program.is_file(),
            "no VM at {}: run `cargo build --release`, or pass --vm",
            program.display()
        );
        Ok(Self(Invocation { program, arguments: flags.to_vec() }))
    }

    pub fn on_jdk(&self, home: &Path) -> Self {
        let mut vm = self.clone();
        vm.0.arguments.insert(0, format!("--jdk={}", home.display()));
        vm
    }

    pub fn invocation<'a>(&'a self, arguments: impl IntoIterator<Item = &'a str>) -> Invocation {
        Invocation::new(&self.0.program, self.0.arguments.iter().map(String::as_str).chain(arguments))
    }
}

impl Invocation {
    pub fn new<'a>(program: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Invocation { program: program.into(), arguments: arguments.into_iter().map(String::from).collect() }
    }

    /// Runs in an empty working folder, with an empty cache.
    pub fn run(&self, timeout: Duration) -> Result<Outcome> {
        self.run_with_cache(tempfile::tempdir()?.path(), timeout)
    }

    /// `cache` takes the place of the user's cache folder.
    pub fn run_with_cache(&self, cache: &Path, timeout: Duration) -> Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let [work, stdout, stderr] = ["work", "out", "err"].map(|n| scratch.path().join(n));
        fs::create_dir(&work)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(work);
        command.env("XDG_CACHE_HOME", cache).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        for variable in HIDDEN_VARIABLES {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let mut child = command.spawn().with_context(|| format!("cannot run {}", self.program.display()))?;
        let end = match child.wait_timeout(timeout)? {
            Some(status) => status.code().map_or(End::Signal(status.signal().unwrap_or(0)), End::Exit),
            None => {
                child.kill()?;
                child.wait()?;
                End::Timeout
            }
        };
        let read = |file| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Outcome { end, stdout: read(stdout)?, stderr: read(stderr)? })
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let arguments = shlex::try_join(self.arguments.iter().map(String::as_str)).map_err(|_| fmt::Error)?;
        write!(f, "{} {arguments}", self.program.display())
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            End::Exit(code) => write!(f, "exit code {code}"),
            End::Signal(signal) => write!(f, "killed by signal {signal}"),
            End::Timeout => write!(f, "timed out"),
        }
    }
}

impl Outcome {
    pub fn exit_code(&self) -> Option<i32> {
        match self.end {
            End::Exit(code) => Some(code),
            End::Signal(_) | End::Timeout => None,
        }
    }

    /// An indented report of how this outcome departs from `expected`, if it does.
    pub fn difference(&self, expected: &Outcome, compare_stderr: bool) -> Option<String> {
        let mut lines = Vec::new();
        if self.end != expected.end {
            lines.push(format!("{}; expected {}", self.end, expected.end));
        }
        lines.extend(changed_lines(&expected.stdout, &self.stdout));
        if compare_stderr {
            lines.extend(changed_lines(&expected.stderr, &self.stderr));
        } else if !lines.is_empty() {
            lines.extend(self.stderr.lines().take(REPORTED_LINES).map(|line| format!("stderr: {line}")));
        }
        (!lines.is_empty()).then(|| lines.iter().map(|line| format!("    {line}\n")).collect())
    }
}

/// The first few lines that are only expected (`-`) and the first few that are not expected (`+`).
fn changed_lines(expected: &str, actual: &str) -> Vec<String> {
    let common = expected.split('\n').zip(actual.split('\n')).take_while(|(a, b)| a == b).count();
    let [expected, actual] =
        [expected, actual].map(|text| text.split('\n').skip(common).take(DIFF_WINDOW).collect::<Vec<_>>());
    let (mut missing, mut extra) = (Vec::new(), Vec::new());
    for change in diff::slice(&expected, &actual) {
        match change {
            diff::Result::Left(line) => missing.push(format!("- {line}")),
            diff::Result::Right(line) => extra.push(format!("+ {line}")),
            diff::Result::Both(..) => {}
        }
    }
    [missing, extra].into_iter().flat_map(|lines| lines.into_iter().take(REPORTED_LINES)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Outcome {
        Invocation::new(Path::new("sh"), ["-c", script]).run(Duration::from_secs(60)).unwrap()
    }

    #[test]
    fn every_kind_of_difference_is_reported() {
        let expected = shell("echo a; echo b");
        let report = |script, stderr| shell(script).difference(&expected, stderr);
        assert_eq!(report("echo a; echo b; echo c >&2", false), None);
        assert_eq!(report("echo a; echo b; echo c >&2", true).unwrap(), "    + c\n");
        assert_eq!(report("echo a; echo c", false).unwrap(), "    - b\n    + c\n");
        assert_eq!(report("echo a; printf b", false).unwrap(), "    - \n");
        assert_eq!(
            report("echo a; echo b; exit 3", false).unwrap(),
            "    exit code 3; expected exit code 0\n"
        );
    }

    #[test]
    fn a_process_that_hangs_is_stopped() {
        let outcome = Invocation::new(Path::new("sleep"), ["600"]).run(Duration::from_millis(10)).unwrap();
        assert_eq!(outcome.end, End::Timeout);
    }
}
