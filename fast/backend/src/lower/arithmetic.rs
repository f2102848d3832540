//! Arithmetic and conversions.

use ir::{Binary, Kind, Op, Storage, Unary};
use masm::{BinaryOp, FloatOp, Size, Width};

use super::{Lowering, Source};
use crate::isa::{Isa, width};
use crate::regalloc::{Operand, Timing, Type, Value};

impl<M: Isa> Lowering<'_, M> {
    pub(super) fn unary(&mut self, node: ir::Value, op: Unary, input: ir::Value) -> Value {
        let (from, to) = (self.graph.kind(input), self.graph.kind(node));
        let (ty, src_width, dst_width) = (Type::from(to), Width::of(from), Width::of(to));
        match (op, from, to) {
            (Unary::ToByte, ..) => return self.extend_node(Size::I8, ty, input),
            (Unary::ToShort, ..) => return self.extend_node(Size::I16, ty, input),
            (Unary::Convert, Kind::Int, Kind::Long) => {
                // Extending with zeros is a move, which processors often do for free.
                let size = if self.has_sign_cleared(input) { Size::U32 } else { Size::I32 };
                return self.extend_node(size, ty, input);
            }
            (Unary::Convert, Kind::Long, Kind::Int) => return self.extend_node(Size::U32, ty, input),
            _ => {}
        }
        let src = self.read(input);
        let dst = if from.is_floating() == to.is_floating() { self.write_tied(ty) } else { self.write(ty) };
        self.emit(move |e| match (op, from.is_floating(), to.is_floating()) {
            (Unary::Neg, false, _) => e.masm.negate(dst_width, e.reg(dst), e.reg(src)),
            (Unary::Neg, true, _) => e.masm.float_negate(dst_width, e.freg(dst), e.freg(src)),
            (Unary::Convert, true, true) => e.masm.float_resize(dst_width, e.freg(dst), e.freg(src)),
            (Unary::Convert, true, _) => e.masm.float_to_int(src_width, dst_width, e.reg(dst), e.freg(src)),
            (Unary::Convert, ..) => e.masm.int_to_float(src_width, dst_width, e.freg(dst), e.reg(src)),
            (Unary::Reinterpret, true, _) => e.masm.float_to_bits(dst_width, e.reg(dst), e.freg(src)),
            (Unary::Reinterpret, ..) => e.masm.float_from_bits(dst_width, e.freg(dst), e.reg(src)),
            _ => e.masm.unary_operation(op, src_width, e.any(dst), e.any(src)),
        });
        dst.value
    }

    fn has_sign_cleared(&self, int: ir::Value) -> bool {
        let constant = || self.graph.integer(self.graph.inputs(int)[1]);
        match self.graph[int].op {
            Op::Binary(Binary::Ushr) => constant().is_some_and(|distance| distance % 32 != 0),
            Op::Binary(Binary::And) => constant().is_some_and(|mask| mask >= 0),
            _ => false,
        }
    }

    /// Extends the low part of a node's value, in its load if that is deferred.
    pub fn extend_node(&mut self, size: Size, ty: Type, node: ir::Value) -> Value {
        if let (Op::Load(access), true) = (self.graph[node].op, self.is_deferred(node))
            && let (Storage::I8 | Storage::U8, Size::I8 | Size::U8)
            | (Storage::I16 | Storage::U16, Size::I16 | Size::U16)
            | (Storage::I32, Size::I32 | Size::U32) = (access.storage, size)
        {
            let address = self.address(node);
            let (address, dst) = (self.read_address(address), self.write(ty));
            self.emit(move |e| e.masm.load(size, e.reg(dst), e.mem(address)));
            return dst.value;
        }
        let value = self.value(node);
        self.extend(size, ty, value)
    }

    pub(super) fn extend(&mut self, size: Size, ty: Type, value: Value) -> Value {
        self.first(|this| {
            let (src, dst) = (this.operand(Operand::read(value)), this.write(ty));
            this.emit(move |e| e.masm.extend(size, e.reg(dst), e.reg(src)));
            dst.value
        })
    }

    pub(super) fn binary(&mut self, node: ir::Value, op: Binary, a: ir::Value, b: ir::Value) -> Value {
        let ty = Type::from(self.graph.kind(node));
        let rank = |node: ir::Value| (self.graph[node].op.is_unplaced(), self.is_in_memory(node));
        let (a, b) = if op.is_commutative() && rank(a) > rank(b) { (b, a) } else { (a, b) };
        if self.graph.kind(node).is_floating() {
            return self.float_binary(ty, op, a, b);
        }
        let op = match op {
            Binary::Add => BinaryOp::Add,
            Binary::Sub => BinaryOp::Sub,
            Binary::Mul => BinaryOp::Mul,
            Binary::And => BinaryOp::And,
            Binary::Or => BinaryOp::Or,
            Binary::Xor => BinaryOp::Xor,
            Binary::Shl => BinaryOp::Shl,
            Binary::Shr => BinaryOp::Shr,
            Binary::Ushr => BinaryOp::Ushr,
            Binary::Div | Binary::Rem => {
                let (a, b) = (self.value(a), self.value(b));
                return M::divide(self, if op == Binary::Div { BinaryOp::Div } else { BinaryOp::Rem }, a, b);
            }
            Binary::MulHigh => {
                let (a, b) = (self.value(a), self.value(b));
                return M::multiply_high(self, a, b);
            }
            Binary::RotateLeft => {
                let (src, count, dst) = (self.read(a), self.register_or_constant(b), self.write_tied(ty));
                self.emit(move |e| {
                    let count = e.source(count);
                    e.masm.rotate_left(width(ty), e.reg(dst), e.reg(src), count);
                });
                return dst.value;
            }
        };
        let lhs = self.value(a);
        let lhs = self.operand(Operand::read(lhs));
        let rhs = match op {
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr => self.register_or_constant(b),
            BinaryOp::Mul if matches!(self.graph[b].op, Op::Symbol(_)) => Source::Use(self.read(b)),
            _ => self.source(b, rhs_timing::<M>(op)),
        };
        self.finish_binary(op, ty, lhs, rhs)
    }

    fn finish_binary(&mut self, op: BinaryOp, ty: Type, lhs: super::Use, rhs: Source) -> Value {
        let dst = self.write_tied(ty);
        self.emit(move |e| {
            let rhs = e.source(rhs);
            e.masm.binary(op, width(ty), e.reg(dst), e.reg(lhs), rhs);
        });
        dst.value
    }

    /// An operation other than division, in the width of `ty`.
    pub fn compute(&mut self, op: BinaryOp, ty: Type, lhs: Value, rhs: Value) -> Value {
        let lhs = self.operand(Operand::read(lhs));
        let rhs = self.operand(Operand { timing: rhs_timing::<M>(op), ..Operand::read(rhs) });
        self.finish_binary(op, ty, lhs, Source::Use(rhs))
    }

    pub fn compute_with(&mut self, op: BinaryOp, ty: Type, lhs: Value, rhs: i32) -> Value {
        let lhs = self.operand(Operand::read(lhs));
        self.finish_binary(op, ty, lhs, Source::Immediate(rhs))
    }

    fn float_binary(&mut self, ty: Type, op: Binary, a: ir::Value, b: ir::Value) -> Value {
        let op = match op {
            Binary::Add => FloatOp::Add,
            Binary::Sub => FloatOp::Sub,
            Binary::Mul => FloatOp::Mul,
            _ => FloatOp::Div,
        };
        let (lhs, rhs, dst) = (self.read(a), self.source(b, Timing::Early), self.write_tied(ty));
        self.emit(move |e| {
            let rhs = e.float_source(rhs);
            e.masm.float_binary(op, width(ty), e.freg(dst), e.freg(lhs), rhs);
        });
        dst.value
    }

    pub(super) fn fused_multiply_add(&mut self, inputs: &[ir::Value]) -> Value {
        let ty = Type::from(self.graph.kind(inputs[0]));
        let (lhs, rhs, addend) = (self.read_late(inputs[0]), self.read_late(inputs[1]), self.read(inputs[2]));
        let dst = self.write_tied(ty);
        self.emit(move |e| {
            e.masm.fused_multiply_add(width(ty), e.freg(dst), e.freg(lhs), e.freg(rhs), e.freg(addend));
        });
        dst.value
    }
}

/// A two-address subtraction into the register of its right operand would take two more copies.
fn rhs_timing<M: Isa>(op: BinaryOp) -> Timing {
    if M::FOLDS_MEMORY && op == BinaryOp::Sub { Timing::Late } else { Timing::Early }
}
