//! `scorch-tool home`, and programs that embed the VM.
//!
//! `cargo test` builds no `libjvm.so`, so these take all three files from the folder of `$SCORCH`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/home");

fn built(name: &str) -> PathBuf {
    let scorch = std::env::var_os("SCORCH").expect("SCORCH names the VM");
    Path::new(&scorch).canonicalize().unwrap().with_file_name(name)
}

/// A test's working folder, which also holds its cache and the Scorch home.
struct User {
    folder: PathBuf,
    home: PathBuf,
}

impl User {
    fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("home").join(name);
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).unwrap();
        let folder = folder.canonicalize().unwrap();
        Self { home: folder.join("my jdk"), folder }
    }

    fn with_home(name: &str) -> Self {
        let user = Self::new(name);
        succeeds(user.command(built("scorch-tool")).arg("home").arg(&user.home));
        succeeds(user.program("javac -d .").arg(format!("{SOURCES}/Guest.java")));
        user
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.folder)
            .env("XDG_CACHE_HOME", self.folder.join("cache"))
            .stdin(Stdio::null());
        command
    }

    /// One of the home's programs, with arguments.
    fn program(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.command(self.home.join("bin").join(words.next().unwrap()));
        command.args(words);
        command
    }

    fn original(&self) -> PathBuf {
        fs::read_to_string(self.home.join("lib/original-jdk")).unwrap().into()
    }

    /// What `Guest.describe` says where no `libjvm.so` is loaded.
    fn description(&self) -> String {
        format!("Scorch in {} []\n", self.home.display())
    }
}

impl Drop for User {
    /// A home is large, so only that of a failed test is kept.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            fs::remove_dir_all(&self.folder).ok();
        }
    }
}

/// The standard output and then the errors.
#[track_caller]
fn ends_with(command: &mut Command, expected: i32) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let text = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert_eq!(status.code(), Some(expected), "{command:?}\n{text}");
    text
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    ends_with(command, 0)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "'{part}' is not in:\n{text}");
}

#[test]
#[ignore = "needs SCORCH"]
fn the_programs_and_their_children_run_on_scorch() {
    let user = User::with_home("programs");
    succeeds(&mut user.program("jar cfe guest.jar Guest Guest.class"));
    assert_has(&succeeds(&mut user.program("javap -cp guest.jar Guest")), "static native int twice(int);");
    let family = succeeds(user.program("java -jar guest.jar child").env("JAVA_HOME", user.original()));
    assert_eq!(family, user.description().repeat(2));

    symlink(user.home.join("bin/java"), user.folder.join("alternative")).unwrap();
    assert_eq!(succeeds(user.command(user.folder.join("alternative")).arg("Guest")), user.description());

    // The launcher's trace names the main class, and the run ends at the VM's options.
    for entry in fs::read_dir(user.original().join("bin")).unwrap() {
        let name = entry.unwrap().file_name();
        let [ours, theirs] = [user.home.clone(), user.original()].map(|home| {
            let mut command = user.command(home.join("bin").join(&name));
            command.arg(if name == "java" { "-Xmx1" } else { "-J-Xmx1" }).env("_JAVA_LAUNCHER_DEBUG", "1");
            let trace = ends_with(&mut command, 1);
            let command = trace.split_once("-Dsun.java.command=").map(|(_, rest)| rest);
            command.and_then(|rest| rest.split([' ', '\'']).next()).map(str::to_owned)
        });
        assert!(ours == theirs && (name == "java" || ours.is_some()), "{name:?}: {ours:?}, not {theirs:?}");
    }
}

#[test]
#[ignore = "needs SCORCH"]
fn the_cache_is_shared_with_plain_scorch() {
    let user = User::with_home("cache");
    let mut scorch = user.command(built("scorch"));
    succeeds(scorch.arg("--jdk").arg(user.original()).args([
        "-Xshareclasses:cacheDir=shared",
        "-Xjit:stats",
        "Guest",
    ]));
    let is_cached = |folder: &str| {
        let line = format!("java -Xshareclasses:cacheDir={folder},readonly -Xjit:stats Guest");
        succeeds(&mut user.program(&line)).contains("bodies from the cache")
    };
    assert_eq!((is_cached("shared"), is_cached("none")), (true, false));
}

#[test]
#[ignore = "needs SCORCH"]
fn jshell_runs_snippets_in_a_child() {
    let user = User::with_home("jshell");
    // A snippet cannot name a class of the unnamed package.
    let describe = r#"Class.forName("Guest").getMethod("describe").invoke(null)"#;
    let script =
        format!("System.out.println({describe})\nSystem.exit(3)\nSystem.out.println(6 * 7)\n/exit\n");
    fs::write(user.folder.join("script"), script).unwrap();
    let mut jshell = user.program("jshell -J-Djava.util.prefs.userRoot=. --class-path .");
    let printed = succeeds(jshell.stdin(fs::File::open(user.folder.join("script")).unwrap()));
    assert_has(&printed, &user.description());
    assert_has(&printed, "42\n");

    let mut stop = user.program("java -cp");
    stop.arg(user.home.join("lib/jshell-engine")).arg(format!("{SOURCES}/Stop.java"));
    assert_eq!(succeeds(&mut stop), "kept 42\n");
}

