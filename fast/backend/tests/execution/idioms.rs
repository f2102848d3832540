//! The shapes that instruction selection looks for, which chance alone would seldom make.

use abi::Kind::{self, *};
use ir::Condition;

use crate::generate::Generator;

fn integer(kind: Kind, bits: i64) -> String {
    if kind == Int { (bits as i32).to_string() } else { format!("{bits}L") }
}

impl Generator {
    /// A run of ones, which may wrap around.
    fn mask(&mut self, kind: Kind) -> i64 {
        let bits = if kind == Int { 32 } else { 64 };
        let (any, start) = (1 + self.below(bits - 1), self.below(bits));
        let (length, start) = (self.pick(&[any, any, 8, 16]), self.pick(&[start, 0, 8]) as u32);
        let ones = u64::MAX >> (64 - length);
        if kind == Int { (ones as u32).rotate_left(start).into() } else { ones.rotate_left(start) as i64 }
    }

    fn chain(&mut self, kind: Kind, length: usize) -> String {
        let inner = match self.below(4) {
            _ if length > 1 => self.chain(kind, length - 1),
            0 if kind == Long => format!("Convert ({})", self.operand(Int)),
            0 => format!("Convert ({})", self.operand(Long)),
            1 => {
                let (access, address) = self.location(kind, false);
                format!("Load {access} ({address})")
            }
            _ => format!("Neg ({})", self.variable(kind)),
        };
        let (inner, count) = (self.temporary(kind, inner), self.below(70));
        match self.pick(&["And", "And", "And", "Shl", "Shl", "Shr", "Ushr", "RotateLeft"]) {
            "And" => format!("And ({inner} {})", integer(kind, self.mask(kind))),
            shift => format!("{shift} ({inner} {})", self.pick(&[count, count, 8, 16])),
        }
    }

    pub fn idiom(&mut self, kind: Kind) -> String {
        let (length, ones, logic) = (1 + self.below(3), integer(kind, -1), self.pick(&["And", "Or", "Xor"]));
        let pair = |this: &mut Self, op: &str, second: &str| {
            let first = this.operand(kind);
            this.temporary(kind, format!("{op} ({first} {second})"))
        };
        match self.below(8) {
            0 | 1 => {
                let (mask, count) = (self.mask(kind), self.below(64));
                let kept = !mask & self.pick(&[-1, -1, 0xffff]) | self.pick(&[0, 0, 0, 1 << 9]);
                let base = pair(self, "And", &integer(kind, kept));
                let count = self.pick(&[count, mask.trailing_zeros() as usize]);
                let shifted = pair(self, "Shl", &count.to_string());
                format!(
                    "Or ({base} {})",
                    self.temporary(kind, format!("And ({shifted} {})", integer(kind, mask)))
                )
            }
            2 => format!("{logic} ({} {})", self.operand(kind), pair(self, "Xor", &ones)),
            3 => {
                let (other, is_sum) = (self.operand(kind), self.below(2) == 0);
                let inner = pair(self, if is_sum { "Mul" } else { logic }, &other);
                if is_sum {
                    format!("Add ({inner} {})", self.variable(kind))
                } else {
                    format!("Xor ({inner} {ones})")
                }
            }
            _ => self.chain(kind, length),
        }
    }

    /// A branch on a fresh value, and then more tests of the same operands.
    pub fn repeated_tests(&mut self) {
        let kind = self.pick(&[Int, Long]);
        let op = self.pick(&["Add", "Sub", "And"]);
        let (other, zero) = (self.variable(kind), integer(kind, 0));
        let (constant, half) = (self.constant(kind), integer(kind, 0x8000));
        let b = self.pick(&[&zero, &zero, &other, &constant, &half]).clone();
        let node = if self.below(2) == 0 {
            self.chain(kind, 1)
        } else {
            format!("{op} ({} {other})", self.variable(kind))
        };
        let a = self.temporary(kind, node);
        let ([taken, not_taken, merge], frequency) = ([(); 3].map(|()| self.new_block()), self.frequency);
        let condition = self.pick(&Condition::ALL);
        self.line(format!("Branch {condition:?} ({a} {b}) -> b{taken} b{not_taken}"));
        let results = [taken, not_taken].map(|block| {
            self.enter(block, frequency / 2.0);
            let mut sum = "0".to_owned();
            for bit in 0..self.below(8) {
                let (condition, fresh) = (self.pick(&Condition::ALL), self.operand(kind));
                let [x, y] = self.pick(&[[&a, &b], [&b, &a], [&a, &fresh]]);
                let chosen = self.temporary(Int, format!("Select {condition:?} ({x} {y} {} 0)", 1 << bit));
                sum = self.temporary(Int, format!("Add ({sum} {chosen})"));
            }
            self.line(format!("Jump -> b{merge}"));
            sum
        });
        self.enter(merge, frequency);
        self.define(Int, format!("Phi ({})", results.join(" ")));
    }

    /// A loop as strength reduction leaves it.
    pub fn stepping_loop(&mut self) {
        let (storage, kind, start, size) = self.pick(&[
            ("Reference", Reference, 16, 4),
            ("F64", Double, 40, 8),
            ("F32", Float, 56, 4),
            ("I64", Long, 128, 8),
            ("I32", Int, 128, 4),
            ("I16", Int, 128, 2),
            ("U16", Int, 128, 2),
            ("I8", Int, 128, 1),
        ]);
        let (step, trips) = if start < 128 { (size, 2) } else { (self.pick(&[size, -size, 3 * size, 7]), 5) };
        let (object, first, tests) =
            (self.variable(Reference), self.variable(kind), 1 + self.below(trips + 1));
        let address = self.temporary(Long, format!("Address {storage} Unknown {} ({object})", start - step));
        let ([header, latch, exit], frequency) = ([(); 3].map(|()| self.new_block()), self.frequency);
        self.line(format!("Jump -> b{header}"));
        self.enter(header, frequency * 10.0);
        let [left, stepped, carried] = [(); 3].map(|()| self.name());
        let count = self.temporary(Long, format!("Phi ({tests}L {left})"));
        let pointer = self.temporary(Long, format!("Phi ({address} {stepped})"));
        let result = self.temporary(kind, format!("Phi ({first} {carried})"));
        self.line(format!("{left} Long = Add ({count} -1L)"));
        self.line(format!("Branch Ne ({left} 0L) -> b{latch} b{exit}"));
        self.enter(latch, frequency * 9.0);
        self.line(format!("{stepped} Long = Add ({pointer} {step}L)"));
        if kind != Reference && self.below(2) == 0 {
            self.line(format!("Store {storage} Unknown 0 ({stepped} {result})"));
        }
        let loaded = self.temporary(kind, format!("Load {storage} Unknown 0 ({stepped})"));
        let node = if kind == Reference {
            format!("Select Eq (v1 0 {result} {loaded})")
        } else {
            format!("Add ({result} {loaded})")
        };
        self.line(format!("{carried} {kind:?} = {node}"));
        self.line(format!("Jump -> b{header}"));
        self.enter(exit, frequency);
        self.values.push((result, kind));
    }
}
