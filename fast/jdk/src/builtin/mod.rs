//! The natives that the VM binds itself: those that no library has, and those too hot to go through JNI.

mod call;
mod lang;
mod memory;
mod numeric;
mod perf;
mod unsafe_access;
mod unsafe_runtime;

pub(crate) use call::natives;
pub use call::{Callable, Function};
pub use numeric::sum_memory;
use vm::{MethodRef, Native, Result, Scope};

/// The VM's code for a native method of the boot loader.
pub fn find(method: MethodRef) -> Option<Native> {
    let (class, name) = (method.class().name(), method.name());
    let function = match class {
        b"jdk/internal/misc/Unsafe" => {
            unsafe_access::find(name).or_else(|| unsafe_runtime::find(name)).or_else(|| memory::find(name))
        }
        b"jdk/internal/misc/ScopedMemoryAccess" => memory::find_scoped(name),
        b"java/lang/invoke/MethodHandleNatives" => crate::linking::natives::find(name),
        b"java/lang/StrictMath" if name != b"sqrt" => return numeric::strict_math(method),
        b"java/util/zip/CRC32" => numeric::checksum::<numeric::Crc32>(name),
        b"java/util/zip/Adler32" => numeric::checksum::<numeric::Adler32>(name),
        b"java/lang/invoke/MethodHandle" => {
            natives! { name; b"invoke" | b"invokeExact" => refuse_reflection, }
        }
        b"jdk/internal/foreign/abi/NativeEntryPoint"
        | b"jdk/internal/foreign/abi/UpcallLinker"
        | b"jdk/internal/foreign/abi/UpcallStubs" => crate::native::linker::find(name),
        b"jdk/internal/perf/Perf" => perf::find(name),
        b"jdk/internal/vm/vector/VectorSupport" => natives! { name;
            b"registerNatives" => nothing_as_int,
            b"getMaxLaneCount" => vector_lanes,
            b"getCPUFeatures" => vector_features,
        },
        b"scorch/Jit" => natives! { name; b"configure" => configure_jit, },
        b"scorch/ShellEngine$Stopper" => natives! { name; b"stop" => stop_thread, },
        _ => lang::find(class, name)
            .or_else(|| crate::virtual_threads::find(class, name))
            .or_else(|| crate::management::find(class, name)),
    };
    function.map(Native::new)
}

/// For `registerNatives`, since these are bound at their first call.
pub fn nothing(_: &Scope) -> Result<()> {
    Ok(())
}

/// Only reflection and JNI call a signature-polymorphic method as it is declared.
fn refuse_reflection(cx: &Scope) -> Result<()> {
    Err(cx.throw("java/lang/UnsupportedOperationException", "a method handle cannot be invoked reflectively"))
}

/// `static native void configure(String options)`, for a test that puts such a class on the boot class path.
fn configure_jit<'s>(cx: &'s Scope, options: vm::Local<'s>) -> Result<()> {
    vm::vm().jit.configure(&cx.text_of(options)).map_err(|why| cx.throw(vm::error::ILLEGAL_ARGUMENT, why))
}

/// For the `jshell` of a Scorch home, which has neither a debugger nor, after JDK 17, `Thread.stop`.
fn stop_thread<'s>(_: &'s Scope, thread: vm::Local<'s>, exception: vm::Local<'s>) -> Result<()> {
    crate::threads::with_native(thread, |native| native.stop(thread, exception));
    Ok(())
}

fn nothing_as_int(_: &Scope) -> Result<i32> {
    Ok(0)
}

/// No compiler maps the Vector API to registers, which the library takes -1 to mean.
fn vector_lanes(_: &Scope) -> Result<i32> {
    Ok(-1)
}

fn vector_features(cx: &Scope) -> Result<vm::Local<'_>> {
    cx.new_string("")
}
