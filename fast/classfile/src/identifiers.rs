//! Before version 49, the names in a class file had to be identifiers of the Java language.

use crate::{ClassImage, Constant, descriptor};

const FIRST_FREE_MAJOR: u16 = 49;

/// The names to which that rule applies. Those of classes have their slashes.
pub fn required_identifiers(image: &ClassImage) -> Vec<&[u8]> {
    let mut names = Vec::new();
    if image.version().major >= FIRST_FREE_MAJOR {
        return names;
    }
    let mut members: Vec<_> = image.fields().map(|field| (field.name(), field.descriptor())).collect();
    for method in image.methods() {
        members.push((method.name(), method.descriptor()));
        let variables = method.code().into_iter().flat_map(|code| code.variables());
        members.extend(
            variables.filter_map(|[_, _, name, descriptor, _]| image.utf8(name).zip(image.utf8(descriptor))),
        );
    }
    for index in 1..image.constant_count() {
        match image.constant(index) {
            Constant::Class { name: array @ [b'[', ..] } => names.extend(descriptor::class_names(array)),
            Constant::Class { name } => names.push(name),
            Constant::NameAndType { name, descriptor } => members.push((name, descriptor)),
            _ => {}
        }
    }
    for (name, descriptor) in members {
        let is_initializer = descriptor.starts_with(b"(") && name.starts_with(b"<");
        names
            .extend((!is_initializer).then_some(name).into_iter().chain(descriptor::class_names(descriptor)));
    }
    names
}
