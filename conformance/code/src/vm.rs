//! A VM process that stays up, and runs one program after another.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::Arguments;

const PATIENCE: Duration = Duration::from_secs(120);
/// Only the generated methods are compiled, each as soon as it asks.
const COMMON_OPTIONS: &str = "limit={Case.*|Cell.*|Sub.*},disableAsyncCompilation";

/// A name and `-Xjit` options. With a count of 0 nothing is linked yet; with a small one most things are. The
/// last two have profiles, and so make all the bets.
pub const TIERS: [(&str, Option<&str>); 9] = [
    ("interpreter", None),
    ("cold", Some("count=0,optLevel=cold")),
    ("warm", Some("count=3,optLevel=warm")),
    ("hot", Some("count=10,optLevel=hot")),
    ("veryHot", Some("count=30,optLevel=veryHot")),
    ("scorching", Some("count=20,optLevel=scorching")),
    ("scorching before linking", Some("count=0,optLevel=scorching")),
    ("tiered", Some("count=1,warmCount=32,reprofileCount=4")),
    ("loop entry", Some("count=1,warmCount=1000000,loopCount=1,loopLevel=scorching")),
];

/// `$SCORCH`, or else the VM beside this program.
fn executable() -> Result<PathBuf, String> {
    let beside = || Some(env::current_exe().ok()?.with_file_name("scorch"));
    let path = env::var_os("SCORCH").map(PathBuf::from).or_else(beside).filter(|path| path.is_file());
    path.ok_or_else(|| "there is no VM: run `cargo build --release`, or set SCORCH to its path".into())
}

/// A folder with the class that the VMs run.
pub fn compile_driver() -> Result<TempDir, String> {
    executable()?;
    let compile = || {
        let folder = TempDir::new()?;
        let source = folder.path().join("Driver.java");
        fs::write(&source, include_str!("Driver.java"))?;
        Command::new("javac").arg(source).status().map(|status| status.success().then_some(folder))
    };
    compile().map_err(|error| format!("cannot run javac: {error}"))?.ok_or_else(|| "javac failed".into())
}

pub struct Vm {
    process: Child,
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

impl Vm {
    pub fn start(driver: &Path, options: Option<&str>) -> Result<Self, String> {
        let mut process = Command::new(executable()?)
            .arg(options.map_or("-Xint".into(), |options| format!("-Xjit:{options},{COMMON_OPTIONS}")))
            .args([
                "-Xcheck:jit",
                "-Xshareclasses:none",
                "-Xmx64m",
                "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
            ])
            .args(["-cp".as_ref(), driver.as_os_str(), "Driver".as_ref()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start the VM: {error}"))?;
        let lines = lines_of(process.stdout.take().expect("it is piped"));
        let errors = lines_of(process.stderr.take().expect("it is piped"));
        Ok(Self { process, lines, errors })
    }

    /// If the VM is gone, that shows in [`Self::outcomes`].
    pub fn submit(&mut self, classes: &[Vec<u8>], calls: &[Arguments]) {
        let mut message = vec![classes.len() as u8];
        for class in classes {
            message.extend((class.len() as u32).to_be_bytes().iter().chain(class));
        }
        message.extend((calls.len() as u32).to_be_bytes());
        for (int, long) in calls {
            message.extend(int.to_be_bytes().iter().chain(&long.to_be_bytes()));
        }
        _ = self.process.stdin.as_mut().expect("it is piped").write_all(&message);
    }

    /// Each call's result, or the class of what it threw. After an error this VM is of no more use.
    pub fn outcomes(&mut self) -> Result<Vec<String>, String> {
        self.lines
            .recv_timeout(PATIENCE)
            .map(|line| line.split_whitespace().map(String::from).collect())
            .map_err(|_| {
                _ = self.process.kill();
                format!("the VM died or hung\n{}", self.errors.iter().take(8).collect::<Vec<_>>().join("\n"))
            })
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
