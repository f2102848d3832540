//! Entries that call a function straight from the method's frame, with no shared routine in between.

use abi::body::MachineCode;
use abi::call::{Place, Shape};
use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, STACK_ARGUMENTS, baseline};
use abi::{BasicType, Kind, Target, thread};
use masm::Width::W64;
use masm::{Cond, Fence, MacroAssembler, Mem, Reg, Sequences, Size, Width};

use super::Routine;
use super::boundary::{call_from_exit, return_bits};
use super::linker::Transition;
use crate::emitter::{Emitter, Registers, Tier};
use crate::stack::Stack;

/// A call of a JNI function. The `JNIEnv` is its first argument.
#[derive(Clone, Debug)]
pub struct ForeignCall {
    pub function: usize,
    /// For a static method: the root slot of its class, which is the second argument.
    pub class: Option<u32>,
    /// Where C wants each of the method's arguments. Stack words count from the first that has no register.
    pub parameters: Vec<Place>,
    pub result: Option<BasicType>,
}

/// What such a call needs of the VM. Offsets are from the thread register.
#[derive(Clone, Copy, Debug)]
pub struct ForeignRuntime {
    /// Its flag gets this value for the call. Its `finish` also takes whether the result is a `jobject`, and ends any
    /// call that has left something to do.
    pub transition: (Transition, u32),
    /// The `JNIEnv`, or 0 until the thread has one.
    pub environment: i32,
    pub pending_exception: i32,
}

/// Builds the method's frame, and below it the two words of an exit frame and room for outgoing arguments.
pub(super) fn enter<M: MacroAssembler>(emitter: &mut Emitter<M>, shape: &Shape, outgoing_words: usize) {
    let size = baseline::size(shape.slots() as u16, 0) + 16;
    emitter.receive_arguments(shape, size + (8 * outgoing_words as u32).next_multiple_of(16));
    let (masm, exit) = (&mut emitter.masm, M::frame(-(size as i32)));
    let inside = masm.here();
    masm.store(Size::U64, exit.plus(CALLER_FRAME), M::FRAME);
    masm.load_address(M::SCRATCH, Mem::absolute(inside, 0));
    masm.store(Size::U64, exit.plus(RETURN_ADDRESS), M::SCRATCH);
    masm.load_address(M::SCRATCH, exit);
    masm.store(Size::U64, M::thread(thread::EXIT_FRAME), M::SCRATCH);
}

/// The kind and the slot of each argument.
fn locals<M: MacroAssembler>(shape: &Shape) -> impl Iterator<Item = (Kind, Mem)> {
    shape
        .parameters
        .iter()
        .scan(0, |next, &kind| Some((kind, M::local(std::mem::replace(next, *next + kind.slots() as u32)))))
}

/// Moves an argument from its slot to its place. `load` does that for a general register.
fn pass<M: MacroAssembler>(
    masm: &mut M,
    (kind, local): (Kind, Mem),
    (place, stack): (Place, Mem),
    load: impl FnOnce(&mut M, Reg),
) {
    match place {
        Place::General(index) => load(masm, M::ARGUMENTS[index]),
        Place::Floating(index) => masm.float_copy(Width::of(kind), M::FLOAT_ARGUMENTS[index], local),
        Place::Stack(word) => {
            load(masm, M::PRESERVED[1]);
            masm.store(Size::U64, stack.plus(8 * word as i32), M::PRESERVED[1]);
        }
    }
}

/// To those who walk the stack, the frame is the interpreter's before its first instruction.
pub(super) fn substitute_entry<M: MacroAssembler>(emitter: &mut Emitter<M>, shape: &Shape, function: usize) {
    enter(emitter, shape, 0);
    let (masm, entry) = (&mut emitter.masm, M::PRESERVED[0]);
    let declined = masm.label();
    masm.store(Size::U32, M::frame(baseline::BYTECODE_INDEX), 0);
    masm.load_address(M::ARGUMENTS[1], M::local(0));
    masm.constant(M::SCRATCH, function as i64);
    call_from_exit(masm, M::SCRATCH);
    masm.load_runtime_result(entry);
    masm.branch(Cond::Ne, W64, entry, 0, declined);
    return_bits(masm, shape.result, M::C_RESULT);

    masm.bind(declined);
    for ((kind, local), (_, place)) in locals::<M>(shape).zip(shape.places(M::ISA)) {
        let load = |masm: &mut M, dst| masm.load(whole(kind), dst, local);
        pass(masm, (kind, local), (place, M::frame(STACK_ARGUMENTS)), load);
    }
    masm.load(Size::U32, M::METHOD, M::frame(baseline::METHOD));
    masm.leave_frame();
    masm.jump(entry);
}

