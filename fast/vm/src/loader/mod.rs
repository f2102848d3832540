//! Class loaders (JVMS 5.3).

mod compressed;
mod constraints;
mod define;
mod file;
mod identifiers;
mod load;
mod registry;

use std::fmt;
use std::sync::Arc;

use classfile::mutf8;
pub use compressed::Compressed;
pub use define::{Definition, Hidden};
pub(crate) use file::keep;
pub use file::{ClassFile, Subject, Transformed};
use heap::Strength;
use parking_lot::{Mutex, RwLock};
pub use registry::Registry;
use rustc_hash::FxHashMap;

use crate::class::{Blueprint, LowArena, MirrorParts};
use crate::collect::Cause;
use crate::error::Exhausted;
use crate::module::LoaderModules;
use crate::{ClassRef, Global, KnownField, Local, Reference, Result, Scope, vm};

static TOKEN: KnownField<u32> = KnownField::new("java/lang/ClassLoader", "vmLoader");
static NAME_AND_ID: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "nameAndId");
static UNNAMED_MODULE: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "unnamedModule");
static PARALLEL_LOCKS: KnownField<Reference> = KnownField::new("java/lang/ClassLoader", "parallelLockMap");

/// Valid while the loader's object or one of its classes is alive; see [`ClassRef`].
pub type LoaderRef = &'static Loader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoaderKind {
    Boot,
    Platform,
    Application,
    /// Holds an accessor that reflection generated.
    Reflection,
    Other,
}

pub struct Loader {
    /// Odd, so that it differs from every class word.
    token: u32,
    kind: LoaderKind,
    object: Option<Global>,
    /// As messages name it, such as `'app'`.
    description: String,
    /// Whether the loader does its own locking.
    is_parallel: bool,
    /// The classes for which this is an initiating loader, apart from arrays.
    initiated: RwLock<FxHashMap<&'static [u8], ClassRef>>,
    /// The classes that this loader owns, and whether each has been published.
    owned: Mutex<Vec<(ClassRef, bool)>>,
    pub modules: LoaderModules,
    arena: Arc<LowArena>,
}

impl Loader {
    fn new(
        token: u32,
        kind: LoaderKind,
        object: Option<Global>,
        description: String,
        is_parallel: bool,
    ) -> Self {
        let (initiated, owned, modules, arena) = Default::default();
        Self { token, kind, object, description, is_parallel, initiated, owned, modules, arena }
    }

    /// The loader of a `java.lang.ClassLoader`; null is the boot loader.
    pub fn of(cx: &Scope, object: Option<Local<'_>>) -> LoaderRef {
        let loaders = &vm().loaders;
        let Some(object) = object else { return loaders.boot() };
        let known = || loaders.by_token(TOKEN.get(object));
        known().unwrap_or_else(|| loaders.add(known, |token| Self::for_object(cx, token, object)))
    }

    fn for_object(cx: &Scope, token: u32, object: Local<'_>) -> LoaderRef {
        let class = object.class();
        let kind = match class.name() {
            _ if !class.loader().is_boot() => LoaderKind::Other,
            b"jdk/internal/loader/ClassLoaders$PlatformClassLoader" => LoaderKind::Platform,
            b"jdk/internal/loader/ClassLoaders$AppClassLoader" => LoaderKind::Application,
            b"jdk/internal/reflect/DelegatingClassLoader" => LoaderKind::Reflection,
            _ => LoaderKind::Other,
        };
        let is_permanent = matches!(kind, LoaderKind::Platform | LoaderKind::Application);
        let global = Global::new(if is_permanent { Strength::Strong } else { Strength::Owned }, Some(object));
        let description =
            NAME_AND_ID.get(cx, object).map_or_else(|| class.to_string(), |name| cx.text_of(name));
        let is_parallel = PARALLEL_LOCKS.get(cx, object).is_some();
        let loader = Box::leak(Box::new(Self::new(token, kind, Some(global), description, is_parallel)));
        UNNAMED_MODULE.get(cx, object).inspect(|&module| loader.unnamed_module().bind(module));
        TOKEN.set(object, token);
        loader
    }

    /// Null for the boot loader.
    pub fn object<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        self.object.as_ref()?.get(cx)
    }

    pub fn kind(&self) -> LoaderKind {
        self.kind
    }

    #[inline]
    pub fn is_boot(&self) -> bool {
        self.kind == LoaderKind::Boot
    }

    /// Whether this is the boot or the platform loader, which define the JDK's trusted classes.
    pub fn is_privileged(&self) -> bool {
        matches!(self.kind, LoaderKind::Boot | LoaderKind::Platform)
    }

    #[inline]
    pub fn is_permanent(&self) -> bool {
        self.is_privileged() || self.kind == LoaderKind::Application
    }

    pub(crate) fn arena(&self) -> &Arc<LowArena> {
        &self.arena
    }

    /// The classes that this loader has defined, with arrays and hidden classes.
    pub fn defined_classes(&self) -> Vec<ClassRef> {
        self.owned.lock().iter().filter(|(_, is_published)| *is_published).map(|entry| entry.0).collect()
    }

    /// The classes for which this is an initiating loader, apart from arrays.
    pub fn initiated_classes(&self) -> Vec<ClassRef> {
        self.initiated.read().values().copied().collect()
    }

    /// Builds a class and its mirror, to which a handle stays in `cx`. The class is unloaded again
    /// unless something comes to hold it.
    pub(crate) fn adopt(
        &self,
        cx: &Scope,
        blueprint: Blueprint<'_>,
        parts: MirrorParts<'_>,
    ) -> Result<ClassRef> {
        let build = || (self.is_boot() || os::reserve::has_room()).then(|| blueprint.build())?;
        let after_unloading = || {
            vm().basics.get()?;
            cx.collect_garbage(Cause::Classes);
            build()
        };
        let class = build().or_else(after_unloading).ok_or_else(|| cx.out_of_memory(Exhausted::Metadata))?;
        if vm().basics.get().is_some() {
            class.make_mirror(cx, parts)?;
        }
        let class = Box::leak(class);
        self.owned.lock().push((class, false));
        vm().loaders.count_class(class);
        Ok(class)
    }

    /// Makes an adopted class one of [`defined_classes`](Self::defined_classes).
    pub(crate) fn publish(&self, class: ClassRef) {
        if let Some(entry) = self.owned.lock().iter_mut().rev().find(|entry| entry.0 == class) {
            entry.1 = true;
        }
        crate::jit::class_published(class);
    }

    /// Visits the root slots that live as long as this loader's object does.
    fn trace(&self, visit: &mut dyn FnMut(u32)) {
        let owned = self.owned.lock();
        let held = owned
            .iter()
            .filter(|(class, is_published)| *is_published && class.is_strong())
            .map(|entry| entry.0);
        held.chain(self.initiated.read().values().copied()).for_each(|class| visit(class.header().mirror));
        self.modules.trace(visit);
    }

    fn is_dead(&self) -> bool {
        self.object.as_ref().is_some_and(Global::is_null)
    }
}

impl PartialEq for Loader {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Loader {}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A name in internal form, as text for a message.
fn text(name: &[u8]) -> std::borrow::Cow<'_, str> {
    mutf8::to_string(name)
}
