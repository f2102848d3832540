//! Scalar floating-point instructions: their AVX forms on x86-64-v3, else SSE.

use super::{Assembler, Encoding, Rm, XMM15};
use crate::Width::{W32, W64};
use crate::{FReg, Mem, Reg, Width};

/// The operations with two sources. The bitwise ones read 16 aligned bytes from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sse {
    And = 0x54,
    AndNot = 0x55,
    Or = 0x56,
    Xor = 0x57,
    Add = 0x58,
    Mul = 0x59,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
}

const fn scalar(opcode: u32, width: Width) -> Encoding {
    Encoding::new(opcode).prefix(if matches!(width, W32) { 0xf3 } else { 0xf2 })
}

impl Assembler {
    /// The VEX or the legacy form. In the latter, `second` must be `reg` or unused.
    fn sse_op(&mut self, encoding: Encoding, reg: u8, second: u8, rm: &Rm) {
        if self.level.has_v3() { self.vex(encoding, reg, second, rm) } else { self.op(encoding, reg, rm) }
    }

    pub fn movaps(&mut self, dst: FReg, src: FReg) {
        self.sse_op(Encoding::new(0x0f28), dst.0, 0, &src.into());
    }

    /// `movss` or `movsd`.
    pub fn movs(&mut self, width: Width, dst: FReg, mem: Mem) {
        self.sse_op(scalar(0x0f10, width), dst.0, 0, &mem.into());
    }

    pub fn movs_to(&mut self, width: Width, mem: Mem, src: FReg) {
        self.sse_op(scalar(0x0f11, width), src.0, 0, &mem.into());
    }

    /// `movd` or `movq`.
    pub fn movd(&mut self, width: Width, dst: FReg, src: Reg) {
        self.sse_op(Encoding::new(0x0f6e).prefix(0x66).width(width), dst.0, 0, &src.into());
    }

    pub fn movd_to(&mut self, width: Width, dst: Reg, src: FReg) {
        self.sse_op(Encoding::new(0x0f7e).prefix(0x66).width(width), src.0, 0, &dst.into());
    }

    /// Without AVX this may take moves, and lose `xmm15`.
    pub fn sse(&mut self, op: Sse, width: Width, dst: FReg, lhs: FReg, rhs: impl Into<Rm>) {
        let opcode = 0x0f00 | op as u32;
        let is_bitwise = matches!(op, Sse::And | Sse::AndNot | Sse::Or | Sse::Xor);
        let encoding = if is_bitwise { Encoding::new(opcode) } else { scalar(opcode, width) };
        let mut rhs = rhs.into();
        if !self.level.has_v3() && dst != lhs {
            if rhs == dst.into() {
                self.movaps(XMM15, dst);
                rhs = XMM15.into();
            }
            self.movaps(dst, lhs);
        }
        self.sse_op(encoding, dst.0, lhs.0, &rhs);
    }

    pub fn sqrts(&mut self, width: Width, dst: FReg, src: FReg) {
        self.sse_op(scalar(0x0f51, width), dst.0, src.0, &src.into());
    }

    /// `mode` is 0 for nearest even, 1 for down, 2 for up and 3 for toward zero.
    pub fn rounds(&mut self, width: Width, dst: FReg, src: FReg, mode: u8) {
        let opcode = if width == W32 { 0x0f3a0a } else { 0x0f3a0b };
        self.sse_op(Encoding::new(opcode).prefix(0x66).immediate(1), dst.0, src.0, &src.into());
        self.buffer.byte(mode | 8);
    }

    /// `sum += lhs * rhs` with one rounding, of x86-64-v3.
    pub fn vfmadd231s(&mut self, width: Width, sum: FReg, lhs: FReg, rhs: impl Into<Rm>) {
        self.vex(Encoding::new(0x0f38b9).prefix(0x66).width(width), sum.0, lhs.0, &rhs.into());
    }

    pub fn ucomis(&mut self, width: Width, lhs: FReg, rhs: impl Into<Rm>) {
        self.sse_op(Encoding::new(0x0f2e).prefix(if width == W64 { 0x66 } else { 0 }), lhs.0, 0, &rhs.into());
    }

    /// `cvtss2sd` or `cvtsd2ss`.
    pub fn cvts2s(&mut self, from: Width, dst: FReg, src: FReg) {
        self.sse_op(scalar(0x0f5a, from), dst.0, src.0, &src.into());
    }

    pub fn cvtsi2s(&mut self, from: Width, to: Width, dst: FReg, src: impl Into<Rm>) {
        self.sse_op(scalar(0x0f2a, to).width(from), dst.0, dst.0, &src.into());
    }

    pub fn cvtts2si(&mut self, from: Width, to: Width, dst: Reg, src: impl Into<Rm>) {
        self.sse_op(scalar(0x0f2c, from).width(to), dst.0, 0, &src.into());
    }

    /// Sets every bit.
    pub fn pcmpeqd(&mut self, register: FReg) {
        self.sse_op(Encoding::new(0x0f76).prefix(0x66), register.0, register.0, &register.into());
    }

    /// `pslld` or `psllq`; or `psrld` or `psrlq`.
    pub fn shift_lanes(&mut self, is_left: bool, width: Width, register: FReg, count: u8) {
        let encoding = Encoding::new(if width == W32 { 0x0f72 } else { 0x0f73 }).prefix(0x66).immediate(1);
        self.sse_op(encoding, if is_left { 6 } else { 2 }, register.0, &register.into());
        self.buffer.byte(count);
    }
}
