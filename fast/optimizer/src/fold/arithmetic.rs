//! Algebraic simplification. A constant operand goes to the right, and subtracting one becomes adding.

use ir::Binary::{self, *};
use ir::{Condition, Kind, Op, Storage, Unary, Value};

use super::range::{low_mask_covering, width};
use super::{Folder, Range, Test, evaluate};

impl Folder<'_> {
    pub(super) fn fold_unary(&mut self, unary: Unary, kind: Kind, input: Value) -> Option<Value> {
        if let Some(constant) = self.graph.constant(input) {
            return evaluate::unary(unary, kind, constant).map(|result| self.constant(result));
        }
        match unary {
            Unary::Neg | Unary::Reinterpret | Unary::ReverseBytes => self.operand(input, unary),
            Unary::ToByte | Unary::ToShort => {
                let storage = if unary == Unary::ToByte { Storage::I8 } else { Storage::I16 };
                Range::of_storage(storage).contains(self.range(input)).then_some(input)
            }
            Unary::Convert => self.fold_conversion(kind, input),
            _ => None,
        }
    }

    fn fold_conversion(&mut self, kind: Kind, input: Value) -> Option<Value> {
        if let Some(int) = self.widened(input) {
            return Some(if kind == Kind::Int { int } else { self.unary(Unary::Convert, kind, int) });
        }
        let source = self.operand(input, Unary::Convert)?;
        let is_lossless = match (self.graph.kind(source), self.graph.kind(input), kind) {
            (Kind::Long, Kind::Int, Kind::Long) => Range::of_kind(Kind::Int).contains(self.range(source)),
            (Kind::Int, Kind::Double, Kind::Int) => true,
            _ => false,
        };
        is_lossless.then_some(source)
    }

    /// What a load would give after `value` was stored.
    pub(crate) fn narrow(&mut self, storage: Storage, value: Value) -> Value {
        match storage {
            Storage::I8 => self.unary(Unary::ToByte, Kind::Int, value),
            Storage::I16 => self.unary(Unary::ToShort, Kind::Int, value),
            Storage::U8 | Storage::U16 => self.binary_with(And, value, Range::of_storage(storage).high),
            _ => value,
        }
    }

    pub(super) fn fold_binary(&mut self, binary: Binary, kind: Kind, a: Value, b: Value) -> Option<Value> {
        match (self.graph.constant(a), self.graph.constant(b)) {
            (Some(a), Some(b)) => evaluate::binary(binary, a, b).map(|result| self.constant(result)),
            (Some(_), None) if binary.is_commutative() => Some(self.binary(binary, b, a)),
            (_, Some(constant)) if kind.is_floating() => match binary {
                Mul if evaluate::floating(constant) == Some(1.0) => Some(a),
                Mul if evaluate::floating(constant) == Some(2.0) => Some(self.binary(Add, a, a)),
                Div => {
                    let reciprocal = self.constant(evaluate::exact_reciprocal(constant)?);
                    Some(self.binary(Mul, a, reciprocal))
                }
                _ => None,
            },
            _ if kind.is_floating() => None,
            (_, Some(_)) => self.fold_with_constant(binary, kind, a, self.graph.integer(b)?),
            _ => self.fold_variables(binary, kind, a, b),
        }
    }

    fn fold_with_constant(&mut self, binary: Binary, kind: Kind, a: Value, constant: i64) -> Option<Value> {
        let bits = i64::from(width(kind));
        match (binary, constant) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => {
                return Some(a);
            }
            (Mul | And, 0) | (Rem, 1 | -1) => return Some(self.zero(kind)),
            (Or, -1) => return Some(self.integer(kind, -1)),
            (Mul | Div, -1) => return Some(self.unary(Unary::Neg, kind, a)),
            (Sub, _) => return Some(self.binary_with(Add, a, constant.wrapping_neg())),
            (Mul, 2..) if constant.count_ones() == 1 => {
                return Some(self.binary_with(Shl, a, constant.trailing_zeros().into()));
            }
            _ if binary.is_shift() && !(0..bits).contains(&constant) => {
                return Some(self.binary_with(binary, a, constant & (bits - 1)));
            }
            _ => {}
        }
        if let Some((inner, first)) = self.operand_and_constant(a, binary) {
            let both = match binary {
                Add => Some(first.wrapping_add(constant)),
                Mul => Some(first.wrapping_mul(constant)),
                And => Some(first & constant),
                Or => Some(first | constant),
                Xor => Some(first ^ constant),
                Shl | Shr | Ushr => Some(first + constant).filter(|&sum| sum < bits),
                _ => None,
            };
            if let Some(both) = both {
                return Some(self.binary_with(binary, inner, both));
            }
        }
        if binary == Add {
            return None;
        }
        let range = self.range(a);
        if let Some(only) = range.apply(binary, Range::only(constant), kind).and_then(Range::single) {
            return Some(self.integer(kind, only));
        }
        let is_natural = range.low >= 0;
        let is_power = constant > 0 && constant.count_ones() == 1;
        match (binary, self.graph[a].op) {
            (And, _) if is_natural && low_mask_covering(range.high) & !constant == 0 => Some(a),
            (And, Op::Unary(Unary::ToByte)) if constant >> 8 == 0 => {
                Some(self.binary_with(And, self.graph.inputs(a)[0], constant))
            }
            (Xor, Op::Compare(condition)) if constant == 1 => {
                let &[x, y] = self.graph.inputs(a) else { return None };
                Some(self.compare(condition.negated(self.graph.kind(x)), x, y))
            }
            (Div, _) if is_natural && is_power => {
                Some(self.binary_with(Shr, a, constant.trailing_zeros().into()))
            }
            (Rem, _) if is_natural && is_power => Some(self.binary_with(And, a, constant - 1)),
            (Shr | Ushr, _) => {
                let (inner, count) = self.operand_and_constant(a, Shl)?;
                let is_undone = count == constant && (binary == Shr || is_natural);
                let keeps_bits = self.range(inner).apply(Shl, Range::only(count), kind).is_some();
                (is_undone && keeps_bits).then_some(inner)
            }
            _ => None,
        }
    }

    fn fold_variables(&mut self, binary: Binary, kind: Kind, a: Value, b: Value) -> Option<Value> {
        match binary {
            Sub | Xor if a == b => Some(self.zero(kind)),
            And | Or if a == b => Some(a),
            Sub if self.graph.integer(a) == Some(0) => Some(self.unary(Unary::Neg, kind, b)),
            Sub => self.fold_difference(kind, a, b),
            Add => [(a, b), (b, a)].into_iter().find_map(|(a, b)| self.fold_sum(a, b)),
            Or => [(a, b), (b, a)].into_iter().find_map(|(a, b)| self.fold_rotation(kind, a, b)),
            _ if binary.is_shift() => {
                let (count, mask) = self.operand_and_constant(b, And)?;
                (i64::from(width(kind) - 1) & !mask == 0).then(|| self.binary(binary, a, count))
            }
            _ => None,
        }
    }

    fn fold_sum(&mut self, a: Value, b: Value) -> Option<Value> {
        if let Some(negated) = self.operand(b, Unary::Neg) {
            return Some(self.binary(Sub, a, negated));
        }
        self.operands(a, Sub).filter(|&(_, subtracted)| subtracted == b).map(|(whole, _)| whole)
    }

    fn fold_difference(&mut self, kind: Kind, a: Value, b: Value) -> Option<Value> {
        let ((left, left_constant), (right, right_constant)) = (self.split_sum(a), self.split_sum(b));
        if left == right {
            return Some(self.integer(kind, left_constant.wrapping_sub(right_constant)));
        }
        match self.operands(a, Add)? {
            (x, y) if x == b => Some(y),
            (x, y) => (y == b).then_some(x),
        }
    }

    fn fold_rotation(&mut self, kind: Kind, a: Value, b: Value) -> Option<Value> {
        let ((value, left), (other, right)) = (self.operands(a, Shl)?, self.operands(b, Ushr)?);
        let is_turn = |count: i64| count % i64::from(width(kind)) == 0;
        let negates = |x: Value, y: Value| {
            let from_turn = |(whole, part)| part == y && self.graph.integer(whole).is_some_and(is_turn);
            self.operand(x, Unary::Neg) == Some(y) || self.operands(x, Sub).is_some_and(from_turn)
        };
        let complement = match (self.graph.integer(left), self.graph.integer(right)) {
            (Some(left), Some(right)) => is_turn(left + right),
            _ => negates(left, right) || negates(right, left),
        };
        (value == other && complement).then(|| self.binary(RotateLeft, value, left))
    }

    pub(super) fn fold_compare(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        match self.test(condition, a, b) {
            Test::Known(holds) => Some(self.int(holds.into())),
            Test::Open(Condition::Ne, flag, zero)
                if self.graph.constant(zero) == Some(ir::Constant::Int(0))
                    && Range::BOOLEAN.contains(self.range(flag)) =>
            {
                Some(flag)
            }
            Test::Open(simpler, x, y) => {
                ((simpler, x, y) != (condition, a, b)).then(|| self.compare(simpler, x, y))
            }
        }
    }

    pub(super) fn fold_select(
        &mut self,
        condition: Condition,
        [a, b]: [Value; 2],
        [x, y]: [Value; 2],
    ) -> Option<Value> {
        let kind = self.graph.kind(x);
        match (self.test(condition, a, b), self.graph.integer(x), self.graph.integer(y)) {
            _ if x == y => Some(x),
            (Test::Known(holds), ..) => Some(if holds { x } else { y }),
            (_, Some(1), Some(0)) if kind == Kind::Int => Some(self.compare(condition, a, b)),
            (_, Some(0), Some(1)) if kind == Kind::Int => {
                Some(self.compare(condition.negated(self.graph.kind(a)), a, b))
            }
            (Test::Open(simpler, c, d), ..) => ((simpler, c, d) != (condition, a, b))
                .then(|| self.add(Op::Select(simpler), kind, &[c, d, x, y])),
        }
    }
}
