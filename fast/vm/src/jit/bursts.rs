//! JitProfiling (R10): most calls run a method's ordinary code, and some an instrumented clone.

use abi::Symbol;
use baseline::bursts::{self, CLONE, ORDINARY, OVERFLOW};
use os::low::Block;

use crate::code::{Body, Content};
use crate::{MethodRef, vm};

/// The entry that shares out the calls. It has no frame, so it may be freed at any safepoint once it is unused.
pub(super) struct Bursts {
    entry: Box<Body>,
    _counters: Block,
}

impl Bursts {
    /// After `runs` of the clone, a call goes to the interpreter with the method's count run out.
    /// `None` if memory is exhausted.
    pub fn new(method: MethodRef, ordinary: &Body, clone: &Body, frequency: u32, runs: u32) -> Option<Self> {
        let stubs = &vm().stubs;
        let (code, counts) = bursts::entry(stubs.target, frequency, runs);
        let counters = Block::new(size_of_val(&counts))?;
        // SAFETY: the block is new, and of this size.
        unsafe { counters.as_ptr::<[i32; 2]>().write(counts) };
        let entry = Body::install(&code, Content::Shared, |symbol| match symbol {
            ORDINARY => Some(ordinary.start()),
            CLONE => Some(clone.start()),
            OVERFLOW => stubs.interpreter_entry(method.shape()),
            Symbol::Profile => Some(counters.address()),
            _ => None,
        })?;
        Some(Self { entry, _counters: counters })
    }

    pub fn entry(&self) -> &Body {
        &self.entry
    }
}
