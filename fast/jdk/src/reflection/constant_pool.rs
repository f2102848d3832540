//! `jdk.internal.reflect.ConstantPool`, through which annotations are parsed. Its handle is the mirror.

use classfile::{ClassImage, Constant, MemberRef};
use vm::known::STRING;
use vm::object::Array;
use vm::resolve::Resolver;
use vm::{ClassRef, KnownClass, KnownField, Local, Reference, Result, Scope, Thrown, error};

use super::{new_executable, new_field};
use crate::export::{Unused, entry_points};

const POOL: &str = "jdk/internal/reflect/ConstantPool";
static POOL_CLASS: KnownClass = KnownClass::new(POOL);
static HANDLE: KnownField<Reference> = KnownField::new(POOL, "constantPoolOop");

/// Throws for a constant that is not there, or is not of the type asked for.
pub(super) fn misfit(cx: &Scope, is_in_bounds: bool) -> Thrown {
    let message = match is_in_bounds {
        true => "Wrong type at constant pool index",
        false => "Constant pool index out of bounds",
    };
    cx.throw(error::ILLEGAL_ARGUMENT, message)
}

/// `select` gets the constant's class file and its index there. Only numbers and texts are in a later edition's.
fn read<T>(
    cx: &Scope,
    class: ClassRef,
    index: i32,
    select: impl FnOnce(&'static ClassImage, u16) -> Option<T>,
) -> Result<T> {
    let place = usize::try_from(index).ok().and_then(|index| class.reflected_constant(index));
    place
        .and_then(|(edition, index)| select(edition.image(), index))
        .ok_or_else(|| misfit(cx, place.is_some()))
}

/// The value that goes with the pattern that the constant must match.
macro_rules! read {
    ($cx:expr, $class:expr, $index:expr, $pattern:pat => $value:expr) => {
        read(
            $cx,
            $class,
            $index,
            |image, index| if let $pattern = image.constant(index) { Some($value) } else { None },
        )
    };
}

fn member(cx: &Scope, class: ClassRef, index: i32) -> Result<MemberRef<'static>> {
    read(cx, class, index, ClassImage::member_ref)
}

fn class_at(cx: &Scope, class: ClassRef, index: u16, may_load: bool) -> Result<Option<ClassRef>> {
    match may_load {
        true => Resolver::loading(cx).class_at(class.first_edition(), index).map(Some),
        false => Ok(Resolver::quietly(cx, |resolver| resolver.class_at(class.first_edition(), index))),
    }
}

fn missing(cx: &Scope, what: &str) -> Thrown {
    cx.throw("java/lang/RuntimeException", format!("Unable to look up {what} in target class"))
}

fn method_at(cx: &Scope, class: ClassRef, index: i32, may_load: bool) -> Result<Option<Local<'_>>> {
    let member = read!(cx, class, index, Constant::MethodRef(member) | Constant::InterfaceMethodRef(member) => member)?;
    let Some(named) = class_at(cx, class, member.class, may_load)? else { return Ok(None) };
    let method = named.find_method(member.name, member.descriptor).ok_or_else(|| missing(cx, "method"))?;
    new_executable(cx, method).map(Some)
}

fn field_at(cx: &Scope, class: ClassRef, index: i32, may_load: bool) -> Result<Option<Local<'_>>> {
    let member = read!(cx, class, index, Constant::FieldRef(member) => member)?;
    let Some(named) = class_at(cx, class, member.class, may_load)? else { return Ok(None) };
    new_field(cx, named.lookup_field(member.name, member.descriptor).ok_or_else(|| missing(cx, "field"))?)
        .map(Some)
}

fn strings<'s>(cx: &'s Scope, texts: &[&[u8]]) -> Result<Array<'s>> {
    cx.array_with(STRING.get(cx)?, texts.iter(), |cx, text| cx.string_from_mutf8(text).map(Some))
}

