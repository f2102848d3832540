//! Values that change by the same amount in each iteration of a counted loop, where ints and longs are mixed.
//!
//! They are followed modulo their width, so that only widening has to be tested for overflow.

use ir::Condition::{self, *};
use ir::{Binary, Kind, Op, Unary, Value};

use super::hoist::Motion;
use super::loops::{Counter, Induction};

const DEEPEST: u32 = 8;
/// No step and no number of iterations is greater, so that their product fits a long.
const LONGEST_STEP: i64 = 1 << 27;
const MOST_ITERATIONS: i64 = 1 << 35;

/// `first + step * k` in the iteration that has `k` before it. Both are invariant, and of the value's kind.
#[derive(Clone, Copy)]
pub struct Progression {
    pub first: Value,
    pub step: Value,
}

/// The iterations that reach one point of a loop. Each method gives `None` if a test that it needs is known to fail.
pub struct Course<'m, 'a, 'f> {
    pub motion: &'m mut Motion<'a, 'f>,
    /// It has slack, and an invariant limit.
    pub counter: Counter,
    /// Whether the point comes after the counter's test. If not, one more iteration reaches it.
    pub has_passed_test: bool,
}

impl Motion<'_, '_> {
    /// Whether a [`Course`] can follow the value.
    pub fn is_linear(&self, value: Value) -> bool {
        self.is_linear_within(value, DEEPEST)
    }

    fn is_linear_within(&self, value: Value, depth: u32) -> bool {
        let graph = &self.folder.graph;
        let is_linear = |operand| depth > 0 && self.is_linear_within(operand, depth - 1);
        match (graph[value].op, graph.inputs(value)) {
            _ if graph.kind(value).is_floating() => false,
            _ if self.is_invariant(value) => true,
            (Op::Phi, _) => self.shape.induction(self.folder, value).is_some(),
            (Op::Unary(Unary::Convert), &[a]) => is_linear(a),
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => is_linear(a) && is_linear(b),
            (Op::Binary(Binary::Mul), &[a, b]) if self.is_invariant(a) => is_linear(b),
            (Op::Binary(Binary::Mul | Binary::Shl), &[a, b]) => self.is_invariant(b) && is_linear(a),
            _ => false,
        }
    }

    /// Moves a test of an address's alignment, if its steps cannot change that.
    pub fn require_aligned(&mut self, masked: Value, zero: Value) -> bool {
        let Some((address, mask @ 1..0x1000)) = self.folder.operand_and_constant(masked, Binary::And) else {
            return false;
        };
        self.folder.graph.integer(zero) == Some(0)
            && self.with_low_bits_of(address, mask.ilog2() + 1, DEEPEST).is_some_and(|first| {
                let masked = self.folder.binary_with(Binary::And, first, mask);
                self.require(Eq, masked, zero)
            })
    }

    /// An invariant whose lowest `bits` are those of `value` in every iteration.
    fn with_low_bits_of(&mut self, value: Value, bits: u32, depth: u32) -> Option<Value> {
        let graph = &self.folder.graph;
        let (kind, depth) =
            (Some(graph.kind(value)).filter(|kind| !kind.is_floating())?, depth.checked_sub(1)?);
        match (graph[value].op, graph.inputs(value)) {
            _ if bits == 0 => Some(self.folder.zero(kind)),
            _ if self.is_invariant(value) => Some(value),
            (Op::Phi, _) => {
                let Induction { start, stride, .. } = self.shape.induction(self.folder, value)?;
                (stride.trailing_zeros() >= bits).then_some(start)
            }
            (Op::Unary(Unary::Convert), &[a]) => {
                let a = self.with_low_bits_of(a, bits, depth)?;
                Some(self.folder.unary(Unary::Convert, kind, a))
            }
            (Op::Binary(binary @ (Binary::Mul | Binary::Shl)), &[a, b]) => {
                let constant = graph.integer(b)?;
                let zeros =
                    if binary == Binary::Mul { constant.trailing_zeros() } else { constant as u32 % 32 };
                let a = self.with_low_bits_of(a, bits.saturating_sub(zeros), depth)?;
                Some(self.folder.binary(binary, a, b))
            }
            (Op::Binary(binary @ (Binary::Add | Binary::Sub | Binary::Or)), &[a, b]) => {
                let (a, b) = (self.with_low_bits_of(a, bits, depth)?, self.with_low_bits_of(b, bits, depth)?);
                Some(self.folder.binary(binary, a, b))
            }
            _ => None,
        }
    }
}

