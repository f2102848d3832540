//! The encodings, a table for each instruction format.

use super::{Assembler, Bit, Cr};
use crate::{FReg, Reg};

/// A vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vr(pub u8);

/// One of the 64 registers of VSX: the floating registers, then the vector registers.
pub trait Vsr: Copy {
    fn number(self) -> u8;
}

impl Vsr for FReg {
    fn number(self) -> u8 {
        self.0
    }
}

impl Vsr for Vr {
    fn number(self) -> u8 {
        32 + self.0
    }
}

/// An operand's bits, before they are shifted into place.
trait Field {
    fn bits(self) -> u32;
}

macro_rules! fields {
    ($($ty:ty: |$value:ident| $bits:expr;)*) => {
        $(impl Field for $ty {
            #[inline]
            fn bits(self) -> u32 {
                let $value = self;
                $bits
            }
        })*
    };
}

fields! {
    Reg: |register| register.0.into();
    FReg: |register| register.0.into();
    Vr: |register| register.0.into();
    Cr: |field| u32::from(field.0) << 2;
    Bit: |bit| bit.0.into();
    i16: |value| (value as u16).into();
    u16: |value| value.into();
    u8: |value| value.into();
}

/// Where an operand goes in the word: a shift, or a [`Split`].
trait Slot<T> {
    fn fill(self, operand: T) -> u32;
}

impl<T: Field> Slot<T> for u32 {
    #[inline]
    fn fill(self, operand: T) -> u32 {
        operand.bits() << self
    }
}

/// The shifts of a VSX register's five low bits, and of its sixth.
struct Split(u32, u32);

impl<T: Vsr> Slot<T> for Split {
    #[inline]
    fn fill(self, register: T) -> u32 {
        let number = u32::from(register.number());
        (number & 31) << self.0 | number >> 5 << self.1
    }
}

const XT: Split = Split(21, 0);
const XA: Split = Split(16, 2);
const XB: Split = Split(11, 1);

/// A primary and an extended opcode.
const fn op(primary: u32, extended: u32) -> u32 {
    primary << 26 | extended << 1
}

const RECORD: u32 = 1;
/// Makes a comparison one of doublewords.
const WIDE: u32 = 1 << 21;

/// Each table gives the operands with their slots, then the instructions with their fixed bits.
macro_rules! formats {
    ($($operands:tt { $($name:ident = $bits:expr),* $(,)? })*) => {
        impl Assembler {
            $($(formats!(@one $name $operands $bits);)*)*
        }
    };
    (@one $name:ident ($($operand:ident: $ty:ty => $slot:expr),*) $bits:expr) => {
        #[inline]
        pub fn $name(&mut self, $($operand: $ty),*) {
            self.buffer.word($bits $(| Slot::fill($slot, $operand))*);
        }
    };
}

