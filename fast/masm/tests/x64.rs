//! The x86-64 encoder against binutils' disassembler.

use std::process::Command;

use abi::{Symbol, Target, X64Features};
use scorch_masm::Width::{W32, W64};
use scorch_masm::x64::*;
use scorch_masm::{FReg, MacroAssembler, Mem, Reg, Size};

const QUAD: [&str; 16] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15",
];
const BYTE: [&str; 8] = ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"];
const BASE: u32 = 0x1000;
const SYMBOL: u32 = 0x5000;

/// Instructions, and what each should disassemble to.
struct Listing {
    masm: Assembler,
    expected: Vec<String>,
}

impl Listing {
    fn new(v3: bool) -> Self {
        Self { masm: Assembler::new(Target::X64(X64Features { v3 })), expected: Vec::new() }
    }

    fn expect(&mut self, text: impl Into<String>) -> &mut Assembler {
        self.expected.push(text.into());
        &mut self.masm
    }

    fn check(self, name: &str) {
        let mut code = self.masm.finish().code;
        for relocation in &code.relocations {
            relocation.apply(
                &mut code.bytes,
                BASE,
                if relocation.symbol == Symbol::Code { BASE } else { SYMBOL },
            );
        }
        let path = format!("{}/{name}.bin", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, &code.bytes).unwrap();
        let output = Command::new("objdump")
            .args(["-D", "-bbinary", "-mi386:x86-64", "-Mintel", "--insn-width=15"])
            .args([format!("--adjust-vma={BASE}"), path])
            .output()
            .expect("binutils is installed");
        let text = String::from_utf8(output.stdout).unwrap();
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let actual: Vec<_> = text.lines().filter_map(|line| line.split('\t').nth(2)).map(squeezed).collect();
        for (actual, expected) in actual.iter().zip(&self.expected) {
            assert_eq!(actual, expected);
        }
        assert_eq!(actual.len(), self.expected.len());
    }
}

fn registers() -> impl Iterator<Item = (Reg, &'static str)> {
    (0..).map(Reg).zip(QUAD)
}

#[test]
fn every_base_and_index_is_addressed() {
    let mut listing = Listing::new(false);
    for (base, base_name) in registers() {
        let zero = if base.0 & 7 == RBP.0 { "+0x0" } else { "" };
        for (displacement, text) in
            [(0, zero), (127, "+0x7f"), (-128, "-0x80"), (128, "+0x80"), (-129, "-0x81")]
        {
            let mem = Mem::at(base, displacement);
            listing.expect(format!("lea r9,[{base_name}{text}]")).lea(W64, R9, mem);
            for (index, index_name) in registers().filter(|&(index, _)| index != RSP) {
                let shift = u32::from(index.0 + base.0) % 4;
                let address = format!("[{base_name}+{index_name}*{}{text}]", 1 << shift);
                listing.expect(format!("lea eax,{address}")).lea(W32, RAX, mem.indexed(index, shift));
            }
        }
    }
    listing.expect("lea rax,[r12*8+0x10]").lea(W64, RAX, Mem::scaled(R12, 3, 16));
    listing.expect("lea rax,[r9+0x10]").lea(W64, RAX, Mem::scaled(R9, 0, 16));
    listing.check("addressing");
}

#[test]
fn byte_operands_never_name_the_high_halves() {
    let mut listing = Listing::new(false);
    for (register, name) in registers() {
        let name =
            BYTE.get(usize::from(register.0)).map_or_else(|| format!("{name}b"), |&name| name.to_owned());
        listing.expect(format!("mov BYTE PTR [rax],{name}")).mov_to(
            Size::U8,
            Mem::at(RAX, 0),
            register.into(),
        );
        listing.expect(format!("movzx esi,{name}")).movx(Size::U8, RSI, register);
        listing.expect(format!("movsx rcx,{name}")).movx(Size::I8, RCX, register);
        listing.expect(format!("setg {name}")).setcc(Cc::G, register);
        listing.expect(format!("test {name},0x81")).test(W32, register, 0x81);
    }
    listing.check("bytes");
}

