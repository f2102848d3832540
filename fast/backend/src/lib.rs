//! From the optimizer's SSA form to machine code.
//!
//! 1. `lower` turns each node into instructions: operands for the allocator, and a closure that emits the
//!    code once the operands have places. The two stand side by side, so they cannot disagree (A15).
//! 2. [`regalloc`] gives the operands their places.
//! 3. `layout` orders the blocks by frequency.
//! 4. `emit` runs the closures, and adds the frame, the moves, the slow paths and the tables.
//!
//! All of that is shared. What differs by processor is behind `isa::Isa`.

#![forbid(unsafe_code)]

mod emit;
pub mod groups;
mod isa;
mod layout;
mod lower;
pub mod regalloc;

use std::fmt;

use abi::Target;
use abi::body::OptimizedBody;
use ir::Graph;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Proves the register allocation correct.
    pub check: bool,
    /// For stress: allocates this many registers of each class, or as few more as the code can do with.
    pub registers: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// What the check of the register allocation found.
    Allocation(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allocation(fault) => write!(out, "the register allocation is wrong at {fault}"),
        }
    }
}

impl std::error::Error for Error {}

/// Compiles a graph that passes [`ir::verify`].
pub fn compile(target: Target, graph: &Graph, options: Options) -> Result<OptimizedBody, Error> {
    match target {
        Target::X64(_) => compile_for::<masm::x64::Assembler>(target, graph, options),
        Target::Ppc64le { .. } => compile_for::<masm::ppc64::Assembler>(target, graph, options),
    }
}

fn compile_for<M: isa::Isa>(target: Target, graph: &Graph, options: Options) -> Result<OptimizedBody, Error> {
    let lowered = lower::lower::<M>(target, graph);
    let mut machine = isa::machine::<M>();
    if let Some(count) = options.registers {
        machine.restrict(count, &lowered.program);
    }
    let allocation = regalloc::allocate(&lowered.program, &machine);
    if options.check {
        regalloc::check(&lowered.program, &machine, &allocation).map_err(Error::Allocation)?;
    }
    Ok(emit::emit(target, graph, &lowered, &allocation))
}
