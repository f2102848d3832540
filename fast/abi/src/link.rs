//! Resolved constant-pool entries. Bytecode is never rewritten: each class has a table of these.
//!
//! Code that finds an entry unresolved calls [`Link`](crate::runtime::RuntimeCall::Link) and goes on
//! with the *returned* value. The table may stay empty, as while this thread initializes the class.

use std::sync::atomic::AtomicU64;

use serde::{Deserialize, Serialize};

/// One per constant-pool index, 0 at first. Load it with acquire order, or use it only as an address.
/// Its halves are:
///
/// | Constant | Low `u32` | High `u32` |
/// |---|---|---|
/// | loadable by `ldc` | the address of an 8-byte cell with the value | |
/// | class | likewise, for its mirror | the class word |
/// | field | [`field`] bits | if static, the address of the root slot of the holder's mirror |
/// | method | the [`CallLink`] for any invoke but `invokespecial` | the one for `invokespecial` |
///
/// `invokedynamic` has no entry, since each instruction links on its own: `Link` returns its `CallLink`.
pub type LinkEntry = AtomicU64;

pub mod field {
    /// These say which instructions may use the entry.
    pub const GET_FIELD: u32 = 1;
    pub const PUT_FIELD: u32 = 1 << 1;
    /// A final field, which only constructors may store; see `MethodHeader::put_field_mask`.
    pub const PUT_FINAL_FIELD: u32 = 1 << 2;
    pub const GET_STATIC: u32 = 1 << 3;
    pub const PUT_STATIC: u32 = 1 << 4;
    pub const VOLATILE: u32 = 1 << 5;
    /// The `BasicType`, in four bits.
    pub const TYPE_SHIFT: u32 = 6;
    pub const TYPE_MASK: u32 = 0xf;
    /// The byte offset in the object or mirror.
    pub const OFFSET_SHIFT: u32 = 10;
}

/// How a call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Dispatch {
    /// The linked method itself. A receiver is still checked for null.
    Direct,
    /// The `u32` at `table_offset` from the receiver's class word.
    Virtual,
    /// The `u32` at `table_offset` in the receiver's methods for `interface`. No such table means
    /// `ThrowIncompatibleReceiver`.
    Interface,
}

/// A linked call. Immutable once published.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallLink {
    /// The instruction that this was linked for. Any other must call `Link`.
    pub opcode: u8,
    pub dispatch: Dispatch,
    /// The operand-stack slots that the call pops, the receiver included.
    pub argument_slots: u16,
    pub method: u32,
    pub table_offset: u32,
    pub interface: u32,
    /// A class word that the receiver must be a subtype of, else `ThrowIncompatibleReceiver`; or 0.
    pub receiver_bound: u32,
    /// The address of a root slot whose object is passed as one more, last argument; or 0. Calls through
    /// method handles and `invokedynamic` link so, directly, to a static adapter method.
    pub appendix: u32,
    /// The interpreter's stub for this call's shape.
    pub call_stub: u32,
}

crate::offsets!(CallLink {
    CALL_OPCODE = opcode,
    CALL_DISPATCH = dispatch,
    CALL_ARGUMENT_SLOTS = argument_slots,
    CALL_METHOD = method,
    CALL_TABLE_OFFSET = table_offset,
    CALL_INTERFACE = interface,
    CALL_RECEIVER_BOUND = receiver_bound,
    CALL_APPENDIX = appendix,
    CALL_STUB = call_stub,
});