impl Course<'_, '_, '_> {
    fn require(&mut self, condition: Condition, a: Value, bits: i64) -> Option<()> {
        let b = self.motion.folder.long(bits);
        self.motion.require(condition, a, b).then_some(())
    }

    fn widened(&mut self, value: Value) -> Value {
        let folder = &mut *self.motion.folder;
        if folder.graph.kind(value) == Kind::Int {
            folder.unary(Unary::Convert, Kind::Long, value)
        } else {
            value
        }
    }

    fn select(&mut self, condition: Condition, operands: [Value; 4]) -> Value {
        self.motion.folder.add(Op::Select(condition), Kind::Long, &operands)
    }

    /// How often the counter passes its test, as a long.
    pub fn passes(&mut self) -> Option<Value> {
        let Counter { induction: Induction { start, stride, .. }, addend, condition, limit, .. } =
            self.counter;
        self.motion.require_no_wrapping(self.counter).then_some(())?;
        let (start, limit) = (self.widened(start), self.widened(limit));
        let folder = &mut *self.motion.folder;
        let first = folder.binary_with(Binary::Add, start, addend);
        let furthest = folder.binary_with(Binary::Add, limit, self.counter.slack()?);
        let (from, to, before) = if stride > 0 { (first, furthest, Lt) } else { (furthest, first, Gt) };
        let (distance, zero) = (folder.binary(Binary::Sub, to, from), folder.long(0));
        let enters = if condition == Ne { before } else { condition };
        let distance = self.select(enters, [first, limit, distance, zero]);
        self.require(ULt, distance, MOST_ITERATIONS * stride.abs())?;
        let steps = self.motion.folder.binary_with(Binary::Div, distance, stride.abs());
        let passes = self.motion.folder.binary_with(Binary::Add, steps, 1);
        Some(self.select(enters, [first, limit, passes, zero]))
    }

    /// Of a value that [is linear](Motion::is_linear).
    pub fn progression(&mut self, value: Value) -> Option<Progression> {
        let (is_invariant, folder) = (self.motion.is_invariant(value), &mut *self.motion.folder);
        let kind = folder.graph.kind(value);
        let [first, step] = match (folder.graph[value].op, folder.graph.inputs(value)) {
            _ if is_invariant => [value, folder.zero(kind)],
            (Op::Phi, _) => {
                let Induction { start, stride, .. } = self.motion.shape.induction(folder, value)?;
                [start, folder.integer(kind, stride)]
            }
            (Op::Unary(_), &[a]) => {
                let Progression { first, step } = self.progression(a)?;
                if kind == Kind::Long {
                    let last = self.last(Progression { first, step })?;
                    let above_least = self.motion.folder.binary_with(Binary::Add, last, 1 << 31);
                    (a == self.counter.induction.phi)
                        .then_some(())
                        .or_else(|| self.require(ULt, above_least, 1 << 32))?;
                }
                [first, step].map(|part| self.motion.folder.unary(Unary::Convert, kind, part))
            }
            (Op::Binary(binary @ (Binary::Add | Binary::Sub)), &[a, b]) => {
                let (a, b) = (self.progression(a)?, self.progression(b)?);
                [(a.first, b.first), (a.step, b.step)].map(|(a, b)| self.motion.folder.binary(binary, a, b))
            }
            (Op::Binary(binary), &[a, b]) => {
                let (a, factor) = if self.motion.is_invariant(b) { (a, b) } else { (b, a) };
                let Progression { first, step } = self.progression(a)?;
                [first, step].map(|part| self.motion.folder.binary(binary, part, factor))
            }
            _ => unreachable!("only sums, products and conversions are linear"),
        };
        Some(Progression { first, step })
    }

    /// The value in the last iteration as a long, had no int wrapped around.
    fn last(&mut self, progression: Progression) -> Option<Value> {
        let (first, step) = (self.widened(progression.first), self.widened(progression.step));
        let above_least = self.motion.folder.binary_with(Binary::Add, step, LONGEST_STEP);
        self.require(ULt, above_least, 2 * LONGEST_STEP)?;
        let passes = self.passes()?;
        let folder = &mut *self.motion.folder;
        let steps = folder.binary_with(Binary::Add, passes, -i64::from(self.has_passed_test));
        let distance = folder.binary(Binary::Mul, steps, step);
        Some(folder.binary(Binary::Add, first, distance))
    }

    /// Tests before the loop that a linear index is always below an invariant length.
    pub fn require_in_range(&mut self, index: Value, length: Value) -> Option<()> {
        let progression = self.progression(index)?;
        let (first, last, mut end) =
            (self.widened(progression.first), self.last(progression)?, self.widened(length));
        self.require(Ge, end, 0)?;
        let mut greatest = self.select(UGt, [first, last, first, last]);
        if self.has_passed_test {
            let (passes, zero, one) =
                (self.passes()?, self.motion.folder.long(0), self.motion.folder.long(1));
            greatest = self.select(Eq, [passes, zero, zero, greatest]);
            end = self.select(Eq, [passes, zero, one, end]);
        }
        self.motion.require(ULt, greatest, end).then_some(())
    }
}
