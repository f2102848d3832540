//! The macro-assembler's operations on x86-64.

use abi::{Isa, Target};

use super::*;
use crate::Width::{W32, W64};
use crate::{
    Assembled, BinaryOp, Cond, Destination, Fence, FloatOp, FloatOperand, Label, MacroAssembler, Mem,
    Operand, Order, Size, Unordered, Width,
};

const fn float_registers<const N: usize>() -> [FReg; N] {
    let mut registers = [FReg(0); N];
    let mut number = 0;
    while number < N {
        registers[number] = FReg(number as u8);
        number += 1;
    }
    registers
}

impl Assembler {
    /// Java's division of `rax`: the quotient goes to `rax` or the remainder to `rdx`, and the other is
    /// lost. `divisor` is neither of them, and not zero.
    pub fn divide_rax(&mut self, width: Width, divisor: Reg, is_remainder: bool) {
        // `idiv` would trap on the overflow of the least value divided by -1.
        let (general, done) = (self.label(), self.label());
        self.branch(Cond::Ne, width, divisor, -1, general);
        if is_remainder {
            self.constant(RDX, 0)
        } else {
            self.unary(Unary::Neg, width, RAX)
        }
        self.jmp(done);
        self.bind(general);
        self.cdq(width);
        self.unary(Unary::Idiv, width, divisor);
        self.bind(done);
    }

    fn divide(&mut self, width: Width, dst: Reg, lhs: Reg, rhs: Operand, is_remainder: bool) {
        let saved = [RAX, RDX].into_iter().filter(|&register| register != dst);
        self.copy(width, R11, rhs);
        saved.clone().for_each(|register| self.push(register));
        self.copy(width, RAX, lhs);
        self.divide_rax(width, R11, is_remainder);
        self.copy(width, dst, if is_remainder { RDX } else { RAX });
        saved.rev().for_each(|register| self.pop(register));
    }

    fn shift(&mut self, op: Shift, width: Width, dst: Reg, lhs: Reg, count: Operand) {
        match count {
            Operand::Imm(count @ 1..=3) if op == Shift::Shl && dst != lhs => {
                self.lea(width, dst, Mem::scaled(lhs, count as u32, 0));
            }
            Operand::Imm(count) => {
                self.copy(width, dst, lhs);
                self.shift_imm(op, width, dst, count);
            }
            Operand::Reg(count) if self.level.has_v3() => self.shiftx(op, width, dst, lhs, count),
            _ if self.level.has_v3() => {
                self.mov(W32, R11, count);
                self.shiftx(op, width, dst, lhs, R11);
            }
            _ => {
                self.mov(W32, R11, count);
                self.copy(width, dst, lhs);
                self.xchg(Size::U64, R11, RCX);
                self.shift_cl(op, width, if dst == RCX { R11 } else { dst });
                self.mov(W64, RCX, R11);
            }
        }
    }

    /// An operation that x86 has only in the form `dst op= rhs`.
    fn two_address(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, mut rhs: Operand) {
        if dst != lhs && rhs.uses(dst) {
            if op == BinaryOp::Sub {
                self.mov(width, R11, rhs);
                self.mov(width, dst, lhs);
                rhs = R11.into();
            } else {
                self.copy(width, dst, rhs);
                rhs = lhs.into();
            }
        } else {
            self.copy(width, dst, lhs);
        }
        match op {
            BinaryOp::Add => self.alu(Alu::Add, width, dst, rhs),
            BinaryOp::Sub => self.alu(Alu::Sub, width, dst, rhs),
            BinaryOp::And => self.alu(Alu::And, width, dst, rhs),
            BinaryOp::Or => self.alu(Alu::Or, width, dst, rhs),
            BinaryOp::Xor => self.alu(Alu::Xor, width, dst, rhs),
            _ => self.imul(width, dst, rhs.rm()),
        }
    }