#[test]
fn integer_instructions() {
    let (mut listing, mem) = (Listing::new(true), Mem::at(R13, 8));
    let operations = [Alu::Add, Alu::Or, Alu::Adc, Alu::Sbb, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp];
    for op in operations {
        let name = format!("{op:?}").to_lowercase();
        listing.expect(format!("{name} r8,rdi")).alu(op, W64, R8, RDI);
        listing.expect(format!("{name} ecx,DWORD PTR [r13+0x8]")).alu(op, W32, RCX, mem);
        listing.expect(format!("{name} DWORD PTR [r13+0x8],0xffffff80")).alu(op, W32, mem, -128);
        listing.expect(format!("{name} rdx,0x80")).alu(op, W64, RDX, 128);
    }
    for op in [Shift::Rol, Shift::Ror, Shift::Shl, Shift::Shr, Shift::Sar] {
        let name = format!("{op:?}").to_lowercase();
        listing.expect(format!("{name} r10d,0x3")).shift_imm(op, W32, R10, 35);
        listing.expect(format!("{name} rbx,cl")).shift_cl(op, W64, RBX);
        if !matches!(op, Shift::Rol | Shift::Ror) {
            listing.expect(format!("{name}x r9,rsi,r14")).shiftx(op, W64, R9, RSI, R14);
        }
    }
    for op in [Unary::Not, Unary::Neg, Unary::Mul, Unary::Imul, Unary::Div, Unary::Idiv] {
        listing.expect(format!("{op:?} r11").to_lowercase()).unary(op, W64, R11);
    }
    for op in [BitCount::Popcnt, BitCount::Lzcnt, BitCount::Tzcnt, BitCount::Bsr, BitCount::Bsf] {
        listing.expect(format!("{op:?} r8d,edx").to_lowercase()).bit_count(op, W32, R8, RDX);
    }
    listing.expect("mov r9d,0xffffffff").mov_imm(R9, u32::MAX.into());
    listing.expect("mov r9,0xffffffffffffffff").mov_imm(R9, -1);
    listing.expect("movabs rsi,0x100000000").mov_imm(RSI, 1 << 32);
    listing.expect("movsx rax,WORD PTR [r13+0x8]").movx(Size::I16, RAX, mem);
    listing.expect("movzx eax,WORD PTR [r13+0x8]").movx(Size::U16, RAX, mem);
    listing.expect("movsxd r15,edi").movx(Size::I32, R15, RDI);
    listing.expect("mov WORD PTR [r13+0x8],0xfffe").mov_to(Size::I16, mem, (-2).into());
    listing.expect("mov WORD PTR [r13+0x8],r8w").mov_to(Size::U16, mem, R8.into());
    listing.expect("mov QWORD PTR [r13+0x8],0x7").mov_to(Size::U64, mem, 7.into());
    listing.expect("test edx,0x100").test(W32, RDX, 256);
    listing.expect("imul rax,r8").imul(W64, RAX, R8);
    listing.expect("imul eax,r8d,0x1f").imul_imm(W32, RAX, R8, 31);
    listing.expect("imul eax,r8d,0x3e8").imul_imm(W32, RAX, R8, 1000);
    listing.expect("inc DWORD PTR [r13+0x8]").inc(W32, mem);
    listing.expect("dec r12").dec(W64, R12);
    listing.expect("cdq").cdq(W32);
    listing.expect("cqo").cdq(W64);
    listing.expect("rorx r8,rax,0x5").rorx(W64, R8, RAX, 5);
    listing.expect("andn eax,r9d,r10d").andn(W32, RAX, R9, R10);
    listing.expect("bswap r9").bswap(W64, R9);
    listing.expect("cmovbe eax,r14d").cmov(Cc::Be, W32, RAX, R14);
    listing.expect("xchg DWORD PTR [r13+0x8],esi").xchg(Size::U32, mem, RSI);
    listing.expect("lock cmpxchg QWORD PTR [r13+0x8],r8").locked().cmpxchg(Size::U64, mem, R8);
    listing.expect("lock cmpxchg BYTE PTR [r13+0x8],sil").locked().cmpxchg(Size::U8, mem, RSI);
    listing.expect("lock xadd DWORD PTR [r13+0x8],edx").locked().xadd(Size::U32, mem, RDX);
    listing.expect("push r12").push(R12);
    listing.expect("pop rbx").pop(RBX);
    listing.expect("pause").pause();
    listing.expect("prefetchw BYTE PTR [r13+0x8]").prefetchw(mem);
    listing.expect("call QWORD PTR [r13+0x8]").call(mem);
    listing.expect("jmp r11").jump(R11);
    listing.check("integers");
}

