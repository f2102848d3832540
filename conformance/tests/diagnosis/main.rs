//! Options from existing scripts, and the means of diagnosis, compared with HotSpot's where they can be.
//! `SCORCH=$PWD/target/release/scorch cargo test -p conformance --test diagnosis -- --ignored`

mod crashes;
mod flags;
mod neighbours;
mod tools;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

/// The programs beside this file, and their native library.
static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("diagnosis");
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/diagnosis");
    let programs = ["Beans.java", "Hprof.java", "Mishap.java", "Target.java"];
    succeed(Command::new("javac").current_dir(&sources).arg("-d").arg(&classes).args(programs));
    let library = classes.join("libmishap.so");
    succeed(
        Command::new("cc").current_dir(&sources).args(["-shared", "-fPIC", "mishap.c", "-o"]).arg(library),
    );
    classes
});

#[derive(Clone, Copy, Debug)]
enum Vm {
    Scorch,
    HotSpot,
}

fn scorch() -> PathBuf {
    env::var_os("SCORCH").expect("SCORCH must name the VM").into()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Gives the standard output.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    text(&output.stdout)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_private(path: impl AsRef<Path>) {
    let path = path.as_ref();
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600, "{}", path.display());
}

/// A working folder.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        text(&fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}")))
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The shell gives way to the VM, which then chooses the modes of its files alone, dumps no core, and ends by itself if it spins.
    fn command(&self, vm: Vm, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"umask 0; ulimit -c 0; ulimit -t 120; exec "$@""#, "sh"])
            .current_dir(self.0.path());
        match vm {
            Vm::Scorch => command.arg(scorch()).arg("-Xshareclasses:none"),
            Vm::HotSpot => command.arg("java"),
        };
        for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
            command.env_remove(variable);
        }
        command
            .env("CLASSPATH", &*CLASSES)
            .env("LD_LIBRARY_PATH", &*CLASSES)
            .args(shlex::split(line).unwrap());
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(Vm::Scorch, line).output().unwrap()
    }

    fn output(&self, line: &str) -> String {
        succeed(&mut self.command(Vm::Scorch, line))
    }
}

#[test]
#[ignore = "needs a built VM"]
fn the_beans_say_what_hotspots_do() {
    let line = "-Xmx128m -XX:+UseSerialGC -XX:-DisableExplicitGC Beans";
    let [own, expected] = [Vm::Scorch, Vm::HotSpot].map(|vm| succeed(&mut Folder::new().command(vm, line)));
    assert_eq!(own, expected);
    assert_has(&own, &["allocated: 1128\n", "compiled: true\n"]);
}
