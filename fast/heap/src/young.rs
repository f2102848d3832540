//! The young collection: copies what is reachable from the roots and the dirty cards, by default depth first.
//!
//! An object that cannot move (it is large, its region is pinned, or there is no room) is *retained*: a
//! bit in its header marks it, and its region stays young with the dead objects zeroed. So running out
//! of room leaves a sound heap for the full collection that follows.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use abi::class::Layout;
use abi::object::reference::REFERENT;
use parking_lot::Mutex;

use crate::cards::CARD_SIZE;
use crate::gang::Gang;
use crate::object::{self, CACHE_LINE, Header, Object, Run, Slot, Visitor, WORD, prefetch};
use crate::references::{self, Discovery, Trace};
use crate::roots::{Strength, ThreadRoots};
use crate::space::{Kind, Kinds, REGION_SIZE, Region, Space};
use crate::work::{self, Stack, Task, Worker};
use crate::{CopyOrder, Heap};

/// Survivors of each age leave by the lane of that number.
pub const AGES: usize = 4;
/// The lane that never has room.
const IN_PLACE: usize = Kind::LANES - 1;
/// A large array of primitives costs nothing to keep young, and is then freed as soon as it dies. Its age is
/// limited only because the cards of the old objects that refer to it stay dirty.
const LARGE_PRIMITIVE_TENURE: u8 = 32;
/// An old region with less room is not worth promoting into.
const USEFUL_ROOM: usize = REGION_SIZE / 32;

/// How many ranges of dirty cards are scanned together.
const CARD_BATCH: usize = 8;

pub struct Plan {
    pub threads: usize,
    pub order: CopyOrder,
    /// Objects of this age, which is below [`AGES`], are promoted.
    pub tenure: u8,
    /// Once survivors fill this many regions, the rest are promoted.
    pub survivor_regions: usize,
    pub discovery: Discovery,
}

/// Bytes in ordinary regions, by age.
#[derive(Default)]
pub struct Report {
    pub condemned: [usize; AGES],
    pub copied: [usize; AGES],
    pub out_of_room: bool,
}

pub fn collect(heap: &Heap, gang: &mut Gang, threads: &ThreadRoots, plan: &Plan) -> Report {
    let space = &heap.space;
    let shared =
        Shared { space, plan, survivor_regions: AtomicUsize::new(0), unfilled_old: Mutex::default() };
    let mut copiers: Vec<_> = (0..plan.threads).map(|_| Copier::new(&shared)).collect();
    let mut report = Report::default();
    let condemned = shared.survey(&mut copiers[0].stack, &mut report);

    let is_young = |object| space.kinds().of(object).is_young();
    threads.update(|object| copiers[0].evacuate_root(object));
    for strength in [Strength::Strong, Strength::Owned] {
        heap.roots.update_recent(strength, |object| copiers[0].evacuate_root(object), is_young);
    }
    work::drain(gang, &mut copiers);
    let mut trace = Copying { gang, copiers, kinds: space.kinds() };
    references::process(heap, &mut trace);
    heap.roots.update_recent(
        Strength::Weak,
        |object| trace.survivor(object).unwrap_or(Object::NULL),
        is_young,
    );

    for copier in &mut trace.copiers {
        copier.lanes.iter_mut().for_each(|lane| lane.close(space));
        report.copied.iter_mut().zip(&copier.lanes).for_each(|(sum, lane)| *sum += lane.copied);
        report.out_of_room |= copier.out_of_room;
    }
    condemned.into_iter().for_each(|region| shared.settle(region));
    report
}

struct Shared<'a> {
    space: &'a Space,
    plan: &'a Plan,
    survivor_regions: AtomicUsize,
    unfilled_old: Mutex<Vec<Region>>,
}

