//! The condition register, and branches to labels.

use super::Assembler;
use crate::{Branch, Cond, Label};

/// A field of the condition register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cr(pub u8);

impl Cr {
    /// The field that record forms set.
    pub const RECORD: Self = Self(0);

    pub const fn less(self) -> Bit {
        Bit(4 * self.0)
    }

    pub const fn greater(self) -> Bit {
        Bit(4 * self.0 + 1)
    }

    pub const fn equal(self) -> Bit {
        Bit(4 * self.0 + 2)
    }

    pub const fn unordered(self) -> Bit {
        Bit(4 * self.0 + 3)
    }

    /// The test for `cond` after an integer comparison of the right signedness.
    pub const fn holds(self, cond: Cond) -> Cc {
        use Cond::*;
        let bit = match cond {
            Eq | Ne => self.equal(),
            Lt | Ge | Below | AboveEq => self.less(),
            Gt | Le | Above | BelowEq => self.greater(),
        };
        Cc { bit, is_set: matches!(cond, Eq | Lt | Gt | Below | Above) }
    }
}

/// A bit of the condition register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bit(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc {
    pub bit: Bit,
    pub is_set: bool,
}

impl Cc {
    pub const fn negated(self) -> Self {
        Self { is_set: !self.is_set, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Jump {
    Always,
    Call,
    /// Its far form skips an unconditional branch.
    If(Cc),
    /// Lowers the count register, and tests whether it is then zero. Its far form is like that of `If`.
    Count {
        is_zero: bool,
    },
}

fn conditional(options: u32, bit: Bit, distance: i32) -> u32 {
    16 << 26 | options << 21 | u32::from(bit.0) << 16 | distance as u32 & 0xfffc
}

fn unconditional(distance: i32) -> u32 {
    assert!((-1 << 25..1 << 25).contains(&distance), "a body is smaller than 32 MiB");
    18 << 26 | distance as u32 & 0x03ff_fffc
}

impl Branch for Jump {
    fn size(self, is_far: bool) -> u32 {
        if is_far { 8 } else { 4 }
    }

    fn near_form_reaches(self, distance: i32) -> bool {
        matches!(self, Self::Always | Self::Call) || i16::try_from(distance).is_ok()
    }

    fn encode(self, is_far: bool, distance: i32, code: &mut Vec<u8>) {
        let mut emit = |word: u32| code.extend(word.to_le_bytes());
        // The far form makes the opposite test.
        let (options, bit) = match self {
            Self::Always => return emit(unconditional(distance)),
            Self::Call => return emit(unconditional(distance) | 1),
            Self::If(cc) => (if cc.is_set != is_far { 0b01100 } else { 0b00100 }, cc.bit),
            Self::Count { is_zero } => (if is_zero != is_far { 0b10010 } else { 0b10000 }, Bit(0)),
        };
        emit(conditional(options, bit, if is_far { 8 } else { distance }));
        if is_far {
            emit(unconditional(distance - 4));
        }
    }

    fn pad(bytes: u32, code: &mut Vec<u8>) {
        const NOP: u32 = 24 << 26;
        code.extend(NOP.to_le_bytes().into_iter().cycle().take(bytes as usize));
    }
}

impl Assembler {
    pub fn b(&mut self, to: Label) {
        self.buffer.branch(Jump::Always, to);
    }

    pub fn bl(&mut self, to: Label) {
        self.buffer.branch(Jump::Call, to);
    }

    /// `bdz` or `bdnz`.
    pub fn branch_on_count(&mut self, is_zero: bool, to: Label) {
        self.buffer.branch(Jump::Count { is_zero }, to);
    }

    pub fn bc(&mut self, cc: Cc, to: Label) {
        self.buffer.branch(Jump::If(cc), to);
    }
}
