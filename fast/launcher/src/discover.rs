//! Which JDK to run on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jdk::Jdk;

/// The JDK that a leading `--jdk` names, which is removed from `arguments`. Else that of `JAVA_HOME`,
/// else that of the `java` on `PATH`.
pub fn jdk(arguments: &mut Vec<OsString>) -> Result<Jdk, String> {
    let (origin, home) = if let Some(home) = take_option(arguments)? {
        ("--jdk", home)
    } else if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
        ("JAVA_HOME", home.into())
    } else {
        let missing = "no JDK found: pass --jdk DIR, set JAVA_HOME, or put a JDK's java on PATH";
        ("the java on PATH", home_on_path().ok_or(missing)?)
    };
    Jdk::at(&home).map_err(|error| format!("{error} (from {origin})"))
}

fn take_option(arguments: &mut Vec<OsString>) -> Result<Option<PathBuf>, String> {
    let Some(first) = arguments.get(1) else { return Ok(None) };
    let (home, length) = match first.as_bytes().strip_prefix(b"--jdk") {
        Some([]) => (arguments.get(2).ok_or("--jdk requires a directory")?.into(), 2),
        Some([b'=', home @ ..]) => (OsStr::from_bytes(home).into(), 1),
        _ => return Ok(None),
    };
    arguments.drain(1..=length);
    Ok(Some(home))
}

fn home_on_path() -> Option<PathBuf> {
    // A `java` outside any JDK is a version manager's shim, or a link to this very program.
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join("java"))
        .filter(|java| java.exists())
        .filter_map(|java| java.canonicalize().ok())
        .filter_map(|java| java.ancestors().nth(2).map(Path::to_owned))
        .find(|home| home.join("release").is_file())
}
