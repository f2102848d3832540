//! Attributes. Few are ever asked for, so they are looked up in the class file on demand.

use super::layout::Offset;
use super::{ClassImage, indexes, nonzero};
use crate::AccessFlags;
use crate::attribute::Attribute;
use crate::parse::modifiers;
use crate::reader::{counted_rows, u16_at, u32_at};

/// The attributes of a class, a field, a method or a record component.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    image: &'a ClassImage,
    /// Starts at `attributes_count`.
    table: &'a [u8],
}

impl<'a> Attributes<'a> {
    pub(super) fn at(image: &'a ClassImage, offset: u32) -> Self {
        Self { image, table: &image.as_bytes()[offset as usize..] }
    }

    /// The name index and body of each attribute.
    fn entries(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        let mut rest = &self.table[2..];
        (0..u16_at(self.table, 0)).map(move |_| {
            let entry;
            (entry, rest) = rest.split_at(6 + u32_at(rest, 2) as usize);
            (u16_at(entry, 0), &entry[6..])
        })
    }

    pub(super) fn all(self, wanted: Attribute) -> impl Iterator<Item = &'a [u8]> {
        let major = self.image.version().major;
        self.entries().filter_map(move |(name, body)| {
            (Attribute::recognize(self.image.utf8(name)?, major)? == wanted).then_some(body)
        })
    }

    pub(super) fn find(self, wanted: Attribute) -> Option<&'a [u8]> {
        self.all(wanted).next()
    }

    /// The constant-pool index that is the whole of an attribute.
    pub(super) fn index(self, wanted: Attribute) -> Option<u16> {
        self.find(wanted).map(|body| u16_at(body, 0))
    }

    /// The generic signature.
    pub fn signature(self) -> Option<&'a [u8]> {
        self.image.utf8(self.index(Attribute::Signature)?)
    }

    /// The body of `RuntimeVisibleAnnotations`.
    pub fn annotations(self) -> Option<&'a [u8]> {
        self.find(Attribute::RuntimeVisibleAnnotations)
    }

    /// The body of `RuntimeVisibleTypeAnnotations`.
    pub fn type_annotations(self) -> Option<&'a [u8]> {
        self.find(Attribute::RuntimeVisibleTypeAnnotations)
    }
}

/// An entry of `InnerClasses`. `inner` and `outer` are indexes of `Class` constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass<'a> {
    pub inner: u16,
    pub outer: Option<u16>,
    pub simple_name: Option<&'a [u8]>,
    pub flags: AccessFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod<'a> {
    /// The index of a `Class` constant.
    pub class: u16,
    /// The name and descriptor; `None` for a class declared in an initializer.
    pub method: Option<(&'a [u8], &'a [u8])>,
}

#[derive(Clone, Copy)]
pub struct RecordComponent<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    /// The index of a `MethodHandle` constant.
    pub handle: u16,
    arguments: &'a [u8],
}

impl<'a> BootstrapMethod<'a> {
    /// The indexes of loadable constants.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = u16> + Clone + 'a {
        indexes(self.arguments)
    }
}

impl ClassImage {
    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::at(self, self.header().attributes)
    }

    pub fn source_file(&self) -> Option<&[u8]> {
        self.utf8(self.attributes().index(Attribute::SourceFile)?)
    }

    pub fn inner_classes(&self) -> impl ExactSizeIterator<Item = InnerClass<'_>> + Clone {
        let table = self.attributes().find(Attribute::InnerClasses).unwrap_or_default();
        counted_rows(table).map(|[inner, outer, name, flags]| InnerClass {
            inner,
            outer: nonzero(outer),
            simple_name: self.utf8(name),
            flags: modifiers::of_inner_class(flags, self.version().major),
        })
    }

    pub fn enclosing_method(&self) -> Option<EnclosingMethod<'_>> {
        let body = self.attributes().find(Attribute::EnclosingMethod)?;
        Some(EnclosingMethod { class: u16_at(body, 0), method: self.pool().name_and_type(u16_at(body, 2)) })
    }

    /// The index of a `Class` constant.
    pub fn nest_host(&self) -> Option<u16> {
        self.attributes().index(Attribute::NestHost)
    }

    /// The indexes of `Class` constants.
    pub fn nest_members(&self) -> impl ExactSizeIterator<Item = u16> + Clone {
        indexes(self.attributes().find(Attribute::NestMembers).unwrap_or_default())
    }

    /// The indexes of `Class` constants; `None` unless the class is sealed.
    pub fn permitted_subclasses(&self) -> Option<impl ExactSizeIterator<Item = u16> + Clone> {
        self.attributes().find(Attribute::PermittedSubclasses).map(indexes)
    }

    /// `None` if there is no `Record` attribute.
    pub fn record_components(&self) -> Option<impl ExactSizeIterator<Item = RecordComponent<'_>>> {
        let body = self.attributes().find(Attribute::Record)?;
        let mut rest = &body[2..];
        Some((0..u16_at(body, 0)).map(move |_| {
            let text = |at| self.utf8(u16_at(rest, at)).unwrap_or_default();
            let attributes = Attributes { image: self, table: &rest[4..] };
            let component = RecordComponent { name: text(0), descriptor: text(2), attributes };
            rest = &rest[6 + attributes.entries().map(|(_, body)| 6 + body.len()).sum::<usize>()..];
            component
        }))
    }

    /// # Panics
    /// If there is no such entry. Every dynamic constant of this class has one.
    pub fn bootstrap_method(&self, index: u16) -> BootstrapMethod<'_> {
        let bytes = self.as_bytes();
        let at = self.header().bootstrap_methods.of::<Offset>(bytes)[usize::from(index)].0 as usize;
        let arguments = &bytes[at + 2..][..2 + 2 * usize::from(u16_at(bytes, at + 2))];
        BootstrapMethod { handle: u16_at(bytes, at), arguments }
    }
}
