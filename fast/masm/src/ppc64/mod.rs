//! 64-bit little-endian POWER, from POWER8 on. [`Assembler`]'s own methods are single instructions, named
//! by their mnemonics, with operands in the order of the assembly language. `_dot` is a record form.
//!
//! | Registers | Use |
//! |---|---|
//! | r0, r2, r12, f13 | the macro-assembler's own; any of its operations may lose them |
//! | r1, r31, r30 | stack, frame and thread |
//! | r3 to r10, f1 to f8 | arguments |
//! | r11, f0 | `SCRATCH` and `FLOAT_SCRATCH` |
//! | r13 | the C library's; never touched |
//! | r29 | Java's result and the callee's method |
//!
//! Generated code needs no table of contents: a C function that is entered through r12 finds its own, and
//! a C caller restores r2 after a call through a pointer. The macro-assembler writes condition field 0 only.
//! Optimized code also uses fields 1 and 5 to 7, and vector registers up to v19, all of which C may lose.
//!
//! A float in a register is in double format, so it must be stored and loaded with its own width.

mod address;
mod branch;
mod instructions;
mod integer;
mod macros;

pub use branch::{Bit, Cc, Cr, Jump};
pub use instructions::{Vr, Vsr};
pub use integer::run_of_ones;

use crate::{Buffer, FReg, Reg};

/// As the base of an address, or the first source of `addi`, `addis` and `isel`, r0 reads as 0.
pub const ZERO: Reg = Reg(0);
/// Holds what is only ever a second operand.
pub const SPARE: Reg = Reg(0);
/// Holds a first operand that was in no register.
pub const VALUE: Reg = Reg(2);
/// Holds an address under construction.
pub const ADDRESS: Reg = Reg(12);
pub const FLOAT_VALUE: FReg = FReg(13);

#[derive(Debug)]
pub struct Assembler {
    buffer: Buffer<Jump>,
    /// 8, 9 or 10.
    pub generation: u8,
}
