use policy::atomics::{Atomic, AtomicCall, Operation, Width};
use policy::inlining::Callee;

use crate::agreed;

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
