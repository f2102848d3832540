//! The register allocator.
//!
//! It walks the blocks once, in order, with a picture of the register file, and so splits a live range
//! wherever that is needed. Each value has a *home* outside the registers: a frame slot, or for a
//! constant the code that makes it.
//!
//! 1. [`liveness`] finds what is live into each block, and [`urgency`] how soon and how surely each
//!    value will next be wanted in a register.
//! 2. [`assign`] walks. When registers run out it evicts the least urgent value. Where paths meet, the
//!    most frequent one has its way and the others move their values to suit. A loop whose end does not
//!    match its start is walked again, starting as it ended, which moves loads and stores out of it.
//! 3. [`spills`] stores each evicted value once at its definition or at each eviction, whichever runs
//!    less often, and [`slots`] lets phis share slots with their inputs and reuses slots.
//! 4. [`moves`] orders the parallel moves.
//!
//! [`check`] proves the result by other means.

mod assign;
mod check;
mod liveness;
mod moves;
mod program;
mod registers;
mod slots;
mod spills;
mod urgency;

pub use check::check;
pub use program::{Access, Block, Constraint, Effect, Instruction, Operand, Program, Timing, Type, Value};
pub use registers::{Class, Machine, Register, RegisterSet};

use crate::groups::Groups;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Register),
    /// An 8-byte slot of the frame, counting from 0.
    Slot(u32),
    /// Nowhere: this value is a constant, to be made afresh.
    Constant(Value),
}

/// A copy that the allocator adds. One into a slot may use the scratch register of either class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Place,
    pub to: Place,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Allocation {
    /// For each of [`Program::operands`].
    pub places: Vec<Place>,
    /// For each instruction, what to do first, in order.
    pub moves: Groups<Move>,
    /// For each instruction that is a safepoint, every copy of every live reference.
    pub references: Groups<(Place, Type)>,
    pub slots: u32,
}

pub fn allocate(program: &Program, machine: &Machine) -> Allocation {
    let predecessors = program.predecessors();
    let loops = liveness::Loops::of(program, &predecessors);
    let live_in = liveness::live_in(program, &predecessors, &loops);
    let urgency = urgency::Urgency::of(program, &live_in, &loops);
    let facts = Facts { program, machine, predecessors, loops, live_in, urgency };
    spills::complete(&facts, assign::assign(&facts))
}

/// What is known before any register is chosen.
struct Facts<'a> {
    program: &'a Program,
    machine: &'a Machine,
    predecessors: Groups<u32>,
    loops: liveness::Loops,
    /// For each block, ascending, without its own parameters.
    live_in: Groups<Value>,
    urgency: urgency::Urgency,
}
