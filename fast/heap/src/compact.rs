//! The second half of a full collection: slides the live objects down, and makes them all old.
//!
//! A new address follows from the bitmap alone, so one pass over each region both updates its references and
//! moves its objects. Regions are taken in ascending order, and one waits only until those that it moves
//! into have been vacated.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use abi::class::Layout;

use crate::gang::Gang;
use crate::marks::{Block, Marks};
use crate::object::{Object, Slot};
use crate::roots::{Strength, ThreadRoots};
use crate::space::{Kind, Kinds, REGION_SIZE, Region, Space};
use crate::{Heap, large};

/// A region with this many live bytes is not worth moving, unless memory is short.
const DENSE: usize = REGION_SIZE / 32 * 31;
/// Fewer regions than this for each thread are done sooner than a helper wakes.
const REGIONS_PER_THREAD: usize = 8;

/// A region with live objects.
struct Source {
    region: Region,
    contents: Range<usize>,
    vacated: AtomicBool,
}

/// With `thorough`, even dense regions and large objects move.
pub fn compact(
    heap: &Heap,
    gang: &mut Gang,
    threads: usize,
    marks: &Marks,
    roots: &ThreadRoots,
    thorough: bool,
) {
    let space = &heap.space;
    let sources = choose_sources(space, marks, thorough);
    let filled = assign_destinations(space, marks, &sources);
    let large_moves = if thorough { large::plan(space, marks, &filled) } else { Vec::new() };
    let compaction = Compaction { space, kinds: space.kinds(), marks, sources };

    roots.update(|object| compaction.forward(object));
    for strength in [Strength::Strong, Strength::Weak, Strength::Owned] {
        heap.roots.update(strength, |object| compaction.forward(object));
    }
    let next = AtomicUsize::new(0);
    gang.run(threads.min(1 + compaction.sources.len() / REGIONS_PER_THREAD), &|| {
        let mut moves = Vec::new();
        while let Some(source) = compaction.sources.get(next.fetch_add(1, Relaxed)) {
            if compaction.slides(source) {
                compaction.slide(source, &mut moves);
            } else {
                compaction.update_in_place(source);
            }
        }
    });

    for (region, top) in filled {
        space.prepare(region, Kind::OLD, 0);
        space.set_top(region, top);
        space.poison(top..region.range().end);
    }
    for source in compaction.sources.iter().filter(|source| compaction.slides(source)) {
        space.free(source.region);
    }
    large_moves.into_iter().for_each(|(from, to)| space.move_large(from, to));
}

/// Frees the regions without live objects, condemns those that will move, and makes the others old.
fn choose_sources(space: &Space, marks: &Marks, thorough: bool) -> Vec<Source> {
    let choose = |region: Region| {
        let (info, contents) = (space.info(region), space.contents(region));
        let live = if info.is_large() {
            usize::from(marks.is_marked(Object::at(region.start()))) * contents.len()
        } else {
            marks.blocks(contents.clone()).map(|(_, block)| block.live_bytes()).sum()
        };
        if live == 0 {
            space.free(region);
            return None;
        }
        let stays = info.is_immovable() || (live >= DENSE && !thorough);
        space.set_kind(region, if stays { Kind::OLD } else { Kind::CONDEMNED });
        Some(Source { region, contents, vacated: AtomicBool::new(false) })
    };
    space.used_regions().into_iter().filter_map(choose).collect()
}

/// Gives each block its destination, and answers the regions that will be filled, with their tops.
///
/// The objects that start in one block move together. They fit where they are, so they never move up.
fn assign_destinations(space: &Space, marks: &Marks, sources: &[Source]) -> Vec<(Region, usize)> {
    let mut available = Region::covering(space.range()).filter(|&region| {
        let kind = space.kind(region);
        kind.is_condemned() || (kind == Kind::FREE && space.regions().claim(region).is_some())
    });
    let mut filled: Vec<(Region, usize)> = Vec::new();
    let mut place = |(block, size): (usize, usize)| {
        if filled.last().is_none_or(|(region, top)| top + size > region.range().end) {
            let region = available.next().expect("a block's own region is available");
            filled.push((region, region.start()));
        }
        if let Some((_, top)) = filled.last_mut() {
            marks.set_destination(block, *top);
            *top += size;
        }
    };
    for source in sources.iter().filter(|source| space.kind(source.region).is_condemned()) {
        groups(marks.blocks(source.contents.clone()), &mut place);
    }
    filled
}