    fn binary_operands(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, rhs: Operand) {
        match (op, rhs) {
            (BinaryOp::Add, Operand::Imm(amount)) if dst != lhs => self.lea(width, dst, Mem::at(lhs, amount)),
            (BinaryOp::Add, Operand::Reg(rhs)) if dst != lhs && dst != rhs => {
                self.lea(width, dst, Mem::at(lhs, 0).indexed(rhs, 0));
            }
            (BinaryOp::Mul, Operand::Imm(factor)) => self.imul_imm(width, dst, lhs, factor),
            (BinaryOp::Div | BinaryOp::Rem, _) => self.divide(width, dst, lhs, rhs, op == BinaryOp::Rem),
            (BinaryOp::Shl, _) => self.shift(Shift::Shl, width, dst, lhs, rhs),
            (BinaryOp::Shr, _) => self.shift(Shift::Sar, width, dst, lhs, rhs),
            (BinaryOp::Ushr, _) => self.shift(Shift::Shr, width, dst, lhs, rhs),
            _ => self.two_address(op, width, dst, lhs, rhs),
        }
    }

    /// Sets `dst` to 1 if `above` holds, to -1 if `below` does, else to 0.
    fn three_way(&mut self, dst: Reg, above: Cc, below: Cc) {
        self.setcc(above, dst);
        self.setcc(below, R11);
        self.alu(Alu::Sub, W32, dst, R11);
        self.movx(Size::I8, dst, dst);
    }

    /// `call` or `jmp`, by the opcode of the direct form and the extension of the indirect one.
    fn transfer(&mut self, direct: u8, indirect: u8, to: Destination) {
        let anchor = match to {
            Destination::Label(label) => label.into(),
            Destination::Symbol(symbol) => symbol.into(),
            Destination::Reg(register) => return self.op(Encoding::new(0xff), indirect, &register.into()),
            Destination::Mem(mem) => return self.op(Encoding::new(0xff), indirect, &mem.into()),
        };
        self.buffer.byte(direct);
        self.relative(anchor, 0);
    }
}

impl MacroAssembler for Assembler {
    type Branch = Jump;

    const ISA: Isa = Isa::X64;
    const THREAD: Reg = R15;
    const FRAME: Reg = RBP;
    const STACK: Reg = RSP;
    const RESULT: Reg = RAX;
    const SCRATCH: Reg = R11;
    const ARGUMENTS: &[Reg] = &[RDI, RSI, RDX, RCX, R8, R9];
    const GENERAL: &[Reg] = &[RAX, RDI, RSI, RDX, RCX, RBX, R8, R9, R10, R12, R13, R14];
    const PRESERVED: &[Reg] = &[RBX, R14, R13, R12];
    const C_RESULT: Reg = RAX;
    const FLOAT_RESULT: FReg = FReg(0);
    const FLOAT_ARGUMENTS: &[FReg] = &float_registers::<8>();
    const FLOAT_SCRATCH: FReg = XMM15;
    const FLOATING: &[FReg] = &float_registers::<15>();
    const FLOAT_PRESERVED: &[FReg] = &[];
    const FREE_FENCES: &[Fence] = &[
        Fence::Acquire,
        Fence::Release,
        Fence::StoreStore,
        Fence::AfterAllocation,
        Fence::BeforeVolatileLoad,
        Fence::BeforeVolatileStore,
    ];

