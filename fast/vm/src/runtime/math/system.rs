//! Transcendental functions from the system's C library.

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
    ($(pub fn $name:ident($($parameter:ident),*) = $symbol:literal;)*) => {
        $(pub extern "C" fn $name($($parameter: f64),*) -> f64 {
            type Function = extern "C" fn($($parameter: f64),*) -> f64;
            // SAFETY: C gives the function this type.
            static FUNCTION: LazyLock<Function> = LazyLock::new(|| unsafe { transmute::<*mut c_void, Function>(find($symbol)) });
            FUNCTION($($parameter),*)
        })*
    };
}

from_library! {
    pub fn exp(exponent) = c"exp";
    pub fn log(value) = c"log";
    pub fn pow(base, exponent) = c"pow";
}