/// Reports each block in which objects start, with the size of those objects.
fn groups<'a>(blocks: impl Iterator<Item = (usize, &'a Block)>, mut report: impl FnMut((usize, usize))) {
    let mut group = None;
    for (address, block) in blocks {
        let leading = block.leading_bytes();
        if let Some((_, size)) = &mut group {
            *size += leading;
        }
        if block.has_starts() {
            group.replace((address, block.live_bytes() - leading)).map(&mut report);
        }
    }
    group.map(report);
}

/// Adjacent objects that stay adjacent.
struct Move {
    from: Range<usize>,
    to: usize,
}

struct Compaction<'a> {
    space: &'a Space,
    kinds: Kinds<'a>,
    marks: &'a Marks,
    sources: Vec<Source>,
}

impl Compaction<'_> {
    fn slides(&self, source: &Source) -> bool {
        self.space.kind(source.region).is_condemned() && !self.space.info(source.region).is_large()
    }

    #[inline]
    fn forward(&self, object: Object) -> Object {
        if self.kinds.of(object).is_condemned() { self.marks.destination(object) } else { object }
    }

    /// Updates the object's references, and answers the addresses that it takes up.
    #[inline(always)]
    fn update(&self, object: Object) -> Range<usize> {
        let class = object.class();
        object.visit(class, &mut |slot: Slot| {
            let target = slot.load();
            if self.kinds.of(target).is_condemned() {
                slot.store(self.marks.destination(target));
            }
        });
        object.address()..object.address() + object.size(class)
    }

    fn update_in_place(&self, source: &Source) {
        let cards = &self.space.cards;
        if self.space.info(source.region).is_large() {
            let object = Object::at(source.region.start());
            if object.class().layout != Layout::PrimitiveArray {
                cards.clean(self.update(object));
            }
            return;
        }
        let mut top = source.region.start();
        self.marks.for_each_object(source.contents.clone(), |object, _| {
            let extent = self.update(object);
            if top < extent.start {
                // SAFETY: what lies between two marked objects is dead.
                unsafe { os::memory::zero(top..extent.start) };
                cards.record_gap(top..extent.start);
            }
            top = extent.end;
            cards.record_object(extent);
        });
        self.space.set_top(source.region, top);
        cards.clean(source.region.range());
    }

    fn slide(&self, source: &Source, moves: &mut Vec<Move>) {
        let mut next = 0;
        self.marks.for_each_object(source.contents.clone(), |object, starts_group| {
            let from = self.update(object);
            let to = if starts_group { self.marks.destination(object).address() } else { next };
            next = to + from.len();
            self.space.cards.record_object(to..to + from.len());
            match moves.last_mut() {
                Some(last) if last.from.end == from.start && !to.is_multiple_of(REGION_SIZE) => {
                    last.from.end = from.end
                }
                _ => moves.push(Move { from, to }),
            }
        });
        let mut writable = source.region;
        for Move { from, to } in moves.drain(..) {
            if Region::of(to) != writable && Region::of(to) != source.region {
                writable = Region::of(to);
                self.await_vacated(writable);
            }
            if from.start != to {
                // SAFETY: the destination is assigned to these objects, and its earlier ones have left.
                unsafe { (to as *mut u8).copy_from(from.start as *const u8, from.len()) };
            }
        }
        source.vacated.store(true, Release);
    }

    fn await_vacated(&self, region: Region) {
        if let Ok(index) = self.sources.binary_search_by_key(&region, |source| source.region) {
            while !self.sources[index].vacated.load(Acquire) {
                std::thread::yield_now();
            }
        }
    }
}
