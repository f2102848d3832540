//! How the interpreter enters, leaves and takes up a frame.

use abi::frame::baseline as frame;
use abi::link;
use abi::runtime::RuntimeCall;
use abi::thread::{self, STACK_SLACK};
use abi::{BasicType, Kind, method};
use classfile::AccessFlags;
use classfile::bytecode::opcode::{INVOKEDYNAMIC, INVOKEINTERFACE, INVOKESTATIC, INVOKEVIRTUAL};
use masm::BinaryOp::{Add, And, Shl, Sub, Ushr};
use masm::Width::{W32, W64};
use masm::{Cond, Fence, Label, MacroAssembler, Mem, Reg, Sequences, Size};

use super::{Entries, Interpreter};
use crate::emitter::Registers;
use crate::stubs::RESULTS;
use crate::templates::select_method;

impl<M: MacroAssembler> Interpreter<M> {
    /// Holds the frame's method while the other registers are set up. A call's result is not in it.
    const OWN: Reg = M::ARGUMENTS[2];
    const WORK: Reg = M::ARGUMENTS[3];

    pub(super) fn load_method(&mut self) -> Reg {
        let method = self.emitter.temp();
        self.masm().load(Size::U32, method, M::frame(frame::METHOD));
        method
    }

    /// Sets `CODE` and `LINKS` from `OWN`, `TOP` for `depth` slots, and `lowest` to the frame's end.
    fn set_up(&mut self, depth: Option<Mem>, lowest: Reg) {
        let (own, masm) = (|offset| Mem::at(Self::OWN, offset), self.masm());
        masm.load(Size::U64, M::CODE, own(method::CODE));
        masm.load(Size::U32, M::LINKS, own(method::LINKS));
        masm.load(Size::U16, M::TOP, own(method::MAX_LOCALS));
        masm.load(Size::U16, Self::WORK, own(method::MAX_STACK));
        masm.binary(Add, W64, Self::WORK, Self::WORK, M::TOP);
        if let Some(depth) = depth {
            masm.binary(Add, W32, M::TOP, M::TOP, depth);
        }
        let first_local = |index| M::local(0).indexed(index, 3);
        masm.negate(W64, M::TOP, M::TOP);
        masm.load_address(M::TOP, first_local(M::TOP));
        masm.negate(W64, Self::WORK, Self::WORK);
        masm.load_address(Self::WORK, first_local(Self::WORK).plus(8 - frame::INTERPRETER_EXTRA as i32));
        masm.binary(And, W64, lowest, Self::WORK, -16);
    }

    /// Sets every register from the frame. Keeps the result registers.
    fn take_up(&mut self, depth: Option<Mem>) {
        self.masm().load(Size::U32, Self::OWN, M::frame(frame::METHOD));
        self.set_up(depth, M::STACK);
        self.masm().load(Size::U32, M::PC, M::frame(frame::BYTECODE_INDEX));
        self.masm().binary(Add, W64, M::PC, M::PC, M::CODE);
    }

    pub(super) fn entries(&mut self) -> Entries {
        let (interpret, resume_entry) = self.method_entry();
        let depth = Some(M::frame(frame::STACK_DEPTH));

        let reexecute = self.start_handler();
        self.take_up(depth);
        self.dispatch(0);

        let handler = self.start_handler();
        self.take_up(None);
        self.masm().load_runtime_result(M::RESULT);
        self.emitter.stack.push_register(Kind::Reference, M::RESULT);
        self.dispatch(0);

        let rethrow = self.rethrow();
        let calls = RESULTS.map(|result| {
            let invoke = self.start_handler();
            self.masm().call(M::method_entry());
            let after_call = self.masm().here();
            self.take_up(depth);
            result
                .into_iter()
                .for_each(|kind| self.emitter.stack.push_register(kind, M::result_register(kind)));
            let is_short = self.masm().label();
            self.masm().load(Size::U8, Self::WORK, Mem::at(M::PC, 0));
            self.masm().branch(Cond::Below, W32, Self::WORK, i32::from(INVOKEINTERFACE), is_short);
            self.masm().binary(Add, W64, M::PC, M::PC, 2);
            self.masm().bind(is_short);
            self.dispatch(3);
            (invoke, after_call)
        });
        let (invoke, after_call) = (calls.map(|call| call.0), calls.map(|call| call.1));
        Entries {
            interpret,
            resume_entry,
            reexecute,
            handler,
            rethrow,
            invoke,
            after_call,
            end: self.masm().label(),
        }
    }

