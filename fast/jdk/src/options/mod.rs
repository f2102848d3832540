//! The VM's options, as the launcher or an embedding program passes them.

mod agents;
mod assertions;
mod environment;
mod flags;
mod parse;
mod properties;
mod sharing;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use agents::{LIBRARY, unsupported_library};
pub use assertions::Assertions;
pub use parse::parse_size;
pub use properties::Properties;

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
    pub ignore_container: bool,
    pub plain_null_messages: bool,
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
        let [before, after] = ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"].map(environment::options);
        Self::parse([before?, given, after?].concat(), ignore_unknown)
    }
}