entry_points! {
    fn JVM_GetClassConstantPool(cx, class: ClassRef) -> Option<Local<'s>> {
        if class.image().is_none() {
            return Ok(None);
        }
        let pool = cx.new_instance(POOL_CLASS.get(cx)?)?;
        HANDLE.set(pool, Some(class.mirror(cx)));
        Ok(Some(pool))
    }

    fn JVM_ConstantPoolGetSize(_, _pool: Unused, class: ClassRef) -> i32 {
        Ok(class.reflected_constant_count() as i32)
    }

    fn JVM_ConstantPoolGetClassAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<ClassRef> {
        class_at(cx, class, read!(cx, class, index, Constant::Class { .. } => index as u16)?, true)
    }

    fn JVM_ConstantPoolGetClassAtIfLoaded(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<ClassRef> {
        class_at(cx, class, read!(cx, class, index, Constant::Class { .. } => index as u16)?, false)
    }

    fn JVM_ConstantPoolGetClassRefIndexAt(cx, _pool: Unused, class: ClassRef, index: i32) -> i32 {
        Ok(member(cx, class, index)?.class.into())
    }

    fn JVM_ConstantPoolGetMethodAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<Local<'s>> {
        method_at(cx, class, index, true)
    }

    fn JVM_ConstantPoolGetMethodAtIfLoaded(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<Local<'s>> {
        method_at(cx, class, index, false)
    }

    fn JVM_ConstantPoolGetFieldAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<Local<'s>> {
        field_at(cx, class, index, true)
    }

    fn JVM_ConstantPoolGetFieldAtIfLoaded(cx, _pool: Unused, class: ClassRef, index: i32) -> Option<Local<'s>> {
        field_at(cx, class, index, false)
    }

    fn JVM_ConstantPoolGetMemberRefInfoAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Array<'s> {
        let member = member(cx, class, index)?;
        strings(cx, &[member.class_name, member.name, member.descriptor])
    }

    fn JVM_ConstantPoolGetNameAndTypeRefIndexAt(cx, _pool: Unused, class: ClassRef, index: i32) -> i32 {
        read(cx, class, index, |image, index| image.name_and_type_index(index).map(i32::from))
    }

    fn JVM_ConstantPoolGetNameAndTypeRefInfoAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Array<'s> {
        strings(cx, &read!(cx, class, index, Constant::NameAndType { name, descriptor } => [name, descriptor])?)
    }

    fn JVM_ConstantPoolGetIntAt(cx, _pool: Unused, class: ClassRef, index: i32) -> i32 {
        read!(cx, class, index, Constant::Integer(value) => value)
    }

    fn JVM_ConstantPoolGetLongAt(cx, _pool: Unused, class: ClassRef, index: i32) -> i64 {
        read!(cx, class, index, Constant::Long(value) => value)
    }

    fn JVM_ConstantPoolGetFloatAt(cx, _pool: Unused, class: ClassRef, index: i32) -> f32 {
        read!(cx, class, index, Constant::Float(value) => value)
    }

    fn JVM_ConstantPoolGetDoubleAt(cx, _pool: Unused, class: ClassRef, index: i32) -> f64 {
        read!(cx, class, index, Constant::Double(value) => value)
    }

    fn JVM_ConstantPoolGetStringAt(cx, _pool: Unused, class: ClassRef, index: i32) -> Local<'s> {
        cx.intern_mutf8(read!(cx, class, index, Constant::String(text) => text)?)
    }

    fn JVM_ConstantPoolGetUTF8At(cx, _pool: Unused, class: ClassRef, index: i32) -> Local<'s> {
        cx.string_from_mutf8(read!(cx, class, index, Constant::Utf8(text) => text)?)
    }

    fn JVM_ConstantPoolGetTagAt(cx, _pool: Unused, class: ClassRef, index: i32) -> u8 {
        read(cx, class, index, |image, index| Some(image.constant_tag(index)))
    }
}