    fn method_entry(&mut self) -> (Label, Label) {
        let [large, built, counted, synchronized] = std::array::from_fn(|_| self.masm().label());
        let (own, lowest) = (|offset| Mem::at(Self::OWN, offset), M::PC);
        let interpret = self.start_handler();
        // The caller read the method's entry, which was stored after the rest of its header.
        self.masm().fence(Fence::Acquire);
        self.masm().copy(W64, Self::OWN, M::METHOD);
        self.set_up(None, lowest);
        let masm = self.masm();
        masm.binary(Sub, W64, Self::WORK, M::FRAME, lowest);
        masm.branch(Cond::Above, W64, Self::WORK, STACK_SLACK as i32, large);
        masm.bind(built);
        masm.copy(W64, M::STACK, lowest);
        masm.copy(W64, M::PC, M::CODE);
        masm.store(Size::U64, M::frame(frame::LOCKED), 0);
        self.emitter.count_invocation(own(0));
        let masm = self.masm();
        masm.bind(counted);
        masm.load(Size::U16, Self::WORK, own(method::ACCESS_FLAGS));
        masm.branch_bits(
            Cond::Ne,
            W32,
            Self::WORK,
            i32::from(AccessFlags::SYNCHRONIZED.bits()),
            synchronized,
        );
        self.dispatch(0);

        self.masm().bind(synchronized);
        self.emitter.lock_method(|masm, object| {
            let (is_static, done) = (masm.label(), masm.label());
            masm.load(Size::U32, object, M::frame(frame::METHOD));
            masm.load(Size::U16, M::SCRATCH, Mem::at(object, method::ACCESS_FLAGS));
            masm.branch_bits(Cond::Ne, W32, M::SCRATCH, i32::from(AccessFlags::STATIC.bits()), is_static);
            masm.load(Size::U64, object, M::local(0));
            masm.jump(done);
            masm.bind(is_static);
            masm.load(Size::U32, object, Mem::at(object, method::CLASS));
            masm.load_mirror(object, object);
            masm.bind(done);
        });
        self.dispatch(0);

        self.masm().bind(large);
        self.emitter.check_large_frame(lowest);
        self.masm().load(Size::U32, Self::OWN, M::frame(frame::METHOD));
        self.masm().jump(built);

        let resume_entry = self.masm().here();
        self.take_up(None);
        self.masm().copy(W64, M::PC, M::CODE);
        self.masm().jump(counted);
        (interpret, resume_entry)
    }

    /// The operand stack is cleared, since it need not be as it was before the instruction.
    fn rethrow(&mut self) -> Label {
        let start = self.start_handler();
        self.take_up(None);
        let masm = self.masm();
        let clear = masm.here();
        masm.store(Size::U64, Mem::at(M::TOP, 0), 0);
        masm.binary(Sub, W64, M::TOP, M::TOP, 8);
        masm.branch(Cond::AboveEq, W64, M::TOP, M::STACK, clear);
        self.emitter.throw(RuntimeCall::Throw, &[(W64, M::thread(thread::RESULT).into())]);
        start
    }

    /// Stores the depth that `TOP` stands for.
    pub(super) fn record_depth(&mut self, method: Reg) {
        let (depth, masm) = (Self::WORK, self.masm());
        masm.load_address(depth, M::local(0));
        masm.binary(Sub, W64, depth, depth, M::TOP);
        masm.binary(Ushr, W64, depth, depth, 3);
        masm.load(Size::U16, M::SCRATCH, Mem::at(method, method::MAX_LOCALS));
        masm.binary(Sub, W32, depth, depth, M::SCRATCH);
        masm.store(Size::U32, M::frame(frame::STACK_DEPTH), depth);
    }

