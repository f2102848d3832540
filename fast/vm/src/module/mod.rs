//! Modules, as far as access control needs them (JVMS 5.3.6).

mod snapshot;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use heap::Strength;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub use self::snapshot::Snapshot;
use crate::{Global, KnownField, Loader, LoaderRef, Local, Reference, Scope, vm};

static NATIVE: KnownField<i64> = KnownField::new("java/lang/Module", "vmModule");
static LOADER: KnownField<Reference> = KnownField::new("java/lang/Module", "loader");

/// What `Module.defineModule0` says of a named module.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Descriptor {
    pub name: String,
    pub version: Option<String>,
    pub location: Option<String>,
    /// An open module exports all its packages.
    pub is_open: bool,
}

/// To whom a package is exported.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    Everyone,
    AllUnnamed,
    Only(&'a Module),
}

/// Other modules are named by id, since they may be unloaded first.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Grants {
    everyone: bool,
    all_unnamed: bool,
    modules: FxHashSet<u64>,
}

impl Grants {
    fn add(&mut self, audience: Audience<'_>) {
        match audience {
            Audience::Everyone => self.everyone = true,
            Audience::AllUnnamed => self.all_unnamed = true,
            Audience::Only(module) => drop(self.modules.insert(module.id)),
        }
    }

    /// With other ids for the modules; `None` if one has none.
    fn renumbered(&self, id: impl Fn(u64) -> Option<u64>) -> Option<Self> {
        Some(Self { modules: self.modules.iter().copied().map(id).collect::<Option<_>>()?, ..*self })
    }

    fn include(&self, module: &Module) -> bool {
        self.everyone || self.all_unnamed && !module.is_named() || self.modules.contains(&module.id)
    }
}

/// Lives as long as its loader.
pub struct Module {
    id: u64,
    loader: LoaderRef,
    is_named: bool,
    /// `java.base` has classes before it is described.
    descriptor: OnceLock<Descriptor>,
    object: Global,
    reads: RwLock<Grants>,
}

struct Package {
    module: &'static Module,
    exports: Grants,
}

/// One loader's modules.
#[derive(Default)]
pub struct LoaderModules {
    unnamed: OnceLock<Box<Module>>,
    #[expect(clippy::vec_box, reason = "modules must keep their addresses")]
    named: Mutex<Vec<Box<Module>>>,
    packages: RwLock<FxHashMap<Box<[u8]>, Package>>,
}

impl LoaderModules {
    pub(crate) fn trace(&self, visit: &mut dyn FnMut(u32)) {
        self.named.lock().iter().chain(self.unnamed.get()).for_each(|module| visit(module.object.slot()));
    }
}

#[derive(Default)]
pub struct Modules {
    java_base: OnceLock<Box<Module>>,
    next_id: AtomicU64,
    is_base_defined: AtomicBool,
}

impl Modules {
    pub fn java_base(&'static self) -> &'static Module {
        self.java_base.get_or_init(|| Module::new(vm().loaders.boot(), true))
    }

    /// Until then, every class of the boot loader is in `java.base`.
    pub fn is_base_defined(&self) -> bool {
        self.is_base_defined.load(Acquire)
    }
}

impl Module {
    fn new(loader: LoaderRef, is_named: bool) -> Box<Self> {
        Box::new(Self {
            id: vm().modules.next_id.fetch_add(1, Relaxed),
            loader,
            is_named,
            descriptor: OnceLock::new(),
            object: Global::new(if loader.is_boot() { Strength::Strong } else { Strength::Owned }, None),
            reads: RwLock::default(),
        })
    }

    /// The module of a `java.lang.Module`. One that has not been defined is its loader's unnamed module.
    pub fn of(cx: &Scope, object: Local<'_>) -> &'static Self {
        // SAFETY: the field is 0 or was set by `bind`, and a module's object keeps its loader alive.
        let bound = unsafe { (NATIVE.get(object) as *const Self).as_ref() };
        bound.unwrap_or_else(|| Loader::of(cx, LOADER.get(cx, object)).unnamed_module())
    }

    /// Ties the module to its `java.lang.Module`, also in the mirrors that exist already.
    pub fn set_object(&self, cx: &Scope, object: Local<'_>) {
        self.bind(object);
        if self.loader.is_boot() && (!self.is_named || std::ptr::eq(self, vm().modules.java_base())) {
            let classes =
                self.loader.defined_classes().into_iter().filter(|class| std::ptr::eq(class.module(), self));
            classes.for_each(|class| cx.nested(|cx| class.update_mirror_module(cx)));
        }
    }

    pub(crate) fn bind(&self, object: Local<'_>) {
        self.object.set(Some(object));
        NATIVE.set(object, std::ptr::from_ref(self).expose_provenance() as i64);
    }

    pub fn object<'s>(&self, cx: &'s Scope) -> Option<Local<'s>> {
        self.object.get(cx)
    }

