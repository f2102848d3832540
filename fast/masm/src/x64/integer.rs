//! Integer and control instructions.

use super::{Assembler, Cc, Encoding, Jump, Rm};
use crate::Width::{W32, W64};
use crate::{Label, Mem, Operand, Reg, Size, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// The last four work on `rdx:rax`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not = 2,
    Neg,
    Mul,
    Imul,
    Div,
    Idiv,
}

/// `Lzcnt` and `Tzcnt` need x86-64-v3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitCount {
    Popcnt,
    Lzcnt,
    Tzcnt,
    Bsr,
    Bsf,
}

#[inline]
const fn sized(opcode: u32, width: Width) -> Encoding {
    Encoding::new(opcode).width(width)
}

impl Operand {
    /// # Panics
    /// If this is a constant.
    #[inline]
    pub(super) fn rm(self) -> Rm {
        match self {
            Self::Reg(register) => register.into(),
            Self::Mem(mem) => mem.into(),
            Self::Imm(_) | Self::Address(_) => panic!("{self:?} is neither a register nor in memory"),
        }
    }
}

impl Assembler {
    /// An instruction with a 32-bit immediate, which `value` is.
    fn op_imm32(&mut self, encoding: Encoding, reg: u8, rm: &Rm, value: Operand) {
        self.op(encoding.immediate(4), reg, rm);
        self.imm32(value);
    }

    fn op_imm8(&mut self, encoding: Encoding, reg: u8, rm: &Rm, value: i32) {
        self.op(encoding.immediate(1), reg, rm);
        self.buffer.byte(value as u8);
    }

    fn imm32(&mut self, value: Operand) {
        match value {
            Operand::Imm(value) => self.buffer.word(value as u32),
            Operand::Address(anchor) => self.buffer.address(anchor, 0),
            Operand::Reg(_) | Operand::Mem(_) => panic!("{value:?} is no constant"),
        }
    }

    /// Keeps the flags.
    #[inline]
    pub fn mov(&mut self, width: Width, dst: Reg, src: impl Into<Operand>) {
        match src.into() {
            src @ (Operand::Reg(_) | Operand::Mem(_)) => self.op(sized(0x8b, width), dst.0, &src.rm()),
            src @ Operand::Imm(..0) if width == W64 => self.op_imm32(sized(0xc7, W64), 0, &dst.into(), src),
            src => {
                self.op_with_register(&[0xb8], W32, dst);
                self.imm32(src);
            }
        }
    }

    /// The shortest `mov` of any constant. Keeps the flags.
    pub fn mov_imm(&mut self, dst: Reg, value: i64) {
        if let Ok(value) = u32::try_from(value) {
            self.mov(W32, dst, value as i32);
        } else if let Ok(value) = i32::try_from(value) {
            self.mov(W64, dst, value);
        } else {
            self.op_with_register(&[0xb8], W64, dst);
            self.buffer.bytes(&value.to_le_bytes());
        }
    }

    /// `movzx`, `movsx` or `mov`.
    #[inline]
    pub fn movx(&mut self, size: Size, dst: Reg, src: impl Into<Rm>) {
        let src = src.into();
        let byte = |encoding: Encoding| {
            if matches!(src, Rm::Reg(4..)) { encoding.byte_register() } else { encoding }
        };
        let encoding = match size {
            Size::I8 => byte(sized(0x0fbe, W64)),
            Size::U8 => byte(sized(0x0fb6, W32)),
            Size::I16 => sized(0x0fbf, W64),
            Size::U16 => sized(0x0fb7, W32),
            Size::I32 => sized(0x63, W64),
            Size::U32 => sized(0x8b, W32),
            Size::U64 => sized(0x8b, W64),
        };
        self.op(encoding, dst.0, &src);
    }

    /// The encoding for `size`, given the opcode for 32 bits, which is one above that for bytes.
    fn by_size(opcode: u32, size: Size) -> Encoding {
        match size {
            Size::I8 | Size::U8 => Encoding::new(opcode - 1).byte_register(),
            Size::I16 | Size::U16 => Encoding::new(opcode).prefix(0x66),
            Size::I32 | Size::U32 => sized(opcode, W32),
            Size::U64 => sized(opcode, W64),
        }
    }

