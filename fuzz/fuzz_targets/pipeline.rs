//! A generated program gives the same outcomes on the model's evaluator and in the VM. The first two bytes
//! choose the tier and vary its settings.

#![no_main]

use code::tiers::TIERS;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let &[tier, variation, ref choices @ ..] = input {
        let tier = TIERS[usize::from(tier) % TIERS.len()];
        scorch_fuzz::with_vm(|vm| code::check(vm, &[tier], variation, choices));
    }
});
