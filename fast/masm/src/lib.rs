//! Machine code generation: a [`Buffer`] with labels, an encoder per ISA, the [`MacroAssembler`] that
//! each implements, and the [`Sequences`] that every tier shares.

#![forbid(unsafe_code)]

mod buffer;
mod macro_assembler;
mod operand;
pub mod ppc64;
mod sequences;
pub mod x64;

pub use buffer::{Assembled, Branch, Buffer, Label};
pub use classfile::bytecode::{BinaryOp, Unordered};
pub use macro_assembler::MacroAssembler;
pub use operand::{
    Anchor, AnyReg, Cond, Destination, FReg, Fence, FloatOp, FloatOperand, Mem, Operand, Order, Reg, Size,
    Width,
};
pub use sequences::{Sequences, Supertype};
