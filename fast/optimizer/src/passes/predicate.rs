//! Replaces the range checks of a counted loop by tests of the first and the last index, before the loop.
//!
//! Those are computed as longs, so they are exact. An int index whose exact value lies in the array has
//! that value, whatever wrapped around on the way. A long counter or index takes the longer tests of a [`Course`].

use ir::Condition::*;
use ir::{Binary, Constant, Kind, Op, Unary, Value};

use super::hoist::Motion;
use super::loops::{Counter, Induction};
use super::progression::Course;

const DEEPEST_INDEX: u32 = 4;

/// How an index follows the counter.
#[derive(Clone, Copy)]
enum Slope {
    Constant(i64),
    /// The counter is multiplied by an invariant of unknown sign.
    Unknown,
}

pub struct Predication<'m, 'a, 'f> {
    motion: &'m mut Motion<'a, 'f>,
    counter: Counter,
}

impl<'m, 'a, 'f> Predication<'m, 'a, 'f> {
    pub fn run(motion: &'m mut Motion<'a, 'f>) -> bool {
        let mut counters = motion.shape.counters(motion.folder, motion.cfg);
        counters.retain(|counter| counter.slack().is_some() && motion.is_invariant(counter.limit));
        let Some(counter) = counters.into_iter().min_by_key(|counter| !counter.is_int(&motion.folder.graph))
        else {
            return false;
        };
        let mut this = Self { motion, counter };
        let (mut has_passed_test, mut changed) = (false, false);
        for block in this.motion.shape.spine(this.motion.cfg) {
            for node in this.motion.folder.graph[block].nodes.clone() {
                has_passed_test |= node == counter.test;
                if node != counter.test && this.move_range_check(node, has_passed_test) {
                    this.motion.folder.graph.blocks[block].nodes.retain(|&other| other != node);
                    changed = true;
                }
            }
        }
        changed
    }

    fn move_range_check(&mut self, node: Value, has_passed_test: bool) -> bool {
        let (folder, counter) = (&mut *self.motion.folder, self.counter);
        let (index, length) = match (folder.graph[node].op, folder.graph.inputs(node)) {
            (Op::Guard(Ge, _), &[index, zero]) if folder.graph.constant(zero) == Some(Constant::Long(0)) => {
                (index, folder.long(i64::MAX))
            }
            (Op::Guard(ULt, _), &[index, length]) | (Op::Guard(UGt, _), &[length, index]) => (index, length),
            _ => return false,
        };
        let graph = &self.motion.folder.graph;
        if !self.motion.is_invariant(length) {
            false
        } else if counter.is_int(graph) && graph.kind(length) == Kind::Int {
            self.slope(index, DEEPEST_INDEX).is_some_and(|slope| {
                self.motion.require_no_wrapping(counter)
                    && self.require_in_range(index, length, slope, has_passed_test)
            })
        } else {
            self.motion.is_linear(index)
                && Course { motion: self.motion, counter, has_passed_test }
                    .require_in_range(index, length)
                    .is_some()
        }
    }

    /// Another counter of the loop, and its steps for each 1 that the main one moves.
    fn follower(&self, value: Value) -> Option<(Induction, i64)> {
        let (other, stride) =
            (self.motion.shape.induction(self.motion.folder, value)?, self.counter.induction.stride);
        (other.stride % stride == 0).then_some((other, other.stride / stride))
    }

