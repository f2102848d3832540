//! Decoded instructions.

use crate::reader::u32_at;
use crate::{BasicType, Kind};

/// An instruction, with `wide` and the short forms folded in. Branch targets are absolute. A `u16` is a
/// constant-pool index, or the number of a local variable where the instruction names one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Const(Literal),
    /// `ldc`, `ldc_w` and `ldc2_w`.
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment {
        local: u16,
        delta: i16,
    },
    /// `Byte` stands for boolean arrays as well.
    ArrayLoad(BasicType),
    /// `Byte` stands for boolean arrays as well.
    ArrayStore(BasicType),
    Shuffle(Shuffle),
    /// The right operand of a shift is always an int.
    Binary(Kind, BinaryOp),
    Negate(Kind),
    Convert {
        from: Kind,
        to: BasicType,
    },
    /// Pushes -1, 0 or 1. Longs are never unordered.
    Compare(Kind, Unordered),
    If(Comparands, Condition, u32),
    Goto(u32),
    Jsr(u32),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    InvokeDynamic(u16),
    New(u16),
    /// `newarray`, whose elements are primitive.
    NewArray(BasicType),
    /// `anewarray`, with the class of the elements.
    NewReferenceArray(u16),
    /// `multianewarray`, with the class of the array itself.
    NewMultiArray {
        class: u16,
        dimensions: u8,
    },
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction<'_> {
    /// Whether control can pass straight to the next instruction. After a `jsr` it cannot.
    #[inline]
    pub const fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw
        )
    }

    /// Calls `visit` with each branch target, repeats included.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(u32)) {
        match *self {
            Self::If(_, _, target) | Self::Goto(target) | Self::Jsr(target) => visit(target),
            Self::Switch(switch) => {
                visit(switch.default());
                switch.cases().for_each(|(_, target)| visit(target));
            }
            _ => {}
        }
    }
}

/// A constant that is part of the instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
}

impl Literal {
    pub const fn kind(self) -> Kind {
        match self {
            Self::Null => Kind::Reference,
            Self::Int(_) => Kind::Int,
            Self::Long(_) => Kind::Long,
            Self::Float(_) => Kind::Float,
            Self::Double(_) => Kind::Double,
        }
    }
}

/// An instruction that rearranges stack slots, whatever they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl Shuffle {
    /// How many slots are popped, and which of those are then pushed, in order; 0 is the deepest.
    pub const fn effect(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }

    /// Rearranges the top of `stack`, which has one element per slot and must be deep enough.
    pub fn apply<T: Clone>(self, stack: &mut Vec<T>) {
        let (popped, pushed) = self.effect();
        let base = stack.len() - popped;
        for &slot in pushed {
            stack.push(stack[base + slot].clone());
        }
        stack.drain(base..base + popped);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// The kind of the right operand, given that of the left.
    pub const fn right_kind(self, left: Kind) -> Kind {
        if matches!(self, Self::Shl | Self::Shr | Self::Ushr) { Kind::Int } else { left }
    }
}

/// What a three-way comparison gives when an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unordered {
    Less,
    Greater,
}

/// What a conditional branch compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparands {
    IntWithZero,
    Ints,
    ReferenceWithNull,
    References,
}

impl Comparands {
    pub const fn kind(self) -> Kind {
        match self {
            Self::IntWithZero | Self::Ints => Kind::Int,
            Self::ReferenceWithNull | Self::References => Kind::Reference,
        }
    }

    /// How many operands are popped.
    pub const fn count(self) -> usize {
        match self {
            Self::IntWithZero | Self::ReferenceWithNull => 1,
            Self::Ints | Self::References => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
}

impl InvokeKind {
    pub const fn has_receiver(self) -> bool {
        !matches!(self, Self::Static)
    }
}

/// A `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    pub(crate) padding: &'a [u8],
    pub(super) operands: &'a [u8],
    pub(super) pc: u32,
    pub(super) is_table: bool,
}

impl<'a> Switch<'a> {
    /// Whether the keys are known to be consecutive.
    pub const fn is_table(self) -> bool {
        self.is_table
    }

    pub fn default(self) -> u32 {
        self.target_at(0)
    }

    pub const fn case_count(self) -> usize {
        if self.is_table { self.operands.len() / 4 - 3 } else { self.operands.len() / 8 - 1 }
    }

    /// The key and target of a case. Keys ascend in verified code.
    pub fn case(self, index: usize) -> (i32, u32) {
        if self.is_table {
            (u32_at(self.operands, 4) as i32 + index as i32, self.target_at(12 + 4 * index))
        } else {
            (u32_at(self.operands, 8 + 8 * index) as i32, self.target_at(12 + 8 * index))
        }
    }

    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + DoubleEndedIterator + Clone + 'a {
        (0..self.case_count()).map(move |index| self.case(index))
    }

    fn target_at(self, at: usize) -> u32 {
        self.pc.wrapping_add(u32_at(self.operands, at))
    }
}
