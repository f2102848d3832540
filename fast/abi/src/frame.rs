//! Stack frames. All offsets are from the frame pointer, which is 16-aligned, and hold on both ISAs.

pub const CALLER_FRAME: i32 = 0;
pub const RETURN_ADDRESS: i32 = 8;
/// The caller's stack arguments, 8 bytes each, ascending. The caller pops them. No stack map covers
/// them, so a callee copies them before its first safepoint.
pub const STACK_ARGUMENTS: i32 = 16;

/// The frame of the interpreter, of cold code and of a native method.
///
/// The collector finds references by analysing the bytecode: at a runtime call the frame must be as it
/// was *before* the current instruction, with every value in its slot. During a Java call that call's
/// arguments are left out, and must not be read again.
pub mod baseline {
    /// u32: the method's address.
    pub const METHOD: i32 = -8;
    /// u32: the current instruction. Only the interpreter stores it; cold code has a table.
    pub const BYTECODE_INDEX: i32 = -16;
    /// u32: the operand-stack slots in use, where the interpreter resumes.
    pub const STACK_DEPTH: i32 = -12;
    /// The object that a synchronized method has locked, else null. Unwinding unlocks it.
    /// Native methods do not set it, and cold code only if it is synchronized. A method that
    /// `tracks_locks` has the runtime's list of them here.
    pub const LOCKED: i32 = -24;

    /// The locals, then the operand stack from index `max_locals`. A long or double lies whole in the
    /// first of its two slots. An int or float is in the low half, and the rest is undefined.
    pub const fn slot(index: u32) -> i32 {
        -32 - 8 * index as i32
    }

    /// Below its operand stack the interpreter has this many more bytes, for a call's appendix.
    pub const INTERPRETER_EXTRA: u32 = 16;

    /// The bytes below the frame pointer, without room for outgoing arguments.
    pub const fn size(max_locals: u16, max_stack: u16) -> u32 {
        (24 + 8 * (max_locals as u32 + max_stack as u32)).next_multiple_of(16)
    }
}

pub mod optimized {
    /// Reserved for the runtime: the address in this frame's code that its callee was to return to,
    /// once lazy deoptimization has replaced that.
    pub const ORIGINAL_PC: i32 = -8;
}

/// The frame of a stub that calls the runtime. It saves every register but the macro-assembler's
/// scratch ones, and restores them afterwards, so the collector can update them.
pub mod exit {
    /// By hardware number.
    pub const fn general_register(number: u8) -> i32 {
        -8 - 8 * number as i32
    }

    pub const fn floating_register(number: u8) -> i32 {
        general_register(32 + number)
    }

    /// The most bytes below the frame pointer.
    pub const SIZE: i32 = -floating_register(31);
}

/// The frame of the stub through which the VM calls Java.
pub mod entry {
    /// The thread's `exit_frame` at the call, put back on return.
    pub const PREVIOUS_EXIT: i32 = -8;
}

/// The frame of the stub that runs a continuation. The continuation's own frames are the newer ones.
pub mod mount {
    pub const CONTINUATION: i32 = -8;
    /// u32: not 0 if it has run before.
    pub const IS_RESUMED: i32 = -12;
    /// u32: not 0 if it is a virtual thread's.
    pub const IS_VIRTUAL: i32 = -16;
    /// u32: this and the next are the thread's at the call, put back when the frame is left.
    pub const OUTER_LOCK_WORD: i32 = -20;
    pub const OUTER_PINS: i32 = -24;
    pub const SIZE: i32 = 32;
}
