//! What a compilation produces. Offsets count bytes from the start of the code.

use serde::{Deserialize, Serialize};

use crate::{BasicType, ClassId, Kind, MethodId, ObjectId, Relocation};

/// Relocatable machine code, entered at offset 0 and installed 32-aligned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// From the cold compiler. It runs in a [baseline frame](crate::frame::baseline) and is never invalid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColdBody {
    pub code: MachineCode,
    pub tables: ColdTables,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColdTables {
    /// (offset, bytecode index), ascending by offset: the code from there on belongs to that instruction.
    /// A return address is looked up less one. A fault near null acts as a call of `ThrowNullPointer`.
    pub positions: Vec<(u32, u32)>,
    /// (bytecode index, offset), ascending: transfer targets that take the exception from
    /// `ThreadHeader::result`.
    pub handlers: Vec<(u32, u32)>,
    /// (bytecode index, offset), ascending: transfer targets at the targets of backward branches.
    pub loop_entries: Vec<(u32, u32)>,
    /// The transfer target for [`Resume::Entry`].
    pub resume_entry: u32,
    /// Ascending: the return offsets of the runtime calls that can return.
    pub returning_calls: Vec<u32>,
}

impl ColdTables {
    /// Whether a frame that called the runtime from here has its operand stack in its slots. Before a call
    /// that can only throw, or a fault, it is not saved: the slots hold rubbish, and are never read again.
    pub fn has_operand_stack(&self, return_offset: u32) -> bool {
        self.returning_calls.binary_search(&return_offset).is_ok()
    }
}

/// From the optimizer and the back end.
///
/// A body for entry in mid-loop is a transfer target that takes over the baseline frame's frame pointer.
/// `ThreadHeader::result` is then the address of ascending 8-byte words: the locked object, the locals,
/// the operand stack. It loads them all before its first safepoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptimizedBody {
    pub code: MachineCode,
    pub tables: OptimizedTables,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OptimizedTables {
    /// Every Java call and runtime call, ascending by return offset.
    pub sites: Vec<Site>,
    /// (offset of an access that faults on null or of a range check that traps, offset to go on at), ascending.
    pub null_checks: Vec<(u32, u32)>,
    pub frames: Vec<FrameState>,
    pub virtual_objects: Vec<VirtualObject>,
    /// What [`Span`]s index.
    pub locations: Vec<Location>,
    pub constants: Vec<u64>,
    /// The bytes of the frame, and of the interpreter's frames that it may deoptimize to. A body that is
    /// entered in mid-loop cannot refuse, so the runtime must first see that they fit.
    pub stack_reach: u32,
}

/// A range of [`OptimizedTables::locations`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

impl OptimizedTables {
    pub fn span(&self, span: Span) -> &[Location] {
        &self.locations[span.start as usize..][..span.length as usize]
    }

    pub fn all_locations(&self) -> impl Iterator<Item = Location> {
        let fields = self.virtual_objects.iter().flat_map(|object| &object.fields).map(|field| field.2);
        self.locations.iter().copied().chain(fields).chain(self.frames.iter().map(|frame| frame.locked))
    }

    /// The frames at a site, from the innermost.
    pub fn frames_at(&self, site: &Site) -> impl Iterator<Item = &FrameState> + use<'_> {
        let frame = |index: u32| &self.frames[index as usize];
        std::iter::successors(Some(frame(site.frame)), move |inner| inner.caller.map(frame))
    }

    pub fn site(&self, return_offset: u32) -> Option<&Site> {
        let index = self.sites.binary_search_by_key(&return_offset, |site| site.return_offset).ok()?;
        Some(&self.sites[index])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub return_offset: u32,
    /// Every register and frame slot with a live reference, each once; those of the frame state too.
    pub references: Span,
    /// The innermost frame, as an index of [`OptimizedTables::frames`].
    pub frame: u32,
    pub resume: Resume,
    pub on_exception: OnException,
    /// Why a call of `Deoptimize` is made.
    pub reason: Option<Speculation>,
}

/// Where the innermost frame goes on in the interpreter. Its callers always go on after their calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resume {
    /// At the method's start, before a synchronized method locks.
    Entry,
    /// By executing the instruction.
    Reexecute,
    /// After the invoke, whose arguments are not on the operand stack, with the result register pushed.
    AfterCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OnException {
    /// No frame of this body has a handler or a lock here.
    Propagate,
    /// A transfer target, with the exception in `ThreadHeader::result` and every live value in the frame.
    /// The runtime finds it the same way after a runtime call as after a Java call.
    Land(u32),
    /// No exception was expected: deoptimize, and throw in the interpreter.
    Deoptimize,
}

/// What optimized code can bet on. A lost bet is recorded for its method and bytecode index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Speculation {
    /// A branch or switch case is never taken.
    Unreached,
    /// An instruction that was unlinked, or needed an initialization, is never reached.
    Unlinked,
    NotNull,
    InRange,
    NonZeroDivisor,
    /// A cast or an array store succeeds.
    Subtype,
    /// The receiver or operand is of a profiled class.
    ReceiverClass,
    /// A test moved out of the loop that starts here holds.
    LoopPredicate,
    /// An intrinsic's operands are of the kind that it handles.
    Intrinsic,
    /// An access to a memory segment is in bounds and allowed. All accesses share the library's code, so this is
    /// recorded for the nearest caller that is not inlined by force.
    SegmentAccess,
    /// No exception passes through this instruction. The unwinder records this in every tier.
    NoException,
}

/// One interpreter frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrameState {
    pub method: MethodId,
    pub bytecode_index: u32,
    /// The frame that this one is inlined into, whose operand stack lacks the call's arguments.
    pub caller: Option<u32>,
    /// The locals, then the operand stack, a location per slot. Trailing dead locals are not left out.
    pub slots: Span,
    /// What a synchronized method has locked.
    pub locked: Location,
    /// Objects whose locking was optimized away, once per level. Deoptimization locks them.
    pub elided_locks: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// Never read again, or the second slot of a long or double. It becomes 0.
    Dead,
    /// By hardware number, in the exit frame: at runtime calls only.
    Register(Kind, u8),
    /// By offset from the frame pointer.
    Frame(Kind, i32),
    /// A reference in its heap form, zero-extended to the whole register. Like the next, it has 8 bytes to
    /// itself, so a collection can widen it in place and narrow it again afterwards.
    CompressedRegister(u8),
    /// A reference in its heap form, in the low half of a slot whose other half is undefined.
    CompressedFrame(i32),
    /// The bits of an int or float, or a long that fits; 0 is null too.
    Small(i32),
    /// An index of [`OptimizedTables::constants`].
    Constant(u32),
    Object(ObjectId),
    /// An index of [`OptimizedTables::virtual_objects`]. At one site, equal indexes are one object.
    Virtual(u32),
}

/// An object whose allocation was optimized away. Fields that are not listed are zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VirtualObject {
    pub class: ClassId,
    pub array_length: Option<u32>,
    /// It is what its class's `valueOf` gives, which may be in a cache.
    pub is_box: bool,
    pub fields: Vec<(i32, BasicType, Location)>,
}
