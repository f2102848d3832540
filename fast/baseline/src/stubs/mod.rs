//! The code between Java methods and the VM.

mod boundary;
mod continuation;
mod direct;
pub mod linker;
mod routines;
mod shapes;
mod shortcuts;

use std::ops::Range;

use abi::body::MachineCode;
use abi::runtime::RuntimeCall;
use abi::{Kind, Symbol, Target};
use masm::MacroAssembler;

pub use direct::{ForeignCall, ForeignRuntime, foreign_entry};
pub use shapes::{ShapeStub, shape_stub};
pub use shortcuts::Shortcut;

use crate::emitter::Registers;
use crate::interpreter::Interpreter;

/// The kinds of result, in the order of [`result_index`].
pub const RESULTS: [Option<Kind>; 6] =
    [Some(Kind::Int), Some(Kind::Long), Some(Kind::Float), Some(Kind::Double), Some(Kind::Reference), None];

fn result_index(result: Option<Kind>) -> usize {
    result.map_or(RESULTS.len() - 1, |kind| kind as usize)
}

/// The parts of the shared code that other generated code leads to.
#[derive(Clone, Copy, Debug)]
pub enum Routine {
    /// Jumped to with a frame that holds the method and its arguments, and `METHOD` still set.
    Interpret,
    /// Likewise, for a native method with a result of this kind.
    CallNative(Option<Kind>),
    /// Calls `METHOD` from the interpreter, with the arguments in place.
    Invoke(Option<Kind>),
    /// Counts `CLASS` at the profile site whose address is in `SCRATCH`. Keeps all other registers.
    ProfileClass,
    /// [`select_method`](crate::templates::select_method) for the first argument. Keeps the arguments.
    SelectMethod,
    /// `RuntimeCall::Link` for the frame's method and the bytecode index in `SCRATCH`.
    Link,
    /// These two stand in for the runtime's calls, but keep only the registers that C does.
    Lock,
    Unlock,
}

impl Routine {
    const COUNT: usize = 6 + 2 * RESULTS.len();

    fn number(self) -> usize {
        match self {
            Self::Interpret => 0,
            Self::ProfileClass => 1,
            Self::SelectMethod => 2,
            Self::Lock => 3,
            Self::Unlock => 4,
            Self::Link => 5,
            Self::CallNative(result) => 6 + result_index(result),
            Self::Invoke(result) => 6 + RESULTS.len() + result_index(result),
        }
    }

    pub fn symbol(self) -> Symbol {
        Symbol::Stub(self.number() as u16)
    }

    pub fn of(symbol: Symbol) -> Option<Self> {
        let plain =
            [Self::Interpret, Self::ProfileClass, Self::SelectMethod, Self::Lock, Self::Unlock, Self::Link];
        let mut all = plain.into_iter().chain(RESULTS.map(Self::CallNative)).chain(RESULTS.map(Self::Invoke));
        all.find(|routine| routine.symbol() == symbol)
    }
}

/// Its `Symbol::PrimitiveArray` relocations are aligned words of data, so they can be filled in later.
#[derive(Clone, Debug)]
pub struct SharedCode {
    pub code: MachineCode,
    pub layout: SharedLayout,
}

/// Offsets in the [`SharedCode`].
#[derive(Clone, Debug)]
pub struct SharedLayout {
    /// The return addresses of interpreted frames.
    pub interpreter: Range<u32>,
    /// The return addresses of native methods' frames, which hold only the method and its arguments.
    pub native: Range<u32>,
    /// The C function that makes an [`EntryCall`](abi::call::EntryCall).
    pub entry: u32,
    /// The return address of an entry frame.
    pub entry_return: u32,
    /// The transfer target that leaves an entry frame without a result.
    pub entry_uncaught: u32,
    /// The entry of a method that has never been called.
    pub first_entry: u32,
    /// The interpreter's transfer target for `Resume::Entry`.
    pub resume_entry: u32,
    /// Its transfer target at the frame's bytecode index and stack depth.
    pub reexecute: u32,
    /// Its transfer target for the handler at the frame's bytecode index, with the exception as the result.
    pub handler: u32,
    /// Its transfer target that throws the thread's result at the frame's bytecode index.
    pub rethrow: u32,
    /// The transfer target that drops the frame, and makes the `EntryCall` in the thread's result as its caller.
    pub call_again: u32,
    /// The entry of the method that runs a continuation.
    pub mount: u32,
    /// The return address of its frame, and the transfer target that ends a yield.
    pub mount_return: u32,
    /// The return address of a frame whose callers are frozen. Its `CALLER_FRAME` is the mount frame.
    pub thawing_barrier: u32,
    /// The offsets in an exit frame that hold registers.
    pub saved_registers: Vec<i32>,
    /// That of the interpreter's pointer into its operand stack.
    pub saved_top: i32,
    /// The hardware numbers of the general and the floating one.
    result_registers: [u8; 2],
    after_call: [u32; RESULTS.len()],
    runtime: Vec<u32>,
    routines: [u32; Routine::COUNT],
}

