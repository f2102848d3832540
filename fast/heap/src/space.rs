//! The heap's addresses, divided into regions, and what each region holds.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};

use abi::object::HEAP_LIMIT;
use parking_lot::{Mutex, MutexGuard};

use crate::cards::Cards;
use crate::object::{self, Object, Slot};
use crate::regions::Regions;
use crate::table::Table;

pub const REGION_SIZE: usize = 256 << 10;
/// Regions are numbered from address 0, so a reference needs no subtraction and null no test.
pub const REGION_COUNT: usize = HEAP_LIMIT / REGION_SIZE;
/// A larger object gets regions of its own.
pub const LARGEST_SMALL_OBJECT: usize = REGION_SIZE / 2;
pub const HUGE_PAGE: usize = 2 << 20;
/// Repeated, this is neither a class word nor, in a heap under 8 GiB, a reference.
const POISON: u8 = 0xbb;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region(u32);

impl Region {
    #[inline]
    pub fn of(address: usize) -> Self {
        Self::numbered(address / REGION_SIZE)
    }

    /// The regions of `addresses`, which start at one.
    pub fn covering(addresses: Range<usize>) -> impl Iterator<Item = Self> {
        addresses.step_by(REGION_SIZE).map(Self::of)
    }

    #[inline]
    pub fn numbered(number: usize) -> Self {
        Self(number as u32)
    }

    #[inline]
    pub fn number(self) -> usize {
        self.0 as usize
    }

    pub fn start(self) -> usize {
        self.number() * REGION_SIZE
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.start() + REGION_SIZE
    }
}

/// What a region is to the collector. The order makes each question of the copy loop one compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(u8);

impl Kind {
    /// Or outside the heap.
    pub const FREE: Self = Self(0);
    pub const OLD: Self = Self(1);
    /// The rest of a large object, young or old. No reference leads here.
    pub const TAIL: Self = Self(2);
    pub const YOUNG: Self = Self(3);
    /// Being collected. A young collection adds the lane by which survivors leave.
    pub const CONDEMNED: Self = Self(8);
    pub const LANES: usize = 8;

    pub fn condemned(lane: usize) -> Self {
        Self(Self::CONDEMNED.0 + lane as u8)
    }

    #[inline]
    pub fn lane(self) -> usize {
        self.0 as usize % Self::LANES
    }

    #[inline]
    pub fn is_young(self) -> bool {
        self >= Self::YOUNG
    }

    #[inline]
    pub fn is_condemned(self) -> bool {
        self >= Self::CONDEMNED
    }
}

pub struct Info {
    /// The bytes in use, in words. For a large object, all of them.
    words: AtomicU32,
    pub pins: AtomicU32,
    /// How many young collections its objects have survived.
    pub age: AtomicU8,
    /// The number of the first region of the large object that it belongs to, or 0.
    large: AtomicU32,
    /// Whether the current young collection has left a live object in it.
    pub retained: AtomicBool,
}

impl Info {
    pub fn is_large(&self) -> bool {
        self.large.load(Relaxed) != 0
    }

    pub fn is_immovable(&self) -> bool {
        self.is_large() || self.pins.load(Relaxed) != 0
    }
}

/// The table of kinds, for a hot loop to keep at hand.
#[derive(Clone, Copy)]
pub struct Kinds<'a>(&'a [AtomicU8; REGION_COUNT]);

impl Kinds<'_> {
    #[inline]
    pub fn at(self, address: usize) -> Kind {
        Kind(self.0[address / REGION_SIZE % REGION_COUNT].load(Relaxed))
    }

    #[inline]
    pub fn of(self, object: Object) -> Kind {
        self.at(object.address())
    }
}

pub struct Space {
    range: Range<usize>,
    kinds: Table<AtomicU8>,
    infos: Table<Info>,
    regions: Mutex<Regions>,
    pub cards: Cards,
    /// Under `-Xcheck:gc`.
    pub checking: bool,
}

impl Space {
    pub fn new(size: usize, checking: bool) -> io::Result<Self> {
        let regions = Regions::new(size, checking)?;
        let range = regions.range();
        // SAFETY: the entries consist of atomic integers and flags.
        let (kinds, infos) = unsafe { (Table::zeroed(REGION_COUNT)?, Table::zeroed(REGION_COUNT)?) };
        Ok(Self { cards: Cards::new(&range)?, range, kinds, infos, regions: Mutex::new(regions), checking })
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    pub fn regions(&self) -> MutexGuard<'_, Regions> {
        self.regions.lock()
    }

    /// In ascending order, without the tails of large objects.
    pub fn used_regions(&self) -> Vec<Region> {
        self.regions().used().filter(|&region| self.kind(region) != Kind::TAIL).collect()
    }

