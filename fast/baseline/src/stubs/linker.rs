//! The stubs of `java.lang.foreign.Linker`. The library works out where C wants each value, and takes structures
//! apart; these only move numbers between its places and those of the Java calling convention.

use abi::body::MachineCode;
use abi::call::{self, EntryCall, Place, Shape};
use abi::frame::STACK_ARGUMENTS;
use abi::{Kind, Target};
use masm::BinaryOp::{Add, Sub};
use masm::Width::{W32, W64};
use masm::{Cond, FReg, Fence, MacroAssembler, Mem, Reg, Sequences, Size, Width};

use super::boundary::{call_from_exit, return_bits};
use super::direct::{enter, whole};
use crate::emitter::{Emitter, Registers, Tier};
use crate::stack::Stack;

/// Where C has a value. Registers go by their hardware numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    General(u8),
    Floating {
        number: u8,
        is_single: bool,
    },
    /// Bytes above the stack pointer at the call.
    Stack(i32),
    /// This and the rest are no arguments of C's. The address of the function.
    Function,
    /// The address of the memory that stands for [`Signature::buffered`].
    ReturnBuffer,
    /// The address that gets `errno`.
    CallState,
    /// An offset into the object before it. The sum goes where that object is said to.
    Offset,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// As Java sees the call.
    pub shape: Shape,
    /// One for each of the shape's.
    pub parameters: Vec<Storage>,
    /// The registers of a result that takes several, with their offsets in the return buffer.
    pub buffered: Vec<(Storage, i32)>,
}

/// How a downcall lets the world be stopped. Offsets are from the thread register.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    /// A `u32` that is set during the call.
    pub in_downcall: i32,
    /// A `u32` that is read after the call.
    pub state: i32,
    /// The bits of `state` that leave the rest to `finish`.
    pub detained: u32,
    /// `(thread, the result's bits) -> the same`. It may make a transfer.
    pub finish: usize,
}

impl Transition {
    pub(super) fn come_back<M: MacroAssembler>(self, masm: &mut M, detained: masm::Label) {
        masm.store(Size::U32, M::thread(self.in_downcall), 0);
        masm.branch_bits(Cond::Ne, W32, M::thread(self.state), self.detained as i32, detained);
    }
}

/// Where a value is at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    General(Reg),
    Floating(FReg),
    Memory(Mem),
}

impl Source {
    /// Extends an int, as C may expect. A float comes as its bits.
    fn to_general<M: MacroAssembler>(self, masm: &mut M, kind: Kind, dst: Reg) {
        match self {
            Self::General(src) => masm.extend(whole(kind), dst, src),
            Self::Floating(src) => masm.float_to_bits(Width::of(kind), dst, src),
            Self::Memory(mem) => masm.load(whole(kind), dst, mem),
        }
    }

    fn to_floating<M: MacroAssembler>(self, masm: &mut M, kind: Kind, dst: FReg) {
        match self {
            Self::General(src) => masm.float_from_bits(Width::of(kind), dst, src),
            Self::Floating(src) => masm.float_copy(Width::of(kind), dst, src),
            Self::Memory(mem) => masm.float_copy(Width::of(kind), dst, mem),
        }
    }

    /// Loses `SCRATCH`.
    fn to_word<M: MacroAssembler>(self, masm: &mut M, kind: Kind, dst: Mem) {
        if let Self::Floating(src) = self {
            return masm.float_store(Width::of(kind), dst, src);
        }
        self.to_general(masm, kind, M::SCRATCH);
        masm.store(Size::U64, dst, M::SCRATCH);
    }
}

impl Storage {
    /// A downcall keeps its own operands where C preserves them.
    fn place<M: MacroAssembler>(self, stack: Mem) -> Option<Source> {
        Some(match self {
            Self::General(number) => Source::General(Reg(number)),
            Self::Floating { number, .. } => Source::Floating(FReg(number)),
            Self::Stack(offset) => Source::Memory(stack.plus(offset)),
            Self::Function => Source::General(function::<M>()),
            Self::ReturnBuffer => Source::General(return_buffer::<M>()),
            Self::CallState => Source::General(call_state::<M>()),
            Self::Offset => return None,
        })
    }
}

const fn function<M: MacroAssembler>() -> Reg {
    M::PRESERVED[0]
}

const fn return_buffer<M: MacroAssembler>() -> Reg {
    M::PRESERVED[1]
}