    /// `mov` of a register or constant to memory.
    pub fn mov_to(&mut self, size: Size, mem: Mem, src: Operand) {
        let (constant, rm) = (Self::by_size(0xc7, size), &mem.into());
        match (src, size) {
            (Operand::Reg(src), _) => self.op(Self::by_size(0x89, size), src.0, rm),
            (Operand::Imm(value), Size::I8 | Size::U8) => self.op_imm8(constant, 0, rm, value),
            (Operand::Imm(value), Size::I16 | Size::U16) => {
                self.op(constant.immediate(2), 0, rm);
                self.buffer.bytes(&(value as u16).to_le_bytes());
            }
            _ => self.op_imm32(constant, 0, rm, src),
        }
    }

    #[inline]
    pub fn lea(&mut self, width: Width, dst: Reg, mem: Mem) {
        self.op(sized(0x8d, width), dst.0, &mem.into());
    }

    #[inline]
    pub fn alu(&mut self, op: Alu, width: Width, dst: impl Into<Rm>, src: impl Into<Operand>) {
        self.alu_operands(op, width, &dst.into(), src.into());
    }

    fn alu_operands(&mut self, op: Alu, width: Width, dst: &Rm, src: Operand) {
        match (dst, src) {
            (_, Operand::Reg(src)) => self.op(sized(8 * op as u32 + 1, width), src.0, dst),
            (&Rm::Reg(dst), Operand::Mem(src)) => self.op(sized(8 * op as u32 + 3, width), dst, &src.into()),
            (_, Operand::Imm(value @ -128..=127)) => self.op_imm8(sized(0x83, width), op as u8, dst, value),
            _ => self.op_imm32(sized(0x81, width), op as u8, dst, src),
        }
    }

    /// With a small mask it reads one byte, so only the zero flag is then of use.
    pub fn test(&mut self, width: Width, value: impl Into<Rm>, mask: impl Into<Operand>) {
        match (&value.into(), mask.into()) {
            (value, Operand::Reg(mask)) => self.op(sized(0x85, width), mask.0, value),
            (&Rm::Reg(value), Operand::Mem(mask)) => self.op(sized(0x85, width), value, &mask.into()),
            (value, Operand::Imm(mask @ 0..=255)) => {
                self.op_imm8(Self::by_size(0xf7, Size::U8), 0, value, mask)
            }
            (value, mask) => self.op_imm32(sized(0xf7, width), 0, value, mask),
        }
    }

    /// Sets the flags as `cmp` does.
    #[inline]
    pub fn cmp(&mut self, width: Width, lhs: impl Into<Operand>, rhs: impl Into<Operand>) {
        match (lhs.into(), rhs.into()) {
            (Operand::Reg(lhs), Operand::Imm(0)) => self.test(width, lhs, lhs),
            (lhs, rhs) => self.alu(Alu::Cmp, width, lhs.rm(), rhs),
        }
    }

    pub fn inc(&mut self, width: Width, dst: impl Into<Rm>) {
        self.op(sized(0xff, width), 0, &dst.into());
    }

    pub fn dec(&mut self, width: Width, dst: impl Into<Rm>) {
        self.op(sized(0xff, width), 1, &dst.into());
    }

    pub fn unary(&mut self, op: Unary, width: Width, operand: impl Into<Rm>) {
        self.op(sized(0xf7, width), op as u8, &operand.into());
    }

    pub fn imul(&mut self, width: Width, dst: Reg, src: impl Into<Rm>) {
        self.op(sized(0x0faf, width), dst.0, &src.into());
    }

    pub fn imul_imm(&mut self, width: Width, dst: Reg, src: impl Into<Rm>, factor: i32) {
        match factor {
            -128..=127 => self.op_imm8(sized(0x6b, width), dst.0, &src.into(), factor),
            _ => self.op_imm32(sized(0x69, width), dst.0, &src.into(), factor.into()),
        }
    }

    /// `cdq` or `cqo`.
    pub fn cdq(&mut self, width: Width) {
        self.buffer.bytes(if width == W64 { &[0x48, 0x99] } else { &[0x99] });
    }

