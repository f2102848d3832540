//! Calls, and a method's entry and exit.

use abi::call::{Place, Shape};
use abi::frame::{STACK_ARGUMENTS, baseline as frame};
use abi::link::{self, Dispatch};
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Kind, Symbol, method, thread};
use classfile::bytecode::opcode::{INVOKEINTERFACE, INVOKESPECIAL};
use masm::BinaryOp::Sub;
use masm::Width::{W32, W64};
use masm::{Cond, Label, MacroAssembler, Mem, Reg, Sequences, Size, Supertype, Width};

use super::load_link;
use crate::emitter::{Emitter, Registers};
use crate::stack::Source;

/// Loads `METHOD` with what the `CALL_LINK` selects in the receiver's `CLASS`. At `incompatible`, `BOUND` is
/// what the receiver is not an instance of.
pub fn select_method<M: MacroAssembler>(masm: &mut M, incompatible: Label, done: impl Fn(&mut M)) {
    let of_link = |offset| Mem::at(M::CALL_LINK, offset);
    let [bounded, within, not_virtual, direct] = std::array::from_fn(|_| masm.label());
    masm.load(Size::U32, M::BOUND, of_link(link::CALL_RECEIVER_BOUND));
    masm.branch(Cond::Ne, W32, M::BOUND, 0, bounded);
    masm.bind(within);
    masm.load(Size::U8, M::SCRATCH, of_link(link::CALL_DISPATCH));
    masm.load(Size::U32, M::METHOD, of_link(link::CALL_TABLE_OFFSET));
    masm.branch(Cond::Ne, W32, M::SCRATCH, Dispatch::Virtual as i32, not_virtual);
    masm.load(Size::U32, M::METHOD, Mem::at(M::CLASS, 0).indexed(M::METHOD, 0));
    done(masm);

    masm.bind(not_virtual);
    masm.branch(Cond::Eq, W32, M::SCRATCH, Dispatch::Direct as i32, direct);
    masm.load(Size::U32, M::BOUND, of_link(link::CALL_INTERFACE));
    masm.select_interface_method(M::METHOD, M::CLASS, M::BOUND.into(), M::METHOD.into(), incompatible);
    done(masm);

    masm.bind(direct);
    masm.load(Size::U32, M::METHOD, of_link(link::CALL_METHOD));
    done(masm);

    masm.bind(bounded);
    masm.check_subtype(M::CLASS, Supertype::In(M::BOUND), incompatible);
    masm.jump(within);
}

impl<M: MacroAssembler> Emitter<M> {
    /// Loads the `CallLink` of an invoke from its link entry.
    pub fn link_call(&mut self, dst: Reg, opcode: u8, entry: Mem) {
        // An `invokevirtual` of a method handle links to a static adapter.
        let may_be_static = !matches!(opcode, INVOKESPECIAL | INVOKEINTERFACE);
        self.save_all();
        self.or_link(dst, |masm, unlinked| {
            load_link(
                masm,
                Size::U32,
                dst,
                entry.plus(if opcode == INVOKESPECIAL { 4 } else { 0 }),
                may_be_static,
            );
            masm.branch(Cond::Eq, W32, dst, 0, unlinked);
            if opcode != INVOKESPECIAL {
                masm.load(Size::U8, M::SCRATCH, Mem::at(dst, link::CALL_OPCODE));
                masm.branch(Cond::Ne, W32, M::SCRATCH, i32::from(opcode), unlinked);
            }
        });
    }

    /// Loads the `CallLink` of an `invokedynamic` from its cell.
    pub fn link_call_site(&mut self, dst: Reg, cell: Option<Mem>) {
        self.save_all();
        self.or_link(dst, |masm, unlinked| match cell {
            Some(cell) => {
                load_link(masm, Size::U32, dst, cell, true);
                masm.branch(Cond::Eq, W32, dst, 0, unlinked);
            }
            None => masm.jump(unlinked),
        });
    }

    /// Loads the appendix of the `CALL_LINK`, or null if it has none.
    pub fn load_appendix(&mut self, dst: Reg) {
        let done = self.masm.label();
        self.masm.load(Size::U32, dst, Mem::at(M::CALL_LINK, link::CALL_APPENDIX));
        self.masm.branch(Cond::Eq, W32, dst, 0, done);
        self.masm.load(Size::U64, dst, Mem::at(dst, 0));
        self.masm.bind(done);
    }

