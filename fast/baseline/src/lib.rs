//! The interpreter, the cold compiler, and the stubs between Java code and the VM.
//!
//! Both tiers come from one set of [`templates`] over a symbolic [operand stack](stack). They differ in
//! where a template's operands come from: the interpreter fetches them as it runs, and the cold compiler
//! knows them.

#![forbid(unsafe_code)]

mod cold;
mod emitter;
mod interpreter;
mod stack;
mod stubs;
mod templates;

use abi::Target;
use abi::body::{ColdBody, MachineCode};
use abi::call::Shape;
use abi::profile::ProfileLayout;
use abi::question::Oracle;

pub use stubs::linker::{Signature, Storage, Transition};
pub use stubs::{ForeignCall, ForeignRuntime, Routine, ShapeStub, SharedCode, SharedLayout, Shortcut};

/// Calls a function that is generic over the macro-assembler, with the target as its first argument.
macro_rules! for_target {
    ($($function:ident)::+($target:expr $(, $argument:expr)*)) => {
        match $target {
            Target::X64(_) => $($function)::+::<masm::x64::Assembler>($target $(, $argument)*),
            Target::Ppc64le { .. } => $($function)::+::<masm::ppc64::Assembler>($target $(, $argument)*),
        }
    };
}

pub mod bursts;

/// The interpreter and the stubs that a VM needs once.
pub fn shared_code(target: Target) -> SharedCode {
    for_target!(stubs::shared_code(target))
}

/// A stub that all methods or calls of one shape share.
pub fn shape_stub(target: Target, shape: &Shape, stub: ShapeStub) -> MachineCode {
    for_target!(stubs::shape_stub(target, shape, stub))
}

/// The entry of one native method, which calls its JNI function.
pub fn foreign_entry(
    target: Target,
    shape: &Shape,
    call: &ForeignCall,
    runtime: ForeignRuntime,
) -> MachineCode {
    for_target!(stubs::foreign_entry(target, shape, call, runtime))
}

/// The entry of a method that calls C for `java.lang.foreign`.
pub fn downcall(
    target: Target,
    signature: &Signature,
    transition: Option<Transition>,
    errno_location: usize,
) -> MachineCode {
    for_target!(stubs::linker::downcall(target, signature, transition, errno_location))
}

/// What all upcalls of one signature share.
pub fn upcall_adapter(target: Target, signature: &Signature, run: usize) -> MachineCode {
    for_target!(stubs::linker::upcall_adapter(target, signature, run))
}

/// What one upcall has to itself.
pub fn upcall_entry(target: Target, record: usize) -> MachineCode {
    for_target!(stubs::linker::upcall_entry(target, record))
}

/// A jump to a C function anywhere in memory. It needs no relocation.
pub fn jump_to(target: Target, address: usize) -> MachineCode {
    for_target!(stubs::jump_to(target, address))
}

/// Compiles `MethodId::ROOT`.
///
/// # Panics
/// If that method has no bytecode.
pub fn compile(target: Target, oracle: &mut dyn Oracle) -> (ColdBody, ProfileLayout) {
    for_target!(cold::compile(target, oracle))
}
