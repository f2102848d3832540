//! Names for the VM's things in compiled code.

use serde::{Deserialize, Serialize};

use crate::BasicType;
use crate::runtime::{LeafCall, RuntimeCall};

/// Ids count from 0 within one compilation, in the order of the answers that first mention them. Two
/// ids are equal exactly when the things are, so asking the same questions elsewhere gives the same ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClassId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MethodId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub u32);

impl MethodId {
    /// The method being compiled.
    pub const ROOT: Self = Self(0);
}

/// An address in low memory that installation fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    /// The class word.
    Class(ClassId),
    /// The class word of the array of a primitive type.
    PrimitiveArray(BasicType),
    /// The `MethodHeader`.
    Method(MethodId),
    /// The body's root slot that holds the object's full address.
    Object(ObjectId),
    /// The class's `LinkEntry` table.
    Links(ClassId),
    /// A `u32` that is 0 until the `invokedynamic` at this bytecode index is linked, then its `CallLink`.
    CallSite(MethodId, u32),
    /// The profile that this body fills.
    Profile,
    /// The start of this body's own code.
    Code,
    CardTable,
    /// A root slot. Once any method shares exceptions, it holds an array of those for
    /// [`RuntimeCall::FAILED_CHECKS`].
    SharedExceptions,
    Runtime(RuntimeCall),
    /// A jump to the Rust function behind a runtime call. For the stubs only.
    RuntimeHandler(RuntimeCall),
    Leaf(LeafCall),
    /// A routine shared by all bodies, by the number that `baseline` gave it.
    Stub(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RelocationKind {
    /// A `u32` that gets the address.
    Absolute32,
    /// An `i32` that gets the address less that of the field's own end.
    Relative32,
    /// Two POWER instructions whose immediates get the high-adjusted and the low half of the address.
    PowerHighLow,
    /// A prefixed POWER10 instruction, whose 34-bit immediate gets the address.
    PowerPrefixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub symbol: Symbol,
    pub addend: i32,
}

impl Relocation {
    /// Patches `code`, which will run at `base`, given the symbol's `address`.
    pub fn apply(&self, code: &mut [u8], base: u32, address: u32) {
        let value = address.wrapping_add_signed(self.addend);
        let field = &mut code[self.offset as usize..];
        match self.kind {
            RelocationKind::Absolute32 => field[..4].copy_from_slice(&value.to_le_bytes()),
            RelocationKind::Relative32 => {
                field[..4].copy_from_slice(&value.wrapping_sub(base + self.offset + 4).to_le_bytes());
            }
            RelocationKind::PowerHighLow => {
                field[..2].copy_from_slice(&((value.wrapping_add(0x8000) >> 16) as u16).to_le_bytes());
                field[4..6].copy_from_slice(&(value as u16).to_le_bytes());
            }
            RelocationKind::PowerPrefixed => {
                let high = (value as i32 >> 16).to_le_bytes();
                field[..3].copy_from_slice(&[high[0], high[1], high[2] & 3]);
                field[4..6].copy_from_slice(&(value as u16).to_le_bytes());
            }
        }
    }
}
