//! The part of a method that generated code reads.

use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicU64};

use crate::thread::ThreadHeader;

/// Runs a native method. `arguments` points at local 0 of its [baseline frame](crate::frame); later
/// locals lie at lower addresses. The result is raw bits, already narrowed. It is called under an
/// exit frame that need not save registers, and locks for a synchronized method itself.
pub type NativeFunction = extern "C" fn(thread: &ThreadHeader, arguments: *mut u64) -> u64;

/// [`MethodHeader::result`] of a `void` method.
pub const VOID: u8 = 0xff;

/// What has been found out about a method. No bit is ever cleared.
pub mod traits {
    /// Its monitor instructions do not come in pairs, so it stays in the interpreter, which leaves them to
    /// `TrackedEnter` and `TrackedExit`. Set before its first call.
    pub const TRACKS_LOCKS: u8 = 1;
    /// Its checks have failed so often that optimized code throws `Symbol::SharedExceptions` for them. Load
    /// with acquire order.
    pub const SHARES_EXCEPTIONS: u8 = 2;
}

/// Every call, from any tier, puts this record's address in the method register and calls `entry`.
/// Call targets are therefore data, and no code is ever patched.
#[derive(Debug, Default)]
#[repr(C)]
pub struct MethodHeader {
    pub entry: AtomicU64,
    /// The address of the bytecode, or of a native method's [`NativeFunction`].
    pub code: AtomicU64,
    /// The class word of the declaring class.
    pub class: u32,
    /// The address of that class's [`LinkEntry`](crate::link::LinkEntry) table.
    pub links: u32,
    /// Lowered at each call by the interpreter and cold code; below 0 they call `InvocationOverflow`.
    pub invocations_left: AtomicI32,
    /// Lowered at each backward branch taken; below 0 they call `BackEdgeOverflow`.
    pub back_edges_left: AtomicI32,
    /// For a native method, the slots of its arguments.
    pub max_locals: u16,
    pub max_stack: u16,
    pub access_flags: u16,
    /// The `BasicType` that `ireturn` narrows to, or [`VOID`].
    pub result: u8,
    /// The [`field`](crate::link::field) bits of which one must be set for this method's `putfield`.
    pub put_field_mask: u8,
    /// For the VM's host to note what it knows of the method. Generated code does not read it.
    pub host_bits: AtomicU8,
    /// The bits of [`traits`].
    pub traits: AtomicU8,
    /// The method's position in its class, whatever that is in the class file. Generated code does not read it.
    pub slot: u16,
    /// A virtual method's byte offset from the class word, or an interface method's in
    /// [`Supertype::methods`](crate::class::Supertype::methods).
    pub table_offset: u32,
    /// 0, unless the class has been redefined. Then the address of the method that `entry` passes calls on to.
    pub successor: AtomicU32,
    /// The address of the VM's record of the class file.
    pub edition: u32,
}

crate::offsets!(MethodHeader {
    ENTRY = entry,
    CODE = code,
    CLASS = class,
    LINKS = links,
    INVOCATIONS_LEFT = invocations_left,
    BACK_EDGES_LEFT = back_edges_left,
    MAX_LOCALS = max_locals,
    MAX_STACK = max_stack,
    ACCESS_FLAGS = access_flags,
    RESULT = result,
    PUT_FIELD_MASK = put_field_mask,
    TABLE_OFFSET = table_offset,
    TRAITS = traits,
    SUCCESSOR = successor,
});

/// The signature-polymorphic primitives of `MethodHandle`. The VM makes one method per primitive and
/// [`Shape`](crate::call::Shape), whose entry finds the real target and jumps to it. The `LinkTo`
/// forms take a `MemberName` as a last argument, which the target ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum HandlePrimitive {
    /// Calls `receiver.form.vmentry.method.target`.
    InvokeBasic,
    /// Calls `member.method.target`.
    LinkToStatic,
    /// The same, after a null check of the receiver.
    LinkToSpecial,
    /// Calls the receiver's virtual-table entry at `member.method.target`'s `table_offset`.
    LinkToVirtual,
    /// Likewise through the receiver's table for that method's `class`.
    LinkToInterface,
    /// Its last argument is a `NativeEntryPoint` instead. Calls the method whose address that has at this offset.
    LinkToNative(i32),
}

/// The field offsets that the entries of [`HandlePrimitive`]s follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct HandleLayout {
    /// `MethodHandle.form`, a reference.
    pub form: i32,
    /// `LambdaForm.vmentry`, a reference.
    pub form_entry: i32,
    /// `MemberName.method`, a reference.
    pub member_method: i32,
    /// The `u32` method address that the VM adds to `ResolvedMethodName`.
    pub method_target: i32,
}
