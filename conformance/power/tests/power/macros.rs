//! The macro-assembler's operations on edge values, in every operand form, against Rust's arithmetic.

use abi::Symbol;
use masm::BinaryOp::*;
use masm::Width::{W32, W64};
use masm::ppc64::Assembler;
use masm::{
    BinaryOp, Cond, FReg, FloatOp, Label, MacroAssembler, Mem, Operand, Order, Reg, Size, Unordered, Width,
};
use scorch_power::Image;

const A: Reg = Reg(3);
const B: Reg = Reg(4);
const C: Reg = Reg(5);
const OUTPUT: Reg = Reg(14);
const DATA: Reg = Reg(15);
const X: FReg = FReg(1);
const Y: FReg = FReg(2);
const CELL: Mem = Mem::at(DATA, 8);

#[rustfmt::skip]
const INTEGERS: [i64; 24] = [
    0, 1, -1, 7, -8, 31, 32, 65, -253, 0xff0, 0x7fff, 0x8000, -0x8000, -0x8001, 0xffff, 0x50000, 0x7fff_8000, 0x7fff_ffff,
    -0x8000_0000, 0xffff_ffff, 0x1_0000_0005, 0x1234_5678_9abc_def0, i64::MIN, i64::MAX,
];
const FLOATS: [f64; 11] = [0.0, -0.0, 1.5, -2.75, 0.1, 1e-40, 3e9, -1e19, 1e300, f64::INFINITY, f64::NAN];
const CONDITIONS: [Cond; 10] = {
    use Cond::*;
    [Eq, Ne, Lt, Ge, Gt, Le, Below, AboveEq, Above, BelowEq]
};

/// A program that records values, and what they must be.
struct Cases {
    masm: Assembler,
    expected: Vec<(String, Width, i64)>,
}

fn narrow(width: Width, value: i64) -> i64 {
    if width == W32 { (value as i32).into() } else { value }
}

fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (Width, T, T)> {
    let pairs = move |width| values.iter().flat_map(move |&a| values.iter().map(move |&b| (width, a, b)));
    [W32, W64].into_iter().flat_map(pairs)
}

impl Cases {
    /// `DATA` and `Symbol::Profile` are the address of zeroed memory.
    fn run(write: impl Fn(&mut Self)) {
        (8..=10).for_each(|generation| Self::run_on(generation, &write));
    }

    fn run_on(generation: u8, write: impl FnOnce(&mut Self)) {
        let mut image = Image::new(generation);
        let mut cases = Self { masm: Assembler::new(image.target()), expected: Vec::new() };
        cases.masm.enter_frame();
        cases.masm.copy(W64, OUTPUT, Symbol::CardTable);
        cases.masm.copy(W64, DATA, Symbol::Profile);
        write(&mut cases);
        cases.masm.leave_frame();
        cases.masm.ret();
        let size = 8 * cases.expected.len();
        let (data, output) = (image.data(&[0; 1 << 17]), image.data(&vec![0; size]));
        let main = image
            .code(&cases.masm.finish().code, |symbol| if symbol == Symbol::Profile { data } else { output });
        for (actual, (case, width, value)) in
            image.run(main, output, size).as_chunks().0.iter().zip(cases.expected)
        {
            assert_eq!(
                narrow(width, i64::from_le_bytes(*actual)),
                narrow(width, value),
                "POWER{generation}: {case}"
            );
        }
    }

    fn expect(&mut self, width: Width, register: Reg, value: i64, case: impl std::fmt::Debug) {
        self.masm.store(Size::U64, Mem::at(OUTPUT, 0), register);
        self.masm.binary(Add, W64, OUTPUT, OUTPUT, 8);
        self.expected.push((format!("{width:?} {case:x?}"), width, value));
    }

    fn expect_branch(
        &mut self,
        is_taken: bool,
        case: impl std::fmt::Debug,
        branch: impl FnOnce(&mut Assembler, Label),
    ) {
        let taken = self.masm.label();
        self.masm.constant(C, 1);
        branch(&mut self.masm, taken);
        self.masm.constant(C, 0);
        self.masm.bind(taken);
        self.expect(W64, C, is_taken.into(), case);
    }

    /// Puts `value` in `B` and in memory, and answers the ways to name it.
    fn forms(&mut self, value: i64) -> Vec<Operand> {
        self.masm.constant(B, value);
        self.masm.store(Size::U64, CELL, B);
        [B.into(), CELL.into()].into_iter().chain(i32::try_from(value).map(Operand::Imm)).collect()
    }

    /// Answers the value as rounded to the width.
    fn float(&mut self, width: Width, register: FReg, value: f64) -> f64 {
        self.masm.float_constant(width, register, bits(width, value) as u64);
        if width == W32 { (value as f32).into() } else { value }
    }

    fn expect_float(&mut self, width: Width, register: FReg, value: f64, case: impl std::fmt::Debug) {
        if value.is_nan() {
            return self.expect_branch(true, case, |masm, to| {
                masm.branch_float(Cond::Ne, true, width, register, register, to)
            });
        }
        self.masm.float_to_bits(width, C, register);
        self.expect(width, C, bits(width, value), case);
    }
}

