//! Verification (JVMS 4.10), against the classes that a loader really gives.

use cache::{Key, Kind};
use classfile::ClassImage;
use classfile::verify::{self, Classes, Error, Premises};

use super::{Class, ClassRef};
use crate::loader::{ClassFile, keep};
use crate::{Result, Scope, Thrown, Verification, vm};

struct Viewer<'s> {
    cx: &'s Scope,
    class: ClassRef,
}

impl Classes for Viewer<'_> {
    type Class = ClassRef;
    type Error = Thrown;

    fn current(&self) -> ClassRef {
        self.class
    }

    fn is_hidden(&self) -> bool {
        self.class.is_hidden()
    }

    fn load(&mut self, name: &[u8]) -> Result<ClassRef> {
        self.class.loader.resolve(self.cx, name)
    }

    fn image<'a>(&'a self, class: &'a ClassRef) -> &'a ClassImage {
        class.declared_image()
    }

    fn superclass(&self, class: &ClassRef) -> Option<ClassRef> {
        class.superclass()
    }

    fn is_in_current_package(&self, class: &ClassRef) -> bool {
        class.is_in_package_of(self.class)
    }
}

impl Class {
    /// `file` is the class's own, or is to take the place of that.
    pub(super) fn verify(&'static self, cx: &Scope, file: &ClassFile) -> Result<()> {
        let is_trusted = match vm().options.verification {
            Verification::None => true,
            Verification::Remote => self.loader.is_boot(),
            Verification::All => false,
        };
        if is_trusted || self.is_magic {
            return Ok(());
        }
        let (image, viewer) = (&file.image, &mut Viewer { cx, class: self });
        let key = Key::numbered(Kind::Verification, file.digest, self.is_hidden().into());
        let earlier = vm().cache.as_ref().and_then(|cache| cache::decode::<Premises>(cache.get(key)?));
        if earlier.map(|premises| premises.hold(image, viewer)).transpose()? == Some(true) {
            return Ok(());
        }
        match verify::prove(image, viewer) {
            Ok(Some(premises)) => {
                keep(key, || cache::encode(&premises));
                Ok(())
            }
            Ok(None) => vm().host.verify_old_class(cx, self, image),
            Err(Error::Rejected(rejection)) => Err(cx.throw(rejection.kind.class_name(), rejection.message)),
            Err(Error::Load(thrown)) => Err(thrown),
        }
    }
}
