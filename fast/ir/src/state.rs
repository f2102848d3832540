//! What the interpreter's frames would hold at a safepoint.

use abi::body::Resume;
use abi::{BasicType, ClassId, MethodId};

use crate::{List, StateId, Value};

/// One interpreter frame, as in [`abi::body::FrameState`]. Sites share these.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub method: MethodId,
    pub bytecode_index: u32,
    /// Always a state with a lower id.
    pub caller: Option<StateId>,
    /// The locals, then the operand stack. A dead slot, and the second of a long or double, is `NONE`.
    pub slots: List,
    /// What a synchronized method has locked, or `NONE`.
    pub locked: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Unwind {
    Propagate,
    /// The node is followed by a `Catch`.
    Land,
    Deoptimize,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub state: StateId,
    pub resume: Resume,
    pub unwind: Unwind,
    /// One for each `Op::Virtual` that the states, or these objects' fields, mention.
    pub objects: Vec<VirtualObject>,
    /// Objects whose locking was optimized away, once per level. They go with the innermost frame.
    pub elided_locks: List,
}

impl Site {
    pub fn new(state: StateId, resume: Resume, unwind: Unwind) -> Self {
        Self { state, resume, unwind, objects: Vec::new(), elided_locks: List::default() }
    }
}

/// What an object that was never allocated holds at one site.
#[derive(Clone, Debug)]
pub struct VirtualObject {
    pub identity: Value,
    pub class: ClassId,
    pub array_length: Option<u32>,
    /// It is what its class's `valueOf` gives, which may be in a cache.
    pub is_box: bool,
    /// By offset. The others are zero.
    pub fields: Vec<(i32, BasicType, Value)>,
}
