//! The functions behind [`LeafCall`]s.

use std::sync::atomic::{AtomicU32, Ordering};

use abi::runtime::LeafCall;
use abi::thread::ThreadHeader;
use classfile::flow;

use super::{kernels, native};
use crate::method::Synthetic;
use crate::object::copy;
use crate::{Method, Thread, Vm, jit, monitor, vm};

pub(crate) fn leaf_function(call: LeafCall) -> usize {
    let function = match call {
        LeafCall::PrepareMethod => prepare_method as *const (),
        LeafCall::StackFits => stack_fits as _,
        LeafCall::TryMonitorEnter => try_monitor_enter as _,
        LeafCall::TryMonitorExit => try_monitor_exit as _,
        LeafCall::FloatRemainder => float_remainder as _,
        LeafCall::DoubleRemainder => double_remainder as _,
        LeafCall::CopyMemory => copy::copy_memory as _,
        LeafCall::CopyReferences => copy::copy_references as _,
        LeafCall::TryArrayCopy => copy::try_array_copy as _,
        LeafCall::Mismatch => kernels::mismatch as _,
        LeafCall::FindByte => kernels::find_byte as _,
        LeafCall::FindBytes => kernels::find_bytes as _,
        LeafCall::AsciiPrefix => kernels::ascii_prefix as _,
        LeafCall::HashBytes => kernels::hash_bytes as _,
        LeafCall::Inflate => kernels::inflate as _,
        LeafCall::Compress => kernels::compress as _,
    };
    function.expose_provenance()
}

extern "C" fn prepare_method(_: &ThreadHeader, method: u32) -> u64 {
    // SAFETY: the method is being called.
    unsafe { Method::from_address(method) }.prepare()
}

impl Method {
    /// Gives the method its interpreted or native entry, unless it has a real one. Tells the entry.
    pub fn prepare(&'static self) -> u64 {
        let (header, stubs) = (self.header(), &vm().stubs);
        let entry = match (self.synthetic(), self.code()) {
            (Some(Synthetic::Primitive(primitive)), _) => stubs.handle_entry(primitive, self.shape()),
            (_, Some(code)) => {
                // The boot loader's code is trusted in this as in all else.
                if code.has_monitors() && !self.class().loader().is_boot() {
                    header.tracks_locks.store(!flow::pairs_monitors(code), Ordering::Relaxed);
                }
                if header.code.swap(code.bytes().as_ptr().expose_provenance() as u64, Ordering::Relaxed) == 0
                {
                    jit::method_prepared(self);
                }
                stubs.interpreter_entry(self.shape())
            }
            (_, None) => {
                header.code.store((native::call as *const ()).expose_provenance() as u64, Ordering::Relaxed);
                stubs.native_entry(self)
            }
        };
        let entry = entry.unwrap_or_else(|| Vm::abort("There is no room left for code")).into();
        let installed =
            header.entry.compare_exchange(stubs.first_entry(), entry, Ordering::AcqRel, Ordering::Acquire);
        installed.map_or_else(|earlier| earlier, |_| entry)
    }
}

extern "C" fn stack_fits(header: &ThreadHeader, lowest: usize) -> u32 {
    Thread::of(header).stack_allows(lowest).into()
}

/// # Safety
/// An object must be at this address, until the result has been used.
unsafe fn lock_word<'a>(object: usize) -> &'a AtomicU32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr((object + abi::object::LOCK as usize) as *mut u32) }
}

unsafe extern "C" fn try_monitor_enter(header: &ThreadHeader, object: usize) -> u32 {
    // SAFETY: the call's contract.
    monitor::try_enter(Thread::of(header), unsafe { lock_word(object) }).into()
}

unsafe extern "C" fn try_monitor_exit(header: &ThreadHeader, object: usize) -> u32 {
    // SAFETY: the call's contract.
    monitor::try_exit(Thread::of(header), unsafe { lock_word(object) }).into()
}

extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    dividend % divisor
}

extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}
