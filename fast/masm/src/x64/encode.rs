//! The instruction format: prefixes, ModRM, SIB, VEX, EVEX and branches.

use abi::RelocationKind;

use super::{Assembler, Length, Mask, Masking, RBP, RSP};
use crate::operand::conversions;
use crate::{Anchor, Branch, Cond, FReg, FloatOperand, Mem, Reg, Width};

/// A register of any class by its number, or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    Mem(Mem),
}

conversions! {
    Reg => Rm: |Reg(number)| Self::Reg(number);
    FReg => Rm: |FReg(number)| Self::Reg(number);
    Mem => Rm: Self::Mem;
    FloatOperand => Rm: |operand| match operand {
        FloatOperand::Reg(register) => Self::from(register),
        FloatOperand::Mem(mem) => Self::Mem(mem),
    };
}

impl Rm {
    /// The X and B bits of a REX prefix. EVEX has the fifth bit of a register in X.
    #[inline]
    fn extension(&self) -> u8 {
        match *self {
            Self::Reg(number) => number >> 3,
            // An unscaled index without a base is encoded as the base.
            Self::Mem(Mem { base: None, index: Some((index, 0)), .. }) => index.0 >> 3,
            Self::Mem(Mem { base, index, .. }) => {
                base.map_or(0, |base| base.0 >> 3) | index.map_or(0, |(index, _)| index.0 >> 3 << 1)
            }
        }
    }
}

/// An opcode and its modifiers.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// 0 for none, 0x66, 0xf3 or 0xf2.
    prefix: u8,
    /// 0 for one-byte opcodes; 1 after `0f`; 2 after `0f 38`; 3 after `0f 3a`.
    map: u8,
    opcode: u8,
    is_wide: bool,
    is_256: bool,
    has_byte_register: bool,
    immediate_bytes: u8,
}

impl Encoding {
    /// `opcode` includes its escape bytes, as in `0x0f38f7`.
    #[inline]
    pub const fn new(opcode: u32) -> Self {
        let map = match opcode >> 8 {
            0 => 0,
            0x0f => 1,
            0x0f38 => 2,
            _ => 3,
        };
        let opcode = opcode as u8;
        Self {
            prefix: 0,
            map,
            opcode,
            is_wide: false,
            is_256: false,
            has_byte_register: false,
            immediate_bytes: 0,
        }
    }

    pub const fn prefix(self, prefix: u8) -> Self {
        Self { prefix, ..self }
    }

    /// Sets the W bit for `W64`.
    pub const fn width(self, width: Width) -> Self {
        Self { is_wide: matches!(width, Width::W64), ..self }
    }

    /// Sets VEX's L bit.
    pub const fn ymm(self) -> Self {
        Self { is_256: true, ..self }
    }

    /// An operand is a register's low byte.
    pub const fn byte_register(self) -> Self {
        Self { has_byte_register: true, ..self }
    }

    /// The caller appends an immediate of this size.
    pub const fn immediate(self, immediate_bytes: u8) -> Self {
        Self { immediate_bytes, ..self }
    }

    /// The prefix, as two bits of VEX and EVEX.
    #[inline]
    const fn prefix_bits(self) -> u8 {
        match self.prefix {
            0 => 0,
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        }
    }
}

/// What EVEX adds to an [`Encoding`].
#[derive(Clone, Copy)]
pub(super) struct Evex {
    pub length: Length,
    pub masking: Masking,
    /// The base-two logarithm of a memory operand's size, which is the unit of a short displacement.
    pub memory_shift: u8,
}

/// An instruction up to any 32-bit displacement, gathered in a register so that it is appended at once.
#[derive(Clone, Copy, Default)]
struct Head {
    bits: u64,
    length: usize,
}

impl Head {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.bits |= u64::from(byte) << (8 * self.length);
        self.length += 1;
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.byte(byte);
        }
    }

    #[inline(always)]
    fn emit(self, masm: &mut Assembler) {
        masm.buffer.first_bytes(self.bits, self.length);
    }
}

