//! Running a continuation, and returning to those of its frames that are still frozen.

use abi::frame::{exit, mount};
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Symbol, thread};
use masm::Width::{W32, W64};
use masm::{Cond, Label, MacroAssembler, Mem, Sequences, Size};

use super::boundary::SaveArea;
use crate::emitter::Registers;

pub struct Mount {
    pub start: Label,
    pub returned: Label,
}

/// `Continuation.enterSpecial(continuation, isContinue, isVirtualThread)`.
pub fn mount<M: MacroAssembler>(masm: &mut M, in_exit_frame: Label) -> Mount {
    let outer = [(thread::LOCK_WORD, mount::OUTER_LOCK_WORD), (thread::PINS, mount::OUTER_PINS)]
        .map(|(field, slot)| (M::thread(field), M::frame(slot)));
    let call_with_frame = |masm: &mut M, call| {
        masm.copy(W64, M::ARGUMENTS[0], M::THREAD);
        masm.copy(W64, M::ARGUMENTS[1], M::FRAME);
        masm.call_c(Symbol::Leaf(call));
    };
    let [resume, pending, overflow] = [(); 3].map(|()| masm.label());

    masm.buffer().align(16);
    let start = masm.here();
    masm.enter_frame();
    masm.load_address(M::STACK, M::frame(-mount::SIZE));
    masm.store(Size::U64, M::frame(mount::CONTINUATION), M::ARGUMENTS[0]);
    masm.store(Size::U32, M::frame(mount::IS_RESUMED), M::ARGUMENTS[1]);
    masm.store(Size::U32, M::frame(mount::IS_VIRTUAL), M::ARGUMENTS[2]);
    outer.iter().for_each(|&(field, slot)| masm.store(Size::U32, slot, field));
    call_with_frame(masm, LeafCall::Mount);
    masm.branch(Cond::Ne, W32, M::frame(mount::IS_RESUMED), 0, resume);
    masm.copy(W64, M::METHOD, M::C_RESULT);
    masm.load(Size::U64, M::ARGUMENTS[0], M::frame(mount::CONTINUATION));
    masm.constant(M::ARGUMENTS[1], 0);
    masm.call(M::method_entry());

    let returned = masm.here();
    outer.iter().for_each(|&(field, slot)| masm.store(Size::U32, field, slot));
    masm.leave_frame();
    masm.ret();

    masm.bind(resume);
    masm.branch(Cond::Eq, W64, M::C_RESULT, 0, overflow);
    masm.copy(W64, M::STACK, M::C_RESULT);
    call_with_frame(masm, LeafCall::Thaw);
    masm.copy(W64, M::FRAME, M::C_RESULT);
    masm.branch(Cond::Ne, W64, M::thread(thread::RESULT), 0, pending);
    // What `doYield` answers when it has yielded.
    masm.constant(M::RESULT, 0);
    masm.leave_frame();
    masm.ret();

    masm.bind(pending);
    masm.load_address(M::STACK, M::frame(-exit::SIZE));
    masm.load_runtime_result(M::SCRATCH);
    masm.jump(in_exit_frame);

    masm.bind(overflow);
    masm.leave_frame();
    masm.jump(Symbol::Runtime(RuntimeCall::ThrowStackOverflow));
    Mount { start, returned }
}

/// Returned to, by a frame whose callers are frozen. It builds a frame in that one's place, which thawing links to them.
pub fn thawing_barrier<M: MacroAssembler>(masm: &mut M) -> Label {
    let (start, results) = (masm.here(), SaveArea::packed(0, &[M::RESULT], &[M::FLOAT_RESULT]));
    masm.load_address(M::SCRATCH, Mem::absolute(start, 0));
    masm.set_return_address(M::SCRATCH);
    results.enter(masm);
    masm.copy(W64, M::ARGUMENTS[0], M::FRAME);
    masm.call_c(Symbol::Leaf(LeafCall::ThawCallers));
    results.leave(masm);
    masm.ret();
    start
}
