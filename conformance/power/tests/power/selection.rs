//! The instructions that small graphs get. The back end's own tests check what such graphs compute.

use abi::Target;
use abi::body::MachineCode;
use masm::ppc64::Assembler;
use masm::{MacroAssembler, Mem, Size};
use scorch_power::{Image, disassemble};

/// `body` has an array in v0, ints in v1 and v2, and longs in v3 and v4.
fn compile(generation: u8, body: &str) -> MachineCode {
    let kinds = ["Reference", "Int", "Int", "Long", "Long"];
    let parameters = kinds.iter().enumerate().map(|(it, kind)| format!("v{it} {kind} = Parameter {it}\n"));
    let result = body.rsplit_once(" =").and_then(|(before, _)| before.rsplit(' ').next()).unwrap();
    let text = format!("call ({}) {result}\nb0:\n{}{body}", kinds.join(" "), String::from_iter(parameters));
    let graph = ir::parse(&text.replace("; ", "\n")).unwrap();
    ir::verify(&graph).unwrap();
    let options = backend::Options { check: true, registers: None };
    backend::compile(Target::Ppc64le { generation }, &graph, options).unwrap().code
}

#[track_caller]
fn assert_selects(generation: u8, body: &str, expected: &str) {
    let listing = disassemble(&compile(generation, body).bytes);
    let mnemonics = listing.iter().filter_map(|line| line.split(' ').next());
    let work = mnemonics.filter(|it| !["mr", "nop", "b", "blr", "trap"].contains(it));
    assert_eq!(Vec::from_iter(work).join(" "), expected, "{listing:#?}");
}

#[test]
fn shifts_and_masks_are_one_rotation() {
    assert_selects(
        8,
        "v5 Int = Ushr (v1 5); v6 Int = And (v5 63); v7 Int = Shl (v6 3); Return (v7)",
        "rlwinm",
    );
    assert_selects(8, "v5 Long = Convert (v1); v6 Long = And (v5 4294967295L); Return (v6)", "clrldi");
    let merge = "v5 Int = And (v1 -65281); v6 Int = Shl (v2 8); v7 Int = And (v6 65280); v8 Int = Or (v5 v7)";
    assert_selects(8, &format!("{merge}; Return (v8)"), "rlwimi");
}

#[test]
fn neighbouring_elements_share_their_address() {
    let body = "v5 Int = And (v1 255); v6 Int = Load I32 Unknown 16 scale 2 (v0 v5); Return (v6)";
    assert_selects(8, body, "rlwinm add lwz");
    let body =
        "v5 Int = Load I32 Unknown 16 scale 2 (v0 v1); Store I32 Unknown 20 scale 2 (v0 v1 v5); Return (v5)";
    assert_selects(8, body, "rldic add lwz stw");
}

#[test]
fn a_comparison_is_made_once_or_by_a_record_form() {
    let body = "v5 Long = Select Lt (v1 v2 v3 v4); v6 Long = Select Eq (v2 v1 v4 v5); Return (v6)";
    assert_selects(8, body, "cmpw isel isel");
    let body =
        "v5 Long = Sub (v3 v4); Branch Lt (v5 0L) -> b1 b2; b1 0.1:; Return (v3); b2 0.9:; Return (v5)";
    assert_selects(8, body, "subf. blt");
}

#[test]
fn a_counted_loop_has_the_count_register_and_an_update_form() {
    let body = "v5 Long = Address I32 Unknown 12 (v0); Jump -> b1
        b1 50 from b0 b2:; v6 Long = Phi (v3 v9); v7 Long = Phi (v5 v10); v8 Int = Phi (v1 v12)
        v9 Long = Add (v6 -1L); Branch Ne (v9 0L) -> b2 b3
        b2 49:; v10 Long = Add (v7 4L); v11 Int = Load I32 Unknown 0 (v10); v12 Int = Add (v8 v11); Jump -> b1
        b3 1:; Return (v8)";
    assert_selects(8, body, "addi mtctr lwzu add bdnz");
}

#[test]
fn later_processors_get_their_own_instructions() {
    for (body, power8, power9, power10) in [
        ("v5 Int = Rem (v1 v2)", "cmpwi divw mullw subf iseleq", "cmpwi modsw iseleq", "cmpwi modsw iseleq"),
        ("v6 Long = Mul (v3 v4); v5 Long = Add (v6 v3)", "mulld add", "maddld", "maddld"),
        ("v6 Long = Convert (v1); v5 Long = Shl (v6 3)", "extsw sldi", "extswsli", "extswsli"),
        ("v5 Int = TrailingZeros (v1)", "addi andc popcntw", "cnttzw", "cnttzw"),
        ("v5 Int = Compare Ge (v3 v4)", "cmpd li isellt", "cmpd li isellt", "cmpd setbcr"),
        ("v5 Int = Load I32 Fixed 4 (c1)", "lis lwz", "lis lwz", "plwz"),
        ("v5 Int = Add (v1 100000)", "addis addi", "addis addi", "paddi"),
    ] {
        for (generation, expected) in (8..).zip([power8, power9, power10]) {
            assert_selects(generation, &format!("{body}; Return (v5)"), expected);
        }
    }
}

#[test]
fn a_widened_shift_ignores_the_upper_half_of_its_int() {
    let mut image = Image::new(9);
    let shift = compile(9, "v5 Long = Convert (v1); v6 Long = Shl (v5 3); Return (v6)");
    let (shift, output) = (image.code(&shift, |_| unreachable!()), image.data(&[0; 8]));
    let mut masm = Assembler::new(image.target());
    masm.enter_frame();
    masm.constant(Assembler::ARGUMENTS[1], 0x1234_ffff_fffd);
    masm.constant(Assembler::METHOD, shift.into());
    masm.call(Assembler::METHOD);
    masm.constant(Assembler::SCRATCH, output.into());
    masm.store(Size::U64, Mem::at(Assembler::SCRATCH, 0), Assembler::RESULT);
    masm.leave_frame();
    masm.ret();
    let main = image.code(&masm.finish().code, |_| unreachable!());
    assert_eq!(image.run(main, output, 8), (-3_i64 << 3).to_le_bytes());
}
