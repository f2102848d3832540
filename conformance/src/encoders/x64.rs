//! The forms of x86-64's instructions, in Intel's syntax.

use std::fmt::Debug;

use abi::{Target, X64Level};
use masm::Width::{W32, W64};
use masm::x64::{
    Alu, Assembler, BitCount, Cc, Length, Mask, Masking, Operands, Packed, RAX, RSP, Rm, Shift, Sse, Unary,
};
use masm::{Destination, FReg, MacroAssembler, Mem, Operand, Reg, Size, Width};

use super::{Choices, Form, Isa, Tools};

pub const ISA: Isa<Assembler> = Isa {
    name: "x86-64",
    tools: Tools {
        prefix: "x86_64-linux-gnu-",
        prelude: ".intel_syntax noprefix",
        synonyms: Some(&["-mi386:x86-64", "-Mintel"]),
    },
    target: |choices| Target::X64(choices.one_of(&X64Level::ALL)),
    forms: FORMS,
};

const ALU: [Alu; 8] = [Alu::Add, Alu::Or, Alu::Adc, Alu::Sbb, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp];
const SHIFTS: [Shift; 5] = [Shift::Shl, Shift::Shr, Shift::Sar, Shift::Rol, Shift::Ror];
const SIZES: [Size; 7] = [Size::I8, Size::U8, Size::I16, Size::U16, Size::I32, Size::U32, Size::U64];
const CONDITIONS: [Cc; 16] = {
    use Cc::*;
    [O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G]
};

