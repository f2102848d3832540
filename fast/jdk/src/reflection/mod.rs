//! `java.lang.reflect`: the objects that describe members, and calls through them.

pub mod array;
pub mod boxing;
mod constant_pool;
pub mod invoke;
mod members;

use classfile::annotations::Form;
pub use members::{field_of, method_of, new_executable, new_field};
use vm::known::CLASS;
use vm::object::Array;
use vm::{ClassRef, EditionRef, Local, Result, Scope};

/// A `Class[]` of what `resolve` gives for each item.
pub fn class_array<T>(
    cx: &Scope,
    items: impl IntoIterator<Item = T>,
    resolve: impl Fn(&Scope, T) -> Result<ClassRef>,
) -> Result<Array<'_>> {
    let items: smallvec::SmallVec<[T; 8]> = items.into_iter().collect();
    cx.array_with(CLASS.get(cx)?, items.into_iter(), |cx, item| Ok(Some(resolve(cx, item)?.mirror(cx))))
}

/// The classes of a method descriptor's parameters, as `from` sees them.
pub fn parameter_types<'s>(cx: &'s Scope, from: ClassRef, descriptor: &[u8]) -> Result<Array<'s>> {
    let parameters = classfile::descriptor::parameters(descriptor);
    class_array(cx, parameters, |cx, parameter| from.resolve_descriptor(cx, parameter.descriptor))
}

/// The bytes for reflection to parse, if `edition` has an attribute with this `body`.
pub fn annotations<'s>(
    cx: &'s Scope,
    edition: EditionRef,
    form: Form,
    body: Option<&[u8]>,
) -> Result<Option<Local<'s>>> {
    body.map(|body| cx.array_from(&edition.reflected_annotations(form, body)).map(|array| *array)).transpose()
}

pub fn optional_string<'s>(cx: &'s Scope, text: Option<&[u8]>) -> Result<Option<Local<'s>>> {
    text.map(|text| cx.string_from_mutf8(text)).transpose()
}
