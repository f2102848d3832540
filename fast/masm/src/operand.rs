//! What instructions work on, in terms that suit every ISA.

use abi::{BasicType, Kind, Symbol};
use classfile::bytecode::Condition;

use crate::Label;

/// A general register, by hardware number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u8);

/// A floating-point register, by hardware number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FReg(pub u8);

/// Of an integer operation, or single or double precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
}

impl Width {
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Int | Kind::Float => Self::W32,
            Kind::Long | Kind::Double | Kind::Reference => Self::W64,
        }
    }

    pub const fn bits(self) -> i32 {
        match self {
            Self::W32 => 32,
            Self::W64 => 64,
        }
    }
}

/// An integer in memory, and how a load extends it. `I8` and `I16` extend to at least 32 bits, the
/// others to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    U64,
}

impl Size {
    /// Of a field's or element's bits.
    pub const fn of(ty: BasicType) -> Self {
        match ty {
            BasicType::Boolean => Self::U8,
            BasicType::Byte => Self::I8,
            BasicType::Char => Self::U16,
            BasicType::Short => Self::I16,
            BasicType::Int | BasicType::Float | BasicType::Reference => Self::U32,
            BasicType::Long | BasicType::Double => Self::U64,
        }
    }
}

impl From<Width> for Size {
    fn from(width: Width) -> Self {
        match width {
            Width::W32 => Self::U32,
            Width::W64 => Self::U64,
        }
    }
}

/// A low-memory address that is not known yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    Symbol(Symbol),
    Label(Label),
}

/// `anchor + base + (index << shift) + displacement`. Registers count with all their 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mem {
    pub anchor: Option<Anchor>,
    pub base: Option<Reg>,
    /// With its shift, which is at most 3.
    pub index: Option<(Reg, u8)>,
    pub displacement: i32,
}

impl Mem {
    pub const fn at(base: Reg, displacement: i32) -> Self {
        Self { anchor: None, base: Some(base), index: None, displacement }
    }

    pub fn absolute(anchor: impl Into<Anchor>, displacement: i32) -> Self {
        Self { anchor: Some(anchor.into()), base: None, index: None, displacement }
    }

    /// `(index << shift) + displacement`, as for a field of a compressed reference.
    pub const fn scaled(index: Reg, shift: u32, displacement: i32) -> Self {
        Self { anchor: None, base: None, index: Some((index, shift as u8)), displacement }
    }

    pub const fn indexed(self, index: Reg, shift: u32) -> Self {
        Self { index: Some((index, shift as u8)), ..self }
    }

    pub const fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }

    pub fn uses(self, register: Reg) -> bool {
        self.base == Some(register) || self.index.is_some_and(|(index, _)| index == register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    /// Sign-extended to the operation's width.
    Imm(i32),
    /// The address itself.
    Address(Anchor),
    /// What is there, in the operation's width.
    Mem(Mem),
}

impl Operand {
    pub fn uses(self, register: Reg) -> bool {
        match self {
            Self::Reg(own) => own == register,
            Self::Mem(mem) => mem.uses(register),
            Self::Imm(_) | Self::Address(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOperand {
    Reg(FReg),
    Mem(Mem),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnyReg {
    General(Reg),
    Floating(FReg),
}

/// Where a jump or call leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Label(Label),
    Symbol(Symbol),
    Reg(Reg),
    /// To the 64-bit address that is there.
    Mem(Mem),
}

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr;)*) => {
        $(impl From<$from> for $to {
            #[inline]
            fn from(value: $from) -> Self {
                $convert(value)
            }
        })*
    };
}
pub(crate) use conversions;

conversions! {
    Symbol => Anchor: Self::Symbol;
    Label => Anchor: Self::Label;
    Reg => Operand: Self::Reg;
    i32 => Operand: Self::Imm;
    Symbol => Operand: |symbol| Self::Address(Anchor::Symbol(symbol));
    Label => Operand: |label| Self::Address(Anchor::Label(label));
    Mem => Operand: Self::Mem;
    FReg => FloatOperand: Self::Reg;
    Mem => FloatOperand: Self::Mem;
    Reg => AnyReg: Self::General;
    FReg => AnyReg: Self::Floating;
    Label => Destination: Self::Label;
    Symbol => Destination: Self::Symbol;
    Reg => Destination: Self::Reg;
    Mem => Destination: Self::Mem;
}

/// A comparison. The last four are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
    Below,
    AboveEq,
    Above,
    BelowEq,
}

impl Cond {
    pub const fn negated(self) -> Self {
        use Cond::*;
        [Ne, Eq, Ge, Lt, Le, Gt, AboveEq, Below, BelowEq, Above][self as usize]
    }

    /// The same comparison with its operands exchanged.
    pub const fn swapped(self) -> Self {
        use Cond::*;
        [Eq, Ne, Gt, Le, Lt, Ge, Above, BelowEq, Below, AboveEq][self as usize]
    }
}

impl From<Condition> for Cond {
    fn from(condition: Condition) -> Self {
        match condition {
            Condition::Eq => Self::Eq,
            Condition::Ne => Self::Ne,
            Condition::Lt => Self::Lt,
            Condition::Ge => Self::Ge,
            Condition::Gt => Self::Gt,
            Condition::Le => Self::Le,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
}

/// The order of one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    Acquire,
    Release,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// Earlier loads before later accesses.
    Acquire,
    /// Earlier accesses before later stores.
    Release,
    StoreStore,
    /// `StoreStore` for the new object, and `Acquire` for its class's size, which shows that to be initialized.
    AfterAllocation,
    Full,
    /// An ISA makes either this and the next full fences, or the last.
    BeforeVolatileLoad,
    /// At least `Release`.
    BeforeVolatileStore,
    AfterVolatileStore,
}
