//! A heap and its graph, changed in step and compared after every collection.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use abi::class::Layout;
use abi::object::reference::{DISCOVERED, NEXT, REFERENT, TIMESTAMP};
use abi::object::{LOCK, OWNER_TOKEN, REFERENCE_SHIFT};
use abi::thread::ThreadHeader;
use scorch_heap::{Config, Heap, Outcome, Request, RootSlot, Roots, Strength};

use crate::classes::{self, Class, load, read, write};
use crate::graph::{Graph, Id, Node, token_of};

/// The first strong roots are in frames, and the rest in root slots.
const FRAMES: usize = 8;
pub const STRONG: usize = 2 * FRAMES;
pub const WEAK: usize = 16;
pub const OWNED: usize = 2 * classes::COUNT;
const CLOCK: i64 = 1 << 40;

pub struct World {
    pub heap: Heap,
    pub graph: Graph,
    /// The objects that may be used: those that the last collection left reachable, and newer ones.
    pub usable: Vec<Id>,
    pub addresses: BTreeMap<Id, usize>,
    /// The references that the last collection made pending.
    pub pending: BTreeSet<Id>,
    pub classes: Vec<Class>,
    thread: ThreadHeader,
    frames: [Cell<usize>; FRAMES],
    strong: Vec<RootSlot>,
    weak: Vec<RootSlot>,
    owned: Vec<RootSlot>,
    /// Each is also a strong root, after the others.
    pinned: Vec<(Id, RootSlot)>,
    next_id: Id,
    first_fresh: Id,
}

impl Roots for World {
    fn threads(&self, visit: &mut dyn FnMut(*mut usize)) {
        self.frames.iter().for_each(|slot| visit(slot.as_ptr()));
    }

    fn owned(&self, token: u32, visit: &mut dyn FnMut(u32)) {
        let slots = self.owned.iter().enumerate().filter(|&(index, _)| token_of(index) == token);
        slots.for_each(|(_, slot)| visit(slot.address()));
    }

    fn soft_clock(&self) -> i64 {
        CLOCK
    }
}

fn id_at(object: usize) -> Option<Id> {
    (object != 0).then(|| read(object, LOCK))
}

impl World {
    pub fn new(config: Config) -> Self {
        let heap = Heap::new(config).unwrap();
        let slots = |strength, count| Vec::from_iter((0..count).map(|_| heap.root(strength, 0).unwrap()));
        let owned = slots(Strength::Owned, OWNED);
        let (strong, weak) = (vec![None; STRONG], vec![None; WEAK]);
        Self {
            graph: Graph { strong, weak, owned: vec![None; OWNED], nodes: BTreeMap::new() },
            usable: Vec::new(),
            addresses: BTreeMap::new(),
            pending: BTreeSet::new(),
            classes: (0..classes::COUNT).map(|index| Class::new(index, owned[index].address())).collect(),
            thread: ThreadHeader::default(),
            frames: Default::default(),
            strong: slots(Strength::Strong, STRONG - FRAMES),
            weak: slots(Strength::Weak, WEAK),
            owned,
            pinned: Vec::new(),
            next_id: 1,
            first_fresh: 1,
            heap,
        }
    }

    fn address(&self, id: Option<Id>) -> usize {
        id.map_or(0, |id| self.addresses[&id])
    }

    fn node(&mut self, id: Id) -> &mut Node {
        self.graph.nodes.get_mut(&id).unwrap()
    }

    /// May collect. `None` if the heap is full.
    pub fn allocate(&mut self, class: usize, length: usize) -> Option<Id> {
        let needed = self.classes[class].size(length);
        let object = self.heap.allocate(&self.thread, needed);
        let object = object.or_else(|| self.collect(Request::Young { needed }).memory)?;
        let (id, shape) = (self.next_id, &self.classes[class]);
        shape.initialize(object, id, length);
        let (layout, fields) = (shape.layout, vec![None; shape.field_count(length)]);
        let node = Node { class, layout, fields, referent: None, recent: false, finalizing: false, token: 0 };
        self.graph.nodes.insert(id, node);
        self.addresses.insert(id, object);
        self.usable.push(id);
        self.next_id += 1;
        Some(id)
    }

