//! Views of fields and methods.

use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::layout::{MemberRow, MethodRow, roles};
use super::{Attributes, ClassImage, Code, indexes};
use crate::attribute::Attribute;
use crate::reader::rows;
use crate::{AccessFlags, BasicType, KnownAnnotations, descriptor, mutf8};

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub(super) image: &'a ClassImage,
    pub(super) row: &'a MemberRow,
    pub(super) index: u16,
}

#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub(super) image: &'a ClassImage,
    pub(crate) row: &'a MethodRow,
    pub(super) index: u16,
}

/// A member's name and descriptor, to search for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    /// A hash of the other two.
    pub key: u32,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

impl<'a> Signature<'a> {
    #[inline]
    pub fn new(name: &'a [u8], descriptor: &'a [u8]) -> Self {
        Self { key: FxBuildHasher.hash_one((name, descriptor)) as u32, name, descriptor }
    }
}

/// An entry of `MethodParameters`. Reflection, not the parser, rejects a bad one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    /// Should be 0 or the index of a `Utf8` constant.
    pub name: u16,
    pub flags: u16,
}

macro_rules! member_accessors {
    ($view:ident, $($row:ident).+) => {
        impl<'a> $view<'a> {
            pub fn image(self) -> &'a ClassImage {
                self.image
            }

            /// The position in the class file's table.
            pub fn index(self) -> u16 {
                self.index
            }

            #[inline]
            pub fn flags(self) -> AccessFlags {
                AccessFlags::from_bits_retain(self.$($row).+.flags)
            }

            pub fn known_annotations(self) -> KnownAnnotations {
                KnownAnnotations::from_bits_retain(self.$($row).+.annotations)
            }

            #[inline]
            pub fn name(self) -> &'a [u8] {
                self.image.utf8(self.$($row).+.name).unwrap_or_default()
            }

            #[inline]
            pub fn descriptor(self) -> &'a [u8] {
                self.image.utf8(self.$($row).+.descriptor).unwrap_or_default()
            }

            /// That of its [`signature`](Self::signature).
            #[inline]
            pub fn key(self) -> u32 {
                self.$($row).+.key
            }

            #[inline]
            pub fn signature(self) -> Signature<'a> {
                Signature { key: self.key(), name: self.name(), descriptor: self.descriptor() }
            }

            pub fn attributes(self) -> Attributes<'a> {
                Attributes::at(self.image, self.$($row).+.attributes)
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let [class, name, descriptor] =
                    [self.image.name(), self.name(), self.descriptor()].map(mutf8::to_string);
                write!(formatter, "{class}.{name}:{descriptor}")
            }
        }
    };
}

member_accessors!(Field, row);
member_accessors!(Method, row.member);

impl Field<'_> {
    pub fn basic_type(self) -> BasicType {
        descriptor::field_type(self.descriptor())
    }

    /// The index of a static field's initial value, a constant that suits the field's type.
    pub fn constant_value(self) -> Option<u16> {
        self.flags().is_static().then(|| self.attributes().index(Attribute::ConstantValue))?
    }
}

impl<'a> Method<'a> {
    /// How many slots the arguments take, the receiver included.
    pub fn argument_slots(self) -> u16 {
        self.row.argument_slots.into()
    }

    /// `None` for void.
    #[inline]
    pub fn result(self) -> Option<BasicType> {
        BasicType::from_descriptor(self.row.result)
    }

    #[inline]
    pub fn is_constructor(self) -> bool {
        self.row.role == roles::CONSTRUCTOR
    }

    /// Whether calls select this method, or one that overrides it, by their receiver's class.
    #[inline]
    pub fn is_dispatched(self) -> bool {
        !self.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE)
            && self.row.role == roles::ORDINARY
    }

    /// `None` for abstract and native methods.
    #[inline]
    pub fn code(self) -> Option<Code<'a>> {
        (self.row.code.count != 0).then_some(Code { method: self })
    }

    /// The `throws` clause, as indexes of `Class` constants.
    pub fn exceptions(self) -> impl ExactSizeIterator<Item = u16> + Clone + 'a {
        indexes(self.attributes().find(Attribute::Exceptions).unwrap_or_default())
    }

    /// The body of `RuntimeVisibleParameterAnnotations`.
    pub fn parameter_annotations(self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::RuntimeVisibleParameterAnnotations)
    }

    /// The body of `AnnotationDefault`.
    pub fn annotation_default(self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::AnnotationDefault)
    }

    /// `None` if there is no `MethodParameters` attribute.
    pub fn parameters(self) -> Option<impl ExactSizeIterator<Item = MethodParameter> + 'a> {
        let body = self.attributes().find(Attribute::MethodParameters)?;
        Some(rows(&body[1..]).map(|[name, flags]| MethodParameter { name, flags }))
    }
}
