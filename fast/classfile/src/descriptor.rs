//! Names and descriptors (JVMS 4.2, 4.3). No function here panics on a malformed one.

use crate::{BasicType, mutf8};

/// The most dimensions that an array type may have.
pub const MAX_DIMENSIONS: usize = 255;

/// One parameter of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter<'a> {
    pub basic_type: BasicType,
    pub descriptor: &'a [u8],
}

/// The parameters of a method descriptor, first to last.
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = Parameter<'a>;

    #[inline]
    fn next(&mut self) -> Option<Parameter<'a>> {
        let basic_type = BasicType::from_descriptor(*self.0.first()?)?;
        let mut last = dimensions(self.0);
        if *self.0.get(last)? == b'L' {
            last += self.0[last..].iter().position(|&byte| byte == b';')?;
        }
        Some(Parameter { basic_type, descriptor: self.0.split_off(..=last)? })
    }
}

impl<'a> Parameters<'a> {
    /// The descriptor of the result, which is `V` for void.
    pub fn result_descriptor(mut self) -> &'a [u8] {
        self.by_ref().for_each(drop);
        self.0.get(1..).unwrap_or_default()
    }
}

#[inline]
pub fn parameters(method: &[u8]) -> Parameters<'_> {
    Parameters(method.get(1..).unwrap_or_default())
}

/// How many slots the parameters take, not counting a receiver.
pub fn parameter_slots(method: &[u8]) -> usize {
    parameters(method).map(|parameter| parameter.basic_type.kind().slots()).sum()
}

/// The descriptor of a method's result, which is `V` for void.
pub fn result_descriptor(method: &[u8]) -> &[u8] {
    parameters(method).result_descriptor()
}

/// The type of a method's result; `None` for void.
#[inline]
pub fn result(method: &[u8]) -> Option<BasicType> {
    match *method {
        [.., b';'] => Some(BasicType::Reference),
        [.., b')', letter] => BasicType::from_descriptor(letter),
        _ => Some(BasicType::Reference),
    }
}

/// How many slots a method's result takes.
pub fn result_slots(method: &[u8]) -> usize {
    result(method).map_or(0, |result| result.kind().slots())
}

/// The type that a field descriptor stands for.
#[inline]
pub fn field_type(field: &[u8]) -> BasicType {
    field.first().and_then(|&letter| BasicType::from_descriptor(letter)).unwrap_or(BasicType::Reference)
}

/// The name of a reference type as a `CONSTANT_Class` spells it: `Lp/C;` gives `p/C`, and an array's
/// descriptor is its name. `None` for primitive types and void.
#[inline]
pub fn class_name(field: &[u8]) -> Option<&[u8]> {
    match field {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(field),
        _ => None,
    }
}

/// The array dimensions of a field descriptor or class name.
#[inline]
pub fn dimensions(field: &[u8]) -> usize {
    field.iter().take_while(|&&byte| byte == b'[').count()
}

/// The classes that a field or method descriptor names, also as the elements of arrays.
pub fn class_names(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_method = descriptor.starts_with(b"(");
    let parameters =
        parameters(descriptor).take_while(move |_| is_method).map(|parameter| parameter.descriptor);
    let last = if is_method { result_descriptor(descriptor) } else { descriptor };
    parameters.chain([last]).filter_map(|field| class_name(&field[dimensions(field)..]))
}

/// A field descriptor, or `V`, as Java source spells it: `int[]`, `java.lang.String`.
pub fn source_name(field: &[u8]) -> String {
    let dimensions = dimensions(field);
    let element = &field[dimensions..];
    let name = match (class_name(element), element) {
        (Some(name), _) => external_name(name),
        (None, b"V") => "void".into(),
        (None, _) => field_type(element).keyword().into(),
    };
    name + &"[]".repeat(dimensions)
}

/// A class name as `Class.getName` spells it: `java.lang.String`, `[Ljava.lang.String;`.
pub fn external_name(class: &[u8]) -> String {
    mutf8::to_string(class).replace('/', ".")
}

/// Whether `name` may name a field or a local variable (JVMS 4.2.2).
pub fn is_unqualified_name(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

pub fn is_method_name(name: &[u8]) -> bool {
    matches!(name, b"<init>" | b"<clinit>")
        || is_unqualified_name(name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'))
}

fn is_binary_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').all(is_unqualified_name)
}

/// Whether `name` may name a class, an interface or an array type (JVMS 4.4.1).
pub fn is_class_name(name: &[u8]) -> bool {
    if name.starts_with(b"[") { is_field_descriptor(name) } else { is_binary_name(name) }
}

pub fn is_field_descriptor(field: &[u8]) -> bool {
    let dimensions = dimensions(field);
    dimensions <= MAX_DIMENSIONS
        && match &field[dimensions..] {
            [b'L', name @ .., b';'] => is_binary_name(name),
            [letter] => b"ZBCSIJFD".contains(letter),
            _ => false,
        }
}

pub fn is_method_descriptor(method: &[u8]) -> bool {
    let mut parameters = parameters(method);
    method.starts_with(b"(")
        && parameters.all(|parameter| is_field_descriptor(parameter.descriptor))
        && parameters.0.strip_prefix(b")").is_some_and(|result| result == b"V" || is_field_descriptor(result))
}