formats! {
    () {
        sync = op(31, 598), lwsync = op(31, 598) | 1 << 21, isync = op(19, 150),
        blr = op(19, 16) | 20 << 21, bctr = op(19, 528) | 20 << 21, bctrl = op(19, 528) | 20 << 21 | 1,
    }
    (rt: Reg => 21) {
        mflr = op(31, 339) | 8 << 16, mtlr = op(31, 467) | 8 << 16, mtctr = op(31, 467) | 9 << 16,
    }
    (rt: Reg => 21, ra: Reg => 16, value: i16 => 0) {
        addi = op(14, 0), addis = op(15, 0), mulli = op(7, 0), subfic = op(8, 0),
    }
    (ra: Reg => 16, rs: Reg => 21, value: u16 => 0) {
        ori = op(24, 0), oris = op(25, 0), xori = op(26, 0), xoris = op(27, 0),
        andi_dot = op(28, 0), andis_dot = op(29, 0),
    }
    (rt: Reg => 21, ra: Reg => 16) {
        neg = op(31, 104),
    }
    (rt: Reg => 21, ra: Reg => 16, rb: Reg => 11) {
        add = op(31, 266), subf = op(31, 40), mullw = op(31, 235), mulld = op(31, 233), mulhd = op(31, 73),
        divw = op(31, 491), divd = op(31, 489),
        lbzx = op(31, 87), lhzx = op(31, 279), lhax = op(31, 343), lwzx = op(31, 23), lwax = op(31, 341),
        ldx = op(31, 21), stbx = op(31, 215), sthx = op(31, 407), stwx = op(31, 151), stdx = op(31, 149),
        lhbrx = op(31, 790), lwbrx = op(31, 534), ldbrx = op(31, 532),
        lwarx = op(31, 20), ldarx = op(31, 84), stwcx_dot = op(31, 150) | RECORD, stdcx_dot = op(31, 214) | RECORD,
    }
    (ra: Reg => 16, rs: Reg => 21, rb: Reg => 11) {
        and = op(31, 28), and_dot = op(31, 28) | RECORD, andc = op(31, 60), or = op(31, 444), xor = op(31, 316),
        orc = op(31, 412), nand = op(31, 476), nor = op(31, 124), eqv = op(31, 284),
        slw = op(31, 24), srw = op(31, 536), sraw = op(31, 792), sld = op(31, 27), srd = op(31, 539), srad = op(31, 794),
    }
    (ra: Reg => 16, rs: Reg => 21) {
        extsb = op(31, 954), extsh = op(31, 922), extsw = op(31, 986), cntlzw = op(31, 26), cntlzd = op(31, 58),
        popcntw = op(31, 378), popcntd = op(31, 506),
    }
    // POWER9.
    (ra: Reg => 16, rs: Reg => 21) {
        cnttzw = op(31, 538), cnttzd = op(31, 570),
    }
    (rt: Reg => 21, ra: Reg => 16, rb: Reg => 11) {
        modsw = op(31, 779), modsd = op(31, 777),
    }
    (rt: Reg => 21, ra: Reg => 16, rb: Reg => 11, rc: Reg => 6) {
        maddld = op(4, 0) | 51,
    }
    (rt: Reg => 21, field: Cr => 16) {
        setb = op(31, 128),
    }
    (xt: impl Vsr => XT, ra: Reg => 16, rb: Reg => 11) {
        lxvx = op(31, 268), stxvx = op(31, 396),
    }
    // The offset is a multiple of 16.
    (xt: impl Vsr => Split(21, 3), offset: i16 => 0, ra: Reg => 16) {
        lxv = op(61, 0) | 1, stxv = op(61, 0) | 5,
    }
    // POWER10.
    (ra: Reg => 16, rs: Reg => 21) {
        brw = op(31, 155), brd = op(31, 187),
    }
    (rt: Reg => 21, bit: Bit => 16) {
        setbc = op(31, 384), setbcr = op(31, 416),
    }
    // POWER8 again.
    (ra: Reg => 16, rs: Reg => 21, shift: u8 => 11) {
        srawi = op(31, 824),
    }
    (ra: Reg => 16, rs: Reg => 21, shift: u8 => 11, first: u8 => 6, last: u8 => 1) {
        rlwinm = op(21, 0), rlwinm_dot = op(21, 0) | RECORD, rlwimi = op(20, 0),
    }
    (ra: Reg => 16, rs: Reg => 21, rb: Reg => 11, first: u8 => 6, last: u8 => 1) {
        rlwnm = op(23, 0),
    }
    (ra: Reg => 16, rs: Reg => 21, rb: Reg => 11) {
        rotld = op(30, 8),
    }
    (rt: Reg => 21, ra: Reg => 16, rb: Reg => 11, bit: Bit => 6) {
        isel = op(31, 15),
    }
    (field: Cr => 21, ra: Reg => 16, rb: Reg => 11) {
        cmpw = op(31, 0), cmpd = op(31, 0) | WIDE, cmplw = op(31, 32), cmpld = op(31, 32) | WIDE,
    }
    (field: Cr => 21, ra: Reg => 16, value: i16 => 0) {
        cmpwi = op(11, 0), cmpdi = op(11, 0) | WIDE,
    }
    (field: Cr => 21, ra: Reg => 16, value: u16 => 0) {
        cmplwi = op(10, 0), cmpldi = op(10, 0) | WIDE,
    }
    (bt: Bit => 21, ba: Bit => 16, bb: Bit => 11) {
        cror = op(19, 449),
    }
    (conditions: u8 => 21, ra: Reg => 16, rb: Reg => 11) {
        tw = op(31, 4),
    }
    (conditions: u8 => 21, ra: Reg => 16, value: i16 => 0) {
        twi = op(3, 0),
    }
    (rt: Reg => 21, offset: i16 => 0, ra: Reg => 16) {
        lbz = op(34, 0), lhz = op(40, 0), lha = op(42, 0), lwz = op(32, 0), stb = op(38, 0), sth = op(44, 0), stw = op(36, 0),
        lbzu = op(35, 0), lhzu = op(41, 0), lhau = op(43, 0), lwzu = op(33, 0), stbu = op(39, 0), sthu = op(45, 0),
        stwu = op(37, 0),
    }
    // The offset is a multiple of 4.
    (rt: Reg => 21, offset: i16 => 0, ra: Reg => 16) {
        ld = op(58, 0), ldu = op(58, 0) | 1, lwa = op(58, 0) | 2, std = op(62, 0), stdu = op(62, 0) | 1,
    }
    (frt: FReg => 21, offset: i16 => 0, ra: Reg => 16) {
        lfs = op(48, 0), lfd = op(50, 0), stfs = op(52, 0), stfd = op(54, 0),
        lfsu = op(49, 0), lfdu = op(51, 0), stfsu = op(53, 0), stfdu = op(55, 0),
    }
    (frt: FReg => 21, ra: Reg => 16, rb: Reg => 11) {
        lfsx = op(31, 535), lfdx = op(31, 599), stfsx = op(31, 663), stfdx = op(31, 727),
    }
    (frt: FReg => 21, frb: FReg => 11) {
        fmr = op(63, 72), fneg = op(63, 40), fabs = op(63, 264), frsp = op(63, 12), fsqrt = op(63, 22), fsqrts = op(59, 22),
        frim = op(63, 488), frip = op(63, 456), fcfid = op(63, 846), fcfids = op(59, 846),
        fctiwz = op(63, 15), fctidz = op(63, 815),
    }
    (xt: impl Vsr => XT, xb: impl Vsr => XB) {
        xscvdpspn = op(60, 267 << 1), xscvspdpn = op(60, 331 << 1), xsrdpic = op(60, 107 << 1),
        xvsqrtsp = op(60, 139 << 1), xvsqrtdp = op(60, 203 << 1),
        xvrdpim = op(60, 249 << 1), xvrdpip = op(60, 233 << 1), xvrdpic = op(60, 235 << 1),
        xvcvsxwsp = op(60, 184 << 1), xvcvsxddp = op(60, 504 << 1), xvcvspsxws = op(60, 152 << 1), xvcvdpsxds = op(60, 472 << 1),
    }
    (frt: FReg => 21, fra: FReg => 16, frb: FReg => 11) {
        fadd = op(63, 21), fadds = op(59, 21), fsub = op(63, 20), fsubs = op(59, 20), fdiv = op(63, 18), fdivs = op(59, 18),
    }
    (xt: impl Vsr => XT, xa: impl Vsr => XA, xb: impl Vsr => XB) {
        xxlxor = op(60, 154 << 2),
        xvaddsp = op(60, 64 << 2), xvsubsp = op(60, 72 << 2), xvmulsp = op(60, 80 << 2), xvdivsp = op(60, 88 << 2),
        xvadddp = op(60, 96 << 2), xvsubdp = op(60, 104 << 2), xvmuldp = op(60, 112 << 2), xvdivdp = op(60, 120 << 2),
        xvcmpeqsp = op(60, 67 << 2), xvcmpgtsp = op(60, 75 << 2), xvcmpgesp = op(60, 83 << 2),
        xvcmpeqdp = op(60, 99 << 2), xvcmpgtdp = op(60, 107 << 2), xvcmpgedp = op(60, 115 << 2),
    }
    (xt: impl Vsr => XT, xa: impl Vsr => XA, xb: impl Vsr => XB, halves: u8 => 8) {
        xxpermdi = op(60, 10 << 2),
    }
    (xt: impl Vsr => XT, ra: Reg => 16, rb: Reg => 11) {
        lxvd2x = op(31, 844), stxvd2x = op(31, 972), lxsdx = op(31, 588), lxsiwzx = op(31, 12),
    }
    (vrt: Vr => 21, vra: Vr => 16, vrb: Vr => 11) {
        vaddubm = op(4, 0), vadduhm = op(4, 0) | 64, vadduwm = op(4, 0) | 128, vaddudm = op(4, 0) | 192,
        vsububm = op(4, 0) | 1024, vsubuhm = op(4, 0) | 1088, vsubuwm = op(4, 0) | 1152, vsubudm = op(4, 0) | 1216,
        vand = op(4, 0) | 1028, vor = op(4, 0) | 1156, vxor = op(4, 0) | 1220,
        vmuluwm = op(4, 0) | 137, vminsw = op(4, 0) | 898, vmaxsw = op(4, 0) | 386,
        vmulld = op(4, 0) | 457, vminsd = op(4, 0) | 962, vmaxsd = op(4, 0) | 450,
        vsrad = op(4, 0) | 964, vrlw = op(4, 0) | 132, vrld = op(4, 0) | 196,
        vcmpequw = op(4, 0) | 134, vcmpequd = op(4, 0) | 199, vcmpgtsw = op(4, 0) | 902, vcmpgtsd = op(4, 0) | 967,
        vslw = op(4, 0) | 388, vsrw = op(4, 0) | 644, vsraw = op(4, 0) | 900, vsld = op(4, 0) | 1476, vsrd = op(4, 0) | 1732,
        vmrghb = op(4, 0) | 12, vmrghh = op(4, 0) | 76, vmrghw = op(4, 0) | 140, vmrglh = op(4, 0) | 332,
        vmrglw = op(4, 0) | 396,
    }
    (vrt: Vr => 21, vrb: Vr => 11) {
        vupkhsb = op(4, 0) | 526, vupkhsh = op(4, 0) | 590, vupkhsw = op(4, 0) | 1614, vupklsh = op(4, 0) | 718,
        vupklsw = op(4, 0) | 1742,
    }
    (vrt: Vr => 21, vrb: Vr => 11, lane: u8 => 16) {
        vspltb = op(4, 0) | 524, vsplth = op(4, 0) | 588, vspltw = op(4, 0) | 652,
    }
    (vrt: Vr => 21, vra: Vr => 16, vrb: Vr => 11, vrc: Vr => 6) {
        vmladduhm = op(4, 0) | 34,
    }
    (vrt: Vr => 21, vra: Vr => 16, vrb: Vr => 11, bytes: u8 => 6) {
        vsldoi = op(4, 0) | 44,
    }
    (frt: FReg => 21, fra: FReg => 16, frc: FReg => 6) {
        fmul = op(63, 25), fmuls = op(59, 25),
    }
    (frt: FReg => 21, fra: FReg => 16, frc: FReg => 6, frb: FReg => 11) {
        fmadd = op(63, 29), fmadds = op(59, 29),
    }
    (field: Cr => 21, fra: FReg => 16, frb: FReg => 11) {
        fcmpu = op(63, 0),
    }
    (xt: impl Vsr => XT, ra: Reg => 16) {
        mtvsrd = op(31, 179), mtvsrwa = op(31, 211),
    }
    (ra: Reg => 16, xs: impl Vsr => XT) {
        mfvsrd = op(31, 51), mfvsrwz = op(31, 115),
    }
}

