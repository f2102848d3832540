//! Instruction selection for POWER.

use ir::{Atomic, Binary, Op, Unary};
use masm::Width::{W32, W64};
use masm::ppc64::{Assembler, Cc, SPARE, VALUE};
use masm::{AnyReg, BinaryOp, FReg, Label, Operand, Order, Reg, Size, Width};

use super::{Isa, width};
use crate::emit::Test;
use crate::lower::{Address, Lowering};
use crate::regalloc::{self, Type, Value};

type Selection<'a> = Lowering<'a, Assembler>;

impl Isa for Assembler {
    const FOLDS_MEMORY: bool = false;
    const CLEARS_UPPER_HALF: bool = false;
    const LOOP_ALIGNMENT: u32 = 32;

    fn improve(l: &mut Selection, node: ir::Value) -> Option<Value> {
        let (Op::Binary(binary), &[a, b]) = (l.graph[node].op, l.graph.inputs(node)) else { return None };
        let ty = Type::from(l.graph.kind(node));
        match binary {
            Binary::And => [(a, b), (b, a)].into_iter().find_map(|(a, b)| mask(l, ty, a, b)),
            Binary::Sub if !l.graph.kind(node).is_floating() => {
                let minuend = i16::try_from(l.immediate(a)?).ok()?;
                let (src, dst) = (l.read(b), l.write(ty));
                l.emit(move |e| e.masm.subfic(e.reg(dst), e.reg(src), minuend));
                Some(dst.value)
            }
            _ => None,
        }
    }

    fn multiply_high(l: &mut Selection, lhs: Value, rhs: Value) -> Value {
        let [lhs, rhs] = [lhs, rhs].map(|value| l.operand(regalloc::Operand::read(value)));
        let dst = l.write(Type::Long);
        l.emit(move |e| e.masm.mulhd(e.reg(dst), e.reg(lhs), e.reg(rhs)));
        dst.value
    }

    fn divide(l: &mut Selection, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        l.compute(op, l.ty(lhs), lhs, rhs)
    }

    /// A24: a reservation loop. It is one instruction to the allocator, so no spill can fall inside it (A26).
    fn atomic(
        l: &mut Selection,
        atomic: Atomic,
        order: Order,
        address: Address<Value>,
        inputs: &[Value],
    ) -> Value {
        let ty = l.ty(inputs[0]);
        let address = l.read_address(address);
        let first = l.operand(regalloc::Operand::read(inputs[0]));
        let Some(&new) = inputs.get(1) else {
            let old = l.write_early(ty);
            l.emit(move |e| {
                let (mem, old, operand) = (e.mem(address), e.reg(old), e.reg(first));
                e.masm.update_atomically(width(ty), mem, old, order, |masm, _| {
                    if atomic == Atomic::GetAndSet {
                        return operand;
                    }
                    masm.add(SPARE, old, operand);
                    SPARE
                });
            });
            return old.value;
        };
        let (new, wants_witness) =
            (l.operand(regalloc::Operand::read(new)), atomic == Atomic::CompareAndExchange);
        let dst = if wants_witness { l.write_early(ty) } else { l.write(Type::Int) };
        l.emit(move |e| {
            let (mem, expected, new, dst) = (e.mem(address), e.reg(first), e.reg(new), e.reg(dst));
            let witness = if wants_witness { dst } else { SPARE };
            let stored = e.masm.compare_and_exchange(width(ty), mem, expected.into(), new, witness, order);
            if !wants_witness {
                e.masm.set_if(stored, dst);
            }
        });
        dst.value
    }

    fn rotate_left(&mut self, width: Width, dst: Reg, src: Reg, count: Operand) {
        match (count, width) {
            (Operand::Imm(count), W32) => self.rlwinm(dst, src, count as u8 % 32, 0, 31),
            (Operand::Imm(count), W64) => self.rldicl(dst, src, count as u8 % 64, 0),
            _ => {
                let count = self.in_register(W32, count, SPARE);
                if width == W32 { self.rlwnm(dst, src, count, 0, 31) } else { self.rotld(dst, src, count) }
            }
        }
    }

    fn unary_operation(&mut self, op: Unary, width: Width, dst: AnyReg, src: AnyReg) {
        match (dst, src) {
            (AnyReg::General(dst), AnyReg::General(src)) => bit_operation(self, op, width, dst, src),
            (AnyReg::Floating(dst), AnyReg::Floating(src)) => match op {
                Unary::Abs => self.fabs(dst, src),
                Unary::Sqrt if width == W32 => self.fsqrts(dst, src),
                Unary::Sqrt => self.fsqrt(dst, src),
                Unary::Floor => self.frim(dst, src),
                Unary::Ceil => self.frip(dst, src),
                // `frin` would round a tie away from zero.
                _ => self.xsrdpic(dst, src),
            },
            _ => unreachable!("{op:?} keeps its register class"),
        }
    }

    fn fused_multiply_add(&mut self, width: Width, dst: FReg, lhs: FReg, rhs: FReg, addend: FReg) {
        if width == W32 { self.fmadds(dst, lhs, rhs, addend) } else { self.fmadd(dst, lhs, rhs, addend) }
    }

    fn set_if(&mut self, test: Test, dst: Reg) {
        match set_condition(self, test) {
            Some(cc) => Self::set_if(self, cc, dst),
            None => test.choose(self, W32, dst, 1.into(), 0.into()),
        }
    }

