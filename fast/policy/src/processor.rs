//! R48: which of an x86-64 processor's vector instructions the VM uses.

use serde::Serialize;

use crate::{Decision, Settings};

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Processor {
    /// As `-XX:UseAVX` counts: 2 is AVX2, and 3 is AVX-512.
    pub avx: u8,
    /// Whether 512-bit code lowers its clock.
    pub throttles: bool,
    pub use_avx: Option<i64>,
    pub max_vector_size: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Instructions {
    Sse,
    Avx2,
    Avx512With256Bits,
    Avx512,
}

impl Decision for Processor {
    const NAME: &'static str = "instructions";
    type Outcome = Instructions;

    fn decide(&self, _: &Settings) -> Instructions {
        let is_wide =
            self.max_vector_size.map_or(!self.throttles || self.use_avx.is_some(), |size| size >= 64);
        match self.use_avx.unwrap_or(i64::MAX).min(self.avx.into()) {
            ..2 => Instructions::Sse,
            2 => Instructions::Avx2,
            _ if is_wide => Instructions::Avx512,
            _ => Instructions::Avx512With256Bits,
        }
    }
}
