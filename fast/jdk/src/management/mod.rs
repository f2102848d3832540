//! The platform's management beans. The VM binds their natives itself, in place of libmanagement's.

pub mod agent;
mod diagnostic;
mod memory;
mod notifications;
mod runtime;
mod thread_info;
pub mod threads;

use std::time::Duration;

use crate::boot::launch;
use crate::builtin::Function;
use crate::export::enter_without_env;

const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

/// The time since the VM began to start.
pub fn uptime() -> Duration {
    launch().started.elapsed()
}

pub fn find(class: &[u8], name: &[u8]) -> Option<Function> {
    match class.strip_prefix(b"sun/management/").or(class.strip_prefix(b"com/sun/management/internal/"))? {
        b"VMManagementImpl" | b"ClassLoadingImpl" => runtime::find(name).or_else(|| threads::find(name)),
        b"ThreadImpl" => threads::find(name).or_else(|| thread_info::find(name)),
        b"Flag" | b"DiagnosticCommandImpl" | b"HotSpotDiagnostic" => diagnostic::find(name),
        class => memory::find(class, name).or_else(|| notifications::find(name)),
    }
}

/// The libraries' table of functions. They ask for its version as they load, and use the rest only in the
/// natives that the VM leaves to them, for what it cannot do.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(_version: i32) -> *const extern "C" fn() -> usize {
    const GET_VERSION: usize = 2;
    extern "C" fn version() -> usize {
        0x2003_0000
    }
    extern "C" fn refuse() -> usize {
        enter_without_env(0, |cx| {
            Err(cx.throw(UNSUPPORTED, "Scorch does not support this management operation"))
        })
    }
    static TABLE: [extern "C" fn() -> usize; 64] = {
        let mut table = [refuse as extern "C" fn() -> usize; 64];
        table[GET_VERSION] = version;
        table
    };
    TABLE.as_ptr()
}
