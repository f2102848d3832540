//! Resolution of symbolic references (JVMS 5.4.3), and the records that it leaves for generated code.

mod access;
mod call;
mod constant;
mod field;
mod instruction;
mod linkage;
mod polymorphic;

use std::sync::atomic::Ordering;

pub use access::Viewpoint;
pub use call::Target;
pub(crate) use instruction::link_instruction;
pub(crate) use linkage::Linkage;
use linkage::Subject;
pub use polymorphic::handle_layout;
pub(crate) use polymorphic::{basic_invoker, handle_method};

use crate::error::{self, Remembered};
use crate::{Class, ClassRef, EditionRef, Result, Scope, Thrown, vm};

/// Resolves either for the program, or for a compiler that only wants to know.
#[derive(Clone, Copy)]
pub struct Resolver<'s> {
    cx: &'s Scope,
    may_load: bool,
}

impl<'s> Resolver<'s> {
    pub fn loading(cx: &'s Scope) -> Self {
        Self { cx, may_load: true }
    }

    /// Resolves without loading, running Java, allocating or throwing: `None` if any would be needed.
    pub fn quietly<T>(cx: &'s Scope, resolve: impl FnOnce(Self) -> Result<T>) -> Option<T> {
        resolve(Self { cx, may_load: false }).ok()
    }

    pub(crate) fn scope(self) -> &'s Scope {
        self.cx
    }

    /// Ends a quiet resolution.
    fn require_loading(self) -> Result<()> {
        if self.may_load { Ok(()) } else { Err(Thrown(())) }
    }

    fn fail(self, class: &str, message: impl FnOnce() -> String) -> Thrown {
        if self.may_load { self.cx.throw(class, message()) } else { Thrown(()) }
    }

    /// Runs `resolve`, unless that has failed before with a linkage error, whose like it then throws.
    /// A success counts only if no other thread has failed meanwhile.
    fn remembering<T>(
        self,
        from: EditionRef,
        subject: Subject,
        resolve: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let earlier_failure = || from.linkage.lock().failure(subject);
        let check = || match earlier_failure() {
            Some(failure) => self.require_loading().and_then(|()| Err(self.cx.raise(|cx| failure.make(cx)))),
            None => Ok(()),
        };
        check()?;
        let resolved = resolve().inspect_err(|_| {
            let error = self
                .cx
                .peek_exception()
                .filter(|error| self.may_load && error::LINKAGE_ERROR.is_supertype_of(error.class()));
            error.inspect(|&error| from.linkage.lock().remember(subject, Remembered::of(self.cx, error)));
        })?;
        check().map(|()| resolved)
    }

    /// The class at a constant-pool index of `from`.
    ///
    /// # Panics
    /// If that is no class constant.
    pub fn class_at(self, from: EditionRef, index: u16) -> Result<ClassRef> {
        let entry = &from.links[usize::from(index)];
        let word = (entry.load(Ordering::Acquire) >> 32) as u32;
        if word != 0 {
            // SAFETY: the class is `from` itself, or is held by `from`'s loader.
            return Ok(unsafe { Class::from_word(word) });
        }
        let name = from.image().class_name(index).expect("a class constant");
        let class =
            self.remembering(from, Subject::Constant(index), || self.class_named(from.class(), name))?;
        entry.store(u64::from(class.word()) << 32 | u64::from(class.header().mirror), Ordering::Release);
        Ok(class)
    }

    /// Loads a class that `from` names, and checks that it may use it.
    pub fn class_named(self, from: ClassRef, name: &[u8]) -> Result<ClassRef> {
        let class = match from.find_name(name) {
            Some(class) => class,
            None => self.require_loading().and_then(|()| from.loader().resolve(self.cx, name))?,
        };
        if !from.loader().is_boot() && vm().host.has_security_manager(self.cx) {
            self.require_loading()?;
            vm().host.check_package_access(self.cx, from, class.element())?;
        }
        self.check_class(from, class).map(|()| class)
    }
}
