//! Classes, methods and objects as they are shown, away from the VM that had them.

use std::fmt;
use std::sync::Arc;

use abi::{ClassId, MethodId, ObjectId};
use classfile::{ClassImage, descriptor, mutf8};

/// `text` without the characters that would move a terminal's cursor or reorder a line.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(letter.escape_unicode());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// It displays as `int java.lang.String.indexOf(java.lang.String)`. All that it displays is [`plain`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JavaMethod {
    /// In internal form.
    pub class: String,
    pub name: String,
    pub descriptor: String,
    /// Its class's image, and its index there. `None` if that is damaged, or of another build's layout.
    pub declaration: Option<(ClassImage, u16)>,
}

fn without_package(name: &str) -> &str {
    name.rsplit(['.', '/']).next().unwrap_or(name)
}

impl JavaMethod {
    /// As decisions and `-Xjit` patterns spell it. It is not plain.
    pub fn spelling(&self) -> String {
        format!("{}.{}{}", self.class, self.name, self.descriptor)
    }

    pub fn code(&self) -> Option<classfile::Code<'_>> {
        self.declaration.as_ref().and_then(|(image, index)| image.method(*index).code())
    }

    pub fn source_file(&self) -> Option<String> {
        self.declaration.as_ref()?.0.source_file().map(|name| mutf8::to_string(name).into())
    }

    pub fn line_at(&self, bytecode_index: u32) -> Option<u16> {
        self.code()?.line_at(bytecode_index)
    }

    /// As in `String.indexOf`.
    pub fn short_name(&self) -> String {
        plain(&format!("{}.{}", without_package(&self.class), self.name))
    }

    /// As in `String.indexOf(String, int)`.
    pub fn title(&self) -> String {
        let parameters: Vec<_> = self.parameters().map(|ty| plain(without_package(&ty))).collect();
        format!("{}({})", self.short_name(), parameters.join(", "))
    }

    /// As in `String.java:31`.
    pub fn source_at(&self, bytecode_index: u32) -> Option<String> {
        Some(format!("{}:{}", plain(&self.source_file()?), self.line_at(bytecode_index)?))
    }

    /// As in `Queue.offer@12 (Queue.java:31)`.
    pub fn position(&self, bytecode_index: u32) -> String {
        let source = self.source_at(bytecode_index).map(|source| format!(" ({source})"));
        format!("{}@{bytecode_index}{}", self.short_name(), source.unwrap_or_default())
    }

    fn parameters(&self) -> impl Iterator<Item = String> {
        descriptor::parameters(self.descriptor.as_bytes()).map(|one| descriptor::source_name(one.descriptor))
    }
}

impl fmt::Display for JavaMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = descriptor::source_name(descriptor::result_descriptor(self.descriptor.as_bytes()));
        let (class, parameters) = (self.class.replace('/', "."), Vec::from_iter(self.parameters()));
        f.write_str(&plain(&format!("{result} {class}.{}({})", self.name, parameters.join(", "))))
    }
}

/// What one compilation's ids stand for.
#[derive(Clone, Debug)]
pub struct Legend {
    pub classes: Vec<String>,
    pub methods: Vec<Arc<JavaMethod>>,
    pub objects: Vec<String>,
}

impl Legend {
    pub fn class(&self, id: ClassId) -> String {
        plain(&self.classes[id.0 as usize])
    }

    /// Without its package.
    pub fn short_class(&self, id: ClassId) -> String {
        plain(self.classes[id.0 as usize].rsplit('.').next().unwrap_or_default())
    }

    pub fn method(&self, id: MethodId) -> &Arc<JavaMethod> {
        &self.methods[id.0 as usize]
    }

    pub fn object(&self, id: ObjectId) -> String {
        plain(&self.objects[id.0 as usize])
    }
}
