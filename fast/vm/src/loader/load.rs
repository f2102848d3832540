//! Finding a class by name.

use abi::BasicType;
use classfile::descriptor;

use super::{Definition, Loader, LoaderKind, text};
use crate::{
    BootClass, Class, ClassRef, KnownClass, KnownField, KnownMethod, Reference, Result, Scope, error, vm,
};

static LOAD_CLASS: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");
static PARENT: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "parent");
static CLASS_NOT_FOUND: KnownClass = KnownClass::new(error::CLASS_NOT_FOUND);

/// An array's name as its dimensions and element descriptor, if it is well formed.
fn split_array(name: &[u8]) -> Option<(usize, &[u8])> {
    let dimensions = descriptor::dimensions(name);
    descriptor::is_field_descriptor(name).then(|| (dimensions, &name[dimensions..]))
}

fn primitive_element(element: &[u8]) -> ClassRef {
    Class::primitive(BasicType::from_descriptor(element[0]))
}

impl Loader {
    /// The class, if this is already one of its initiating loaders. It reaches no safepoint.
    pub fn find(&self, name: &[u8]) -> Option<ClassRef> {
        if !name.starts_with(b"[") {
            return self.initiated.read().get(name).copied();
        }
        let (dimensions, element) = split_array(name)?;
        let element = descriptor::class_name(element)
            .map_or_else(|| Some(primitive_element(element)), |name| self.find(name))?;
        (0..dimensions).try_fold(element, |class, _| class.existing_array_class())
    }

    /// Loads a class or an array class by its internal name. `None` means that the boot loader has no such
    /// class, or that another loader answered with the wrong one; those usually throw `ClassNotFoundException`.
    pub fn load(&'static self, cx: &Scope, name: &[u8]) -> Result<Option<ClassRef>> {
        if let Some(class) = self.find(name) {
            return Ok(Some(class));
        }
        if !name.starts_with(b"[") {
            return cx.nested(|cx| match self.kind {
                LoaderKind::Boot => self.load_from_boot(cx, name),
                LoaderKind::Reflection => self.load_as_parent(cx, name),
                _ => self.ask_object(cx, name),
            });
        }
        let Some((dimensions, element)) = split_array(name) else { return Ok(None) };
        let element = match descriptor::class_name(element) {
            Some(name) => self.load(cx, name)?,
            None => Some(primitive_element(element)),
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(cx))).transpose()
    }

    /// Loads a class that a program needs: failing to find it is a `NoClassDefFoundError`.
    pub fn resolve(&'static self, cx: &Scope, name: &[u8]) -> Result<ClassRef> {
        let cause = match self.load(cx, name) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => None,
            Err(thrown) => Some(cx.catch_only(thrown, &CLASS_NOT_FOUND)?),
        };
        Err(cx.throw_named(error::NO_CLASS_DEF_FOUND, Some(&text(name)), cause))
    }

    fn load_from_boot(&'static self, cx: &Scope, name: &[u8]) -> Result<Option<ClassRef>> {
        let Some(BootClass { file, source }) = vm().host.find_boot_class(name) else { return Ok(None) };
        let definition = Definition { name: Some(name), source: &source, ..Definition::default() };
        let transformed = file.as_ref().ok().and_then(|file| self.transformed(cx, file.bytes(), definition));
        self.define_or_find(cx, transformed.unwrap_or(file), definition).map(|(class, _)| Some(class))
    }

    /// An accessor means by a name what the accessed class does. Asking the parent's object again could give
    /// another class, or fail.
    fn load_as_parent(&'static self, cx: &Scope, name: &[u8]) -> Result<Option<ClassRef>> {
        let parent = Self::of(cx, self.object(cx).and_then(|object| PARENT.get(cx, object)));
        parent.load(cx, name)?.map(|class| self.record(cx, class)).transpose()
    }

    fn ask_object(&'static self, cx: &Scope, name: &[u8]) -> Result<Option<ClassRef>> {
        let binary_name: Vec<_> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        self.locked(cx, || {
            if let Some(class) = self.find(name) {
                return Ok(Some(class));
            }
            let arguments = [self.object(cx).into(), cx.string_from_mutf8(&binary_name)?.into()];
            let class = LOAD_CLASS.call(cx, &arguments)?.reference().and_then(Class::of_mirror);
            class
                .filter(|class| class.name() == name && class.image().is_some())
                .map(|class| self.record(cx, class))
                .transpose()
        })
    }

    /// Runs `body` with the loader's object locked, unless the loader is parallel capable.
    pub(super) fn locked<T>(&self, cx: &Scope, body: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.object(cx).filter(|_| !self.is_parallel) {
            Some(object) => cx.synchronized(object, body),
            None => body(),
        }
    }

    /// Makes this an initiating loader of `class`. Gives the class that was recorded first under that name.
    pub(super) fn record(&'static self, cx: &Scope, class: ClassRef) -> Result<ClassRef> {
        let mut constraints = vm().loaders.constraints.lock();
        if let Some(first) = self.find(class.name()) {
            return Ok(first);
        }
        if constraints.admit(self, class) {
            self.initiated.write().insert(class.name(), class);
            return Ok(class);
        }
        drop(constraints);
        let message = format!(
            "loader constraint violation: loader {self} wants to load class {class}. A different class with the \
             same name was previously loaded by another loader."
        );
        Err(cx.throw(error::LINKAGE, message))
    }
}

impl Class {
    /// Loads a class that this one names, without an access check.
    pub fn resolve_name(&self, cx: &Scope, name: &[u8]) -> Result<ClassRef> {
        self.find_name(name).map_or_else(|| self.loader().resolve(cx, name), Ok)
    }

    /// The class that this one means by `name`, if that takes no loading. A hidden class knows itself.
    pub fn find_name(&self, name: &[u8]) -> Option<ClassRef> {
        if self.image().is_some_and(|image| image.name() == name) {
            // SAFETY: `self` is alive.
            return Some(unsafe { Self::from_word(self.word()) });
        }
        self.loader().find(name)
    }
}
