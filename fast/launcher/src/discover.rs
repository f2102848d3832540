//! Which JDK to run on.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jdk::Jdk;

/// The JDK that a leading `--jdk` names, which is removed from `arguments`. Else that of `JAVA_HOME`,
/// else that of the `java` on `PATH`.
pub fn jdk(arguments: &mut Vec<OsString>) -> Result<Jdk, String> {
    match take_option(arguments)? {
        Some(home) => Jdk::at(&home).map_err(|error| format!("{error} (from --jdk)")),
        None => Jdk::of_environment(),
    }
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
