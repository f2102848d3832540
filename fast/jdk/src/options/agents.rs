//! The options about agents and the tools that attach.

/// The JDK's library that runs Java agents.
pub const LIBRARY: &str = "instrument";

#[derive(Debug, Default)]
pub struct Agents {
    /// What follows each `-javaagent:`: a jar, and perhaps `=` and its options.
    pub jars: Vec<Vec<u8>>,
    /// `-XX:+DisableAttachMechanism`
    pub disable_attach: bool,
    /// `-XX:+StartAttachListener`
    pub start_listener: bool,
    /// `-XX:-EnableDynamicAgentLoading`
    pub refuse_dynamic: bool,
    /// `-XX:+EnableDynamicAgentLoading`, which is the default too.
    pub expect_dynamic: bool,
}

pub fn unsupported_library(name: &str) -> String {
    format!(
        "Cannot load the native agent {name}: Scorch runs Java agents (-javaagent), but has no JVMTI for debuggers and profilers"
    )
}

impl Agents {
    /// Takes the option if it names an agent. The error says why that cannot run.
    pub(super) fn add(&mut self, option: &[u8]) -> Option<Result<(), String>> {
        let after = |kinds: &[&str]| kinds.iter().find_map(|kind| option.strip_prefix(kind.as_bytes()));
        if let Some(jar) = after(&["-javaagent:", "-agentlib:instrument="]) {
            self.jars.push(jar.into());
            return Some(Ok(()));
        }
        let library = after(&["-agentlib:", "-agentpath:", "-Xrun"])?;
        let name = library.split(|byte| b"=:".contains(byte)).next().unwrap_or_default();
        Some(Err(unsupported_library(&String::from_utf8_lossy(name))))
    }
}
