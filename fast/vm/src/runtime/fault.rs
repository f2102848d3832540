//! Faults: implicit null checks, range checks that trap, mapped files that have shrunk, and the report on any other.

use abi::object::NULL_GUARD_SIZE;
use abi::runtime::RuntimeCall;
use os::signal::{self, Context};

use crate::code::{Body, Content};
use crate::frame::{Frames, JavaFrames};
use crate::{Thread, vm};

pub(crate) fn install() -> std::io::Result<()> {
    signal::install(|context| {
        let Some(thread) = Thread::current() else { return false };
        if context.is_bus_error()
            && thread.is_running()
            && !os::low::extent().contains(&context.fault_address())
        {
            thread.note_bad_access();
            // SAFETY: only `Unsafe` and the like reach such memory, and they take no references from it.
            unsafe { context.skip_access() };
            return true;
        }
        // SAFETY: only our bodies are executable in low memory.
        let body = os::low::extent().contains(&context.pc()).then(|| unsafe { Body::at(context.pc() + 1) });
        body.is_some_and(|body| fail_check(context, body)) || {
            report(context, thread, body);
            false
        }
    })
}

fn fail_check(context: &mut Context, body: &Body) -> bool {
    if !context.is_trap() && context.fault_address() >= NULL_GUARD_SIZE as usize {
        return false;
    }
    let Content::Optimized(optimized) = &body.content else {
        if context.is_trap() {
            return false;
        }
        // SAFETY: baseline code touches null only where it may throw.
        unsafe {
            context
                .simulate_call(vm().stubs.runtime(RuntimeCall::ThrowNullPointer) as usize, context.pc() + 1)
        };
        return true;
    };
    let checks = &optimized.tables.null_checks;
    let found = checks.binary_search_by_key(&body.offset_of(context.pc()), |check| check.0);
    // SAFETY: the compiler made this path for this fault.
    found.inspect(|&index| unsafe { context.set_pc(body.address_at(checks[index].1)) }).is_ok()
}

/// The process is about to die, so this may allocate.
fn report(context: &Context, thread: &Thread, body: Option<&Body>) {
    let (address, pc) = (context.fault_address(), context.pc());
    let place = match body.map(|body| (&body.content, body.offset_of(pc))) {
        None => "native code".to_owned(),
        Some((Content::Shared, offset)) => format!("the interpreter or a stub, at {offset:#x}"),
        Some((Content::Cold(cold), offset)) => format!("cold {:?}, at {offset:#x}", cold.method),
        Some((Content::Optimized(optimized), offset)) => {
            format!("optimized {:?}, at {offset:#x}", optimized.methods[0])
        }
    };
    let fault =
        if context.is_trap() { "trap".to_owned() } else { format!("bad access to address {address:#x}") };
    eprintln!("Fatal error: {fault} by the instruction at {pc:#x}, in {place}");
    let frames = Frames::above(if body.is_some() { context.fp() } else { thread.header().exit_frame.get() });
    for frame in JavaFrames::new(frames).take(64) {
        eprintln!("\tat {:?} @{}", frame.method, frame.bytecode_index);
    }
}
