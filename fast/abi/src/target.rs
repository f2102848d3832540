//! The processors that code can be made for.

use classfile::Kind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Isa {
    X64,
    Ppc64le,
}

impl Isa {
    /// The 64 bits of a floating register that holds a value of this kind, given the value's bits.
    #[inline]
    pub fn to_floating_register(self, kind: Kind, bits: u64) -> u64 {
        if self != Self::Ppc64le || kind != Kind::Float {
            return bits;
        }
        // POWER keeps a float in double format. Its loads leave a signalling NaN as it is, unlike a conversion.
        match f32::from_bits(bits as u32) {
            value if value.is_nan() => (bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29,
            value => f64::from(value).to_bits(),
        }
    }

    /// Undoes [`Self::to_floating_register`].
    #[inline]
    pub fn from_floating_register(self, kind: Kind, bits: u64) -> u64 {
        if self != Self::Ppc64le || kind != Kind::Float {
            return bits;
        }
        match f64::from_bits(bits) {
            value if value.is_nan() => (bits >> 63) << 31 | 0xff << 23 | (bits >> 29) & 0x7f_ffff,
            value => (value as f32).to_bits().into(),
        }
    }

    /// That of this process.
    pub const HOST: Self = if cfg!(target_arch = "x86_64") { Self::X64 } else { Self::Ppc64le };
}

/// The instructions that x86-64 code may use. Each level has those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum X64Level {
    /// SSE 4.2 and `popcnt`.
    V2,
    /// AVX2, FMA, BMI1, BMI2, `lzcnt` and `movbe`.
    V3,
    /// AVX-512 F, BW, CD, DQ and VL, on vectors of up to 256 bits.
    V4Narrow,
    /// The same, on 512 bits.
    V4,
}

impl X64Level {
    pub const ALL: [Self; 4] = [Self::V2, Self::V3, Self::V4Narrow, Self::V4];

    #[inline]
    pub fn has_v3(self) -> bool {
        self >= Self::V3
    }

    #[inline]
    pub fn has_v4(self) -> bool {
        self >= Self::V4Narrow
    }

    /// As `-XX:UseAVX` counts.
    pub fn avx(self) -> u8 {
        [0, 2, 3, 3][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    X64(X64Level),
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

    /// Those of an instruction set, from the oldest.
    pub fn all(isa: Isa) -> Vec<Self> {
        match isa {
            Isa::X64 => X64Level::ALL.map(Self::X64).into(),
            Isa::Ppc64le => (8..=10).map(|generation| Self::Ppc64le { generation }).collect(),
        }
    }

    /// This one and the older ones, whose code it runs too.
    pub fn and_older(self) -> Vec<Self> {
        Self::all(self.isa()).into_iter().take_while(|&older| older != self).chain([self]).collect()
    }

    /// The processor that this process runs on.
    #[cfg(target_arch = "x86_64")]
    pub fn host() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let v3 =
            has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe");
        let v4 =
            has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl");
        Self::X64(match (v3, v4) {
            (true, true) => X64Level::V4,
            (true, false) => X64Level::V3,
            (false, _) => X64Level::V2,
        })
    }

    /// The processor that this process runs on.
    #[cfg(target_arch = "powerpc64")]
    pub fn host() -> Self {
        /// The bits of `AT_HWCAP2` for versions 3.0 and 3.1 of the ISA.
        const POWER9: usize = 0x0080_0000;
        const POWER10: usize = 0x0004_0000;
        let has = |version| rustix::param::linux_hwcap().1 & version != 0;
        Self::Ppc64le { generation: 8 + u8::from(has(POWER9)) + u8::from(has(POWER10)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_keeps_every_bit_in_a_power_register() {
        let pairs = [
            (0x3fc0_0000, 0x3ff8_0000_0000_0000),
            (0x8000_0000, 0x8000_0000_0000_0000),
            (0x0000_0001, 0x36a0_0000_0000_0000),
            (0xff80_0000, 0xfff0_0000_0000_0000),
            (0x7f80_0001, 0x7ff0_0000_2000_0000),
            (0xffc0_0000, 0xfff8_0000_0000_0000),
        ];
        for (float, register) in pairs {
            assert_eq!(Isa::Ppc64le.to_floating_register(Kind::Float, 0xdead << 32 | float), register);
            assert_eq!(Isa::Ppc64le.from_floating_register(Kind::Float, register), float);
        }
    }
}
