//! Intervals of signed integers, and what the operations make of them.

use ir::{Binary, Kind, Storage};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const ALL: Self = Self::new(i64::MIN, i64::MAX);
    pub const BOOLEAN: Self = Self::new(0, 1);
    pub const LENGTH: Self = Self::new(0, abi::object::MAX_ARRAY_LENGTH as i64);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub const fn only(value: i64) -> Self {
        Self::new(value, value)
    }

    pub fn of_kind(kind: Kind) -> Self {
        Self::of_storage(if kind == Kind::Int { Storage::I32 } else { Storage::I64 })
    }

    pub fn of_storage(storage: Storage) -> Self {
        match storage {
            Storage::I8 => Self::new(i8::MIN.into(), i8::MAX.into()),
            Storage::U8 => Self::new(0, u8::MAX.into()),
            Storage::I16 => Self::new(i16::MIN.into(), i16::MAX.into()),
            Storage::U16 => Self::new(0, u16::MAX.into()),
            Storage::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            _ => Self::ALL,
        }
    }

    pub fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Ranges with nothing in common describe code that never runs, where either will do.
    pub fn intersection(self, other: Self) -> Self {
        let common = Self::new(self.low.max(other.low), self.high.min(other.high));
        if common.low <= common.high { common } else { self }
    }

    /// The range of the exact results, unless one of them does not fit the kind.
    pub fn exact(self, binary: Binary, other: Self, kind: Kind) -> Option<Self> {
        let apply = match binary {
            Binary::Add => i64::checked_add,
            Binary::Sub => i64::checked_sub,
            Binary::Mul => i64::checked_mul,
            Binary::Div if other.low > 0 || other.high < 0 => i64::checked_div,
            _ => return None,
        };
        let side = |a| Some(Self::only(apply(a, other.low)?).union(Self::only(apply(a, other.high)?)));
        Some(side(self.low)?.union(side(self.high)?)).filter(|&all| Self::of_kind(kind).contains(all))
    }

    pub fn apply(self, binary: Binary, other: Self, kind: Kind) -> Option<Self> {
        let count = other.single().map(|count| count as u32 % width(kind));
        Some(match binary {
            Binary::Rem if other.low > 0 || other.low == 0 && other.high > 0 => {
                Self::new(self.low.clamp(1 - other.high, 0), self.high.clamp(0, other.high - 1))
            }
            Binary::And => Self::new(
                0,
                [self, other].iter().filter(|range| range.low >= 0).map(|range| range.high).min()?,
            ),
            Binary::Or | Binary::Xor if self.low >= 0 && other.low >= 0 => {
                Self::new(0, low_mask_covering(self.high | other.high))
            }
            Binary::Shl if count? < 63 => self.exact(Binary::Mul, Self::only(1 << count?), kind)?,
            Binary::Shr | Binary::Ushr if binary == Binary::Shr || self.low >= 0 => match count {
                Some(count) => Self::new(self.low >> count, self.high >> count),
                None => self.union(Self::only(0)),
            },
            Binary::Ushr if count? > 0 => Self::new(0, Self::of_kind(kind).high >> (count? - 1)),
            _ => self.exact(binary, other, kind)?,
        })
    }
}

pub fn width(kind: Kind) -> u32 {
    if kind == Kind::Long { 64 } else { 32 }
}

/// The least number of the form 2^n - 1 that is not below `value`, which is not negative.
fn low_mask_covering(value: i64) -> i64 {
    i64::MAX >> (value.leading_zeros() - 1)
}
