//! Fields.

use std::sync::atomic::Ordering;

use abi::BasicType;
use classfile::mutf8;
use vm::{Class, ClassRef, Field, Local, Result, Scope, error};

use super::{Register, functions, value_of};
use crate::export::Unused;

/// A `jfieldID`, which holds all that an access needs.
///
/// ```text
/// holder's class word:32  offset:26  final:1  volatile:1  type:4
/// ```
#[derive(Clone, Copy)]
struct FieldId(u64);

impl FieldId {
    const VOLATILE: u64 = 1 << 4;
    const FINAL: u64 = 1 << 5;

    fn of(field: Field) -> Self {
        let volatile = if field.flags.is_volatile() { Self::VOLATILE } else { 0 };
        let flags = volatile | if field.flags.is_final() { Self::FINAL } else { 0 };
        Self(u64::from(field.holder.word()) << 32 | u64::from(field.offset) << 6 | flags | field.ty as u64)
    }

    fn holder(self) -> ClassRef {
        // SAFETY: an id may be used only while its class is alive.
        unsafe { Class::from_word((self.0 >> 32) as u32) }
    }

    fn offset(self) -> u32 {
        self.0 as u32 >> 6
    }

    fn ty(self) -> BasicType {
        BasicType::ALL[self.0 as usize & 0xf]
    }

    fn order(self) -> Ordering {
        if self.0 & Self::VOLATILE == 0 { Ordering::Relaxed } else { Ordering::SeqCst }
    }

    #[inline(always)]
    fn get<R: Register>(self, cx: &Scope, object: Local<'_>) -> R {
        // SAFETY: JNI demands that the object has the field.
        R::of(cx, unsafe { object.load_value(cx, self.offset() as usize, self.ty(), self.order()) })
    }

    #[inline(always)]
    fn set(self, cx: &Scope, object: Local<'_>, bits: u64) {
        // As `putfield` does, and unlike an argument.
        let bits = if self.ty() == BasicType::Boolean { bits & 1 } else { bits };
        // SAFETY: JNI demands that the object has the field, and that the value suits it.
        unsafe {
            object.store_value(self.offset() as usize, self.ty(), value_of(cx, self.ty(), bits), self.order())
        }
    }
}

fn field_id(cx: &Scope, class: ClassRef, name: &[u8], descriptor: &[u8], is_static: bool) -> Result<u64> {
    class.initialize(cx)?;
    let field = match is_static {
        true => class.lookup_field(name, descriptor).filter(|field| field.is_static()),
        false => class
            .superclasses()
            .find_map(|class| class.find_field(name, descriptor).filter(|field| !field.is_static())),
    };
    field.map(|field| FieldId::of(field).0).ok_or_else(|| {
        let [name, descriptor] = [name, descriptor].map(mutf8::to_string);
        cx.throw(
            error::NO_SUCH_FIELD,
            if is_static { name } else { format!("{class}.{name} {descriptor}").into() },
        )
    })
}

functions! {
    pub fn GetFieldID(cx, class: ClassRef, name: &'s [u8], descriptor: &'s [u8]) -> u64 {
        field_id(cx, class, name, descriptor, false)
    }

    pub fn GetStaticFieldID(cx, class: ClassRef, name: &'s [u8], descriptor: &'s [u8]) -> u64 {
        field_id(cx, class, name, descriptor, true)
    }

    pub fn GetField<R: Register>(cx, object: Local<'s>, id: u64) -> R {
        Ok(FieldId(id).get(cx, object))
    }

    pub fn GetStaticField<R: Register>(cx, _class: Unused, id: u64) -> R {
        Ok(FieldId(id).get(cx, FieldId(id).holder().mirror(cx)))
    }

    pub fn SetField<R: Register>(cx, object: Local<'s>, id: u64, value: R) {
        FieldId(id).set(cx, object, value.bits());
        Ok(())
    }

    pub fn SetStaticField<R: Register>(cx, _class: Unused, id: u64, value: R) {
        if id & FieldId::FINAL != 0 {
            FieldId(id).holder().field_at(FieldId(id).offset(), true).into_iter().for_each(vm::jit::static_field_exposed);
        }
        FieldId(id).set(cx, FieldId(id).holder().mirror(cx), value.bits());
        Ok(())
    }

    pub fn FromReflectedField(cx, reflected: Local<'s>) -> u64 {
        let field = crate::reflection::field_of(cx, reflected)?;
        field.holder.initialize(cx).map(|()| FieldId::of(field).0)
    }

    pub fn ToReflectedField(cx, _class: Unused, id: u64, is_static: bool) -> Local<'s> {
        let field = FieldId(id).holder().field_at(FieldId(id).offset(), is_static);
        crate::reflection::new_field(cx, field.ok_or_else(|| cx.throw_plain(error::NO_SUCH_FIELD))?)
    }
}
