//! `Field`, `Method`, `Constructor`, `Parameter` and `RecordComponent` objects.

use classfile::annotations::Form;
use classfile::{AccessFlags, Constant, descriptor};
use vm::object::Array;
use vm::resolve::Resolver;
use vm::{
    Class, ClassRef, EditionRef, Field, KnownClass, KnownField, Local, MethodRef, Reference, Result, Scope,
    error,
};

use super::{annotations, class_array, optional_string, parameter_types};
use crate::export::entry_points;

const FIELD_MODIFIERS: u16 = 0x50df;
const METHOD_MODIFIERS: u16 = 0x1dff;

/// Declares a module with a class of `java.lang.reflect` and some of its fields.
macro_rules! layout {
    ($module:ident $class:literal { $($name:ident $field:literal: $type:ty),* $(,)? }) => {
        pub(super) mod $module {
            use super::*;
            pub static CLASS: KnownClass = KnownClass::new(concat!("java/lang/reflect/", $class));
            $(pub static $name: KnownField<$type> = KnownField::new(concat!("java/lang/reflect/", $class), $field);)*
        }
    };
}

layout!(field "Field" {
    HOLDER "clazz": Reference, SLOT "slot": i32, NAME "name": Reference, TYPE "type": Reference,
    MODIFIERS "modifiers": i32, TRUSTED_FINAL "trustedFinal": bool, SIGNATURE "signature": Reference,
    ANNOTATIONS "annotations": Reference,
});
layout!(parameter "Parameter" {
    NAME "name": Reference, MODIFIERS "modifiers": i32, EXECUTABLE "executable": Reference, INDEX "index": i32,
});
layout!(component "RecordComponent" {
    HOLDER "clazz": Reference, NAME "name": Reference, TYPE "type": Reference, ACCESSOR "accessor": Reference,
    SIGNATURE "signature": Reference, ANNOTATIONS "annotations": Reference,
    TYPE_ANNOTATIONS "typeAnnotations": Reference,
});

/// The fields that `Method` and `Constructor` each declare for themselves.
pub(super) struct Executable {
    class: KnownClass,
    holder: KnownField<Reference>,
    slot: KnownField<i32>,
    pub parameters: KnownField<Reference>,
    exceptions: KnownField<Reference>,
    modifiers: KnownField<i32>,
    signature: KnownField<Reference>,
    annotations: KnownField<Reference>,
    parameter_annotations: KnownField<Reference>,
}

static METHOD_NAME: KnownField<Reference> = KnownField::new("java/lang/reflect/Method", "name");
static RESULT: KnownField<Reference> = KnownField::new("java/lang/reflect/Method", "returnType");
static DEFAULT: KnownField<Reference> = KnownField::new("java/lang/reflect/Method", "annotationDefault");
pub(super) static METHOD: Executable = Executable::new("java/lang/reflect/Method");
pub(super) static CONSTRUCTOR: Executable = Executable::new("java/lang/reflect/Constructor");

