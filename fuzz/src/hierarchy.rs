//! The few classes that generated code names, as the verifier sees them.

use std::collections::HashMap;
use std::sync::LazyLock;

use scorch_classfile::builder::ClassBuilder;
use scorch_classfile::verify::{self, Classes, Verdict};
use scorch_classfile::{AccessFlags, ClassImage};

pub const OBJECT: &str = "java/lang/Object";
pub const THROWABLE: &str = "java/lang/Throwable";

static KNOWN: LazyLock<HashMap<Vec<u8>, ClassImage>> = LazyLock::new(|| {
    let class = AccessFlags::PUBLIC;
    let interface = class | AccessFlags::INTERFACE | AccessFlags::ABSTRACT;
    [(OBJECT, class), (THROWABLE, class), ("java/lang/String", class), ("java/lang/Cloneable", interface)]
        .map(|(name, flags)| (name.into(), ClassBuilder::new(name).flags(flags).image()))
        .into()
});

struct Hierarchy<'a>(&'a ClassImage);

/// Whether the type checker accepts `class`, taken as a direct subclass of `Object`.
pub fn verifies(class: &ClassImage) -> bool {
    verify::verify(class, &mut Hierarchy(class)) == Ok(Verdict::Verified)
}

impl Classes for Hierarchy<'_> {
    type Class = ClassImage;
    type Error = ();

    fn current(&self) -> ClassImage {
        self.0.clone()
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassImage, ()> {
        KNOWN.get(name).cloned().ok_or(())
    }

    fn image<'a>(&'a self, class: &'a ClassImage) -> &'a ClassImage {
        class
    }

    fn superclass(&self, class: &ClassImage) -> Option<ClassImage> {
        (class.name() != OBJECT.as_bytes()).then(|| KNOWN[OBJECT.as_bytes()].clone())
    }

    fn is_in_current_package(&self, class: &ClassImage) -> bool {
        class == self.0
    }
}