/// The load that fills a register, as C may expect.
pub(super) fn whole(kind: Kind) -> Size {
    if matches!(kind, Kind::Int | Kind::Float) { Size::I32 } else { Size::U64 }
}

pub fn foreign_entry<M: MacroAssembler>(
    target: Target,
    shape: &Shape,
    call: &ForeignCall,
    runtime: ForeignRuntime,
) -> MachineCode {
    let mut emitter = Emitter::<M>::new(target, Tier::Interpreter, Stack::new::<M>(Mem::at(M::TOP, 0), &[]));
    let words = call.parameters.iter().map(|place| if let Place::Stack(word) = place { word + 1 } else { 0 });
    enter(&mut emitter, shape, words.max().unwrap_or(0));
    let (mut masm, (transition, flag)) = (emitter.masm, runtime.transition);
    let [bits, temp] = [M::PRESERVED[0], M::PRESERVED[1]];
    let [general, unfinished, done] = [(); 3].map(|()| masm.label());

    masm.load(Size::U64, M::ARGUMENTS[0], M::thread(runtime.environment));
    masm.branch(Cond::Eq, W64, M::ARGUMENTS[0], 0, general);
    if let Some(slot) = call.class {
        masm.constant(M::ARGUMENTS[1], slot.into());
    }
    for ((kind, local), &place) in locals::<M>(shape).zip(&call.parameters) {
        pass(&mut masm, (kind, local), (place, Mem::at(M::STACK, 0)), |masm, dst| {
            masm.load(whole(kind), dst, local);
            if kind == Kind::Reference {
                let null = masm.label();
                masm.branch(Cond::Eq, W64, dst, 0, null);
                masm.load_address(dst, local);
                masm.bind(null);
            }
        });
    }
    masm.fence(Fence::Release);
    masm.store(Size::U32, M::thread(transition.in_downcall), flag as i32);
    masm.constant(M::SCRATCH, call.function as i64);
    masm.call_c(M::SCRATCH);
    take_result(&mut masm, call.result, bits);

    masm.branch(Cond::Ne, W64, M::thread(runtime.pending_exception), 0, unfinished);
    masm.load(Size::U64, temp, M::thread(thread::EXIT_FRAME));
    masm.branch(Cond::Eq, W64, M::thread(thread::LOCAL_REFERENCES), temp, unfinished);
    transition.come_back(&mut masm, unfinished);
    let is_object = call.result == Some(BasicType::Reference);
    if is_object {
        masm.branch(Cond::Eq, W64, bits, 0, done);
        masm.load(Size::U64, bits, Mem::at(bits, 0));
    }
    masm.bind(done);
    return_bits(&mut masm, shape.result, bits);

    masm.bind(unfinished);
    masm.copy(W64, M::ARGUMENTS[1], bits);
    masm.constant(M::ARGUMENTS[2], is_object.into());
    masm.constant(M::SCRATCH, transition.finish as i64);
    call_from_exit(&mut masm, M::SCRATCH);
    return_bits(&mut masm, shape.result, M::C_RESULT);

    masm.bind(general);
    masm.jump(Routine::CallNative(shape.result).symbol());
    masm.finish().code
}

/// C defines only as much of its result register as the type takes.
fn take_result<M: MacroAssembler>(masm: &mut M, result: Option<BasicType>, bits: Reg) {
    match result {
        None => {}
        Some(ty @ (BasicType::Float | BasicType::Double)) => {
            masm.float_to_bits(Width::of(ty.kind()), bits, M::FLOAT_RESULT)
        }
        Some(BasicType::Long | BasicType::Reference) => masm.copy(W64, bits, M::C_RESULT),
        Some(BasicType::Int) => masm.extend(Size::I32, bits, M::C_RESULT),
        Some(ty) => masm.extend(Size::of(ty), bits, M::C_RESULT),
    }
    if result == Some(BasicType::Boolean) {
        let is_false = masm.label();
        masm.branch(Cond::Eq, W64, bits, 0, is_false);
        masm.constant(bits, 1);
        masm.bind(is_false);
    }
}