#[test]
#[ignore = "needs SCORCH"]
fn a_home_is_refreshed_and_nothing_else_is_overwritten() {
    let user = User::with_home("refresh");
    let home = |folder: &Path| {
        let mut command = user.command(built("scorch-tool"));
        command.arg("home").arg(folder).env("JAVA_HOME", &user.home);
        command
    };
    let (original, own) = (user.original(), user.home.join("man"));
    fs::remove_file(&own).ok();
    fs::write(&own, "mine").unwrap();
    fs::remove_file(user.home.join("bin/java")).unwrap();
    succeeds(&mut home(&user.home));
    assert_eq!(succeeds(&mut user.program("java Guest")), user.description());
    assert_eq!((user.original(), fs::read_to_string(own).unwrap()), (original, "mine".into()));

    assert_has(&ends_with(&mut home(&user.folder), 1), "neither empty nor a Scorch home");
    assert!(!user.folder.join("bin").exists());
    assert_has(
        &ends_with(home("new".as_ref()).args(["--libjvm", "missing.so"]), 1),
        "cannot read missing.so",
    );
    assert_has(&ends_with(home("new".as_ref()).args(["--jdk", "."]), 1), "is not a JDK");
    assert!(!user.folder.join("new").exists());

    let jdk = user.folder.join("other");
    fs::create_dir(&jdk).unwrap();
    fs::write(jdk.join("release"), "JAVA_VERSION=17").unwrap();
    assert_has(&ends_with(home(&jdk.join("a/b")).arg("--jdk").arg(&jdk), 1), "is inside the JDK");
    assert!(!jdk.join("a").exists());
}

/// As after `cargo install`.
#[test]
#[ignore = "needs SCORCH"]
fn a_home_without_the_library_runs_programs_and_tells_how_to_add_it() {
    let user = User::new("no-library");
    for name in ["scorch", "scorch-tool"] {
        succeeds(user.command("cp").arg(built(name)).arg(name));
    }
    let home = || {
        let mut command = user.command(user.folder.join("scorch-tool"));
        command.arg("home").arg(&user.home);
        command
    };
    let (library, advice) =
        (user.home.join("lib/server/libjvm.so"), "cargo build --release -p scorch-libjvm");
    assert_has(&succeeds(&mut home()), advice);
    assert_has(&fs::read_to_string(&library).unwrap(), advice);
    assert_has(&succeeds(&mut user.program("java -version")), "Scorch");
    assert!(!succeeds(home().arg("--libjvm").arg(built("libjvm.so"))).contains(advice));
    succeeds(user.command("cmp").arg(built("libjvm.so")).arg(library));
}

#[test]
#[ignore = "needs SCORCH"]
fn a_program_embeds_the_vm() {
    let user = User::with_home("embedding");
    let (server, include) = (user.home.join("lib/server"), user.home.join("include"));
    let host = |options: &[String]| {
        let mut cc = user.command("cc");
        cc.args(["-o", "host", "-pthread", "-I"]).arg(&include).arg("-I").arg(include.join("linux"));
        succeeds(cc.arg(format!("{SOURCES}/host.c")).args(options));
        user.command(user.folder.join("host"))
    };
    let report = |home: &Path, library: &Path, end: &str| {
        let (home, library) = (home.display(), library.display());
        format!(
            "Scorch in {home} [{library}]\nthe first thread: 600\nanother thread: 600\nthe host has its own faults\n{end}\n"
        )
    };
    let opening =
        |library: &Path| [format!("-DOPENED=\"{}\"", library.display()), "-ldl".into(), "-no-pie".into()];

    let library = server.join("libjvm.so");
    let mut linked_with_hotspot =
        host(&[format!("-L{}/lib/server", user.original().display()), "-ljvm".into()]);
    linked_with_hotspot.arg("destroy").env("LD_LIBRARY_PATH", &server);
    assert_eq!(succeeds(&mut linked_with_hotspot), report(&user.home, &library, "destroyed 0"));
    assert_eq!(
        ends_with(host(&opening(&library)).arg("exit"), 7),
        report(&user.home, &library, "exit hook 7")
    );

    let library = built("libjvm.so");
    let outside_a_home = succeeds(host(&opening(&library)).arg("destroy").env("JAVA_HOME", user.original()));
    assert_eq!(outside_a_home, report(&user.original(), &library, "destroyed 0"));
}