impl Executable {
    const fn new(class: &'static str) -> Self {
        Self {
            class: KnownClass::new(class),
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            parameters: KnownField::new(class, "parameterTypes"),
            exceptions: KnownField::new(class, "exceptionTypes"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn method(&self, cx: &Scope, object: Local<'_>) -> Option<MethodRef> {
        let holder = Class::of_mirror(self.holder.get(cx, object)?)?;
        holder.methods().get(usize::try_from(self.slot.get(object)).ok()?)
    }
}

/// The method of a `Method` or a `Constructor`.
pub fn method_of(cx: &Scope, object: Local<'_>) -> Result<MethodRef> {
    let layout =
        [&METHOD, &CONSTRUCTOR].into_iter().find(|layout| layout.class.is_supertype_of(object.class()));
    let method = layout.and_then(|layout| layout.method(cx, object));
    method.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Argument is not a method or a constructor"))
}

/// The field of a `Field`.
pub fn field_of(cx: &Scope, object: Local<'_>) -> Result<Field> {
    let find = || {
        let holder = Class::of_mirror(field::HOLDER.get(cx, object)?)?;
        let slot = u16::try_from(field::SLOT.get(object)).ok()?;
        (slot < holder.image()?.field_count()).then(|| holder.field(slot))
    };
    let found = field::CLASS.is_supertype_of(object.class()).then(find).flatten();
    found.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "Argument is not a field"))
}

/// A field's attributes as they are now. Redefinition keeps the order of fields.
fn attributes_of(field: Field) -> (EditionRef, classfile::Attributes<'static>) {
    let edition = field.holder.edition().expect("a class with fields is declared");
    (edition, edition.image().field(field.info().index()).attributes())
}

pub fn new_field(cx: &Scope, field: Field) -> Result<Local<'_>> {
    let (holder, (edition, attributes)) = (field.holder, attributes_of(field));
    let ty = holder.resolve_descriptor(cx, field.descriptor())?;
    let object = cx.new_instance(field::CLASS.get(cx)?)?;
    field::HOLDER.set(object, Some(holder.mirror(cx)));
    field::SLOT.set(object, field.info().index().into());
    field::NAME.set(object, Some(cx.intern_mutf8(field.name())?));
    field::TYPE.set(object, Some(ty.mirror(cx)));
    field::MODIFIERS.set(object, (field.flags.bits() & FIELD_MODIFIERS).into());
    field::TRUSTED_FINAL.set(object, field.is_trusted_final());
    field::SIGNATURE.set(object, optional_string(cx, attributes.signature())?);
    field::ANNOTATIONS.set(object, annotations(cx, edition, Form::Plain, attributes.annotations())?);
    Ok(object)
}

/// A `Constructor` for a constructor, else a `Method`.
pub fn new_executable(cx: &Scope, method: MethodRef) -> Result<Local<'_>> {
    let method = method.current();
    let (holder, edition, info) = (method.class(), method.edition(), method.info());
    let layout = if info.is_constructor() { &CONSTRUCTOR } else { &METHOD };
    let object = cx.new_instance(layout.class.get(cx)?)?;
    layout.holder.set(object, Some(holder.mirror(cx)));
    layout.slot.set(object, method.slot().into());
    layout.parameters.set(object, Some(*parameter_types(cx, holder, method.descriptor())?));
    if !info.is_constructor() {
        let result = holder.resolve_descriptor(cx, descriptor::result_descriptor(method.descriptor()))?;
        METHOD_NAME.set(object, Some(cx.intern_mutf8(method.name())?));
        RESULT.set(object, Some(result.mirror(cx)));
        DEFAULT.set(object, annotations(cx, edition, Form::Default, info.annotation_default())?);
    }
    let exceptions =
        class_array(cx, info.exceptions(), |cx, index| Resolver::loading(cx).class_at(edition, index))?;
    layout.exceptions.set(object, Some(*exceptions));
    layout.modifiers.set(object, (method.flags().bits() & METHOD_MODIFIERS).into());
    layout.signature.set(object, optional_string(cx, info.attributes().signature())?);
    layout.annotations.set(object, annotations(cx, edition, Form::Plain, info.attributes().annotations())?);
    layout
        .parameter_annotations
        .set(object, annotations(cx, edition, Form::OfParameters, info.parameter_annotations())?);
    Ok(object)
}

fn new_component<'s>(
    cx: &'s Scope,
    edition: EditionRef,
    info: classfile::RecordComponent<'_>,
) -> Result<Local<'s>> {
    let record = edition.class();
    let ty = record.resolve_descriptor(cx, info.descriptor)?;
    let accessor = record.find_method(info.name, &[b"()", info.descriptor].concat());
    let object = cx.new_instance(component::CLASS.get(cx)?)?;
    component::HOLDER.set(object, Some(record.mirror(cx)));
    component::NAME.set(object, Some(cx.intern_mutf8(info.name)?));
    component::TYPE.set(object, Some(ty.mirror(cx)));
    component::ACCESSOR.set(object, accessor.map(|method| new_executable(cx, method)).transpose()?);
    component::SIGNATURE.set(object, optional_string(cx, info.attributes.signature())?);
    component::ANNOTATIONS.set(object, annotations(cx, edition, Form::Plain, info.attributes.annotations())?);
    component::TYPE_ANNOTATIONS
        .set(object, annotations(cx, edition, Form::OfTypes, info.attributes.type_annotations())?);
    Ok(object)
}

