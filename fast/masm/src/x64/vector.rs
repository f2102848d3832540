//! Vector instructions. They have a VEX prefix on x86-64-v3, and an EVEX prefix from there on.

use super::encode::Evex;
use super::{Assembler, Encoding, Rm};
use crate::Width::{W32, W64};
use crate::{Reg, Width};

/// Of an instruction's longest operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Xmm,
    Ymm,
    Zmm,
}

/// One of `k1` to `k7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mask(pub u8);

/// What becomes of the lanes that a mask leaves out. Their memory is not touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masking {
    None,
    Keep(Mask),
    Zero(Mask),
}

/// What the `reg`, `second` and `rm` of [`Assembler::packed`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// `reg = second op rm`
    Three,
    /// The same, except that with EVEX `reg` is a mask.
    Compare,
    /// `reg = op rm`, where `rm` has the length shifted right by this.
    Load(u8),
    /// `rm = op reg`, likewise.
    Store(u8),
    /// `reg = op rm`, where `reg` has half the length.
    Halve,
    /// `rm` gets a half of `reg`, which has this length.
    Extract(Length),
    /// `reg` gets the first lane of the register `rm`, in each of its own.
    Broadcast,
    /// `rm` is a mask.
    FromMask,
    /// For these two `rm` is a general register, and the length is the least.
    FromGeneral,
    ToGeneral,
}

#[derive(Clone, Copy, Debug)]
pub struct Packed {
    encoding: Encoding,
    pub operands: Operands,
    /// The W bit under VEX, if there is such a form.
    pub vex: Option<Width>,
    evex: Width,
    pub immediate: Option<u8>,
}

impl Packed {
    /// Gives an instruction that takes an immediate another one than 0.
    pub const fn with(self, immediate: u8) -> Self {
        assert!(self.immediate.is_some());
        Self { immediate: Some(immediate), ..self }
    }
}

/// Each row has a prefix, an opcode, and the W bits under VEX and under EVEX.
macro_rules! table {
    ($($operands:expr, $immediate:expr => { $($name:ident = $prefix:literal $opcode:literal $vex:tt $evex:tt),* $(,)? })*) => {
        impl Packed {
            $($(pub const $name: Self = {
                use Operands::*;
                let encoding = Encoding::new($opcode).prefix($prefix);
                Self { encoding, operands: $operands, vex: table!(@vex $vex), evex: table!(@w $evex), immediate: $immediate }
            };)*)*

            /// With their names, which are the mnemonics under EVEX.
            pub const ALL: &[(&str, Self)] = &[$($((stringify!($name), Self::$name)),*),*];
        }
    };
    (@vex -) => { None };
    (@vex $bit:tt) => { Some(table!(@w $bit)) };
    (@w 0) => { W32 };
    (@w 1) => { W64 };
}

