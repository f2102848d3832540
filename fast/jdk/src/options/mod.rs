//! The VM's options, as the launcher or an embedding program passes them.

mod agents;
mod assertions;
pub mod flags;
mod help;
mod logging;
mod parse;
mod properties;
mod sharing;
mod sources;
mod spelling;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use agents::{LIBRARY, unsupported_library};
pub use assertions::Assertions;
use flags::{Flags, Origin};
pub use help::Help;
pub use parse::parse_size;
pub use properties::{Properties, VM_NAME, VM_VERSION};
pub use sources::split;
pub use spelling::advice;

pub const DEFAULT_STACK_SIZE: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Options {
    /// What `RuntimeMXBean.getInputArguments` answers.
    pub arguments: Vec<Vec<u8>>,
    pub properties: Properties,
    pub assertions: Assertions,
    pub agents: agents::Agents,
    pub vm: vm::Options,
    pub processors: Option<usize>,
    /// Module names, each with the path that patches it.
    pub patches: Vec<(String, PathBuf)>,
    pub boot_class_path: Vec<PathBuf>,
    /// `-Xrs`: leave the shutdown signals alone.
    pub reduce_signals: bool,
    pub ignore_explicit_gc: bool,
    /// `None` is no limit.
    pub deepest_trace: Option<usize>,
    pub flags: Flags,
    /// An answer to print in place of running a program.
    pub answer: Option<String>,
}

/// Why the options were refused, in the words of `java` where it has some.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// One option is wrong.
    Option(String),
    /// The options are well formed, but no VM can start with them.
    Initialization(String),
}

impl Options {
    /// Parses `JAVA_TOOL_OPTIONS`, `given` and `_JAVA_OPTIONS`. The last mention of a setting wins.
    pub fn with_environment(given: Vec<Vec<u8>>, ignore_unknown: bool) -> Result<Self, Refusal> {
        let [before, after] = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"].map(sources::variable);
        Self::parse_from(
            [before?, sources::from(Origin::CommandLine, given), after?].concat(),
            ignore_unknown,
        )
    }

    pub fn parse(given: Vec<Vec<u8>>, ignore_unknown: bool) -> Result<Self, Refusal> {
        Self::parse_from(sources::from(Origin::CommandLine, given), ignore_unknown)
    }
}
