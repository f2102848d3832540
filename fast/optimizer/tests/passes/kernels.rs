//! Loops over the elements of arrays, most of which can be vectorized.

use abi::BasicType;
use ir::Binary::*;
use ir::Kind::{Int, Long};
use ir::{Access, Condition, Kind, Op, Unary, Value};

use crate::generate::Generator;

impl Generator {
    pub fn kernel(&mut self) {
        let (start, margin, length) =
            (self.constant(Int, 2), self.constant(Int, 5), self.array_and_length().1);
        let (limit, test) = (self.value(Op::Binary(Sub), Int, &[length, margin]), self.random.below(5));
        let condition = [Condition::Le, Condition::Ne].get(test).copied().unwrap_or(Condition::Lt);
        let (stores, sum) = (self.random.below(3), self.random.pick(&[0, 3]));
        self.loop_with((condition, 1), [start, limit], true, |this| {
            for _ in 0..stores {
                let (value, (access, [array, index])) = (this.lane(Int, 2), this.element());
                this.effect(Op::Store { access, barrier: false }, &[array, index, value]);
            }
            if stores == 0 || this.random.below(2) == 0 {
                this.variables[sum] = this.accumulate(this.variables[sum]);
            }
        });
    }

    /// Some are reached by their offsets, as a memory segment's are.
    fn element(&mut self) -> (Access, [Value; 2]) {
        let skew = match self.random.pick(&[0, 0, 0, 0, 1, -1, 2, 3]) {
            3 => {
                let mask = self.constant(Int, 3);
                self.value(Op::Binary(And), Int, &[self.variables[1], mask])
            }
            skew => self.constant(Int, skew),
        };
        let index = self.value(Op::Binary(Add), Int, &[self.variables[self.variables.len() - 1], skew]);
        let (array, length) = self.array_and_length();
        self.guard(Condition::ULt, index, length);
        let access = Access::element(BasicType::Int);
        if self.random.below(12) != 0 {
            return (access, [array, index]);
        }
        let scaled = [self.value(Op::Unary(Unary::Convert), Long, &[index]), self.constant(Int, 2)];
        let terms = [self.value(Op::Binary(Shl), Long, &scaled), self.constant(Long, access.offset)];
        (Access { scale: Some(0), offset: 0, ..access }, [array, self.value(Op::Binary(Add), Long, &terms)])
    }

    /// Mostly a reduction, and sometimes only nearly one.
    fn accumulate(&mut self, sum: Value) -> Value {
        let (kind, binary) = (self.graph.kind(sum), self.random.pick(&[Add, Add, Sub, And, Or, Xor, Mul]));
        let (term, condition) = (self.lane(kind, 1), self.random.pick(&Condition::ALL));
        let operands = if self.random.below(4) == 0 { [term, sum] } else { [sum, term] };
        let next = self.value(Op::Binary(binary), kind, &operands);
        match self.random.below(8) {
            0 | 1 => self.value(Op::Select(condition), kind, &[operands, [sum, term]].concat()),
            2 => {
                let [a, b] = [self.lane(kind, 0), self.random.pick(&[term, term, term, sum])];
                self.value(Op::Select(condition), kind, &[a, b, next, sum])
            }
            3 => self.accumulate(next),
            _ => next,
        }
    }

    fn lane(&mut self, kind: Kind, depth: u32) -> Value {
        let next = depth.saturating_sub(1);
        match (self.random.below(if depth == 0 { 5 } else { 16 }), kind) {
            (0, _) => {
                let value = self.random.int();
                self.constant(kind, value)
            }
            (1, _) => self.variables[if kind == Int { self.random.below(3) } else { 3 }],
            (2..=4, Int) => {
                let (access, address) = self.element();
                self.value(Op::Load(access), Int, &address)
            }
            (2..=6, _) => {
                let other = self.lane(if kind == Int { Long } else { Int }, depth - u32::from(depth > 1));
                self.value(Op::Unary(Unary::Convert), kind, &[other])
            }
            (7, _) => {
                let (input, unary) = (self.lane(kind, next), self.random.pick(&[Unary::Neg, Unary::ToByte]));
                self.value(Op::Unary(if kind == Int { unary } else { Unary::Neg }), kind, &[input])
            }
            (choice @ (8 | 9), _) => {
                let (condition, tested) = (self.random.pick(&Condition::ALL), self.random.pick(&[kind, Int]));
                let inputs = [(tested, next), (tested, 0), (kind, 0), (kind, 0)]
                    .map(|(kind, depth)| self.lane(kind, depth));
                if (choice, kind) == (8, Int) {
                    self.value(Op::Compare(condition), Int, &inputs[..2])
                } else {
                    self.value(Op::Select(condition), kind, &inputs)
                }
            }
            _ => {
                let binary = self.random.pick(&[Add, Sub, Mul, And, Or, Xor, Shl, Shr, Ushr, RotateLeft]);
                let inputs =
                    [self.lane(kind, next), self.lane(if binary.is_shift() { Int } else { kind }, 0)];
                self.value(Op::Binary(binary), kind, &inputs)
            }
        }
    }
}
