//! What conditional branches test.

use abi::Kind;
use classfile::bytecode::{Comparands, Condition};
use masm::{Cond, FReg, Label, MacroAssembler, Operand, Unordered, Width};

use crate::emitter::Emitter;

/// A comparison of popped values.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    Integers { cond: Cond, width: Width, lhs: Operand, rhs: Operand },
    Floats { cond: Cond, if_unordered: bool, width: Width, lhs: FReg, rhs: FReg },
}

impl Test {
    pub fn negated(mut self) -> Self {
        match &mut self {
            Self::Integers { cond, .. } => *cond = cond.negated(),
            Self::Floats { cond, if_unordered, .. } => {
                (*cond, *if_unordered) = (cond.negated(), !*if_unordered)
            }
        }
        self
    }

    pub fn branch<M: MacroAssembler>(self, masm: &mut M, to: Label) {
        match self {
            Self::Integers { cond, width, lhs, rhs } => masm.branch(cond, width, lhs, rhs, to),
            Self::Floats { cond, if_unordered, width, lhs, rhs } => {
                masm.branch_float(cond, if_unordered, width, lhs, rhs, to);
            }
        }
    }
}

impl<M: MacroAssembler> Emitter<M> {
    pub fn pop_test(&mut self, comparands: Comparands, condition: Condition) -> Test {
        let kind = comparands.kind();
        let rhs = if comparands.count() == 2 { self.pop_operand(kind) } else { Operand::Imm(0) };
        self.pop_compared_with(kind, condition.into(), rhs)
    }

    /// A three-way comparison together with the branch on its result.
    pub fn pop_fused_test(&mut self, kind: Kind, unordered: Unordered, condition: Condition) -> Test {
        let cond = condition.into();
        if !kind.is_floating() {
            let rhs = self.pop_operand(kind);
            return self.pop_compared_with(kind, cond, rhs);
        }
        let if_unordered = match unordered {
            Unordered::Less => matches!(cond, Cond::Ne | Cond::Lt | Cond::Le),
            Unordered::Greater => matches!(cond, Cond::Ne | Cond::Gt | Cond::Ge),
        };
        let (rhs, lhs) = (self.pop_float(kind), self.pop_float(kind));
        Test::Floats { cond, if_unordered, width: Width::of(kind), lhs, rhs }
    }

    fn pop_compared_with(&mut self, kind: Kind, cond: Cond, rhs: Operand) -> Test {
        Test::Integers { cond, width: Width::of(kind), lhs: self.pop_register(kind).into(), rhs }
    }
}
