//! The longer and rarer parts of templates, kept out of every body. They have no frames of their own, so
//! one that jumps to the runtime does so as if its caller had called that.

use abi::frame::baseline;
use abi::object::{self, lock, monitor};
use abi::runtime::RuntimeCall;
use abi::{Symbol, thread};
use masm::BinaryOp::Xor;
use masm::Width::{W32, W64};
use masm::{Cond, Label, MacroAssembler, Mem, Order, Sequences, Size};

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

/// Tries a nested thin lock, and then leaves it to the runtime's stub.
pub fn change_lock<M: MacroAssembler>(masm: &mut M, is_entry: bool) -> Label {
    let [object, old, new] = [0, 1, 2].map(|index| M::ARGUMENTS[index]);
    let (start, not_nested) = (masm.here(), masm.label());
    masm.load(Size::U64, object, M::thread(thread::ARGUMENTS));
    masm.recount_lock(object, is_entry, [old, new], not_nested);
    masm.ret();
    masm.bind(not_nested);
    masm.jump(Symbol::Runtime(if is_entry { RuntimeCall::MonitorEnter } else { RuntimeCall::MonitorExit }));
    start
}

/// Begins the stub of `MonitorEnter` or `MonitorExit`, and keeps the registers that it does. Returns if the
/// monitor is inflated and there is neither an owner to wait for nor a thread to wake.
pub fn change_inflated_lock<M: MacroAssembler>(masm: &mut M, is_entry: bool) {
    let [address, word] = [M::PRESERVED[0], M::PRESERVED[1]];
    let saved = [(address, 1), (word, 2)].map(|(it, index)| (it, M::thread(thread::ARGUMENTS + 8 * index)));
    let restore = |masm: &mut M| saved.iter().for_each(|&(it, slot)| masm.load(Size::U64, it, slot));
    let [state, reentries] =
        [monitor::STATE, monitor::REENTRIES].map(|offset| Mem::at(address, offset - lock::INFLATED as i32));
    let [nested, done, refused, general] = [(); 4].map(|()| masm.label());

    masm.load(Size::U64, M::SCRATCH, M::thread(thread::ARGUMENTS));
    masm.load(Size::U32, M::SCRATCH, Mem::at(M::SCRATCH, object::LOCK));
    masm.branch_bits(Cond::Eq, W32, M::SCRATCH, lock::INFLATED as i32, general);
    saved.iter().for_each(|&(it, slot)| masm.store(Size::U64, slot, it));
    masm.copy(W64, address, M::SCRATCH);
    let own = M::thread(thread::LOCK_WORD);
    masm.load(Size::U32, word, state);
    masm.binary(Xor, W32, word, word, own);
    if is_entry {
        masm.branch_bits(Cond::Eq, W32, word, !monitor::FLAGS as i32, nested);
        masm.load(Size::U32, word, own);
        masm.compare_and_set(W32, state, 0, word, Order::Acquire, refused);
    } else {
        masm.branch_bits(Cond::Ne, W32, word, !monitor::FLAGS as i32, refused);
        masm.branch(Cond::Ne, W32, reentries, 0, nested);
        masm.constant(word, 0);
        // The attempt at a thin unlock, which has led here, began with the release fence.
        masm.compare_and_set(W32, state, own, word, Order::Plain, refused);
    }
    masm.bind(done);
    restore(masm);
    masm.ret();

    masm.bind(nested);
    masm.add_to_memory(W32, reentries, if is_entry { 1 } else { -1 });
    masm.jump(done);
    masm.bind(refused);
    restore(masm);
    masm.bind(general);
}
