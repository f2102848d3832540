//! Access control (JVMS 5.4.4).

use classfile::{AccessFlags, descriptor};

use super::Resolver;
use crate::module::Module;
use crate::{Class, ClassRef, LoaderRef, Result, error};

/// Where a class is, which may still be being defined.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub loader: LoaderRef,
    pub module: &'a Module,
    pub package: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Private,
    Unread,
    Unexported,
}

impl<'a> Viewpoint<'a> {
    pub fn of(class: &'a Class) -> Self {
        Self { loader: class.loader(), module: class.module(), package: class.package() }
    }

    pub fn check_class(self, class: ClassRef) -> Result<(), Refusal> {
        let class = class.element();
        if class.is_primitive() || class.loader() == self.loader && class.package() == self.package {
            Ok(())
        } else if !class.flags().is_public() {
            Err(Refusal::Private)
        } else if !self.module.reads(class.module()) {
            Err(Refusal::Unread)
        } else if !class.module().exports(class.package(), self.module) {
            Err(Refusal::Unexported)
        } else {
            Ok(())
        }
    }
}

/// The word for a member's access in a message, with its space.
pub(super) fn access_word(flags: AccessFlags) -> &'static str {
    match (flags.is_private(), flags.is_protected()) {
        (true, _) => "private ",
        (_, true) => "protected ",
        _ => "",
    }
}

impl Resolver<'_> {
    /// Throws unless `from` may use `class`.
    pub fn check_class(self, from: ClassRef, class: ClassRef) -> Result<()> {
        let (Err(refusal), false) = (Viewpoint::of(from).check_class(class), from.is_magic()) else {
            return Ok(());
        };
        let class = class.element();
        let (own, other) = (from.module(), class.module());
        let because = |reason: String| {
            format!("class {from} (in {own}) cannot access class {class} (in {other}) because {reason}")
        };
        Err(self.fail(error::ILLEGAL_ACCESS, || match refusal {
            Refusal::Private => format!(
                "failed to access class {class} from class {from} ({})",
                class.joint_whereabouts(from)
            ),
            Refusal::Unread => because(format!("{own} does not read {other}")),
            Refusal::Unexported => because(format!(
                "{other} does not export {} to {own}",
                descriptor::external_name(class.package())
            )),
        }))
    }

    /// Whether `from` may use a member of `holder` with these flags, which it found through `named`.
    pub fn may_access(
        self,
        from: ClassRef,
        named: ClassRef,
        holder: ClassRef,
        flags: AccessFlags,
    ) -> Result<bool> {
        if flags.is_public() || from == holder || from.is_magic() {
            return Ok(true);
        }
        if flags.is_private() {
            return Ok(
                from.is_in_package_of(holder) && from.nest_host_by(self)? == holder.nest_host_by(self)?
            );
        }
        let is_related = flags.is_static() || from.is_subtype_of(named) || named.is_subtype_of(from);
        Ok(from.is_in_package_of(holder) || flags.is_protected() && from.is_subtype_of(holder) && is_related)
    }

    /// Makes the loaders of `from` and `holder` agree on the classes in a member's descriptor.
    pub(super) fn constrain(
        self,
        from: ClassRef,
        holder: ClassRef,
        descriptor: &[u8],
        member: impl FnOnce() -> String,
    ) -> Result<()> {
        let (own, other) = (from.loader(), holder.loader());
        crate::vm().loaders.constrain(descriptor, own, other).map_err(|name| {
            self.fail(error::LINKAGE, || {
                format!(
                    "loader constraint violation: when resolving {} the class loader {own} of the current class, {from}, \
                     and the class loader {other} for the defining class, {holder}, have different Class objects for \
                     the type {name} used in the signature",
                    member()
                )
            })
        })
    }
}
