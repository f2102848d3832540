//! The runtime and class-loading beans, and which optional measurements there are.

use vm::log::{Request, Topic};
use vm::{KnownField, Local, Result, Scope, error, vm};

use super::uptime;
use crate::builtin::{Function, natives};
use crate::release::{Release, release};

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"getVersion0" => version,
        b"initOptionalSupportFields" => declare_support,
        b"getTotalCompileTime" => |_| Ok(vm().jit.compile_time().as_millis() as i64),
        b"getProcessId" => |_| Ok(std::process::id() as i32),
        b"getUptime0" => |_| Ok(uptime().as_millis() as i64),
        b"getStartupTime" => |_| Ok(os::clock::current_time_millis() - uptime().as_millis() as i64),
        b"getTotalClassCount" => |_| Ok(vm().loaders.loaded_count() as i64),
        b"getUnloadedClassCount" => |_| Ok(vm().loaders.unloaded_count() as i64),
        b"getVerboseClass" => |_| Ok(vm().log.is_verbose(Topic::ClassLoad)),
        b"setVerboseClass" => |cx, is_on: bool| set_verbose(cx, &[Topic::ClassLoad, Topic::ClassUnload], is_on),
        b"getVerboseGC" => |_| Ok(vm().log.is_verbose(Topic::Collection)),
    }
}

pub fn set_verbose(cx: &Scope, topics: &[Topic], is_on: bool) -> Result<()> {
    vm().log.configure(&Request::switching(topics, is_on)).map_err(|why| cx.throw(error::INTERNAL, why))
}

fn declare_support(cx: &Scope) -> Result<()> {
    const CLASS: &str = "sun/management/VMManagementImpl";
    static SUPPORTED: [KnownField<bool>; 9] = [
        KnownField::new(CLASS, "compTimeMonitoringSupport"),
        KnownField::new(CLASS, "threadContentionMonitoringSupport"),
        KnownField::new(CLASS, "threadAllocatedMemorySupport"),
        KnownField::new(CLASS, "gcNotificationSupport"),
        KnownField::new(CLASS, "remoteDiagnosticCommandsSupport"),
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
    cx.new_string(if release() >= Release::Jdk21 { "4.0" } else { "3.0" })
}
