//! Arithmetic and conversions.

use abi::body::Speculation;
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{BasicType, Kind};
use classfile::bytecode::BinaryOp;
use ir::{Binary, Condition, Op, Unary, Value};

use super::{Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn binary(&mut self, kind: Kind, op: BinaryOp) -> Step<Value> {
        let b = self.pop(op.right_kind(kind));
        let a = self.pop(kind);
        let binary = match op {
            BinaryOp::Rem if kind.is_floating() => {
                let leaf =
                    if kind == Kind::Float { LeafCall::FloatRemainder } else { LeafCall::DoubleRemainder };
                return Ok(self.folder.add(Op::Leaf(leaf), kind, &[a, b]));
            }
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        if matches!(binary, Binary::Div | Binary::Rem) && !kind.is_floating() {
            let test = self.is_set(b);
            self.check(test, Speculation::NonZeroDivisor, RuntimeCall::ThrowDivisionByZero, &[])?;
        }
        Ok(self.folder.binary(binary, a, b))
    }

    pub(super) fn convert(&mut self, to: Kind, value: Value) -> Value {
        self.folder.unary(Unary::Convert, to, value)
    }

    /// What a variable of type `ty` keeps of `value`.
    pub(super) fn narrow(&mut self, ty: BasicType, value: Value) -> Value {
        match ty {
            BasicType::Boolean => self.folder.binary_with(Binary::And, value, 1),
            BasicType::Char => self.folder.binary_with(Binary::And, value, 0xffff),
            BasicType::Byte => self.folder.unary(Unary::ToByte, Kind::Int, value),
            BasicType::Short => self.folder.unary(Unary::ToShort, Kind::Int, value),
            _ => value,
        }
    }

    /// 1 if the test holds, else 0.
    pub(super) fn truth(&mut self, (condition, a, b): (Condition, Value, Value)) -> Value {
        self.folder.compare(condition, a, b)
    }
}