impl SharedLayout {
    /// `Symbol::Runtime`.
    pub fn runtime(&self, call: RuntimeCall) -> u32 {
        self.runtime[call as usize]
    }

    /// `Symbol::Stub`.
    pub fn stub(&self, number: u16) -> u32 {
        self.routines[usize::from(number)]
    }

    pub fn result_register(&self, kind: Kind) -> u8 {
        self.result_registers[usize::from(kind.is_floating())]
    }

    /// Where a call returns to the interpreter. The frame's stack depth leaves out the arguments.
    pub fn after_call(&self, result: Option<Kind>) -> u32 {
        self.after_call[result_index(result)]
    }
}

pub fn shared_code<M: MacroAssembler>(target: Target) -> SharedCode {
    let (mut masm, interpreter) = Interpreter::<M>::generate(target);
    let in_exit_frame = masm.label();
    let runtime = boundary::runtime_stubs(&mut masm, in_exit_frame);
    let native = boundary::native_calls(&mut masm);
    let entry = boundary::entry(&mut masm);
    let first_entry = boundary::first_entry(&mut masm);
    let call_again = boundary::call_again(&mut masm);
    let mount = continuation::mount(&mut masm, in_exit_frame);
    let thawing_barrier = continuation::thawing_barrier(&mut masm);
    let mut routines = vec![
        (Routine::Interpret, interpreter.interpret),
        (Routine::ProfileClass, routines::profile_class(&mut masm)),
        (Routine::SelectMethod, routines::select_method(&mut masm)),
        (Routine::Link, routines::link(&mut masm)),
        (Routine::Lock, routines::change_lock(&mut masm, true)),
        (Routine::Unlock, routines::change_lock(&mut masm, false)),
    ];
    routines.extend(RESULTS.map(Routine::CallNative).into_iter().zip(native.calls));
    routines.extend(RESULTS.map(Routine::Invoke).into_iter().zip(interpreter.invoke));
    routines.sort_by_key(|(routine, _)| routine.number());

    let assembled = masm.finish();
    let offset = |label| assembled.offset(label);
    let layout = SharedLayout {
        interpreter: 0..offset(interpreter.end),
        native: offset(native.start)..offset(native.end),
        entry: offset(entry.start),
        entry_return: offset(entry.returned),
        entry_uncaught: offset(entry.uncaught),
        first_entry: offset(first_entry),
        resume_entry: offset(interpreter.resume_entry),
        reexecute: offset(interpreter.reexecute),
        handler: offset(interpreter.handler),
        rethrow: offset(interpreter.rethrow),
        call_again: offset(call_again),
        mount: offset(mount.start),
        mount_return: offset(mount.returned),
        thawing_barrier: offset(thawing_barrier),
        saved_registers: boundary::SaveArea::of_exit_frame::<M>().offsets().collect(),
        saved_top: abi::frame::exit::general_register(M::TOP.0),
        result_registers: [M::RESULT.0, M::FLOAT_RESULT.0],
        after_call: interpreter.after_call.map(offset),
        runtime: runtime.into_iter().map(offset).collect(),
        routines: std::array::from_fn(|number| offset(routines[number].1)),
    };
    SharedCode { code: assembled.code, layout }
}

pub fn jump_to<M: MacroAssembler>(target: Target, address: usize) -> MachineCode {
    let mut masm = M::new(target);
    masm.constant(M::SCRATCH, address as i64);
    masm.jump(M::SCRATCH);
    masm.finish().code
}
