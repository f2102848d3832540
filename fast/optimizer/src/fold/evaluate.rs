//! Operations on constants, by Java's rules.

use std::cmp::Ordering;

use ir::Constant::{self, Double, Float, Int, Long};
use ir::{Binary, Kind, Unary};

fn float(value: f32) -> Constant {
    Float(value.to_bits())
}

fn double(value: f64) -> Constant {
    Double(value.to_bits())
}

macro_rules! integer_binary {
    ($binary:expr, $a:expr, $b:expr, $signed:ty, $unsigned:ty) => {
        match $binary {
            Binary::Add => $a.wrapping_add($b),
            Binary::Sub => $a.wrapping_sub($b),
            Binary::Mul => $a.wrapping_mul($b),
            Binary::MulHigh => ((i128::from($a) * i128::from($b)) >> <$signed>::BITS) as $signed,
            Binary::Div | Binary::Rem if $b == 0 => return None,
            Binary::Div => $a.wrapping_div($b),
            Binary::Rem => $a.wrapping_rem($b),
            Binary::And => $a & $b,
            Binary::Or => $a | $b,
            Binary::Xor => $a ^ $b,
            Binary::Shl => $a.wrapping_shl($b as u32),
            Binary::Shr => $a.wrapping_shr($b as u32),
            Binary::Ushr => ($a as $unsigned).wrapping_shr($b as u32) as $signed,
            Binary::RotateLeft => $a.rotate_left($b as u32),
        }
    };
}

macro_rules! floating_binary {
    ($binary:expr, $a:expr, $b:expr) => {
        match $binary {
            Binary::Add => $a + $b,
            Binary::Sub => $a - $b,
            Binary::Mul => $a * $b,
            Binary::Div => $a / $b,
            _ => return None,
        }
    };
}

pub fn binary(binary: Binary, a: Constant, b: Constant) -> Option<Constant> {
    Some(match (a, b) {
        (Int(a), Int(b)) => Int(integer_binary!(binary, a, b, i32, u32)),
        (Long(a), Long(b)) => Long(integer_binary!(binary, a, b, i64, u64)),
        (Long(_), Int(count)) => return self::binary(binary, a, Long(count.into())),
        (Float(a), Float(b)) => float(floating_binary!(binary, f32::from_bits(a), f32::from_bits(b))),
        (Double(a), Double(b)) => double(floating_binary!(binary, f64::from_bits(a), f64::from_bits(b))),
        _ => return None,
    })
}

macro_rules! convert {
    ($value:expr, $kind:expr) => {
        match $kind {
            Kind::Int => Int($value as i32),
            Kind::Long => Long($value as i64),
            Kind::Float => float($value as f32),
            Kind::Double => double($value as f64),
            Kind::Reference => return None,
        }
    };
}

macro_rules! integer_unary {
    ($unary:expr, $kind:expr, $value:expr, $wrap:expr) => {
        match $unary {
            Unary::Neg => $wrap($value.wrapping_neg()),
            Unary::Convert => convert!($value, $kind),
            Unary::ToByte => Int(($value as i8).into()),
            Unary::ToShort => Int(($value as i16).into()),
            Unary::LeadingZeros => Int($value.leading_zeros() as i32),
            Unary::TrailingZeros => Int($value.trailing_zeros() as i32),
            Unary::BitCount => Int($value.count_ones() as i32),
            Unary::ReverseBytes => $wrap($value.swap_bytes()),
            _ => return None,
        }
    };
}

macro_rules! floating_unary {
    ($unary:expr, $kind:expr, $value:expr, $wrap:expr) => {
        match $unary {
            Unary::Neg => $wrap(-$value),
            Unary::Convert => convert!($value, $kind),
            Unary::Abs => $wrap($value.abs()),
            // The sign of a NaN depends on the processor.
            Unary::Sqrt if $value >= 0.0 => $wrap($value.sqrt()),
            Unary::Floor => $wrap($value.floor()),
            Unary::Ceil => $wrap($value.ceil()),
            Unary::Rint => $wrap($value.round_ties_even()),
            _ => return None,
        }
    };
}

#[allow(clippy::unnecessary_cast, reason = "one macro serves every source type")]
pub fn unary(unary: Unary, kind: Kind, input: Constant) -> Option<Constant> {
    Some(match (unary, input) {
        (Unary::Reinterpret, Int(bits)) => Float(bits as u32),
        (Unary::Reinterpret, Long(bits)) => Double(bits as u64),
        (Unary::Reinterpret, Float(bits)) => Int(bits as i32),
        (Unary::Reinterpret, Double(bits)) => Long(bits as i64),
        (_, Int(value)) => integer_unary!(unary, kind, value, Int),
        (_, Long(value)) => integer_unary!(unary, kind, value, Long),
        (_, Float(bits)) => floating_unary!(unary, kind, f32::from_bits(bits), float),
        (_, Double(bits)) => floating_unary!(unary, kind, f64::from_bits(bits), double),
        _ => return None,
    })
}

pub fn floating(constant: Constant) -> Option<f64> {
    match constant {
        Float(bits) => Some(f32::from_bits(bits).into()),
        Double(bits) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// How two floating constants compare. The inner `None` is unordered.
pub fn floating_order(a: Constant, b: Constant) -> Option<Option<Ordering>> {
    Some(floating(a)?.partial_cmp(&floating(b)?))
}

/// The reciprocal of a power of two, by which multiplying is the same as dividing by that.
pub fn exact_reciprocal(constant: Constant) -> Option<Constant> {
    match constant {
        Float(bits) if bits << 9 == 0 => {
            Some(f32::from_bits(bits).recip()).filter(|value| value.is_normal()).map(float)
        }
        Double(bits) if bits << 12 == 0 => {
            Some(f64::from_bits(bits).recip()).filter(|value| value.is_normal()).map(double)
        }
        _ => None,
    }
}