impl Assembler {
    /// Any instruction with a ModRM byte. `reg` is a register's number or an opcode extension.
    pub fn op(&mut self, encoding: Encoding, reg: u8, rm: &Rm) {
        let mut head = Head::default();
        if encoding.prefix != 0 {
            head.byte(encoding.prefix);
        }
        let rex = u8::from(encoding.is_wide) << 3 | reg >> 3 << 2 | rm.extension();
        // Without a prefix, numbers 4 to 7 would name `ah` to `bh`.
        if rex != 0 || encoding.has_byte_register && (reg >= 4 || matches!(rm, Rm::Reg(4..))) {
            head.byte(0x40 | rex);
        }
        match encoding.map {
            0 => {}
            1 => head.byte(0x0f),
            2 => head.bytes(&[0x0f, 0x38]),
            _ => head.bytes(&[0x0f, 0x3a]),
        }
        self.operands(head, encoding, reg, rm, 0);
    }

    /// Any instruction with a VEX prefix. `second` is the extra register's number, or 0 if there is none.
    pub fn vex(&mut self, encoding: Encoding, reg: u8, second: u8, rm: &Rm) {
        let mut head = Head::default();
        let tail = (!second & 0xf) << 3 | u8::from(encoding.is_256) << 2 | encoding.prefix_bits();
        let extension = !(reg >> 3 << 2 | rm.extension()) << 5;
        if encoding.map == 1 && !encoding.is_wide && rm.extension() == 0 {
            head.bytes(&[0xc5, extension & 0x80 | tail]);
        } else {
            head.bytes(&[0xc4, extension | encoding.map, u8::from(encoding.is_wide) << 7 | tail]);
        }
        self.operands(head, encoding, reg, rm, 0);
    }

    /// The same with an EVEX prefix, which numbers 32 vector registers.
    pub(super) fn evex(&mut self, encoding: Encoding, evex: Evex, reg: u8, second: u8, rm: &Rm) {
        let masking = match evex.masking {
            Masking::None => 0,
            Masking::Keep(Mask(mask)) => mask,
            Masking::Zero(Mask(mask)) => 0x80 | mask,
        };
        let extension = (reg >> 3 & 1) << 3 | rm.extension() << 1 | reg >> 4;
        let mut head = Head::default();
        head.bytes(&[
            0x62,
            !extension << 4 | encoding.map,
            u8::from(encoding.is_wide) << 7 | (!second & 0xf) << 3 | 4 | encoding.prefix_bits(),
            masking | (evex.length as u8) << 5 | (!second >> 4 & 1) << 3,
        ]);
        self.operands(head, encoding, reg, rm, evex.memory_shift);
    }

    /// An instruction with the register in its opcode.
    pub(super) fn op_with_register(&mut self, opcode: &[u8], width: Width, register: Reg) {
        let rex = u8::from(width == Width::W64) << 3 | register.0 >> 3;
        if rex != 0 {
            self.buffer.byte(0x40 | rex);
        }
        if let [escape @ .., last] = opcode {
            self.buffer.bytes(escape);
            self.buffer.byte(last | register.0 & 7);
        }
    }

