//! Floating remainders, and `Math`'s transcendental functions, for all tiers.

mod portable;
#[cfg(target_arch = "x86_64")]
mod system;

pub use library::{exp, log};
#[cfg(not(target_arch = "x86_64"))]
use portable as library;
pub use portable::{cos, sin, tan};
#[cfg(target_arch = "x86_64")]
use system as library;

pub extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        // The optimizer does the same for a constant.
        base * base
    } else if exponent == 0.5 && base > 0.0 {
        base.sqrt()
    } else if exponent == 0.0 {
        1.0
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C answers 1.
        f64::NAN
    } else {
        library::pow(base, exponent)
    }
}

/// `drem`, by integer division of the significands.
pub(super) extern "C" fn remainder(dividend: f64, divisor: f64) -> f64 {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    if dividend.abs() < divisor.abs() {
        return dividend;
    }
    if !dividend.is_normal() || !divisor.is_normal() {
        return dividend % divisor;
    }
    let [(high, mut rest), (low, modulus)] = [dividend, divisor].map(|value| {
        let bits = value.abs().to_bits();
        (bits >> FRACTION_BITS, bits % (1 << FRACTION_BITS) + (1 << FRACTION_BITS))
    });
    let mut shift = high - low;
    while shift > u64::from(u64::BITS - f64::MANTISSA_DIGITS) {
        let step = shift.min(63);
        (rest, shift) = (((u128::from(rest) << step) % u128::from(modulus)) as u64, shift - step);
    }
    let fraction = ((rest << shift) % modulus) as i64 as f64 * f64::EPSILON;
    (fraction * f64::from_bits(low << FRACTION_BITS)).copysign(dividend)
}

/// `frem`. A remainder is exact, so it is the same in either precision.
pub(super) extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    remainder(dividend.into(), divisor.into()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remainders_are_those_of_c() {
        let mut bits = 1u64;
        let mut next = || {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            bits ^ bits >> 29
        };
        for round in 0..20_000 {
            let a = next();
            // Every other divisor is within a few powers of two of its dividend.
            let b = if round % 2 == 0 { next() } else { a.wrapping_sub(next() >> 6) };
            let (x, y) = (f64::from_bits(a), f64::from_bits(b));
            assert!(remainder(x, y).to_bits() == (x % y).to_bits() || (x % y).is_nan(), "{x:e} % {y:e}");
            let (x, y) = (f32::from_bits((a >> 32) as u32), f32::from_bits((b >> 32) as u32));
            assert!(
                float_remainder(x, y).to_bits() == (x % y).to_bits() || (x % y).is_nan(),
                "{x:e} % {y:e}"
            );
        }
    }
}
