//! A class's `java.lang.Class`, which holds its static fields and decides how long it lives.

use std::sync::atomic::Ordering::Relaxed;

use abi::class::Layout;
use abi::object::mirror;

use super::{Class, ClassRef};
use crate::known::CLASS;
use crate::{KnownField, Local, Reference, Result, Scope};

static LOADER: KnownField<Reference> = KnownField::new("java/lang/Class", "classLoader");
static MODULE: KnownField<Reference> = KnownField::new("java/lang/Class", "module");
static COMPONENT: KnownField<Reference> = KnownField::new("java/lang/Class", "componentType");
static CLASS_DATA: KnownField<Reference> = KnownField::new("java/lang/Class", "classData");
static PROTECTION_DOMAIN: KnownField<Reference> = KnownField::new("java/lang/Class", "protectionDomain");
static MODIFIERS: KnownField<u16> = KnownField::new("java/lang/Class", "modifiers");
static IS_PRIMITIVE: KnownField<bool> = KnownField::new("java/lang/Class", "primitive");

/// What the definer of a class gives for its mirror.
#[derive(Clone, Copy, Debug, Default)]
pub struct MirrorParts<'s> {
    pub protection_domain: Option<Local<'s>>,
    pub class_data: Option<Local<'s>>,
}

impl Class {
    /// The class that `object` stands for, if it is a `java.lang.Class`.
    #[inline]
    pub fn of_mirror(object: Local<'_>) -> Option<ClassRef> {
        // SAFETY: a mirror holds its class's word, and keeps that class alive.
        (object.class().header.layout == Layout::Mirror)
            .then(|| unsafe { Self::from_word(object.load(mirror::CLASS as usize, Relaxed)) })
    }

    /// The handle also keeps the class alive.
    #[inline]
    pub fn mirror<'s>(&self, cx: &'s Scope) -> Local<'s> {
        self.mirror.get(cx).expect("a live class has a mirror")
    }

    pub fn protection_domain<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        PROTECTION_DOMAIN.get(cx, self.mirror(cx))
    }

    /// Leaves a handle to the mirror in `cx`.
    pub(crate) fn make_mirror(&self, cx: &Scope, parts: MirrorParts<'_>) -> Result<()> {
        let own = [
            (mirror::CLASS, self.word()),
            (mirror::SIZE, self.statics.mirror_size),
            (mirror::STATIC_REFERENCES, self.statics.references),
        ];
        let object = cx.allocate(CLASS.get(cx)?, self.statics.mirror_size as usize, |object| {
            // SAFETY: every mirror has these fields.
            own.into_iter()
                .for_each(|(offset, value)| unsafe { object.store(offset as usize, value, Relaxed) });
        })?;
        self.mirror.set(Some(object));
        LOADER.set(object, self.loader.object(cx));
        COMPONENT.set(object, self.component().map(|component| component.mirror(cx)));
        CLASS_DATA.set(object, parts.class_data);
        PROTECTION_DOMAIN.set(object, parts.protection_domain);
        MODIFIERS.set(object, self.header.modifiers);
        IS_PRIMITIVE.set(object, self.header.is_primitive);
        self.update_mirror_module(cx);
        Ok(())
    }

    /// The earliest classes have mirrors before their modules have objects.
    pub(crate) fn update_mirror_module(&self, cx: &Scope) {
        MODULE.set(self.mirror(cx), self.module.object(cx));
    }

    /// Whether the last full collection found the class unreachable.
    pub fn is_dead(&self) -> bool {
        self.mirror.is_null()
    }

    /// Visits the root slots that live as long as this class does.
    pub(crate) fn trace(&'static self, visit: &mut dyn FnMut(u32)) {
        let related = self.existing_array_class().into_iter().chain(self.nest_host.get().copied());
        related.chain(self.direct_supertypes()).for_each(|class| visit(class.header.mirror));
        self.editions().for_each(|edition| edition.linkage.lock().trace(visit));
    }
}
