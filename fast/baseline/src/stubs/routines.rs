//! The longer and rarer parts of templates, kept out of every body. They have no frames of their own, so
//! one that jumps to the runtime does so as if its caller had called that.

use abi::frame::baseline;
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Symbol, thread};
use masm::Width::{W32, W64};
use masm::{Cond, Label, MacroAssembler, Mem, Sequences, Size};

use crate::emitter::Registers;
use crate::templates;

pub fn profile_class<M: MacroAssembler>(masm: &mut M) -> Label {
    let start = masm.here();
    masm.profile_class(Mem::at(M::SCRATCH, 0), M::CLASS);
    masm.ret();
    start
}

pub fn link<M: MacroAssembler>(masm: &mut M) -> Label {
    let start = masm.here();
    masm.store(Size::U32, M::thread(thread::ARGUMENTS + 8), M::SCRATCH);
    masm.store(Size::U32, M::thread(thread::ARGUMENTS), M::frame(baseline::METHOD));
    masm.jump(Symbol::Runtime(RuntimeCall::Link));
    start
}

/// Throws because the first argument is no instance of `BOUND`.
pub fn throw_incompatible_receiver<M: MacroAssembler>(masm: &mut M) {
    masm.runtime_arguments(&[(W64, M::ARGUMENTS[0].into()), (W32, M::BOUND.into())]);
    masm.jump(Symbol::Runtime(RuntimeCall::ThrowIncompatibleReceiver));
}

pub fn select_method<M: MacroAssembler>(masm: &mut M) -> Label {
    let (start, incompatible) = (masm.here(), masm.label());
    templates::select_method(masm, incompatible, M::ret);
    masm.bind(incompatible);
    throw_incompatible_receiver(masm);
    start
}

/// Tries a nested thin lock, then all else that needs no waiting, and then leaves it to the runtime.
pub fn change_lock<M: MacroAssembler>(masm: &mut M, is_entry: bool) -> Label {
    let (leaf, call) = match is_entry {
        true => (LeafCall::TryMonitorEnter, RuntimeCall::MonitorEnter),
        false => (LeafCall::TryMonitorExit, RuntimeCall::MonitorExit),
    };
    let [thread, object, old, new] = [0, 1, 2, 3].map(|index| M::ARGUMENTS[index]);
    let (start, not_nested, done) = (masm.here(), masm.label(), masm.label());
    masm.load(Size::U64, object, M::thread(thread::ARGUMENTS));
    masm.recount_lock(object, is_entry, [old, new], not_nested);
    masm.bind(done);
    masm.ret();

    masm.bind(not_nested);
    masm.enter_frame();
    masm.copy(W64, thread, M::THREAD);
    masm.call_c(Symbol::Leaf(leaf));
    masm.leave_frame();
    masm.branch_bits(Cond::Ne, W32, M::C_RESULT, 1, done);
    masm.jump(Symbol::Runtime(call));
    start
}
