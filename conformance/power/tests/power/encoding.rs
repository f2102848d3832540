//! Sequences against the GNU assembler. The `encoders` suite has the single instructions.

use abi::{BasicType, Target};
use masm::ppc64::{Assembler, Cr};
use masm::{Cond, MacroAssembler, Mem, Order, Reg, Sequences, Width};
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
fn a_prefixed_instruction_crosses_no_boundary() {
    let mut masm = assembler();
    (0..3).for_each(|_| masm.constant(Reg(3), 1 << 20));
    masm.constant(Reg(3), 1);
    masm.constant(Reg(3), -1 << 33);
    assert_same(masm, ".rept 3; pli 3,1<<20; .endr; li 3,1; nop; pli 3,-1<<33\n");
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
