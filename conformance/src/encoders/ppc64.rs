//! The forms of POWER's instructions.

use abi::Target;
use masm::ppc64::{Assembler, Bit, Cc, Cr};
use masm::{FReg, Label, MacroAssembler, Reg};

use super::{Choices, Form, Isa, Tools};

pub const ISA: Isa<Assembler> = Isa {
    name: "POWER",
    tools: Tools { prefix: "powerpc64le-linux-gnu-", prelude: ".machine power10", synonyms: None },
    target: |_| Target::Ppc64le { generation: 10 },
    forms: FORMS,
};

/// The kinds of operand. Each gives its value and its number.
mod operand {
    use super::*;

    macro_rules! kinds {
        ($($name:ident -> $ty:ty = $make:expr, $number:expr;)*) => {
            $(pub fn $name(choices: &mut Choices) -> ($ty, i32) {
                let choose: fn(&mut Choices) -> _ = $number;
                let number = choose(choices);
                ($make(number), i32::from(number))
            })*
        };
    }

    kinds! {
        r -> Reg = Reg, |choices| choices.below(32);
        base -> Reg = Reg, |choices| 1 + choices.below(31);
        f -> FReg = FReg, |choices| choices.below(32);
        cr -> Cr = Cr, |choices| choices.below(8);
        bit -> Bit = Bit, |choices| choices.below(32);
        u5 -> u8 = u8::from, |choices| choices.below(32);
        u6 -> u8 = u8::from, |choices| choices.below(64);
        si -> i16 = i16::from, Choices::number::<i16>;
        ui -> u16 = u16::from, Choices::number::<u16>;
        ds -> i16 = i16::from, |choices| choices.number::<i16>() & !3;
    }
}

fn mnemonic(name: &str) -> String {
    name.replace("_dot", ".")
}

/// `text` has a `{}` for each operand.
fn spell(name: &str, text: &str, numbers: &[i32]) -> String {
    let operands =
        numbers.iter().fold(text.to_owned(), |text, number| text.replacen("{}", &number.to_string(), 1));
    format!("{} {operands}", mnemonic(name))
}

macro_rules! forms {
    ($($text:literal $operands:tt: $($name:ident)*;)*) => {
        &[$($(forms!(@one $name $text $operands),)*)* jump, conditional_branch]
    };
    (@one $name:ident $text:literal ($($operand:ident = $kind:ident),*)) => {
        |masm, _choices| {
            $(let $operand = operand::$kind(_choices);)*
            masm.$name($($operand.0),*);
            spell(stringify!($name), $text, &[$($operand.1),*])
        }
    };
}

const FORMS: &[Form<Assembler>] = forms! {
    "" (): sync lwsync isync blr bctr bctrl;
    "{}" (a = r): mflr mtlr mtctr;
    "{},{}" (a = r, b = r): neg extsb extsh extsw cntlzw cntlzd popcntw popcntd cnttzw cnttzd brw brd mr;
    "{},{}" (a = r, b = si): li;
    "{},{},{}" (a = r, b = r, c = si): addi addis mulli subfic;
    "{},{},{}" (a = r, b = r, c = ui): ori oris xori xoris andi_dot andis_dot;
    "{},{},{}" (a = r, b = r, c = r): add subf mullw mulld mulhd divw divd and and_dot andc or xor slw srw sraw sld
        srd srad rotld lbzx lhzx lhax lwzx lwax ldx stbx sthx stwx stdx lhbrx lwbrx ldbrx lwarx ldarx stwcx_dot stdcx_dot;
    "{},{},{}" (a = r, b = r, c = u5): srawi;
    "{},{},{}" (a = r, b = r, c = u6): sradi sldi srdi;
    "{},{},{},{}" (a = r, b = r, c = u6, d = u6): rldicl rldicr rldic rldimi;
    "{},{},{},{},{}" (a = r, b = r, c = u5, d = u5, e = u5): rlwinm rlwinm_dot rlwimi;
    "{},{},{},{},{}" (a = r, b = r, c = r, d = u5, e = u5): rlwnm;
    "{},{},{},{}" (a = r, b = r, c = r, d = bit): isel;
    "{},{},{}" (a = cr, b = r, c = r): cmpw cmpd cmplw cmpld;
    "{},{},{}" (a = cr, b = r, c = si): cmpwi cmpdi;
    "{},{},{}" (a = cr, b = r, c = ui): cmplwi cmpldi;
    "{},{},{}" (a = bit, b = bit, c = bit): cror;
    "{},{},{}" (a = u5, b = r, c = r): tw;
    "{},{},{}" (a = u5, b = r, c = si): twi;
    "{},{}({})" (a = r, b = si, c = r): lbz lhz lha lwz stb sth stw;
    "{},{}({})" (a = r, b = ds, c = r): ld lwa std;
    "{},{}({})" (a = r, b = ds, c = base): stdu;
    "{},{}({})" (a = f, b = si, c = r): lfs lfd stfs stfd;
    "{},{},{}" (a = f, b = r, c = r): lfsx lfdx stfsx stfdx;
    "{},{}" (a = f, b = f): fmr fneg fabs frsp fsqrt fsqrts frim frip fcfid fcfids fctiwz fctidz xscvdpspn xscvspdpn xsrdpic;
    "{},{},{}" (a = f, b = f, c = f): fadd fadds fsub fsubs fdiv fdivs fmul fmuls xxlxor;
    "{},{},{},{}" (a = f, b = f, c = f, d = f): fmadd fmadds;
    "{},{},{}" (a = cr, b = f, c = f): fcmpu;
    "{},{}" (a = f, b = r): mtvsrd mtvsrwa;
    "{},{}" (a = r, b = f): mfvsrd mfvsrwz;
};

/// Puts a branch before or after `words` of filling, with its label on the other side.
fn across(masm: &mut Assembler, words: i32, is_forward: bool, branch: impl Fn(&mut Assembler, Label)) {
    let label = masm.label();
    let end =
        |masm: &mut Assembler, is_branch| if is_branch { branch(masm, label) } else { masm.bind(label) };
    end(masm, is_forward);
    (0..words).for_each(|_| masm.buffer().word(0));
    end(masm, !is_forward);
}

fn across_text(words: i32, is_forward: bool, branch: &str) -> String {
    let filling = format!(".skip {}", 4 * words);
    if is_forward { format!("{branch} 1f; {filling}; 1:") } else { format!("1: {filling}; {branch} 1b") }
}

fn jump(masm: &mut Assembler, choices: &mut Choices) -> String {
    let (words, is_forward, is_call) = (choices.below(200).into(), choices.flag(), choices.flag());
    across(masm, words, is_forward, if is_call { Assembler::bl } else { Assembler::b });
    across_text(words, is_forward, if is_call { "bl" } else { "b" })
}

/// Near, or at the end of the near form's reach.
fn conditional_branch(masm: &mut Assembler, choices: &mut Choices) -> String {
    let (cc, is_forward) = (Cc { bit: Bit(choices.below(32)), is_set: choices.flag() }, choices.flag());
    let words = choices.one_of(&[0, 1, 50, 8189, 8190, 8191, 8192, 8193]);
    across(masm, words, is_forward, |masm, label| masm.bc(cc, label));
    let test = |is_set| format!("{} {},", if is_set { "bt" } else { "bf" }, cc.bit.0);
    let reaches = words <= if is_forward { 8190 } else { 8192 };
    across_text(
        words,
        is_forward,
        &if reaches { test(cc.is_set) } else { format!("{} .+8; b", test(!cc.is_set)) },
    )
}
