//! How objects lie in the heap.
//!
//! ```text
//! 0: class word (u32)   4: lock word (u32)   8: fields, or an array's length   16: elements
//! ```
//!
//! The class word is the address of the [`ClassHeader`](crate::class::ClassHeader). An object's age
//! belongs to its region. During a collection a set low bit of the class word means *forwarded*, and
//! the lock word then holds the compressed new address.
//!
//! In the heap a reference is its address shifted right by [`REFERENCE_SHIFT`], in 32 bits. In
//! registers, frames and root slots it is the full address. Null is 0 in both forms.

use classfile::BasicType;

pub const CLASS: i32 = 0;
pub const LOCK: i32 = 4;
pub const HEADER_SIZE: u32 = 8;
/// The one field of an `Integer` and its like.
pub const BOXED_VALUE: i32 = HEADER_SIZE as i32;
pub const ARRAY_LENGTH: i32 = 8;
/// The same as HotSpot's for every element type, since libraries rely on its 8-byte alignment.
pub const ARRAY_ELEMENTS: i32 = 16;
pub const ALIGNMENT: u32 = 8;
pub const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

pub const REFERENCE_SHIFT: u32 = 3;
/// The end of the addresses that a compressed reference reaches.
pub const HEAP_LIMIT: usize = 1 << (32 + REFERENCE_SHIFT);
/// An access this close to null faults, so it can serve as the null check.
pub const NULL_GUARD_SIZE: i32 = 4096;

/// The write barrier: after storing a reference at address `a`, with no safepoint in between, store
/// the byte [`CARD_DIRTY`] at `Symbol::CardTable + (a >> CARD_SHIFT)`. Storing null needs none, nor
/// does a store to an object from the inline allocation buffer with no safepoint since. An object from
/// a runtime allocation call counts as such too: the runtime dirties its cards if it is old.
pub const CARD_SHIFT: u32 = 9;
pub const CARD_DIRTY: u8 = 1;

/// The base-two logarithm of a field's or element's size.
pub const fn size_shift(ty: BasicType) -> u32 {
    match ty {
        BasicType::Boolean | BasicType::Byte => 0,
        BasicType::Char | BasicType::Short => 1,
        BasicType::Int | BasicType::Float | BasicType::Reference => 2,
        BasicType::Long | BasicType::Double => 3,
    }
}

#[inline]
pub const fn array_size(element_shift: u32, length: u32) -> usize {
    (ARRAY_ELEMENTS as usize + ((length as usize) << element_shift)).next_multiple_of(ALIGNMENT as usize)
}

/// The lock word, by its two low bits:
///
/// ```text
/// 0                                  unlocked, never hashed
/// owner:24  re-entries:6  00         thin lock
/// hash:30                 01         unlocked and hashed
/// monitor's address:30    10         inflated; the monitor holds owner, count and hash
/// ```
///
/// Any thread may inflate a word at any time, so every change is a compare-and-set. Inline code
/// locks by 0 -> [`ThreadHeader::lock_word`](crate::thread::ThreadHeader::lock_word) and unlocks by
/// the reverse. It may add [`lock::REENTRY`] to a thin word that it owns while the count has room, and
/// subtract it again. Everything else goes to the runtime.
pub mod lock {
    pub const TAG_BITS: u32 = 2;
    pub const TAG_MASK: u32 = 0b11;
    pub const THIN: u32 = 0b00;
    pub const HASHED: u32 = 0b01;
    pub const INFLATED: u32 = 0b10;
    pub const REENTRY: u32 = 1 << TAG_BITS;
    pub const REENTRY_MASK: u32 = 0b1111_1100;
    pub const OWNER_SHIFT: u32 = 8;
}

/// An inflated monitor, which is in low memory and stays its object's until the next safepoint.
pub mod monitor {
    /// u32: 0, or the owner's `lock_word` with any [`FLAGS`]. Code may lock by 0 -> `lock_word`, and unlock by
    /// the reverse.
    pub const STATE: i32 = 0;
    /// They ask the owner to wake threads when it unlocks.
    pub const FLAGS: u32 = 0b11;
    /// u32: only the owner touches it.
    pub const REENTRIES: i32 = 4;
}

/// Fields that the VM puts before the declared ones of `java.lang.Class`. A class's static fields
/// follow the declared ones, references first, so a static is a plain base plus offset (A14).
pub mod mirror {
    /// u32: the class word of the mirrored class. Primitive types and `void` have classes too.
    pub const CLASS: i32 = super::OWNER_TOKEN;
    /// Static fields included.
    pub const SIZE: i32 = super::OWN_SIZE;
    /// u32: how many static references start at the `instance_size` of `java.lang.Class`.
    pub const STATIC_REFERENCES: i32 = 16;
}

/// A `jdk.internal.vm.StackChunk`. Its fields are followed by references, and then by words that the collector ignores.
pub mod chunk {
    pub const PARENT: i32 = 8;
    pub const SIZE: i32 = super::OWN_SIZE;
    /// u32: how many references are at [`CONTENTS`].
    pub const REFERENCES: i32 = 16;
    /// u32: the VM's own. The class library takes a chunk for empty if this equals [`REFERENCES`].
    pub const DEPTH: i32 = 20;
    pub const CONTENTS: i32 = 24;
    /// Of the field of `jdk.internal.vm.Continuation` that holds its newest chunk.
    pub const IN_CONTINUATION: i32 = 8;
}

/// u32 in mirrors and chunks: the object's size in bytes.
pub const OWN_SIZE: i32 = 12;

/// u32 in mirrors and class loaders: a number that names the VM data that the object keeps alive, or 0.
pub const OWNER_TOKEN: i32 = 8;

/// Where the VM puts the fields of `java.lang.ref.Reference` that the collector knows.
pub mod reference {
    pub const REFERENT: i32 = 8;
    pub const DISCOVERED: i32 = 12;
    pub const NEXT: i32 = 16;
    /// i64, in `SoftReference` only.
    pub const TIMESTAMP: i32 = 24;
}
