//! The operations, and their effects. Inputs are given in parentheses.

use abi::Symbol;
use abi::body::Speculation;
use abi::question::Constant;
use abi::runtime::{LeafCall, RuntimeCall};

use crate::{Access, Alias, Condition, Fence, Order, SwitchId, VectorId};

/// Both inputs have the node's kind, except that a shift or rotation count is an int, used modulo the
/// width. Floats have `Add`, `Sub`, `Mul` and `Div`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The upper half of the signed product of longs.
    MulHigh,
    /// An integer divisor is not 0. The least value divided by -1 is itself, with remainder 0.
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
}

impl Binary {
    pub const fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::MulHigh | Self::And | Self::Or | Self::Xor)
    }

    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr | Self::RotateLeft)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Unary {
    Neg,
    /// From the input's kind to the node's, by Java's rules.
    Convert,
    /// The same bits: between int and float, or long and double.
    Reinterpret,
    /// An int's low 8 or 16 bits, sign-extended.
    ToByte,
    ToShort,
    /// This and the next two take an int or a long, and give an int.
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
    /// This and the rest are for floats and doubles.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
}

/// On `I32`, `I64` or `Reference` storage. A reference operation includes the write barrier (A18).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Atomic {
    /// (address, expected, new) -> 1 if it stored, else 0.
    CompareAndSet,
    /// (address, expected, new) -> the witness.
    CompareAndExchange,
    /// (address, addend) -> the old value.
    GetAndAdd,
    /// (address, new) -> the old value.
    GetAndSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An object is loaded from its root slot wherever it is needed.
    Const(Constant),
    /// An address in low memory, as an int constant.
    Symbol(Symbol),
    /// The address of the `ThreadHeader`, as a long.
    Thread,
    /// In frame states only: the identity of one of a site's [`VirtualObject`](crate::VirtualObject)s.
    Virtual,
    /// The n-th parameter; on entry in mid-loop the n-th word handed over. These begin the entry block.
    Parameter(u32),
    /// (a value per predecessor)
    Phi,
    /// The exception. It begins the second successor of a `Catch`.
    Exception,

    Unary(Unary),
    Binary(Binary),
    /// (a, b, c) -> a * b + c, rounded once. Only for targets that have the instruction.
    FusedMultiplyAdd,
    /// (a, b) -> 1 or 0.
    Compare(Condition),
    /// (a, b, x, y) -> x if the condition holds for a and b, else y. The result is never floating.
    Select(Condition),
    /// (sub, sup) -> 1 or 0, for class words. It has `sup`'s `display_offset` if that is known.
    IsSubtype(Option<u8>),
    /// (class word, interface) -> the address of the class's methods for that interface, or 0.
    InterfaceMethods,

    /// (address)
    Load(Access),
    /// (address, value). With `barrier`, it then marks the card.
    Store {
        access: Access,
        barrier: bool,
    },
    Atomic(Atomic, Access),
    Fence(Fence),
    /// (start, end, what the steps name) -> the reduction, or any int. Runs the steps for the counters from
    /// start up to end. Without masks, that is a whole number of vectors further. The target must have the steps.
    VectorLoop(VectorId),
    /// (address) -> the address itself as a long, for a `Leaf` that follows with no safepoint in between,
    /// or for a phi of a loop that has none but guards.
    Address(Access),

    /// (class word) -> a zeroed instance, safe to publish. Without a size it reads `allocation_size`,
    /// and may initialize the class.
    New {
        size: Option<u32>,
    },
    /// (array's class word, length) -> array. It throws for a negative length. Without a shift it reads
    /// `element_shift`.
    NewArray {
        element_shift: Option<u8>,
    },
    /// (array's class word, lengths from the outermost) -> array.
    NewMultiArray,
    /// (class word, value, object) -> the object, which is that class's box of the value. It is the optimizer's own.
    Boxed,
    /// Does nothing, but has a site for an allocation that moves here. It is the optimizer's own.
    Checkpoint,
    /// (object, not null). Its site describes the frame with the lock taken.
    Lock,
    /// (object, not null)
    Unlock,
    /// `EntryPoll` or `LoopPoll`, called if the stack limit asks for it.
    Poll(RuntimeCall),
    /// (method address, arguments). The number is the optimizer's own.
    Call(u32),
    /// (operands). The node's kind, if it has one, is that of the result.
    Runtime(RuntimeCall),
    /// (arguments). A function that gives a `bool` gives it zero-extended to an int.
    Leaf(LeafCall),
    /// (a, b). Deoptimizes unless the condition holds. A test against null may be left to a fault.
    Guard(Condition, Speculation),
    /// Adds 1 to the `u32` at this offset from `Symbol::Profile`.
    Count(i32),
    /// (object or null). Records it in the `SiteKind::Types` words at this offset from `Symbol::Profile`.
    CountType(i32),
    /// (object). Emits nothing, but keeps the object reachable up to here.
    KeepAlive,
    SpinWait,

    Jump,
    /// (a, b). To the first successor if the condition holds, else to the second.
    Branch(Condition),
    /// (int). The first successor is the default.
    Switch(SwitchId),
    /// Directly follows a node whose site has [`Unwind::Land`](crate::Unwind::Land). It goes to the second
    /// successor if that node threw, else to the first.
    Catch,
    /// (the result, if any)
    Return,
    Deoptimize(Speculation),
    /// Follows a call that never returns.
    Unreachable,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Its result depends on mutable memory.
        const READS = 1;
        const WRITES = 1 << 1;
        /// Later loads may not take their values from before it.
        const ACQUIRES = 1 << 2;
        /// It may collect and deoptimize, and has a site.
        const SAFEPOINT = 1 << 3;
        const THROWS = 1 << 4;
        /// It stays even if its value is unused.
        const REQUIRED = 1 << 5;
        /// It is neither merged with an equal node nor moved.
        const PINNED = 1 << 6;
        const TERMINATOR = 1 << 7;
    }
}

