//! Loadable constants.

use classfile::{Constant, descriptor};

use super::{Entry, Resolver, Subject};
use crate::class::LowArena;
use crate::error::Exhausted;
use crate::{EditionRef, Result, Value, error, vm};

impl<'s> Resolver<'s> {
    /// A number or a string. The link table is left alone.
    ///
    /// # Panics
    /// For any other constant.
    pub(crate) fn literal(self, from: EditionRef, index: u16) -> Result<Value<'s>> {
        Ok(match from.image().constant(index) {
            Constant::Integer(value) => value.into(),
            Constant::Long(value) => value.into(),
            Constant::Float(value) => value.into(),
            Constant::Double(value) => value.into(),
            Constant::String(text) if self.may_load => self.cx.intern_mutf8(text)?.into(),
            Constant::String(text) => self.cx.find_interned(text).ok_or(crate::Thrown(()))?.into(),
            other => panic!("{other:?} is no literal"),
        })
    }

    /// What `ldc` of this constant gives.
    ///
    /// # Panics
    /// If it is not loadable.
    pub fn constant(self, from: EditionRef, index: u16) -> Result<Value<'s>> {
        let kind = from.image().constant(index).kind();
        let cell = self.constant_cell(from, index)?;
        // SAFETY: the cell holds a value of the constant's kind, and is a root if that is a reference.
        Ok(unsafe { Value::from_bits(self.cx, kind, (cell as usize as *const u64).read()) })
    }

    /// The address of the cell with the constant's value.
    pub(super) fn constant_cell(self, from: EditionRef, index: u16) -> Result<u32> {
        let entry = &from.links[usize::from(index)];
        if let Some(cell) = entry.get() {
            return Ok(cell as u32);
        }
        let is_computed = match from.image().constant(index) {
            Constant::Class { .. } => return Ok(self.class_at(from, index)?.header().mirror),
            Constant::MethodType { .. } | Constant::MethodHandle { .. } | Constant::Dynamic(_) => true,
            _ => false,
        };
        let resolve = || if is_computed { self.computed(from, index) } else { self.literal(from, index) };
        let cell =
            self.settle(from, Subject::Constant(index), entry, resolve, |linkage, value| match value {
                Value::Reference(object) => Some(linkage.hold(object).into()),
                primitive => {
                    from.class().arena().put(primitive.bits()).map(|cell| LowArena::address_of(cell).into())
                }
            });
        cell.map(|cell| cell as u32)
    }

    fn computed(self, from: EditionRef, index: u16) -> Result<Value<'s>> {
        self.require_loading()?;
        self.cx.check_stack()?;
        let object = vm().host.link_constant(self.cx, from, index)?;
        let Constant::Dynamic(dynamic) = from.image().constant(index) else {
            return Ok(object.into());
        };
        let ty = descriptor::field_type(dynamic.descriptor);
        if ty == abi::BasicType::Reference {
            return Ok(object.into());
        }
        let unboxed = object.and_then(|object| {
            Some(object.class().field_named(b"value").filter(|field| field.ty == ty)?.get(self.cx, object))
        });
        unboxed.ok_or_else(|| {
            self.cx.throw(error::INTERNAL, "a dynamic constant of a primitive type was not boxed")
        })
    }

    pub(super) fn exhausted(self) -> crate::Thrown {
        self.require_loading().err().unwrap_or_else(|| self.cx.out_of_memory(Exhausted::Metadata))
    }
}
