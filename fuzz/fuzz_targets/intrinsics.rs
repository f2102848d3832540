//! The library's intrinsics and substitutes give the same outcomes in a tier as in the interpreter.

#![no_main]

use code::intrinsics::{Calls, check};
use code::tiers::TIERS;

libfuzzer_sys::fuzz_target!(|input: ([u8; 4], i64)| {
    let ([tier, variation, family, tame], seed) = input;
    let tier = TIERS[usize::from(tier) % TIERS.len()];
    scorch_fuzz::with_vm(|vm| check(vm, &[tier], variation, Calls { family, tame, seed }));
});
