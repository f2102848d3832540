//! How an operation touches memory.

use abi::{BasicType, ClassId, Kind, MethodId};

/// The form of a value in memory. Narrow loads extend to an int, and narrow stores truncate one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Storage {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    /// Compressed, as in the heap.
    Reference,
    /// A full address, as in a root slot.
    Root,
}

impl Storage {
    pub const fn of(ty: BasicType) -> Self {
        match ty {
            BasicType::Boolean => Self::U8,
            BasicType::Byte => Self::I8,
            BasicType::Char => Self::U16,
            BasicType::Short => Self::I16,
            BasicType::Int => Self::I32,
            BasicType::Long => Self::I64,
            BasicType::Float => Self::F32,
            BasicType::Double => Self::F64,
            BasicType::Reference => Self::Reference,
        }
    }

    pub const fn kind(self) -> Kind {
        match self {
            Self::I8 | Self::U8 | Self::I16 | Self::U16 | Self::I32 => Kind::Int,
            Self::I64 => Kind::Long,
            Self::F32 => Kind::Float,
            Self::F64 => Kind::Double,
            Self::Reference | Self::Root => Kind::Reference,
        }
    }

    /// The base-two logarithm of the size in bytes.
    pub const fn size_shift(self) -> u8 {
        match self {
            Self::I8 | Self::U8 => 0,
            Self::I16 | Self::U16 => 1,
            Self::I32 | Self::F32 | Self::Reference => 2,
            Self::I64 | Self::F64 | Self::Root => 3,
        }
    }
}

/// The back end emits the fences that an order needs (A23, A25).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Order {
    Plain,
    /// Needs no fence, but is never merged, moved or dropped.
    Opaque,
    Acquire,
    Release,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub enum Fence {
    Acquire,
    Release,
    /// Orders a constructor's stores before the store that publishes its object.
    StoreStore,
    Full,
}

/// What a location is. Two accesses can overlap only if these are equal or one is `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    /// The instance field at the access's offset, by its declaring class.
    Field(ClassId),
    /// A static field of this class.
    Static(ClassId),
    /// An element of an array. `Byte` stands for boolean arrays as well.
    Element(BasicType),
    /// An object's class word. This and the next three never change.
    ClassWord,
    Length,
    /// The entry for this method in a virtual or interface table.
    Method(MethodId),
    /// Other data of the VM that never changes.
    Fixed,
    /// A field of the `ThreadHeader` that Java code sets. Like any call, a continuation's yield may change it.
    Thread,
    /// Data that the VM changes behind the code's back, and that Java code cannot reach.
    Vm,
    /// Memory outside the heap, at a long address.
    Native,
    Unknown,
}

impl Alias {
    pub const fn is_immutable(self) -> bool {
        matches!(self, Self::ClassWord | Self::Length | Self::Method(_) | Self::Fixed)
    }
}

/// The location `base + (index << scale) + offset`. Its node's inputs are the base, the index if there is
/// one, and then the operation's own.
///
/// The base is a reference, a long address or an int address in low memory. The index is a long, or an
/// int that is not negative. With a long index a reference base may be null (A2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub storage: Storage,
    /// `Some` if there is an index; at most 3.
    pub scale: Option<u8>,
    pub offset: i32,
    pub order: Order,
    pub alias: Alias,
}

impl Access {
    /// A plain access without an index.
    pub const fn at(storage: Storage, offset: i32, alias: Alias) -> Self {
        Self { storage, scale: None, offset, order: Order::Plain, alias }
    }

    /// A plain access to an element of an array.
    pub const fn element(ty: BasicType) -> Self {
        let storage = Storage::of(ty);
        let alias = Alias::Element(if matches!(ty, BasicType::Boolean) { BasicType::Byte } else { ty });
        Self { scale: Some(storage.size_shift()), ..Self::at(storage, abi::object::ARRAY_ELEMENTS, alias) }
    }

    pub const fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// How many inputs the address takes.
    pub const fn address_inputs(self) -> usize {
        if self.scale.is_some() { 2 } else { 1 }
    }
}