    pub fn loader(&self) -> LoaderRef {
        self.loader
    }

    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// `None` for an unnamed module, and for `java.base` until it is defined.
    pub fn descriptor(&self) -> Option<&Descriptor> {
        self.descriptor.get()
    }

    pub fn name(&self) -> Option<&str> {
        self.is_named.then(|| self.descriptor().map_or("java.base", |descriptor| &descriptor.name))
    }

    pub fn add_reads(&self, audience: Audience<'_>) {
        self.reads.write().add(audience);
    }

    pub fn reads(&self, other: &Self) -> bool {
        !self.is_named
            || self.id == other.id
            || other.id == vm().modules.java_base().id
            || self.reads.read().include(other)
    }

    /// Tells whether the package, in internal form, is this module's.
    pub fn add_exports(&self, package: &[u8], audience: Audience<'_>) -> bool {
        let mut packages = self.loader.modules.packages.write();
        let own = packages.get_mut(package).filter(|package| package.module.id == self.id);
        own.map(|package| package.exports.add(audience)).is_some()
    }

    pub fn exports(&self, package: &[u8], to: &Self) -> bool {
        self.id == to.id
            || self.descriptor().is_none_or(|descriptor| descriptor.is_open)
            || self
                .loader
                .modules
                .packages
                .read()
                .get(package)
                .is_some_and(|package| package.exports.include(to))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "module {name}"),
            None => f.write_str("unnamed module"),
        }
    }
}

/// Why a module cannot be defined.
pub enum Clash {
    /// The loader has a module of that name.
    Name,
    /// This package is in that module of the loader.
    Package(Box<[u8]>, &'static Module),
}

impl Loader {
    pub fn unnamed_module(&'static self) -> &'static Module {
        self.modules.unnamed.get_or_init(|| Module::new(self, false))
    }

    /// The named module that has this package, in internal form.
    pub fn named_module_of_package(&self, package: &[u8]) -> Option<&'static Module> {
        self.modules.packages.read().get(package).map(|package| package.module)
    }

    pub fn module_of_package(&'static self, package: &[u8]) -> &'static Module {
        if self.is_boot() && !vm().modules.is_base_defined() {
            return vm().modules.java_base();
        }
        self.named_module_of_package(package).unwrap_or_else(|| self.unnamed_module())
    }

    /// Defines a named module with these packages, in internal form.
    pub fn define_module(
        &'static self,
        cx: &Scope,
        object: Local<'_>,
        descriptor: Descriptor,
        packages: Vec<Box<[u8]>>,
    ) -> Result<&'static Module, Clash> {
        let mut named = self.modules.named.lock();
        let mut known = self.modules.packages.write();
        let is_base = self.is_boot() && descriptor.name == "java.base";
        if is_base && vm().modules.is_base_defined()
            || named.iter().any(|module| module.name() == Some(&descriptor.name))
        {
            return Err(Clash::Name);
        }
        if let Some((name, package)) = packages.iter().find_map(|name| known.get_key_value(name)) {
            return Err(Clash::Package(name.clone(), package.module));
        }
        let module = if is_base {
            vm().modules.java_base()
        } else {
            // SAFETY: the box stays in `named` for as long as the loader lives.
            unsafe { &*std::ptr::from_ref(&**named.push_mut(Module::new(self, true))) }
        };
        module.descriptor.get_or_init(|| descriptor);
        known.extend(packages.into_iter().map(|name| (name, Package { module, exports: Grants::default() })));
        drop((named, known));
        module.set_object(cx, object);
        vm().modules.is_base_defined.fetch_or(is_base, Release);
        Ok(module)
    }
}
