//! The macro-assembler's operations on POWER.

use abi::{Isa, Target};

use super::address::Forms;
use super::{ADDRESS, Assembler, Cr, FLOAT_VALUE, Jump, SPARE, VALUE, ZERO};
use crate::Width::{W32, W64};
use crate::{
    Assembled, BinaryOp, Buffer, Cond, Destination, FReg, Fence, FloatOp, FloatOperand, Label,
    MacroAssembler, Mem, Operand, Order, Reg, Size, Unordered, Width,
};

/// What an ELFv2 callee may use of its caller's frame: the header, and room to save eight parameters.
const C_LINKAGE: i16 = 32 + 64;
const TRAP_ALWAYS: u8 = 31;

macro_rules! registers {
    ($class:ident: $($number:literal)*) => { &[$($class($number)),*] };
}

impl Assembler {
    /// Leaves the address in r12 too, as a C function expects.
    fn load_count_register(&mut self, to: Destination) {
        match to {
            Destination::Label(label) => self.copy(W64, ADDRESS, label),
            Destination::Symbol(symbol) => self.copy(W64, ADDRESS, symbol),
            Destination::Reg(register) => self.copy(W64, ADDRESS, register),
            Destination::Mem(mem) => self.copy(W64, ADDRESS, mem),
        }
        self.mtctr(ADDRESS);
    }
}

impl MacroAssembler for Assembler {
    type Branch = Jump;