/// The two kinds of prefix: one widens a suffix that is an instruction by itself, the other does not.
const MODIFIED: u32 = 0x0600_0000;
const EIGHT_BYTE: u32 = 0x0400_0000;

/// POWER10's instructions with 34-bit immediates.
macro_rules! prefixed {
    ($($ty:ty, $prefix:ident { $($name:ident = $bits:expr),* $(,)? })*) => {
        impl Assembler {
            $($(pub fn $name(&mut self, register: $ty, offset: i64, ra: Reg) {
                self.buffer.word($prefix | (offset >> 16) as u32 & 0x3_ffff);
                self.buffer.word($bits | register.bits() << 21 | ra.bits() << 16 | (offset as u16).bits());
            })*)*
        }
    };
}

prefixed! {
    Reg, MODIFIED {
        pla = op(14, 0), plbz = op(34, 0), plhz = op(40, 0), plha = op(42, 0), plwz = op(32, 0),
        pstb = op(38, 0), psth = op(44, 0), pstw = op(36, 0),
    }
    Reg, EIGHT_BYTE { plwa = op(41, 0), pld = op(57, 0), pstd = op(61, 0) }
    FReg, MODIFIED { plfs = op(48, 0), plfd = op(50, 0), pstfs = op(52, 0), pstfd = op(54, 0) }
}

