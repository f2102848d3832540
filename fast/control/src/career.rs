//! R2, R5: the part of a method's info that no decision reads. `-Xjit:verbose` shows it.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Career {
    pub never_interpreted: bool,
    /// The milliseconds from the VM's start to the method's first compile.
    pub timestamp: u16,
    /// One more than the samples in its optimized code.
    pub samples: u32,
    /// How many of its bodies have rested on assumptions.
    pub assuming_bodies: u32,
}

impl Career {
    pub(crate) fn new(never_interpreted: bool, elapsed: Duration) -> Self {
        let timestamp = elapsed.as_millis().try_into().unwrap_or(u16::MAX);
        Self { never_interpreted, timestamp, samples: 1, assuming_bodies: 0 }
    }
}

impl fmt::Display for Career {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { timestamp, samples, assuming_bodies, .. } = self;
        let start = if self.never_interpreted { "never interpreted" } else { "interpreted" };
        write!(
            f,
            "{start}, first compiled at {timestamp} ms, {} samples, {assuming_bodies} bodies with assumptions",
            samples - 1
        )
    }
}
