//! The part of a thread that generated code uses, through the thread register.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

#[derive(Debug, Default)]
#[repr(C)]
pub struct ThreadHeader {
    /// The one poll: at a method's entry and in its loops, a stack pointer at or below this (unsigned)
    /// calls the runtime. Other threads raise it to ask for a safepoint, a handshake or a sample. At
    /// least [`STACK_SLACK`] bytes beyond the true limit are usable.
    pub stack_limit: AtomicUsize,
    /// The allocation buffer, already zeroed. An object fits if `top + size <= end`.
    pub allocation_top: Cell<usize>,
    pub allocation_end: Cell<usize>,
    /// The thin [lock word](crate::object::lock) of an object that this thread holds once.
    pub lock_word: Cell<u32>,
    /// How often the running continuation has been pinned and not unpinned.
    pub pins: Cell<u32>,
    /// The address of the current `java.lang.Thread`, which may be a virtual one.
    pub object: Cell<usize>,
    /// The operands of a [`RuntimeCall`](crate::runtime::RuntimeCall). Of a 32-bit operand only the
    /// low half need be written.
    pub arguments: [Cell<u64>; 4],
    /// The result of a runtime call, or what a [`Transfer`] hands over. No root: take it at once.
    pub result: Cell<u64>,
    /// The frame pointer of the newest [exit frame](crate::frame). Stale while Java code runs.
    pub exit_frame: Cell<usize>,
    /// The exit frame of the newest call of C that has JNI local references to free, or 0.
    pub local_references: Cell<usize>,
    pub transfer: Transfer,
    pub reserve: Reserve,
    /// The address of the platform thread's own `java.lang.Thread`.
    pub carrier: Cell<usize>,
    /// The address of the class library's cache of scoped values, or 0.
    pub scoped_values: Cell<usize>,
}

/// The memory behind a thread's allocation buffer, into which the heap extends that.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Reserve {
    pub end: Cell<usize>,
    pub is_zero: Cell<bool>,
    /// How many the thread has had since the last collection.
    pub number: Cell<u8>,
}

/// The largest part of a reserve that is zeroed at a time. Allocating code prefetches so far ahead, which lets that
/// find its memory in the cache.
pub const ALLOCATION_STEP: usize = 32 << 10;

/// How the runtime leaves a call other than by returning: to a handler, into deoptimized frames or
/// into a loop's compiled code.
///
/// When a runtime or native call comes back with `pc` not 0, its stub sets the stack pointer to `sp`,
/// copies `image_words` words from `image` to `sp` upwards, sets the frame pointer to `fp`, clears
/// `pc` and jumps to it. Code at a transfer's target relies on the frame pointer and the thread
/// register alone, and first recomputes its stack pointer.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Transfer {
    pub pc: Cell<usize>,
    pub fp: Cell<usize>,
    pub sp: Cell<usize>,
    pub image: Cell<usize>,
    pub image_words: Cell<usize>,
}

/// A frame of up to this size may be built before its poll. A larger one (for optimized code, counting
/// the interpreter frames that it may deoptimize to) first tests whether the stack pointer less its size
/// is above `stack_limit`, and otherwise asks `LeafCall::StackFits`.
pub const STACK_SLACK: u32 = 8 * 1024;

crate::offsets!(ThreadHeader {
    STACK_LIMIT = stack_limit,
    ALLOCATION_TOP = allocation_top,
    ALLOCATION_END = allocation_end,
    LOCK_WORD = lock_word,
    PINS = pins,
    OBJECT = object,
    CARRIER = carrier,
    SCOPED_VALUES = scoped_values,
    ARGUMENTS = arguments,
    RESULT = result,
    EXIT_FRAME = exit_frame,
    LOCAL_REFERENCES = local_references,
    TRANSFER_PC = transfer.pc,
    TRANSFER_FP = transfer.fp,
    TRANSFER_SP = transfer.sp,
    TRANSFER_IMAGE = transfer.image,
    TRANSFER_IMAGE_WORDS = transfer.image_words,
});