table! {
    Three, None => {
        VPADDB = 0x66 0x0ffc 0 0, VPADDW = 0x66 0x0ffd 0 0, VPADDD = 0x66 0x0ffe 0 0, VPADDQ = 0x66 0x0fd4 0 1,
        VPSUBB = 0x66 0x0ff8 0 0, VPSUBW = 0x66 0x0ff9 0 0, VPSUBD = 0x66 0x0ffa 0 0, VPSUBQ = 0x66 0x0ffb 0 1,
        VPANDD = 0x66 0x0fdb 0 0, VPANDQ = 0x66 0x0fdb 0 1, VPORD = 0x66 0x0feb 0 0, VPORQ = 0x66 0x0feb 0 1,
        VPXORD = 0x66 0x0fef 0 0, VPXORQ = 0x66 0x0fef 0 1,
        VPMULLW = 0x66 0x0fd5 0 0, VPMULLD = 0x66 0x0f3840 0 0, VPMULLQ = 0x66 0x0f3840 - 1,
        VPMINSD = 0x66 0x0f3839 0 0, VPMINSQ = 0x66 0x0f3839 - 1, VPMAXSD = 0x66 0x0f383d 0 0, VPMAXSQ = 0x66 0x0f383d - 1,
        VPSLLVD = 0x66 0x0f3847 0 0, VPSLLVQ = 0x66 0x0f3847 1 1, VPSRLVD = 0x66 0x0f3845 0 0, VPSRLVQ = 0x66 0x0f3845 1 1,
        VPSRAVD = 0x66 0x0f3846 0 0, VPSRAVQ = 0x66 0x0f3846 - 1, VPROLVD = 0x66 0x0f3815 - 0, VPROLVQ = 0x66 0x0f3815 - 1,
        VADDPS = 0 0x0f58 0 0, VADDPD = 0x66 0x0f58 0 1, VSUBPS = 0 0x0f5c 0 0, VSUBPD = 0x66 0x0f5c 0 1,
        VMULPS = 0 0x0f59 0 0, VMULPD = 0x66 0x0f59 0 1, VDIVPS = 0 0x0f5e 0 0, VDIVPD = 0x66 0x0f5e 0 1,
    }
    Compare, None => {
        VPCMPEQD = 0x66 0x0f76 0 0, VPCMPEQQ = 0x66 0x0f3829 0 1, VPCMPGTD = 0x66 0x0f66 0 0, VPCMPGTQ = 0x66 0x0f3837 0 1,
    }
    Compare, Some(0) => { VCMPPS = 0 0x0fc2 0 0, VCMPPD = 0x66 0x0fc2 0 1 }
    Load(0), None => {
        VMOVDQU8 = 0xf2 0x0f6f - 0, VMOVDQU16 = 0xf2 0x0f6f - 1, VMOVDQU32 = 0xf3 0x0f6f 0 0, VMOVDQU64 = 0xf3 0x0f6f 0 1,
        VSQRTPS = 0 0x0f51 0 0, VSQRTPD = 0x66 0x0f51 0 1,
        VCVTDQ2PS = 0 0x0f5b 0 0, VCVTQQ2PD = 0xf3 0x0fe6 - 1, VCVTTPS2DQ = 0xf3 0x0f5b 0 0, VCVTTPD2QQ = 0x66 0x0f7a - 1,
    }
    Load(0), Some(0) => { VPSHUFD = 0x66 0x0f70 0 0, VRNDSCALEPD = 0x66 0x0f3a09 0 1 }
    Load(1), None => {
        VPMOVSXBW = 0x66 0x0f3820 0 0, VPMOVSXWD = 0x66 0x0f3823 0 0, VPMOVSXDQ = 0x66 0x0f3825 0 0,
        VPMOVZXBW = 0x66 0x0f3830 0 0, VPMOVZXWD = 0x66 0x0f3833 0 0, VCVTPS2PD = 0 0x0f5a 0 0,
    }
    Load(2), None => {
        VPMOVSXBD = 0x66 0x0f3821 0 0, VPMOVSXWQ = 0x66 0x0f3824 0 0, VPMOVZXBD = 0x66 0x0f3831 0 0, VPMOVZXWQ = 0x66 0x0f3834 0 0,
    }
    Load(3), None => { VPMOVSXBQ = 0x66 0x0f3822 0 0, VPMOVZXBQ = 0x66 0x0f3832 0 0 }
    Store(0), None => {
        VMOVDQU8_TO = 0xf2 0x0f7f - 0, VMOVDQU16_TO = 0xf2 0x0f7f - 1, VMOVDQU32_TO = 0xf3 0x0f7f 0 0,
        VMOVDQU64_TO = 0xf3 0x0f7f 0 1,
    }
    Store(1), None => { VPMOVWB = 0xf3 0x0f3830 - 0, VPMOVDW = 0xf3 0x0f3833 - 0, VPMOVQD = 0xf3 0x0f3835 - 0 }
    Store(2), None => { VPMOVDB = 0xf3 0x0f3831 - 0, VPMOVQW = 0xf3 0x0f3834 - 0 }
    Store(3), None => { VPMOVQB = 0xf3 0x0f3832 - 0 }
    Halve, None => { VCVTPD2PS = 0x66 0x0f5a 0 1 }
    Extract(Length::Ymm), Some(0) => { VEXTRACTI32X4 = 0x66 0x0f3a39 0 0 }
    Extract(Length::Zmm), Some(0) => { VEXTRACTI64X4 = 0x66 0x0f3a3b - 1 }
    Broadcast, None => {
        VPBROADCASTB = 0x66 0x0f3878 0 0, VPBROADCASTW = 0x66 0x0f3879 0 0, VPBROADCASTD = 0x66 0x0f3858 0 0,
        VPBROADCASTQ = 0x66 0x0f3859 0 1,
    }
    FromMask, None => { VPMOVM2D = 0xf3 0x0f3838 - 0, VPMOVM2Q = 0xf3 0x0f3838 - 1 }
    FromGeneral, None => { VMOVQ = 0x66 0x0f6e 1 1 }
    ToGeneral, None => { VMOVD_TO = 0x66 0x0f7e 0 0, VMOVQ_TO = 0x66 0x0f7e 1 1 }
}

impl Assembler {
    /// `second` is 0 if there is no such operand. Only EVEX has masks, `Zmm`, and the registers from 16 to 31.
    pub fn packed(&mut self, op: Packed, length: Length, masking: Masking, reg: u8, second: u8, rm: &Rm) {
        let encoding = op.encoding.immediate(op.immediate.is_some().into());
        if self.level.has_v4() {
            let shortening = match op.operands {
                Operands::Load(shift) | Operands::Store(shift) => shift,
                Operands::Extract(_) => 1,
                _ => 0,
            };
            let evex = Evex { length, masking, memory_shift: 4 + length as u8 - shortening };
            self.evex(encoding.width(op.evex), evex, reg, second, rm);
        } else {
            let width = op.vex.filter(|_| length != Length::Zmm && masking == Masking::None);
            let encoding = encoding.width(width.expect("this needs AVX-512"));
            self.vex(if length == Length::Ymm { encoding.ymm() } else { encoding }, reg, second, rm);
        }
        self.buffer.bytes(op.immediate.as_slice());
    }

    pub fn kmovq(&mut self, dst: Mask, src: Reg) {
        self.vex(Encoding::new(0x0f92).prefix(0xf2).width(W64), dst.0, 0, &src.into());
    }

    pub fn vzeroupper(&mut self) {
        self.buffer.bytes(&[0xc5, 0xf8, 0x77]);
    }
}
