//! The ways from Java code into the VM, and back.

use abi::frame::{baseline, entry as entry_frame, exit, optimized};
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Kind, Symbol, call, method, thread};
use masm::BinaryOp::{Add, And, Shl, Sub};
use masm::Width::{W32, W64};
use masm::{AnyReg, Cond, FReg, Fence, Label, MacroAssembler, Mem, Reg, Sequences, Size, Width};

use super::RESULTS;
use crate::emitter::Registers;

/// Registers, and their offsets in a frame.
pub(super) struct SaveArea(Vec<(AnyReg, i32)>);

impl SaveArea {
    /// In the words below `offset`.
    pub(super) fn packed(offset: i32, general: &[Reg], floating: &[FReg]) -> Self {
        let registers = general.iter().map(|&r| r.into()).chain(floating.iter().map(|&r| r.into()));
        Self(registers.zip((1..).map(|word| offset - 8 * word)).collect())
    }

    pub(super) fn of_exit_frame<M: MacroAssembler>() -> Self {
        let general = M::GENERAL.iter().map(|&r| (r.into(), exit::general_register(r.0)));
        Self(general.chain(M::FLOATING.iter().map(|&r| (r.into(), exit::floating_register(r.0)))).collect())
    }

    pub(super) fn offsets(&self) -> impl Iterator<Item = i32> {
        self.0.iter().map(|&(_, offset)| offset)
    }

    /// Starts a frame and saves the registers in it.
    pub(super) fn enter<M: MacroAssembler>(&self, masm: &mut M) {
        let lowest = self.offsets().min().unwrap_or(0);
        masm.enter_frame();
        masm.binary(Add, W64, M::STACK, M::STACK, lowest & !15);
        for &(register, offset) in &self.0 {
            match register {
                AnyReg::General(register) => masm.store(Size::U64, M::frame(offset), register),
                AnyReg::Floating(register) => masm.float_store(W64, M::frame(offset), register),
            }
        }
    }

    pub(super) fn leave<M: MacroAssembler>(&self, masm: &mut M) {
        for &(register, offset) in &self.0 {
            match register {
                AnyReg::General(register) => masm.load(Size::U64, register, M::frame(offset)),
                AnyReg::Floating(register) => masm.float_copy(W64, register, M::frame(offset)),
            }
        }
        masm.leave_frame();
    }
}

/// Copies `count` words from `source` to where the stack pointer is. Loses `count`.
fn copy_to_stack<M: MacroAssembler>(masm: &mut M, source: Reg, count: Reg) {
    let (next, done) = (masm.here(), masm.label());
    masm.branch(Cond::Eq, W64, count, 0, done);
    masm.binary(Sub, W64, count, count, 1);
    masm.store(Size::U64, Mem::at(M::STACK, 0).indexed(count, 3), Mem::at(source, 0).indexed(count, 3));
    masm.jump(next);
    masm.bind(done);
}

/// From an exit frame, calls `function` with the thread as its first argument, then takes any transfer.
fn call_vm<M: MacroAssembler>(masm: &mut M, function: Reg) {
    masm.store(Size::U64, M::thread(thread::EXIT_FRAME), M::FRAME);
    call_from_exit(masm, function);
}

/// The same, once the thread has its exit frame.
pub(super) fn call_from_exit<M: MacroAssembler>(masm: &mut M, function: Reg) {
    let returned = masm.label();
    masm.copy(W64, M::ARGUMENTS[0], M::THREAD);
    masm.call_c(function);
    // The VM fills in final fields without a constructor, and Java code may publish its objects by a race.
    masm.fence(Fence::StoreStore);
    masm.branch(Cond::Eq, W64, M::thread(thread::TRANSFER_PC), 0, returned);

    let [image, words, pc] = [0, 1, 2].map(|index| M::ARGUMENTS[index]);
    masm.load(Size::U64, M::STACK, M::thread(thread::TRANSFER_SP));
    masm.load(Size::U64, image, M::thread(thread::TRANSFER_IMAGE));
    masm.load(Size::U64, words, M::thread(thread::TRANSFER_IMAGE_WORDS));
    copy_to_stack(masm, image, words);
    masm.load(Size::U64, M::FRAME, M::thread(thread::TRANSFER_FP));
    masm.load(Size::U64, pc, M::thread(thread::TRANSFER_PC));
    masm.store(Size::U64, M::thread(thread::TRANSFER_PC), 0);
    masm.jump(pc);
    masm.bind(returned);
}

/// A stub for each of [`RuntimeCall::ALL`]. They bind `in_exit_frame` where they call the handler in `SCRATCH`.
pub fn runtime_stubs<M: MacroAssembler>(masm: &mut M, in_exit_frame: Label) -> Vec<Label> {
    let (common, registers) = (masm.label(), SaveArea::of_exit_frame::<M>());
    let stub = |&call: &RuntimeCall| {
        let start = masm.here();
        if call == RuntimeCall::LazyDeoptimize {
            masm.load(Size::U64, M::SCRATCH, M::frame(optimized::ORIGINAL_PC));
            masm.set_return_address(M::SCRATCH);
        } else if matches!(call, RuntimeCall::MonitorEnter | RuntimeCall::MonitorExit) {
            super::routines::change_inflated_lock(masm, call == RuntimeCall::MonitorEnter);
        }
        masm.copy(W32, M::SCRATCH, Symbol::RuntimeHandler(call));
        masm.jump(common);
        start
    };
    let stubs = RuntimeCall::ALL.iter().map(stub).collect();
    masm.bind(common);
    registers.enter(masm);
    masm.bind(in_exit_frame);
    call_vm(masm, M::SCRATCH);
    registers.leave(masm);
    masm.ret();
    stubs
}

