//! The instructions that every ISA offers.

use abi::call::Place;
use abi::{Isa, Kind, Target};

use crate::{
    AnyReg, Assembled, BinaryOp, Branch, Buffer, Cond, Destination, FReg, Fence, FloatOp, FloatOperand,
    Label, Mem, Operand, Order, Reg, Size, Unordered, Width,
};

/// Operations have Java's semantics, change only their destination, and allow it to be a source too.
///
/// - There are no condition flags: any operation may change them.
/// - After a `W32` operation the upper half is undefined, except that it is zero after a load, a
///   logical shift right, and `Add`, `And`, `Or` or `Shl` of zero-extended values that does not overflow.
/// - [`SCRATCH`](Self::SCRATCH) is lost only where that is said, and is no operand of such an operation.
///   An ISA that needs more keeps registers of its own.
/// - At most one operand is in memory.
pub trait MacroAssembler: Sized {
    type Branch: Branch;

    const ISA: Isa;
    const THREAD: Reg;
    const FRAME: Reg;
    /// 16-aligned at every call.
    const STACK: Reg;
    /// None of the [`ARGUMENTS`](Self::ARGUMENTS).
    const RESULT: Reg;
    const METHOD: Reg = Self::RESULT;
    /// Never allocated, and lost in every call. It does reach a callee.
    const SCRATCH: Reg;
    /// Of Java calls, and of C calls too.
    const ARGUMENTS: &[Reg];
    /// All that may be allocated. An exit frame saves them.
    const GENERAL: &[Reg];
    /// Those among them that C functions preserve: at least four. C also preserves `THREAD` and `FRAME`.
    const PRESERVED: &[Reg];
    const C_RESULT: Reg;
    /// How far [`call_c`](Self::call_c) lowers the stack pointer for the callee's use.
    const C_LINKAGE: i32 = 0;

    /// Of Java calls, and of C calls too.
    const FLOAT_RESULT: FReg;
    const FLOAT_ARGUMENTS: &[FReg];
    /// Never allocated. Any floating operation but a copy or store may lose it.
    const FLOAT_SCRATCH: FReg;
    const FLOATING: &[FReg];
    const FLOAT_PRESERVED: &[FReg];

    /// Those that take no instruction.
    const FREE_FENCES: &[Fence];

    /// # Panics
    /// If `target` is of another ISA.
    fn new(target: Target) -> Self;
    fn buffer(&mut self) -> &mut Buffer<Self::Branch>;
    fn finish(self) -> Assembled;

    #[inline]
    fn label(&mut self) -> Label {
        self.buffer().label()
    }

    #[inline]
    fn bind(&mut self, label: Label) {
        self.buffer().bind(label);
    }

    #[inline]
    fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// The register of an argument; `None` if it is on the stack.
    fn argument_register(place: Place) -> Option<AnyReg> {
        match place {
            Place::General(index) => Some(Self::ARGUMENTS[index].into()),
            Place::Floating(index) => Some(Self::FLOAT_ARGUMENTS[index].into()),
            Place::Stack(_) => None,
        }
    }

    fn result_register(kind: Kind) -> AnyReg {
        if kind.is_floating() { Self::FLOAT_RESULT.into() } else { Self::RESULT.into() }
    }

    /// Emits nothing for a register's copy to itself; see [`extend`](Self::extend).
    fn copy(&mut self, width: Width, dst: Reg, src: impl Into<Operand>);
    fn constant(&mut self, dst: Reg, value: i64);
    fn load_address(&mut self, dst: Reg, mem: Mem);
    fn load(&mut self, size: Size, dst: Reg, mem: Mem);
    /// Loads `I16`, `U16` or `I32` in the class file's byte order, extended to 64 bits. Need not be aligned.
    fn load_big_endian(&mut self, size: Size, dst: Reg, mem: Mem);
    /// A `src` in memory is of the same size, and loses `SCRATCH`.
    fn store(&mut self, size: Size, mem: Mem, src: impl Into<Operand>);
    /// Extends the low part of `src`, as a load would.
    fn extend(&mut self, size: Size, dst: Reg, src: Reg);
    /// Not atomic.
    fn add_to_memory(&mut self, width: Width, mem: Mem, amount: i32);
    fn fence(&mut self, fence: Fence);
    /// A hint, which never faults. A processor that zeroes memory without reading it needs none.
    fn prefetch_for_zeroing(&mut self, _: Mem) {}
    /// Goes on if it replaced `expected`; a failure is still a read of that order. Loses `SCRATCH`.
    fn compare_and_set(
        &mut self,
        width: Width,
        mem: Mem,
        expected: impl Into<Operand>,
        new: Reg,
        order: Order,
        failed: Label,
    );

