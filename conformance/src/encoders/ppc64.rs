//! The forms of POWER's instructions.

use abi::Target;
use masm::ppc64::{Assembler, Bit, Cc, Cr, Vr, Vsr};
use masm::{FReg, Label, MacroAssembler, Reg};

use super::{Choices, Form, Isa, Tools};

pub const ISA: Isa<Assembler> = Isa {
    name: "POWER",
    tools: Tools { prefix: "powerpc64le-linux-gnu-", prelude: ".machine power10", synonyms: None },
    target: |_| Target::Ppc64le { generation: 10 },
    forms: FORMS,
};

#[derive(Clone, Copy)]
struct AnyVsr(u8);

impl Vsr for AnyVsr {
    fn number(self) -> u8 {
        self.0
    }
}

/// The kinds of operand. Each gives its value and its number.
mod operand {
    use super::*;

    macro_rules! kinds {
        ($($name:ident -> $ty:ty = $make:expr, $number:expr;)*) => {
            $(pub fn $name(choices: &mut Choices) -> ($ty, i64) {
                let choose: fn(&mut Choices) -> _ = $number;
                let number = choose(choices);
                ($make(number), i64::from(number))
            })*
        };
    }

    kinds! {
        r -> Reg = Reg, |choices| choices.below(32);
        base -> Reg = Reg, |choices| 1 + choices.below(31);
        f -> FReg = FReg, |choices| choices.below(32);
        v -> Vr = Vr, |choices| choices.below(32);
        x -> AnyVsr = AnyVsr, |choices| choices.below(64);
        cr -> Cr = Cr, |choices| choices.below(8);
        bit -> Bit = Bit, |choices| choices.below(32);
        u2 -> u8 = u8::from, |choices| choices.below(4);
        u3 -> u8 = u8::from, |choices| choices.below(8);
        u4 -> u8 = u8::from, |choices| choices.below(16);
        u5 -> u8 = u8::from, |choices| choices.below(32);
        u6 -> u8 = u8::from, |choices| choices.below(64);
        si -> i16 = i16::from, Choices::number::<i16>;
        ui -> u16 = u16::from, Choices::number::<u16>;
        ds -> i16 = i16::from, |choices| choices.number::<i16>() & !3;
        dq -> i16 = i16::from, |choices| choices.number::<i16>() & !15;
        d34 -> i64 = i64::from, |choices| i64::from(choices.number::<i32>()) << 2 | i64::from(choices.below(4));
        // An update form's base is not its other register.
        low -> Reg = Reg, |choices| choices.below(16);
        high -> Reg = Reg, |choices| 16 + choices.below(16);
    }
}

fn mnemonic(name: &str) -> String {
    name.replace("_dot", ".")
}

/// `text` has a `{}` for each operand.
fn spell(name: &str, text: &str, numbers: &[i64]) -> String {
    let operands =
        numbers.iter().fold(text.to_owned(), |text, number| text.replacen("{}", &number.to_string(), 1));
    format!("{} {operands}", mnemonic(name))
}

