//! The classes, methods and objects behind one compilation's ids.

use abi::ids::IdKind;
use abi::{ClassId, MethodId, ObjectId};
use heap::Strength;
use rustc_hash::FxHashMap;

use crate::class::Epoch;
use crate::{ClassRef, EditionRef, Global, Local, MethodRef, Scope, Thread, vm};

/// Numbers things in the order of their first mention, and keeps them alive.
pub(super) struct Names {
    pub classes: Vec<ClassRef>,
    pub methods: Vec<MethodRef>,
    objects: Vec<Global>,
    /// By address in low memory, where classes and methods cannot collide.
    ids: FxHashMap<u32, u32>,
    /// The mirrors of the classes that could be unloaded, by class word.
    pins: FxHashMap<u32, Global>,
    /// Classes are seen as they were then, so that a redefinition cannot make answers contradict each other.
    pub epoch: Epoch,
    /// The root's own, which may be older.
    root_edition: EditionRef,
}

impl Names {
    pub fn new(cx: &Scope, root: MethodRef) -> Self {
        let (classes, methods, objects, ids, pins) = Default::default();
        let mut names = Self {
            classes,
            methods,
            objects,
            ids,
            pins,
            epoch: vm().loaders.epoch(),
            root_edition: root.edition(),
        };
        names.method_id(cx, root);
        names
    }

    fn pin(&mut self, cx: &Scope, class: ClassRef) {
        if !class.is_permanent() {
            self.pins.entry(class.word()).or_insert_with(|| Global::strong(class.mirror(cx)));
        }
    }

    pub fn class_id(&mut self, cx: &Scope, class: ClassRef) -> ClassId {
        self.pin(cx, class);
        ClassId(number(&mut self.ids, &mut self.classes, class.word(), class))
    }

    pub fn method_id(&mut self, cx: &Scope, method: MethodRef) -> MethodId {
        self.pin(cx, method.class());
        let method = self.edition_of(method.class()).map_or(method, |edition| edition.version_of(method));
        MethodId(number(&mut self.ids, &mut self.methods, method.address(), method))
    }

    /// Objects move, so there is nothing to hash. A compilation names few.
    pub fn object_id(&mut self, object: Local<'_>) -> ObjectId {
        let index = self.objects.iter().position(|known| known.holds(object)).unwrap_or_else(|| {
            self.objects.push(Global::strong(object));
            self.objects.len() - 1
        });
        ObjectId(index as u32)
    }

    pub fn class(&self, id: ClassId) -> ClassRef {
        self.classes[id.0 as usize]
    }

    /// `None` for arrays and primitive types.
    pub fn edition_of(&self, class: ClassRef) -> Option<EditionRef> {
        if class == self.root_edition.class() {
            return Some(self.root_edition);
        }
        class.editions().find(|edition| edition.epoch <= self.epoch)
    }

    /// The constants of a class that has some.
    pub fn edition(&self, id: ClassId) -> EditionRef {
        self.edition_of(self.class(id)).expect("only declared classes have constants")
    }

    pub fn method(&self, id: MethodId) -> MethodRef {
        self.methods[id.0 as usize]
    }

    pub fn object<'s>(&self, cx: &'s Scope, id: ObjectId) -> Local<'s> {
        self.objects[id.0 as usize].get(cx).expect("a named object is not null")
    }

    /// By id. `None` stands at the ids that renumbering has left unused.
    pub fn objects<'s>(&self, cx: &'s Scope) -> impl Iterator<Item = Option<Local<'s>>> {
        self.objects.iter().map(|object| object.get(cx))
    }

    /// Gives each thing the id that `new_ids` has for its present one. Nothing can be named afterwards.
    /// What gets no id is let go, so that its death cannot take the body with it.
    pub fn renumber<T: AsRef<[Option<u32>]>>(&mut self, new_ids: impl Fn(IdKind) -> T) {
        let root = self.methods[0];
        rearrange(&mut self.classes, new_ids(IdKind::Class).as_ref(), || root.class());
        rearrange(&mut self.methods, new_ids(IdKind::Method).as_ref(), || root);
        rearrange(&mut self.objects, new_ids(IdKind::Object).as_ref(), || {
            Global::new(Strength::Strong, None)
        });
        self.ids = FxHashMap::default();
        if !self.pins.is_empty() {
            let named = self.classes.iter().copied().chain(self.methods.iter().map(|method| method.class()));
            self.pins = named.filter_map(|class| self.pins.remove_entry(&class.word())).collect();
        }
    }

    /// The mirrors of the named classes that could be unloaded.
    pub fn mortal_mirrors(&self) -> impl Iterator<Item = &Global> {
        self.pins.values()
    }
}

/// A compiler thread is usually safe, and a root must not be freed under a collection's feet.
impl Drop for Names {
    fn drop(&mut self) {
        let roots = (std::mem::take(&mut self.objects), std::mem::take(&mut self.pins));
        in_vm(|_| drop(roots));
    }
}

/// Runs `body` in a new scope of the current thread, whether that is running or safe.
pub(super) fn in_vm<T>(body: impl FnOnce(&Scope) -> T) -> T {
    let thread = Thread::current().expect("a compiling thread is attached");
    // SAFETY: the thread is the current one, and running.
    if thread.is_running() { unsafe { Scope::open(thread, body) } } else { thread.run(body) }
}

fn number<T>(ids: &mut FxHashMap<u32, u32>, things: &mut Vec<T>, address: u32, thing: T) -> u32 {
    *ids.entry(address).or_insert_with(|| {
        things.push(thing);
        things.len() as u32 - 1
    })
}

/// `filler` gives what stands at the ids that are not used.
fn rearrange<T>(things: &mut Vec<T>, new_ids: &[Option<u32>], filler: impl Fn() -> T) {
    let length = new_ids.iter().flatten().max().map_or(0, |&last| last as usize + 1);
    let old = std::mem::replace(things, std::iter::repeat_with(filler).take(length).collect());
    for (thing, new_id) in old.into_iter().zip(new_ids) {
        if let Some(new_id) = new_id {
            things[*new_id as usize] = thing;
        }
    }
}
