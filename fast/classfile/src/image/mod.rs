//! The immutable image of a class, and views of its parts.

mod attributes;
mod code;
pub(crate) mod constant;
pub(crate) mod layout;
mod member;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use attributes::{Attributes, BootstrapMethod, EnclosingMethod, InnerClass, RecordComponent};
pub use code::{Code, Handler};
use constant::Pool;
pub use constant::{Constant, DynamicRef, MemberRef, ReferenceKind};
use layout::{Header, KeyRow, LAYOUT_MARK, MemberRow, MethodRow, Span};
pub use member::{Field, Method, MethodParameter, Signature};

use crate::reader::counted_rows;
use crate::{AccessFlags, KnownAnnotations, mutf8};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

/// A parsed class: one flat buffer of plain data. Cloning is cheap, and the slices that an image hands out
/// keep their addresses while any clone lives.
#[derive(Clone)]
pub struct ClassImage(Arc<Inner>);

struct Inner {
    header: Header,
    bytes: Cow<'static, [u8]>,
}

impl ClassImage {
    /// Ends `buffer` with `header`.
    pub(crate) fn seal(mut buffer: Vec<u8>, header: Header) -> Self {
        let header = Header { mark: LAYOUT_MARK, ..header };
        buffer.extend_from_slice(bytemuck::bytes_of(&header));
        Self(Arc::new(Inner { header, bytes: buffer.into() }))
    }

    fn open(bytes: Cow<'static, [u8]>) -> Option<Self> {
        let header: Header = *bytemuck::from_bytes(bytes.last_chunk::<{ size_of::<Header>() }>()?);
        (header.mark == LAYOUT_MARK).then(|| Self(Arc::new(Inner { header, bytes })))
    }

