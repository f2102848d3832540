//! A condition on operands that have their places.

use masm::{Cond, FReg, Label, Operand, Reg, Sequences, Supertype, Width};

use crate::isa::Isa;

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Integer {
        cond: Cond,
        width: Width,
        lhs: Operand,
        rhs: Operand,
    },
    /// `value & mask`, against 0.
    Bits {
        cond: Cond,
        width: Width,
        value: Operand,
        mask: Operand,
    },
    Float {
        cond: Cond,
        if_unordered: bool,
        width: Width,
        lhs: FReg,
        rhs: FReg,
    },
    Subtype {
        holds: bool,
        sub: Reg,
        sup: Supertype,
    },
    /// The comparison of integers that is in this condition field.
    Field {
        cond: Cond,
        field: u8,
    },
    /// The count register against 0, after lowering it. For branches only.
    Count {
        is_zero: bool,
    },
}

impl Test {
    pub fn negated(mut self) -> Self {
        match &mut self {
            Self::Integer { cond, .. } | Self::Bits { cond, .. } | Self::Field { cond, .. } => {
                *cond = cond.negated()
            }
            Self::Float { cond, if_unordered, .. } => {
                (*cond, *if_unordered) = (cond.negated(), !*if_unordered)
            }
            Self::Subtype { holds, .. } | Self::Count { is_zero: holds } => *holds = !*holds,
        }
        self
    }

    /// Branches if it holds.
    pub fn branch(self, masm: &mut impl Isa, to: Label) {
        match self {
            Self::Integer { cond, width, lhs, rhs } => masm.branch(cond, width, lhs, rhs, to),
            Self::Bits { cond, width, value, mask } => masm.branch_bits(cond, width, value, mask, to),
            Self::Float { cond, if_unordered, width, lhs, rhs } => {
                masm.branch_float(cond, if_unordered, width, lhs, rhs, to);
            }
            Self::Field { .. } | Self::Count { .. } => masm.branch_on_register(self, to),
            Self::Subtype { holds: false, sub, sup } => masm.check_subtype(sub, sup, to),
            Self::Subtype { holds: true, sub, sup } => {
                let other = masm.label();
                masm.check_subtype(sub, sup, other);
                masm.jump(to);
                masm.bind(other);
            }
        }
    }

    /// Copies one of two operands, by branching.
    pub fn choose(self, masm: &mut impl Isa, width: Width, dst: Reg, if_true: Operand, if_false: Operand) {
        let (fails, done) = (masm.label(), masm.label());
        self.negated().branch(masm, fails);
        masm.copy(width, dst, if_true);
        masm.jump(done);
        masm.bind(fails);
        masm.copy(width, dst, if_false);
        masm.bind(done);
    }
}