    const ISA: Isa = Isa::Ppc64le;
    const THREAD: Reg = Reg(30);
    const FRAME: Reg = Reg(31);
    const STACK: Reg = Reg(1);
    const RESULT: Reg = Reg(29);
    const SCRATCH: Reg = Reg(11);
    const ARGUMENTS: &[Reg] = registers!(Reg: 3 4 5 6 7 8 9 10);
    const GENERAL: &[Reg] = registers!(Reg: 29 3 4 5 6 7 8 9 10 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28);
    const PRESERVED: &[Reg] = registers!(Reg: 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
    const C_RESULT: Reg = Reg(3);
    const C_LINKAGE: i32 = C_LINKAGE as i32;
    const FLOAT_RESULT: FReg = FReg(1);
    const FLOAT_ARGUMENTS: &[FReg] = registers!(FReg: 1 2 3 4 5 6 7 8);
    const FLOAT_SCRATCH: FReg = FReg(0);
    const FLOATING: &[FReg] =
        registers!(FReg: 1 2 3 4 5 6 7 8 9 10 11 12 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    const FLOAT_PRESERVED: &[FReg] = registers!(FReg: 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    const FREE_FENCES: &[Fence] = &[Fence::AfterVolatileStore];

    fn new(target: Target) -> Self {
        let Target::Ppc64le { generation } = target else { panic!("{target:?} is not POWER") };
        Self { buffer: Buffer::default(), generation }
    }

    #[inline]
    fn buffer(&mut self) -> &mut Buffer<Jump> {
        &mut self.buffer
    }

    fn finish(self) -> Assembled {
        self.buffer.finish()
    }

    fn copy(&mut self, width: Width, dst: Reg, src: impl Into<Operand>) {
        match src.into() {
            Operand::Reg(src) if src == dst => {}
            Operand::Reg(src) => self.mr(dst, src),
            Operand::Imm(value) => self.constant(dst, value.into()),
            Operand::Address(anchor) => self.load_address(dst, Mem::absolute(anchor, 0)),
            Operand::Mem(mem) => self.load(width.into(), dst, mem),
        }
    }

    fn constant(&mut self, dst: Reg, value: i64) {
        self.materialize(dst, value);
    }

    fn load_address(&mut self, dst: Reg, mem: Mem) {
        self.compute_address(dst, mem);
    }

    fn load(&mut self, size: Size, dst: Reg, mem: Mem) {
        self.access(Forms::load(size), dst, mem);
        if size == Size::I8 {
            self.extsb(dst, dst);
        }
    }

    fn load_big_endian(&mut self, size: Size, dst: Reg, mem: Mem) {
        let (base, index) = self.index_pair(mem);
        if size == Size::I32 {
            self.lwbrx(dst, base, index)
        } else {
            self.lhbrx(dst, base, index)
        }
        if size != Size::U16 {
            self.extend(size, dst, dst);
        }
    }

    fn store(&mut self, size: Size, mem: Mem, src: impl Into<Operand>) {
        let src = match src.into() {
            Operand::Mem(src) => {
                self.load(size, VALUE, src);
                VALUE
            }
            src => self.in_register(W64, src, VALUE),
        };
        self.access(Forms::store(size), src, mem);
    }

    fn extend(&mut self, size: Size, dst: Reg, src: Reg) {
        match size {
            Size::I8 => self.extsb(dst, src),
            Size::I16 => self.extsh(dst, src),
            Size::I32 => self.extsw(dst, src),
            Size::U8 => self.rldicl(dst, src, 0, 56),
            Size::U16 => self.rldicl(dst, src, 0, 48),
            Size::U32 => self.rldicl(dst, src, 0, 32),
            Size::U64 => self.copy(W64, dst, src),
        }
    }

    fn add_to_memory(&mut self, width: Width, mem: Mem, amount: i32) {
        self.load(width.into(), VALUE, mem);
        self.binary(BinaryOp::Add, width, VALUE, VALUE, amount);
        self.store(width.into(), mem, VALUE);
    }

    fn fence(&mut self, fence: Fence) {
        match fence {
            Fence::Acquire | Fence::Release | Fence::StoreStore | Fence::AfterAllocation => self.lwsync(),
            Fence::Full | Fence::BeforeVolatileLoad | Fence::BeforeVolatileStore => self.sync(),
            Fence::AfterVolatileStore => {}
        }
    }

    fn compare_and_set(
        &mut self,
        width: Width,
        mem: Mem,
        expected: impl Into<Operand>,
        new: Reg,
        order: Order,
        failed: Label,
    ) {
        let stored = self.compare_and_exchange(width, mem, expected.into(), new, SPARE, order);
        self.bc(stored.negated(), failed);
    }

    fn binary(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, rhs: impl Into<Operand>) {
        let rhs = rhs.into();
        if !matches!(rhs, Operand::Imm(value) if self.binary_constant(op, width, dst, lhs, value)) {
            let rhs = self.in_register(width, rhs, SPARE);
            self.binary_registers(op, width, dst, lhs, rhs);
        }
    }

    fn negate(&mut self, _: Width, dst: Reg, src: Reg) {
        self.neg(dst, src);
    }

    fn compare_longs(&mut self, dst: Reg, lhs: Reg, rhs: impl Into<Operand>) {
        self.compare(Cond::Lt, W64, lhs.into(), rhs.into());
        if self.generation >= 9 { self.setb(dst, Cr::RECORD) } else { self.three_way(dst, 1) }
    }

    fn float_copy(&mut self, width: Width, dst: FReg, src: impl Into<FloatOperand>) {
        match src.into() {
            FloatOperand::Reg(src) if src == dst => {}
            FloatOperand::Reg(src) => self.fmr(dst, src),
            FloatOperand::Mem(mem) => self.access(Forms::float_load(width), dst, mem),
        }
    }

    fn float_constant(&mut self, width: Width, dst: FReg, bits: u64) {
        let single = f32::from_bits(bits as u32);
        if bits == 0 {
            self.xxlxor(dst, dst, dst);
        } else if width == W32 && !single.is_nan() {
            self.float_constant(W64, dst, f64::from(single).to_bits());
        } else {
            self.constant(VALUE, bits as i64);
            self.float_from_bits(width, dst, VALUE);
        }
    }

    fn float_store(&mut self, width: Width, mem: Mem, src: FReg) {
        self.access(Forms::float_store(width), src, mem);
    }

    fn float_from_bits(&mut self, width: Width, dst: FReg, src: Reg) {
        if width == W64 {
            return self.mtvsrd(dst, src);
        }
        self.sldi(SPARE, src, 32);
        self.mtvsrd(dst, SPARE);
        self.xscvspdpn(dst, dst);
    }

    fn float_to_bits(&mut self, width: Width, dst: Reg, src: FReg) {
        if width == W64 {
            return self.mfvsrd(dst, src);
        }
        self.xscvdpspn(FLOAT_VALUE, src);
        self.mfvsrd(dst, FLOAT_VALUE);
        self.srdi(dst, dst, 32);
    }

    fn float_binary(
        &mut self,
        op: FloatOp,
        width: Width,
        dst: FReg,
        lhs: FReg,
        rhs: impl Into<FloatOperand>,
    ) {
        let rhs = rhs.into();
        let register = if let FloatOperand::Reg(register) = rhs { register } else { FLOAT_VALUE };
        self.float_copy(width, register, rhs);
        let [single, double] = match op {
            FloatOp::Add => [Self::fadds, Self::fadd],
            FloatOp::Sub => [Self::fsubs, Self::fsub],
            FloatOp::Mul => [Self::fmuls, Self::fmul],
            FloatOp::Div => [Self::fdivs, Self::fdiv],
        };
        (if width == W32 { single } else { double })(self, dst, lhs, register);
    }

    fn float_negate(&mut self, _: Width, dst: FReg, src: FReg) {
        self.fneg(dst, src);
    }

    fn square_root(&mut self, dst: FReg, src: FReg) {
        self.fsqrt(dst, src);
    }

    fn float_resize(&mut self, to: Width, dst: FReg, src: FReg) {
        if to == W32 { self.frsp(dst, src) } else { self.float_copy(W64, dst, src) }
    }

    fn int_to_float(&mut self, from: Width, to: Width, dst: FReg, src: Reg) {
        if from == W32 {
            self.mtvsrwa(dst, src)
        } else {
            self.mtvsrd(dst, src)
        }
        if to == W32 { self.fcfids(dst, dst) } else { self.fcfid(dst, dst) }
    }

    fn float_to_int(&mut self, _: Width, to: Width, dst: Reg, src: FReg) {
        // The conversions saturate, but give the least value for NaN.
        self.fcmpu(Cr::RECORD, src, src);
        if to == W32 {
            self.fctiwz(FLOAT_VALUE, src)
        } else {
            self.fctidz(FLOAT_VALUE, src)
        }
        self.mfvsrd(dst, FLOAT_VALUE);
        self.isel(dst, ZERO, dst, Cr::RECORD.unordered());
    }

    fn compare_floats(&mut self, _: Width, unordered: Unordered, dst: Reg, lhs: FReg, rhs: FReg) {
        self.fcmpu(Cr::RECORD, lhs, rhs);
        if self.generation < 9 {
            return self.three_way(dst, if unordered == Unordered::Less { -1 } else { 1 });
        }
        let bit = if unordered == Unordered::Less { Cr::RECORD.less() } else { Cr::RECORD.greater() };
        self.cror(bit, bit, Cr::RECORD.unordered());
        self.setb(dst, Cr::RECORD);
    }

    fn branch(
        &mut self,
        cond: Cond,
        width: Width,
        lhs: impl Into<Operand>,
        rhs: impl Into<Operand>,
        to: Label,
    ) {
        let cc = self.compare(cond, width, lhs.into(), rhs.into());
        self.bc(cc, to);
    }

    fn branch_bits(
        &mut self,
        cond: Cond,
        width: Width,
        value: impl Into<Operand>,
        mask: impl Into<Operand>,
        to: Label,
    ) {
        let cc = self.test_bits(cond, width, value.into(), mask.into());
        self.bc(cc, to);
    }

    fn branch_float(&mut self, cond: Cond, if_unordered: bool, _: Width, lhs: FReg, rhs: FReg, to: Label) {
        let cc = self.compare_float(cond, if_unordered, lhs, rhs);
        self.bc(cc, to);
    }

    fn count_down(&mut self, mem: Mem, negative: Label) {
        self.add_to_memory(W32, mem, -1);
        self.branch(Cond::Lt, W32, VALUE, 0, negative);
    }

    fn jump(&mut self, to: impl Into<Destination>) {
        match to.into() {
            Destination::Label(label) => self.b(label),
            to => {
                self.load_count_register(to);
                self.bctr();
            }
        }
    }

    fn call(&mut self, to: impl Into<Destination>) {
        match to.into() {
            Destination::Label(label) => self.bl(label),
            to => {
                self.load_count_register(to);
                self.bctrl();
            }
        }
    }

    fn call_c(&mut self, to: impl Into<Destination>) {
        self.load_count_register(to.into());
        self.stdu(Self::STACK, -C_LINKAGE, Self::STACK);
        self.bctrl();
        self.addi(Self::STACK, Self::STACK, C_LINKAGE);
    }

    fn ret(&mut self) {
        self.blr();
    }

    fn enter_frame(&mut self) {
        self.mflr(SPARE);
        self.stdu(Self::FRAME, -16, Self::STACK);
        self.std(SPARE, abi::frame::RETURN_ADDRESS as i16, Self::STACK);
        self.mr(Self::FRAME, Self::STACK);
    }

    fn leave_frame(&mut self) {
        self.ld(SPARE, abi::frame::RETURN_ADDRESS as i16, Self::FRAME);
        self.addi(Self::STACK, Self::FRAME, 16);
        self.mtlr(SPARE);
        // The ABI keeps signal handlers away from the 288 bytes below the stack pointer.
        self.ld(Self::FRAME, abi::frame::CALLER_FRAME as i16, Self::FRAME);
    }

    fn set_return_address(&mut self, address: Reg) {
        self.mtlr(address);
    }

    fn trap(&mut self) {
        self.tw(TRAP_ALWAYS, ZERO, ZERO);
    }
}
