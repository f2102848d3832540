//! Compiled bodies: what the VM keeps with their code, and their installation.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use abi::body::{ColdBody, ColdTables, MachineCode};
use abi::profile::ProfileLayout;
use abi::{ObjectId, Symbol};
use cache::PackedTables;
use control::Entry;
use control::profile::Profile;
use heap::Strength;
use parking_lot::Mutex;
use policy::Level;
use rustc_hash::FxHashMap;

use super::bursts::Bursts;
use super::counters::Counters;
use super::names::Names;
use crate::class::{Epoch, LowArena};
use crate::code::{Body, Content};
use crate::{ClassRef, Global, Local, MethodRef, Scope, vm};

/// The objects that a body names. They do not stay alive for its sake, or the JDK's compiled code would
/// hold on to every loader whose classes it has inlined.
struct Roots {
    objects: FxHashMap<ObjectId, Global>,
    /// Of the classes that could be unloaded.
    mirrors: Vec<Global>,
}

impl Roots {
    fn new(cx: &Scope, names: &Names, code: &MachineCode, in_frames: &[ObjectId]) -> Self {
        let root = |object| Global::new(Strength::Owned, object);
        let in_code = code.relocations.iter().filter_map(|relocation| match relocation.symbol {
            Symbol::Object(id) => Some(id),
            _ => None,
        });
        let mut objects = FxHashMap::default();
        for id in in_code.chain(in_frames.iter().copied()) {
            objects.entry(id).or_insert_with(|| root(Some(names.object(cx, id))));
        }
        Self { objects, mirrors: names.mortal_mirrors().map(|mirror| root(mirror.get(cx))).collect() }
    }

    fn all(&self) -> impl Iterator<Item = &Global> {
        self.objects.values().chain(&self.mirrors)
    }

    fn slots(&self) -> FxHashMap<ObjectId, u32> {
        self.objects.iter().map(|(&id, root)| (id, root.slot())).collect()
    }
}

/// Fills in a body's symbols.
struct Linker<'a> {
    names: &'a Names,
    slots: FxHashMap<ObjectId, u32>,
    profile: Option<u32>,
}

impl Linker<'_> {
    fn install(&self, code: &MachineCode, content: Content) -> Option<Box<Body>> {
        Body::install(code, content, |symbol| match symbol {
            Symbol::Class(id) => Some(self.names.class(id).word()),
            Symbol::Method(id) => Some(self.names.method(id).address()),
            Symbol::Object(id) => Some(self.slots[&id]),
            Symbol::Links(id) => Some(LowArena::address_of(self.names.edition(id).links)),
            Symbol::CallSite(id, index) => self.names.method(id).call_site(index).map(LowArena::address_of),
            Symbol::Profile => self.profile,
            shared => vm().stubs.address_of(shared),
        })
    }
}

/// Its class has resolved all that it names, so nothing invalidates it.
pub struct Cold {
    pub method: MethodRef,
    pub tables: ColdTables,
    counters: Arc<Counters>,
    _roots: Roots,
}

pub(super) struct ColdCode(Box<Body>);

/// A method's cold code, and its counts. Those outlast an eviction, since callers that inline the method need them.
#[derive(Default)]
pub(super) struct ColdSlot(Mutex<ColdParts>);

#[derive(Default)]
struct ColdParts {
    code: Option<Arc<ColdCode>>,
    counters: Option<Arc<Counters>>,
}

impl ColdSlot {
    pub fn get(&self) -> Option<Arc<ColdCode>> {
        self.0.lock().code.clone()
    }

    pub fn counters(&self) -> Option<Arc<Counters>> {
        self.0.lock().counters.clone()
    }

    /// `None` if memory is exhausted. Code that is there already stays, for its frames' sake.
    pub fn fill(
        &self,
        cx: &Scope,
        names: &Names,
        body: ColdBody,
        layout: ProfileLayout,
    ) -> Option<Arc<ColdCode>> {
        let kept = self.counters().filter(|counters| counters.has_layout(&layout));
        let new = ColdCode::install(cx, names, body, kept.or_else(|| Counters::new(layout).map(Arc::new))?)?;
        let ColdParts { code, counters } = &mut *self.0.lock();
        let code = code.get_or_insert(Arc::new(new));
        *counters = Some(code.counters.clone());
        Some(code.clone())
    }

    /// The world is stopped, and has no frame of this code.
    pub fn evict(&self) {
        self.0.lock().code = None;
    }
}

impl ColdCode {
    fn install(cx: &Scope, names: &Names, body: ColdBody, counters: Arc<Counters>) -> Option<Self> {
        let roots = Roots::new(cx, names, &body.code, &[]);
        let linker = Linker { names, slots: roots.slots(), profile: Some(counters.address()) };
        let cold = Cold { method: names.methods[0], tables: body.tables, counters, _roots: roots };
        linker.install(&body.code, Content::Cold(cold)).map(Self)
    }