    fn store(&self, id: Id, offset: i32, target: Option<Id>) {
        let object = self.addresses[&id];
        write(object, offset, (self.address(target) >> REFERENCE_SHIFT) as u32);
        // Storing null needs no barrier, nor does a store to an object with no collection since its birth.
        if target.is_some() && id < self.first_fresh {
            self.heap.record_write(object + offset as usize);
        }
    }

    pub fn set_field(&mut self, id: Id, index: usize, target: Option<Id>) {
        self.store(id, self.classes[self.graph.nodes[&id].class].field_offset(index), target);
        self.node(id).fields[index] = target;
    }

    pub fn set_referent(&mut self, id: Id, target: Option<Id>) {
        self.store(id, REFERENT, target);
        self.node(id).referent = target;
    }

    pub fn touch_soft(&mut self, id: Id) {
        write(self.addresses[&id], TIMESTAMP, CLOCK);
        self.node(id).recent = true;
    }

    pub fn set_token(&mut self, id: Id, token: u32) {
        write(self.addresses[&id], OWNER_TOKEN, token);
        self.node(id).token = token;
    }

    pub fn set_strong(&mut self, index: usize, id: Option<Id>) {
        match self.frames.get(index) {
            Some(slot) => slot.set(self.address(id)),
            None => self.strong[index - FRAMES] = self.heap.root(Strength::Strong, self.address(id)).unwrap(),
        }
        self.graph.strong[index] = id;
    }

    pub fn set_weak(&mut self, index: usize, id: Option<Id>) {
        self.weak[index].set(self.address(id));
        self.graph.weak[index] = id;
    }

    pub fn set_owned(&mut self, index: usize, id: Option<Id>) {
        self.owned[index].compare_and_set(self.address(self.graph.owned[index]), self.address(id)).unwrap();
        self.graph.owned[index] = id;
    }

    pub fn pin(&mut self, id: Id) {
        self.heap.pin(self.addresses[&id]);
        self.pinned.push((id, self.heap.root(Strength::Strong, self.addresses[&id]).unwrap()));
        self.graph.strong.push(Some(id));
    }

    pub fn unpin_all(&mut self) {
        self.pinned.drain(..).for_each(|(_, slot)| self.heap.unpin(slot.get()));
        self.graph.strong.truncate(STRONG);
    }

    pub fn collect(&mut self, request: Request) -> Outcome {
        let before = self.heap.statistics();
        self.heap.retire(&self.thread);
        // SAFETY: this is the only thread, and `self` holds every root.
        let outcome = unsafe { self.heap.collect(request, self) };
        let after = self.heap.statistics();
        let (young, full) = (after.young.count - before.young.count, after.full.count - before.full.count);
        assert_eq!(outcome.full, full > 0);

        let pending = self.take_pending();
        assert_eq!(outcome.references_pending, !pending.is_empty());
        self.pending = pending.iter().filter_map(|&object| id_at(object)).collect();
        assert_eq!(self.pending.len(), pending.len(), "a reference is pending twice");
        let weak_roots = Vec::from_iter(self.weak.iter().map(|slot| id_at(slot.get())));
        let owned_roots = Vec::from_iter(self.owned.iter().map(|slot| id_at(slot.get())));
        let mut objects = BTreeSet::new();
        // SAFETY: as above.
        unsafe { self.heap.for_each_object(&mut |object| assert!(objects.insert(read::<Id>(object, LOCK)))) };

        let clear_soft = full > 1 || matches!(request, Request::Full { clear_soft: true, .. });
        let live = if (young, full) == (0, 1) {
            let verdict = self.graph.full_collection(clear_soft);
            assert_eq!(self.pending, verdict.pending);
            assert_eq!(objects, verdict.live);
            verdict.live
        } else {
            self.check_bounds(clear_soft, &objects);
            assert!(full > 0 || owned_roots == self.graph.owned);
            objects
        };
        for (actual, expected) in [(weak_roots, &mut self.graph.weak), (owned_roots, &mut self.graph.owned)] {
            expected.iter_mut().for_each(|slot| *slot = slot.filter(|id| live.contains(id)));
            assert_eq!(actual, *expected);
        }
        self.graph.nodes.retain(|id, _| live.contains(id));
        for id in &self.pending {
            let node = self.graph.nodes.get_mut(id).unwrap();
            assert!(node.referent.is_some() && !node.finalizing);
            node.finalizing = node.layout == Layout::FinalReference;
            node.referent = node.referent.filter(|_| node.finalizing);
        }
        self.compare(pending);
        self.first_fresh = self.next_id;
        outcome
    }