    #[inline]
    pub fn kinds(&self) -> Kinds<'_> {
        Kinds(self.kinds.first_chunk().expect("the table covers every region"))
    }

    pub fn kind(&self, region: Region) -> Kind {
        self.kinds().at(region.start())
    }

    pub fn set_kind(&self, region: Region, kind: Kind) {
        self.kinds[region.number()].store(kind.0, Relaxed);
    }

    pub fn info(&self, region: Region) -> &Info {
        &self.infos[region.number()]
    }

    /// The part of the region that holds objects and gaps. A large object's reaches into its tail.
    pub fn contents(&self, region: Region) -> Range<usize> {
        region.start()..region.start() + self.info(region).words.load(Relaxed) as usize * object::WORD
    }

    pub fn set_top(&self, region: Region, top: usize) {
        self.info(region).words.store(((top - region.start()) / object::WORD) as u32, Relaxed);
    }

    /// The start of the large object whose regions hold `address`.
    pub fn large_object_at(&self, address: usize) -> Option<usize> {
        let first = self.info(Region::of(address)).large.load(Relaxed);
        (first != 0).then(|| Region(first).start())
    }

    pub fn objects(&self, region: Region) -> impl Iterator<Item = Object> {
        object::walk(self.contents(region))
    }

    /// Stores a reference during a collection, and dirties the card if a young collection will need it.
    #[inline]
    pub fn store(&self, kinds: Kinds, slot: Slot, object: Object) {
        slot.store(object);
        if kinds.of(object).is_young() && !kinds.at(slot.address()).is_young() {
            self.cards.dirty(slot.address());
        }
    }

    /// Makes a region that was taken an empty one of this kind.
    pub fn prepare(&self, region: Region, kind: Kind, age: u8) {
        self.set_kind(region, kind);
        self.set_top(region, region.start());
        self.info(region).age.store(age, Relaxed);
        if kind == Kind::OLD {
            self.cards.clean(region.range());
        }
    }

    /// An empty region, and whether it is zero.
    pub fn take(&self, kind: Kind, age: u8) -> Option<(Region, bool)> {
        let (region, zero) = self.regions().take()?;
        self.prepare(region, kind, age);
        Some((region, zero))
    }

    /// Zeroed memory for a young large object.
    pub fn take_large(&self, size: usize) -> Option<usize> {
        let regions = self.regions().take_adjacent(size.div_ceil(REGION_SIZE))?;
        let object = regions[0].0.start()..regions[0].0.start() + size;
        for (region, _) in regions.into_iter().filter(|(_, zero)| !zero) {
            // SAFETY: the region was just taken.
            unsafe { os::memory::zero(region.start()..region.range().end.min(object.end)) };
        }
        self.prepare_large(object.clone(), Kind::YOUNG);
        Some(object.start)
    }

    fn prepare_large(&self, object: Range<usize>, kind: Kind) {
        let first = Region::of(object.start);
        for region in Region::covering(object.clone()) {
            self.prepare(region, if region == first { kind } else { Kind::TAIL }, 0);
            self.info(region).large.store(first.0, Relaxed);
        }
        self.set_top(first, object.end);
    }

    /// Moves a large object, which then is old, to committed regions that are free or its own.
    pub fn move_large(&self, from: Region, to: Region) {
        let size = self.contents(from).len();
        let object = to.start()..to.start() + size;
        self.release(from);
        Region::covering(object.clone()).for_each(|region| _ = self.regions().claim(region));
        // SAFETY: the destination was just claimed, and releasing leaves the source's bytes alone.
        unsafe { (to.start() as *mut u8).copy_from(from.start() as *const u8, size) };
        self.poison(from.start()..to.start().min(from.start() + size));
        self.prepare_large(object.clone(), Kind::OLD);
        self.cards.clean(object);
    }

    /// Frees a region whose objects are dead or gone, with its tail.
    pub fn free(&self, first: Region) {
        self.poison(self.contents(first));
        self.release(first);
    }

    fn release(&self, first: Region) {
        let contents = self.contents(first);
        let mut regions = self.regions();
        for region in Region::covering(contents.start..contents.end.max(contents.start + 1)) {
            self.set_kind(region, Kind::FREE);
            self.info(region).large.store(0, Relaxed);
            regions.free(region);
        }
    }

    /// When checking, makes a stale pointer into `vacated` fail at its first use.
    pub fn poison(&self, vacated: Range<usize>) {
        if self.checking {
            // SAFETY: the memory is committed and holds no objects.
            unsafe { (vacated.start as *mut u8).write_bytes(POISON, vacated.len()) };
        }
    }
}