macro_rules! forms {
    ($($text:literal $operands:tt: $($name:ident)*;)* $(+ $other:ident)*) => {
        &[$($(forms!(@one $name $text $operands),)*)* $($other),*]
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
    "{},{},{}" (a = r, b = r, c = r): add subf mullw mulld mulhd divw divd modsw modsd and and_dot andc or orc xor nand nor eqv slw srw sraw sld
        srd srad rotld lbzx lhzx lhax lwzx lwax ldx stbx sthx stwx stdx lhbrx lwbrx ldbrx lwarx ldarx stwcx_dot stdcx_dot;
    "{},{},{}" (a = r, b = r, c = u5): srawi;
    "{},{},{}" (a = r, b = r, c = u6): sradi sldi srdi extswsli;
    "{},{},{},{}" (a = r, b = r, c = u6, d = u6): rldicl rldicr rldic rldimi;
    "{},{},{},{},{}" (a = r, b = r, c = u5, d = u5, e = u5): rlwinm rlwinm_dot rlwimi;
    "{},{},{},{},{}" (a = r, b = r, c = r, d = u5, e = u5): rlwnm;
    "{},{},{},{}" (a = r, b = r, c = r, d = bit): isel;
    "{},{},{}" (a = cr, b = r, c = r): cmpw cmpd cmplw cmpld;
    "{},{},{}" (a = cr, b = r, c = si): cmpwi cmpdi;
    "{},{},{}" (a = cr, b = r, c = ui): cmplwi cmpldi;
    "{},{},{},{}" (a = r, b = r, c = r, d = r): maddld;
    "{},{}" (a = r, b = cr): setb;
    "{},{}" (a = r, b = bit): setbc setbcr;
    "{},{},{}" (a = bit, b = bit, c = bit): cror;
    "{},{},{}" (a = u5, b = r, c = r): tw;
    "{},{},{}" (a = u5, b = r, c = si): twi;
    "{},{}({})" (a = r, b = si, c = r): lbz lhz lha lwz stb sth stw;
    "{},{}({})" (a = r, b = ds, c = r): ld lwa std;
    "{},{}({})" (a = r, b = ds, c = base): stdu;
    "{},{}({})" (a = r, b = si, c = base): stbu sthu stwu;
    "{},{}({})" (a = low, b = si, c = high): lbzu lhzu lhau lwzu;
    "{},{}({})" (a = low, b = ds, c = high): ldu;
    "{},{}({})" (a = f, b = si, c = base): lfsu lfdu stfsu stfdu;
    "{},{}({}),0" (a = r, b = d34, c = r): pla plbz plhz plha plwz plwa pld pstb psth pstw pstd;
    "{},{}({}),0" (a = f, b = d34, c = r): plfs plfd pstfs pstfd;
    "{},{}({})" (a = f, b = si, c = r): lfs lfd stfs stfd;
    "{},{},{}" (a = f, b = r, c = r): lfsx lfdx stfsx stfdx;
    "{},{}" (a = f, b = f): fmr fneg fabs frsp fsqrt fsqrts frim frip fcfid fcfids fctiwz fctidz;
    "{},{}" (a = x, b = x): xscvdpspn xscvspdpn xsrdpic xvsqrtsp xvsqrtdp xvrdpim xvrdpip xvrdpic xvcvsxwsp xvcvsxddp
        xvcvspsxws xvcvdpsxds;
    "{},{},{}" (a = f, b = f, c = f): fadd fadds fsub fsubs fdiv fdivs fmul fmuls;
    "{},{},{},{}" (a = f, b = f, c = f, d = f): fmadd fmadds;
    "{},{},{}" (a = cr, b = f, c = f): fcmpu;
    "{},{}" (a = x, b = r): mtvsrd mtvsrwa;
    "{},{}" (a = r, b = x): mfvsrd mfvsrwz;
    "{},{},{}" (a = x, b = x, c = x): xxlxor xvaddsp xvsubsp xvmulsp xvdivsp xvadddp xvsubdp xvmuldp xvdivdp
        xvcmpeqsp xvcmpgtsp xvcmpgesp xvcmpeqdp xvcmpgtdp xvcmpgedp;
    "{},{},{},{}" (a = x, b = x, c = x, d = u2): xxpermdi;
    "{},{},{}" (a = x, b = r, c = r): lxvd2x stxvd2x lxvx stxvx lxsdx lxsiwzx;
    "{},{}({})" (a = x, b = dq, c = r): lxv stxv;
    "{},{},{}" (a = v, b = v, c = v): vaddubm vadduhm vadduwm vaddudm vsububm vsubuhm vsubuwm vsubudm vand vor vxor
        vmuluwm vminsw vmaxsw vslw vsrw vsraw vsld vsrd vmrghb vmrghh vmrghw vmrglh vmrglw
        vmulld vminsd vmaxsd vsrad vrlw vrld vcmpequw vcmpequd vcmpgtsw vcmpgtsd;
    "{},{}" (a = v, b = v): vupkhsb vupkhsh vupkhsw vupklsh vupklsw;
    "{},{},{}" (a = v, b = v, c = u4): vspltb;
    "{},{},{}" (a = v, b = v, c = u3): vsplth;
    "{},{},{}" (a = v, b = v, c = u2): vspltw;
    "{},{},{},{}" (a = v, b = v, c = v, d = v): vmladduhm;
    "{},{},{},{}" (a = v, b = v, c = v, d = u4): vsldoi;
    + jump + conditional_branch + record_form
};

fn record_form(masm: &mut Assembler, choices: &mut Choices) -> String {
    let forms: &[Form<Assembler>] = forms! {
        "{},{},{}" (a = r, b = r, c = r): add subf and;
        "{},{},{},{}" (a = r, b = r, c = u6, d = u6): rldicl rldicr rldic;
        "{},{},{},{},{}" (a = r, b = r, c = u5, d = u5, e = u5): rlwinm;
    };
    let text = choices.one_of(forms)(masm, choices);
    masm.record();
    text.replacen(' ', ". ", 1)
}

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
    let counts = choices.flag();
    across(masm, words, is_forward, |masm, label| {
        if counts { masm.branch_on_count(cc.is_set, label) } else { masm.bc(cc, label) }
    });
    let test = |is_set| match (counts, is_set) {
        (true, true) => "bdz".to_owned(),
        (true, false) => "bdnz".to_owned(),
        (false, _) => format!("{} {},", if is_set { "bt" } else { "bf" }, cc.bit.0),
    };
    let reaches = words <= if is_forward { 8190 } else { 8192 };
    across_text(
        words,
        is_forward,
        &if reaches { test(cc.is_set) } else { format!("{} .+8; b", test(!cc.is_set)) },
    )
}
