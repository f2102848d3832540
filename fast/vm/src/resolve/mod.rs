//! Resolution of symbolic references (JVMS 5.4.3), and the records that it leaves for generated code.

mod access;
mod call;
mod constant;
mod field;
mod instruction;
mod linkage;
mod polymorphic;

use std::sync::Arc;

pub use access::Viewpoint;
pub use call::Target;
pub(crate) use instruction::link_instruction;
pub(crate) use linkage::Linkage;
use linkage::{Entry, Subject};
pub use polymorphic::handle_layout;
pub(crate) use polymorphic::{basic_invoker, handle_method};

use crate::error::{self, Remembered};
use crate::{Class, ClassRef, EditionRef, Local, Result, Scope, Thrown, vm};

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

    /// Gives all threads one outcome for `subject`: the word in `entry`, or the like of a linkage error. Of those that
    /// `resolve` it at once, the first to finish decides, and if it has succeeded, `word_for` makes its word.
    fn settle<T>(
        self,
        from: EditionRef,
        subject: Subject,
        entry: &impl Entry,
        resolve: impl FnOnce() -> Result<T>,
        word_for: impl FnOnce(&mut Linkage, T) -> Option<u64>,
    ) -> Result<u64> {
        let repeat = |failure: Arc<Remembered>| {
            self.require_loading().and_then(|()| Err(self.cx.raise(|cx| failure.make(cx))))
        };
        let earlier_failure = from.linkage.lock().failure(subject);
        if let Some(failure) = earlier_failure {
            return repeat(failure);
        }
        let outcome = resolve();
        let mut linkage = from.linkage.lock();
        let resolved = match outcome {
            Ok(resolved) => resolved,
            Err(thrown) => {
                let is_lasting = |error: &Local<'_>| error::LINKAGE_ERROR.is_supertype_of(error.class());
                let error = self.cx.peek_exception().filter(|error| self.may_load && is_lasting(error));
                let error = error.ok_or(thrown)?;
                let Some(word) = entry.get() else {
                    linkage.remember(subject, Remembered::of(self.cx, error));
                    return Err(thrown);
                };
                self.cx.catch(thrown);
                return Ok(word);
            }
        };
        if let Some(failure) = linkage.failure(subject) {
            drop(linkage);
            return repeat(failure);
        }
        let word = entry.get().or_else(|| word_for(&mut linkage, resolved).inspect(|&word| entry.set(word)));
        drop(linkage);
        word.ok_or_else(|| self.exhausted())
    }

    /// The class at a constant-pool index of `from`.
    ///
    /// # Panics
    /// If that is no class constant.
    pub fn class_at(self, from: EditionRef, index: u16) -> Result<ClassRef> {
        let entry = &from.links[usize::from(index)];
        let words = match entry.get() {
            Some(words) => words,
            None => {
                let name = from.image().class_name(index).expect("a class constant");
                let resolve = || self.class_named(from.class(), name);
                self.settle(from, Subject::Constant(index), entry, resolve, |_, class| {
                    Some(u64::from(class.word()) << 32 | u64::from(class.header().mirror))
                })?
            }
        };
        // SAFETY: the class is `from` itself, or is held by `from`'s loader.
        Ok(unsafe { Class::from_word((words >> 32) as u32) })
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