impl Shared<'_> {
    /// Condemns the young regions and turns the dirty cards of the old ones into work. All cards are
    /// cleaned before anything is copied, so promotion can dirty them again without a race.
    fn survey(&self, stack: &mut Stack, report: &mut Report) -> Vec<Region> {
        let space = self.space;
        let mut regions = space.used_regions();
        regions.retain(|&region| {
            let (info, contents) = (space.info(region), space.contents(region));
            if space.kind(region).is_young() {
                let age = usize::from(info.age.load(Relaxed)).min(AGES - 1);
                report.condemned[age] += if info.is_immovable() { 0 } else { contents.len() };
                space.set_kind(region, Kind::condemned(if info.is_immovable() { IN_PLACE } else { age }));
                return true;
            }
            if !info.is_large() && REGION_SIZE - contents.len() >= USEFUL_ROOM {
                self.unfilled_old.lock().push(region);
            }
            if !info.is_large() || Object::at(region.start()).class().layout != Layout::PrimitiveArray {
                space.cards.take_dirty(contents, |range| stack.push_cards(range));
            }
            false
        });
        regions
    }

    /// Where a walk over the objects under an old card starts.
    fn walk_start(&self, address: usize) -> usize {
        self.space.large_object_at(address).unwrap_or_else(|| self.space.cards.walk_start(address))
    }

    /// A region with room for `size` bytes, for survivors of this age.
    fn destination(&self, age: u8, size: usize) -> Option<Region> {
        if age < self.plan.tenure
            && self.survivor_regions.fetch_add(1, Relaxed) < self.plan.survivor_regions
            && let Some((region, _)) = self.space.take(Kind::YOUNG, age + 1)
        {
            return Some(region);
        }
        let has_room = |region: &mut Region| REGION_SIZE - self.space.contents(*region).len() >= size;
        let unfilled = self.unfilled_old.lock().pop_if(has_room);
        unfilled.or_else(|| Some(self.space.take(Kind::OLD, 0)?.0))
    }

    /// Frees a condemned region, or tidies it if it has retained objects.
    fn settle(&self, region: Region) {
        let (space, info) = (self.space, self.space.info(region));
        if !info.retained.swap(false, Relaxed) {
            return space.free(region);
        }
        let mut top = region.start();
        for object in space.objects(region).filter(|object| object.header().is_retained()) {
            object.set_header(object.header().with_retained(false));
            // SAFETY: what lies between two retained objects is dead or was copied, and the walk is past it.
            unsafe { os::memory::zero(top..object.address()) };
            top = object.address() + object.size(object.class());
        }
        space.poison(top..space.contents(region).end);
        space.set_top(region, top);

        let age = info.age.load(Relaxed);
        info.age.store(age.saturating_add(1), Relaxed);
        let promoted = info.is_large()
            && match Object::at(region.start()).class().layout {
                Layout::PrimitiveArray => age >= LARGE_PRIMITIVE_TENURE,
                _ => age >= self.plan.tenure,
            };
        space.set_kind(region, if promoted { Kind::OLD } else { Kind::YOUNG });
        if promoted {
            space.cards.dirty_range(space.contents(region));
        }
    }
}

/// The part of a region that one worker copies survivors of one age into.
#[derive(Clone, Copy, Default)]
struct Lane {
    top: usize,
    end: usize,
    promotes: bool,
    /// The bytes copied into the regions that it has closed.
    copied: usize,
}

impl Lane {
    fn close(&mut self, space: &Space) {
        if self.end != 0 {
            let region = Region::of(self.end - 1);
            self.copied += self.top - space.contents(region).end;
            space.set_top(region, self.top);
            (self.top, self.end) = (0, 0);
        }
    }
}

/// Aligned so that two workers share no cache line.
#[repr(align(128))]
struct Copier<'a> {
    shared: &'a Shared<'a>,
    space: &'a Space,
    kinds: Kinds<'a>,
    /// Its single items are slots that refer to condemned objects.
    stack: Stack,
    lanes: [Lane; Kind::LANES],
    order: CopyOrder,
    discovery: Discovery,
    discovered: Vec<Object>,
    out_of_room: bool,
}

