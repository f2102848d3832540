//! Instruction selection for x86-64.

use abi::{Target, X64Level};
use ir::{Atomic, Binary, Op, Unary};
use masm::Width::{W32, W64};
use masm::x64::{self, Alu, Assembler, BitCount, Cc, R11, RAX, RCX, RDX, Shift, Sse, XMM15};
use masm::{AnyReg, BinaryOp, Cond, FReg, MacroAssembler, Operand, Order, Reg, Size, Width};

use super::{Isa, register, width};
use crate::emit::Test;
use crate::lower::{Address, Lowering};
use crate::regalloc::{self, Type, Value};

type Selection<'a> = Lowering<'a, Assembler>;

impl Isa for Assembler {
    const FOLDS_MEMORY: bool = true;
    const CLEARS_UPPER_HALF: bool = true;
    const LOOP_ALIGNMENT: u32 = 32;

    fn improve(l: &mut Selection, node: ir::Value) -> Option<Value> {
        if let Op::VectorLoop(body) = l.graph[node].op {
            return Some(super::avx::lower(l, node, l.graph.vector_loops[body].clone()));
        }
        let (Op::Binary(binary), &[a, b]) = (l.graph[node].op, l.graph.inputs(node)) else { return None };
        let ty = Type::from(l.graph.kind(node));
        let has_bmi = l.target != Target::X64(X64Level::V2);
        let either_way = [(a, b), (b, a)].into_iter();
        match binary {
            _ if l.graph.kind(node).is_floating() => None,
            Binary::Add => { either_way }.find_map(|(a, b)| sum(l, ty, a, b)),
            Binary::Mul => { either_way }.find_map(|(a, b)| product(l, ty, a, b)),
            Binary::And => { either_way }.find_map(|(a, b)| mask(l, ty, a, b, has_bmi)),
            _ => None,
        }
    }

    fn multiply_high(l: &mut Selection, lhs: Value, rhs: Value) -> Value {
        l.read_fixed(rhs, RAX);
        let lhs = l.operand(regalloc::Operand::read(lhs));
        let dst = l.write_fixed(Type::Long, RDX);
        l.clobber(register(RAX));
        l.emit(move |e| e.masm.unary(x64::Unary::Imul, W64, e.reg(lhs)));
        dst.value
    }

    fn divide(l: &mut Selection, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let (ty, is_remainder) = (l.ty(lhs), op == BinaryOp::Rem);
        l.read_fixed(lhs, RAX);
        let rhs = l.operand(regalloc::Operand::read(rhs).late());
        let dst = l.write_fixed(ty, if is_remainder { RDX } else { RAX });
        l.clobber(register(if is_remainder { RAX } else { RDX }));
        l.emit(move |e| e.masm.divide_rax(width(ty), e.reg(rhs), is_remainder));
        dst.value
    }

    /// A23: every order is the one locked instruction.
    fn atomic(
        l: &mut Selection,
        atomic: Atomic,
        _: Order,
        address: Address<Value>,
        inputs: &[Value],
    ) -> Value {
        let ty = l.ty(inputs[0]);
        let size = Size::from(width(ty));
        let address = address.map(|value| l.operand(regalloc::Operand::read(value).late()));
        let &[expected, new] = inputs else {
            let (src, dst) = (l.operand(regalloc::Operand::read(inputs[0])), l.write_tied(ty));
            l.emit(move |e| {
                let (mem, dst, src) = (e.mem(address), e.reg(dst), e.reg(src));
                e.masm.copy(width(ty), dst, src);
                if atomic == Atomic::GetAndAdd {
                    e.masm.locked().xadd(size, mem, dst);
                } else {
                    e.masm.xchg(size, mem, dst);
                }
            });
            return dst.value;
        };
        l.read_fixed(expected, RAX);
        let new = l.operand(regalloc::Operand::read(new));
        let dst = l.write_fixed(if atomic == Atomic::CompareAndSet { Type::Int } else { ty }, RAX);
        l.emit(move |e| {
            let (mem, new) = (e.mem(address), e.reg(new));
            e.masm.locked().cmpxchg(size, mem, new);
            if atomic == Atomic::CompareAndSet {
                set(&mut e.masm, Cc::E, RAX);
            }
        });
        dst.value
    }

