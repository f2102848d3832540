//! Which constants may be folded into code that is kept. The values that a program computes are its own, and
//! most would differ in the next run anyway.

use crate::{ClassRef, Field, Value};

/// Flags, small sizes, powers of two and masks tell no more than a profile does.
fn is_commonplace(bits: u64) -> bool {
    bits < 256 || bits.is_power_of_two() || bits.wrapping_add(1) & bits == 0
}

/// Those whose instances hold offsets and flags. A bound method handle holds a program's arguments.
fn is_plumbing(class: ClassRef) -> bool {
    class.loader().is_boot()
        && matches!(class.package(), b"java/lang/invoke" | b"java/util/concurrent/atomic")
        && !class.name().starts_with(b"java/lang/invoke/BoundMethodHandle")
}

/// Code names an object by the way to it, and keeps nothing that is in it.
fn is_impersonal(value: Value<'_>) -> bool {
    match value {
        Value::Reference(_) => true,
        Value::Int(value) => is_commonplace(i64::from(value) as u64),
        other => is_commonplace(other.bits()),
    }
}

pub(in crate::jit) fn may_fold_field(field: Field, value: Value<'_>) -> bool {
    if !super::is_keeping() {
        true
    } else if field.is_static() {
        (field.holder.loader().is_privileged() || is_impersonal(value)) && !super::varies(field)
    } else {
        is_plumbing(field.holder) || is_impersonal(value)
    }
}

/// For a dynamic constant.
pub(in crate::jit) fn may_fold_computed(value: Value<'_>) -> bool {
    is_impersonal(value) || !super::is_keeping()
}

/// The primitive elements of stable arrays are the letters of strings.
pub(in crate::jit) fn may_fold_element(value: Value<'_>) -> bool {
    matches!(value, Value::Reference(_)) || !super::is_keeping()
}
