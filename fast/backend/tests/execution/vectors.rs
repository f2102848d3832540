//! Random vector loops, and what their operations mean.

use abi::Kind::{Double, Float, Int, Long};
use ir::{Binary, Condition, Lanewise, Mapping, Storage, Unary, VectorUnit};

use crate::evaluate::{binary, holds, unary};
use crate::generate::Generator;

/// Loads stay below this offset, and stores above it.
const STORED_FROM: usize = 2560;

pub fn combine(op: Lanewise, lane_shift: u8, a: u64, b: u64) -> u64 {
    use Lanewise::*;
    let (integer, floating, mask) =
        if lane_shift == 3 { (Long, Double, u64::MAX) } else { (Int, Float, 0xffff_ffff) };
    let (a, b) = (a & mask, b & mask);
    let test = |condition, kind| if holds(condition, kind, a, b) { mask } else { 0 };
    let (scalar, kind) = match op {
        Min | Max => return if holds(Condition::Lt, integer, a, b) == (op == Min) { a } else { b },
        Equal => return test(Condition::Eq, integer),
        Less => return test(Condition::Lt, integer),
        FloatEqual => return test(Condition::Eq, floating),
        FloatLess => return test(Condition::Lt, floating),
        FloatLessOrEqual => return test(Condition::Le, floating),
        Add => (Binary::Add, integer),
        Sub => (Binary::Sub, integer),
        Mul => (Binary::Mul, integer),
        And => (Binary::And, integer),
        Or => (Binary::Or, integer),
        Xor => (Binary::Xor, integer),
        Shl => (Binary::Shl, integer),
        Shr => (Binary::Shr, integer),
        Ushr => (Binary::Ushr, integer),
        RotateLeft => (Binary::RotateLeft, integer),
        FloatAdd => (Binary::Add, floating),
        FloatSub => (Binary::Sub, floating),
        FloatMul => (Binary::Mul, floating),
        FloatDiv => (Binary::Div, floating),
    };
    binary(scalar, kind, a, b)
}

pub fn map(op: Mapping, lane_shift: u8, a: u64) -> u64 {
    let (integer, floating) = if lane_shift == 3 { (Long, Double) } else { (Int, Float) };
    match op {
        Mapping::Sqrt => unary(Unary::Sqrt, floating, floating, a),
        Mapping::Floor => unary(Unary::Floor, floating, floating, a),
        Mapping::Ceil => unary(Unary::Ceil, floating, floating, a),
        Mapping::Rint => unary(Unary::Rint, floating, floating, a),
        Mapping::ToFloating => unary(Unary::Convert, integer, floating, a),
        Mapping::ToInteger => unary(Unary::Convert, floating, integer, a),
        Mapping::FloatToDouble => unary(Unary::Convert, Float, Double, a),
        Mapping::DoubleToFloat => unary(Unary::Convert, Double, Float, a),
    }
}

struct Body {
    lane_shift: u8,
    steps: Vec<String>,
    inputs: Vec<String>,
}

impl Body {
    fn push(&mut self, step: String) -> usize {
        self.steps.push(format!("{{{step}}}"));
        self.steps.len() - 1
    }

    fn splat(&mut self, value: String) -> usize {
        self.inputs.push(value);
        self.push(format!("Splat {}", self.inputs.len() - 1))
    }

    fn with(&mut self, op: Lanewise, a: usize, bits: i64) -> usize {
        let b = self.push(format!("Constant {bits}"));
        self.push(format!("{op:?} {a} {b}"))
    }

    fn with_real(&mut self, op: Lanewise, a: usize, real: f32) -> usize {
        let b = self.splat(format!("{real}{}", if self.lane_shift == 3 { 'd' } else { 'f' }));
        self.push(format!("{op:?} {a} {b}"))
    }

    /// Between 1 and 2, with either sign, in the low `1 << size_shift` bytes.
    fn moderate(&mut self, a: usize, size_shift: u8) -> usize {
        let one = if size_shift == 3 { 1f64.to_bits() as i64 } else { 1f32.to_bits().into() };
        let below_two = self.with(Lanewise::And, a, !(1 << ((8 << size_shift) - 2)));
        self.with(Lanewise::Or, below_two, one)
    }
}

