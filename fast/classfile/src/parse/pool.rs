//! Checks of the constant pool (JVMS 4.4).

use super::{FormatError, Parsed, Parser, text};
use crate::image::constant::tag;
use crate::image::layout::Offset;
use crate::reader::{Reader, u16_at};
use crate::{ReferenceKind, descriptor, mutf8};

/// What a `Utf8` constant is used as.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    ClassName,
    FieldName,
    MethodName,
    FieldDescriptor,
    MethodDescriptor,
}

impl<'a> Parser<'a> {
    /// Reads past the pool and returns where each constant is.
    pub(super) fn locate_constants(&self, input: &mut Reader<'_>) -> Parsed<Vec<Offset>> {
        let count = usize::from(input.u16()?);
        require!(self, count >= 1, "Illegal constant pool size {count}");
        let mut offsets = vec![Offset(0); count];
        let mut index = 1;
        while index < count {
            offsets[index] = Offset(input.position());
            let tag = input.u8()?;
            let (length, since) = match tag {
                tag::UTF8 => (input.u16()?.into(), 0),
                tag::CLASS | tag::STRING => (2, 0),
                tag::INTEGER | tag::FLOAT | tag::FIELD_REF..=tag::NAME_AND_TYPE => (4, 0),
                tag::LONG | tag::DOUBLE => {
                    require!(self, index + 1 < count, "Invalid constant pool entry {index}");
                    index += 1;
                    (8, 0)
                }
                tag::METHOD_HANDLE => (3, 51),
                tag::METHOD_TYPE => (2, 51),
                tag::INVOKE_DYNAMIC => (4, 51),
                tag::DYNAMIC => (4, 55),
                // These are refused later, so that a module gets its own error.
                tag::MODULE | tag::PACKAGE if self.major >= 53 => (2, 53),
                _ => return Err(self.malformed(format_args!("Unknown constant tag {tag}"))),
            };
            require!(self, self.major >= since, "Class file version does not support constant tag {tag}");
            let body = input.take(length)?;
            if self.strict && tag == tag::UTF8 {
                require!(
                    self,
                    mutf8::is_valid(body, self.major <= 47),
                    "Illegal UTF8 string in constant pool"
                );
            }
            index += 1;
        }
        Ok(offsets)
    }

    pub(super) fn check_constants(&mut self) -> Parsed {
        let count = self.pool.offsets.len();
        (1..count as u16).try_for_each(|index| self.check_links(index))?;
        if self.strict {
            self.known_syntax = vec![0; count];
            (1..count as u16).try_for_each(|index| self.check_meaning(index))?;
        }
        Ok(())
    }

