//! The JDK, as a source of classes and as the reference.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let path = env::var_os("PATH").unwrap();
        let java = env::split_paths(&path).find_map(|folder| folder.join("java").canonicalize().ok());
        java.expect("there is a JDK").ancestors().nth(2).unwrap().into()
    })
});

/// The class files of `java.base`, extracted once for each JDK.
pub static JAVA_BASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let modules = HOME.join("lib/modules");
    let folder = scratch(&format!("modules-{}", modules.metadata().unwrap().len()));
    if !folder.exists() {
        let partial = scratch("modules-partial");
        run(tool("jimage")
            .args(["extract", "--include", "regex:/java.base/.*", "--dir"])
            .args([&partial, &modules]));
        fs::rename(partial, &folder).unwrap();
    }
    folder.join("java.base")
});

/// The programs in `tests/java`, compiled without the names of locals.
pub static PLAIN: LazyLock<PathBuf> = LazyLock::new(|| compile("plain", "-g:source,lines"));
/// The same, with all debugging tables.
pub static DEBUG: LazyLock<PathBuf> = LazyLock::new(|| compile("debug", "-g"));

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("classfile");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

fn compile(name: &str, option: &str) -> PathBuf {
    let (sources, classes) =
        (files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java"), "java"), scratch(name));
    run(tool("javac").args(["-J-XX:TieredStopAtLevel=1", option, "-d"]).arg(&classes).args(sources));
    classes
}

pub fn tool(name: &str) -> Command {
    Command::new(HOME.join("bin").join(name))
}

/// What a command prints. It must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// The files below `folder` that have this extension, in a fixed order.
pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// The line that `Link.java` prints on HotSpot for each class. `batch` names a scratch file.
pub fn hotspot(batch: &str, classes: &[Vec<u8>], arguments: &[&str]) -> Vec<String> {
    let file = scratch(batch);
    let framed = classes.iter().map(|class| [&(class.len() as u32).to_be_bytes()[..], class].concat());
    fs::write(&file, framed.collect::<Vec<_>>().concat()).unwrap();
    let output = run(tool("java").arg("-cp").arg(&*PLAIN).arg("Link").arg(file).args(arguments));
    let lines: Vec<String> = output.lines().map(String::from).collect();
    assert_eq!(lines.len(), classes.len());
    lines
}