/// Leaves a method's frame with the result whose bits are in a general register.
pub(super) fn return_bits<M: MacroAssembler>(masm: &mut M, result: Option<Kind>, bits: Reg) {
    match result {
        Some(kind @ (Kind::Float | Kind::Double)) => {
            masm.float_from_bits(Width::of(kind), M::FLOAT_RESULT, bits)
        }
        _ => masm.copy(W64, M::RESULT, bits),
    }
    masm.leave_frame();
    masm.ret();
}

pub struct NativeCalls {
    pub start: Label,
    pub calls: [Label; RESULTS.len()],
    pub end: Label,
}

pub fn native_calls<M: MacroAssembler>(masm: &mut M) -> NativeCalls {
    let exit = masm.here();
    masm.load_address(M::ARGUMENTS[1], M::frame(baseline::slot(0)));
    masm.enter_frame();
    // The caller read the method's entry, which was stored after its code.
    masm.fence(Fence::Acquire);
    masm.load(Size::U64, M::SCRATCH, Mem::at(M::METHOD, method::CODE));
    call_vm(masm, M::SCRATCH);
    masm.leave_frame();
    masm.ret();

    let start = masm.here();
    let calls = RESULTS.map(|result| {
        let call = masm.here();
        masm.call(exit);
        return_bits(masm, result, M::C_RESULT);
        call
    });
    NativeCalls { start, calls, end: masm.here() }
}

pub struct Entry {
    pub start: Label,
    pub returned: Label,
    pub uncaught: Label,
}

pub fn entry<M: MacroAssembler>(masm: &mut M) -> Entry {
    const ENTRY_CALL: i32 = entry_frame::PREVIOUS_EXIT - 8;
    let registers = SaveArea::packed(ENTRY_CALL, &[M::PRESERVED, &[M::THREAD]].concat(), M::FLOAT_PRESERVED);
    let [record, stack, words] = [0, 1, 2].map(|index| M::PRESERVED[index]);
    let field = |offset| Mem::at(record, offset);

    masm.buffer().align(16);
    let start = masm.here();
    registers.enter(masm);
    masm.copy(W64, M::THREAD, M::ARGUMENTS[0]);
    masm.copy(W64, record, M::ARGUMENTS[1]);
    masm.store(Size::U64, M::frame(entry_frame::PREVIOUS_EXIT), M::thread(thread::EXIT_FRAME));
    masm.store(Size::U64, M::frame(ENTRY_CALL), record);

    masm.load(Size::U64, words, field(call::ENTRY_STACK_WORDS));
    masm.binary(Shl, W64, stack, words, 3);
    masm.binary(Sub, W64, stack, M::STACK, stack);
    masm.binary(And, W64, M::STACK, stack, -16);
    masm.load(Size::U64, stack, field(call::ENTRY_STACK));
    copy_to_stack(masm, stack, words);
    load_call(masm, record);
    // As in `call_vm`.
    masm.fence(Fence::StoreStore);
    masm.call(M::method_entry());

    let returned = masm.here();
    masm.load(Size::U64, record, M::frame(ENTRY_CALL));
    masm.store(Size::U64, field(call::ENTRY_GENERAL_RESULT), M::RESULT);
    masm.float_store(W64, field(call::ENTRY_FLOATING_RESULT), M::FLOAT_RESULT);
    let uncaught = masm.here();
    masm.store(Size::U64, M::thread(thread::EXIT_FRAME), M::frame(entry_frame::PREVIOUS_EXIT));
    registers.leave(masm);
    masm.ret();
    Entry { start, returned, uncaught }
}

/// Loads the method and the register arguments of the `EntryCall` at `record`.
fn load_call<M: MacroAssembler>(masm: &mut M, record: Reg) {
    let field = |offset| Mem::at(record, offset);
    for (&register, word) in M::ARGUMENTS.iter().zip(0..) {
        masm.load(Size::U64, register, field(call::ENTRY_GENERAL + 8 * word));
    }
    for (&register, word) in M::FLOAT_ARGUMENTS.iter().zip(0..) {
        masm.float_copy(W64, register, field(call::ENTRY_FLOATING + 8 * word));
    }
    masm.load(Size::U64, M::METHOD, field(call::ENTRY_METHOD));
}

pub fn call_again<M: MacroAssembler>(masm: &mut M) -> Label {
    let (start, record) = (masm.here(), M::PRESERVED[0]);
    masm.load(Size::U64, record, M::thread(thread::RESULT));
    load_call(masm, record);
    masm.leave_frame();
    masm.jump(M::method_entry());
    start
}

pub fn first_entry<M: MacroAssembler>(masm: &mut M) -> Label {
    let registers = SaveArea::packed(0, &[M::ARGUMENTS, &[M::METHOD]].concat(), M::FLOAT_ARGUMENTS);
    let start = masm.here();
    registers.enter(masm);
    masm.copy(W64, M::ARGUMENTS[1], M::METHOD);
    masm.copy(W64, M::ARGUMENTS[0], M::THREAD);
    masm.call_c(Symbol::Leaf(LeafCall::PrepareMethod));
    masm.copy(W64, M::SCRATCH, M::C_RESULT);
    registers.leave(masm);
    masm.jump(M::SCRATCH);
    start
}
