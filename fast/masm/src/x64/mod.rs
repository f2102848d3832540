//! x86-64. [`Assembler`]'s own methods are single instructions, named by their mnemonics.

mod encode;
mod float;
mod integer;
mod macros;
mod vector;

pub use encode::{Cc, Encoding, Jump, Rm};
pub use float::Sse;
pub use integer::{Alu, BitCount, Shift, Unary};
pub use vector::{Length, Mask, Masking, Operands, Packed};

use abi::X64Level;

use crate::{Buffer, FReg, Reg};

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);
pub const XMM15: FReg = FReg(15);

#[derive(Debug)]
pub struct Assembler {
    buffer: Buffer<Jump>,
    pub level: X64Level,
}
