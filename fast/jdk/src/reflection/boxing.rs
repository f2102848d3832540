//! Primitive values as objects.

use abi::BasicType;
use vm::{Class, Field, KnownClass, Local, Result, Scope, Value};

/// By `BasicType`.
static BOXES: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
];

fn value_field(ty: BasicType, class: &'static Class) -> Field {
    static FIELDS: [std::sync::OnceLock<Field>; 8] = [const { std::sync::OnceLock::new() }; 8];
    *FIELDS[ty as usize].get_or_init(|| class.field_named(b"value").expect("a box has a value"))
}

/// A value of type `ty` as an object. Void is null.
pub fn wrap<'s>(cx: &'s Scope, ty: Option<BasicType>, value: Value<'s>) -> Result<Option<Local<'s>>> {
    match ty {
        None => Ok(None),
        Some(BasicType::Reference) => Ok(value.reference()),
        Some(ty) => {
            let class = BOXES[ty as usize].get(cx)?;
            let object = cx.new_instance(class)?;
            value_field(ty, class).set(object, value);
            Ok(Some(object))
        }
    }
}

/// The value in a box, widened to `to`. `None` if it is no box, or does not widen.
pub fn unwrap<'s>(cx: &'s Scope, object: Local<'_>, to: BasicType) -> Option<Value<'s>> {
    let class = object.class();
    let is_box = |ty: &BasicType| BOXES.get(*ty as usize).and_then(KnownClass::loaded) == Some(class);
    let from = [to].into_iter().chain(BasicType::ALL).find(is_box)?;
    widen(value_field(from, class).get(cx, object), from, to)
}

/// An identity or widening primitive conversion (JLS 5.1.2).
pub fn widen(value: Value<'_>, from: BasicType, to: BasicType) -> Option<Value<'_>> {
    use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
    Some(match (from, to) {
        _ if from == to => value,
        (Byte, Short) | (Byte | Short | Char, Int) => value,
        (Byte | Short | Char | Int, Long) => i64::from(value.int()).into(),
        (Byte | Short | Char | Int, Float) => (value.int() as f32).into(),
        (Byte | Short | Char | Int, Double) => f64::from(value.int()).into(),
        (Long, Float) => (value.long() as f32).into(),
        (Long, Double) => (value.long() as f64).into(),
        (Float, Double) => f64::from(value.float()).into(),
        _ => return None,
    })
}
