//! Where a thread's stack ends.

use std::cell::RefCell;

use abi::thread::STACK_SLACK;
use classfile::KnownAnnotations;
use os::signal::Reception;

use crate::frame::JavaFrames;
use crate::{Result, Scope, Thread, Vm};

/// Below the last Java frame, for the VM and for native methods.
const NATIVE_ZONE: usize = 96 * 1024 + STACK_SLACK as usize;
/// Lets a `@ReservedStackAccess` method, such as a lock's, finish rather than overflow half way.
const RESERVED_ZONE: usize = 8 * 1024;

/// The size to ask of the system for a thread whose Java frames may take `java_size` bytes.
pub fn native_stack_size(java_size: usize) -> usize {
    java_size.saturating_add(NATIVE_ZONE + RESERVED_ZONE)
}

#[derive(Debug)]
pub(super) struct Limits {
    /// The lowest stack pointer of ordinary Java code.
    pub(super) java: usize,
    reception: RefCell<Option<Reception>>,
}

impl Limits {
    pub(super) fn of_current_thread() -> Self {
        let stack =
            os::stack::bounds().unwrap_or_else(|error| Vm::abort(&format!("Cannot find the stack: {error}")));
        // A small stack that we did not choose is shared out evenly.
        let java = stack.start + (NATIVE_ZONE + RESERVED_ZONE).min(stack.len() / 2);
        // SAFETY: the range starts where this thread's stack ends.
        Self { java, reception: Some(unsafe { Reception::begin(stack.start..java) }).into() }
    }

    /// The current thread is leaving the VM, and C code may have more plans for it.
    pub(super) fn give_back(&self) {
        self.reception.take();
    }
}

impl Thread {
    /// Whether a Java frame may reach down to `address`.
    pub(crate) fn stack_allows(&self, address: usize) -> bool {
        address > self.stack.java
    }
}

impl Scope {
    /// Throws if the newest Java frame, which reaches down to `address`, is past the limit.
    pub(crate) fn check_frame(&self, address: usize) -> Result<()> {
        let is_reserved = || {
            let mut newest = JavaFrames::of(self).take(RESERVED_ZONE / 32);
            newest.any(|frame| frame.method.annotations().contains(KnownAnnotations::RESERVED_STACK_ACCESS))
        };
        let fits = self.stack_allows(address) || self.stack_allows(address + RESERVED_ZONE) && is_reserved();
        if fits { Ok(()) } else { Err(self.stack_overflow()) }
    }

    /// Throws `StackOverflowError` if little stack is left. Recursion in Rust calls this.
    pub fn check_stack(&self) -> Result<()> {
        let marker = 0u8;
        let here = std::hint::black_box(&raw const marker).addr();
        if self.stack_allows(here + NATIVE_ZONE / 4) { Ok(()) } else { Err(self.stack_overflow()) }
    }
}
