//! Transcendental functions in Rust. The C library's trigonometry is slower, for more precision than `Math` asks, and on
//! POWER its other functions use `mffscrni`, which qemu 7's POWER8 takes for illegal.

macro_rules! from_crate {
    ($($name:ident($($parameter:ident),*))*) => {
        $(pub extern "C" fn $name($($parameter: f64),*) -> f64 {
            libm::$name($($parameter),*)
        })*
    };
}

from_crate! { sin(angle) cos(angle) tan(angle) }
#[cfg(not(target_arch = "x86_64"))]
from_crate! { exp(exponent) log(value) pow(base, exponent) }