fn bits(width: Width, value: f64) -> i64 {
    if width == W32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

fn evaluate(op: BinaryOp, width: Width, a: i64, b: i64) -> Option<i64> {
    let (a, b, count) = (narrow(width, a), narrow(width, b), b as u32 % width.bits() as u32);
    Some(match op {
        Div | Rem if b == 0 => return None,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div => a.wrapping_div(b),
        Rem => a.wrapping_rem(b),
        Shl => a << count,
        Shr => a >> count,
        Ushr => ((a as u64 & u64::MAX >> (64 - width.bits())) >> count) as i64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
    })
}

fn holds<T: PartialOrd>(cond: Cond, a: T, b: T) -> bool {
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::Lt | Cond::Below => a < b,
        Cond::Ge | Cond::AboveEq => a >= b,
        Cond::Gt | Cond::Above => a > b,
        Cond::Le | Cond::BelowEq => a <= b,
    }
}

#[test]
fn arithmetic() {
    Cases::run(|cases| {
        for (width, a, b) in pairs(&INTEGERS) {
            for op in [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor] {
                let Some(value) = evaluate(op, width, a, b) else { continue };
                for (rhs, dst) in cases.forms(b).into_iter().zip([B, A, C]) {
                    cases.masm.constant(A, a);
                    cases.masm.binary(op, width, dst, A, rhs);
                    cases.expect(width, dst, value, (op, a, b, rhs));
                }
            }
            cases.masm.constant(A, a);
            for rhs in cases.forms(b) {
                cases.masm.compare_longs(C, A, rhs);
                cases.expect(W32, C, a.cmp(&b) as i64, ("compare", a, b, rhs));
            }
        }
    });
}

#[test]
fn comparisons() {
    Cases::run(|cases| {
        for (width, a, b) in pairs(&INTEGERS) {
            cases.masm.constant(A, a);
            let (x, y) = (narrow(width, a), narrow(width, b));
            for rhs in cases.forms(b) {
                for (index, cond) in CONDITIONS.into_iter().enumerate() {
                    let is_taken =
                        if index < 6 { holds(cond, x, y) } else { holds(cond, x as u64, y as u64) };
                    cases.expect_branch(is_taken, (width, cond, a, b, rhs), |masm, to| {
                        masm.branch(cond, width, A, rhs, to)
                    });
                }
                cases.expect_branch(x & y == 0, (width, "bits", a, b, rhs), |masm, to| {
                    masm.branch_bits(Cond::Eq, width, A, rhs, to)
                });
                let cc =
                    cases.masm.compare(if a & 1 == 0 { Cond::Lt } else { Cond::Ge }, width, A.into(), rhs);
                cases.masm.set_if(cc, C);
                cases.expect(W64, C, ((x < y) == (a & 1 == 0)).into(), ("set", a, b));
            }
        }
    });
}

#[test]
fn floating_point() {
    Cases::run(|cases| {
        for (width, a, b) in pairs(&FLOATS) {
            let (a, b) = (cases.float(width, X, a), cases.float(width, Y, b));
            cases.masm.float_store(width, CELL, Y);
            for (op, value) in
                [(FloatOp::Add, a + b), (FloatOp::Sub, a - b), (FloatOp::Mul, a * b), (FloatOp::Div, a / b)]
            {
                cases.masm.float_binary(op, width, FReg(31), X, CELL);
                cases.expect_float(width, FReg(31), value, (op, a, b));
            }
            for (&cond, if_unordered) in CONDITIONS[..6].iter().flat_map(|cond| [(cond, false), (cond, true)])
            {
                let is_taken = if a.is_nan() || b.is_nan() { if_unordered } else { holds(cond, a, b) };
                cases.expect_branch(is_taken, (cond, a, b), |masm, to| {
                    masm.branch_float(cond, if_unordered, width, X, Y, to)
                });
            }
            for (unordered, otherwise) in [(Unordered::Less, -1), (Unordered::Greater, 1)] {
                cases.masm.compare_floats(width, unordered, C, X, Y);
                cases.expect(
                    W32,
                    C,
                    a.partial_cmp(&b).map_or(otherwise, |order| order as i64),
                    (unordered, a, b),
                );
            }
            for (to, value) in [(W32, (a as i32).into()), (W64, a as i64)] {
                cases.masm.float_to_int(width, to, C, X);
                cases.expect(to, C, value, ("to int", a));
            }
            let other = if width == W32 { W64 } else { W32 };
            cases.masm.float_negate(width, Y, X);
            cases.masm.float_resize(other, Y, Y);
            cases.expect_float(other, Y, -a, ("resize", a));
        }
        for (from, value) in INTEGERS.into_iter().flat_map(|value| [(W32, value), (W64, value)]) {
            cases.masm.constant(A, value);
            cases.masm.float_from_bits(from, X, A);
            cases.masm.float_to_bits(from, C, X);
            cases.expect(from, C, value, ("bits", value));
            let value = narrow(from, value);
            for (to, float) in [(W32, (value as f32).into()), (W64, value as f64)] {
                cases.masm.int_to_float(from, to, X, A);
                cases.expect_float(to, X, float, ("to float", value));
            }
        }
    });
}