/// The formats whose six-bit operands are split, and the extended mnemonics.
impl Assembler {
    fn shift_doubleword(&mut self, bits: u32, ra: Reg, rs: Reg, shift: u8) {
        self.buffer.word(
            bits | rs.bits() << 21 | ra.bits() << 16 | (shift.bits() & 31) << 11 | shift.bits() >> 5 << 1,
        );
    }

    fn rotate_doubleword(&mut self, kind: u32, ra: Reg, rs: Reg, shift: u8, bound: u8) {
        self.shift_doubleword(
            op(30, kind << 1) | (bound.bits() & 31) << 6 | bound.bits() & 32,
            ra,
            rs,
            shift,
        );
    }

    pub fn rldicl(&mut self, ra: Reg, rs: Reg, shift: u8, first: u8) {
        self.rotate_doubleword(0, ra, rs, shift, first);
    }

    pub fn rldicr(&mut self, ra: Reg, rs: Reg, shift: u8, last: u8) {
        self.rotate_doubleword(1, ra, rs, shift, last);
    }

    pub fn rldic(&mut self, ra: Reg, rs: Reg, shift: u8, first: u8) {
        self.rotate_doubleword(2, ra, rs, shift, first);
    }

    pub fn rldimi(&mut self, ra: Reg, rs: Reg, shift: u8, first: u8) {
        self.rotate_doubleword(3, ra, rs, shift, first);
    }

    pub fn sradi(&mut self, ra: Reg, rs: Reg, shift: u8) {
        self.shift_doubleword(op(31, 413 << 1), ra, rs, shift);
    }

    /// POWER9.
    pub fn extswsli(&mut self, ra: Reg, rs: Reg, shift: u8) {
        self.shift_doubleword(op(31, 445 << 1), ra, rs, shift);
    }

    /// Makes the rotation, or operation on registers, that was just emitted compare all 64 bits of its result with 0.
    pub fn record(&mut self) {
        *self.buffer.last_word_low_byte() |= RECORD as u8;
    }

    pub fn sldi(&mut self, ra: Reg, rs: Reg, shift: u8) {
        self.rldicr(ra, rs, shift, 63 - shift);
    }

    pub fn srdi(&mut self, ra: Reg, rs: Reg, shift: u8) {
        self.rldicl(ra, rs, (64 - shift) % 64, shift);
    }

    pub fn mr(&mut self, ra: Reg, rs: Reg) {
        self.or(ra, rs, rs);
    }

    pub fn li(&mut self, rt: Reg, value: i16) {
        self.addi(rt, super::ZERO, value);
    }
}