    /// The image whose [`as_bytes`](Self::as_bytes) is `bytes`; `None` if they have another layout.
    /// The contents are not checked again: whoever stores images must detect damage.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        Self::open(Cow::Owned(bytes.into()))
    }

    /// Like [`from_bytes`](Self::from_bytes), for a part of a mapped file, which is not copied.
    pub fn from_mapped(bytes: &'static [u8]) -> Option<Self> {
        Self::open(Cow::Borrowed(bytes))
    }

    /// The whole image, for storing.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// The bytes that were parsed.
    pub fn class_file(&self) -> &[u8] {
        &self.as_bytes()[..self.header().class_file_length as usize]
    }

    #[inline]
    pub(crate) fn header(&self) -> &Header {
        &self.0.header
    }

    #[inline]
    fn pool(&self) -> Pool<'_> {
        let bytes = self.as_bytes();
        Pool { bytes, offsets: self.header().pool.of(bytes) }
    }

    pub fn version(&self) -> Version {
        Version { major: self.header().major, minor: self.header().minor }
    }

    pub fn flags(&self) -> AccessFlags {
        AccessFlags::from_bits_retain(self.header().flags)
    }

    pub fn known_annotations(&self) -> KnownAnnotations {
        KnownAnnotations::from_bits_retain(self.header().annotations)
    }

    /// The constant-pool index of this class.
    pub fn this_class(&self) -> u16 {
        self.header().this_class
    }

    /// The name in internal form, such as `java/lang/String`.
    #[inline]
    pub fn name(&self) -> &[u8] {
        self.class_name(self.this_class()).unwrap_or_default()
    }

    /// The constant-pool index of the superclass; `None` only for `java/lang/Object`.
    pub fn super_class(&self) -> Option<u16> {
        nonzero(self.header().super_class)
    }

    pub fn super_name(&self) -> Option<&[u8]> {
        self.class_name(self.header().super_class)
    }

    /// The constant-pool indexes of the direct superinterfaces.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = u16> + Clone {
        indexes(&self.as_bytes()[self.header().interfaces as usize..])
    }

    pub fn interface_names(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.interfaces().map(|index| self.class_name(index).unwrap_or_default())
    }

    /// `constant_pool_count`: one more than the last index.
    pub fn constant_count(&self) -> u16 {
        self.header().pool.count as u16
    }

    #[inline]
    pub fn constant(&self, index: u16) -> Constant<'_> {
        self.pool().constant(index)
    }

    /// The text of the constant at `index`, if it is a `Utf8`.
    #[inline]
    pub fn utf8(&self, index: u16) -> Option<&[u8]> {
        self.pool().utf8(index)
    }

    /// The name of the constant at `index`, if it is a `Class`.
    #[inline]
    pub fn class_name(&self, index: u16) -> Option<&[u8]> {
        self.pool().class_name(index)
    }

    /// The constant at `index`, if it refers to a field, a method or an interface method.
    #[inline]
    pub fn member_ref(&self, index: u16) -> Option<MemberRef<'_>> {
        match self.constant(index) {
            Constant::FieldRef(member)
            | Constant::MethodRef(member)
            | Constant::InterfaceMethodRef(member) => Some(member),
            _ => None,
        }
    }

    /// The descriptor of the constant at `index`, if it is a member reference or is dynamic.
    #[inline]
    pub fn descriptor_at(&self, index: u16) -> Option<&[u8]> {
        self.pool().descriptor(index)
    }

    /// The class file's tag of the constant at `index`; 0 if it is unusable.
    pub fn constant_tag(&self, index: u16) -> u8 {
        self.pool().tag(index)
    }

    /// Where the name and type are of the constant at `index`, if it is a member reference or is dynamic.
    pub fn name_and_type_index(&self, index: u16) -> Option<u16> {
        self.descriptor_at(index).map(|_| crate::reader::u16_at(self.pool().entry(index).1, 2))
    }

    pub fn field_count(&self) -> u16 {
        self.header().fields.count as u16
    }

    /// # Panics
    /// If there is no such field.
    #[inline]
    pub fn field(&self, index: u16) -> Field<'_> {
        let rows: &[MemberRow] = self.header().fields.of(self.as_bytes());
        Field { image: self, row: &rows[usize::from(index)], index }
    }

    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'_>> + DoubleEndedIterator + Clone {
        (0..self.field_count()).map(|index| self.field(index))
    }

    pub fn find_field(&self, name: &[u8], descriptor: &[u8]) -> Option<Field<'_>> {
        self.field_with(Signature::new(name, descriptor))
    }

    pub fn field_with(&self, signature: Signature<'_>) -> Option<Field<'_>> {
        let candidates = self.indexes_with_key(self.header().fields_by_key, signature.key);
        candidates.map(|index| self.field(index)).find(|field| field.signature() == signature)
    }

    pub fn method_count(&self) -> u16 {
        self.header().methods.count as u16
    }

    /// # Panics
    /// If there is no such method.
    #[inline]
    pub fn method(&self, index: u16) -> Method<'_> {
        let rows: &[MethodRow] = self.header().methods.of(self.as_bytes());
        Method { image: self, row: &rows[usize::from(index)], index }
    }

    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_>> + DoubleEndedIterator + Clone {
        (0..self.method_count()).map(|index| self.method(index))
    }

    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Method<'_>> {
        self.method_with(Signature::new(name, descriptor))
    }

    #[inline]
    pub fn method_with(&self, signature: Signature<'_>) -> Option<Method<'_>> {
        self.methods_with_key(signature.key).find(|method| method.signature() == signature)
    }

    /// The methods whose [`Signature::key`] is this one.
    #[inline]
    pub fn methods_with_key(&self, key: u32) -> impl Iterator<Item = Method<'_>> {
        self.indexes_with_key(self.header().methods_by_key, key).map(|index| self.method(index))
    }

    #[inline]
    fn indexes_with_key(&self, table: Span, key: u32) -> impl Iterator<Item = u16> {
        let rows: &[KeyRow] = table.of(self.as_bytes());
        let first = rows.partition_point(|row| { row.key } < key);
        rows[first..].iter().take_while(move |row| { row.key } == key).map(|row| row.index)
    }

    /// Whether any method has a `jsr` or a `ret`.
    pub fn has_subroutines(&self) -> bool {
        self.methods().filter_map(Method::code).any(Code::has_subroutines)
    }
}

fn nonzero(index: u16) -> Option<u16> {
    (index != 0).then_some(index)
}

/// The entries of a counted table of constant-pool indexes.
fn indexes(table: &[u8]) -> impl ExactSizeIterator<Item = u16> + Clone {
    counted_rows(table).map(|[index]| index)
}

impl PartialEq for ClassImage {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.as_bytes() == other.as_bytes()
    }
}

impl Eq for ClassImage {}

impl Hash for ClassImage {
    /// Hashes only the name and the header, which tell classes apart at a fixed cost. It is no content key.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name(), bytemuck::bytes_of(self.header())).hash(state);
    }
}

impl fmt::Debug for ClassImage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ClassImage({})", mutf8::to_string(self.name()))
    }
}

impl Serialize for ClassImage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_bytes().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ClassImage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(Vec::<u8>::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("not a class image of this version of Scorch"))
    }
}
