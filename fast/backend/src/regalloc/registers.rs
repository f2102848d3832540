//! Machine registers and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use super::{Constraint, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    General,
    Floating,
}

/// General registers are 0 to 31 and floating ones 32 to 63.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(u8);

impl Register {
    pub const COUNT: usize = 64;

    pub const fn general(number: u8) -> Self {
        Self(number)
    }

    pub const fn floating(number: u8) -> Self {
        Self(32 + number)
    }

    /// The hardware's number, within the class.
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    pub const fn class(self) -> Class {
        if self.0 < 32 { Class::General } else { Class::Floating }
    }

    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.class() == Class::General { 'r' } else { 'f' }, self.number())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    pub const EMPTY: Self = Self(0);

    pub const fn of(register: Register) -> Self {
        Self(1 << register.0)
    }

    pub const fn of_class(class: Class) -> Self {
        match class {
            Class::General => Self(u32::MAX as u64),
            Class::Floating => Self((u32::MAX as u64) << 32),
        }
    }

    pub const fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn first(self) -> Option<Register> {
        (!self.is_empty()).then(|| Register(self.0.trailing_zeros() as u8))
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }

    /// This set without `unwanted`, unless that leaves nothing.
    pub fn avoiding(self, unwanted: Self) -> Self {
        if (self - unwanted).is_empty() { self } else { self - unwanted }
    }
}

impl From<Register> for RegisterSet {
    fn from(register: Register) -> Self {
        Self::of(register)
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        registers.into_iter().fold(Self::EMPTY, BitOr::bitor)
    }
}

impl<T: Into<Self>> BitOr<T> for RegisterSet {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> Sub<T> for RegisterSet {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for RegisterSet {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Self>> SubAssign<T> for RegisterSet {
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

/// The registers that the allocator may use.
#[derive(Clone, Debug)]
pub struct Machine {
    pub allocatable: RegisterSet,
    /// One of each [`Class`], not allocatable, for moves that form a cycle.
    pub scratch: [Register; 2],
}

impl Machine {
    pub fn registers(&self, class: Class) -> RegisterSet {
        self.allocatable & RegisterSet::of_class(class)
    }

    /// Keeps `count` registers of each class, or the fewest that `program` surely fits in.
    pub fn restrict(&mut self, count: usize, program: &Program) {
        let fixed = program.operands.iter().filter_map(|operand| match operand.constraint {
            Constraint::Fixed(register) => Some(register),
            _ => None,
        });
        let mut kept: RegisterSet = fixed.collect();
        for class in [Class::General, Class::Floating] {
            let all = self.registers(class);
            let demands = program.instructions.iter().enumerate().map(|(index, instruction)| {
                let in_registers = program.operands_of(index).iter().filter(|operand| {
                    program.ty(operand.value).class() == class
                        && !matches!(operand.constraint, Constraint::Anywhere | Constraint::Argument)
                });
                let has_choice =
                    in_registers.clone().any(|it| !matches!(it.constraint, Constraint::Fixed(_)));
                if has_choice {
                    in_registers.count() + (instruction.clobbers & all).iter().count()
                } else {
                    0
                }
            });
            let missing = demands.fold(count, usize::max).saturating_sub((kept & all).iter().count());
            kept |= (all - kept).iter().take(missing).collect::<RegisterSet>();
        }
        self.allocatable = kept;
    }
}
