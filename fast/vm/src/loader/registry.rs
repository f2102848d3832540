//! All loaders, and the unloading of their classes.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use parking_lot::{Mutex, MutexGuard, RwLock};
use rustc_hash::FxHashSet;

use super::constraints::Constraints;
use super::{Loader, LoaderKind, LoaderRef};
use crate::class::Epoch;
use crate::collect::Cause;
use crate::log::Topic;
use crate::thread::World;
use crate::{Class, ClassRef, Scope, jit, vm};

/// The memory that classes which could be unloaded may take before they first prompt a collection.
const MORTAL_ALLOWANCE: usize = 64 << 20;

/// Roughly what unloading a class would free.
fn mortal_size(class: &Class) -> usize {
    if class.is_permanent() { 0 } else { 4096 + class.image().map_or(0, |image| 3 * image.as_bytes().len()) }
}

pub struct Registry {
    boot: LoaderRef,
    /// By half their token. Place 0 stays empty: an object without a loader yet has token 0.
    loaders: RwLock<Vec<Option<LoaderRef>>>,
    /// The places of loaders that have died. It is held to add one.
    vacant: Mutex<Vec<usize>>,
    pub(super) constraints: Mutex<Constraints>,
    hierarchy: Mutex<()>,
    bare_mirror_size: AtomicU32,
    loaded: AtomicU64,
    unloaded: AtomicU64,
    epoch: AtomicU64,
    /// The sum of [`mortal_size`], now and after the last full collection.
    mortal: AtomicUsize,
    surviving: AtomicUsize,
}

impl Default for Registry {
    fn default() -> Self {
        let boot = &*Box::leak(Box::new(Loader::new(3, LoaderKind::Boot, None, "'bootstrap'".into(), true)));
        let (vacant, constraints, hierarchy, bare_mirror_size, loaded, unloaded, mortal, surviving) =
            Default::default();
        let loaders = RwLock::new(vec![None, Some(boot)]);
        Self {
            boot,
            loaders,
            vacant,
            constraints,
            hierarchy,
            bare_mirror_size,
            loaded,
            unloaded,
            epoch: AtomicU64::new(0),
            mortal,
            surviving,
        }
    }
}

impl Registry {
    #[inline]
    pub fn boot(&self) -> LoaderRef {
        self.boot
    }

    /// Valid until the next safepoint.
    pub fn all(&self) -> Vec<LoaderRef> {
        self.loaders.read().iter().flatten().copied().collect()
    }

    /// While this is held no class joins [`Class::direct_subtypes`]. Hold it across no safepoint.
    pub(crate) fn hierarchy(&self) -> MutexGuard<'_, ()> {
        self.hierarchy.lock()
    }

    /// How many classes have ever been loaded.
    pub fn loaded_count(&self) -> u64 {
        self.loaded.load(Relaxed)
    }

    pub fn unloaded_count(&self) -> u64 {
        self.unloaded.load(Relaxed)
    }

    /// It changes only while the world is stopped.
    pub(crate) fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(Relaxed))
    }

    pub(crate) fn begin_epoch(&self, epoch: Epoch) {
        self.epoch.store(epoch.0, Relaxed);
    }

    pub(super) fn count_class(&self, class: &Class) {
        self.loaded.fetch_add(1, Relaxed);
        self.mortal.fetch_add(mortal_size(class), Relaxed);
    }

    /// Only a full collection unloads, and classes take so little of the heap that they might never cause one.
    pub(super) fn unload_if_crowded(&self, cx: &Scope) {
        if self.mortal.load(Relaxed) > 2 * self.surviving.load(Relaxed) + MORTAL_ALLOWANCE {
            cx.collect_garbage(Cause::Classes);
        }
    }

    /// The size of a mirror without static fields.
    pub(crate) fn bare_mirror_size(&self) -> u32 {
        self.bare_mirror_size.load(Relaxed)
    }

    pub(crate) fn set_bare_mirror_size(&self, size: u32) {
        self.bare_mirror_size.store(size, Relaxed);
    }

    pub(super) fn by_token(&self, token: u32) -> Option<LoaderRef> {
        *self.loaders.read().get(token as usize / 2)?
    }

    /// Adds the loader that `make` gives for a fresh token, unless another thread has made it `known`.
    pub(super) fn add(
        &self,
        known: impl Fn() -> Option<LoaderRef>,
        make: impl FnOnce(u32) -> LoaderRef,
    ) -> LoaderRef {
        let mut vacant = self.vacant.lock();
        known().unwrap_or_else(|| {
            let mut loaders = self.loaders.write();
            let index = vacant.pop().unwrap_or(loaders.len());
            let length = loaders.len().max(index + 1);
            loaders.resize(length, None);
            loaders[index].insert(make(2 * index as u32 + 1))
        })
    }

    /// Visits the root slots that a mirror or loader object with this token keeps alive.
    pub(crate) fn trace(&self, token: u32, visit: &mut dyn FnMut(u32)) {
        if token % 2 == 1 {
            self.by_token(token).inspect(|loader| loader.trace(visit));
        } else if token != 0 {
            // SAFETY: an even token is the class word in a live mirror.
            unsafe { Class::from_word(token) }.trace(visit);
        }
    }

    /// Frees the classes and loaders that a full collection has found dead.
    pub(crate) fn unload(&self, world: &World<'_>) {
        let loaders = self.all();
        let take_dead = |loader: &LoaderRef| {
            loader.owned.lock().extract_if(.., |entry| entry.0.is_dead()).collect::<Vec<_>>()
        };
        let dead: Vec<ClassRef> = loaders.iter().flat_map(take_dead).map(|entry| entry.0).collect();
        if !dead.is_empty() {
            jit::classes_unloading(world);
            let supertypes: FxHashSet<_> =
                dead.iter().flat_map(|class| class.direct_supertypes()).map(Class::word).collect();
            // SAFETY: no class has been freed yet.
            supertypes.into_iter().for_each(|word| unsafe { Class::from_word(word) }.prune_subtypes());
            self.unloaded.fetch_add(dead.len() as u64, Relaxed);
        }
        self.mortal.fetch_sub(dead.iter().map(|class| mortal_size(class)).sum(), Relaxed);
        self.surviving.store(self.mortal.load(Relaxed), Relaxed);
        dead.iter()
            .for_each(|class| vm().log.write(Topic::ClassUnload, format_args!("unloading class {class}")));
        self.constraints.lock().forget_dead();
        // SAFETY: the collector found nothing that refers to these, and each was leaked from a box.
        dead.into_iter().for_each(|class| unsafe { free(class) });
        for loader in loaders.into_iter().filter(|loader| loader.is_dead()) {
            self.loaders.write()[loader.token as usize / 2] = None;
            self.vacant.lock().push(loader.token as usize / 2);
            // SAFETY: as above; a live class would have kept its loader's object alive.
            unsafe { free(loader) };
        }
    }
}

/// # Safety
/// `value` must have been leaked from a box, and is not used again.
unsafe fn free<T>(value: &'static T) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(std::ptr::from_ref(value).cast_mut()) });
}
