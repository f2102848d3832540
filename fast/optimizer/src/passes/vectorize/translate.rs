//! Turns the nodes of a loop into the steps of a vector loop.
//!
//! All lanes have one width. A lane and its value agree in the low bits that both have, which is all that most integer
//! operations need. The others ask for an *exact* lane, which is the value, extended.

use ir::Condition::{self, *};
use ir::Lanewise::*;
use ir::{
    Access, Alias, Binary, Constant, Graph, Kind, Lanewise, Mapping, Op, Order, Step, Stream, Unary, Value,
};
use rustc_hash::FxHashMap;

use super::reduction::{Reduction, neutral};
use super::{Candidate, Plan, kind_shift};
use crate::fold::Folder;

/// The one operation that a node is, with its operands.
pub fn lanewise(graph: &Graph, node: Value) -> Option<(Lanewise, Value, Value)> {
    let is_floating = graph[node].kind?.is_floating();
    match (graph[node].op, graph.inputs(node)) {
        (Op::Binary(binary), &[a, b]) => {
            let op = match (binary, is_floating) {
                (Binary::Add, true) => FloatAdd,
                (Binary::Sub, true) => FloatSub,
                (Binary::Mul, true) => FloatMul,
                (Binary::Div, true) => FloatDiv,
                (Binary::Add, _) => Add,
                (Binary::Sub, _) => Sub,
                (Binary::Mul, _) => Mul,
                (Binary::And, _) => And,
                (Binary::Or, _) => Or,
                (Binary::Xor, _) => Xor,
                (Binary::Shl, _) => Shl,
                (Binary::Shr, _) => Shr,
                (Binary::Ushr, _) => Ushr,
                (Binary::RotateLeft, _) => RotateLeft,
                _ => return None,
            };
            Some((op, a, b))
        }
        (Op::Select(condition @ (Lt | Le | Gt | Ge)), &[a, b, x, y])
            if (a, b) == (x, y) || (a, b) == (y, x) =>
        {
            Some((if matches!(condition, Lt | Le) == (a == x) { Min } else { Max }, a, b))
        }
        _ => None,
    }
}

/// The lanes of `step` are all ones where a condition holds, or if `is_inverted` where it does not.
#[derive(Clone, Copy)]
struct Mask {
    step: u8,
    is_inverted: bool,
}

pub struct Translation<'a, 'f> {
    folder: &'a Folder<'f>,
    graph: &'a Graph,
    is_invariant: &'a dyn Fn(Value) -> bool,
    lane_shift: u8,
    plan: Plan,
    steps: FxHashMap<Value, u8>,
}

impl<'a, 'f> Translation<'a, 'f> {
    pub fn new(folder: &'a Folder<'f>, is_invariant: &'a dyn Fn(Value) -> bool, plan: Plan) -> Self {
        let (graph, lane_shift) = (&folder.graph, plan.body.lane_shift);
        Self { folder, graph, is_invariant, lane_shift, plan, steps: FxHashMap::default() }
    }

    pub fn run(mut self) -> Option<Plan> {
        let (Candidate { shape, reduction, .. }, graph) = (self.plan.candidate, self.graph);
        for &node in graph[shape.latch].body() {
            match graph[node].op {
                Op::Load(access) => {
                    let stream = self.stream(node, access, false)?;
                    let step = self.push(Step::Load(stream))?;
                    self.steps.insert(node, step);
                }
                Op::Store { access, .. } if self.plan.unit.can_store(access.storage, self.lane_shift) => {
                    let step =
                        Step::Store(self.stream(node, access, true)?, self.step(graph.inputs(node)[2])?);
                    self.push(step)?;
                }
                // The old loop follows, and keeps the object alive until then.
                Op::KeepAlive if (self.is_invariant)(graph.inputs(node)[0]) => {}
                op if op.is_pure() => {}
                _ => return None,
            }
        }
        // Only now is the phi known, so no store has used it.
        if let Some(Reduction { phi, next, op }) = reduction {
            self.plan.unit.can_combine(op, self.lane_shift).then_some(())?;
            let start = self.constant(neutral(op, graph.kind(phi))?)?;
            self.steps.insert(phi, start);
            let term = if matches!(op, Min | Max) { self.exact(next) } else { self.step(next) }?;
            self.push(Step::Reduce(op, term, start))?;
        }
        Some(self.plan)
    }