impl Generator {
    pub fn vector_loop(&mut self, unit: VectorUnit) {
        let (lane_shift, bytes) = (self.pick(&[0, 1, 2, 2, 3, 3]), self.pick(unit.sizes()));
        let lanes = (bytes >> lane_shift) as usize;
        let rest = if unit.has_masks() && self.below(4) != 0 { self.below(lanes) } else { 0 };
        let (start, vectors, skew) = (self.below(2), self.pick(&[0, 1, 2, 5, 32, 35]), self.variable(Int));
        let mut inputs = vec![start.to_string(), (start + vectors * lanes + rest).to_string()];
        inputs.extend([(); 2].map(|()| self.variable(abi::Kind::Reference)));
        inputs.push(self.temporary(Int, format!("And ({skew} 3)")));
        let mut body = Body { lane_shift, steps: Vec::new(), inputs };
        let storages = [Storage::I8, Storage::U8, Storage::I16, Storage::U16, Storage::I32, Storage::I64];
        let storages = &storages[..[2, 4, 5, 6][usize::from(lane_shift)]];
        let [a, b] = [(); 2].map(|()| {
            let storage = self.pick(storages);
            let (offset, array) = (64 + (self.below(4) << storage.size_shift()), 2 + self.below(2));
            body.push(format!("Load {storage:?} {offset:+} {array} {}", self.pick(&["", "4"])))
        });
        let mapped = if self.below(3) == 0 { self.mapping(unit, &mut body, a) } else { None };
        let (value, valid_shift) =
            mapped.unwrap_or_else(|| (self.combination(unit, &mut body, a, b), lane_shift));
        let storable =
            storages.iter().filter(|it| unit.can_store(**it, lane_shift) && it.size_shift() <= valid_shift);
        let storable: Vec<_> = storable.collect();
        let storage = if self.below(2) == 0 { self.pick(&storable) } else { storable[storable.len() - 1] };
        body.push(format!("Store {value} {storage:?} +{STORED_FROM} 3"));

        let kind = if valid_shift == 3 && self.below(4) != 0 { Long } else { Int };
        let (op, start) = {
            use Lanewise::*;
            self.pick(&[(Add, 0), (Xor, 0), (Or, 0), (And, -1), (Min, 5), (Max, -5)])
        };
        let reduces = lane_shift >= 2 && valid_shift == lane_shift && unit.can_combine(op, lane_shift);
        if reduces {
            let start = body.push(format!("Constant {start}"));
            body.push(format!("Reduce {op:?} {value} {start}"));
        }
        let node =
            format!("VectorLoop {bytes} {lane_shift} {} ({})", body.steps.join(" "), body.inputs.join(" "));
        if reduces { self.define(kind, node) } else { drop(self.temporary(kind, node)) }
    }

    /// No NaN is made, since its bits are left open.
    fn combination(&mut self, unit: VectorUnit, body: &mut Body, a: usize, b: usize) -> usize {
        use Lanewise::*;
        let lane_shift = body.lane_shift;
        let families: [&[_]; 4] = [
            &[Add, Sub, And, Or, Xor, Mul],
            &[Min, Max, Equal, Less, FloatEqual, FloatLess, FloatLessOrEqual],
            &[Shr, Shl, Ushr, RotateLeft],
            &[FloatAdd, FloatSub, FloatMul, FloatDiv],
        ];
        let ops: Vec<_> =
            families.concat().into_iter().filter(|&op| unit.can_combine(op, lane_shift)).collect();
        let op = self.pick(&ops);
        if families[3].contains(&op) {
            let a = body.moderate(a, lane_shift);
            return body.with_real(op, a, -0.3);
        }
        let b = match self.below(4) {
            _ if families[2].contains(&op) => body.with(And, b, (8 << lane_shift) - 1),
            0 => {
                let kind = self.pick(&[Int, Long]);
                body.splat(self.variable(kind))
            }
            // Half of these lanes equal the first operand's.
            1 => {
                let bit = body.with(And, b, 1);
                body.push(format!("Xor {a} {bit}"))
            }
            _ => b,
        };
        body.push(format!("{op:?} {a} {b}"))
    }

    /// The step, and the logarithm of how many bytes of its lanes are defined.
    fn mapping(&mut self, unit: VectorUnit, body: &mut Body, a: usize) -> Option<(usize, u8)> {
        use Mapping::*;
        let lane_shift = body.lane_shift;
        let op = self.pick(&[Sqrt, Floor, Ceil, Rint, ToFloating, ToInteger, FloatToDouble, DoubleToFloat]);
        unit.can_map(op, lane_shift).then_some(())?;
        let operand = match op {
            ToFloating => a,
            FloatToDouble => body.moderate(a, 2),
            _ => {
                let real = body.moderate(a, lane_shift);
                if op == Sqrt {
                    body.push(format!("FloatMul {real} {real}"))
                } else {
                    body.with_real(Lanewise::FloatMul, real, 1000.5)
                }
            }
        };
        Some((body.push(format!("{op:?} {operand}")), if op == DoubleToFloat { 2 } else { lane_shift }))
    }
}
