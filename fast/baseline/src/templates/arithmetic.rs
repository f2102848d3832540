//! Arithmetic and conversions.

use abi::runtime::{LeafCall, RuntimeCall};
use abi::{BasicType, Kind, Symbol};
use masm::Width::{W32, W64};
use masm::{BinaryOp, Cond, FloatOp, MacroAssembler, Operand, Reg, Size, Unordered, Width};

use crate::emitter::Emitter;

impl<M: MacroAssembler> Emitter<M> {
    pub(super) fn binary(&mut self, kind: Kind, op: BinaryOp) {
        if kind.is_floating() {
            return self.float_binary(kind, op);
        }
        let width = Width::of(kind);
        let rhs = match op {
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr => match self.pop_simple(Kind::Int) {
                Operand::Imm(count) => Operand::Imm(count & (width.bits() - 1)),
                count => count,
            },
            BinaryOp::Div | BinaryOp::Rem => self.pop_divisor(kind),
            _ => self.pop_operand(kind),
        };
        let lhs = self.pop_register(kind);
        let dst = self.reuse(lhs);
        self.masm.binary(op, width, dst, lhs, rhs);
        self.stack.push_register(kind, dst);
    }

    fn pop_divisor(&mut self, kind: Kind) -> Operand {
        let divisor = self.pop_simple(kind);
        if !matches!(divisor, Operand::Imm(value) if value != 0) {
            let zero = self.throwing(RuntimeCall::ThrowDivisionByZero, &[]);
            match divisor {
                Operand::Imm(_) => self.masm.jump(zero),
                _ => self.masm.branch(Cond::Eq, Width::of(kind), divisor, 0, zero),
            }
        }
        divisor
    }

    fn float_binary(&mut self, kind: Kind, op: BinaryOp) {
        let op = match op {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Sub => FloatOp::Sub,
            BinaryOp::Mul => FloatOp::Mul,
            BinaryOp::Div => FloatOp::Div,
            _ => return self.float_remainder(kind),
        };
        let (rhs, lhs) = (self.pop_float(kind), self.pop_float(kind));
        let dst = self.reuse_float(lhs);
        self.masm.float_binary(op, Width::of(kind), dst, lhs, rhs);
        self.stack.push_register(kind, dst);
    }

    fn float_remainder(&mut self, kind: Kind) {
        self.save_all();
        for &argument in M::FLOAT_ARGUMENTS[..2].iter().rev() {
            let source = self.pop(kind);
            self.load_source(Width::of(kind), argument.into(), source);
        }
        let leaf = if kind == Kind::Float { LeafCall::FloatRemainder } else { LeafCall::DoubleRemainder };
        self.masm.call_c(Symbol::Leaf(leaf));
        self.stack.push_register(kind, M::FLOAT_RESULT);
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        if kind.is_floating() {
            let src = self.pop_float(kind);
            let dst = self.reuse_float(src);
            self.masm.float_negate(Width::of(kind), dst, src);
            self.stack.push_register(kind, dst);
        } else {
            let src = self.pop_register(kind);
            let dst = self.reuse(src);
            self.masm.negate(Width::of(kind), dst, src);
            self.stack.push_register(kind, dst);
        }
    }

    /// Reduces an int to the range of `ty`, as a return or a store does.
    pub fn narrow(&mut self, ty: BasicType, dst: Reg, src: Reg) {
        match ty {
            BasicType::Boolean => self.masm.binary(BinaryOp::And, W32, dst, src, 1),
            BasicType::Byte | BasicType::Char | BasicType::Short => self.masm.extend(Size::of(ty), dst, src),
            _ => self.masm.copy(W64, dst, src),
        }
    }

    pub(super) fn convert(&mut self, from: Kind, to: BasicType) {
        let kind = to.kind();
        let (from_width, to_width) = (Width::of(from), Width::of(kind));
        match (from.is_floating(), kind.is_floating()) {
            (false, false) => {
                let src = self.pop_register(from);
                let dst = self.reuse(src);
                if kind == Kind::Long {
                    self.masm.extend(Size::I32, dst, src)
                } else {
                    self.narrow(to, dst, src)
                }
                self.stack.push_register(kind, dst);
            }
            (false, true) => {
                let (src, dst) = (self.pop_register(from), self.float_temp());
                self.masm.int_to_float(from_width, to_width, dst, src);
                self.stack.push_register(kind, dst);
            }
            (true, false) => {
                let (src, dst) = (self.pop_float(from), self.temp());
                self.masm.float_to_int(from_width, to_width, dst, src);
                self.stack.push_register(kind, dst);
            }
            (true, true) => {
                let src = self.pop_float(from);
                let dst = self.reuse_float(src);
                self.masm.float_resize(to_width, dst, src);
                self.stack.push_register(kind, dst);
            }
        }
    }

    pub(super) fn compare(&mut self, kind: Kind, unordered: Unordered) {
        let dst = self.temp();
        if kind.is_floating() {
            let (rhs, lhs) = (self.pop_float(kind), self.pop_float(kind));
            self.masm.compare_floats(Width::of(kind), unordered, dst, lhs, rhs);
        } else {
            let (rhs, lhs) = (self.pop_operand(kind), self.pop_register(kind));
            self.masm.compare_longs(dst, lhs, rhs);
        }
        self.stack.push_register(Kind::Int, dst);
    }
}
