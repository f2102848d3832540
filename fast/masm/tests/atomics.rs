//! A23 to A25: the encodings of the instructions that atomic operations are made of.

use abi::{Target, X64Level};
use scorch_masm::{MacroAssembler, Mem, Reg, Width, ppc64, x64};

#[test]
fn the_atomic_instructions_have_their_known_encodings() {
    let mut masm = ppc64::Assembler::new(Target::Ppc64le { generation: 8 });
    masm.sync();
    masm.lwsync();
    masm.isync();
    masm.lwarx(Reg(6), Reg(0), Reg(3));
    masm.stwcx_dot(Reg(5), Reg(0), Reg(3));
    masm.ldarx(Reg(6), Reg(0), Reg(3));
    masm.stdcx_dot(Reg(5), Reg(0), Reg(3));
    let words = [0x7c00_04ac, 0x7c20_04ac, 0x4c00_012c, 0x7cc0_1828, 0x7ca0_192d, 0x7cc0_18a8, 0x7ca0_19ad];
    assert_eq!(masm.finish().code.bytes, words.map(u32::to_le_bytes).concat());

    let mut masm = x64::Assembler::new(Target::X64(X64Level::V2));
    masm.locked().cmpxchg(Width::W32.into(), Mem::at(x64::RDI, 0).indexed(x64::RSI, 0), x64::RCX);
    assert_eq!(masm.finish().code.bytes, [0xf0, 0x0f, 0xb1, 0x0c, 0x37]);
}
