//! Instruction selection for POWER.

mod arithmetic;
mod memory;
mod rotations;
mod vsx;

use ir::{Atomic, Binary, Op, Unary};
use masm::Width::{W32, W64};
use masm::ppc64::{Assembler, Cc, Cr, SPARE, VALUE};
use masm::{AnyReg, BinaryOp, Cond, FReg, Label, Operand, Order, Reg, Width};

use super::{Isa, width};
use crate::emit::Test;
use crate::lower::{Address, Lowering, Source};
use crate::regalloc::{self, Type, Value};

type Selection<'a> = Lowering<'a, Assembler>;

impl Isa for Assembler {
    const FOLDS_MEMORY: bool = false;
    const CLEARS_UPPER_HALF: bool = false;
    const LOOP_ALIGNMENT: u32 = 32;
    const CONDITION_FIELDS: &[u8] = &[7, 6, 5, 1];
    const HAS_COUNT_REGISTER: bool = true;

    fn also_folds(op: Op) -> bool {
        use Binary::*;
        matches!(op, Op::Binary(Shr | Ushr | RotateLeft | Mul | Or) | Op::Unary(Unary::Convert))
    }

    fn compares_with(constant: Source) -> bool {
        matches!(constant, Source::Immediate(-0x8000..=0xffff))
    }

    fn pools(bits: u64) -> bool {
        let zeros = bits.trailing_zeros() % 64;
        i32::try_from(bits as i64 >> zeros).is_err() && bits.leading_zeros() + bits.count_ones() + zeros != 64
    }

    fn index(l: &mut Selection, index: ir::Value, shift: u8) -> (Value, u8) {
        (memory::scaled_index(l, index, shift), 0)
    }

    fn simplify_address(l: &mut Selection, address: Address<Value>) -> Address<Value> {
        memory::simplify(l, address)
    }

    fn improve(l: &mut Selection, node: ir::Value) -> Option<Value> {
        match (l.graph[node].op, l.graph.inputs(node)) {
            (Op::VectorLoop(body), _) => Some(vsx::lower(l, node, l.graph.vector_loops[body].clone())),
            (Op::Binary(_) | Op::Unary(_), _) if l.graph.kind(node).is_floating() => None,
            (Op::Binary(binary), &[a, b]) => memory::step(l, node)
                .or_else(|| arithmetic::binary(l, node, binary, a, b))
                .or_else(|| rotations::lower(l, node)),
            (Op::Unary(unary), &[input]) => arithmetic::unary(l, node, unary, input),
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

    fn compare_in_field(&mut self, field: u8, test: Test) {
        let Test::Integer { cond, width, lhs, rhs } = test else { unreachable!("{test:?} needs no field") };
        // A later test of order relies on an equality's being signed.
        let cond = if matches!(cond, Cond::Eq | Cond::Ne) { Cond::Lt } else { cond };
        self.compare_into(Cr(field), cond, width, lhs, rhs);
    }

    fn set_count_register(&mut self, count: Reg) {
        self.mtctr(count);
    }

    fn branch_on_register(&mut self, test: Test, to: Label) {
        match test {
            Test::Field { cond, field } => self.bc(Cr(field).holds(cond), to),
            Test::Count { is_zero } => self.branch_on_count(is_zero, to),
            _ => unreachable!("{test:?} is in no register"),
        }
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
        Test::Field { cond, field } => Some(Cr(field).holds(cond)),
        Test::Subtype { .. } | Test::Count { .. } => None,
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