    fn select(&mut self, test: Test, width: Width, dst: Reg, if_true: Reg, if_false: Reg) {
        match set_condition(self, test) {
            Some(cc) => Self::select(self, cc, dst, if_true, if_false),
            None => test.choose(self, width, dst, if_true.into(), if_false.into()),
        }
    }

    fn trap_if(&mut self, test: Test) -> Option<Label> {
        let Test::Integer { cond, width: W32, lhs, rhs } = test else { return None };
        Some(Self::trap_if(self, cond, lhs, rhs))
    }

    /// These two no-ops lower the hardware thread's priority, and restore it.
    fn spin_wait(&mut self) {
        [Reg(1), Reg(2)].into_iter().for_each(|hint| self.mr(hint, hint));
    }
}

/// Emits the test if one bit of the condition register can tell its outcome.
fn set_condition(masm: &mut Assembler, test: Test) -> Option<Cc> {
    match test {
        Test::Integer { cond, width, lhs, rhs } => Some(masm.compare(cond, width, lhs, rhs)),
        Test::Bits { cond, width, value, mask } => Some(masm.test_bits(cond, width, value, mask)),
        Test::Float { cond, if_unordered, lhs, rhs, .. } => {
            Some(masm.compare_float(cond, if_unordered, lhs, rhs))
        }
        Test::Subtype { .. } => None,
    }
}

fn bit_operation(masm: &mut Assembler, op: Unary, width: Width, dst: Reg, src: Reg) {
    match (op, width) {
        (Unary::BitCount, W32) => masm.popcntw(dst, src),
        (Unary::BitCount, W64) => masm.popcntd(dst, src),
        (Unary::LeadingZeros, W32) => masm.cntlzw(dst, src),
        (Unary::LeadingZeros, W64) => masm.cntlzd(dst, src),
        (Unary::TrailingZeros, W32) if masm.generation >= 9 => masm.cnttzw(dst, src),
        (Unary::TrailingZeros, W64) if masm.generation >= 9 => masm.cnttzd(dst, src),
        (Unary::TrailingZeros, _) => {
            masm.addi(SPARE, src, -1);
            masm.andc(SPARE, SPARE, src);
            bit_operation(masm, Unary::BitCount, width, dst, SPARE);
        }
        (_, W32) if masm.generation >= 10 => masm.brw(dst, src),
        (_, W64) if masm.generation >= 10 => masm.brd(dst, src),
        (_, W32) => {
            reverse_word(masm, SPARE, src);
            masm.mr(dst, SPARE);
        }
        (_, W64) => {
            masm.srdi(VALUE, src, 32);
            reverse_word(masm, SPARE, src);
            reverse_word(masm, dst, VALUE);
            masm.rldimi(dst, SPARE, 32, 0);
        }
    }
}

/// `dst` is not `src`.
fn reverse_word(masm: &mut Assembler, dst: Reg, src: Reg) {
    masm.rlwinm(dst, src, 8, 0, 31);
    masm.rlwimi(dst, src, 24, 0, 7);
    masm.rlwimi(dst, src, 24, 16, 23);
}

/// `a & !x`, and a run of ones taken from `a` or from a shift of it, as one instruction.
fn mask(l: &mut Selection, ty: Type, a: ir::Value, b: ir::Value) -> Option<Value> {
    if let Some((Binary::Xor, inverted, ones)) = l.deferred_binary(b)
        && l.immediate(ones) == Some(-1)
    {
        let (other, inverted, dst) = (l.read(a), l.read(inverted), l.write(ty));
        l.emit(move |e| e.masm.andc(e.reg(dst), e.reg(other), e.reg(inverted)));
        return Some(dst.value);
    }
    let bits = width(ty).bits() as u32;
    let all = u64::MAX >> (64 - bits);
    let mask = l.graph.integer(b)? as u64 & all;
    let shift =
        l.deferred_binary(a).and_then(|(op, x, count)| Some((op, x, l.immediate(count)? as u32 % bits)));
    let (src, rotation, mask) = match shift {
        Some((Binary::Shl, x, count)) => (x, count, mask & all << count),
        Some((Binary::Ushr, x, count)) => (x, (bits - count) % bits, mask & all >> count),
        Some((Binary::Shr, x, count)) if mask <= all >> count => (x, (bits - count) % bits, mask),
        _ if mask == 0xff => return Some(l.extend_node(Size::U8, ty, a)),
        _ if mask == 0xffff => return Some(l.extend_node(Size::U16, ty, a)),
        _ if mask == 0xffff_ffff => return Some(l.extend_node(Size::U32, ty, a)),
        _ => (a, 0, mask),
    };
    let (above, below) = (mask.leading_zeros(), mask.trailing_zeros());
    let is_run = above + mask.count_ones() + below == 64;
    // A doubleword's run must reach one of its ends, or start where the rotation does.
    if !is_run || (bits == 64 && above != 0 && below != 0 && below != rotation) {
        return None;
    }
    let (src, dst, [rotation, above, below]) =
        (l.read(src), l.write(ty), [rotation, above, below].map(|it| it as u8));
    l.emit(move |e| match (e.reg(dst), e.reg(src)) {
        (dst, src) if bits == 32 => e.masm.rlwinm(dst, src, rotation, above - 32, 31 - below),
        (dst, src) if below == 0 => e.masm.rldicl(dst, src, rotation, above),
        (dst, src) if above == 0 => e.masm.rldicr(dst, src, rotation, 63 - below),
        (dst, src) => e.masm.rldic(dst, src, rotation, above),
    });
    Some(dst.value)
}