    /// A divisor is not zero. `SCRATCH` is lost by division, by a shift whose count is no constant, and
    /// if `rhs` but not `lhs` uses `dst`.
    fn binary(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, rhs: impl Into<Operand>);
    fn negate(&mut self, width: Width, dst: Reg, src: Reg);
    /// `lcmp`. Loses `SCRATCH`.
    fn compare_longs(&mut self, dst: Reg, lhs: Reg, rhs: impl Into<Operand>);

    fn float_copy(&mut self, width: Width, dst: FReg, src: impl Into<FloatOperand>);
    /// Loses `SCRATCH`.
    fn float_constant(&mut self, width: Width, dst: FReg, bits: u64);
    fn float_store(&mut self, width: Width, mem: Mem, src: FReg);
    fn float_from_bits(&mut self, width: Width, dst: FReg, src: Reg);
    fn float_to_bits(&mut self, width: Width, dst: Reg, src: FReg);
    fn float_binary(&mut self, op: FloatOp, width: Width, dst: FReg, lhs: FReg, rhs: impl Into<FloatOperand>);
    fn float_negate(&mut self, width: Width, dst: FReg, src: FReg);
    /// Of a double.
    fn square_root(&mut self, dst: FReg, src: FReg);
    /// From the other precision to `to`.
    fn float_resize(&mut self, to: Width, dst: FReg, src: FReg);
    fn int_to_float(&mut self, from: Width, to: Width, dst: FReg, src: Reg);
    /// Saturates, and gives 0 for NaN.
    fn float_to_int(&mut self, from: Width, to: Width, dst: Reg, src: FReg);
    /// `fcmpl` and its kin. Loses `SCRATCH`.
    fn compare_floats(&mut self, width: Width, unordered: Unordered, dst: Reg, lhs: FReg, rhs: FReg);

    /// `lhs` is a register or in memory.
    fn branch(
        &mut self,
        cond: Cond,
        width: Width,
        lhs: impl Into<Operand>,
        rhs: impl Into<Operand>,
        to: Label,
    );
    /// Branches if `value & mask` is zero (`Eq`) or is not (`Ne`). `value` is a register or in memory.
    fn branch_bits(
        &mut self,
        cond: Cond,
        width: Width,
        value: impl Into<Operand>,
        mask: impl Into<Operand>,
        to: Label,
    );
    /// `cond` is signed. If an operand is NaN it branches exactly when `if_unordered`.
    fn branch_float(&mut self, cond: Cond, if_unordered: bool, width: Width, lhs: FReg, rhs: FReg, to: Label);
    /// Lowers an `i32`, and branches if it is then negative. Not atomic.
    fn count_down(&mut self, mem: Mem, negative: Label);
    fn jump(&mut self, to: impl Into<Destination>);
    /// The return address is that of whatever is emitted next.
    fn call(&mut self, to: impl Into<Destination>);
    /// Calls a C function whose arguments are all in registers, from code that has a frame.
    fn call_c(&mut self, to: impl Into<Destination>);
    fn ret(&mut self);
    /// Saves the return address and the frame pointer, and makes frame and stack pointer point at them.
    fn enter_frame(&mut self);
    /// Undoes `enter_frame`, wherever the stack pointer is. A return or a tail jump may follow.
    fn leave_frame(&mut self);
    /// Makes it as if this code had been called, and were to return to `address`.
    fn set_return_address(&mut self, address: Reg);
    /// Marks code that is never reached.
    fn trap(&mut self);
}
