//! `java.lang.Math` and `StrictMath`.

use vm::Substitute;
use vm::runtime::math;

use super::{Signature, substitutes};

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"sin", b"(D)D" => |_, angle: f64| Some(math::sin(angle));
        b"cos", b"(D)D" => |_, angle: f64| Some(math::cos(angle));
        b"tan", b"(D)D" => |_, angle: f64| Some(math::tan(angle));
        b"exp", b"(D)D" => |_, exponent: f64| Some(math::exp(exponent));
        b"log", b"(D)D" => |_, value: f64| Some(math::log(value));
        b"pow", b"(DD)D" => |_, base: f64, exponent: f64| Some(math::pow(base, exponent));
        // The bytecode of these two computes with `BigDecimal`s.
        b"fma", b"(DDD)D" => |_, a: f64, b: f64, c: f64| Some(libm::fma(a, b, c));
        b"fma", b"(FFF)F" => |_, a: f32, b: f32, c: f32| Some(libm::fmaf(a, b, c));
    }
}

/// From JDK 21 the square root has bytecode, which finds it bit by bit.
pub fn find_strict(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature; b"sqrt", b"(D)D" => |_, value: f64| Some(value.sqrt()); }
}
