//! Faults: implicit null checks, range checks that trap, and mapped files that have shrunk.

use abi::object::NULL_GUARD_SIZE;
use abi::runtime::RuntimeCall;
use os::signal::{self, Context};

use crate::code::{Body, Content};
use crate::{Thread, vm};

pub(crate) fn install() -> std::io::Result<()> {
    signal::install(|context| {
        let Some(thread) = Thread::current() else { return false };
        if context.is_bus_error() && thread.is_running() && !is_own(context.fault_address()) {
            thread.note_bad_access();
            // SAFETY: only `Unsafe` and the like reach such memory, and they take no references from it.
            unsafe { context.skip_access() };
            return true;
        }
        // A jump to a wild address faults at that address, so it is neither.
        let is_check = context.is_trap() || context.fault_address() < NULL_GUARD_SIZE as usize;
        // SAFETY: an instruction has run there, and only our bodies are executable in low memory.
        is_check
            && os::low::extent().contains(&context.pc())
            && fail_check(context, unsafe { Body::at(context.pc() + 1) })
    })
}

/// Memory without which the VM cannot go on, as the program can without a file that it has mapped.
fn is_own(address: usize) -> bool {
    os::low::extent().contains(&address)
        || vm().cache.as_ref().is_some_and(|cache| cache.maps(address))
        || vm().host.maps_boot_classes(address)
}

fn fail_check(context: &mut Context, body: &Body) -> bool {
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
