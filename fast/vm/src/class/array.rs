//! Array classes, which are made on demand.

use std::sync::atomic::Ordering;

use classfile::descriptor;

use super::{Blueprint, Class, ClassRef, Form, MirrorParts};
use crate::known::{CLONEABLE, OBJECT, SERIALIZABLE};
use crate::{Result, Scope, error};

impl Class {
    #[inline]
    pub fn existing_array_class(&self) -> Option<ClassRef> {
        let word = self.header.array_class.load(Ordering::Acquire);
        // SAFETY: a class keeps its array class alive.
        (word != 0).then(|| unsafe { Self::from_word(word) })
    }

    /// The class of arrays of this one. `void` and an array of 255 dimensions have none.
    #[inline]
    pub fn array_class(&'static self, cx: &Scope) -> Result<ClassRef> {
        self.existing_array_class().map_or_else(|| cx.nested(|cx| self.make_array_class(cx)), Ok)
    }

    fn make_array_class(&'static self, cx: &Scope) -> Result<ClassRef> {
        cx.check_stack()?;
        if self.basic_type().is_none() || descriptor::dimensions(&self.name) >= descriptor::MAX_DIMENSIONS {
            return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
        }
        let covariant = self.parent.iter().chain(&self.secondaries);
        let blueprint = Blueprint {
            name: &[b"[", &self.descriptor()[..]].concat(),
            form: Form::Array(self),
            digest: cache::Digest::of_parts(&[b"[", self.digest.as_bytes()]),
            loader: self.loader,
            module: self.module,
            superclass: Some(OBJECT.get(cx)?),
            interfaces: vec![CLONEABLE.get(cx)?, SERIALIZABLE.get(cx)?],
            array_supertypes: covariant.map(|class| class.array_class(cx)).collect::<Result<_>>()?,
            is_hidden: false,
            is_strong: self.is_strong,
            is_privileged: false,
        };
        let made = self.loader.adopt(cx, blueprint, MirrorParts::default())?;
        if self
            .header
            .array_class
            .compare_exchange(0, made.word(), Ordering::AcqRel, Ordering::Acquire)
            .is_ok()
        {
            self.loader.publish(made);
        }
        self.array_class(cx)
    }
}
