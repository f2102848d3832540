//! What a processor adds to its macro-assembler to become a target.

mod avx;
mod ppc64;
mod x64;

use ir::{Atomic, Op, Unary};
use masm::{AnyReg, BinaryOp, FReg, Label, MacroAssembler, Operand, Order, Reg, Width};

use crate::emit::Test;
use crate::lower::{Address, Lowering, Source};
use crate::regalloc::{Machine, Register, RegisterSet, Type, Value};

/// The functions that take a [`Lowering`] choose their own operands. The others emit code, in which the
/// destination may be a source too.
pub trait Isa: MacroAssembler + 'static {
    /// Whether any `Mem`, as an operand or stored to from a constant, makes one instruction.
    const FOLDS_MEMORY: bool;
    /// Whether every 32-bit operation leaves an int that is not negative with a zero upper half.
    const CLEARS_UPPER_HALF: bool;
    const LOOP_ALIGNMENT: u32;
    /// The condition fields that keep a comparison until the next call, whatever else is emitted.
    const CONDITION_FIELDS: &[u8] = &[];
    /// Whether a register of its own can count a loop's iterations. Calls and jump tables lose it.
    const HAS_COUNT_REGISTER: bool = false;

    /// Whether a user may take over such a node, although the shared lowering never does.
    fn also_folds(_op: Op) -> bool {
        false
    }

    /// Whether a comparison with this constant is one instruction. Others are kept in registers.
    fn compares_with(_constant: Source) -> bool {
        true
    }

    /// Whether this long is better loaded than built.
    fn pools(_bits: u64) -> bool {
        false
    }

    /// The index of an address, with the shift that it still needs.
    fn index(lowering: &mut Lowering<Self>, index: ir::Value, shift: u8) -> (Value, u8) {
        (lowering.widened(index), shift)
    }

    /// Computes the parts of an address that no instruction could.
    fn simplify_address(_lowering: &mut Lowering<Self>, address: Address<Value>) -> Address<Value> {
        address
    }

    /// Lowers a node if this processor has a better way than the shared one.
    fn improve(_lowering: &mut Lowering<Self>, _node: ir::Value) -> Option<Value> {
        None
    }

    /// The upper half of the signed product of two longs.
    fn multiply_high(lowering: &mut Lowering<Self>, lhs: Value, rhs: Value) -> Value;

    /// `Div` or `Rem` of integers.
    fn divide(lowering: &mut Lowering<Self>, op: BinaryOp, lhs: Value, rhs: Value) -> Value;

    /// On an `Int`, `Long` or `Compressed` value, without the write barrier. The address must survive.
    fn atomic(
        lowering: &mut Lowering<Self>,
        atomic: Atomic,
        order: Order,
        address: Address<Value>,
        inputs: &[Value],
    ) -> Value;

    /// `count` is a register or a constant.
    fn rotate_left(&mut self, width: Width, dst: Reg, src: Reg, count: Operand);

    /// `LeadingZeros` and the operations listed after it. `width` is that of `src`.
    fn unary_operation(&mut self, op: Unary, width: Width, dst: AnyReg, src: AnyReg);

    /// `lhs * rhs + addend`. `dst` is neither factor.
    fn fused_multiply_add(&mut self, width: Width, dst: FReg, lhs: FReg, rhs: FReg, addend: FReg);

    /// Sets `dst` to 1 if the test holds, else to 0.
    fn set_if(&mut self, test: Test, dst: Reg) {
        test.choose(self, Width::W32, dst, 1.into(), 0.into());
    }

    fn select(&mut self, test: Test, width: Width, dst: Reg, if_true: Reg, if_false: Reg) {
        test.choose(self, width, dst, if_true.into(), if_false.into());
    }

    /// Emits an instruction that traps if the test holds, if there is one, and answers where it is.
    fn trap_if(&mut self, _test: Test) -> Option<Label> {
        None
    }

    fn spin_wait(&mut self);

    /// Makes the comparison of a `Test::Integer` in one of the `CONDITION_FIELDS`.
    fn compare_in_field(&mut self, _field: u8, _test: Test) {
        unreachable!("there are no condition fields")
    }

    fn set_count_register(&mut self, _count: Reg) {
        unreachable!("there is no count register")
    }

    /// Branches on a `Test::Field` or `Test::Count`.
    fn branch_on_register(&mut self, test: Test, _to: Label) {
        unreachable!("there is no register for {test:?}")
    }
}

pub fn register(register: impl Into<AnyReg>) -> Register {
    match register.into() {
        AnyReg::General(Reg(number)) => Register::general(number),
        AnyReg::Floating(FReg(number)) => Register::floating(number),
    }
}

fn set_of(general: &[Reg], floating: &[FReg]) -> RegisterSet {
    general.iter().map(|&it| register(it)).chain(floating.iter().map(|&it| register(it))).collect()
}

pub fn machine<M: Isa>() -> Machine {
    Machine {
        allocatable: set_of(M::GENERAL, M::FLOATING),
        scratch: [register(M::SCRATCH), register(M::FLOAT_SCRATCH)],
    }
}

/// The allocatable registers that a C function may change.
pub fn lost_in_c<M: Isa>() -> RegisterSet {
    set_of(M::GENERAL, M::FLOATING) - set_of(M::PRESERVED, M::FLOAT_PRESERVED)
}

pub const fn width(ty: Type) -> Width {
    match ty {
        Type::Int | Type::Float | Type::Compressed => Width::W32,
        Type::Long | Type::Double | Type::Reference => Width::W64,
    }
}
