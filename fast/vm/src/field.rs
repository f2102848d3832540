//! Fields.

use std::fmt;
use std::sync::atomic::Ordering;

use abi::BasicType;
use classfile::{AccessFlags, KnownAnnotations, Signature, descriptor, mutf8};

use crate::{Class, ClassRef, Local, Scope, Value};

/// A field and its place in its objects or, if it is static, in its holder's mirror.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub holder: ClassRef,
    /// In the class file; `None` for a field that the VM adds.
    pub index: Option<u16>,
    pub offset: u32,
    pub ty: BasicType,
    pub flags: AccessFlags,
}

impl Field {
    /// # Panics
    /// For a field that the VM adds. No search but [`Class::field_named`] gives one.
    pub fn info(self) -> classfile::Field<'static> {
        self.holder.declared_image().field(self.index.expect("the field is declared"))
    }

    pub fn name(self) -> &'static [u8] {
        self.info().name()
    }

    pub fn descriptor(self) -> &'static [u8] {
        self.info().descriptor()
    }

    pub fn is_static(self) -> bool {
        self.flags.is_static()
    }

    /// Whether no reflection can change this final field.
    pub fn is_trusted_final(self) -> bool {
        self.flags.is_final() && (self.is_static() || self.holder.is_hidden() || self.holder.is_record())
    }

    pub fn is_stable(self) -> bool {
        self.index.is_some()
            && self.holder.is_privileged()
            && self.info().known_annotations().contains(KnownAnnotations::STABLE)
    }

    #[inline]
    pub fn order(self) -> Ordering {
        if self.flags.is_volatile() { Ordering::SeqCst } else { Ordering::Relaxed }
    }

    /// Whether `object` has this field. A static is in its holder's mirror.
    #[inline]
    pub fn is_in(self, object: Local<'_>) -> bool {
        if self.is_static() {
            Class::of_mirror(object) == Some(self.holder)
        } else {
            object.is_instance_of(self.holder)
        }
    }

    /// # Panics
    /// Unless the field [`is_in`](Self::is_in) the object.
    pub fn get<'s>(self, cx: &'s Scope, object: Local<'_>) -> Value<'s> {
        assert!(self.is_in(object));
        // SAFETY: the object has this field.
        unsafe { object.load_value(cx, self.offset as usize, self.ty, self.order()) }
    }

    /// # Panics
    /// Unless the field [`is_in`](Self::is_in) the object and the value is of its kind.
    pub fn set(self, object: Local<'_>, value: Value<'_>) {
        assert!(self.is_in(object));
        // SAFETY: the object has this field.
        unsafe { object.store_value(self.offset as usize, self.ty, value, self.order()) }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.holder, mutf8::to_string(self.name()))
    }
}

impl Class {
    /// # Panics
    /// If the class file has no such field.
    pub fn field(&'static self, index: u16) -> Field {
        let info = self.declared_image().field(index);
        let offset = self.field_offsets[usize::from(index)];
        Field { holder: self, index: Some(index), offset, ty: info.basic_type(), flags: info.flags() }
    }

    /// The declared fields, in the class file's order.
    pub fn fields(&'static self) -> impl ExactSizeIterator<Item = Field> + Clone {
        (0..self.field_offsets.len() as u16).map(|index| self.field(index))
    }

    /// A field that this class declares, or that the VM adds to it.
    pub fn field_named(&'static self, name: &[u8]) -> Option<Field> {
        self.fields().find(|field| field.name() == name).or_else(|| {
            let &(_, ty, offset) = self.injected_fields.iter().find(|field| field.0.as_bytes() == name)?;
            Some(Field { holder: self, index: None, offset, ty, flags: AccessFlags::PRIVATE })
        })
    }

    /// A field that this class declares.
    pub fn find_field(&'static self, name: &[u8], descriptor: &[u8]) -> Option<Field> {
        Some(self.field(self.image()?.find_field(name, descriptor)?.index()))
    }

    /// Field lookup (JVMS 5.4.3.2): this class, its interfaces, then its superclass.
    pub fn lookup_field(&'static self, name: &[u8], descriptor: &[u8]) -> Option<Field> {
        let signature = Signature::new(name, descriptor);
        self.superclasses().find_map(|class| {
            let mut holders = [class].into_iter().chain(class.interfaces_depth_first());
            holders.find_map(|holder| Some(holder.field(holder.image()?.field_with(signature)?.index())))
        })
    }

    /// The class's own static field at `offset`, or its declared or inherited instance field.
    pub fn field_at(&'static self, offset: u32, is_static: bool) -> Option<Field> {
        let holders = self.superclasses().take(if is_static { 1 } else { usize::MAX });
        holders.flat_map(Self::fields).find(|field| field.offset == offset && field.is_static() == is_static)
    }

    /// The class of a field descriptor (or `V`), as this class's loader sees it.
    pub fn resolve_descriptor(&self, cx: &Scope, field: &[u8]) -> crate::Result<ClassRef> {
        match descriptor::class_name(field) {
            // No descriptor means a hidden class, not even one of its own that has its name.
            Some(name) if self.is_hidden() => self.loader().resolve(cx, name),
            Some(name) => self.resolve_name(cx, name),
            None => Ok(Self::primitive(BasicType::from_descriptor(field[0]))),
        }
    }
}
