//! The constant pool (JVMS 4.4).

use super::layout::Offset;
use crate::reader::{array_at, u16_at};
use crate::{Kind, descriptor};

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD_REF: u8 = 9;
    pub const METHOD_REF: u8 = 10;
    pub const INTERFACE_METHOD_REF: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index 0, the slot after a long or double, or an index out of range.
    Unusable,
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class {
        name: &'a [u8],
    },
    String(&'a [u8]),
    FieldRef(MemberRef<'a>),
    MethodRef(MemberRef<'a>),
    InterfaceMethodRef(MemberRef<'a>),
    NameAndType {
        name: &'a [u8],
        descriptor: &'a [u8],
    },
    /// `reference` is the index of a field or method reference that suits `kind`.
    MethodHandle {
        kind: ReferenceKind,
        reference: u16,
    },
    MethodType {
        descriptor: &'a [u8],
    },
    Dynamic(DynamicRef<'a>),
    InvokeDynamic(DynamicRef<'a>),
}

impl Constant<'_> {
    /// The kind of value that `ldc` pushes; `None` if the constant is not loadable.
    pub fn kind(&self) -> Option<Kind> {
        Some(match self {
            Self::Integer(_) => Kind::Int,
            Self::Float(_) => Kind::Float,
            Self::Long(_) => Kind::Long,
            Self::Double(_) => Kind::Double,
            Self::Class { .. } | Self::String(_) | Self::MethodHandle { .. } | Self::MethodType { .. } => {
                Kind::Reference
            }
            Self::Dynamic(dynamic) => descriptor::field_type(dynamic.descriptor).kind(),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// The index of the `Class` constant.
    pub class: u16,
    pub class_name: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// The argument for [`ClassImage::bootstrap_method`](super::ClassImage::bootstrap_method).
    pub bootstrap: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// What a method handle does (JVMS 5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[repr(u8)]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    pub const fn from_number(number: u8) -> Option<Self> {
        Some(match number {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }
}

/// Reads constants whose extents are known to be right. The links between them need not be.
#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    pub bytes: &'a [u8],
    pub offsets: &'a [Offset],
}

impl<'a> Pool<'a> {
    /// The tag of a constant and the bytes that follow; tag 0 for an unusable index.
    #[inline]
    pub fn entry(self, index: u16) -> (u8, &'a [u8]) {
        match self.offsets.get(usize::from(index)).map_or(0, |offset| offset.0 as usize) {
            0 => (0, &[]),
            at => (self.bytes[at], &self.bytes[at + 1..]),
        }
    }

    #[inline]
    pub fn tag(self, index: u16) -> u8 {
        self.entry(index).0
    }

    #[inline]
    fn body(self, index: u16, expected: u8) -> Option<&'a [u8]> {
        let (tag, body) = self.entry(index);
        (tag == expected).then_some(body)
    }

    #[inline]
    pub fn utf8(self, index: u16) -> Option<&'a [u8]> {
        self.body(index, tag::UTF8).map(|body| &body[2..][..u16_at(body, 0).into()])
    }

    #[inline]
    pub fn class_name(self, index: u16) -> Option<&'a [u8]> {
        self.utf8(u16_at(self.body(index, tag::CLASS)?, 0))
    }

    #[inline]
    pub fn name_and_type(self, index: u16) -> Option<(&'a [u8], &'a [u8])> {
        let body = self.body(index, tag::NAME_AND_TYPE)?;
        self.utf8(u16_at(body, 0)).zip(self.utf8(u16_at(body, 2)))
    }

    #[inline]
    pub fn descriptor(self, index: u16) -> Option<&'a [u8]> {
        match self.entry(index) {
            (tag::FIELD_REF..=tag::INTERFACE_METHOD_REF | tag::DYNAMIC | tag::INVOKE_DYNAMIC, body) => {
                self.utf8(u16_at(self.body(u16_at(body, 2), tag::NAME_AND_TYPE)?, 2))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn constant(self, index: u16) -> Constant<'a> {
        self.linked_constant(index).unwrap_or(Constant::Unusable)
    }

    fn linked_constant(self, index: u16) -> Option<Constant<'a>> {
        let (tag, body) = self.entry(index);
        let first = || u16_at(body, 0);
        let member = || {
            let (name, descriptor) = self.name_and_type(u16_at(body, 2))?;
            Some(MemberRef { class: first(), class_name: self.class_name(first())?, name, descriptor })
        };
        let dynamic = || {
            let (name, descriptor) = self.name_and_type(u16_at(body, 2))?;
            Some(DynamicRef { bootstrap: first(), name, descriptor })
        };
        Some(match tag {
            tag::UTF8 => Constant::Utf8(self.utf8(index)?),
            tag::INTEGER => Constant::Integer(i32::from_be_bytes(array_at(body, 0))),
            tag::FLOAT => Constant::Float(f32::from_be_bytes(array_at(body, 0))),
            tag::LONG => Constant::Long(i64::from_be_bytes(array_at(body, 0))),
            tag::DOUBLE => Constant::Double(f64::from_be_bytes(array_at(body, 0))),
            tag::CLASS => Constant::Class { name: self.utf8(first())? },
            tag::STRING => Constant::String(self.utf8(first())?),
            tag::FIELD_REF => Constant::FieldRef(member()?),
            tag::METHOD_REF => Constant::MethodRef(member()?),
            tag::INTERFACE_METHOD_REF => Constant::InterfaceMethodRef(member()?),
            tag::NAME_AND_TYPE => {
                let (name, descriptor) = self.name_and_type(index)?;
                Constant::NameAndType { name, descriptor }
            }
            tag::METHOD_HANDLE => Constant::MethodHandle {
                kind: ReferenceKind::from_number(body[0])?,
                reference: u16_at(body, 1),
            },
            tag::METHOD_TYPE => Constant::MethodType { descriptor: self.utf8(first())? },
            tag::DYNAMIC => Constant::Dynamic(dynamic()?),
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic(dynamic()?),
            _ => return None,
        })
    }
}
