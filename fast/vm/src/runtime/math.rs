//! Floating remainders, and `Math`'s transcendental functions, for all tiers.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::sync::LazyLock;

use crate::Vm;

/// A function of the C library, whose errors are below the one ulp that `Math` allows. Linking with that library
/// would cost every program time at its start.
fn find(name: &CStr) -> *mut c_void {
    // SAFETY: both names are C strings, and the library runs no code of ours.
    let function = unsafe {
        let library = libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY);
        if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
    };
    if function.is_null() {
        Vm::abort(&format!("Cannot find {name:?} in libm.so.6"));
    }
    function
}

macro_rules! from_library {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($parameter:ident),*) = $symbol:literal;)*) => {
        $($visibility extern "C" fn $name($($parameter: f64),*) -> f64 {
            type Function = extern "C" fn($($parameter: f64),*) -> f64;
            // SAFETY: C gives the function this type.
            static FUNCTION: LazyLock<Function> = LazyLock::new(|| unsafe { transmute::<*mut c_void, Function>(find($symbol)) });
            FUNCTION($($parameter),*)
        })*
    };
}

from_library! {
    pub fn sin(angle) = c"sin";
    pub fn cos(angle) = c"cos";
    pub fn tan(angle) = c"tan";
    pub fn exp(exponent) = c"exp";
    pub fn log(value) = c"log";
    fn c_pow(base, exponent) = c"pow";
}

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
        c_pow(base, exponent)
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
