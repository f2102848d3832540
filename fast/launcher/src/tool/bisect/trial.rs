//! Running the program under some settings, and judging the result.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use journal::plain;
use tempfile::TempDir;

use super::Arguments;
use crate::Result;

const INTERPRETER: &str = "exclude={*}";

#[derive(PartialEq)]
struct Outcome {
    /// `None` if it ran out of time.
    status: Option<ExitStatus>,
    stdout: Vec<u8>,
}

impl Outcome {
    fn ending(&self) -> String {
        self.status.map_or("a timeout".to_owned(), |status| status.to_string())
    }

    fn difference(&self, expected: &Self) -> String {
        let lines =
            |outcome: &Self| Vec::from_iter(String::from_utf8_lossy(&outcome.stdout).lines().map(plain));
        let (found, wanted) = (lines(self), lines(expected));
        let show = |line: Option<&String>| line.map_or("missing".to_owned(), |line| format!("'{line:.100}'"));
        match (0..found.len().max(wanted.len())).find(|&index| found.get(index) != wanted.get(index)) {
            _ if self.status != expected.status => {
                format!("it ends with {}, not {}", self.ending(), expected.ending())
            }
            Some(index) => {
                format!(
                    "line {} of the output is {}, not {}",
                    index + 1,
                    show(found.get(index)),
                    show(wanted.get(index))
                )
            }
            None => "the output differs".to_owned(),
        }
    }
}

pub struct Trials<'a> {
    arguments: &'a Arguments,
    vm: PathBuf,
    folder: TempDir,
    timeout: Option<Duration>,
    expected: Outcome,
    /// How the last wrong run was wrong.
    pub symptom: String,
    pub count: u32,
}

impl<'a> Trials<'a> {
    /// Runs the program in the interpreter, for the result that is right.
    pub fn start(arguments: &'a Arguments) -> Result<Self> {
        let beside = || Ok::<_, io::Error>(std::env::current_exe()?.with_file_name("scorch"));
        let vm = arguments
            .vm
            .clone()
            .map_or_else(beside, Ok)
            .map_err(|error| format!("cannot find scorch: {error}"))?;
        let folder = tempfile::Builder::new()
            .prefix("scorch-bisect-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
            .map_err(|error| format!("cannot make a folder: {error}"))?;
        let (timeout, expected) =
            (arguments.timeout.map(Duration::from_secs), Outcome { status: None, stdout: Vec::new() });
        let mut trials = Self { arguments, vm, folder, timeout, expected, symptom: String::new(), count: 0 };
        trials.announce("the interpreter");
        let started = Instant::now();
        trials.expected = trials.run(INTERPRETER, false)?;
        eprintln!("{} ({:.1} s)", trials.expected.ending(), started.elapsed().as_secs_f64());
        if trials.expected.status.is_none() {
            return Err("the interpreter ran out of time: raise --timeout".to_owned());
        }
        if let Some(symptom) = trials.fault_in(&trials.expected) {
            return Err(format!("it is wrong in the interpreter too, so the JIT is not at fault: {symptom}"));
        }
        trials.timeout.get_or_insert(Duration::from_secs(10) + 5 * started.elapsed());
        Ok(trials)
    }

    /// Of the last run that was logged.
    pub fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    /// The start of what the last run has printed as errors, if it failed.
    pub fn complaint(&self) -> Option<String> {
        let errors = fs::read(self.folder.path().join("stderr")).ok()?;
        let has_failed = !self.expected.status?.success();
        String::from_utf8_lossy(&errors).lines().next().filter(|_| has_failed).map(plain)
    }

    pub fn is_interpreter_steady(&mut self) -> Result<bool> {
        Ok(!self.is_wrong("the interpreter again", INTERPRETER, false)?)
    }

    /// Wrong in any of the repeats. It tells the user `what` is tried.
    pub fn is_wrong(&mut self, what: &str, settings: &str, is_logged: bool) -> Result<bool> {
        for _ in 0..self.arguments.repeat {
            self.announce(what);
            let started = Instant::now();
            let outcome = self.run(settings, is_logged)?;
            let fault = self.fault_in(&outcome);
            eprintln!(
                "{} ({:.1} s)",
                if fault.is_some() { "WRONG" } else { "right" },
                started.elapsed().as_secs_f64()
            );
            if let Some(symptom) = fault {
                self.symptom = symptom;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn announce(&mut self, what: &str) {
        self.count += 1;
        eprint!("run {:3}: {what:56} ", self.count);
    }

    fn fault_in(&self, outcome: &Outcome) -> Option<String> {
        let Some(text) = &self.arguments.wrong_if else {
            return (*outcome != self.expected).then(|| outcome.difference(&self.expected));
        };
        let errors = fs::read(self.folder.path().join("stderr")).unwrap_or_default();
        let has_text =
            [&outcome.stdout, &errors].iter().any(|bytes| String::from_utf8_lossy(bytes).contains(text));
        has_text.then(|| format!("it prints '{text}'"))
    }

    fn run(&self, settings: &str, is_logged: bool) -> Result<Outcome> {
        let input = match &self.arguments.stdin {
            Some(path) => {
                File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?.into()
            }
            None => Stdio::null(),
        };
        self.execute(settings, is_logged, input)
            .map_err(|error| format!("cannot run {}: {error}", self.vm.display()))
    }

    fn execute(&self, settings: &str, is_logged: bool, input: Stdio) -> io::Result<Outcome> {
        let file = |name| self.folder.path().join(name);
        let with_path = |start: &str, path: &Path| OsString::from_iter([start.as_ref(), path.as_os_str()]);
        // A list of methods can be longer than an argument may be.
        fs::write(file("options"), format!("-Xshareclasses:none -Xjit:{settings}"))?;
        let mut command = Command::new(&self.vm);
        command
            .args(self.arguments.jdk.iter().map(|home| with_path("--jdk=", home)))
            .arg(with_path("@", &file("options")))
            // A fault that crashes would leave a report of each wrong run.
            .arg(with_path("-XX:ErrorFile=", &file("crash")));
        if is_logged {
            File::create(self.log())?;
            command.arg(with_path("-Xjit:vlog=", &self.log()));
        }
        command.args(&self.arguments.command).stdin(input);
        let mut child =
            command.stdout(File::create(file("stdout"))?).stderr(File::create(file("stderr"))?).spawn()?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break Some(status);
            }
            if self.timeout.is_some_and(|timeout| started.elapsed() > timeout) {
                child.kill().and_then(|()| child.wait())?;
                break None;
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        Ok(Outcome { status, stdout: fs::read(file("stdout"))? })
    }
}
