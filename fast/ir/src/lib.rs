//! The optimizer's intermediate form: a control-flow graph in SSA form, in flat arrays.
//!
//! - Block 0 is the entry, and has no predecessors. Blocks that it does not reach are to be ignored.
//! - A block is its phis, its other nodes, and one terminator. Nodes run in that order.
//! - No edge is critical: each successor of a block with several has one predecessor, and no phis.
//! - Constants, [`Op::Thread`] and [`Op::Virtual`] are in no block, and are available everywhere.
//! - A reference is a full address. No address inside an object is live across a safepoint.
//! - Class words, method addresses and other addresses in low memory are ints.
//! - Every node that can reach a safepoint has a [`Site`], which says how to leave the code there.

#![forbid(unsafe_code)]

mod cfg;
mod condition;
mod graph;
mod id;
mod memory;
mod op;
mod state;
mod text;
mod vector;
mod verify;

pub use abi::Kind;
pub use abi::question::Constant;
pub use cfg::{Cfg, Loop};
pub use condition::Condition;
pub use graph::{Block, Entry, Graph, Node, SwitchCase};
pub use id::{BlockId, Id, List, LoopId, SiteId, StateId, SwitchId, Table, Value, VectorId};
pub use memory::{Access, Alias, Fence, Order, Storage};
pub use op::{Atomic, Binary, Effects, Op, Unary};
pub use state::{Site, State, Unwind, VirtualObject};
pub use text::{ParseError, parse};
pub use vector::{Lanewise, MOST_VECTORS, Mapping, Step, Stream, VectorLoop, VectorUnit};
pub use verify::{VerifyError, verify};