    fn take_pending(&self) -> Vec<usize> {
        let (mut list, mut object) = (Vec::new(), self.heap.take_pending_references());
        while object != 0 {
            list.push(object);
            object = load(object, DISCOVERED);
            write(list[list.len() - 1], DISCOVERED, 0u32);
        }
        list
    }

    /// The graph knows no generations. But what is strongly reachable must stay, and a fresh object must go
    /// unless the roots, an older object or a finalizer lead to it.
    fn check_bounds(&self, clear_soft: bool, objects: &BTreeSet<Id>) {
        let graph = &self.graph;
        let strong = graph.strongly_reachable(clear_soft);
        assert!(strong.is_subset(objects));
        assert!(self.pending.iter().all(|id| !strong.contains(&graph.nodes[id].referent.unwrap())));

        let roots = graph.strong.iter().chain(&graph.owned).flatten().copied();
        let older = graph.nodes.range(..self.first_fresh).map(|(&id, _)| id);
        let possible = graph.reach(roots.chain(older), |id, node| {
            !strong.contains(&id) || node.recent || node.layout == Layout::FinalReference
        });
        assert!(objects.is_subset(&possible));
    }

    /// Walks the heap and the graph side by side, and notes the new addresses.
    fn compare(&mut self, mut work: Vec<usize>) {
        for (id, slot) in &self.pinned {
            assert_eq!(slot.get(), self.addresses[id], "a pinned object moved");
        }
        let slots = self.strong.iter().chain(self.pinned.iter().map(|(_, slot)| slot));
        let strong = Vec::from_iter(self.frames.iter().map(Cell::get).chain(slots.map(RootSlot::get)));
        assert_eq!(Vec::from_iter(strong.iter().map(|&object| id_at(object))), self.graph.strong);
        work.extend(strong.into_iter().chain(self.weak.iter().chain(&self.owned).map(RootSlot::get)));
        self.addresses.clear();
        while let Some(object) = work.pop() {
            let Some(id) = id_at(object) else { continue };
            if let Some(known) = self.addresses.insert(id, object) {
                assert_eq!(known, object, "two copies of one object");
                continue;
            }
            let node = &self.graph.nodes[&id];
            let class = &self.classes[node.class];
            class.assert_intact(object);
            let fields = node.fields.iter().enumerate().map(|(index, &id)| (class.field_offset(index), id));
            let special =
                [(REFERENT, node.referent), (NEXT, node.finalizing.then_some(id)), (DISCOVERED, None)];
            for (offset, expected) in fields.chain(special.into_iter().filter(|_| is_reference(node.layout)))
            {
                assert_eq!(id_at(load(object, offset)), expected, "offset {offset} of a {:?}", node.layout);
                work.push(load(object, offset));
            }
        }
        self.usable = self.addresses.keys().copied().collect();
    }
}

pub fn is_reference(layout: Layout) -> bool {
    use Layout::*;
    matches!(layout, SoftReference | WeakReference | FinalReference | PhantomReference)
}