fn lower(name: impl Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn bytes(size: impl Into<Size>) -> u8 {
    match size.into() {
        Size::I8 | Size::U8 => 1,
        Size::I16 | Size::U16 => 2,
        Size::I32 | Size::U32 => 4,
        Size::U64 => 8,
    }
}

fn name(Reg(number): Reg, size: impl Into<Size>) -> String {
    let stem = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(usize::from(number));
    match (stem, bytes(size)) {
        (Some(stem), 1) => format!("{}l", stem.trim_end_matches('x')),
        (Some(stem), bytes) => format!("{}{stem}", ["", "e", "r"][usize::from(bytes / 4)]),
        (None, bytes) => format!("r{number}{}", ["b", "w", "d", ""][bytes.ilog2() as usize]),
    }
}

/// The last letter of a scalar floating-point mnemonic.
fn precision(width: Width) -> char {
    if width == W32 { 's' } else { 'd' }
}

/// Each gives an operand with its text.
impl Choices {
    fn width(&mut self) -> Width {
        self.one_of(&[W32, W64])
    }

    fn register(&mut self, size: impl Into<Size>) -> (Reg, String) {
        let register = Reg(self.below(16));
        (register, name(register, size))
    }

    fn vector(&mut self) -> (FReg, String) {
        let number = self.below(16);
        (FReg(number), format!("xmm{number}"))
    }

    fn address(&mut self) -> (Mem, String) {
        let (base, index, shift) = (self.below(18), self.below(24), self.below(4));
        let base = (base < 16).then_some(Reg(base));
        let index = (index < 16 && index != RSP.0).then_some((Reg(index), shift));
        let displacement = if self.flag() {
            self.number()
        } else {
            self.one_of(&[0, 8, 127, 128, -128, -129, 127 * 64, 128 * 64, -128 * 16])
        };
        let base_text = base.map(|base| name(base, W64) + "+").unwrap_or_default();
        let index_text = index.map(|(index, shift)| match base {
            None if shift == 0 => format!("{}+", name(index, W64)),
            _ => format!("{}*{}+", name(index, W64), 1 << shift),
        });
        let text = format!("[{base_text}{}({displacement})]", index_text.unwrap_or_default());
        (Mem { anchor: None, base, index, displacement }, text)
    }

    fn memory(&mut self, size: impl Into<Size>) -> (Mem, String) {
        let (mem, text) = self.address();
        (mem, format!("{} ptr {text}", ["byte", "word", "dword", "qword"][bytes(size).ilog2() as usize]))
    }

    fn register_or_memory<T: From<Reg> + From<Mem>>(&mut self, size: impl Into<Size>) -> (T, String) {
        if self.flag() { widened(self.memory(size)) } else { widened(self.register(size)) }
    }

    fn place(&mut self, size: impl Into<Size>) -> (Rm, String) {
        self.register_or_memory(size)
    }

    fn vector_place(&mut self, width: Width) -> (Rm, String) {
        if self.flag() { widened(self.memory(width)) } else { widened(self.vector()) }
    }

    fn immediate(&mut self) -> (i32, String) {
        let value = if self.flag() { self.number() } else { self.number::<i8>().into() };
        (value, value.to_string())
    }

    /// A destination and a source, of which at most one is in memory.
    fn pair(&mut self, width: Width) -> (Rm, Operand, String) {
        let ((dst, left), (src, right)) = match self.below(3) {
            0 => (self.place(width), widened(self.register(width))),
            1 => (self.place(width), widened(self.immediate())),
            _ => (widened(self.register(width)), widened(self.memory(width))),
        };
        (dst, src, format!("{left},{right}"))
    }
}

fn widened<T>((value, text): (impl Into<T>, String)) -> (T, String) {
    (value.into(), text)
}

/// The AVX or the SSE spelling. Only the former names `second`.
fn scalar(masm: &Assembler, mnemonic: &str, first: &str, second: Option<&str>, rest: &str) -> String {
    match (masm.level.has_v3(), second) {
        (true, Some(second)) => format!("v{mnemonic} {first},{second},{rest}"),
        (true, None) => format!("v{mnemonic} {first},{rest}"),
        (false, _) => format!("{mnemonic} {first},{rest}"),
    }
}

/// An instruction of a width, with a register and a second operand.
fn to_register(mnemonic: &str, choices: &mut Choices, emit: impl FnOnce(Width, Reg, Rm)) -> String {
    let width = choices.width();
    let ((dst, left), (src, right)) = (choices.register(width), choices.place(width));
    emit(width, dst, src);
    format!("{mnemonic} {left},{right}")
}

fn in_place(mnemonic: &str, choices: &mut Choices, emit: impl FnOnce(Width, Rm)) -> String {
    let width = choices.width();
    let (place, text) = choices.place(width);
    emit(width, place);
    format!("{mnemonic} {text}")
}

fn to_memory(mnemonic: &str, choices: &mut Choices, emit: impl FnOnce(Size, Mem, Reg)) -> String {
    let size = choices.one_of(&SIZES);
    let ((mem, left), (src, right)) = (choices.memory(size), choices.register(size));
    emit(size, mem, src);
    format!("{mnemonic} {left},{right}")
}

fn extension(masm: &mut Assembler, choices: &mut Choices) -> String {
    let size = choices.one_of(&SIZES);
    let (mnemonic, width) = match size {
        Size::I8 | Size::I16 => ("movsx", W64),
        Size::U8 | Size::U16 => ("movzx", W32),
        Size::I32 => ("movsxd", W64),
        Size::U32 => ("mov", W32),
        Size::U64 => ("mov", W64),
    };
    let ((dst, left), (src, right)) = (choices.register(width), choices.place(size));
    masm.movx(size, dst, src);
    format!("{mnemonic} {left},{right}")
}

fn test_mask(masm: &mut Assembler, choices: &mut Choices) -> String {
    let (width, (mask, _)) = (choices.width(), choices.immediate());
    let (place, text) = choices.place(if (0..256).contains(&mask) { Size::U8 } else { width.into() });
    masm.test(width, place, mask);
    format!("test {text},{mask}")
}

/// Two branches that overlap, so that widening one may put the other out of reach.
fn branches(masm: &mut Assembler, choices: &mut Choices) -> String {
    let (cc, is_forward, [first, second]) =
        (choices.one_of(&CONDITIONS), choices.flag(), [masm.label(), masm.label()]);
    let gaps = [choices.below(8), 116 + choices.below(14), choices.below(8)];
    let mut text = String::new();
    for (step, gap) in gaps.into_iter().chain([0]).enumerate() {
        let (label, number, direction) =
            ([first, second][step % 2], step % 2 + 1, if is_forward { 'f' } else { 'b' });
        text += &if (step < 2) != is_forward {
            masm.bind(label);
            format!("{number}:")
        } else if label == first {
            masm.jcc(cc, label);
            format!("j{} {number}{direction}", lower(cc))
        } else {
            masm.jmp(label);
            format!("jmp {number}{direction}")
        };
        (0..gap).for_each(|_| masm.ret());
        text += &format!("; .fill {gap},1,0xc3; ");
    }
    text
}

/// Where the mnemonic under VEX is not that under EVEX.
fn vex_mnemonic(mnemonic: &str) -> &str {
    match mnemonic {
        "vpandd" | "vpandq" | "vpord" | "vporq" | "vpxord" | "vpxorq" => &mnemonic[..mnemonic.len() - 1],
        "vmovdqu32" | "vmovdqu64" => "vmovdqu",
        "vrndscalepd" => "vroundpd",
        "vextracti32x4" => "vextracti128",
        _ => mnemonic,
    }
}

/// Any row of the table of vector instructions, under either prefix.
fn packed(masm: &mut Assembler, choices: &mut Choices) -> String {
    let (row, op) = choices.one_of(Packed::ALL);
    let is_evex = op.vex.is_none() || masm.level.has_v4();
    masm.level = if is_evex { X64Level::V4 } else { X64Level::V3 };
    let mnemonic = row.trim_end_matches("_TO").to_lowercase();
    let length = match op.operands {
        Operands::Extract(length) => length,
        Operands::FromGeneral | Operands::ToGeneral => Length::Xmm,
        _ => choices.one_of(&[Length::Xmm, Length::Ymm, Length::Zmm][..2 + usize::from(is_evex)]),
    };
    let [mut reg, mut second, number] = [(); 3].map(|()| choices.below(if is_evex { 32 } else { 16 }));
    let vector =
        |number, shift| format!("{}mm{number}", ['x', 'y', 'z'][(length as usize).saturating_sub(shift)]);
    let mut place = |shift: u8| {
        if choices.flag() {
            return (Rm::Reg(number), vector(number, shift.into()));
        }
        let sizes = ["word", "dword", "qword", "xmmword", "ymmword", "zmmword"];
        let (mem, text) = choices.address();
        (mem.into(), format!("{} ptr {text}", sizes[usize::from(3 + length as u8 - shift)]))
    };
    let (rm, other) = match op.operands {
        Operands::Load(shift) | Operands::Store(shift) => place(shift),
        Operands::Extract(_) => place(1),
        Operands::Three | Operands::Compare | Operands::Halve => place(0),
        Operands::Broadcast => (Rm::Reg(number), format!("xmm{number}")),
        Operands::FromMask => (Rm::Reg(number % 8), format!("k{}", number % 8)),
        Operands::FromGeneral | Operands::ToGeneral => {
            widened(choices.register(if mnemonic == "vmovq" { W64 } else { W32 }))
        }
    };
    let gives_mask = is_evex && op.operands == Operands::Compare;
    let is_stored = matches!(op.operands, Operands::Store(_) | Operands::Extract(_) | Operands::ToGeneral);
    let mask = Mask(1 + choices.below(7));
    let (masking, suffix) = match (op.operands, choices.below(3)) {
        _ if !is_evex => (Masking::None, String::new()),
        (Operands::FromMask | Operands::FromGeneral | Operands::ToGeneral, _) | (_, 0) => {
            (Masking::None, String::new())
        }
        (_, 1) if !(gives_mask || is_stored && matches!(rm, Rm::Mem(_))) => {
            (Masking::Zero(mask), format!("{{k{}}}{{z}}", mask.0))
        }
        _ => (Masking::Keep(mask), format!("{{k{}}}", mask.0)),
    };
    reg %= if gives_mask { 8 } else { 32 };
    let own =
        if gives_mask { format!("k{reg}") } else { vector(reg, (op.operands == Operands::Halve).into()) };
    let (first, mut rest) = if is_stored { (other, own) } else { (own, other) };
    match op.operands {
        Operands::Three | Operands::Compare => rest = format!("{},{rest}", vector(second, 0)),
        _ => second = 0,
    }
    let immediate = op.immediate.map(|_| choices.below(16));
    masm.packed(immediate.map_or(op, |value| op.with(value)), length, masking, reg, second, &rm);
    rest.extend(immediate.map(|value| format!(",{value}")));
    if is_evex {
        format!("{{evex}} {mnemonic} {first}{suffix},{rest}")
    } else {
        format!("{} {first},{rest}", vex_mnemonic(&mnemonic))
    }
}

const FORMS: &[Form<Assembler>] = &[
    extension,
    test_mask,
    branches,
    // It has as many instructions as all the other forms.
    packed,
    packed,
    packed,
    packed,
    packed,
    packed,
    packed,
    packed,
    |masm, choices| {
        let (mask, (src, text)) = (choices.below(8), choices.register(W64));
        masm.kmovq(Mask(mask), src);
        format!("kmovq k{mask},{text}")
    },
    |masm, _| {
        masm.vzeroupper();
        "vzeroupper".into()
    },
    |masm, choices| {
        let (op, width) = (choices.one_of(&ALU), choices.width());
        let (dst, src, text) = choices.pair(width);
        masm.alu(op, width, dst, src);
        format!("{} {text}", lower(op))
    },
    |masm, choices| {
        let width = choices.width();
        let ((lhs, left), (rhs, right)) = (choices.register_or_memory::<Operand>(width), choices.immediate());
        masm.cmp(width, lhs, rhs);
        if matches!((lhs, rhs), (Operand::Reg(_), 0)) {
            format!("test {left},{left}")
        } else {
            format!("cmp {left},{right}")
        }
    },
    |masm, choices| {
        let width = choices.width();
        let ((dst, left), (src, right)) =
            (choices.register(width), choices.register_or_memory::<Operand>(width));
        masm.mov(width, dst, src);
        format!("mov {left},{right}")
    },
    |masm, choices| {
        let (value, dst) = (choices.number::<i64>(), Reg(choices.below(16)));
        masm.mov_imm(dst, value);
        format!("mov {},{value}", name(dst, if u32::try_from(value).is_ok() { W32 } else { W64 }))
    },
    |masm, choices| to_memory("mov", choices, |size, mem, src| masm.mov_to(size, mem, src.into())),
    |masm, choices| {
        let size = choices.one_of(&SIZES);
        let ((mem, text), unused) = (choices.memory(size), 32 - 8 * bytes(size).min(4));
        let value = choices.number::<i32>() << unused >> unused;
        masm.mov_to(size, mem, value.into());
        format!("mov {text},{value}")
    },
    |masm, choices| {
        let width = choices.width();
        let ((dst, left), (mem, right)) = (choices.register(width), choices.address());
        masm.lea(width, dst, mem);
        format!("lea {left},{right}")
    },
    |masm, choices| {
        let width = choices.width();
        let ((place, left), (mask, right)) = (choices.place(width), choices.register(width));
        masm.test(width, place, mask);
        format!("test {left},{right}")
    },
    |masm, choices| in_place("inc", choices, |width, place| masm.inc(width, place)),
    |masm, choices| in_place("dec", choices, |width, place| masm.dec(width, place)),
    |masm, choices| {
        let op = choices.one_of(&[Unary::Not, Unary::Neg, Unary::Mul, Unary::Imul, Unary::Div, Unary::Idiv]);
        in_place(&lower(op), choices, |width, place| masm.unary(op, width, place))
    },
    |masm, choices| to_register("imul", choices, |width, dst, src| masm.imul(width, dst, src)),
    |masm, choices| {
        let (factor, text) = choices.immediate();
        to_register("imul", choices, |width, dst, src| masm.imul_imm(width, dst, src, factor)) + "," + &text
    },
    |masm, choices| {
        let width = choices.width();
        masm.cdq(width);
        if width == W32 { "cdq" } else { "cqo" }.into()
    },
    |masm, choices| {
        let (op, mut count) = (choices.one_of(&SHIFTS), choices.number::<i32>());
        let text = in_place(&lower(op), choices, |width, place| {
            masm.shift_imm(op, width, place, count);
            count &= width.bits() - 1;
        });
        format!("{text},{count}")
    },
    |masm, choices| {
        let op = choices.one_of(&SHIFTS);
        in_place(&lower(op), choices, |width, place| masm.shift_cl(op, width, place)) + ",cl"
    },
    |masm, choices| {
        let (op, width) = (choices.one_of(&SHIFTS[..3]), choices.width());
        let ((dst, first), (src, second), (count, third)) =
            (choices.register(width), choices.place(width), choices.register(width));
        masm.shiftx(op, width, dst, src, count);
        format!("{}x {first},{second},{third}", lower(op))
    },
    |masm, choices| {
        let count = choices.below(32).into();
        format!(
            "{},{count}",
            to_register("rorx", choices, |width, dst, src| masm.rorx(width, dst, src, count))
        )
    },
    |masm, choices| {
        let width = choices.width();
        let ((dst, first), (lhs, second), (rhs, third)) =
            (choices.register(width), choices.register(width), choices.place(width));
        masm.andn(width, dst, lhs, rhs);
        format!("andn {first},{second},{third}")
    },
    |masm, choices| {
        let op = choices.one_of(&[
            BitCount::Popcnt,
            BitCount::Lzcnt,
            BitCount::Tzcnt,
            BitCount::Bsr,
            BitCount::Bsf,
        ]);
        to_register(&lower(op), choices, |width, dst, src| masm.bit_count(op, width, dst, src))
    },
    |masm, choices| {
        let width = choices.width();
        let (register, text) = choices.register(width);
        masm.bswap(width, register);
        format!("bswap {text}")
    },
    |masm, choices| {
        let (cc, (dst, text)) = (choices.one_of(&CONDITIONS), choices.register(Size::U8));
        masm.setcc(cc, dst);
        format!("set{} {text}", lower(cc))
    },
    |masm, choices| {
        let cc = choices.one_of(&CONDITIONS);
        to_register(&format!("cmov{}", lower(cc)), choices, |width, dst, src| masm.cmov(cc, width, dst, src))
    },
    |masm, choices| to_memory("xchg", choices, |size, mem, src| masm.xchg(size, mem, src)),
    |masm, choices| {
        // With `rax` the assembler takes a short form, whose operands come the other way round.
        let [first, second] = [(); 2].map(|()| Reg(RAX.0 + 1 + choices.below(15)));
        masm.xchg(Size::U64, first, second);
        format!("xchg {},{}", name(first, W64), name(second, W64))
    },
    |masm, choices| {
        to_memory("lock cmpxchg", choices, |size, mem, src| masm.locked().cmpxchg(size, mem, src))
    },
    |masm, choices| to_memory("lock xadd", choices, |size, mem, src| masm.locked().xadd(size, mem, src)),
    |masm, choices| {
        let (register, text) = choices.register(W64);
        masm.push(register);
        masm.pop(register);
        format!("push {text}; pop {text}")
    },
    |masm, choices| {
        let (mem, text) = choices.memory(Size::U8);
        masm.prefetchw(mem);
        format!("prefetchw {text}")
    },
    |masm, choices| {
        let (is_call, (to, text)) = (choices.flag(), choices.register_or_memory::<Destination>(W64));
        if is_call {
            masm.call(to)
        } else {
            masm.jump(to)
        }
        format!("{} {text}", if is_call { "call" } else { "jmp" })
    },
    |masm, _| {
        masm.pause();
        masm.leave_frame();
        masm.ret();
        masm.trap();
        "pause; leave; ret; ud2".into()
    },
    |masm, choices| {
        let ((dst, left), (src, right)) = (choices.vector(), choices.vector());
        masm.movaps(dst, src);
        scalar(masm, "movaps", &left, None, &right)
    },
    |masm, choices| {
        let (width, is_store) = (choices.width(), choices.flag());
        let ((register, left), (mem, right)) = (choices.vector(), choices.memory(width));
        if is_store {
            masm.movs_to(width, mem, register)
        } else {
            masm.movs(width, register, mem)
        }
        let (left, right) = if is_store { (right, left) } else { (left, right) };
        scalar(masm, &format!("movs{}", precision(width)), &left, None, &right)
    },
    |masm, choices| {
        let (width, is_out) = (choices.width(), choices.flag());
        let ((vector, left), (general, right)) = (choices.vector(), choices.register(width));
        if is_out {
            masm.movd_to(width, general, vector)
        } else {
            masm.movd(width, vector, general)
        }
        let (left, right) = if is_out { (right, left) } else { (left, right) };
        scalar(masm, if width == W32 { "movd" } else { "movq" }, &left, None, &right)
    },
    |masm, choices| {
        let (op, width) =
            (choices.one_of(&[Sse::Add, Sse::Mul, Sse::Sub, Sse::Min, Sse::Div, Sse::Max]), choices.width());
        let ((dst, first), (rhs, third)) = (choices.vector(), choices.vector_place(width));
        let (lhs, second) = if masm.level.has_v3() { choices.vector() } else { (dst, first.clone()) };
        masm.sse(op, width, dst, lhs, rhs);
        scalar(masm, &format!("{}s{}", lower(op), precision(width)), &first, Some(&second), &third)
    },
    |masm, choices| {
        let (op, mnemonic) = choices.one_of(&[
            (Sse::And, "andps"),
            (Sse::AndNot, "andnps"),
            (Sse::Or, "orps"),
            (Sse::Xor, "xorps"),
        ]);
        let ((dst, left), (src, right)) = (choices.vector(), choices.vector());
        masm.sse(op, choices.width(), dst, dst, src);
        scalar(masm, mnemonic, &left, Some(&left), &right)
    },
    |masm, choices| {
        let (width, (dst, left), (src, right)) = (choices.width(), choices.vector(), choices.vector());
        masm.sqrts(width, dst, src);
        scalar(masm, &format!("sqrts{}", precision(width)), &left, Some(&right), &right)
    },
    |masm, choices| {
        let (width, mode, (dst, left), (src, right)) =
            (choices.width(), choices.below(4), choices.vector(), choices.vector());
        masm.rounds(width, dst, src, mode);
        scalar(
            masm,
            &format!("rounds{}", precision(width)),
            &left,
            Some(&right),
            &format!("{right},{}", mode + 8),
        )
    },
    |masm, choices| {
        let width = choices.width();
        let ((sum, first), (lhs, second), (rhs, third)) =
            (choices.vector(), choices.vector(), choices.vector_place(width));
        masm.vfmadd231s(width, sum, lhs, rhs);
        format!("vfmadd231s{} {first},{second},{third}", precision(width))
    },
    |masm, choices| {
        let width = choices.width();
        let ((lhs, left), (rhs, right)) = (choices.vector(), choices.vector_place(width));
        masm.ucomis(width, lhs, rhs);
        scalar(masm, &format!("ucomis{}", precision(width)), &left, None, &right)
    },
    |masm, choices| {
        let (from, (dst, left), (src, right)) = (choices.width(), choices.vector(), choices.vector());
        masm.cvts2s(from, dst, src);
        scalar(masm, if from == W32 { "cvtss2sd" } else { "cvtsd2ss" }, &left, Some(&right), &right)
    },
    |masm, choices| {
        let (from, to) = (choices.width(), choices.width());
        let ((dst, left), (src, right)) = (choices.vector(), choices.place(from));
        masm.cvtsi2s(from, to, dst, src);
        scalar(masm, &format!("cvtsi2s{}", precision(to)), &left, Some(&left), &right)
    },
    |masm, choices| {
        let (from, to) = (choices.width(), choices.width());
        let ((dst, left), (src, right)) = (choices.register(to), choices.vector_place(from));
        masm.cvtts2si(from, to, dst, src);
        scalar(masm, &format!("cvtts{}2si", precision(from)), &left, None, &right)
    },
    |masm, choices| {
        let (register, text) = choices.vector();
        masm.pcmpeqd(register);
        scalar(masm, "pcmpeqd", &text, Some(&text), &text)
    },
    |masm, choices| {
        let (is_left, width, count, (register, text)) =
            (choices.flag(), choices.width(), choices.below(64), choices.vector());
        masm.shift_lanes(is_left, width, register, count);
        let mnemonic =
            format!("ps{}l{}", if is_left { 'l' } else { 'r' }, if width == W32 { 'd' } else { 'q' });
        scalar(masm, &mnemonic, &text, Some(&text), &count.to_string())
    },
];
