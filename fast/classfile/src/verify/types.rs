//! Verification types (JVMS 4.10.1.2).

use std::fmt;

use crate::{BasicType, ClassImage, Kind, descriptor, mutf8};

/// What a hidden class calls itself. No descriptor can spell it, for there its name means another class.
pub(super) const HIDDEN_NAME: &[u8] = b"[hidden class]";

/// The type of one slot. The second slot of a long or double is `Top`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type<'a> {
    Top,
    Int,
    Long,
    Float,
    Double,
    Null,
    UninitializedThis,
    /// The result of the `new` at this pc.
    Uninitialized(u16),
    /// An array of primitives, with at least one dimension.
    Primitives(u16, BasicType),
    /// A class or interface if there are no dimensions, else an array of them.
    Objects(u16, &'a [u8]),
}

impl<'a> Type<'a> {
    pub const OBJECT: Self = Self::class(b"java/lang/Object");
    pub const THROWABLE: Self = Self::class(b"java/lang/Throwable");

    pub const fn class(name: &'a [u8]) -> Self {
        Self::Objects(0, name)
    }

    /// The type that a `CONSTANT_Class` names in `image`, whose own type is `this`.
    pub fn named(name: &'a [u8], image: &ClassImage, this: Self) -> Self {
        match name {
            [b'[', ..] => Self::described(name),
            _ if name == image.name() => this,
            _ => Self::class(name),
        }
    }

    /// The type of a value with this field descriptor.
    pub fn described(field: &'a [u8]) -> Self {
        let dimensions = descriptor::dimensions(field);
        let element = &field[dimensions..];
        match descriptor::field_type(element) {
            BasicType::Reference => {
                Self::Objects(dimensions as u16, descriptor::class_name(element).unwrap_or(element))
            }
            primitive if dimensions > 0 => Self::Primitives(dimensions as u16, primitive),
            primitive => Self::of(primitive.kind()),
        }
    }

    /// The type of a method's result; `None` for void.
    pub fn of_result(descriptor: &'a [u8]) -> Option<Self> {
        (descriptor != b"V").then(|| Self::described(descriptor))
    }

    /// The most general initialized type of this kind.
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Int => Self::Int,
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::OBJECT,
        }
    }

    pub const fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Top => return None,
            Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            _ => Kind::Reference,
        })
    }

    pub const fn slots(self) -> usize {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }

    /// 0 unless it is an array.
    pub const fn dimensions(self) -> u16 {
        match self {
            Self::Primitives(dimensions, _) | Self::Objects(dimensions, _) => dimensions,
            _ => 0,
        }
    }

    /// The type of the elements of an array of references.
    pub const fn reference_component(self) -> Option<Self> {
        match self {
            Self::Primitives(dimensions @ 2.., element) => Some(Self::Primitives(dimensions - 1, element)),
            Self::Objects(dimensions @ 1.., element) => Some(Self::Objects(dimensions - 1, element)),
            _ => None,
        }
    }

    /// An array of this type, if it is a named one and the array does not have too many dimensions.
    pub fn array(self) -> Option<Self> {
        match self {
            _ if usize::from(self.dimensions()) >= descriptor::MAX_DIMENSIONS => None,
            Self::Primitives(dimensions, element) => Some(Self::Primitives(dimensions + 1, element)),
            Self::Objects(dimensions, element) => Some(Self::Objects(dimensions + 1, element)),
            _ => None,
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brackets = "[".repeat(self.dimensions().into());
        match *self {
            Self::Top => write!(formatter, "top"),
            Self::Int => write!(formatter, "integer"),
            Self::Long => write!(formatter, "long"),
            Self::Float => write!(formatter, "float"),
            Self::Double => write!(formatter, "double"),
            Self::Null => write!(formatter, "null"),
            Self::UninitializedThis => write!(formatter, "uninitializedThis"),
            Self::Uninitialized(pc) => write!(formatter, "uninitialized {pc}"),
            Self::Primitives(_, element) => write!(formatter, "'{brackets}{}'", char::from(element.letter())),
            Self::Objects(0, name) => write!(formatter, "'{}'", mutf8::to_string(name)),
            Self::Objects(_, name) => write!(formatter, "'{brackets}L{};'", mutf8::to_string(name)),
        }
    }
}