fn is_listed(flags: AccessFlags, only_public: bool) -> bool {
    flags.is_public() || !only_public
}

fn executables<'s>(
    cx: &'s Scope,
    class: ClassRef,
    layout: &Executable,
    is_wanted: impl Fn(&MethodRef) -> bool,
) -> Result<Array<'s>> {
    class.link(cx)?;
    let methods: Vec<_> = class.methods().iter().filter(is_wanted).collect();
    cx.array_with(layout.class.get(cx)?, methods.into_iter(), |cx, method| {
        new_executable(cx, method).map(Some)
    })
}

entry_points! {
    fn JVM_GetClassDeclaredFields(cx, class: ClassRef, only_public: bool) -> Array<'s> {
        class.link(cx)?;
        let fields: Vec<_> = class.fields().filter(|field| is_listed(field.flags, only_public)).collect();
        cx.array_with(field::CLASS.get(cx)?, fields.into_iter(), |cx, field| new_field(cx, field).map(Some))
    }

    fn JVM_GetClassDeclaredMethods(cx, class: ClassRef, only_public: bool) -> Array<'s> {
        executables(cx, class, &METHOD, |method| is_listed(method.flags(), only_public) && !method.name().starts_with(b"<"))
    }

    fn JVM_GetClassDeclaredConstructors(cx, class: ClassRef, only_public: bool) -> Array<'s> {
        executables(cx, class, &CONSTRUCTOR, |method| is_listed(method.flags(), only_public) && method.info().is_constructor())
    }

    fn JVM_GetRecordComponents(cx, class: ClassRef) -> Option<Array<'s>> {
        let Some(edition) = class.edition() else { return Ok(None) };
        let Some(components) = edition.image().record_components() else { return Ok(None) };
        cx.array_with(component::CLASS.get(cx)?, components, |cx, info| new_component(cx, edition, info).map(Some)).map(Some)
    }

    fn JVM_GetMethodParameters(cx, executable: Local<'s>) -> Option<Array<'s>> {
        let info = method_of(cx, executable)?.info();
        let Some(parameters) = info.parameters() else { return Ok(None) };
        let image = info.image();
        let parameters = cx.array_with(parameter::CLASS.get(cx)?, parameters.enumerate(), |cx, (index, entry)| {
            let name = match image.constant(entry.name) {
                Constant::Utf8(name) => Some(name),
                _ if entry.name == 0 => None,
                _ => return Err(super::constant_pool::misfit(cx, entry.name < image.constant_count())),
            };
            let object = cx.new_instance(parameter::CLASS.get(cx)?)?;
            parameter::NAME.set(object, optional_string(cx, name)?);
            parameter::MODIFIERS.set(object, entry.flags.into());
            parameter::EXECUTABLE.set(object, Some(executable));
            parameter::INDEX.set(object, index as i32);
            Ok(Some(object))
        });
        parameters.map(Some)
    }

    fn JVM_GetFieldTypeAnnotations(cx, field: Local<'s>) -> Option<Local<'s>> {
        let (edition, attributes) = attributes_of(field_of(cx, field)?);
        annotations(cx, edition, Form::OfTypes, attributes.type_annotations())
    }

    fn JVM_GetMethodTypeAnnotations(cx, executable: Local<'s>) -> Option<Local<'s>> {
        let method = method_of(cx, executable)?;
        annotations(cx, method.edition(), Form::OfTypes, method.info().attributes().type_annotations())
    }
}