    /// `None` unless the value is linear in the counter, and so small that longs hold it.
    fn slope(&self, value: Value, depth: u32) -> Option<Slope> {
        if self.motion.is_invariant(value) {
            return Some(Slope::Constant(0));
        }
        if let Some((_, ratio)) = self.follower(value) {
            return Some(Slope::Constant(ratio));
        }
        let graph = &self.motion.folder.graph;
        let (Op::Binary(binary), &[a, b]) = (graph[value].op, graph.inputs(value)) else { return None };
        let phi = self.counter.induction.phi;
        let of = |operand| self.slope(operand, depth.checked_sub(1)?);
        let scaled = |factor: i64| match of(a)? {
            Slope::Constant(slope) if factor.abs() <= 64 => Some(Slope::Constant(slope * factor)),
            _ => None,
        };
        match (binary, graph.integer(b)) {
            (Binary::Add | Binary::Sub, _) => match (of(a)?, of(b)?) {
                (Slope::Constant(a), Slope::Constant(b)) => {
                    Some(Slope::Constant(if binary == Binary::Add { a + b } else { a - b }))
                }
                (Slope::Unknown, Slope::Unknown) => None,
                _ => Some(Slope::Unknown),
            },
            (Binary::Mul, Some(factor)) if a == phi => Some(Slope::Constant(factor)),
            (Binary::Mul, Some(factor)) => scaled(factor),
            (Binary::Shl, Some(count @ 0..31)) if a == phi => Some(Slope::Constant(1 << count)),
            (Binary::Shl, Some(count @ 0..31)) => scaled(1 << count),
            (Binary::Mul, None) => [(a, b), (b, a)]
                .iter()
                .any(|&(a, b)| a == phi && self.motion.is_invariant(b))
                .then_some(Slope::Unknown),
            _ => None,
        }
        .filter(|slope| !matches!(slope, Slope::Constant(slope) if slope.abs() > 1 << 20))
    }

    fn wide(&mut self, int: Value, addend: i64) -> Value {
        let long = self.motion.folder.unary(Unary::Convert, Kind::Long, int);
        self.motion.folder.binary_with(Binary::Add, long, addend)
    }

    /// The exact value of an index with a slope, when the counter is `at`.
    fn evaluate(&mut self, value: Value, at: Value) -> Value {
        if value == self.counter.induction.phi {
            return at;
        }
        if self.motion.is_invariant(value) {
            return self.wide(value, 0);
        }
        if let Some((other, ratio)) = self.follower(value) {
            let (start, other_start) =
                (self.wide(self.counter.induction.start, 0), self.wide(other.start, 0));
            let distance = self.motion.folder.binary(Binary::Sub, at, start);
            let steps = self.motion.folder.binary_with(Binary::Mul, distance, ratio);
            return self.motion.folder.binary(Binary::Add, other_start, steps);
        }
        let graph = &self.motion.folder.graph;
        let (Op::Binary(binary), &[a, b]) = (graph[value].op, graph.inputs(value)) else {
            unreachable!("only sums and products have a slope")
        };
        let (a, b) = (self.evaluate(a, at), if binary.is_shift() { b } else { self.evaluate(b, at) });
        self.motion.folder.binary(binary, a, b)
    }

    fn require_in_range(&mut self, index: Value, length: Value, slope: Slope, has_passed_test: bool) -> bool {
        let Counter { induction: Induction { start, stride, .. }, addend, limit, .. } = self.counter;
        // Before the test, the counter can be one step beyond the last value that passed it.
        let beyond = if has_passed_test { 0 } else { stride };
        let first = self.wide(start, 0);
        let furthest = self.wide(limit, self.counter.slack().unwrap_or(0) - addend);
        let furthest = self.last_reached(first, furthest);
        let last = self.motion.folder.binary_with(Binary::Add, furthest, beyond);
        let (first, last) = (self.evaluate(index, first), self.evaluate(index, last));
        let (zero, int_zero, end) =
            (self.motion.folder.long(0), self.motion.folder.int(0), self.wide(length, 0));
        self.motion.require(Ge, length, int_zero)
            && match slope {
                // These two tests also pass for most loops that end at once.
                Slope::Constant(slope) if has_passed_test => {
                    let (low, high) = if slope * stride >= 0 { (first, last) } else { (last, first) };
                    self.motion.require(Ge, low, zero) && self.motion.require(Lt, high, end)
                }
                _ => self.motion.require(ULt, first, end) && self.motion.require(ULt, last, end),
            }
    }

    /// The last value up to `furthest` that steps from `first` reach.
    fn last_reached(&mut self, first: Value, furthest: Value) -> Value {
        let (stride, folder) = (self.counter.induction.stride, &mut *self.motion.folder);
        if stride.abs() == 1 {
            return furthest;
        }
        let (from, to) = if stride > 0 { (first, furthest) } else { (furthest, first) };
        let distance = folder.binary(Binary::Sub, to, from);
        // The added stride rounds down the distance of a loop that ends at once, too.
        let padded = folder.binary_with(Binary::Add, distance, stride.abs());
        let excess = folder.binary_with(Binary::Rem, padded, stride.abs());
        folder.binary(if stride > 0 { Binary::Sub } else { Binary::Add }, furthest, excess)
    }
}
