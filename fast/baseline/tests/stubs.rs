//! What the VM relies on when it installs stubs. `conformance/programs` runs the code.

use abi::body::MachineCode;
use abi::call::Shape;
use abi::method::{HandleLayout, HandlePrimitive};
use abi::runtime::RuntimeCall;
use abi::{BasicType, Kind, RelocationKind, Symbol, Target, X64Level};
use scorch_baseline::{
    ForeignCall, ForeignRuntime, Routine, ShapeStub, Shortcut, Transition, foreign_entry, jump_to,
    shape_stub, shared_code,
};

const TARGETS: [Target; 3] =
    [Target::X64(X64Level::V2), Target::X64(X64Level::V3), Target::Ppc64le { generation: 8 }];

#[test]
fn a_return_address_tells_the_kind_of_frame() {
    for target in TARGETS {
        let layout = shared_code(target).layout;
        let is_java = |offset| layout.interpreter.contains(&offset) || layout.native.contains(&offset);
        assert!(layout.interpreter.end <= layout.native.start);
        for result in [None, Some(Kind::Int), Some(Kind::Double), Some(Kind::Reference)] {
            assert!(layout.interpreter.contains(&layout.after_call(result)));
        }
        assert!(!is_java(layout.entry_return));
        assert!(RuntimeCall::ALL.iter().all(|&call| !is_java(layout.runtime(call))));
    }
}

#[test]
fn the_array_classes_can_be_patched_in_later() {
    for target in TARGETS {
        let mut relocations = shared_code(target).code.relocations;
        relocations.retain(|relocation| matches!(relocation.symbol, Symbol::PrimitiveArray(_)));
        assert_eq!(relocations.len(), 8);
        assert!(
            relocations.iter().all(|word| word.kind == RelocationKind::Absolute32 && word.offset % 4 == 0)
        );
    }
}

#[test]
fn a_jump_to_any_address_fits_its_slot() {
    for target in TARGETS {
        let code = jump_to(target, 0x7fed_cba9_8765_4321);
        assert!(code.bytes.len() <= 32 && code.relocations.is_empty());
    }
}

#[test]
fn the_stubs_of_the_longest_signature_name_only_shared_code() {
    let kinds = [Kind::Reference, Kind::Float, Kind::Int].into_iter().cycle().take(253);
    let shape = Shape { parameters: kinds.collect(), result: Some(Kind::Float) };
    let layout = HandleLayout { form: 8, form_entry: 12, member_method: 16, method_target: 20 };
    let handle = ShapeStub::Handle(HandlePrimitive::LinkToInterface, layout);
    for target in TARGETS {
        for stub in
            [ShapeStub::InterpreterEntry, ShapeStub::NativeEntry(None), ShapeStub::InterpreterCall, handle]
        {
            let relocations = shape_stub(target, &shape, stub).relocations;
            assert!(!relocations.is_empty());
            assert!(
                relocations.iter().all(|link| matches!(link.symbol, Symbol::Stub(_) | Symbol::Runtime(_)))
            );
        }
    }
}

#[test]
fn direct_entries_name_no_code_but_their_own_and_the_general_way() {
    let kinds = [Kind::Reference, Kind::Float, Kind::Int].into_iter().cycle().take(253);
    let shape = Shape { parameters: kinds.collect(), result: Some(Kind::Int) };
    let transition = (Transition { in_downcall: 144, state: 140, detained: 19, finish: 1 << 46 }, 2);
    let runtime = ForeignRuntime { transition, environment: 200, pending_exception: 160 };
    let general = Routine::CallNative(shape.result).symbol();
    for target in TARGETS {
        let parameters = shape.places(target.isa()).map(|(_, place)| place).collect();
        let call =
            ForeignCall { function: 1 << 45, class: None, parameters, result: Some(BasicType::Boolean) };
        let named = |code: MachineCode| {
            let symbols = code.relocations.into_iter().map(|link| link.symbol);
            symbols.filter(|&symbol| symbol != Symbol::Code).collect::<Vec<_>>()
        };
        assert_eq!(named(foreign_entry(target, &shape, &call, runtime)), [general]);
        assert_eq!(named(shape_stub(target, &shape, ShapeStub::SubstituteEntry(1 << 45))), []);
    }
}

#[test]
fn of_unsafe_only_accesses_have_shortcuts() {
    let has = |name: &str, descriptor: &str| {
        Shortcut::find(b"jdk/internal/misc/Unsafe", name.as_bytes(), descriptor.as_bytes()).is_some()
    };
    assert!(has("getLongVolatile", "(Ljava/lang/Object;J)J"));
    assert!(has("compareAndSetInt", "(Ljava/lang/Object;JII)Z"));
    assert!(!has("compareAndExchangeInt", "(Ljava/lang/Object;JII)I"));
    assert!(!has("getLoadAverage0", "([DI)I"));
    assert!(!has("setMemory0", "(Ljava/lang/Object;JJB)V"));
}