    pub(super) fn invoke(&mut self, opcode: u8) {
        let link = self.emitter.temp();
        if opcode == INVOKEDYNAMIC {
            self.emitter.link_call_site(link, None);
        } else {
            let entry = self.link_entry(Size::U16);
            self.emitter.link_call(link, opcode, entry);
        }
        self.emitter.record_position();
        self.masm().copy(W64, M::CALL_LINK, link);
        let of_link = |offset| Mem::at(M::CALL_LINK, offset);
        if matches!(opcode, INVOKEVIRTUAL | INVOKEDYNAMIC) {
            self.emitter.load_appendix(Self::WORK);
            self.masm().store(Size::U64, Mem::at(M::TOP, 0), Self::WORK);
        }
        let masm = self.masm();
        masm.load(Size::U16, Self::WORK, of_link(link::CALL_ARGUMENT_SLOTS));
        masm.binary(Shl, W64, Self::WORK, Self::WORK, 3);
        masm.binary(Add, W64, M::TOP, M::TOP, Self::WORK);
        masm.load(Size::U32, Self::OWN, M::frame(frame::METHOD));
        self.record_depth(Self::OWN);

        let masm = self.masm();
        let pass_arguments = |masm: &mut M| {
            masm.load(Size::U32, M::SCRATCH, of_link(link::CALL_STUB));
            masm.jump(M::SCRATCH);
        };
        if matches!(opcode, INVOKESTATIC | INVOKEDYNAMIC) {
            masm.load(Size::U32, M::METHOD, of_link(link::CALL_METHOD));
            return pass_arguments(masm);
        }
        // The position is recorded already, and `PC` and `CODE` have other jobs now.
        let (receiver, null, incompatible) = (M::ARGUMENTS[0], masm.label(), masm.label());
        masm.load(Size::U64, receiver, Mem::at(M::TOP, 0));
        masm.branch(Cond::Eq, W64, receiver, 0, null);
        masm.load_class(M::CLASS, receiver);
        select_method(masm, incompatible, pass_arguments);
        masm.bind(null);
        masm.call_runtime(RuntimeCall::ThrowNullPointer, &[]);
        masm.bind(incompatible);
        masm.call_runtime(
            RuntimeCall::ThrowIncompatibleReceiver,
            &[(W64, receiver.into()), (W32, M::BOUND.into())],
        );
    }

    pub(super) fn leave_method(&mut self, result: Option<Kind>) {
        let (locked, unlocked) = (self.masm().label(), self.masm().label());
        let before = self.emitter.stack.clone();
        self.masm().branch(Cond::Ne, W64, M::frame(frame::LOCKED), 0, locked);
        self.masm().bind(unlocked);
        match result {
            None => self.freeze_final_fields(),
            Some(Kind::Int) => self.narrow_result(),
            Some(kind) => self.emitter.pop_result(kind),
        }
        self.emitter.return_to_caller();

        self.emitter.stack = before;
        self.masm().bind(locked);
        self.emitter.unlock_method();
        self.masm().jump(unlocked);
    }

    fn freeze_final_fields(&mut self) {
        if !M::FREE_FENCES.contains(&Fence::StoreStore) {
            let (mask, done, masm) = (Self::WORK, self.masm().label(), self.masm());
            masm.load(Size::U32, mask, M::frame(frame::METHOD));
            masm.load(Size::U8, mask, Mem::at(mask, method::PUT_FIELD_MASK));
            masm.branch_bits(Cond::Eq, W32, mask, link::field::PUT_FINAL_FIELD as i32, done);
            masm.fence(Fence::StoreStore);
            masm.bind(done);
        }
    }

    fn narrow_result(&mut self) {
        let (ty, done) = (Self::WORK, self.masm().label());
        self.masm().load(Size::U32, ty, M::frame(frame::METHOD));
        self.masm().load(Size::U8, ty, Mem::at(ty, method::RESULT));
        self.emitter.pop_result(Kind::Int);
        self.masm().branch(Cond::Eq, W32, ty, BasicType::Int as i32, done);
        for narrow in [BasicType::Boolean, BasicType::Byte, BasicType::Char, BasicType::Short] {
            let other = self.masm().label();
            self.masm().branch(Cond::Ne, W32, ty, narrow as i32, other);
            self.emitter.narrow(narrow, M::RESULT, M::RESULT);
            self.emitter.return_to_caller();
            self.masm().bind(other);
        }
        self.masm().bind(done);
    }
}
