//! The names of targets and processors.

use abi::{Isa, Target, X64Level};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::Result;

/// Those of one instruction set, from the oldest.
#[derive(Clone, Copy, ValueEnum)]
pub enum Cpu {
    /// SSE 4.2 and popcnt
    #[value(name = "x86-64-v2")]
    X64V2,
    /// Adds AVX2, FMA, BMI1, BMI2, lzcnt and movbe
    #[value(name = "x86-64-v3")]
    X64V3,
    /// Adds AVX-512, on vectors of 256 bits
    #[value(name = "x86-64-v4-256")]
    X64V4Narrow,
    /// The same, on 512 bits
    #[value(name = "x86-64-v4")]
    X64V4,
    Power8,
    Power9,
    Power10,
}

impl Cpu {
    fn target(self) -> Target {
        match self {
            Self::X64V2 => Target::X64(X64Level::V2),
            Self::X64V3 => Target::X64(X64Level::V3),
            Self::X64V4Narrow => Target::X64(X64Level::V4Narrow),
            Self::X64V4 => Target::X64(X64Level::V4),
            Self::Power8 => Target::Ppc64le { generation: 8 },
            Self::Power9 => Target::Ppc64le { generation: 9 },
            Self::Power10 => Target::Ppc64le { generation: 10 },
        }
    }
}

pub fn isa_name(isa: Isa) -> &'static str {
    match isa {
        Isa::X64 => "x86-64",
        Isa::Ppc64le => "ppc64le",
    }
}

pub fn isa_parser() -> impl TypedValueParser<Value = Isa> {
    PossibleValuesParser::new([Isa::X64, Isa::Ppc64le].map(isa_name))
        .map(|name| if name == isa_name(Isa::X64) { Isa::X64 } else { Isa::Ppc64le })
}

pub fn cpu_name(target: Target) -> String {
    let cpu = Cpu::value_variants().iter().find(|cpu| cpu.target() == target);
    cpu.and_then(Cpu::to_possible_value).map_or_else(|| format!("{target:?}"), |cpu| cpu.get_name().into())
}

pub fn choose(isa: Option<Isa>, cpu: Option<Cpu>) -> Result<Target> {
    let known = Cpu::value_variants().iter().map(|cpu| cpu.target());
    let mut candidates =
        cpu.map_or_else(|| [Target::host()].into_iter().chain(known).collect(), |cpu| vec![cpu.target()]);
    let first = candidates[0];
    candidates.retain(|target| isa.is_none_or(|isa| isa == target.isa()));
    let mismatch =
        || format!("--cpu {} is a processor for --target {}", cpu_name(first), isa_name(first.isa()));
    candidates.first().copied().ok_or_else(mismatch)
}
