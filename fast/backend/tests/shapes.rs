//! The x86-64 code and the tables that small graphs get.

use abi::body::{Location, OnException, OptimizedBody, Speculation};
use abi::runtime::LeafCall;
use abi::{Kind, Symbol, Target, X64Level};
use scorch_backend::Options;

fn compile_graph(graph: &ir::Graph) -> OptimizedBody {
    ir::verify(graph).unwrap();
    scorch_backend::compile(Target::X64(X64Level::V3), graph, Options { check: true, registers: None })
        .unwrap()
}

fn compile(text: &str) -> OptimizedBody {
    compile_graph(&ir::parse(text).unwrap())
}

fn occurrences(body: &OptimizedBody, bytes: &[u8]) -> usize {
    body.code.bytes.windows(bytes.len()).filter(|&window| window == bytes).count()
}

fn mentions(body: &OptimizedBody, symbol: Symbol) -> usize {
    body.code.relocations.iter().filter(|relocation| relocation.symbol == symbol).count()
}

#[test]
fn a_leaf_has_no_frame_and_folds_its_addresses() {
    let body = compile(
        "call (Reference Int) Int
        b0:
          v0 Reference = Parameter 0
          v1 Int = Parameter 1
          v2 Reference = Load Reference Field c0 12 (v0)
          v3 Int = Load I32 Field c1 8 (v2)
          v4 Int = Shl (v1 2)
          v5 Int = Add (v3 v4)
          Return (v5)",
    );
    // mov ecx, [rdi+12]; mov ecx, [rcx*8+8]; lea eax, [rcx+rsi*4]; ret; ud2
    let expected = [0x8b, 0x4f, 12, 0x8b, 0x0c, 0xcd, 8, 0, 0, 0, 0x8d, 0x04, 0xb1, 0xc3, 0x0f, 0x0b];
    assert_eq!(body.code.bytes, expected);
}

#[test]
fn a_load_is_folded_across_a_reachability_fence() {
    let body = compile(
        "call (Reference Int) Int
        b0:
          v0 Reference = Parameter 0
          v1 Int = Parameter 1
          v2 Int = Load I32 Field c0 12 (v0)
          KeepAlive (v0)
          v3 Int = Xor (v1 v2)
          Return (v3)",
    );
    // xor esi, [rdi+12]
    assert_eq!(occurrences(&body, &[0x33, 0x77, 12]), 1, "{:x?}", body.code.bytes);
}

#[test]
fn only_an_int_that_may_be_negative_has_its_sign_extended() {
    for (int, extensions) in [("Ushr (v0 31)", 0), ("And (v0 7)", 0), ("Ushr (v0 32)", 1), ("And (v0 -2)", 1)]
    {
        let body = compile(&format!(
            "call (Int) Long
            b0:
              v0 Int = Parameter 0
              v1 Int = {int}
              v2 Long = Convert (v1)
              Return (v2)"
        ));
        // movsxd
        assert_eq!(occurrences(&body, &[0x48, 0x63]), extensions, "{int}");
    }
}

#[test]
fn a_range_check_is_the_null_check_too() {
    let body = compile(
        "call (Reference Int)
        b0:
          v0 Reference = Parameter 0
          v1 Int = Parameter 1
          Guard Ne NotNull (v0 null) @ Reexecute Propagate m0:2 [v0 v1]
          v2 Int = Load I32 Length 8 (v0)
          Guard ULt InRange (v1 v2) @ Reexecute Propagate m0:2 [v0 v1]
          Return",
    );
    let [(access, exit)] = body.tables.null_checks[..] else { panic!("{:?}", body.tables.null_checks) };
    // cmp esi, [rdi+8]
    assert_eq!(body.code.bytes[access as usize..][..3], [0x3b, 0x77, 8]);
    assert_eq!(body.tables.site(exit + 5).unwrap().reason, Some(Speculation::NotNull));
}

/// A13, A19, A20 and A23.
#[test]
fn set_and_exchange_are_one_locked_instruction_with_the_same_barrier() {
    for (kind, storage, barriers) in [("Int", "I32", 0), ("Long", "I64", 0), ("Reference", "Reference", 1)] {
        for (operation, result) in [("CompareAndSet", "Int"), ("CompareAndExchange", kind)] {
            let body = compile(&format!(
                "call (Reference Long {kind} {kind}) {result}
                b0:
                  v0 Reference = Parameter 0
                  v1 Long = Parameter 1
                  v2 {kind} = Parameter 2
                  v3 {kind} = Parameter 3
                  v4 {result} = {operation} {storage} Unknown 0 scale 0 Volatile (v0 v1 v2 v3)
                  Return (v4)"
            ));
            assert_eq!((occurrences(&body, &[0xf0]), occurrences(&body, &[0x0f, 0xb1])), (1, 1));
            assert_eq!(
                (mentions(&body, Symbol::CardTable), body.code.relocations.len()),
                (barriers, barriers)
            );
        }
    }
}

#[test]
fn a_landing_pad_finds_its_values_in_the_frame() {
    let body = compile(
        "call (Reference) Reference
        b0:
          v0 Reference = Parameter 0
          v1 Reference = New 16 (c1) @ Reexecute Land m0:0 []
          Catch -> b1 b2
        b1:
          Return (v1)
        b2 0:
          v2 Reference = Exception
          Return (v0)",
    );
    let site = body.tables.sites[0];
    let OnException::Land(pad) = site.on_exception else { panic!("{site:?}") };
    // lea rsp, [rbp-16]
    assert_eq!(body.code.bytes[pad as usize..][..4], [0x48, 0x8d, 0x65, 0xf0]);
    assert!(body.tables.span(site.references).contains(&Location::Frame(Kind::Reference, -16)));
}

#[test]
fn a_frame_that_may_outgrow_the_slack_is_checked_first() {
    let mut graph = ir::parse("call ()\nb0:\n Poll EntryPoll @ Entry Propagate m0:0 []\n Return").unwrap();
    for (size, checks) in [(64, 0), (abi::thread::STACK_SLACK, 1)] {
        graph.deoptimized_size = size;
        assert_eq!(mentions(&compile_graph(&graph), Symbol::Leaf(LeafCall::StackFits)), checks);
    }
}

#[test]
fn a_body_entered_in_mid_loop_tells_the_runtime_how_much_stack_it_needs() {
    let mut graph = ir::parse("loop\nb0:\n v0 Int = Parameter 0\n Return (v0)").unwrap();
    graph.deoptimized_size = 200_000;
    assert_eq!(compile_graph(&graph).tables.stack_reach, 200_016);
}