impl<'a> Copier<'a> {
    fn new(shared: &'a Shared<'a>) -> Self {
        Self {
            shared,
            space: shared.space,
            kinds: shared.space.kinds(),
            stack: Stack::default(),
            lanes: Default::default(),
            order: shared.plan.order,
            discovery: shared.plan.discovery,
            discovered: Vec::new(),
            out_of_room: false,
        }
    }

    fn evacuate_root(&mut self, object: Object) -> Object {
        if self.kinds.of(object).is_condemned() { self.evacuate::<false>(object, 0) } else { object }
    }

    /// The new address of a condemned object. Whoever gives it one also stacks its slots. `depth` counts
    /// the hot fields that led here.
    #[inline(always)]
    fn evacuate<const PARALLEL: bool>(&mut self, object: Object, depth: u8) -> Object {
        let header = object.header();
        if let Some(survivor) = header.survivor(object) {
            return survivor;
        }
        let class = header.class();
        let size = object.size(class);
        let lane = self.kinds.of(object).lane();
        if self.lanes[lane].top + size > self.lanes[lane].end && !self.refill(lane, size) {
            return self.retain(object, header);
        }
        let Lane { top, promotes, .. } = self.lanes[lane];
        let copy = Object::at(top);
        if let Err(winner) = object.replace_header::<PARALLEL>(header, header.forwarded_to(copy)) {
            return winner.survivor(object).unwrap_or(object);
        }
        self.lanes[lane].top = top + size;
        // SAFETY: the lane has room for the object, in another region.
        unsafe { copy_body(object.address() as *const u8, top as *mut u8, size) };
        copy.set_header(header);
        if promotes {
            self.space.cards.record_object(top..top + size);
        }
        if depth < self.order.hot_depth {
            let height = self.stack.height();
            for offset in class.hot_offsets() {
                let referent = copy.slot(offset).load();
                if self.kinds.of(referent).is_condemned() {
                    self.evacuate_hot::<PARALLEL>(copy.slot(offset), referent, depth + 1, height);
                }
            }
        }
        copy.visit(class, self);
        copy
    }

    /// H21, H22. The slot is in a copy that only this worker has seen. Updating it now saves stacking it.
    /// The stack had `height` when that copy was made.
    #[inline(never)]
    fn evacuate_hot<const PARALLEL: bool>(&mut self, slot: Slot, referent: Object, depth: u8, height: usize) {
        let older = self.stack.height() - height;
        let survivor = self.evacuate::<PARALLEL>(referent, depth);
        self.space.store(self.kinds, slot, survivor);
        if self.order.is_breadth_first {
            // H20: the hot referents that were copied before this one are scanned before it.
            self.stack.raise(height, older);
        }
    }

    #[cold]
    fn refill(&mut self, lane: usize, size: usize) -> bool {
        if lane == IN_PLACE || self.out_of_room {
            return false;
        }
        let Some(region) = self.shared.destination(lane as u8, size) else {
            self.out_of_room = true;
            return false;
        };
        let lane = &mut self.lanes[lane];
        lane.close(self.space);
        (lane.top, lane.end) = (self.space.contents(region).end, region.range().end);
        lane.promotes = self.space.kind(region) == Kind::OLD;
        true
    }

    #[cold]
    fn retain(&mut self, object: Object, header: Header) -> Object {
        if let Err(winner) = object.replace_header::<true>(header, header.with_retained(true)) {
            return winner.survivor(object).unwrap_or(object);
        }
        self.space.info(Region::of(object.address())).retained.store(true, Relaxed);
        object.visit(header.class(), self);
        object
    }

    /// Dirty cards are scattered. Scanning several before following any overlaps the misses on them, and then those
    /// on the objects that they lead to.
    #[inline(never)]
    fn scan_cards(&mut self, first: Range<usize>) {
        let mut batch: [_; CARD_BATCH] = Default::default();
        // A trace by levels tells an item's successors from its siblings by the stack's height.
        let more = std::iter::from_fn(|| (!self.order.is_breadth_first).then(|| self.stack.pop_cards())?);
        let mut count = 0;
        for (place, range) in batch.iter_mut().zip([first].into_iter().chain(more)) {
            (0..CARD_SIZE / CACHE_LINE).for_each(|line| prefetch(range.start + line * CACHE_LINE));
            (*place, count) = ((self.shared.walk_start(range.start), range), count + 1);
        }
        for (start, range) in &batch[..count] {
            for object in object::walk(*start..range.end) {
                object.visit(object.class(), &mut Within { range, copier: self });
            }
        }
    }
}

