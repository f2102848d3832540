//! A class file as one class has it. A class has one edition unless an agent redefines it.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use abi::link::{Dispatch, LinkEntry};
use classfile::ClassImage;
use parking_lot::Mutex;

use super::{Class, ClassRef, LowArena};
use crate::loader::ClassFile;
use crate::resolve::Linkage;
use crate::{Method, MethodRef};

/// Valid while its class is; see [`ClassRef`]. Frames and stack traces may still name an old edition's methods.
pub type EditionRef = &'static Edition;

/// Counts the times that classes have been redefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(pub u64);

/// Its methods, and what has been resolved of its constants. It lives in its class's arena.
pub struct Edition {
    class: u32,
    pub(super) file: ClassFile,
    digest: cache::Digest,
    /// The image with its subroutines inlined, if it had any.
    pub(super) rewritten: OnceLock<ClassImage>,
    /// By [slot](Method::slot).
    pub(super) methods: &'static [Method],
    pub(crate) links: &'static [LinkEntry],
    pub(crate) linkage: Mutex<Linkage>,
    /// For the JIT: the offsets of the final fields that this code stores outside initializers.
    pub(crate) reassigned_finals: OnceLock<Box<[u32]>>,
    previous: Option<EditionRef>,
    /// When it took the place of the previous one.
    pub(crate) epoch: Epoch,
}

/// An [`Edition`] that is yet to be made.
pub(super) struct Draft<'a> {
    pub class: u32,
    pub file: &'a ClassFile,
    pub digest: cache::Digest,
    pub previous: Option<EditionRef>,
    pub epoch: Epoch,
}

impl<'a> Draft<'a> {
    /// `methods` gives each slot's declaration, with its dispatch and table offset. `None` if there is no room.
    pub fn build(
        self,
        arena: &LowArena,
        methods: impl ExactSizeIterator<Item = (classfile::Method<'a>, (Dispatch, u32))>,
    ) -> Option<EditionRef> {
        let Self { class, file, digest, previous, epoch } = self;
        let address = arena.bytes(size_of::<Edition>())?;
        let links = arena.zeroed_words(file.image.constant_count().into())?;
        let home = Home { class, edition: address, links: LowArena::address_of(links) };
        let declare = |(slot, (info, dispatch))| Method::declared(info, home, slot as u16, dispatch);
        let methods = arena.put_all(methods.enumerate().map(declare))?;
        let (place, (rewritten, linkage, reassigned_finals)) =
            (address as usize as *mut Edition, Default::default());
        let file = file.clone();
        // SAFETY: the place was allocated for the edition, and is aligned for it.
        unsafe {
            place.write(Edition {
                class,
                file,
                digest,
                rewritten,
                methods,
                links,
                linkage,
                reassigned_finals,
                previous,
                epoch,
            });
            Some(&*place)
        }
    }
}

/// The addresses by which a method knows where it belongs.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    pub class: u32,
    pub edition: u32,
    pub links: u32,
}

impl Edition {
    #[inline]
    pub fn class(&self) -> ClassRef {
        // SAFETY: an edition lives no longer than its class.
        unsafe { Class::from_word(self.class) }
    }

    #[inline]
    pub fn image(&self) -> &ClassImage {
        &self.file.image
    }

    pub fn file(&self) -> &ClassFile {
        &self.file
    }

    /// The image whose code runs, once the class is linked.
    #[inline]
    pub fn executable_image(&self) -> &ClassImage {
        self.rewritten.get().unwrap_or(&self.file.image)
    }

    /// The same for the same class file in every run.
    pub fn digest(&self) -> cache::Digest {
        self.digest
    }

    /// By [slot](Method::slot).
    pub(crate) fn methods(&self) -> &'static [Method] {
        self.methods
    }

    pub(crate) fn previous(&self) -> Option<EditionRef> {
        self.previous
    }

    pub fn is_first(&self) -> bool {
        self.previous.is_none()
    }

    /// This edition's version of a method of its class.
    pub(crate) fn version_of(&self, method: MethodRef) -> MethodRef {
        if method.is_declared() { &self.methods[usize::from(method.slot())] } else { method }
    }

    /// This edition, then the earlier ones.
    pub(crate) fn history(&'static self) -> impl Iterator<Item = EditionRef> {
        std::iter::successors(Some(self), |edition| edition.previous)
    }
}

impl Drop for Edition {
    fn drop(&mut self) {
        // SAFETY: the edition owns its methods, and nothing refers to them any more.
        unsafe { LowArena::destroy(self.methods) };
    }
}

impl Class {
    /// The present edition; `None` for arrays and primitive types.
    #[inline]
    pub fn edition(&self) -> Option<EditionRef> {
        // SAFETY: the pointer is null or one of this class's editions. It changes only while the world is stopped.
        unsafe { self.edition.load(Ordering::Relaxed).as_ref() }
    }

    /// The edition that the class was defined with, whose constants [`image`](Self::image) has.
    ///
    /// # Panics
    /// For arrays and primitive types.
    #[inline]
    pub fn first_edition(&self) -> EditionRef {
        self.first_edition.expect("only declared classes have members and constants")
    }

    /// The present edition, then the earlier ones.
    pub(crate) fn editions(&self) -> impl Iterator<Item = EditionRef> + use<> {
        self.edition().into_iter().flat_map(Edition::history)
    }
}
