//! Nests (JVMS 5.4.4).

use super::{Class, ClassRef};
use crate::resolve::Resolver;
use crate::{KnownClass, Result, Scope};

static VIRTUAL_MACHINE_ERROR: KnownClass = KnownClass::new("java/lang/VirtualMachineError");

impl Class {
    /// A class whose claim to a nest does not hold is its own host.
    pub fn nest_host(&'static self, cx: &Scope) -> Result<ClassRef> {
        self.nest_host_by(Resolver::loading(cx))
    }

    pub(crate) fn nest_host_by(&'static self, resolver: Resolver<'_>) -> Result<ClassRef> {
        if let Some(host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = self.image().and_then(|image| image.nest_host()).filter(|_| !self.is_hidden());
        let host = match claimed.map(|index| resolver.class_at(self.first_edition(), index)).transpose() {
            Ok(host) => host.filter(|host| host.lists_nest_member(self)),
            Err(thrown) => {
                let cx = resolver.scope();
                if cx
                    .peek_exception()
                    .is_none_or(|error| VIRTUAL_MACHINE_ERROR.is_supertype_of(error.class()))
                {
                    return Err(thrown);
                }
                cx.catch(thrown);
                None
            }
        };
        Ok(self.nest_host.get_or_init(|| host.unwrap_or(self)))
    }

    fn lists_nest_member(&self, member: &Self) -> bool {
        let lists = |image: &classfile::ClassImage| {
            image.nest_members().any(|index| image.class_name(index) == Some(member.name()))
        };
        self.is_in_package_of(member) && self.image().is_some_and(lists)
    }

    /// Puts a new hidden class in another's nest.
    pub(crate) fn join_nest(&self, host: ClassRef) {
        self.nest_host.get_or_init(|| host);
    }
}
