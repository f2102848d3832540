//! The instructions that code for x86-64 may use.

use serde::{Deserialize, Serialize};

/// `avx` is 2 for a processor with AVX2 and 3 for one with AVX-512. The options are `-XX:UseAVX`, which counts in the
/// same way, and `-XX:MaxVectorSize`, in bytes.
#[derive(Debug, Deserialize)]
pub struct Processor {
    pub avx: i64,
    pub throttles: bool,
    pub use_avx: Option<i64>,
    pub max_vector_size: Option<i64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Instructions {
    Sse,
    Avx2,
    Avx512With256Bits,
    Avx512,
}

/// **R48** Code uses the best of SSE, AVX2 and AVX-512 that the processor has and `UseAVX` allows. With AVX-512, vectors
/// have 512 bits if `MaxVectorSize` allows that, and else 256. Without that option they have 256 only on a processor
/// that *throttles*, which is to lower its clock for 512-bit code, and only unless `UseAVX` asks for AVX-512.
pub fn instructions(processor: &Processor) -> Instructions {
    let may_use = |avx| processor.avx >= avx && processor.use_avx.is_none_or(|most| most >= avx);
    if !may_use(2) {
        return Instructions::Sse;
    }
    if !may_use(3) {
        return Instructions::Avx2;
    }
    match processor {
        Processor { max_vector_size: Some(..64), .. }
        | Processor { max_vector_size: None, use_avx: None, throttles: true, .. } => {
            Instructions::Avx512With256Bits
        }
        _ => Instructions::Avx512,
    }
}
