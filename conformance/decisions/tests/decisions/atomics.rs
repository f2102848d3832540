use model::atomics::{Compressor, compressor, native_name, treatment};
use policy::atomics::{Atomic, AtomicCall, Operation, Width};
use policy::inlining::Callee;

use crate::{agreed, assert_reaches};

const UNSAFE: &str = "jdk/internal/misc/Unsafe";

#[test]
fn a22_each_switch_turns_off_its_own_operation_only() {
    let operations = [("Set", Operation::CompareAndSet), ("Exchange", Operation::CompareAndExchange)];
    for (options, inline) in [
        ("", [true, true]),
        ("disableCAEInlining", [true, false]),
        ("disableCASInlining", [false, true]),
        ("disableCASInlining,disableCAEInlining", [false, false]),
    ] {
        for ((verb, operation), inline) in operations.into_iter().zip(inline) {
            for width in [Width::Int, Width::Long, Width::Reference] {
                let call =
                    AtomicCall { class: UNSAFE, name: &format!("compareAnd{verb}{width:?}"), native: true };
                assert_eq!(
                    agreed(options, &call),
                    if inline { Atomic::Inline(operation, width) } else { Atomic::Call }
                );
            }
        }
    }
}

#[test]
fn a11_a12_a_wrapper_is_inlined_as_java_and_a_refused_native_is_not() {
    let name = "compareAndSetObject";
    assert_eq!(agreed("", &AtomicCall { class: UNSAFE, name, native: false }), Atomic::Other);
    let wrapper = Callee { class: UNSAFE, name, ..Callee::default() };
    assert!(agreed("", &wrapper));
    assert!(!agreed("", &Callee { name: "compareAndSetInt", native: true, ..wrapper }));
}

#[test]
fn generated_methods_agree() {
    assert_reaches("known-methods", 1500, &["alwaysWorth", "atomic"]);
}

#[test]
fn a8_to_a10_each_jdk_has_its_own_names() {
    use model::atomics::Operation::{CompareAndExchange, CompareAndSet};
    use model::atomics::Width::{Int, Long, Reference};
    let names = |jdk| {
        let named = |operation| [Int, Long, Reference].map(|width| native_name(jdk, operation, width));
        Vec::from_iter([CompareAndSet, CompareAndExchange].into_iter().flat_map(named).flatten())
    };
    assert_eq!(names(8), ["compareAndSwapInt", "compareAndSwapLong", "compareAndSwapObject"]);
    assert_eq!([&names(11)[2], &names(11)[5]], ["compareAndSetObject", "compareAndExchangeObject"]);
    assert_eq!((names(17).len(), names(17)), (6, names(21)));
    for name in &names(17) {
        assert!(matches!(agreed("", &AtomicCall { class: UNSAFE, name, native: true }), Atomic::Inline(..)));
    }
}

/// Only the model has the old path.
#[test]
fn a21_a22_an_off_switch_beats_the_old_path() {
    use Compressor::{BackEnd, Callee, Lowering};
    let compressors = |options, uses_old_path| {
        let settings = model::replay::settings(&decisions::logged(options, |_| {}).1[0]).unwrap();
        ["compareAndSetReference", "compareAndExchangeReference"].map(|name| {
            let method = model::atomics::Method { class: UNSAFE.into(), name: name.into(), native: true };
            compressor(&treatment(&settings, &method), uses_old_path)
        })
    };
    for (options, new, old) in [
        ("", [BackEnd, BackEnd], [Lowering, Lowering]),
        ("disableCAEInlining", [BackEnd, Callee], [Lowering, Callee]),
        ("disableCASInlining", [Callee, BackEnd], [Callee, Lowering]),
        ("disableCASInlining,disableCAEInlining", [Callee, Callee], [Callee, Callee]),
    ] {
        assert_eq!([compressors(options, false), compressors(options, true)], [new, old], "{options}");
    }
}