    fn push(&mut self, step: Step) -> Option<u8> {
        let steps = &mut self.plan.body.steps;
        let known = steps.iter().position(|&other| other == step && step.stream().is_none());
        let position = known.unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        });
        position.try_into().ok()
    }

    fn input(&mut self, value: Value) -> u8 {
        let inputs = &mut self.plan.inputs;
        inputs.iter().position(|&input| input == value).unwrap_or_else(|| {
            inputs.push(value);
            inputs.len() - 1
        }) as u8
    }

    fn stream(&mut self, node: Value, access: Access, stores: bool) -> Option<Stream> {
        let &[array, index, ..] = self.graph.inputs(node) else { return None };
        let (size, counter) = (access.storage.size_shift(), self.plan.candidate.counter.induction.phi);
        let is_plain = access.order == Order::Plain
            && access.scale == Some(size)
            && match access.alias {
                Alias::Element(ty) => {
                    Access::element(ty).scale == Some(size) && access.offset % (1 << size) == 0
                }
                alias => alias == Alias::Native && index == counter,
            }
            && access.storage.kind() != Kind::Reference;
        let (sum, addend) = self.folder.split_sum(index);
        let skew = match self.folder.operands(sum, Binary::Add) {
            _ if sum == counter => None,
            Some((a, b)) if a == counter || b == counter => Some(if a == counter { b } else { a }),
            _ => return None,
        };
        (is_plain && (self.is_invariant)(array) && skew.is_none_or(self.is_invariant)).then_some(())?;
        let offset = access.offset + (i32::from(i16::try_from(addend).ok()?) << size);
        let stream = Stream {
            storage: access.storage,
            offset,
            array: self.input(array),
            skew: skew.map(|skew| self.input(skew)),
        };
        self.plan.streams.push((stream, access.alias, stores));
        Some(stream)
    }

    fn constant(&mut self, bits: i64) -> Option<u8> {
        self.push(Step::Constant(bits))
    }

    fn combine(&mut self, op: Lanewise, a: u8, b: u8) -> Option<u8> {
        let kind = if self.lane_shift == 3 { Kind::Long } else { Kind::Int };
        let is_neutral =
            |step: u8| neutral(op, kind).map(Step::Constant) == Some(self.plan.body.steps[usize::from(step)]);
        match (is_neutral(a), is_neutral(b)) {
            (true, _) => Some(b),
            (_, true) => Some(a),
            _ if self.plan.unit.can_combine(op, self.lane_shift) => self.push(Step::Combine(op, a, b)),
            _ => None,
        }
    }

    fn combine_with(&mut self, op: Lanewise, a: u8, bits: i64) -> Option<u8> {
        let b = self.constant(bits)?;
        self.combine(op, a, b)
    }

    fn map(&mut self, op: Mapping, a: u8) -> Option<u8> {
        self.plan.unit.can_map(op, self.lane_shift).then(|| self.push(Step::Map(op, a)))?
    }

    /// Extends the sign of a lane's low `1 << size_shift` bytes, if it has more.
    fn extend(&mut self, step: u8, size_shift: u8) -> Option<u8> {
        if self.lane_shift <= size_shift {
            return Some(step);
        }
        let sign = sign_bit(size_shift);
        let low = self.combine_with(And, step, 2 * sign - 1)?;
        let biased = self.combine_with(Xor, low, sign)?;
        self.combine_with(Sub, biased, sign)
    }

    fn step(&mut self, value: Value) -> Option<u8> {
        if let Some(&step) = self.steps.get(&value) {
            return Some(step);
        }
        let (graph, kind) = (self.graph, self.graph.kind(value));
        if kind == Kind::Reference || kind.is_floating() && self.lane_shift < kind_shift(kind) {
            return None;
        }
        let step = match (graph[value].op, graph.inputs(value)) {
            (Op::Const(Constant::Float(bits)), _) => self.constant(bits.into()),
            (Op::Const(Constant::Double(bits)), _) => self.constant(bits as i64),
            (Op::Const(_), _) => self.constant(graph.integer(value)?),
            _ if (self.is_invariant)(value) => {
                let input = self.input(value);
                self.push(Step::Splat(input))
            }
            (Op::Unary(Unary::Convert), &[input]) => self.convert(input, kind),
            (Op::Unary(unary), &[input]) => self.unary(unary, input),
            (Op::Compare(condition), &[a, b]) => {
                let (mask, one, zero) = (self.mask(condition, a, b)?, self.constant(1)?, self.constant(0)?);
                self.blend(mask, one, zero)
            }
            _ if let Some((op, a, b)) = lanewise(graph, value)
                && self.plan.unit.can_combine(op, self.lane_shift) =>
            {
                self.binary(op, a, b)
            }
            (Op::Select(condition), &[a, b, x, y]) => {
                let (mask, x, y) = (self.mask(condition, a, b)?, self.step(x)?, self.step(y)?);
                self.blend(mask, x, y)
            }
            _ => None,
        }?;
        self.steps.insert(value, step);
        Some(step)
    }

    /// For a value that is as wide as a lane.
    fn whole(&mut self, value: Value) -> Option<u8> {
        (kind_shift(self.graph.kind(value)) == self.lane_shift).then(|| self.step(value))?
    }

    fn exact(&mut self, value: Value) -> Option<u8> {
        let graph = self.graph;
        if graph.kind(value) != Kind::Int || self.lane_shift != 3 {
            return self.whole(value);
        }
        let is_extended = match (graph[value].op, graph.inputs(value)) {
            (Op::Load(_) | Op::Compare(_) | Op::Phi | Op::Binary(Binary::Shr), _) => true,
            (Op::Binary(Binary::And), &[_, mask]) if graph.integer(mask).is_some_and(|mask| mask >= 0) => {
                true
            }
            _ => (self.is_invariant)(value),
        };
        let step = self.step(value)?;
        if is_extended { Some(step) } else { self.extend(step, 2) }
    }

    fn binary(&mut self, op: Lanewise, a: Value, b: Value) -> Option<u8> {
        let width = kind_shift(self.graph.kind(a));
        let first = match op {
            Add | Sub | Mul | And | Or | Xor => self.step(a),
            Min | Max | Shr => self.exact(a),
            Shl if width < self.lane_shift => self.step(a),
            Ushr if width < self.lane_shift => {
                self.step(a).and_then(|a| self.combine_with(And, a, 0xffff_ffff))
            }
            _ => self.whole(a),
        }?;
        let greatest_count = (8 << width) - 1;
        let second = match (op, self.graph.integer(b)) {
            (Shl | Shr | Ushr | RotateLeft, Some(count)) => self.constant(count & greatest_count),
            (Shl | Shr | Ushr | RotateLeft, None) => {
                self.step(b).and_then(|count| self.combine_with(And, count, greatest_count))
            }
            (Min | Max, _) => self.exact(b),
            _ => self.step(b),
        }?;
        self.combine(op, first, second)
    }

    fn unary(&mut self, op: Unary, input: Value) -> Option<u8> {
        let kind = self.graph.kind(input);
        let (step, sign) = (self.step(input)?, sign_bit(kind_shift(kind)));
        let mapping = match op {
            Unary::Reinterpret => return Some(step),
            Unary::ToByte => return self.extend(step, 0),
            Unary::ToShort => return self.extend(step, 1),
            Unary::Neg if kind.is_floating() => return self.combine_with(Xor, step, sign),
            Unary::Neg => return self.constant(0).and_then(|zero| self.combine(Sub, zero, step)),
            Unary::Abs => return self.combine_with(And, step, !sign),
            Unary::Sqrt => Mapping::Sqrt,
            Unary::Floor => Mapping::Floor,
            Unary::Ceil => Mapping::Ceil,
            Unary::Rint => Mapping::Rint,
            _ => return None,
        };
        self.whole(input).and_then(|step| self.map(mapping, step))
    }

    fn convert(&mut self, input: Value, to: Kind) -> Option<u8> {
        let (mapping, step) = match (self.graph.kind(input), to) {
            (Kind::Int, Kind::Long) if self.lane_shift == 3 => return self.exact(input),
            (Kind::Int, Kind::Long) | (Kind::Long, Kind::Int) => return self.step(input),
            (Kind::Float, Kind::Double) => (Mapping::FloatToDouble, self.step(input)?),
            (Kind::Double, Kind::Float) => (Mapping::DoubleToFloat, self.step(input)?),
            (Kind::Int | Kind::Long, Kind::Float | Kind::Double) if kind_shift(to) == self.lane_shift => {
                (Mapping::ToFloating, self.exact(input)?)
            }
            (Kind::Float, Kind::Int) | (Kind::Double, Kind::Int | Kind::Long) => {
                return self.truncate(input, to);
            }
            _ => return None,
        };
        self.map(mapping, step)
    }

    /// As Java does, it saturates, and gives 0 for NaN.
    fn truncate(&mut self, input: Value, to: Kind) -> Option<u8> {
        let (real, sign) = (self.whole(input)?, sign_bit(self.lane_shift));
        // NaN goes first, since under qemu 7 POWER's conversion lets it spoil the other lanes.
        let is_number = self.combine(FloatEqual, real, real)?;
        let real = self.combine(And, real, is_number)?;
        let limit = match self.lane_shift {
            3 => (-(i64::MIN as f64)).to_bits() as i64,
            _ => (-(i32::MIN as f32)).to_bits().into(),
        };
        let (rough, limit, greatest) = (
            self.map(Mapping::ToInteger, real)?,
            self.constant(limit)?,
            self.constant(sign.wrapping_sub(1))?,
        );
        let is_large = Mask { step: self.combine(FloatLessOrEqual, limit, real)?, is_inverted: false };
        let integer = self.blend(is_large, greatest, rough)?;
        if kind_shift(to) == self.lane_shift {
            return Some(integer);
        }
        let capped = self.combine_with(Min, integer, i32::MAX.into())?;
        self.combine_with(Max, capped, i32::MIN.into())
    }

    fn mask(&mut self, condition: Condition, a: Value, b: Value) -> Option<Mask> {
        let kind = self.graph.kind(a);
        let op = match (condition, kind.is_floating()) {
            (Eq, false) => Equal,
            (Lt | ULt, false) => Less,
            (Eq, true) => FloatEqual,
            (Lt, true) => FloatLess,
            (Le, true) => FloatLessOrEqual,
            (Gt | UGt, false) | (Gt | Ge, true) => return self.mask(condition.swapped(), b, a),
            _ => {
                return self
                    .mask(condition.negated(kind), a, b)
                    .map(|mask| Mask { is_inverted: true, ..mask });
            }
        };
        let (mut a, mut b) = (self.exact(a)?, self.exact(b)?);
        if condition == ULt {
            let sign = sign_bit(self.lane_shift);
            (a, b) = (self.combine_with(Xor, a, sign)?, self.combine_with(Xor, b, sign)?);
        }
        Some(Mask { step: self.combine(op, a, b)?, is_inverted: false })
    }

    /// `x` where the condition holds, else `y`.
    fn blend(&mut self, mask: Mask, x: u8, y: u8) -> Option<u8> {
        let (x, y) = if mask.is_inverted { (y, x) } else { (x, y) };
        let difference = self.combine(Xor, x, y)?;
        let change = self.combine(And, difference, mask.step)?;
        self.combine(Xor, y, change)
    }
}

fn sign_bit(size_shift: u8) -> i64 {
    1 << ((8 << size_shift) - 1)
}
