//! The processors that code can be made for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Isa {
    X64,
    Ppc64le,
}

/// Extensions beyond the x86-64-v2 base (SSE 4.2 and `popcnt`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct X64Features {
    /// x86-64-v3: AVX2, FMA, BMI1, BMI2, `lzcnt` and `movbe`.
    pub v3: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    X64(X64Features),
    /// POWER8 or later; `generation` is 8, 9 or 10.
    Ppc64le {
        generation: u8,
    },
}

impl Target {
    pub const fn isa(self) -> Isa {
        match self {
            Self::X64(_) => Isa::X64,
            Self::Ppc64le { .. } => Isa::Ppc64le,
        }
    }

    /// The processor that this process runs on.
    #[cfg(target_arch = "x86_64")]
    pub fn host() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let v3 =
            has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe");
        Self::X64(X64Features { v3 })
    }

    /// The processor that this process runs on, at the base level.
    #[cfg(target_arch = "powerpc64")]
    pub fn host() -> Self {
        Self::Ppc64le { generation: 8 }
    }
}
