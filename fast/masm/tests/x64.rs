//! Addresses, relocations and padding against binutils' disassembler. The `encoders` suite has the instructions.

use std::process::Command;

use abi::{Symbol, Target, X64Level};
use scorch_masm::Width::{W32, W64};
use scorch_masm::x64::*;
use scorch_masm::{MacroAssembler, Mem, Reg};

const QUAD: [&str; 16] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15",
];
const BASE: u32 = 0x1000;
const SYMBOL: u32 = 0x5000;

/// Instructions, and what each should disassemble to.
struct Listing {
    masm: Assembler,
    expected: Vec<String>,
}

impl Listing {
    fn new() -> Self {
        Self { masm: Assembler::new(Target::X64(X64Level::V2)), expected: Vec::new() }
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
    let mut listing = Listing::new();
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
fn a_relative_address_allows_for_the_immediate_after_it() {
    let (mut listing, mem) = (Listing::new(), Mem::absolute(Symbol::Profile, 4));
    listing.expect("inc DWORD PTR [rip+0x3ffe] # 0x5004").inc(W32, mem);
    listing.expect("add DWORD PTR [rip+0x3ff7],0x2 # 0x5004").alu(Alu::Add, W32, mem, 2);
    listing.expect("cmp DWORD PTR [rip+0x3fed],0x5000 # 0x5004").cmp(W32, mem, Symbol::Profile);
    listing.expect("mov eax,DWORD PTR [rcx*4+0x5004]").mov(W32, RAX, mem.indexed(RCX, 2));
    listing.expect("call 0x5000").call(Symbol::Profile);
    listing.check("relative");
}

#[test]
fn a_branch_is_widened_when_one_within_its_reach_is() {
    let mut listing = Listing::new();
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