    fn new(target: Target) -> Self {
        let Target::X64(level) = target else { panic!("{target:?} is not x86-64") };
        Self { buffer: Buffer::default(), level }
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
            Operand::Imm(0) => self.constant(dst, 0),
            src => self.mov(width, dst, src),
        }
    }

    fn constant(&mut self, dst: Reg, value: i64) {
        if value == 0 { self.alu(Alu::Xor, W32, dst, dst) } else { self.mov_imm(dst, value) }
    }

    fn load_address(&mut self, dst: Reg, mem: Mem) {
        self.lea(W64, dst, mem);
    }

    fn load(&mut self, size: Size, dst: Reg, mem: Mem) {
        self.movx(size, dst, mem);
    }

    fn load_big_endian(&mut self, size: Size, dst: Reg, mem: Mem) {
        let is_word = size == Size::I32;
        self.movx(if is_word { Size::U32 } else { Size::U16 }, dst, mem);
        if is_word {
            self.bswap(W32, dst);
        } else {
            self.op(Encoding::new(0xc1).prefix(0x66).immediate(1), Shift::Rol as u8, &dst.into());
            self.buffer.byte(8);
        }
        if size != Size::U16 {
            self.movx(size, dst, dst);
        }
    }

    fn store(&mut self, size: Size, mem: Mem, src: impl Into<Operand>) {
        match src.into() {
            Operand::Mem(src) => {
                self.movx(size, R11, src);
                self.mov_to(size, mem, R11.into());
            }
            src => self.mov_to(size, mem, src),
        }
    }

    fn extend(&mut self, size: Size, dst: Reg, src: Reg) {
        self.movx(size, dst, src);
    }

    fn add_to_memory(&mut self, width: Width, mem: Mem, amount: i32) {
        if amount == 1 { self.inc(width, mem) } else { self.alu(Alu::Add, width, mem, amount) }
    }

    fn prefetch_for_zeroing(&mut self, mem: Mem) {
        self.prefetchw(mem);
    }

    fn fence(&mut self, fence: Fence) {
        if !Self::FREE_FENCES.contains(&fence) {
            // Faster than `mfence`. Nothing lives below the stack pointer, so nothing waits for the word.
            self.locked().alu(Alu::Add, W32, Mem::at(RSP, -64), 0);
        }
    }

    fn compare_and_set(
        &mut self,
        width: Width,
        mem: Mem,
        expected: impl Into<Operand>,
        new: Reg,
        _: Order,
        failed: Label,
    ) {
        let moved = |register| if register == RAX { R11 } else { register };
        let mem = Mem {
            base: mem.base.map(moved),
            index: mem.index.map(|(index, shift)| (moved(index), shift)),
            ..mem
        };
        self.mov(W64, R11, RAX);
        self.copy(width, RAX, expected);
        self.locked().cmpxchg(width.into(), mem, moved(new));
        self.mov(W64, RAX, R11);
        self.jcc(Cc::Ne, failed);
    }

    #[inline]
    fn binary(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, rhs: impl Into<Operand>) {
        self.binary_operands(op, width, dst, lhs, rhs.into());
    }

    fn negate(&mut self, width: Width, dst: Reg, src: Reg) {
        self.copy(width, dst, src);
        self.unary(Unary::Neg, width, dst);
    }

    fn compare_longs(&mut self, dst: Reg, lhs: Reg, rhs: impl Into<Operand>) {
        self.cmp(W64, lhs, rhs);
        self.three_way(dst, Cc::G, Cc::L);
    }

    fn float_copy(&mut self, width: Width, dst: FReg, src: impl Into<FloatOperand>) {
        match src.into() {
            FloatOperand::Reg(src) if src == dst => {}
            FloatOperand::Reg(src) => self.movaps(dst, src),
            FloatOperand::Mem(mem) => self.movs(width, dst, mem),
        }
    }

    fn float_constant(&mut self, width: Width, dst: FReg, bits: u64) {
        if bits == 0 {
            self.sse(Sse::Xor, width, dst, dst, dst);
        } else {
            self.mov_imm(R11, bits as i64);
            self.movd(width, dst, R11);
        }
    }

    fn float_store(&mut self, width: Width, mem: Mem, src: FReg) {
        self.movs_to(width, mem, src);
    }

    fn float_from_bits(&mut self, width: Width, dst: FReg, src: Reg) {
        self.movd(width, dst, src);
    }

    fn float_to_bits(&mut self, width: Width, dst: Reg, src: FReg) {
        self.movd_to(width, dst, src);
    }

    fn float_binary(
        &mut self,
        op: FloatOp,
        width: Width,
        dst: FReg,
        lhs: FReg,
        rhs: impl Into<FloatOperand>,
    ) {
        let op = match op {
            FloatOp::Add => Sse::Add,
            FloatOp::Sub => Sse::Sub,
            FloatOp::Mul => Sse::Mul,
            FloatOp::Div => Sse::Div,
        };
        self.sse(op, width, dst, lhs, rhs.into());
    }

    fn float_negate(&mut self, width: Width, dst: FReg, src: FReg) {
        self.pcmpeqd(XMM15);
        self.shift_lanes(true, width, XMM15, width.bits() as u8 - 1);
        self.sse(Sse::Xor, width, dst, src, XMM15);
    }

    fn square_root(&mut self, dst: FReg, src: FReg) {
        self.sqrts(W64, dst, src);
    }

    fn float_resize(&mut self, to: Width, dst: FReg, src: FReg) {
        self.cvts2s(if to == W32 { W64 } else { W32 }, dst, src);
    }

    fn int_to_float(&mut self, from: Width, to: Width, dst: FReg, src: Reg) {
        // The conversion keeps the upper lanes, and would wait for whatever last wrote them.
        self.float_constant(to, dst, 0);
        self.cvtsi2s(from, to, dst, src);
    }

    fn float_to_int(&mut self, from: Width, to: Width, dst: Reg, src: FReg) {
        // NaN and all that is out of range give the least value, the only one from which taking 1 overflows.
        let done = self.label();
        self.cvtts2si(from, to, dst, src);
        self.alu(Alu::Cmp, to, dst, 1);
        self.jcc(Cc::No, done);
        self.float_constant(from, XMM15, 0);
        self.ucomis(from, XMM15, src);
        self.jcc(Cc::A, done);
        self.unary(Unary::Not, to, dst);
        self.jcc(Cc::Np, done);
        self.constant(dst, 0);
        self.bind(done);
    }

    fn compare_floats(&mut self, width: Width, unordered: Unordered, dst: Reg, lhs: FReg, rhs: FReg) {
        // Unordered operands count as below.
        if unordered == Unordered::Less {
            self.ucomis(width, lhs, rhs);
            self.three_way(dst, Cc::A, Cc::B);
        } else {
            self.ucomis(width, rhs, lhs);
            self.three_way(dst, Cc::B, Cc::A);
        }
    }

    fn branch(
        &mut self,
        cond: Cond,
        width: Width,
        lhs: impl Into<Operand>,
        rhs: impl Into<Operand>,
        to: Label,
    ) {
        self.cmp(width, lhs.into(), rhs.into());
        self.jcc(cond.into(), to);
    }

    fn branch_bits(
        &mut self,
        cond: Cond,
        width: Width,
        value: impl Into<Operand>,
        mask: impl Into<Operand>,
        to: Label,
    ) {
        self.test(width, value.into().rm(), mask.into());
        self.jcc(cond.into(), to);
    }

    fn branch_float(
        &mut self,
        cond: Cond,
        if_unordered: bool,
        width: Width,
        lhs: FReg,
        rhs: FReg,
        to: Label,
    ) {
        // Unordered operands count as both below and equal, so choose the order that needs no second jump.
        let is_swapped = matches!(cond, Cond::Lt | Cond::Le) != if_unordered;
        let (cond, lhs, rhs) = if is_swapped { (cond.swapped(), rhs, lhs) } else { (cond, lhs, rhs) };
        self.ucomis(width, lhs, rhs);
        match cond {
            Cond::Eq if !if_unordered => {
                let unordered = self.label();
                self.jcc(Cc::P, unordered);
                self.jcc(Cc::E, to);
                self.bind(unordered);
            }
            Cond::Ne if if_unordered => {
                self.jcc(Cc::P, to);
                self.jcc(Cc::Ne, to);
            }
            Cond::Lt => self.jcc(Cc::B, to),
            Cond::Le => self.jcc(Cc::Be, to),
            Cond::Gt => self.jcc(Cc::A, to),
            Cond::Ge => self.jcc(Cc::Ae, to),
            _ => self.jcc(cond.into(), to),
        }
    }

    fn count_down(&mut self, mem: Mem, negative: Label) {
        self.dec(W32, mem);
        self.jcc(Cc::S, negative);
    }

    fn jump(&mut self, to: impl Into<Destination>) {
        match to.into() {
            Destination::Label(label) => self.jmp(label),
            to => self.transfer(0xe9, 4, to),
        }
    }

    fn call(&mut self, to: impl Into<Destination>) {
        self.transfer(0xe8, 2, to.into());
    }

    fn call_c(&mut self, to: impl Into<Destination>) {
        self.call(to);
    }

    fn ret(&mut self) {
        self.buffer.byte(0xc3);
    }

    fn enter_frame(&mut self) {
        self.push(RBP);
        self.mov(W64, RBP, RSP);
    }

    fn leave_frame(&mut self) {
        self.buffer.byte(0xc9);
    }

    fn set_return_address(&mut self, address: Reg) {
        self.push(address);
    }

    fn trap(&mut self) {
        self.buffer.bytes(&[0x0f, 0x0b]);
    }
}
