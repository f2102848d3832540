//! Division by a constant as multiplication, after Granlund and Montgomery.

use ir::Binary::{self, *};
use ir::{Kind, Unary, Value};

use super::Folder;
use super::range::width;

impl Folder<'_> {
    /// `a / b` or `a % b` without a division, if `b` is a suitable constant. The result hides its range,
    /// so this is for the last sweep.
    pub(crate) fn expand_division(&mut self, binary: Binary, a: Value, b: Value) -> Option<Value> {
        let (kind, divisor) = (self.graph.kind(a), self.graph.integer(b)?);
        let magnitude = divisor.checked_abs().filter(|&magnitude| magnitude > 1)?;
        let quotient = self.quotient(kind, a, magnitude);
        Some(match binary {
            Div if divisor > 0 => quotient,
            Div => self.unary(Unary::Neg, kind, quotient),
            _ => {
                let multiple = self.binary_with(Mul, quotient, magnitude);
                self.binary(Sub, a, multiple)
            }
        })
    }

    fn quotient(&mut self, kind: Kind, dividend: Value, divisor: i64) -> Value {
        let bits = i64::from(width(kind));
        let log = i64::from((divisor - 1).ilog2() + 1);
        let sign = self.binary_with(Shr, dividend, bits - 1);
        if divisor.count_ones() == 1 {
            let bias = self.binary_with(Ushr, sign, bits - log);
            let biased = self.binary(Add, dividend, bias);
            return self.binary_with(Shr, biased, log);
        }
        let multiplier = ((1u128 << (bits - 1 + log)) / divisor as u128 + 1) as i64;
        let floor = if kind == Kind::Int {
            let wide = self.unary(Unary::Convert, Kind::Long, dividend);
            let product = self.binary_with(Mul, wide, multiplier);
            let shifted = self.binary_with(Shr, product, bits - 1 + log);
            self.unary(Unary::Convert, kind, shifted)
        } else {
            // The multiplier has its top bit set, so as a long it is 2^64 too small.
            let high = self.binary_with(MulHigh, dividend, multiplier);
            let product = self.binary(Add, high, dividend);
            self.binary_with(Shr, product, log - 1)
        };
        self.binary(Sub, floor, sign)
    }
}
