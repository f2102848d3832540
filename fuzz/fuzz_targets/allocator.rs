//! Every register allocation, with its stack maps, passes the symbolic checkers.

#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    scorch_fuzz::require(backends::allocation::check(choices));
});