    /// Pops a call's arguments to their places, and saves what is below them. Gives the bytes by which it
    /// has lowered the stack pointer.
    pub fn pass_arguments(&mut self, shape: &Shape) -> i32 {
        let slots = shape.slots();
        let reserved = (8 * shape.stack_words(M::ISA)).next_multiple_of(16) as i32;
        self.save_all_but(slots);
        if reserved != 0 {
            self.masm.binary(Sub, W64, M::STACK, M::STACK, reserved);
        }
        let mut index = self.stack.depth() - slots;
        for (kind, place) in shape.places(M::ISA) {
            let source = self.stack.source::<M>(index);
            index += kind.slots();
            if let Some(register) = M::argument_register(place) {
                self.vacate(register, index);
                self.load_source(Width::of(kind), register, source);
            } else if let Place::Stack(word) = place {
                self.store_source(Width::of(kind), Mem::at(M::STACK, 8 * word as i32), source);
            }
        }
        self.stack.discard(slots);
        reserved
    }

    /// Starts a frame of `size` bytes, enough for the arguments, and stores them and the method in it.
    pub fn receive_arguments(&mut self, shape: &Shape, size: u32) {
        self.masm.enter_frame();
        self.masm.binary(Sub, W64, M::STACK, M::STACK, size as i32);
        self.masm.store(Size::U32, M::frame(frame::METHOD), M::METHOD);
        let mut local = 0;
        for (kind, place) in shape.places(M::ISA) {
            let source = match place {
                Place::General(index) => Source::General(M::ARGUMENTS[index]),
                Place::Floating(index) => Source::Floating(M::FLOAT_ARGUMENTS[index]),
                Place::Stack(word) => Source::Memory(M::frame(STACK_ARGUMENTS + 8 * word as i32)),
            };
            self.store_source(Width::of(kind), M::local(local), source);
            local += kind.slots() as u32;
        }
    }

    /// Throws for the caller unless the stack reaches down to `lowest`, which C preserves.
    pub fn check_large_frame(&mut self, lowest: Reg) {
        let fits = self.masm.label();
        self.masm.branch(Cond::Above, W64, lowest, M::thread(thread::STACK_LIMIT), fits);
        self.masm.copy(W64, M::ARGUMENTS[0], M::THREAD);
        self.masm.copy(W64, M::ARGUMENTS[1], lowest);
        self.masm.call_c(Symbol::Leaf(LeafCall::StackFits));
        self.masm.branch_bits(Cond::Ne, W32, M::C_RESULT, 1, fits);
        self.masm.leave_frame();
        self.masm.jump(Symbol::Runtime(RuntimeCall::ThrowStackOverflow));
        self.masm.bind(fits);
    }

    fn poll_and_count(&mut self, poll: RuntimeCall, counter: Mem, overflow: RuntimeCall) {
        self.or_call(Symbol::Runtime(poll), &[], None, |masm, slow| masm.poll(slow));
        self.or_call(Symbol::Runtime(overflow), &[], None, |masm, slow| masm.count_down(counter, slow));
    }

    pub fn count_invocation(&mut self, method: Mem) {
        let counter = method.plus(method::INVOCATIONS_LEFT);
        self.poll_and_count(RuntimeCall::EntryPoll, counter, RuntimeCall::InvocationOverflow);
    }

    /// For a backward branch that has been taken.
    pub fn count_back_edge(&mut self, method: Mem) {
        let counter = method.plus(method::BACK_EDGES_LEFT);
        self.poll_and_count(RuntimeCall::LoopPoll, counter, RuntimeCall::BackEdgeOverflow);
    }

    /// Locks for a synchronized method. `load` loads the object, which may move while the thread waits.
    pub fn lock_method(&mut self, load: impl Fn(&mut M, Reg)) {
        let object = self.temp();
        load(&mut self.masm, object);
        self.change_lock(object, true);
        load(&mut self.masm, object);
        self.masm.store(Size::U64, M::frame(frame::LOCKED), object);
    }

    pub fn unlock_method(&mut self) {
        self.save_all();
        let object = self.temp();
        self.masm.load(Size::U64, object, M::frame(frame::LOCKED));
        self.change_lock(object, false);
    }

    pub fn pop_result(&mut self, kind: Kind) {
        let source = self.pop(kind);
        self.load_source(Width::of(kind), M::result_register(kind), source);
    }

    pub fn return_to_caller(&mut self) {
        self.masm.leave_frame();
        self.masm.ret();
    }
}
