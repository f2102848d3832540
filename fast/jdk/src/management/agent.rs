//! The JDK's JMX agent, through which `jconsole` and monitoring systems reach the beans.

use vm::{KnownMethod, Result, Scope, Value};

use crate::agents::LOAD_MODULE;
use crate::boot::launch;

const AGENT: &str = "jdk/internal/agent/Agent";

static START: KnownMethod = KnownMethod::new(AGENT, "startAgent", "()V");
static START_REMOTE: KnownMethod =
    KnownMethod::new(AGENT, "startRemoteManagementAgent", "(Ljava/lang/String;)V");
pub static START_LOCAL: KnownMethod = KnownMethod::new(AGENT, "startLocalManagementAgent", "()V");
pub static STOP: KnownMethod = KnownMethod::new(AGENT, "stopRemoteManagementAgent", "()V");
pub static STATUS: KnownMethod = KnownMethod::new(AGENT, "getManagementAgentStatus", "()Ljava/lang/String;");

/// Gives the text that the method returns, if any.
pub fn call(cx: &Scope, method: &KnownMethod, arguments: &[Value<'_>]) -> Result<String> {
    LOAD_MODULE.call(cx, &[cx.new_string("jdk.management.agent")?.into()])?;
    Ok(match method.call(cx, arguments)? {
        Value::Reference(Some(text)) => cx.text_of(text),
        _ => String::new(),
    })
}

pub fn start_if_wanted(cx: &Scope) -> Result<()> {
    if launch().options.wants_management_agent() { call(cx, &START, &[]).map(drop) } else { Ok(()) }
}

pub fn start_remote<'a>(cx: &Scope, settings: impl Iterator<Item = &'a str>) -> Result<String> {
    let properties: Vec<_> = settings.map(|setting| format!("com.sun.management.{setting}")).collect();
    call(cx, &START_REMOTE, &[cx.new_string(&properties.join(","))?.into()])
}
