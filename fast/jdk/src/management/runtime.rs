//! The runtime and class-loading beans, and which optional measurements there are.

use vm::{KnownField, Local, Result, Scope, vm};

use super::uptime;
use crate::builtin::{Function, natives};
use crate::jvm::system::current_time_millis;

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getVersion0" => version,
        b"initOptionalSupportFields" => declare_support,
        b"isThreadContentionMonitoringEnabled" | b"isThreadAllocatedMemoryEnabled" => |_| Ok(false),
        b"getProcessId" => |_| Ok(std::process::id() as i32),
        b"getUptime0" => |_| Ok(uptime().as_millis() as i64),
        b"getStartupTime" => |_| Ok(current_time_millis() - uptime().as_millis() as i64),
        b"getTotalClassCount" => |_| Ok(vm().loaders.loaded_count() as i64),
        b"getUnloadedClassCount" => |_| Ok(vm().loaders.unloaded_count() as i64),
        b"getVerboseClass" => |_| Ok(vm().options.log_classes),
        b"getVerboseGC" => |_| Ok(vm().options.log_collections),
    }
}

/// What is not named here stays unsupported.
fn declare_support(cx: &Scope) -> Result<()> {
    const CLASS: &str = "sun/management/VMManagementImpl";
    static SUPPORTED: [KnownField<bool>; 4] = [
        KnownField::new(CLASS, "currentThreadCpuTimeSupport"),
        KnownField::new(CLASS, "otherThreadCpuTimeSupport"),
        KnownField::new(CLASS, "objectMonitorUsageSupport"),
        KnownField::new(CLASS, "synchronizerUsageSupport"),
    ];
    SUPPORTED.iter().for_each(|field| field.set(field.field().holder.mirror(cx), true));
    Ok(())
}

/// Of the management interface.
fn version(cx: &Scope) -> Result<Local<'_>> {
    cx.new_string("3.0")
}
