//! A generated program gives the same outcomes on the model's evaluator and in every tier of the VM.

#![no_main]

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    scorch_fuzz::require(code::check(choices));
});