#[test]
fn addressing() {
    use Size::*;
    const PATTERN: i64 = 0x8182_8384_8586_8788_u64 as i64;
    let sizes = [
        (I8, -0x78),
        (U8, 0x88),
        (I16, -0x7878),
        (U16, 0x8788),
        (I32, -0x7a79_7878),
        (U32, 0x8586_8788),
        (U64, PATTERN),
    ];
    Cases::run(|cases| {
        for offset in [0, 24, 26, 0x7ff8, 0x8000, 0x1_2346] {
            let (start, far) = (Mem::absolute(Symbol::Profile, offset), i32::MAX - 3);
            cases.masm.constant(B, offset.into());
            cases.masm.constant(Reg(6), 3);
            cases.masm.binary(Ushr, W64, Reg(7), DATA, 3);
            cases.masm.binary(Sub, W64, Reg(8), DATA, far - offset);
            let forms = [
                Mem::at(DATA, offset),
                Mem::at(DATA, 0).indexed(B, 0),
                Mem::at(DATA, offset - 12).indexed(Reg(6), 2),
                Mem::scaled(Reg(7), 3, offset),
                Mem::at(Reg(8), far),
                start,
                start.plus(-24).indexed(Reg(6), 3),
            ];
            for (mem, (size, value)) in forms.into_iter().flat_map(|mem| sizes.map(|size| (mem, size))) {
                cases.masm.store(U64, forms[0], 0);
                cases.masm.constant(A, PATTERN);
                cases.masm.store(size, mem, A);
                cases.masm.load(size, C, mem);
                cases.expect(W64, C, value, ("load", size, mem));
                cases.masm.extend(size, C, A);
                cases.expect(W64, C, value, ("extend", size));
                cases.masm.load_address(C, mem);
                cases.masm.binary(Sub, W64, C, C, DATA);
                cases.expect(W64, C, offset.into(), ("address", mem));
                cases.masm.load(U8, C, forms[0].plus(7));
                cases.expect(W64, C, if size == U64 { 0x81 } else { 0 }, ("store", size, mem));
                if size == U64 {
                    for (size, value) in [(U16, 0x8887), (I16, -0x7779), (I32, -0x7778_797b)] {
                        cases.masm.load_big_endian(size, C, mem);
                        cases.expect(W64, C, value, ("big endian", size, mem));
                    }
                }
            }
        }
    });
}

#[test]
fn updates_of_memory() {
    let word = Mem::at(DATA, 64);
    Cases::run(|cases| {
        for (width, old, expected) in pairs(&INTEGERS) {
            let differs = narrow(width, old) != narrow(width, expected);
            for form in cases.forms(expected) {
                cases.masm.constant(A, old);
                cases.masm.store(Size::U64, word, A);
                cases.masm.constant(A, 42);
                cases.expect_branch(differs, (old, form), |masm, failed| {
                    masm.compare_and_set(width, word, form, A, Order::Volatile, failed)
                });
                cases.masm.add_to_memory(width, word, 0x1_8000);
                cases.masm.copy(width, C, word);
                cases.expect(width, C, if differs { old } else { 42 }.wrapping_add(0x1_8000), (old, form));
            }
        }
        cases.masm.store(Size::U32, word, 1);
        for is_negative in [false, true] {
            cases.expect_branch(is_negative, "count down", |masm, to| masm.count_down(word, to));
        }
    });
}

#[test]
fn calls_keep_the_frame() {
    Cases::run(|cases| {
        let masm = &mut cases.masm;
        let [java, c, main, back] = [(); 4].map(|()| masm.label());
        masm.jump(main);
        masm.bind(c);
        // A C function saves its return address in its caller's frame, and finds its own address in r12.
        masm.store(Size::U64, Mem::at(Assembler::STACK, 16), -1);
        masm.binary(Add, W64, A, A, Reg(12));
        masm.binary(Sub, W64, A, A, c);
        masm.ret();
        masm.bind(java);
        masm.enter_frame();
        masm.binary(Add, W64, A, A, Mem::at(Assembler::FRAME, abi::frame::STACK_ARGUMENTS));
        masm.call_c(c);
        masm.leave_frame();
        masm.ret();
        masm.bind(main);
        masm.binary(Sub, W64, Assembler::STACK, Assembler::STACK, 16);
        masm.store(Size::U64, Mem::at(Assembler::STACK, 0), 5);
        masm.constant(A, 0);
        masm.call(java);
        masm.store(Size::U64, CELL, java);
        masm.call(CELL);
        masm.copy(W64, B, back);
        masm.set_return_address(B);
        masm.jump(CELL);
        masm.trap();
        masm.bind(back);
        cases.expect(W64, A, 15, "three calls");
    });
}
