//! What generated code can ask of the runtime.

use serde::{Deserialize, Serialize};

macro_rules! listed {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

listed! {
    /// A call that may collect, block, throw or deoptimize its caller.
    ///
    /// The caller stores the operands in `ThreadHeader::arguments`, calls `Symbol::Runtime`, and loads
    /// `ThreadHeader::result`. The stub builds an [exit frame](crate::frame::exit), so registers survive
    /// and an out-of-line path needs no spills. It calls `Symbol::RuntimeHandler`, an
    /// `extern "C" fn(&ThreadHeader)`, then takes any [`Transfer`](crate::thread::Transfer).
    RuntimeCall {
        /// The poll at a method's entry, before it locks. May throw `StackOverflowError`.
        EntryPoll,
        /// The poll in a loop.
        LoopPoll,
        /// Before the method locks. May transfer to the same frame's `Resume::Entry` in cold code.
        InvocationOverflow,
        /// Called as of the branch's *target*, with the frame as it is there. May transfer to better code.
        BackEdgeOverflow,
        /// (method, bytecode index) -> for a field instruction the whole entry; for an invoke the
        /// `CallLink`'s address; for `ldc` the cell's address; for `anewarray` and `newarray` the *array's*
        /// class word; for `new` (which initializes), `checkcast`, `instanceof` and `multianewarray` the
        /// class word.
        Link,
        /// (class word)
        Initialize,
        /// (class word) -> object. Initializes the class.
        NewInstance,
        /// (array's class word, length) -> array. Throws for a negative length.
        NewArray,
        /// (array's class word, dimensions, address of the first length) -> array. The lengths are
        /// ints in 8-byte slots at descending addresses, as on the operand stack.
        NewMultiArray,
        /// (object, not null). This stub and the next serve an uncontended inflated monitor by themselves.
        MonitorEnter,
        /// (object, not null)
        MonitorExit,
        /// These two stand in for them in a method that `tracks_locks`.
        TrackedEnter,
        TrackedExit,
        /// (exception or null). Unwinds from the caller's frame, whose own handlers apply.
        Throw,
        /// This and the following never return.
        ThrowNullPointer,
        ThrowDivisionByZero,
        /// (index, length)
        ThrowArrayIndex,
        /// (object, class word)
        ThrowClassCast,
        /// (the value)
        ThrowArrayStore,
        /// (receiver, class word of the interface)
        ThrowIncompatibleReceiver,
        /// Jumped to in place of building a frame that does not fit, as if the caller had called it.
        ThrowStackOverflow,
        /// Leaves optimized code by the frame state of the calling site. Never returns.
        Deoptimize,
        /// What a replaced return address leads to. Its stub is returned to, not called, and builds the
        /// exit frame as if `frame::optimized::ORIGINAL_PC` had called it.
        LazyDeoptimize,
    }
}

listed! {
    /// A C function that never reaches a safepoint, called by the platform's convention.
    /// `Symbol::Leaf` is a low-memory jump to it.
    LeafCall {
        /// (thread, method) -> entry. Gives a method its real entry at its first call.
        PrepareMethod,
        /// (thread, lowest address of a large frame) -> whether the true stack limit allows it.
        StackFits,
        /// (). A compare-and-set has failed, and will be tried again. It may wait a few microseconds.
        BackOff,
        /// () -> `System.nanoTime()`
        NanoTime,
        /// () -> `System.currentTimeMillis()`
        CurrentTimeMillis,
        /// (thread, [mount frame](crate::frame::mount)) -> the method that starts its continuation; to resume one,
        /// the stack pointer that leaves room for its frames, or 0 if they do not fit.
        Mount,
        /// (thread, mount frame) -> the frame pointer of a frame that returns to the continuation's newest. If
        /// `ThreadHeader::result` is not 0, that is an exit frame, and the result a handler to call from it.
        Thaw,
        /// (frame pointer): puts back the callers of a frame that was to return to the thawing barrier.
        ThawCallers,
        /// (f32, f32) -> f32
        FloatRemainder,
        /// (f64, f64) -> f64
        DoubleRemainder,
        /// These are `Math`'s functions of doubles.
        Sine,
        Cosine,
        Tangent,
        Exponential,
        Logarithm,
        Power,
        /// (long, mask), as `Long.compress`. This and the next need x86-64 of level 3.
        ExtractBits,
        /// (long, mask), as `Long.expand`.
        DepositBits,
        /// (destination, source, bytes), as `memmove`, tearing no aligned element.
        CopyMemory,
        /// (destination, bytes, byte), as `memset`.
        FillMemory,
        /// (bytes) -> the address of a block outside the heap, or 0.
        AllocateMemory,
        /// (that address)
        FreeMemory,
        /// (destination, source, count): copies references, with the write barrier.
        CopyReferences,
        /// (source, source index, destination, destination index, length) -> whether it did all of
        /// `System.arraycopy`. If not, it has changed nothing.
        TryArrayCopy,
        /// (a, b, bytes as a long) -> how many leading bytes are equal, as a long.
        Mismatch,
        /// (bytes, count, byte) -> its first index, or -1.
        FindByte,
        /// (bytes, count, wanted bytes, their count) -> their first index, or -1.
        FindBytes,
        /// (chars, count, char) -> its first index, or -1.
        FindChar,
        /// (chars, count, wanted chars, their count above 0) -> their first index, or -1.
        FindChars,
        /// The same for wanted Latin-1 bytes.
        FindBytesInChars,
        /// (Latin-1 bytes, chars, count) -> how many leading characters are equal.
        MixedMismatch,
        /// (bytes, count) -> how many leading bytes are below 128.
        AsciiPrefix,
        /// (bytes, count, first hash) -> the hash code, as that of a Latin-1 string goes on.
        HashBytes,
        /// (elements, count, first hash, primitive `BasicType`) -> the hash code, as `Arrays.hashCode` goes on.
        HashElements,
        /// (chars, bytes, count): widens the bytes. The ranges are apart.
        Inflate,
        /// (bytes, chars, count, greatest) -> how many chars it narrowed before the first greater one.
        /// The ranges are apart.
        Compress,
    }
}

impl RuntimeCall {
    /// The failed checks that have shared exceptions, in the order of `Symbol::SharedExceptions`.
    pub const FAILED_CHECKS: [Self; 5] = [
        Self::ThrowNullPointer,
        Self::ThrowDivisionByZero,
        Self::ThrowArrayIndex,
        Self::ThrowClassCast,
        Self::ThrowArrayStore,
    ];

    pub fn shared_exception(self) -> Option<usize> {
        Self::FAILED_CHECKS.iter().position(|&call| call == self)
    }
}

impl LeafCall {
    /// Whether its result depends on its arguments alone.
    pub const fn is_pure(self) -> bool {
        use LeafCall::*;
        matches!(
            self,
            FloatRemainder | DoubleRemainder | Sine | Cosine | Tangent | Exponential | Logarithm | Power
        ) || matches!(self, ExtractBits | DepositBits)
    }

    /// Whether it reads the heap and changes nothing.
    pub const fn only_reads(self) -> bool {
        use LeafCall::*;
        matches!(self, Mismatch | MixedMismatch | AsciiPrefix | HashBytes | HashElements)
            || matches!(self, FindByte | FindBytes | FindChar | FindChars | FindBytesInChars)
    }
}