    pub fn shift_imm(&mut self, op: Shift, width: Width, dst: impl Into<Rm>, count: i32) {
        self.op_imm8(sized(0xc1, width), op as u8, &dst.into(), count & (width.bits() - 1));
    }

    pub fn shift_cl(&mut self, op: Shift, width: Width, dst: impl Into<Rm>) {
        self.op(sized(0xd3, width), op as u8, &dst.into());
    }

    /// `shlx`, `shrx` or `sarx`, of x86-64-v3.
    pub fn shiftx(&mut self, op: Shift, width: Width, dst: Reg, src: impl Into<Rm>, count: Reg) {
        let prefix = match op {
            Shift::Shl => 0x66,
            Shift::Shr => 0xf2,
            Shift::Sar => 0xf3,
            Shift::Rol | Shift::Ror => panic!("only `cl` can hold a rotation's count"),
        };
        self.vex(sized(0x0f38f7, width).prefix(prefix), dst.0, count.0, &src.into());
    }

    /// Of x86-64-v3.
    pub fn rorx(&mut self, width: Width, dst: Reg, src: impl Into<Rm>, count: i32) {
        self.vex(sized(0x0f3af0, width).prefix(0xf2).immediate(1), dst.0, 0, &src.into());
        self.buffer.byte((count & (width.bits() - 1)) as u8);
    }

    /// `!inverted & other`, of x86-64-v3.
    pub fn andn(&mut self, width: Width, dst: Reg, inverted: Reg, other: impl Into<Rm>) {
        self.vex(sized(0x0f38f2, width), dst.0, inverted.0, &other.into());
    }

    pub fn bit_count(&mut self, op: BitCount, width: Width, dst: Reg, src: impl Into<Rm>) {
        let (prefix, opcode) = match op {
            BitCount::Popcnt => (0xf3, 0x0fb8),
            BitCount::Lzcnt => (0xf3, 0x0fbd),
            BitCount::Tzcnt => (0xf3, 0x0fbc),
            BitCount::Bsr => (0, 0x0fbd),
            BitCount::Bsf => (0, 0x0fbc),
        };
        self.op(sized(opcode, width).prefix(prefix), dst.0, &src.into());
    }

    pub fn bswap(&mut self, width: Width, register: Reg) {
        self.op_with_register(&[0x0f, 0xc8], width, register);
    }

    pub fn setcc(&mut self, cc: Cc, dst: Reg) {
        self.op(Encoding::new(0x0f90 + cc as u32).byte_register(), 0, &dst.into());
    }

    pub fn cmov(&mut self, cc: Cc, width: Width, dst: Reg, src: impl Into<Rm>) {
        self.op(sized(0x0f40 + cc as u32, width), dst.0, &src.into());
    }

    pub fn xchg(&mut self, size: Size, place: impl Into<Rm>, register: Reg) {
        self.op(Self::by_size(0x87, size), register.0, &place.into());
    }

    /// The `lock` prefix of the next instruction.
    pub fn locked(&mut self) -> &mut Self {
        self.buffer.byte(0xf0);
        self
    }

    pub fn cmpxchg(&mut self, size: Size, mem: Mem, new: Reg) {
        self.op(Self::by_size(0x0fb1, size), new.0, &mem.into());
    }

    pub fn xadd(&mut self, size: Size, mem: Mem, register: Reg) {
        self.op(Self::by_size(0x0fc1, size), register.0, &mem.into());
    }

    pub fn push(&mut self, register: Reg) {
        self.op_with_register(&[0x50], W32, register);
    }

    pub fn pop(&mut self, register: Reg) {
        self.op_with_register(&[0x58], W32, register);
    }

    pub fn pause(&mut self) {
        self.buffer.bytes(&[0xf3, 0x90]);
    }

    pub fn prefetchw(&mut self, mem: Mem) {
        self.op(Encoding::new(0x0f0d), 1, &mem.into());
    }

    #[inline]
    pub fn jcc(&mut self, cc: Cc, to: Label) {
        self.buffer.branch(Jump(Some(cc)), to);
    }

    #[inline]
    pub fn jmp(&mut self, to: Label) {
        self.buffer.branch(Jump(None), to);
    }
}
