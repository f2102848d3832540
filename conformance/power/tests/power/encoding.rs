//! Every instruction against the GNU assembler, and the fences against the specification.

use abi::{BasicType, Target};
use masm::ppc64::{Assembler, Bit, Cr};
use masm::{Cond, FReg, MacroAssembler, Mem, Order, Reg, Sequences, Width};
use scorch_power::{assemble, disassemble};

fn assembler() -> Assembler {
    Assembler::new(Target::Ppc64le { generation: 10 })
}

fn assert_same(masm: Assembler, text: &str) {
    let (ours, theirs) = (masm.finish().code.bytes, assemble(text));
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.chunks(4).zip(theirs.chunks(4)) {
        assert!(ours == theirs, "{:?} is not {:?}", disassemble(ours), disassemble(theirs));
    }
}

#[test]
fn instructions_are_those_of_binutils() {
    let (mut masm, mut text) = (assembler(), String::new());
    // Each operand takes a value and its complement, so every bit of every field is seen both ways.
    for flip in [0, 0xff] {
        let [a, b, c, d] = [5, 22, 11, 28].map(|number: u8| number ^ flip & 31);
        let [shift, bound] = [37, 26].map(|number: u8| number ^ flip & 63);
        let (field, signed) = (6 ^ flip & 7, if flip == 0 { 0x1234 } else { !0x1234 });
        let (unsigned, aligned) = (signed as u16, signed & !3);
        macro_rules! check {
            ($($operands:tt $syntax:literal: $($name:ident)*;)*) => { $($(
                check!(@call $name $operands);
                text += &format!("{} {}\n", stringify!($name).replace("_dot", "."), format_args!($syntax));
            )*)* };
            (@call $name:ident ($($operand:expr),*)) => { masm.$name($($operand),*) };
        }
        check! {
            () "": sync lwsync isync blr bctr bctrl;
            (Reg(a)) "{a}": mflr mtlr mtctr;
            (Reg(a), signed) "{a},{signed}": li;
            (Reg(a), Reg(b), signed) "{a},{b},{signed}": addi addis mulli subfic;
            (Reg(a), Reg(b), unsigned) "{a},{b},{unsigned}": ori oris xori xoris andi_dot andis_dot;
            (Reg(a), Reg(b)) "{a},{b}":
                neg mr extsb extsh extsw cntlzw cntlzd popcntw popcntd cnttzw cnttzd brw brd;
            (Reg(a), Reg(b), Reg(c)) "{a},{b},{c}":
                add subf mullw mulld mulhd divw divd lbzx lhzx lhax lwzx lwax ldx stbx sthx stwx stdx
                lhbrx lwbrx ldbrx lwarx ldarx stwcx_dot stdcx_dot
                and and_dot andc or xor slw srw sraw sld srd srad rotld;
            (Reg(a), Reg(b), c) "{a},{b},{c}": srawi;
            (Reg(a), Reg(b), shift) "{a},{b},{shift}": sradi sldi srdi;
            (Reg(a), Reg(b), c, d, a) "{a},{b},{c},{d},{a}": rlwinm rlwinm_dot rlwimi;
            (Reg(a), Reg(b), Reg(c), d, a) "{a},{b},{c},{d},{a}": rlwnm;
            (Reg(a), Reg(b), shift, bound) "{a},{b},{shift},{bound}": rldicl rldicr rldic rldimi;
            (Reg(a), Reg(b), Reg(c), Bit(d)) "{a},{b},{c},{d}": isel;
            (Cr(field), Reg(a), Reg(b)) "{field},{a},{b}": cmpw cmpd cmplw cmpld;
            (Cr(field), Reg(a), signed) "{field},{a},{signed}": cmpwi cmpdi;
            (Cr(field), Reg(a), unsigned) "{field},{a},{unsigned}": cmplwi cmpldi;
            (Bit(a), Bit(b), Bit(c)) "{a},{b},{c}": cror;
            (a, Reg(b), Reg(c)) "{a},{b},{c}": tw;
            (Reg(a), signed, Reg(b)) "{a},{signed}({b})": lbz lhz lha lwz stb sth stw;
            (Reg(a), aligned, Reg(b)) "{a},{aligned}({b})": ld lwa std stdu;
            (FReg(a), signed, Reg(b)) "{a},{signed}({b})": lfs lfd stfs stfd;
            (FReg(a), Reg(b), Reg(c)) "{a},{b},{c}": lfsx lfdx stfsx stfdx;
            (FReg(a), FReg(b)) "{a},{b}":
                fmr fneg fabs frsp fsqrt fsqrts frim frip fcfid fcfids fctiwz fctidz xscvdpspn xscvspdpn xsrdpic;
            (FReg(a), FReg(b), FReg(c)) "{a},{b},{c}": fadd fadds fsub fsubs fdiv fdivs fmul fmuls xxlxor;
            (FReg(a), FReg(b), FReg(c), FReg(d)) "{a},{b},{c},{d}": fmadd fmadds;
            (Cr(field), FReg(a), FReg(b)) "{field},{a},{b}": fcmpu;
            (FReg(a), Reg(b)) "{a},{b}": mtvsrd mtvsrwa;
            (Reg(a), FReg(b)) "{a},{b}": mfvsrd mfvsrwz;
        }
    }
    assert_same(masm, &text);
}

#[test]
fn a_conditional_branch_that_does_not_reach_skips_a_jump() {
    let mut masm = assembler();
    let (start, end) = (masm.here(), masm.label());
    masm.bc(Cr(7).holds(Cond::Lt), end);
    masm.bl(end);
    masm.buffer().align(32);
    masm.bc(Cr(1).holds(Cond::Ne), start);
    masm.buffer().bytes(&[0; 0x8000]);
    masm.bind(end);
    masm.bc(Cr(0).holds(Cond::Le), start);
    masm.b(start);
    assert_same(
        masm,
        "0: bge 7,.+8; b 1f; bl 1f; .rept 5; nop; .endr; bne 1,0b; .skip 0x8000; 1: bgt .+8; b 0b; b 0b\n",
    );
}

/// A25 to A27: qemu would hide a missing fence.
#[test]
fn fences_lead() {
    let (mem, value) = (Mem::at(Reg(3), 0), Reg(5));
    let exchange = "0: lwarx 6,0,3; cmpw 6,4; bne 1f; stwcx. 5,0,3; bne 0b; 1:";
    for (order, before, after) in [
        (Order::Volatile, "sync", "isync"),
        (Order::Acquire, "", "isync"),
        (Order::Release, "lwsync", ""),
        (Order::Plain, "", ""),
    ] {
        let mut masm = assembler();
        masm.compare_and_exchange(Width::W32, mem, Reg(4).into(), value, Reg(6), order);
        assert_same(masm, &format!("{before}; {exchange} {after}\n"));
    }
    let mut masm = assembler();
    masm.load_value(BasicType::Long, value.into(), mem, Order::Volatile);
    masm.load_value(BasicType::Long, value.into(), mem, Order::Acquire);
    masm.store_value(BasicType::Long, mem, value.into(), Order::Volatile);
    masm.store_value(BasicType::Long, mem, value.into(), Order::Release);
    assert_same(masm, "sync; ld 5,0(3); lwsync; ld 5,0(3); lwsync; sync; std 5,0(3); lwsync; std 5,0(3)\n");
}
