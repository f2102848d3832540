//! The frame: `ORIGINAL_PC`, the allocator's slots, and at the stack pointer the outgoing arguments.

use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Symbol, thread};
use ir::Entry;
use masm::BinaryOp::Add;
use masm::Width::{W32, W64};
use masm::{AnyReg, Cond, Mem, Sequences, Size};

use super::Emitter;
use super::places::Stored;
use crate::isa::Isa;
use crate::lower::Lowered;
use crate::regalloc::Type;

/// The bytes below the frame pointer, or `None` for a body that needs no frame.
pub fn size<M: Isa>(entry: &Entry, lowered: &Lowered<M>, slots: u32) -> Option<i32> {
    let is_needed = lowered.makes_calls || slots > 0 || *entry == Entry::Loop;
    is_needed.then(|| (8 * (1 + slots + lowered.outgoing_words)).next_multiple_of(16) as i32)
}

impl<M: Isa> Emitter<'_, M> {
    pub(super) fn enter(&mut self) {
        let Some(size) = self.frame_size else { return };
        let reach = size as u32 + self.graph.deoptimized_size;
        self.tables.tables.stack_reach = reach;
        if self.graph.entry == Entry::Loop {
            return self.reset_stack_pointer();
        }
        if reach > thread::STACK_SLACK {
            self.check_stack(reach as i32);
        }
        self.masm.enter_frame();
        self.masm.binary(Add, W64, M::STACK, M::STACK, -size);
    }

    pub(super) fn reset_stack_pointer(&mut self) {
        self.masm.load_address(M::STACK, Mem::at(M::FRAME, -self.frame_size.unwrap_or(0)));
    }

    pub fn leave(&mut self) {
        if self.frame_size.is_some() {
            self.masm.leave_frame();
        }
        self.masm.ret();
    }

    /// The poll's limit may be raised, so only the runtime can tell that a frame does not fit.
    fn check_stack(&mut self, reach: i32) {
        let paths = self.slow_path(move |e| {
            let general = M::ARGUMENTS.iter().chain([&M::METHOD]).map(|&it| AnyReg::from(it));
            let saved = general.chain(M::FLOAT_ARGUMENTS.iter().map(|&it| it.into()));
            let saved: Vec<_> = saved.zip((1..).map(|word| Mem::at(M::FRAME, -8 * word))).collect();
            e.masm.enter_frame();
            e.masm.binary(Add, W64, M::STACK, M::STACK, -((8 * saved.len()).next_multiple_of(16) as i32));
            for &(register, mem) in &saved {
                Stored::from(register).store(&mut e.masm, Size::U64, mem);
            }
            e.masm.copy(W64, M::ARGUMENTS[0], M::THREAD);
            e.masm.load_address(M::ARGUMENTS[1], Mem::at(M::FRAME, -reach));
            e.masm.call_c(Symbol::Leaf(LeafCall::StackFits));
            // No argument is in a register that only Java's callers save.
            let fits = M::PRESERVED[0];
            e.masm.extend(Size::U8, fits, M::C_RESULT);
            for &(register, mem) in &saved {
                e.load_register(Type::Long, register, mem);
            }
            e.masm.leave_frame();
            let goes_on = e.masm.label();
            e.masm.branch(Cond::Ne, W32, fits, 0, goes_on);
            e.masm.jump(Symbol::Runtime(RuntimeCall::ThrowStackOverflow));
            e.masm.bind(goes_on);
        });
        self.masm.load_address(M::SCRATCH, Mem::at(M::STACK, -reach));
        self.masm.branch(Cond::BelowEq, W64, M::SCRATCH, M::thread(thread::STACK_LIMIT), paths.slow);
        self.masm.bind(paths.done);
    }
}