/// Copies an object, perhaps without its header. Most are so small that a call would cost more than the copy.
///
/// # Safety
/// Both ranges are valid and apart, and `size` is a positive multiple of a word.
#[inline(always)]
unsafe fn copy_body(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: every piece lies within `size` bytes.
    let piece = |offset, length| unsafe { to.add(offset).copy_from_nonoverlapping(from.add(offset), length) };
    if size <= 2 * WORD {
        piece(size - WORD, WORD);
    } else if size <= 5 * WORD {
        piece(WORD, 2 * WORD);
        piece(size - 2 * WORD, 2 * WORD);
    } else if size <= 9 * WORD {
        piece(WORD, 4 * WORD);
        piece(size - 4 * WORD, 4 * WORD);
    } else {
        piece(0, size);
    }
}

impl Visitor for Copier<'_> {
    #[inline(always)]
    fn slot(&mut self, slot: Slot) {
        let object = slot.load();
        if self.kinds.of(object).is_condemned() {
            prefetch(object.address());
            self.stack.push(slot.address());
        }
    }

    #[inline]
    fn run(&mut self, run: Run) {
        self.stack.shorten(run).slots().rev().for_each(|slot| self.slot(slot));
    }

    #[inline(never)]
    fn referent(&mut self, reference: Object) {
        let slot = reference.slot(REFERENT);
        if self.kinds.of(slot.load()).is_condemned() && self.discovery.defers(reference) {
            self.discovered.push(reference);
        } else {
            self.slot(slot);
        }
    }
}

/// Shows the copier only the slots under some cards, so that no slot is stacked twice.
struct Within<'a, 'b> {
    range: &'a Range<usize>,
    copier: &'a mut Copier<'b>,
}

impl Visitor for Within<'_, '_> {
    #[inline]
    fn slot(&mut self, slot: Slot) {
        if self.range.contains(&slot.address()) {
            self.copier.slot(slot);
        }
    }

    fn run(&mut self, run: Run) {
        self.copier.run(run.within(self.range));
    }

    fn referent(&mut self, reference: Object) {
        if self.range.contains(&reference.slot(REFERENT).address()) {
            self.copier.referent(reference);
        }
    }
}

impl Worker for Copier<'_> {
    #[inline]
    fn stack(&mut self) -> &mut Stack {
        &mut self.stack
    }

    fn is_breadth_first(&self) -> bool {
        self.order.is_breadth_first
    }

    #[inline(always)]
    fn process<const PARALLEL: bool>(&mut self, task: Task) {
        match task {
            Task::One(address) => {
                let slot = Slot::at(address);
                let survivor = self.evacuate::<PARALLEL>(slot.load(), 0);
                self.space.store(self.kinds, slot, survivor);
            }
            Task::Run(run) => self.run(run),
            Task::Cards(range) => self.scan_cards(range),
        }
    }
}

struct Copying<'a> {
    gang: &'a mut Gang,
    copiers: Vec<Copier<'a>>,
    kinds: Kinds<'a>,
}

impl Trace for Copying<'_> {
    fn take_discovered(&mut self) -> Vec<Object> {
        self.copiers.iter_mut().for_each(|copier| copier.discovery = Discovery::Off);
        self.copiers.iter_mut().flat_map(|copier| copier.discovered.drain(..)).collect()
    }

    fn survivor(&self, object: Object) -> Option<Object> {
        if self.kinds.of(object).is_condemned() { object.header().survivor(object) } else { Some(object) }
    }

    fn revive(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.copiers[0].slot(slot));
        work::drain(self.gang, &mut self.copiers);
    }
}
