//! Bytecode in a normalized form, shared by the verifier, the analyses and the compilers.

mod assembler;
mod decode;
mod instruction;
pub mod opcode;

pub use assembler::{Assembler, Label};
pub use decode::{decode, instructions, length, try_decode};
pub use instruction::{
    BinaryOp, Comparands, Condition, Instruction, InvokeKind, Literal, Shuffle, Switch, Unordered,
};