impl Op {
    #[inline]
    pub const fn effects(self) -> Effects {
        const READS: u8 = Effects::READS.bits();
        const WRITES: u8 = Effects::WRITES.bits();
        const ACQUIRES: u8 = Effects::ACQUIRES.bits();
        const SAFEPOINT: u8 = Effects::SAFEPOINT.bits();
        const THROWS: u8 = Effects::THROWS.bits() | SAFEPOINT;
        const PINNED: u8 = Effects::PINNED.bits();
        const STAYS: u8 = Effects::REQUIRED.bits() | PINNED;
        const ENDS: u8 = Effects::TERMINATOR.bits() | STAYS;
        Effects::from_bits_retain(match self {
            Self::Const(_) | Self::Symbol(_) | Self::Thread => 0,
            Self::Unary(_)
            | Self::Binary(_)
            | Self::FusedMultiplyAdd
            | Self::Compare(_)
            | Self::Select(_) => 0,
            Self::IsSubtype(_) | Self::InterfaceMethods => 0,
            Self::Virtual | Self::Parameter(_) | Self::Phi | Self::Address(_) | Self::Boxed => PINNED,
            Self::Load(access) => match (access.order, access.alias) {
                (Order::Plain, alias) if alias.is_immutable() => 0,
                (Order::Plain, Alias::Vm | Alias::Native | Alias::Unknown) => READS | PINNED,
                (Order::Plain, _) => READS,
                (Order::Opaque, _) | (_, Alias::Vm) => READS | STAYS,
                _ => READS | ACQUIRES | STAYS,
            },
            Self::Store { access: Access { order: Order::Volatile, .. }, .. } => WRITES | ACQUIRES | STAYS,
            Self::Store { .. } => WRITES | STAYS,
            Self::Atomic(..) => READS | WRITES | ACQUIRES | STAYS,
            Self::Fence(Fence::Acquire | Fence::Full) | Self::SpinWait => ACQUIRES | STAYS,
            Self::Fence(_) | Self::Exception | Self::Count(_) | Self::CountType(_) | Self::KeepAlive => STAYS,
            Self::New { size: None } => READS | WRITES | ACQUIRES | THROWS | STAYS,
            Self::New { .. } | Self::NewArray { .. } | Self::NewMultiArray | Self::Unlock => THROWS | STAYS,
            Self::Lock => ACQUIRES | SAFEPOINT | STAYS,
            Self::Poll(_) | Self::Checkpoint => SAFEPOINT | STAYS,
            Self::Call(_) | Self::Runtime(_) => READS | WRITES | ACQUIRES | THROWS | STAYS,
            Self::Leaf(call) if call.is_pure() => 0,
            Self::Leaf(call) if call.only_reads() => READS | STAYS,
            Self::Leaf(_) | Self::VectorLoop(_) => READS | WRITES | STAYS,
            Self::Guard(..) => SAFEPOINT | Effects::REQUIRED.bits(),
            Self::Jump | Self::Branch(_) | Self::Switch(_) | Self::Catch => ENDS,
            Self::Return | Self::Unreachable => ENDS,
            Self::Deoptimize(_) => SAFEPOINT | ENDS,
        })
    }

    /// Whether its nodes are in no block.
    #[inline]
    pub const fn is_unplaced(self) -> bool {
        matches!(self, Self::Const(_) | Self::Symbol(_) | Self::Thread | Self::Virtual)
    }

    /// Whether its result depends on its inputs alone. It may still rely on an earlier check.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self.effects().is_empty()
    }

    pub const fn access(self) -> Option<Access> {
        match self {
            Self::Load(access)
            | Self::Store { access, .. }
            | Self::Atomic(_, access)
            | Self::Address(access) => Some(access),
            _ => None,
        }
    }
}