#[test]
fn floating_instructions_with_and_without_avx() {
    let (low, high, mem) = (FReg(1), FReg(9), Mem::at(R8, 0));
    for v3 in [false, true] {
        let mut listing = Listing::new(v3);
        let v = if v3 { "v" } else { "" };
        // The AVX form names its first source apart from its destination.
        let also = |register: &str| if v3 { format!("{register},") } else { String::new() };
        for op in [Sse::Add, Sse::Mul, Sse::Sub, Sse::Min, Sse::Div, Sse::Max] {
            let name = format!("{v}{op:?}").to_lowercase();
            listing.expect(format!("{name}sd xmm9,{}xmm1", also("xmm9"))).sse(op, W64, high, high, low);
            listing
                .expect(format!("{name}ss xmm1,{}DWORD PTR [r8]", also("xmm1")))
                .sse(op, W32, low, low, mem);
        }
        listing.expect(format!("{v}xorps xmm1,{}xmm9", also("xmm1"))).sse(Sse::Xor, W64, low, low, high);
        listing.expect(format!("{v}movaps xmm9,xmm1")).movaps(high, low);
        listing.expect(format!("{v}movsd xmm9,QWORD PTR [r8]")).movs(W64, high, mem);
        listing.expect(format!("{v}movss DWORD PTR [r8],xmm1")).movs_to(W32, mem, low);
        listing.expect(format!("{v}movq xmm1,r10")).movd(W64, low, R10);
        listing.expect(format!("{v}movd eax,xmm9")).movd_to(W32, RAX, high);
        listing.expect(format!("{v}sqrtsd xmm1,{}xmm9", also("xmm9"))).sqrts(W64, low, high);
        listing.expect(format!("{v}roundsd xmm1,{}xmm9,0x9", also("xmm9"))).rounds(W64, low, high, 1);
        listing.expect(format!("{v}ucomiss xmm9,xmm1")).ucomis(W32, high, low);
        listing.expect(format!("{v}ucomisd xmm1,xmm9")).ucomis(W64, low, high);
        listing.expect(format!("{v}cvtss2sd xmm1,{}xmm9", also("xmm9"))).cvts2s(W32, low, high);
        listing.expect(format!("{v}cvtsi2ss xmm9,{}rdx", also("xmm9"))).cvtsi2s(W64, W32, high, RDX);
        listing.expect(format!("{v}cvttsd2si r9d,xmm1")).cvtts2si(W64, W32, R9, low);
        listing.expect(format!("{v}pcmpeqd xmm9,{}xmm9", also("xmm9"))).pcmpeqd(high);
        listing.expect(format!("{v}psllq xmm9,{}0x3f", also("xmm9"))).shift_lanes(true, W64, high, 63);
        if v3 {
            listing.expect("vfmadd231sd xmm1,xmm9,QWORD PTR [r8]").vfmadd231s(W64, low, high, mem);
        }
        listing.check(&format!("{v}floats"));
    }
}

#[test]
fn a_relative_address_allows_for_the_immediate_after_it() {
    let (mut listing, mem) = (Listing::new(false), Mem::absolute(Symbol::Profile, 4));
    listing.expect("inc DWORD PTR [rip+0x3ffe] # 0x5004").inc(W32, mem);
    listing.expect("add DWORD PTR [rip+0x3ff7],0x2 # 0x5004").alu(Alu::Add, W32, mem, 2);
    listing.expect("cmp DWORD PTR [rip+0x3fed],0x5000 # 0x5004").cmp(W32, mem, Symbol::Profile);
    listing.expect("mov eax,DWORD PTR [rcx*4+0x5004]").mov(W32, RAX, mem.indexed(RCX, 2));
    listing.expect("call 0x5000").call(Symbol::Profile);
    listing.check("relative");
}

#[test]
fn a_branch_is_widened_when_one_within_its_reach_is() {
    let mut listing = Listing::new(false);
    let (start, near, far) = (listing.masm.here(), listing.masm.label(), listing.masm.label());
    let fill = |listing: &mut Listing, bytes| (0..bytes).for_each(|_| listing.expect("ret").ret());
    // With the second branch short, the first would reach.
    listing.expect("jmp 0x1087").jmp(near);
    listing.expect("jl 0x108d").jcc(Cc::L, far);
    fill(&mut listing, 124);
    listing.masm.bind(near);
    fill(&mut listing, 6);
    listing.masm.bind(far);
    listing.expect("jne 0x108d").jcc(Cc::Ne, far);
    listing.expect("jmp 0x1000").jmp(start);
    listing.expect("nop DWORD PTR [rax+0x0]").buffer().align(8);
    listing.check("branches");
}