const fn call_state<M: MacroAssembler>() -> Reg {
    M::PRESERVED[2]
}

const fn precision(is_single: bool) -> Width {
    if is_single { W32 } else { W64 }
}

/// The entry of a method that calls C. Its frame is that of a native method without arguments: a reference is only
/// ever passed without a `transition`. `errno_location` is the C library's function of that name.
pub fn downcall<M: MacroAssembler>(
    target: Target,
    signature: &Signature,
    transition: Option<Transition>,
    errno_location: usize,
) -> MachineCode {
    let mut emitter = Emitter::<M>::new(target, Tier::Interpreter, Stack::new::<M>(Mem::at(M::TOP, 0), &[]));
    let end =
        |storage: &Storage| if let Storage::Stack(offset) = storage { offset + 8 - M::C_LINKAGE } else { 0 };
    let outgoing = signature.parameters.iter().map(end).max().unwrap_or(0);
    let registers = M::ARGUMENTS.len() + M::FLOAT_ARGUMENTS.len();
    enter(&mut emitter, &Shape::default(), outgoing as usize / 8 + registers);
    let mut masm = emitter.masm;
    pass_to_c(&mut masm, signature, Mem::at(M::STACK, outgoing));

    let (result, bits) = (signature.shape.result, function::<M>());
    let returned = match result {
        Some(Kind::Float | Kind::Double) => Source::Floating(M::FLOAT_RESULT),
        _ => Source::General(M::C_RESULT),
    };
    let keep_result =
        |masm: &mut M| result.into_iter().for_each(|kind| returned.to_general(masm, kind, bits));
    if let Some(transition) = transition {
        masm.fence(Fence::Release);
        masm.store(Size::U32, M::thread(transition.in_downcall), 1);
    }
    masm.call_c(function::<M>());
    for &(storage, offset) in &signature.buffered {
        let mem = Mem::at(return_buffer::<M>(), offset);
        match storage {
            Storage::General(number) => masm.store(Size::U64, mem, Reg(number)),
            Storage::Floating { number, is_single } => {
                masm.float_store(precision(is_single), mem, FReg(number))
            }
            _ => unreachable!("a result is in registers"),
        }
    }
    let captures = signature.parameters.contains(&Storage::CallState);
    if captures {
        keep_result(&mut masm);
        masm.constant(M::SCRATCH, errno_location as i64);
        masm.call_c(M::SCRATCH);
        masm.store(Size::U32, Mem::at(call_state::<M>(), 0), Mem::at(M::C_RESULT, 0));
    }
    let detained = masm.label();
    if let Some(transition) = transition {
        transition.come_back(&mut masm, detained);
    }
    if captures {
        return_bits(&mut masm, result, bits);
    } else {
        // A floating result is where Java wants it already.
        return_bits(&mut masm, None, M::C_RESULT);
    }
    if let Some(transition) = transition {
        masm.bind(detained);
        if !captures {
            keep_result(&mut masm);
        }
        masm.copy(W64, M::ARGUMENTS[1], bits);
        masm.constant(M::SCRATCH, transition.finish as i64);
        call_from_exit(&mut masm, M::SCRATCH);
        return_bits(&mut masm, result, M::C_RESULT);
    }
    masm.finish().code
}

/// Moves the arguments in their order. Those that an earlier one would overwrite wait in the words at `spare`.
fn pass_to_c<M: MacroAssembler>(masm: &mut M, signature: &Signature, mut spare: Mem) {
    let place = |storage: &Storage| storage.place::<M>(Mem::at(M::STACK, -M::C_LINKAGE));
    let mut sources = Vec::new();
    for (index, (kind, at)) in signature.shape.places(M::ISA).enumerate() {
        let mut source = match at {
            Place::General(index) => Source::General(M::ARGUMENTS[index]),
            Place::Floating(index) => Source::Floating(M::FLOAT_ARGUMENTS[index]),
            Place::Stack(word) => Source::Memory(M::frame(STACK_ARGUMENTS + 8 * word as i32)),
        };
        if signature.parameters[..index].iter().any(|earlier| place(earlier) == Some(source)) {
            source.to_word(masm, kind, spare);
            (source, spare) = (Source::Memory(spare), spare.plus(8));
        }
        sources.push((kind, source));
    }
    for (index, storage) in signature.parameters.iter().enumerate() {
        let (mut kind, mut source) = sources[index];
        if kind == Kind::Reference {
            let sum = M::PRESERVED[3];
            source.to_general(masm, kind, sum);
            sources[index + 1].1.to_general(masm, Kind::Long, M::SCRATCH);
            masm.binary(Add, W64, sum, sum, M::SCRATCH);
            (kind, source) = (Kind::Long, Source::General(sum));
        }
        match place(storage) {
            Some(Source::General(dst)) => source.to_general(masm, kind, dst),
            Some(Source::Floating(dst)) => source.to_floating(masm, kind, dst),
            Some(Source::Memory(dst)) => source.to_word(masm, kind, dst),
            None => {}
        }
    }
}