    /// Everything from the opcode to the displacement. A short one is shifted left by `unit_shift`.
    #[inline(always)]
    fn operands(&mut self, mut head: Head, encoding: Encoding, reg: u8, rm: &Rm, unit_shift: u8) {
        const WITH_SIB: u8 = RSP.0;
        const NO_BASE: u8 = RBP.0;
        let modrm = |mode: u8, rm: u8| [encoding.opcode, mode << 6 | (reg & 7) << 3 | rm & 7];
        let &Mem { anchor, base, index, displacement } = match rm {
            Rm::Reg(number) => {
                head.bytes(&modrm(3, *number));
                return head.emit(self);
            }
            Rm::Mem(mem) => mem,
        };
        debug_assert!(index.is_none_or(|(index, shift)| index != RSP && shift <= 3));
        let (base, index) = match (base, index) {
            (None, Some((index, 0))) => (Some(index), None),
            other => other,
        };
        let sib = |base: u8| {
            index.map_or(WITH_SIB << 3, |(index, shift)| shift << 6 | (index.0 & 7) << 3) | base & 7
        };
        let Some(Reg(base)) = base else {
            if let (Some(anchor), None) = (anchor, index) {
                head.bytes(&modrm(0, NO_BASE));
                head.emit(self);
                return self.relative(anchor, displacement - i32::from(encoding.immediate_bytes));
            }
            head.bytes(&modrm(0, WITH_SIB));
            head.byte(sib(NO_BASE));
            head.emit(self);
            return self.displacement(anchor, displacement);
        };
        let units = displacement >> unit_shift;
        let mode = match (anchor, units) {
            _ if units << unit_shift != displacement => 2,
            (None, 0) if base & 7 != NO_BASE => 0,
            (None, -128..=127) => 1,
            _ => 2,
        };
        if index.is_some() || base & 7 == WITH_SIB {
            head.bytes(&modrm(mode, WITH_SIB));
            head.byte(sib(base));
        } else {
            head.bytes(&modrm(mode, base));
        }
        if mode == 1 {
            head.byte(units as u8);
        }
        head.emit(self);
        if mode == 2 {
            self.displacement(anchor, displacement);
        }
    }

    fn displacement(&mut self, anchor: Option<Anchor>, displacement: i32) {
        match anchor {
            Some(anchor) => self.buffer.address(anchor, displacement),
            None => self.buffer.word(displacement as u32),
        }
    }

    pub(super) fn relative(&mut self, anchor: Anchor, addend: i32) {
        self.buffer.relocate(RelocationKind::Relative32, anchor, addend);
        self.buffer.word(0);
    }
}

/// A condition code, in the hardware's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cc {
    O,
    No,
    B,
    Ae,
    E,
    Ne,
    Be,
    A,
    S,
    Ns,
    P,
    Np,
    L,
    Ge,
    Le,
    G,
}

impl Cc {
    pub const fn negated(self) -> Self {
        use Cc::*;
        [No, O, Ae, B, Ne, E, A, Be, Ns, S, Np, P, Ge, L, G, Le][self as usize]
    }
}

impl From<Cond> for Cc {
    fn from(cond: Cond) -> Self {
        use Cc::*;
        [E, Ne, L, Ge, G, Le, B, Ae, A, Be][cond as usize]
    }
}

/// `jcc`, or without a condition `jmp`.
#[derive(Clone, Copy, Debug)]
pub struct Jump(pub(super) Option<Cc>);

impl Branch for Jump {
    #[inline]
    fn size(self, is_far: bool) -> u32 {
        if is_far { 5 + u32::from(self.0.is_some()) } else { 2 }
    }

    #[inline]
    fn near_form_reaches(self, distance: i32) -> bool {
        i8::try_from(distance - 2).is_ok()
    }

    #[inline]
    fn encode(self, is_far: bool, distance: i32, code: &mut Vec<u8>) {
        let distance = distance - self.size(is_far) as i32;
        match (self.0, is_far) {
            (None, false) => code.extend_from_slice(&[0xeb, distance as u8]),
            (Some(cc), false) => code.extend_from_slice(&[0x70 | cc as u8, distance as u8]),
            (None, true) => code.push(0xe9),
            (Some(cc), true) => code.extend_from_slice(&[0x0f, 0x80 | cc as u8]),
        }
        if is_far {
            code.extend_from_slice(&distance.to_le_bytes());
        }
    }

    fn pad(mut bytes: u32, code: &mut Vec<u8>) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while bytes > 0 {
            let length = bytes.min(8);
            code.extend_from_slice(NOPS[length as usize - 1]);
            bytes -= length;
        }
    }
}
