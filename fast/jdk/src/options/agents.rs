//! The options about agents and the tools that attach.

#[derive(Debug, Default)]
pub struct Agents {
    /// `-XX:+DisableAttachMechanism`
    pub disable_attach: bool,
    /// `-XX:+StartAttachListener`
    pub start_listener: bool,
    /// `-XX:-EnableDynamicAgentLoading`
    pub refuse_dynamic: bool,
}

impl Agents {
    /// Takes the option if it names an agent. The error says why that cannot run.
    pub(super) fn add(&mut self, option: &[u8]) -> Option<Result<(), String>> {
        let kinds = ["-javaagent:", "-agentlib:", "-agentpath:"];
        let is_agent = kinds.iter().any(|kind| option.starts_with(kind.as_bytes()));
        is_agent.then(|| Err(format!("Agents are not supported: {}", String::from_utf8_lossy(option))))
    }
}
