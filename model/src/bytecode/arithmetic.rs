//! The instructions that compute one number from others (JVMS 6.5), by opcode.

use std::cmp::Ordering;

use super::Value::{self, Double, Float, Int, Long};

/// `iadd` to `drem`, and `ishl` to `lxor`. `None` is a division by zero.
pub fn binary(opcode: usize, a: Value, b: Value) -> Option<Value> {
    Some(match (a, b) {
        (Int(a), Int(b)) => Int(integer(opcode, a.into(), b.into(), 32)? as i32),
        (Long(a), Int(b)) => Long(integer(opcode, a.into(), b.into(), 64)? as i64),
        (Long(a), Long(b)) => Long(integer(opcode, a.into(), b.into(), 64)? as i64),
        (Float(a), Float(b)) => Float([a + b, a - b, a * b, a / b, a % b][(opcode - 0x60) / 4]),
        (Double(a), Double(b)) => Double([a + b, a - b, a * b, a / b, a % b][(opcode - 0x60) / 4]),
        _ => panic!("the operands of {opcode:#x} are {a:?} and {b:?}"),
    })
}

/// The exact result, of which the instruction keeps the low `width` bits.
fn integer(opcode: usize, a: i128, b: i128, width: i128) -> Option<i128> {
    let distance = b.rem_euclid(width);
    // Each int instruction is followed by its long form.
    Some(match opcode & !1 {
        0x60 => a + b,
        0x64 => a - b,
        0x68 => a * b,
        0x6c => a.checked_div(b)?,
        0x70 => a.checked_rem(b)?,
        0x78 => a << distance,
        0x7a => a >> distance,
        0x7c => a.rem_euclid(1 << width) >> distance,
        0x7e => a & b,
        0x80 => a | b,
        _ => a ^ b,
    })
}

pub fn negate(value: Value) -> Value {
    match value {
        Int(a) => Int(a.wrapping_neg()),
        Long(a) => Long(a.wrapping_neg()),
        Float(a) => Float(-a),
        Double(a) => Double(-a),
        _ => panic!("{value:?} is no number"),
    }
}

/// Converts to the type with this descriptor letter. Rust's casts round, saturate and treat NaN as Java's do.
pub fn convert(value: Value, letter: u8) -> Value {
    macro_rules! cast {
        ($to:ty) => {
            match value {
                Int(a) => a as $to,
                Long(a) => a as $to,
                Float(a) => a as $to,
                Double(a) => a as $to,
                _ => panic!("{value:?} is no number"),
            }
        };
    }
    match letter {
        b'Z' => Int(cast!(i32) & 1),
        b'B' => Int((cast!(i32) as i8).into()),
        b'C' => Int((cast!(i32) as u16).into()),
        b'S' => Int((cast!(i32) as i16).into()),
        b'I' => Int(cast!(i32)),
        b'J' => Long(cast!(i64)),
        b'F' => Float(cast!(f32)),
        b'D' => Double(cast!(f64)),
        _ => value,
    }
}

/// `lcmp`, `fcmpl`, `fcmpg`, `dcmpl` and `dcmpg`.
pub fn compare(opcode: usize, a: Value, b: Value) -> Value {
    let ordering = match (a, b) {
        (Long(a), Long(b)) => a.partial_cmp(&b),
        (Float(a), Float(b)) => a.partial_cmp(&b),
        (Double(a), Double(b)) => a.partial_cmp(&b),
        _ => panic!("the operands of {opcode:#x} are {a:?} and {b:?}"),
    };
    let unordered = if matches!(opcode, 0x95 | 0x97) { Ordering::Less } else { Ordering::Greater };
    Int(ordering.unwrap_or(unordered) as i32)
}
