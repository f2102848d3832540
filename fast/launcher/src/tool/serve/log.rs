//! The server's standard error.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use remote::server::Throttle;

/// A peer's text is cut off at this many characters.
const LONGEST_LINE: usize = 1000;

/// A closed standard error is no reason to stop serving.
pub fn say(line: impl Display) {
    let line: String = line.to_string().chars().take(LONGEST_LINE).collect();
    _ = std::io::stderr().write_all((remote::printable(&line) + "\n").as_bytes());
}

/// Lines of one kind, of which a peer can cause any number.
#[derive(Default)]
pub struct Complaints(Mutex<Throttle>);

impl Complaints {
    pub fn say(&self, line: impl Display) {
        let left_out = self.0.lock().unwrap_or_else(PoisonError::into_inner).admit(Instant::now());
        match left_out {
            None => {}
            Some(0) => say(line),
            Some(count) => say(format_args!("({count} such lines left out) {line}")),
        }
    }
}
