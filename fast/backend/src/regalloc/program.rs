//! A program as the allocator sees it: who reads and writes which value, and where that must be.
//!
//! - It is in SSA form. Phis are block parameters, which jumps pass as [`Constraint::Argument`]s.
//! - Blocks are in a reverse postorder, best with each loop in one piece. The first is the entry.
//! - A block with parameters or several predecessors is reached only by plain jumps: instructions with
//!   one successor and no operand but the arguments.
//! - A value that a block's last instruction defines exists only in the first successor.
//! - Constants have no definition.

use std::ops::Range;

use abi::Kind;

use super::{Class, Register, RegisterSet};
use crate::groups::Groups;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Long,
    Float,
    Double,
    Reference,
    /// A reference in its heap form.
    Compressed,
}

impl Type {
    pub const fn class(self) -> Class {
        match self {
            Self::Float | Self::Double => Class::Floating,
            Self::Int | Self::Long | Self::Reference | Self::Compressed => Class::General,
        }
    }

    pub const fn is_reference(self) -> bool {
        matches!(self, Self::Reference | Self::Compressed)
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::Reference,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// An instruction reads its early inputs, then destroys its clobbers and writes its late results.
/// Late inputs and early results last throughout, so they share a register with nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Early,
    Late,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Register,
    /// For an input, only with [`Timing::Early`].
    Fixed(Register),
    /// A result in any register, but best in that of an early input that is not needed afterwards: a
    /// two-address instruction must otherwise start with a copy.
    Tied,
    /// An input in a register or a slot.
    RegisterOrSlot,
    /// An input of a frame state, which is left wherever it is.
    Anywhere,
    /// What a jump passes to a block parameter.
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: Value,
    pub access: Access,
    pub timing: Timing,
    pub constraint: Constraint,
}

impl Operand {
    pub const fn read(value: Value) -> Self {
        Self { value, access: Access::Read, timing: Timing::Early, constraint: Constraint::Register }
    }

    pub const fn write(value: Value) -> Self {
        Self { value, access: Access::Write, timing: Timing::Late, constraint: Constraint::Register }
    }

    pub const fn early(self) -> Self {
        Self { timing: Timing::Early, ..self }
    }

    pub const fn late(self) -> Self {
        Self { timing: Timing::Late, ..self }
    }

    pub const fn with(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    pub const fn fixed(self, register: Register) -> Self {
        self.with(Constraint::Fixed(register))
    }

    pub const fn tied(self) -> Self {
        self.with(Constraint::Tied)
    }

    pub const fn or_slot(self) -> Self {
        self.with(Constraint::RegisterOrSlot)
    }

    pub fn is_read(self) -> bool {
        self.access == Access::Read
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    None,
    /// May collect after its early inputs are read and before its results are written. Registers survive.
    Safepoint,
    /// A safepoint that no register survives. Its early inputs and results are all fixed, and its late
    /// inputs may be anywhere.
    Call,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// A range of [`Program::operands`].
    pub operands: Range<u32>,
    pub clobbers: RegisterSet,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Never empty. Each block starts where the one before it ends.
    pub instructions: Range<u32>,
    pub parameters: Vec<Value>,
    pub successors: smallvec::SmallVec<[u32; 2]>,
    /// Runs per entry of the method. Positive.
    pub frequency: f32,
    /// Entered by an exception from its one predecessor's last instruction, with no register intact.
    pub is_landing_pad: bool,
}

impl Block {
    pub fn last(&self) -> usize {
        self.instructions.end as usize - 1
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub blocks: Vec<Block>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    values: Vec<(Type, bool)>,
}

pub(super) fn indexes(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Program {
    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push((ty, false));
        Value(self.values.len() as u32 - 1)
    }

    pub fn new_constant(&mut self, ty: Type) -> Value {
        self.values.push((ty, true));
        Value(self.values.len() as u32 - 1)
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.values[value.index()].1
    }

    /// Where an instruction's operands are among all of them.
    pub fn operand_range(&self, instruction: usize) -> Range<usize> {
        indexes(&self.instructions[instruction].operands)
    }

    pub fn operands_of(&self, instruction: usize) -> &[Operand] {
        &self.operands[self.operand_range(instruction)]
    }

    /// The `index`-th value that the jump at the end of `block` passes.
    pub(super) fn argument(&self, block: usize, index: usize) -> Value {
        self.operands_of(self.blocks[block].last())[index].value
    }

    pub fn predecessors(&self) -> Groups<u32> {
        let edges = self
            .blocks
            .iter()
            .zip(0..)
            .flat_map(|(block, from)| block.successors.iter().map(move |&to| (to, from)));
        Groups::new(self.blocks.len(), &edges.collect::<Vec<_>>())
    }
}