/// A C function that is entered with a record's address in `SCRATCH`. It fills in an `EntryCall` but for its method
/// and first argument, which the signature leaves out, and has `(record, call)` at `run` make it.
pub fn upcall_adapter<M: MacroAssembler>(target: Target, signature: &Signature, run: usize) -> MachineCode {
    let mut masm = M::new(target);
    let mut shape = signature.shape.clone();
    shape.parameters.insert(0, Kind::Reference);
    let (record, words) = (Mem::at(M::STACK, 0), shape.stack_words(M::ISA) as i32);
    let stack = record.plus(size_of::<EntryCall>() as i32);
    let buffer = stack.plus(8 * words);
    let buffer_size = signature.buffered.last().map_or(0, |&(_, offset)| offset + 16);
    masm.enter_frame();
    masm.binary(Sub, W64, M::STACK, M::STACK, (buffer.displacement + buffer_size + 15) & !15);
    masm.store(Size::U64, record.plus(call::ENTRY_METHOD), M::SCRATCH);

    for ((kind, place), &storage) in shape.places(M::ISA).skip(1).zip(&signature.parameters) {
        let source = if storage == Storage::ReturnBuffer {
            masm.load_address(M::SCRATCH, buffer);
            Source::General(M::SCRATCH)
        } else {
            storage.place::<M>(M::frame(STACK_ARGUMENTS)).expect("an upcall is passed no objects")
        };
        match place {
            Place::General(index) => {
                source.to_word(&mut masm, kind, record.plus(call::ENTRY_GENERAL + 8 * index as i32))
            }
            Place::Floating(index) => {
                source.to_floating(&mut masm, kind, M::FLOAT_SCRATCH);
                masm.float_store(W64, record.plus(call::ENTRY_FLOATING + 8 * index as i32), M::FLOAT_SCRATCH);
            }
            Place::Stack(word) => source.to_word(&mut masm, kind, stack.plus(8 * word as i32)),
        }
    }
    masm.load_address(M::SCRATCH, stack);
    masm.store(Size::U64, record.plus(call::ENTRY_STACK), M::SCRATCH);
    masm.store(Size::U64, record.plus(call::ENTRY_STACK_WORDS), words);
    masm.load(Size::U64, M::ARGUMENTS[0], record.plus(call::ENTRY_METHOD));
    masm.load_address(M::ARGUMENTS[1], record);
    masm.constant(M::SCRATCH, run as i64);
    masm.call_c(M::SCRATCH);

    match shape.result {
        Some(Kind::Float | Kind::Double) => {
            masm.float_copy(W64, M::FLOAT_RESULT, record.plus(call::ENTRY_FLOATING_RESULT))
        }
        Some(kind) => masm.load(whole(kind), M::C_RESULT, record.plus(call::ENTRY_GENERAL_RESULT)),
        None => {}
    }
    for &(storage, offset) in &signature.buffered {
        match storage {
            Storage::General(number) => masm.load(Size::U64, Reg(number), buffer.plus(offset)),
            Storage::Floating { number, is_single } => {
                masm.float_copy(precision(is_single), FReg(number), buffer.plus(offset))
            }
            _ => unreachable!("a result is in registers"),
        }
    }
    masm.leave_frame();
    masm.ret();
    masm.finish().code
}

/// The address that C calls. It goes on to the [`upcall_adapter`] that the first word of `record` points at, and
/// nothing returns to it, so it can be freed during the call.
pub fn upcall_entry<M: MacroAssembler>(target: Target, record: usize) -> MachineCode {
    let mut masm = M::new(target);
    masm.constant(M::SCRATCH, record as i64);
    masm.jump(Mem::at(M::SCRATCH, 0));
    masm.finish().code
}
