//! What the verifier needs to know about other classes.

use rustc_hash::FxHashMap;

use super::fault::{Checked, Fault};
use super::types::{HIDDEN_NAME, Type};
use crate::{ClassImage, Field, MemberRef, Method};

/// The VM's classes, as the class being verified sees them.
pub trait Classes {
    /// A loaded class. Two are equal if they are the same class at run time.
    type Class: Clone + PartialEq;
    type Error;

    /// The class being verified. Its superclasses are loaded.
    fn current(&self) -> Self::Class;

    /// Whether that is a hidden class, which no loader knows by its name.
    fn is_hidden(&self) -> bool {
        false
    }

    /// Loads a class or interface, never an array, through the current class's loader. It is not linked.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;

    fn image<'a>(&'a self, class: &'a Self::Class) -> &'a ClassImage;

    fn superclass(&self, class: &Self::Class) -> Option<Self::Class>;

    /// Whether `class` has the current class's loader and package name.
    fn is_in_current_package(&self, class: &Self::Class) -> bool;
}

/// Questions about classes by name.
pub(super) trait Hierarchy<'a> {
    fn current_name(&self) -> &'a [u8];

    fn is_interface(&mut self, name: &'a [u8]) -> Checked<bool>;

    fn is_subclass(&mut self, name: &'a [u8], of: &'a [u8]) -> Checked<bool>;

    /// Whether `member` names a superclass, and resolves to a protected member in another package.
    fn is_foreign_protected(&mut self, member: MemberRef<'a>) -> Checked<bool>;
}

impl<'a> dyn Hierarchy<'a> + '_ {
    /// Whether a value of type `from` may be used as a `to`.
    #[inline]
    pub fn is_assignable(&mut self, from: Type<'a>, to: Type<'a>) -> Checked<bool> {
        if from == to { Ok(true) } else { self.widens(from, to) }
    }

    fn widens(&mut self, from: Type<'a>, to: Type<'a>) -> Checked<bool> {
        use Type::{Null, Objects, Primitives, Top};
        Ok(match (from, to) {
            (_, Top) | (Null, Objects(..) | Primitives(..)) => true,
            (Objects(..) | Primitives(..), _) if to == Type::OBJECT => true,
            // Any class passes for any interface: invocation checks it.
            (Objects(0, from), Objects(0, to)) => self.is_interface(to)? || self.is_subclass(from, to)?,
            (Objects(..) | Primitives(..), Objects(0, to)) => {
                self.is_interface(to)? && matches!(to, b"java/lang/Cloneable" | b"java/io/Serializable")
            }
            _ => match from.reference_component().zip(to.reference_component()) {
                Some((from, to)) => self.is_assignable(from, to)?,
                None => false,
            },
        })
    }
}

/// Answers from the VM's classes, and loads each name once.
pub(super) struct Loaded<'a, 'c, C: Classes> {
    classes: &'c mut C,
    current_name: &'a [u8],
    by_name: FxHashMap<&'a [u8], C::Class>,
    pub failure: Option<C::Error>,
}

impl<'a, 'c, C: Classes> Loaded<'a, 'c, C> {
    pub fn new(image: &'a ClassImage, classes: &'c mut C) -> Self {
        let current_name = if classes.is_hidden() { HIDDEN_NAME } else { image.name() };
        Self { classes, current_name, by_name: FxHashMap::default(), failure: None }
    }

    fn class(&mut self, name: &'a [u8]) -> Checked<C::Class> {
        if name == self.current_name {
            return Ok(self.classes.current());
        }
        if let Some(class) = self.by_name.get(name) {
            return Ok(class.clone());
        }
        let class = self.classes.load(name).map_err(|error| {
            self.failure = Some(error);
            Fault::Load
        })?;
        self.by_name.insert(name, class.clone());
        Ok(class)
    }

    /// `class` and its superclasses.
    fn ancestry(&self, class: C::Class) -> impl Iterator<Item = C::Class> {
        std::iter::successors(Some(class), |class| self.classes.superclass(class))
    }

    fn current_superclasses(&self) -> impl Iterator<Item = C::Class> {
        self.ancestry(self.classes.current()).skip(1)
    }
}

impl<'a, C: Classes> Hierarchy<'a> for Loaded<'a, '_, C> {
    fn current_name(&self) -> &'a [u8] {
        self.current_name
    }

    fn is_interface(&mut self, name: &'a [u8]) -> Checked<bool> {
        let class = self.class(name)?;
        Ok(self.classes.image(&class).flags().is_interface())
    }

    fn is_subclass(&mut self, name: &'a [u8], of: &'a [u8]) -> Checked<bool> {
        let (of, class) = (self.class(of)?, self.class(name)?);
        Ok(self.ancestry(class).any(|ancestor| ancestor == of))
    }

    fn is_foreign_protected(&mut self, member: MemberRef<'a>) -> Checked<bool> {
        if !self.current_superclasses().any(|class| self.classes.image(&class).name() == member.class_name) {
            return Ok(false);
        }
        let named = self.class(member.class_name)?;
        let declaration = self.ancestry(named).find_map(|class| {
            let image = self.classes.image(&class);
            let flags = if member.descriptor.starts_with(b"(") {
                image.find_method(member.name, member.descriptor).map(Method::flags)
            } else {
                image.find_field(member.name, member.descriptor).map(Field::flags)
            };
            Some((flags?, class))
        });
        Ok(declaration.is_some_and(|(flags, class)| {
            flags.is_protected() && !self.classes.is_in_current_package(&class)
        }))
    }
}