    fn rotate_left(&mut self, width: Width, dst: Reg, src: Reg, count: Operand) {
        match count {
            Operand::Imm(count) if self.level.has_v3() => self.rorx(width, dst, src, count.wrapping_neg()),
            Operand::Imm(count) => {
                self.copy(width, dst, src);
                self.shift_imm(Shift::Rol, width, dst, count);
            }
            _ => {
                self.mov(W32, R11, count);
                self.copy(width, dst, src);
                self.xchg(Size::U64, R11, RCX);
                self.shift_cl(Shift::Rol, width, if dst == RCX { R11 } else { dst });
                self.mov(W64, RCX, R11);
            }
        }
    }

    fn unary_operation(&mut self, op: Unary, width: Width, dst: AnyReg, src: AnyReg) {
        match (dst, src) {
            (AnyReg::General(dst), AnyReg::General(src)) => bit_operation(self, op, width, dst, src),
            (AnyReg::Floating(dst), AnyReg::Floating(src)) => match op {
                Unary::Abs => {
                    self.pcmpeqd(XMM15);
                    self.shift_lanes(false, width, XMM15, 1);
                    self.sse(Sse::And, width, dst, src, XMM15);
                }
                Unary::Sqrt => self.sqrts(width, dst, src),
                Unary::Floor => self.rounds(width, dst, src, 1),
                Unary::Ceil => self.rounds(width, dst, src, 2),
                _ => self.rounds(width, dst, src, 0),
            },
            _ => unreachable!("{op:?} keeps its register class"),
        }
    }

    fn fused_multiply_add(&mut self, width: Width, dst: FReg, lhs: FReg, rhs: FReg, addend: FReg) {
        self.float_copy(width, dst, addend);
        self.vfmadd231s(width, dst, lhs, rhs);
    }

    fn set_if(&mut self, test: Test, dst: Reg) {
        match set_flags(self, test) {
            Some(cc) => set(self, cc, dst),
            None => test.choose(self, W32, dst, 1.into(), 0.into()),
        }
    }

    fn select(&mut self, test: Test, width: Width, dst: Reg, if_true: Reg, if_false: Reg) {
        match set_flags(self, test) {
            Some(cc) if dst == if_true => self.cmov(cc.negated(), width, dst, if_false),
            Some(cc) => {
                self.copy(width, dst, if_false);
                self.cmov(cc, width, dst, if_true);
            }
            None => test.choose(self, width, dst, if_true.into(), if_false.into()),
        }
    }

    fn spin_wait(&mut self) {
        self.pause();
    }
}

fn set(masm: &mut Assembler, cc: Cc, dst: Reg) {
    masm.setcc(cc, dst);
    masm.movx(Size::U8, dst, dst);
}

/// Emits the test if one condition code can tell its outcome.
fn set_flags(masm: &mut Assembler, test: Test) -> Option<Cc> {
    match test {
        Test::Integer { cond, width, lhs, rhs } => {
            masm.cmp(width, lhs, rhs);
            Some(cond.into())
        }
        Test::Bits { cond, width, value: Operand::Reg(value), mask } => {
            masm.test(width, value, mask);
            Some(cond.into())
        }
        Test::Float { cond, if_unordered, width, lhs, rhs } if !matches!(cond, Cond::Eq | Cond::Ne) => {
            // Unordered operands count as below.
            let is_swapped = matches!(cond, Cond::Lt | Cond::Le) != if_unordered;
            let (cond, lhs, rhs) = if is_swapped { (cond.swapped(), rhs, lhs) } else { (cond, lhs, rhs) };
            masm.ucomis(width, lhs, rhs);
            Some(match cond {
                Cond::Lt => Cc::B,
                Cond::Le => Cc::Be,
                Cond::Gt => Cc::A,
                _ => Cc::Ae,
            })
        }
        _ => None,
    }
}

