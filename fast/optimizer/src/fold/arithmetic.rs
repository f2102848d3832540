//! Simplifies arithmetic: constants, floats and comparisons here, and integers by the rewrite rules.

use ir::Binary::{self, *};
use ir::{Condition, Kind, Op, Storage, Unary, Value};

use super::rules::Operator;
use super::{Folder, Range, Test, evaluate};

impl Folder<'_> {
    pub(super) fn fold_unary(&mut self, unary: Unary, kind: Kind, input: Value) -> Option<Value> {
        if let Some(constant) = self.graph.constant(input) {
            return evaluate::unary(unary, kind, constant).map(|result| self.constant(result));
        }
        match (unary, self.graph.kind(input), kind) {
            (Unary::Convert, Kind::Int, Kind::Long) => self.rewrite(Operator::Widen, kind, &[input]),
            (Unary::Convert, Kind::Long, Kind::Int) => self.rewrite(Operator::Narrow, kind, &[input]),
            (Unary::Convert, from, _) => {
                let int =
                    self.operand(input, unary).filter(|&source| self.graph.kind(source) == Kind::Int)?;
                // A long or a double holds every int.
                (from != Kind::Float)
                    .then(|| if kind == Kind::Int { int } else { self.unary(unary, kind, int) })
            }
            (Unary::Reinterpret, ..) | (Unary::Neg, _, Kind::Float | Kind::Double) => {
                self.operand(input, unary)
            }
            _ => self.rewrite(Operator::Unary(unary), kind, &[input]),
        }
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
            _ => self
                .rewrite(Operator::Binary(binary), kind, &[a, b])
                .or_else(|| self.fold_by_facts(binary, kind, a, b)),
        }
    }

    fn fold_by_facts(&mut self, binary: Binary, kind: Kind, a: Value, b: Value) -> Option<Value> {
        match (binary, self.graph.integer(b)?, self.graph[a].op, self.graph.inputs(a)) {
            (Add, ..) => None,
            (Xor, 1, Op::Compare(condition), &[x, y]) => {
                Some(self.compare(condition.negated(self.graph.kind(x)), x, y))
            }
            (_, constant, ..) => {
                let only = self.range(a).apply(binary, Range::only(constant), kind)?.single()?;
                Some(self.integer(kind, only))
            }
        }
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
