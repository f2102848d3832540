//! Arithmetic that processors have instructions for, transcendental functions, and index checks.

use abi::body::Speculation;
use abi::runtime::LeafCall;
use abi::{Kind, Target, X64Level};
use ir::{Binary, Condition, Constant, Op, Unary, Value};

use super::{Call, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn number_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        let kind = call.facts.shape.result?;
        let unary = match call.name {
            "sqrt" => Some(Unary::Sqrt),
            "floor" => Some(Unary::Floor),
            "ceil" => Some(Unary::Ceil),
            "rint" => Some(Unary::Rint),
            "abs" if kind.is_floating() => Some(Unary::Abs),
            "numberOfLeadingZeros" => Some(Unary::LeadingZeros),
            "numberOfTrailingZeros" => Some(Unary::TrailingZeros),
            "bitCount" => Some(Unary::BitCount),
            "reverseBytes" => Some(Unary::ReverseBytes),
            "floatToRawIntBits" | "intBitsToFloat" | "doubleToRawLongBits" | "longBitsToDouble" => {
                Some(Unary::Reinterpret)
            }
            _ => None,
        };
        if let Some(unary) = unary {
            return Some(Ok(self.folder.unary(unary, kind, call.arguments[0])));
        }
        if let Some(result) = self.transcendental(call) {
            return Some(Ok(result));
        }
        let has_fused = self.context.target != Target::X64(X64Level::V2);
        Some(Ok(match (call.name, call.arguments) {
            ("min" | "max", &[a, b]) if !kind.is_floating() => {
                let condition = if call.name == "min" { Condition::Lt } else { Condition::Gt };
                self.folder.add(Op::Select(condition), kind, &[a, b, a, b])
            }
            ("abs", &[value]) => {
                let (zero, negated) = (self.folder.zero(kind), self.folder.unary(Unary::Neg, kind, value));
                self.folder.add(Op::Select(Condition::Lt), kind, &[value, zero, negated, value])
            }
            ("multiplyHigh", &[a, b]) => self.folder.binary(Binary::MulHigh, a, b),
            ("fma", operands) if has_fused => self.folder.add(Op::FusedMultiplyAdd, kind, operands),
            ("compress" | "expand", &[value, mask])
                if has_fused && matches!(self.context.target, Target::X64(_)) =>
            {
                let leaf =
                    if call.name == "compress" { LeafCall::ExtractBits } else { LeafCall::DepositBits };
                self.move_bits(leaf, kind, [value, mask])
            }
            ("rotateLeft", &[value, count]) => self.folder.binary(Binary::RotateLeft, value, count),
            ("rotateRight", &[value, count]) => {
                let count = self.folder.unary(Unary::Neg, Kind::Int, count);
                self.folder.binary(Binary::RotateLeft, value, count)
            }
            ("addExact" | "multiplyExact", &[a, b]) if call.descriptor == "(JJ)J" => {
                return self.exact_offset(call.name == "addExact", a, b);
            }
            ("checkIndex", &[index, length, _]) if self.may_bet(Speculation::Intrinsic) => {
                let zero = self.folder.zero(kind);
                let checked = self.guard(Condition::Ge, length, zero, Speculation::Intrinsic);
                let checked =
                    checked.and_then(|()| self.guard(Condition::ULt, index, length, Speculation::Intrinsic));
                return Some(checked.map(|()| index));
            }
            _ => return None,
        }))
    }

    fn move_bits(&mut self, leaf: LeafCall, kind: Kind, operands: [Value; 2]) -> Value {
        if kind == Kind::Long {
            return self.folder.add(Op::Leaf(leaf), kind, &operands);
        }
        // The low half of either result depends only on the low halves, if the mask has no more.
        let [value, mask] = operands.map(|int| self.convert(Kind::Long, int));
        let mask = self.folder.binary_with(Binary::And, mask, u32::MAX.into());
        let moved = self.folder.add(Op::Leaf(leaf), Kind::Long, &[value, mask]);
        self.convert(kind, moved)
    }

    /// For operands that are not negative, as in the offset of an element, the test for overflow is a range check,
    /// which a loop can move out.
    fn exact_offset(&mut self, is_sum: bool, a: Value, b: Value) -> Option<Step<Value>> {
        let are_natural = [a, b].iter().all(|&operand| self.folder.range(operand).low >= 0);
        (are_natural && self.may_bet(Speculation::Intrinsic)).then_some(())?;
        let (binary, tested, end) = match [a, b].map(|operand| self.folder.graph.integer(operand)) {
            _ if is_sum => (Binary::Add, self.folder.binary(Binary::Add, a, b), i64::MAX),
            [Some(factor @ 1..), _] => (Binary::Mul, b, i64::MAX / factor),
            [_, Some(factor @ 1..)] => (Binary::Mul, a, i64::MAX / factor),
            _ => return None,
        };
        let end = self.folder.long(end);
        let checked = self.guard(Condition::ULt, tested, end, Speculation::Intrinsic);
        Some(checked.map(|()| self.folder.binary(binary, a, b)))
    }

    /// Calls what the method's substitute does, so all tiers get the same result.
    fn transcendental(&mut self, call: Call<'_>) -> Option<Value> {
        let square = Some(Constant::Double(2f64.to_bits()));
        let leaf = match (call.name, call.arguments) {
            _ if !call.facts.is_substituted => return None,
            ("sin", _) => LeafCall::Sine,
            ("cos", _) => LeafCall::Cosine,
            ("tan", _) => LeafCall::Tangent,
            ("exp", _) => LeafCall::Exponential,
            ("log", _) => LeafCall::Logarithm,
            ("pow", &[base, exponent]) if self.folder.graph.constant(exponent) == square => {
                return Some(self.folder.binary(Binary::Mul, base, base));
            }
            ("pow", _) => LeafCall::Power,
            _ => return None,
        };
        Some(self.folder.add(Op::Leaf(leaf), Kind::Double, call.arguments))
    }
}