fn bit_operation(masm: &mut Assembler, op: Unary, width: Width, dst: Reg, src: Reg) {
    match op {
        Unary::BitCount => masm.bit_count(BitCount::Popcnt, width, dst, src),
        Unary::LeadingZeros if masm.level.has_v3() => masm.bit_count(BitCount::Lzcnt, width, dst, src),
        Unary::TrailingZeros if masm.level.has_v3() => masm.bit_count(BitCount::Tzcnt, width, dst, src),
        Unary::LeadingZeros => {
            masm.mov(W32, R11, 2 * width.bits() - 1);
            masm.bit_count(BitCount::Bsr, width, dst, src);
            masm.cmov(Cc::E, W32, dst, R11);
            masm.alu(Alu::Xor, W32, dst, width.bits() - 1);
        }
        Unary::TrailingZeros => {
            masm.mov(W32, R11, width.bits());
            masm.bit_count(BitCount::Bsf, width, dst, src);
            masm.cmov(Cc::E, W32, dst, R11);
        }
        _ => {
            masm.copy(width, dst, src);
            masm.bswap(width, dst);
        }
    }
}

fn lea(l: &mut Selection, ty: Type, address: Address<Value>) -> Value {
    let (address, dst) = (l.read_address(address), l.write(ty));
    l.emit(move |e| e.masm.lea(width(ty), e.reg(dst), e.mem(address)));
    dst.value
}

/// `a + (x << 1..=3)` or `(x + y) + constant`, as one `lea`.
fn sum(l: &mut Selection, ty: Type, a: ir::Value, b: ir::Value) -> Option<Value> {
    let displacement = l.immediate(a);
    let (base, index, shift) = match l.deferred_binary(b)? {
        (Binary::Shl, x, count) => (a, x, l.immediate(count).filter(|count| (1..=3).contains(count))?),
        (Binary::Add, x, y) if displacement.is_some() && !l.is_deferred(x) && !l.is_deferred(y) => (x, y, 0),
        _ => return None,
    };
    let base = (shift == 0 || displacement.is_none()).then(|| l.value(base));
    let index = Some((l.value(index), shift as u8));
    Some(lea(l, ty, Address { base, index, ..Address::absolute(displacement.unwrap_or(0)) }))
}

/// Products that take one or two steps of a cycle each, where `imul` takes three.
fn product(l: &mut Selection, ty: Type, a: ir::Value, factor: ir::Value) -> Option<Value> {
    let factor = l.immediate(factor).filter(|&factor| factor > 2)? as u32;
    if matches!(factor, 3 | 5 | 9) {
        let a = l.value(a);
        return Some(lea(l, ty, Address { index: Some((a, factor.ilog2() as u8)), ..Address::at(a, 0) }));
    }
    let (op, power) = [(BinaryOp::Sub, factor + 1), (BinaryOp::Add, factor - 1)]
        .into_iter()
        .find(|(_, power)| power.is_power_of_two())?;
    let a = l.value(a);
    let shifted = l.compute_with(BinaryOp::Shl, ty, a, power.ilog2() as i32);
    Some(l.compute(op, ty, shifted, a))
}

/// `movzx` and `andn`.
fn mask(l: &mut Selection, ty: Type, a: ir::Value, b: ir::Value, has_bmi: bool) -> Option<Value> {
    match (l.graph.integer(b), l.deferred_binary(b)) {
        (Some(0xff), _) => Some(l.extend_node(Size::U8, ty, a)),
        (Some(0xffff), _) => Some(l.extend_node(Size::U16, ty, a)),
        (Some(0xffff_ffff), _) => Some(l.extend_node(Size::U32, ty, a)),
        (_, Some((Binary::Xor, inverted, ones))) if has_bmi && l.immediate(ones) == Some(-1) => {
            let (inverted, other, dst) = (l.read(inverted), l.read(a), l.write(ty));
            l.emit(move |e| e.masm.andn(width(ty), e.reg(dst), e.reg(inverted), e.reg(other)));
            Some(dst.value)
        }
        _ => None,
    }
}
