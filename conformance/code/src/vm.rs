//! A VM that stays up and runs one program after another, each under settings of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{fs, iter, thread};

use tempfile::TempDir;

use crate::Arguments;
use crate::tiers::options_with;

const PATIENCE: Duration = Duration::from_secs(120);

pub trait Vm {
    /// Calls `Driver.answer`.
    fn answer(&mut self, request: &[u8]) -> Result<String, String>;

    /// Each call's result, or the class of what it threw. The last class has the method `run`.
    fn run(
        &mut self,
        options: &str,
        classes: &[Vec<u8>],
        calls: &[Arguments],
    ) -> Result<Vec<String>, String> {
        let mut request = chunk(options.as_bytes());
        request.push(classes.len() as u8);
        request.extend(classes.iter().flat_map(|class| chunk(class)));
        for (int, long) in calls {
            request.extend(int.to_be_bytes().iter().chain(&long.to_be_bytes()));
        }
        Ok(self.answer(&request)?.split_whitespace().map(String::from).collect())
    }
}

fn chunk(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

/// Gives a folder with the classes.
pub fn compile_java(class: &str, text: &str) -> Result<TempDir, String> {
    let compile = || {
        let folder = TempDir::new()?;
        let source = folder.path().join(format!("{class}.java"));
        fs::write(&source, text)?;
        let status = Command::new("javac").args([EXPORT, "-d"]).arg(folder.path()).arg(source).status();
        status.map(|status| status.success().then_some(folder))
    };
    compile().map_err(|error| format!("cannot run javac: {error}"))?.ok_or_else(|| "javac failed".into())
}

/// A folder with the classes of `Driver.java`.
pub struct Driver(TempDir);

impl Driver {
    pub fn compile() -> Result<Self, String> {
        compile_java("Driver", include_str!("Driver.java")).map(Self)
    }

    /// The options of a VM that runs it.
    pub fn options(&self) -> Vec<String> {
        let fixed = [
            "-Xcheck:jit=targets",
            "-Xshareclasses:none",
            "-Xmx64m",
            "-Xrs",
            EXPORT,
            "-Dsun.reflect.inflationThreshold=1000",
        ];
        let varying =
            [format!("-Xjit:{}", options_with("")), format!("-Xbootclasspath/a:{}", self.0.path().display())];
        fixed.map(String::from).into_iter().chain(varying).collect()
    }
}

/// A VM in another process, which is started when it is first needed and again after a crash.
pub struct ChildVm {
    command: Vec<String>,
    driver: Driver,
    process: Option<Process>,
}

struct Process {
    child: process::Child,
    lines: Receiver<String>,
    errors: Receiver<String>,
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

impl ChildVm {
    /// `command` is a `scorch`, or a command line such as `ci/power --no-build`.
    pub fn new(command: &str) -> Result<Self, String> {
        let words = if fs::exists(command).unwrap_or(false) {
            Some(vec![command.into()])
        } else {
            shlex::split(command)
        };
        let command = words.filter(|words| !words.is_empty()).ok_or(format!("'{command}' is no command"))?;
        Ok(Self { command, driver: Driver::compile()?, process: None })
    }

    fn start(&self) -> Result<Process, String> {
        let mut child = Command::new(&self.command[0])
            .args(&self.command[1..])
            .args(self.driver.options())
            .arg("scorch.Driver")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start the VM {}: {error}", self.command[0]))?;
        let lines = lines_of(child.stdout.take().expect("it is piped"));
        let errors = lines_of(child.stderr.take().expect("it is piped"));
        Ok(Process { child, lines, errors })
    }
}

impl Vm for ChildVm {
    fn answer(&mut self, request: &[u8]) -> Result<String, String> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        // If the VM is gone, that shows below.
        _ = process.child.stdin.as_mut().expect("it is piped").write_all(&chunk(request));
        let answer = process.lines.recv_timeout(PATIENCE).map_err(|_| {
            let errors = iter::from_fn(|| process.errors.recv_timeout(Duration::from_secs(1)).ok());
            format!("the VM died or hung\n{}", errors.take(12).collect::<Vec<_>>().join("\n"))
        })?;
        self.process = Some(process);
        Ok(answer)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
