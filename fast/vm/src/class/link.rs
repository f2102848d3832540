//! Linking (JVMS 5.4): verification and preparation.

use std::sync::atomic::Ordering;

use super::{Class, State};
use crate::error::{self, Exhausted};
use crate::resolve::Resolver;
use crate::{MethodRef, Result, Scope, jit, vm};

impl Class {
    #[inline]
    pub fn link(&'static self, cx: &Scope) -> Result<()> {
        if self.state() == State::Loaded { cx.nested(|cx| self.link_now(cx)) } else { Ok(()) }
    }

    /// Racing threads all do the work, with the same outcome, so no lock is held while loaders run.
    fn link_now(&'static self, cx: &Scope) -> Result<()> {
        cx.check_stack()?;
        self.direct_supertypes().try_for_each(|class| class.link(cx))?;
        let edition = self.first_edition();
        self.verify(cx, &edition.file)?;
        if edition.image().has_subroutines() {
            let image = classfile::inline_subroutines(edition.image())
                .map_err(|cause| cx.throw(error::VERIFY, format!("{cause} in class {self}")))?;
            edition.rewritten.get_or_init(|| image);
        }
        self.prepare_tables(cx)?;

        let hierarchy = vm().loaders.hierarchy();
        if !std::mem::replace(&mut edition.linkage.lock().is_in_hierarchy, true) {
            self.direct_supertypes().for_each(|class| class.subtypes.lock().push(self));
        }
        drop(hierarchy);
        jit::class_linked(cx, self);
        self.header.state.fetch_max(State::Linked as u8, Ordering::Release);
        Ok(())
    }

    /// Fills the interface tables, and makes the loaders of overriding methods agree (JVMS 5.4.2).
    fn prepare_tables(&'static self, cx: &Scope) -> Result<()> {
        let mut violation = None;
        let mut constrain = |above: MethodRef, own: MethodRef| {
            let (first, second) = (own.class(), above.class());
            if first.loader != second.loader
                && let Err(name) = vm().loaders.constrain(above.descriptor(), first.loader, second.loader)
            {
                violation.get_or_insert_with(|| {
                    format!(
                        "loader constraint violation for class {self}: when selecting overriding method '{own}' the \
                         class loader {} of the selected method's type {first} and the class loader {} for its super \
                         type {second} have different Class objects for the type {name} used in the signature",
                        first.loader, second.loader,
                    )
                });
            }
        };
        if !self.loader.is_boot() {
            self.overrides().for_each(|(above, own)| constrain(above, own));
        }
        self.fill_interface_tables(constrain).ok_or_else(|| cx.out_of_memory(Exhausted::Metadata))?;
        violation.map_or(Ok(()), |message| Err(cx.throw(error::LINKAGE, message)))
    }

    /// Gives the static fields the values of their `ConstantValue` attributes.
    pub(super) fn set_constant_fields(&'static self, cx: &Scope) -> Result<()> {
        let mirror = self.mirror(cx);
        for field in self.fields().filter(|field| field.is_static()) {
            if let Some(index) = field.info().constant_value() {
                cx.nested(|cx| {
                    Resolver::loading(cx)
                        .literal(self.first_edition(), index)
                        .map(|value| field.set(mirror, value))
                })?;
            }
        }
        Ok(())
    }
}