    /// Checks that a constant refers to constants with the right tags.
    fn check_links(&mut self, index: u16) -> Parsed {
        let (tag, body) = self.pool.entry(index);
        let link = |at: usize, wanted: u8| {
            let target = u16_at(body, at);
            require!(self, self.pool.tag(target) == wanted, "Invalid constant pool index {target}");
            Ok(())
        };
        match tag {
            tag::CLASS | tag::STRING | tag::METHOD_TYPE => link(0, tag::UTF8),
            tag::FIELD_REF..=tag::INTERFACE_METHOD_REF => {
                link(0, tag::CLASS)?;
                link(2, tag::NAME_AND_TYPE)
            }
            tag::NAME_AND_TYPE => {
                link(0, tag::UTF8)?;
                link(2, tag::UTF8)
            }
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                link(2, tag::NAME_AND_TYPE)?;
                let needed = usize::from(u16_at(body, 0)) + 1;
                self.bootstrap_methods_needed = self.bootstrap_methods_needed.max(needed);
                Ok(())
            }
            tag::METHOD_HANDLE => {
                use ReferenceKind::*;
                let allows_interface = self.major >= 52 && self.pool.tag(u16_at(body, 1)) != tag::METHOD_REF;
                match ReferenceKind::from_number(body[0]) {
                    Some(GetField | GetStatic | PutField | PutStatic) => link(1, tag::FIELD_REF),
                    Some(InvokeStatic | InvokeSpecial) if allows_interface => {
                        link(1, tag::INTERFACE_METHOD_REF)
                    }
                    Some(InvokeInterface) => link(1, tag::INTERFACE_METHOD_REF),
                    Some(_) => link(1, tag::METHOD_REF),
                    None => {
                        Err(self
                            .malformed(format_args!("Bad method handle kind at constant pool index {index}")))
                    }
                }
            }
            tag::MODULE | tag::PACKAGE => Err(self.malformed(format_args!("Unknown constant tag {tag}"))),
            _ => Ok(()),
        }
    }

    /// Checks the names and descriptors that a constant uses.
    fn check_meaning(&mut self, index: u16) -> Parsed {
        let pool = self.pool;
        let (tag, body) = pool.entry(index);
        let pair = |body: &[u8]| (u16_at(body, 0), u16_at(body, 2));
        let name_and_type = |body: &[u8]| pair(pool.entry(u16_at(body, 2)).1);
        match tag {
            tag::CLASS => {
                let name = u16_at(body, 0);
                let is_valid = self.has_syntax(name, Syntax::ClassName);
                require!(self, is_valid, "Illegal class name \"{}\"", text(self.text_at(name)));
            }
            tag::NAME_AND_TYPE => match pair(body) {
                (name, descriptor) if self.text_at(descriptor).starts_with(b"(") => {
                    self.check_method(name, descriptor)?;
                }
                (name, descriptor) => self.check_field(name, descriptor)?,
            },
            tag::FIELD_REF | tag::DYNAMIC => {
                let (name, descriptor) = name_and_type(body);
                self.check_field(name, descriptor)?;
            }
            tag::METHOD_REF | tag::INTERFACE_METHOD_REF | tag::INVOKE_DYNAMIC => {
                let (name, descriptor) = name_and_type(body);
                self.check_method(name, descriptor)?;
                let is_valid = tag != tag::METHOD_REF || self.text_at(name) != b"<clinit>";
                require!(self, is_valid, "Bad method name at constant pool index {name}");
            }
            tag::METHOD_TYPE => {
                let descriptor = u16_at(body, 0);
                if !self.has_syntax(descriptor, Syntax::MethodDescriptor) {
                    return Err(self.illegal_descriptor("Method", b"", descriptor));
                }
            }
            tag::METHOD_HANDLE if body[0] >= ReferenceKind::InvokeVirtual as u8 => {
                let (name, _) = name_and_type(pool.entry(u16_at(body, 1)).1);
                if body[0] == ReferenceKind::NewInvokeSpecial as u8 {
                    let is_valid = self.text_at(name) == b"<init>";
                    require!(self, is_valid, "Bad constructor name at constant pool index {name}");
                } else {
                    let is_valid = !self.text_at(name).starts_with(b"<");
                    require!(self, is_valid, "Bad method name at constant pool index {name}");
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The text of a constant that is known to be a `Utf8`.
    pub(super) fn text_at(&self, index: u16) -> &'a [u8] {
        self.pool.utf8(index).unwrap_or_default()
    }

    pub(super) fn is_utf8(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::UTF8
    }

    pub(super) fn is_class(&self, index: u16) -> bool {
        self.pool.tag(index) == tag::CLASS
    }

    /// Whether a `Utf8` constant has this syntax. Each is scanned once, however often it is used.
    fn has_syntax(&mut self, index: u16, syntax: Syntax) -> bool {
        let bit = 1 << syntax as u8;
        if !self.strict || self.known_syntax[usize::from(index)] & bit != 0 {
            return true;
        }
        let text = self.text_at(index);
        let holds = match syntax {
            Syntax::ClassName => descriptor::is_class_name(text),
            Syntax::FieldName => descriptor::is_unqualified_name(text),
            Syntax::MethodName => descriptor::is_method_name(text),
            Syntax::FieldDescriptor => descriptor::is_field_descriptor(text),
            Syntax::MethodDescriptor => descriptor::is_method_descriptor(text),
        };
        if holds {
            self.known_syntax[usize::from(index)] |= bit;
        }
        holds
    }

    pub(super) fn check_field_name(&mut self, name: u16) -> Parsed {
        if self.has_syntax(name, Syntax::FieldName) { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    pub(super) fn check_field(&mut self, name: u16, descriptor: u16) -> Parsed {
        self.check_field_name(name)?;
        if !self.has_syntax(descriptor, Syntax::FieldDescriptor) {
            return Err(self.illegal_descriptor("Field", self.text_at(name), descriptor));
        }
        Ok(())
    }

    pub(super) fn check_method(&mut self, name: u16, descriptor: u16) -> Parsed {
        if !self.has_syntax(name, Syntax::MethodName) {
            return Err(self.illegal_name("method", name));
        }
        let name = self.text_at(name);
        let suits_name = match name {
            b"<clinit>" if self.major >= 51 => self.text_at(descriptor) == b"()V",
            [b'<', ..] => self.text_at(descriptor).ends_with(b")V"),
            _ => true,
        };
        if !(suits_name && self.has_syntax(descriptor, Syntax::MethodDescriptor)) {
            return Err(self.illegal_descriptor("Method", name, descriptor));
        }
        Ok(())
    }

    #[cold]
    fn illegal_name(&self, member: &str, name: u16) -> FormatError {
        let [name, class] = [self.text_at(name), self.name].map(text);
        FormatError::malformed(format!("Illegal {member} name \"{name}\" in class {class}"))
    }

    #[cold]
    fn illegal_descriptor(&self, member: &str, name: &[u8], descriptor: u16) -> FormatError {
        let [name, class, descriptor] = [name, self.name, self.text_at(descriptor)].map(text);
        FormatError::malformed(format!(
            "{member} \"{name}\" in class {class} has illegal signature \"{descriptor}\""
        ))
    }
}
