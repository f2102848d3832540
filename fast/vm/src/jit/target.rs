//! R48: the processor that this VM makes code for.

use abi::{Target, X64Level};
use policy::processor::{Instructions, Processor};
use policy::{Decision, Policy};

use crate::Options;

fn processor(options: &Options) -> Option<Processor> {
    let Target::X64(level) = Target::host() else { return None };
    let (use_avx, max_vector_size) = (options.use_avx, options.max_vector_size);
    Some(Processor { avx: level.avx(), throttles: throttles(), use_avx, max_vector_size })
}

pub(super) fn choose(options: &Options) -> Target {
    let Some(processor) = processor(options) else { return Target::host() };
    Target::X64(match processor.decide(&options.jit) {
        Instructions::Sse => X64Level::V2,
        Instructions::Avx2 => X64Level::V3,
        Instructions::Avx512With256Bits => X64Level::V4Narrow,
        Instructions::Avx512 => X64Level::V4,
    })
}

/// A log names the target before its first decision, so this one is recorded after it was taken.
pub(super) fn record_choice(policy: &Policy, options: &Options) {
    if let Some(processor) = processor(options).filter(|_| policy.is_logging()) {
        policy.decide("this processor", &processor);
    }
}

/// Skylake-SP, Cascade Lake and Cooper Lake do. VBMI2 came with the next generation, and with AMD's first.
fn throttles() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { !is_x86_feature_detected!("avx512vbmi2") }
        _ => { false }
    }
}
