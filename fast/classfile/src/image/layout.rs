//! The image's buffer: the class file, then tables that index it, then the [`Header`].
//!
//! Rows are packed, so the buffer needs no alignment. Offsets count from its start, and 0 means none.

use bytemuck::{Pod, Zeroable};

/// Ends every buffer. It changes whenever the layout does.
pub(crate) const LAYOUT_MARK: u32 = u32::from_le_bytes(*b"img3");

/// A run of rows: where it starts, and how many there are.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Span {
    pub offset: u32,
    pub count: u32,
}

impl Span {
    #[inline]
    pub fn of<T: Pod>(self, buffer: &[u8]) -> &[T] {
        bytemuck::cast_slice(&buffer[self.offset as usize..][..self.count as usize * size_of::<T>()])
    }

    /// Adds `rows` to the end of `buffer`.
    pub fn append<T: Pod>(buffer: &mut Vec<u8>, rows: &[T]) -> Self {
        let offset = buffer.len() as u32;
        buffer.extend_from_slice(bytemuck::cast_slice(rows));
        Self { offset, count: rows.len() as u32 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Offset(pub u32);

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Header {
    pub class_file_length: u32,
    /// The [`Offset`] of each constant's tag.
    pub pool: Span,
    pub fields: Span,
    pub methods: Span,
    /// A [`KeyRow`] for each method, sorted.
    pub methods_by_key: Span,
    /// Likewise for each field.
    pub fields_by_key: Span,
    /// The [`Offset`] of each entry of `BootstrapMethods`.
    pub bootstrap_methods: Span,
    /// Where `interfaces_count` is.
    pub interfaces: u32,
    /// Where `attributes_count` is.
    pub attributes: u32,
    pub major: u16,
    pub minor: u16,
    pub flags: u16,
    pub annotations: u16,
    pub this_class: u16,
    pub super_class: u16,
    pub mark: u32,
}

/// A field, or what a method has in common with one.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct MemberRow {
    pub flags: u16,
    pub annotations: u16,
    pub name: u16,
    pub descriptor: u16,
    /// Where `attributes_count` is.
    pub attributes: u32,
    /// See [`Signature::key`](super::Signature::key).
    pub key: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct KeyRow {
    pub key: u32,
    pub index: u16,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct MethodRow {
    pub member: MemberRow,
    pub argument_slots: u8,
    /// The first letter of the result's descriptor.
    pub result: u8,
    /// See [`roles`].
    pub role: u8,
    pub traits: u8,
    pub max_stack: u16,
    pub max_locals: u16,
    /// Empty for abstract and native methods.
    pub code: Span,
    /// The class file's own exception table or, if there are `origins`, [`HandlerRow`]s.
    pub handlers: Span,
    /// The [`OriginRow`]s of code whose subroutines were inlined.
    pub origins: Span,
    /// Where the `Code` attribute's `attributes_count` is.
    pub code_attributes: u32,
}

/// Values of [`MethodRow::role`], which its name gives a method.
pub(crate) mod roles {
    pub const ORDINARY: u8 = 0;
    pub const CONSTRUCTOR: u8 = 1;
    pub const CLASS_INITIALIZER: u8 = 2;
}

/// Bits of [`MethodRow::traits`].
pub(crate) mod traits {
    pub const LOOPS: u8 = 1;
    pub const MONITORS: u8 = 2;
    pub const SUBROUTINES: u8 = 4;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct HandlerRow {
    pub start: u32,
    pub end: u32,
    pub handler: u32,
    pub catch_type: u16,
}

/// The code from `pc` up to the next row stands for the class file's instruction at `original`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct OriginRow {
    pub pc: u32,
    pub original: u16,
}
