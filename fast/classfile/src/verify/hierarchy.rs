//! What the verifier needs to know about other classes.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::fault::{Checked, Fault};
use super::types::{HIDDEN_NAME, Type};
use crate::{ClassImage, Field, MemberRef, Method, Signature};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Question<'a> {
    IsInterface(&'a [u8]),
    IsSubclass {
        name: &'a [u8],
        of: &'a [u8],
    },
    /// Whether one of the current class's superclasses has this name.
    NamesSuperclass(&'a [u8]),
    IsForeignProtected {
        class: &'a [u8],
        name: &'a [u8],
        descriptor: &'a [u8],
    },
}

/// What a verification learnt about other classes, in the order of asking. Nothing else can change its verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Premises<'a>(#[serde(borrow)] Vec<(Question<'a>, bool)>);

impl<'a> Premises<'a> {
    /// Whether `image`, which was verified on these premises, is so among `classes` too. Up to the first premise
    /// that fails, this loads what verifying would, in the same order, and ends with the same error.
    pub fn hold<C: Classes>(&self, image: &'a ClassImage, classes: &mut C) -> Result<bool, C::Error> {
        let mut loaded = Loaded::new(image, classes);
        for &(question, expected) in &self.0 {
            if loaded.answer(question)? != expected {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Answers from the VM's classes, and loads each name once.
pub(super) struct Loaded<'a, 'c, C: Classes> {
    classes: &'c mut C,
    current_name: &'a [u8],
    by_name: FxHashMap<&'a [u8], C::Class>,
    answers: FxHashMap<Question<'a>, bool>,
    pub premises: Premises<'a>,
    pub failure: Option<C::Error>,
}

impl<'a, 'c, C: Classes> Loaded<'a, 'c, C> {
    pub fn new(image: &'a ClassImage, classes: &'c mut C) -> Self {
        let current_name = if classes.is_hidden() { HIDDEN_NAME } else { image.name() };
        let (by_name, answers, premises, failure) = Default::default();
        Self { classes, current_name, by_name, answers, premises, failure }
    }

    fn class(&mut self, name: &'a [u8]) -> Result<C::Class, C::Error> {
        if name == self.current_name {
            return Ok(self.classes.current());
        }
        if let Some(class) = self.by_name.get(name) {
            return Ok(class.clone());
        }
        let class = self.classes.load(name)?;
        self.by_name.insert(name, class.clone());
        Ok(class)
    }

    /// `class` and its superclasses.
    fn ancestry(&self, class: C::Class) -> impl Iterator<Item = C::Class> {
        std::iter::successors(Some(class), |class| self.classes.superclass(class))
    }

    fn answer(&mut self, question: Question<'a>) -> Result<bool, C::Error> {
        Ok(match question {
            Question::IsInterface(name) => {
                let class = self.class(name)?;
                self.classes.image(&class).flags().is_interface()
            }
            Question::IsSubclass { name, of } => {
                let (of, class) = (self.class(of)?, self.class(name)?);
                self.ancestry(class).any(|ancestor| ancestor == of)
            }
            Question::NamesSuperclass(name) => self
                .ancestry(self.classes.current())
                .skip(1)
                .any(|class| self.classes.image(&class).name() == name),
            Question::IsForeignProtected { class, name, descriptor } => {
                let (named, signature) = (self.class(class)?, Signature::new(name, descriptor));
                let declaration = self.ancestry(named).find_map(|class| {
                    let image = self.classes.image(&class);
                    let flags = if descriptor.starts_with(b"(") {
                        image.method_with(signature).map(Method::flags)
                    } else {
                        image.field_with(signature).map(Field::flags)
                    };
                    Some((flags?, class))
                });
                declaration.is_some_and(|(flags, class)| {
                    flags.is_protected() && !self.classes.is_in_current_package(&class)
                })
            }
        })
    }

    /// Answers, and notes the premise.
    fn ask(&mut self, question: Question<'a>) -> Checked<bool> {
        if let Some(&answer) = self.answers.get(&question) {
            return Ok(answer);
        }
        let answer = self.answer(question).map_err(|error| {
            self.failure = Some(error);
            Fault::Load
        })?;
        self.answers.insert(question, answer);
        self.premises.0.push((question, answer));
        Ok(answer)
    }
}

impl<'a, C: Classes> Hierarchy<'a> for Loaded<'a, '_, C> {
    fn current_name(&self) -> &'a [u8] {
        self.current_name
    }

    fn is_interface(&mut self, name: &'a [u8]) -> Checked<bool> {
        self.ask(Question::IsInterface(name))
    }

    fn is_subclass(&mut self, name: &'a [u8], of: &'a [u8]) -> Checked<bool> {
        self.ask(Question::IsSubclass { name, of })
    }

    fn is_foreign_protected(&mut self, member: MemberRef<'a>) -> Checked<bool> {
        let MemberRef { class_name: class, name, descriptor, .. } = member;
        Ok(self.ask(Question::NamesSuperclass(class))?
            && self.ask(Question::IsForeignProtected { class, name, descriptor })?)
    }
}