    pub fn body(&self) -> &Body {
        &self.0
    }

    pub fn loop_entry(&self, bytecode_index: u32) -> Option<usize> {
        let entries = &self.tables.loop_entries;
        let index = entries.binary_search_by_key(&bytecode_index, |entry| entry.0).ok()?;
        Some(self.0.address_at(entries[index].1))
    }
}

impl Deref for ColdCode {
    type Target = Cold;

    fn deref(&self) -> &Cold {
        let Content::Cold(cold) = &self.0.content else { unreachable!("it was installed as cold") };
        cold
    }
}

pub struct Optimized {
    /// By `MethodId`.
    pub methods: Box<[MethodRef]>,
    pub tables: PackedTables,
    pub(super) classes: Box<[ClassRef]>,
    pub(super) entry: Entry,
    pub(super) level: Level,
    pub(super) profile: Option<Profile<Counters>>,
    /// Set in an instrumented clone.
    pub(super) bursts: OnceLock<Bursts>,
    roots: Roots,
    /// Once this is false no frame runs the code again, and its methods and classes may be gone.
    is_valid: AtomicBool,
    /// The number of the last collection that found a frame of this body.
    last_running: AtomicU64,
}

impl Optimized {
    pub(super) fn method(&self) -> MethodRef {
        self.methods[0]
    }

    pub(crate) fn object<'s>(&self, cx: &'s Scope, id: ObjectId) -> Option<Local<'s>> {
        self.roots.objects[&id].get(cx)
    }

    /// Whether the object is one of the code's constants.
    pub(crate) fn names(&self, object: Local<'_>) -> bool {
        self.roots.objects.values().any(|root| root.holds(object))
    }

    #[inline]
    pub(crate) fn is_valid(&self) -> bool {
        self.is_valid.load(Relaxed)
    }

    pub(super) fn invalidate(&self) {
        self.is_valid.store(false, Relaxed);
    }

    /// Whether a redefinition since `epoch`, when the code was right, has made it wrong or roundabout.
    pub(super) fn is_outdated(&self, epoch: Epoch) -> bool {
        self.methods.iter().any(|method| method.is_obsolete())
            || self.classes.iter().any(|&class| super::constancy::has_changed_since(class, epoch))
    }

    pub(super) fn has_dead_root(&self) -> bool {
        self.roots.all().any(Global::is_null)
    }

    /// A collection has found a frame of this body, and must keep the objects at the addresses added.
    pub(crate) fn found_running(&self, cx: &Scope, keep: &mut Vec<usize>) {
        if self.spare_from_collection() {
            cx.nested(|cx| keep.extend(self.objects(cx).map(Local::address)));
        }
    }

    /// The collection that is under way must not free this body. Tells whether that is news.
    pub(crate) fn spare_from_collection(&self) -> bool {
        let collection = vm().jit.bodies.collection();
        self.last_running.swap(collection, Relaxed) != collection
    }

    /// What a frame of this body keeps alive.
    pub(crate) fn objects<'s>(&self, cx: &'s Scope) -> impl Iterator<Item = Local<'s>> {
        self.roots.all().filter_map(|root| root.get(cx))
    }

    pub(super) fn was_running_in(&self, collection: u64) -> bool {
        self.last_running.load(Relaxed) == collection
    }
}

impl Drop for Optimized {
    fn drop(&mut self) {
        self.profile.as_ref().inspect(|profile| profile.set_active(false));
    }
}

pub(super) struct OptimizedCode(Box<Body>);

impl OptimizedCode {
    /// `None` if memory is exhausted.
    pub fn install(
        cx: &Scope,
        names: &Names,
        (code, mut tables): (MachineCode, PackedTables),
        (entry, level): (Entry, Level),
        profile: Option<Profile<Counters>>,
    ) -> Option<Arc<Self>> {
        tables.shrink();
        let roots = Roots::new(cx, names, &code, &tables.objects);
        let linker = Linker {
            names,
            slots: roots.slots(),
            profile: profile.as_ref().map(|counters| counters.address()),
        };
        let optimized = Optimized {
            methods: names.methods.as_slice().into(),
            tables,
            classes: names.classes.as_slice().into(),
            entry,
            level,
            profile,
            bursts: OnceLock::new(),
            roots,
            is_valid: AtomicBool::new(true),
            last_running: AtomicU64::new(u64::MAX),
        };
        linker.install(&code, Content::Optimized(optimized)).map(|body| Arc::new(Self(body)))
    }

    pub fn body(&self) -> &Body {
        &self.0
    }

    pub fn is(&self, other: &Optimized) -> bool {
        std::ptr::eq(&**self, other)
    }
}

impl Deref for OptimizedCode {
    type Target = Optimized;

    fn deref(&self) -> &Optimized {
        let Content::Optimized(optimized) = &self.0.content else {
            unreachable!("it was installed as optimized")
        };
        optimized
    }
}
