//! `java.lang.reflect.Array`.

use abi::BasicType;
use classfile::descriptor::{MAX_DIMENSIONS, dimensions};
use vm::object::Array;
use vm::{ClassRef, Local, Result, Scope, Thrown, Value, error};

use super::boxing;
use crate::export::entry_points;

/// The type with this code of `newarray`.
fn coded_type(cx: &Scope, code: i32) -> Result<BasicType> {
    use BasicType::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
    let types = [Boolean, Char, Float, Double, Byte, Short, Int, Long];
    types.get(code.wrapping_sub(4) as usize).copied().ok_or_else(|| mismatch(cx))
}

fn mismatch(cx: &Scope) -> Thrown {
    cx.throw(error::ILLEGAL_ARGUMENT, "argument type mismatch")
}

fn check_primitive(cx: &Scope, array: Array<'_>) -> Result<BasicType> {
    match array.element_type() {
        BasicType::Reference => {
            Err(cx.throw(error::ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"))
        }
        ty => Ok(ty),
    }
}

fn check_index(cx: &Scope, array: Array<'_>, index: i32) -> Result<usize> {
    usize::try_from(index)
        .ok()
        .filter(|&index| index < array.len())
        .ok_or_else(|| cx.throw_plain(error::ARRAY_INDEX))
}

/// The class with `count` more dimensions than `component`.
fn array_class(cx: &Scope, component: ClassRef, count: usize) -> Result<ClassRef> {
    if component.basic_type().is_none() || dimensions(component.name()) + count > MAX_DIMENSIONS {
        return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
    }
    (0..count).try_fold(component, |class, _| class.array_class(cx))
}

pub fn new_array(cx: &Scope, component: ClassRef, length: i32) -> Result<Array<'_>> {
    if length < 0 {
        return Err(cx.throw(error::NEGATIVE_ARRAY_SIZE, length.to_string()));
    }
    cx.new_array(array_class(cx, component, 1)?, length)
}

pub fn length(_: &Scope, array: Array<'_>) -> Result<i32> {
    Ok(array.len() as i32)
}

pub fn get<'s>(cx: &'s Scope, array: Array<'s>, index: i32) -> Result<Option<Local<'s>>> {
    boxing::wrap(cx, Some(array.element_type()), array.value(cx, check_index(cx, array, index)?))
}

pub fn set(cx: &Scope, array: Array<'_>, index: i32, element: Option<Local<'_>>) -> Result<()> {
    let value = match (array.element_type(), element) {
        (BasicType::Reference, _) => {
            check_index(cx, array, index)?;
            if element
                .zip(array.class().component())
                .is_some_and(|(element, class)| !element.is_instance_of(class))
            {
                return Err(cx.throw(error::ILLEGAL_ARGUMENT, "array element type mismatch"));
            }
            element.into()
        }
        (ty, Some(element)) => {
            check_index(cx, array, index)?;
            boxing::unwrap(cx, element, ty).ok_or_else(|| mismatch(cx))?
        }
        (_, None) => return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT)),
    };
    array.set_value(check_index(cx, array, index)?, value);
    Ok(())
}

/// The value of a `jvalue`, of which only the low bits are set.
fn from_union(bits: u64, ty: BasicType) -> Value<'static> {
    match ty {
        BasicType::Boolean => (bits as u8 != 0).into(),
        BasicType::Byte => (bits as i8).into(),
        BasicType::Char => (bits as u16).into(),
        BasicType::Short => (bits as i16).into(),
        BasicType::Int => (bits as i32).into(),
        BasicType::Long => (bits as i64).into(),
        BasicType::Float => f32::from_bits(bits as u32).into(),
        BasicType::Double => f64::from_bits(bits).into(),
        BasicType::Reference => unreachable!("no code stands for references"),
    }
}

entry_points! {
    fn JVM_NewArray(cx, component: ClassRef, length: i32) -> Array<'s> {
        new_array(cx, component, length)
    }

    fn JVM_NewMultiArray(cx, component: ClassRef, lengths: Array<'s>) -> Array<'s> {
        if !(1..=MAX_DIMENSIONS).contains(&lengths.len()) {
            return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
        }
        cx.new_multi_array(array_class(cx, component, lengths.len())?, &lengths.to_vec())
    }

    fn JVM_GetArrayLength(cx, array: Array<'s>) -> i32 {
        length(cx, array)
    }

    fn JVM_GetArrayElement(cx, array: Array<'s>, index: i32) -> Option<Local<'s>> {
        get(cx, array, index)
    }

    fn JVM_SetArrayElement(cx, array: Array<'s>, index: i32, element: Option<Local<'s>>) {
        set(cx, array, index, element)
    }

    fn JVM_GetPrimitiveArrayElement(cx, array: Array<'s>, index: i32, code: i32) -> u64 {
        let ty = check_primitive(cx, array)?;
        let value = array.value(cx, check_index(cx, array, index)?);
        boxing::widen(value, ty, coded_type(cx, code)?).map(Value::bits).ok_or_else(|| mismatch(cx))
    }

    fn JVM_SetPrimitiveArrayElement(cx, array: Array<'s>, index: i32, bits: u64, code: u8) {
        let (to, from) = (check_primitive(cx, array)?, coded_type(cx, code.into())?);
        let index = check_index(cx, array, index)?;
        array.set_value(index, boxing::widen(from_union(bits, from), from, to).ok_or_else(|| mismatch(cx))?);
        Ok(())
    }
}
