//! Properties, time, memory and the end of the process.

use std::ffi::c_char;

use os::clock::{current_time_millis, nano_time, since_epoch};
use vm::known::STRING;
use vm::object::Array;
use vm::{Local, Result, Scope, error, vm};

use crate::boot::{launch, shutdown};
use crate::export::{Unused, enter_without_env, entry_points};
use crate::jni::{Env, Object};
use crate::options::flags::table as flag;

/// A string from bytes in the platform's encoding, which libjava knows.
pub fn platform_string<'s>(cx: &'s Scope, bytes: &[u8]) -> Result<Option<Local<'s>>> {
    crate::c_functions! {
        struct Java {
            JNU_NewStringPlatform: fn(env: *const Env, text: *const c_char) -> Object;
        }
    }
    if bytes.is_ascii() {
        return cx.string_from_mutf8(bytes).map(Some);
    }
    let java = Java::shared(|| launch().jdk.library("java"));
    let convert = java.map_err(|message| cx.throw(error::UNSATISFIED_LINK, message))?.JNU_NewStringPlatform;
    let (env, text) = (Env::of(cx.thread()), crate::c::string(bytes));
    // SAFETY: the function takes a C string, and gives a local reference.
    env.with_frame(cx, || unsafe {
        let string = env.call_out(cx, || convert(env, text.as_ptr()));
        cx.check_exception().map(|()| string.get(cx))
    })
}

fn platform_strings<'s>(cx: &'s Scope, texts: Vec<&[u8]>) -> Result<Array<'s>> {
    cx.array_with(STRING.get(cx)?, texts.into_iter(), platform_string)
}

entry_points! {
    /// Names and values in turn.
    fn JVM_GetProperties(cx) -> Array<'s> {
        let properties = launch().options.system_properties(launch().jdk);
        platform_strings(cx, properties.iter().flat_map(|(name, value)| [name, value]).collect())
    }

    fn JVM_GetVmArguments(cx) -> Array<'s> {
        platform_strings(cx, launch().options.arguments.iter().map(Vec::as_slice).collect())
    }

    /// The VM has none to add.
    fn JVM_InitAgentProperties(_, properties: Option<Local<'s>>) -> Option<Local<'s>> {
        Ok(properties)
    }

    /// Where tools look for a VM's files, whatever `java.io.tmpdir` is.
    fn JVM_GetTemporaryDirectory(cx) -> Local<'s> {
        cx.new_string("/tmp")
    }

    /// The nanoseconds since `offset` seconds after the epoch, or -1 if that is 2^32 seconds away.
    fn JVM_GetNanoTimeAdjustment(_, _class: Unused, offset: i64) -> i64 {
        let now = since_epoch();
        let seconds = (now.as_secs() as i64).checked_sub(offset).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
        Ok(seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + i64::from(now.subsec_nanos())))
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    current_time_millis()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    launch().options.processors.unwrap_or_else(os::limits::processors) as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    launch().options.flags.get(flag::UseContainerSupport)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    os::limits::is_confined()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsPreviewEnabled() -> bool {
    vm().options.enable_preview
}

/// Whether a long can be compared and set without a lock.
#[unsafe(no_mangle)]
extern "C" fn JVM_SupportsCX8() -> bool {
    cfg!(target_has_atomic = "64")
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> i64 {
    enter_without_env(0, |_| Ok(vm().heap.usage().committed as i64))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> i64 {
    let usage = enter_without_env(None, |_| Ok(Some(vm().heap.usage())));
    usage.map_or(0, |usage| usage.committed.saturating_sub(usage.used) as i64)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> i64 {
    enter_without_env(0, |_| Ok(vm().heap.usage().maximum as i64))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GC() {
    if !launch().options.ignore_explicit_gc {
        enter_without_env((), |cx| {
            cx.collect_garbage(vm::collect::Cause::Program);
            Ok(())
        });
    }
}

/// There is nothing to save before the process ends that [`JVM_Halt`] does not save itself.
#[unsafe(no_mangle)]
extern "C" fn JVM_BeforeHalt() {}

#[unsafe(no_mangle)]
extern "C" fn JVM_Halt(code: i32) {
    enter_without_env((), |cx| shutdown::halt(cx, code));
}
