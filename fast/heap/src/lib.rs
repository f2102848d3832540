//! The Java heap: allocation, and a generational, moving, parallel collector with exact roots.
//!
//! The heap is made of regions. Every object is born young. A young collection copies the survivors;
//! a full one marks everything and slides it down. Pinned regions stay where they are, and so do large
//! objects until memory is short.

mod cards;
mod collector;
mod compact;
mod config;
mod eden;
mod gang;
mod idleness;
mod large;
mod mark;
mod marks;
mod object;
mod prefault;
mod references;
mod regions;
mod regroup;
mod roots;
mod sizing;
mod space;
mod table;
mod verify;
mod work;
mod young;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use abi::thread::ThreadHeader;
use parking_lot::Mutex;

use collector::Collector;
pub use config::{Config, CopyOrder, Error};
use eden::Eden;
pub use idleness::{Activity, Idleness};
pub use regroup::Regrouping;
use roots::RootTable;
pub use roots::{RootSlot, Strength};
use space::{REGION_SIZE, Region, Space};

/// What the VM knows of liveness. Only the thread that called [`Heap::collect`] asks.
pub trait Roots {
    /// Visits each reference in frames and handles once: a full address, or null. Called once per
    /// [`Heap::collect`], and the slots stay valid until that returns.
    fn threads(&self, visit: &mut dyn FnMut(*mut usize));

    /// Visits the addresses of the root slots that a live mirror or loader with this token keeps alive.
    fn owned(&self, token: u32, visit: &mut dyn FnMut(u32));

    /// The value of `SoftReference.clock`, in milliseconds, which the VM advances after each collection.
    fn soft_clock(&self) -> i64;
}

/// `needed` is the size of the allocation that failed, or 0.
#[derive(Clone, Copy, Debug)]
pub enum Request {
    Young {
        needed: usize,
    },
    Full {
        clear_soft: bool,
        needed: usize,
    },
    /// A full collection, after which all free memory goes back to the system.
    Idle,
    /// A young collection that copies the old generation too, and so orders it by hot fields.
    Regroup,
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The `needed` bytes, zeroed and already allocated. `None` if none were needed, or the heap is full.
    pub memory: Option<usize>,
    /// Whether the whole heap was collected, so that owned root slots may have been cleared.
    pub full: bool,
    pub references_pending: bool,
}

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub maximum: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub young: Tally,
    pub full: Tally,
}

pub struct Heap {
    space: Space,
    eden: Eden,
    roots: RootTable,
    /// The head of the list of references that wait for the reference handler.
    pending: RootSlot,
    initial: usize,
    collector: Mutex<Collector>,
    statistics: Mutex<Statistics>,
}

impl Heap {
    pub fn new(config: Config) -> Result<Self, Error> {
        let (initial, maximum) = config.sizes()?;
        let reservation = |cause| Error::Reservation { size: maximum, cause };
        let space = Space::new(maximum, config.check_interval.is_some()).map_err(reservation)?;
        let collector = Collector::new(&space, initial, &config).map_err(reservation)?;
        let roots = RootTable::new();
        let pending = roots.allocate(Strength::Strong);
        let pending = pending.ok_or_else(|| reservation(std::io::ErrorKind::OutOfMemory.into()))?;
        let eden = Eden::new(config.check_interval);
        eden.open(collector.eden_regions(&space), 0);
        let (collector, statistics) = (Mutex::new(collector), Mutex::default());
        Ok(Self { space, eden, roots, pending, initial, collector, statistics })
    }

    /// The value of `Symbol::CardTable`.
    pub fn card_table(&self) -> u32 {
        self.space.cards.biased_address()
    }

    /// Zeroed, young memory for one object of exactly `size` bytes, whose header (and length or size) the
    /// caller writes before its next safepoint. `None` when a collection is needed.
    #[inline]
    pub fn allocate(&self, thread: &ThreadHeader, size: usize) -> Option<usize> {
        debug_assert!(size > 0 && size.is_multiple_of(abi::object::ALIGNMENT as usize));
        let top = thread.allocation_top.get();
        if size <= thread.allocation_end.get() - top {
            thread.allocation_top.set(top + size);
            return Some(top);
        }
        self.eden.allocate(&self.space, thread, size)
    }

    /// Takes away the thread's allocation buffer.
    pub fn retire(&self, thread: &ThreadHeader) {
        eden::retire(thread);
    }

    /// Collects, and goes on to a full collection and then to clearing soft references if it must.
    ///
    /// # Safety
    /// Every thread that uses objects is stopped and its buffer retired. All objects are laid out as `abi`
    /// says, their classes are still there, and `roots` and the root slots hold all references to them.
    pub unsafe fn collect(&self, request: Request, roots: &dyn Roots) -> Outcome {
        self.collector.lock().collect(self, request, roots)
    }

    /// Whether [`Request::Regroup`] promises to help.
    ///
    /// # Safety
    /// Every thread that uses objects is stopped.
    pub unsafe fn is_scattered(&self) -> bool {
        regroup::is_scattered(&self.space)
    }

    /// A new root slot that holds `object`. `None` when low memory is used up.
    pub fn root(&self, strength: Strength, object: usize) -> Option<RootSlot> {
        self.roots.allocate(strength).inspect(|slot| slot.set(object))
    }

    /// Visits the address of the object in each strong root slot. No collection may be under way.
    pub fn for_each_strong_root(&self, visit: &mut dyn FnMut(usize)) {
        self.roots.update(Strength::Strong, |object| {
            visit(object.address());
            object
        });
    }

    /// The write barrier, after a reference was stored at `address` in the heap.
    #[inline]
    pub fn record_write(&self, address: usize) {
        self.space.cards.dirty(address);
    }

    /// The write barrier for `size` bytes of references.
    #[inline]
    pub fn record_range(&self, address: usize, size: usize) {
        self.space.cards.dirty_range(address..address + size);
    }

    /// Keeps `object` from moving until as many calls of [`Self::unpin`]. The caller keeps it reachable.
    pub fn pin(&self, object: usize) {
        self.space.info(Region::of(object)).pins.fetch_add(1, Relaxed);
    }

    pub fn unpin(&self, object: usize) {
        self.space.info(Region::of(object)).pins.fetch_sub(1, Relaxed);
    }

    pub fn has_pending_references(&self) -> bool {
        self.pending.get() != 0
    }

    /// The first of the references that collections have found, linked through `discovered`; or null.
    pub fn take_pending_references(&self) -> usize {
        self.pending.take()
    }

    pub fn usage(&self) -> Usage {
        let used = self.eden.heap_used();
        let resident = self.space.regions().resident_count() * REGION_SIZE;
        Usage { used, committed: resident.max(self.initial).max(used), maximum: self.space.range().len() }
    }

    pub fn statistics(&self) -> Statistics {
        *self.statistics.lock()
    }

    /// Visits the address of every object. Right after a full collection those are exactly the live ones.
    ///
    /// # Safety
    /// As for [`Self::collect`].
    pub unsafe fn for_each_object(&self, visit: &mut dyn FnMut(usize)) {
        self.eden.make_walkable(&self.space);
        for region in self.space.used_regions() {
            self.space.objects(region).for_each(|object| visit(object.address()));
        }
    }
}
