//! Root slots: cells in low memory that hold an object's full address.

use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use os::low::Arena;
use parking_lot::Mutex;

use crate::object::Object;
use crate::regions::ones;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// Cleared when nothing else keeps the object, not even a finalizer.
    Weak,
    /// Strong in a young collection. In a full one it keeps its object only through
    /// [`Roots::owned`](crate::Roots::owned), or as the mirror slot of a live object's class, and is
    /// cleared if the object dies.
    Owned,
}

const CHUNK_SIZE: usize = 4096;
const CELLS: usize = 502;

/// Aligned to its size, so that a slot's address leads to it.
#[repr(C)]
struct Chunk {
    cells: [AtomicUsize; CELLS],
    /// A bit for each cell that may hold a young object.
    recent: [AtomicU64; CELLS.div_ceil(64)],
    pool: &'static Pool,
}

const _: () = assert!(size_of::<Chunk>() <= CHUNK_SIZE);

/// The slots of one strength. It is never freed, so a slot may outlive its heap.
struct Pool {
    strength: Strength,
    chunks: Mutex<Vec<&'static Chunk>>,
    free: Mutex<Vec<u32>>,
}

/// A root slot, freed on drop. Any thread may drop one at any time, but only one that a collection
/// would stop may put an object in it.
#[derive(Debug)]
pub struct RootSlot(u32);

impl RootSlot {
    /// Compiled code may load from here. Only the methods of this type may store.
    #[inline]
    pub fn address(&self) -> u32 {
        self.0
    }

    #[inline]
    fn chunk(&self) -> &'static Chunk {
        // SAFETY: a slot lies in a chunk, and chunks are never freed.
        unsafe { &*((self.0 as usize / CHUNK_SIZE * CHUNK_SIZE) as *const Chunk) }
    }

    #[inline]
    fn cell(&self) -> &'static AtomicUsize {
        // SAFETY: as in `chunk`.
        unsafe { AtomicUsize::from_ptr(self.0 as usize as *mut usize) }
    }

    #[inline]
    fn note_store(&self, object: usize) {
        let index = self.0 as usize % CHUNK_SIZE / size_of::<usize>();
        let (word, bit) = (&self.chunk().recent[index / 64], 1 << (index % 64));
        if object != 0 && word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    pub fn strength(&self) -> Strength {
        self.chunk().pool.strength
    }

    #[inline]
    pub fn get(&self) -> usize {
        self.cell().load(Acquire)
    }

    #[inline]
    pub fn set(&self, object: usize) {
        self.cell().store(object, Release);
        self.note_store(object);
    }

    /// Fails with what the slot holds instead of `expected`.
    pub fn compare_and_set(&self, expected: usize, object: usize) -> Result<(), usize> {
        self.cell().compare_exchange(expected, object, AcqRel, Acquire).map(|_| self.note_store(object))
    }

    /// Leaves null in the slot.
    pub fn take(&self) -> usize {
        self.cell().swap(0, AcqRel)
    }

    pub fn into_raw(self) -> u32 {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// `address` came from [`Self::into_raw`], and is not used as a slot after this one is dropped.
    pub unsafe fn from_raw(address: u32) -> Self {
        Self(address)
    }

    /// # Safety
    /// `address` is that of a slot, which outlives the result.
    #[inline]
    pub unsafe fn borrow(address: u32) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self(address))
    }
}

impl Drop for RootSlot {
    fn drop(&mut self) {
        self.set(0);
        self.chunk().pool.free.lock().push(self.0);
    }
}

/// Replaces the cell's object, if it has one, and answers the new one.
#[inline]
fn update_cell(cell: &AtomicUsize, update: &mut impl FnMut(Object) -> Object) -> Object {
    let old = Object::at(cell.load(Relaxed));
    let new = if old.is_null() { old } else { update(old) };
    if new != old {
        // A thread that is not stopped may have cleared the slot meanwhile, and then that stands.
        _ = cell.compare_exchange(old.address(), new.address(), Relaxed, Relaxed);
    }
    new
}

pub(crate) struct RootTable([&'static Pool; 3]);

impl RootTable {
    pub fn new() -> Self {
        let pool = |strength| Pool { strength, chunks: Mutex::default(), free: Mutex::default() };
        Self(
            [Strength::Strong, Strength::Weak, Strength::Owned].map(|each| &*Box::leak(Box::new(pool(each)))),
        )
    }

    pub fn allocate(&self, strength: Strength) -> Option<RootSlot> {
        static CHUNKS: Arena = Arena::new();
        let pool = self.0[strength as usize];
        let mut free = pool.free.lock();
        if free.is_empty() {
            let address = CHUNKS.allocate(CHUNK_SIZE, CHUNK_SIZE)?;
            let chunk = address as usize as *mut Chunk;
            // SAFETY: the memory is new, aligned and never freed, and zero suits the other fields.
            pool.chunks.lock().push(unsafe {
                (&raw mut (*chunk).pool).write(pool);
                &*chunk
            });
            free.extend((0..CELLS).rev().map(|index| address + (index * size_of::<usize>()) as u32));
        }
        free.pop().map(RootSlot)
    }

    /// Replaces the object of every slot of this strength.
    pub fn update(&self, strength: Strength, mut update: impl FnMut(Object) -> Object) {
        for cell in self.0[strength as usize].chunks.lock().iter().flat_map(|chunk| &chunk.cells) {
            update_cell(cell, &mut update);
        }
    }

    pub fn make_all_recent(&self) {
        for pool in self.0 {
            for chunk in pool.chunks.lock().iter() {
                for (word, cells) in chunk.recent.iter().zip(chunk.cells.chunks(64)) {
                    word.store(u64::MAX >> (64 - cells.len()), Relaxed);
                }
            }
        }
    }

    /// Like [`Self::update`], for the slots that may hold young objects.
    pub fn update_recent(
        &self,
        strength: Strength,
        mut update: impl FnMut(Object) -> Object,
        is_young: impl Fn(Object) -> bool,
    ) {
        for chunk in self.0[strength as usize].chunks.lock().iter() {
            for (word, cells) in chunk.recent.iter().zip(chunk.cells.chunks(64)) {
                let young =
                    ones(word.load(Relaxed)).filter(|&bit| is_young(update_cell(&cells[bit], &mut update)));
                word.store(young.fold(0, |bits, bit| bits | 1 << bit), Relaxed);
            }
        }
    }
}

/// The slots of frames and handles, which are asked for once and serve every phase of a collection.
pub(crate) struct ThreadRoots(Vec<*mut usize>);

impl ThreadRoots {
    pub fn gather(roots: &dyn crate::Roots) -> Self {
        let mut slots = Vec::new();
        roots.threads(&mut |slot| slots.push(slot));
        Self(slots)
    }

    pub fn update(&self, mut update: impl FnMut(Object) -> Object) {
        for &slot in &self.0 {
            // SAFETY: the slots are valid throughout the collection, and their threads are stopped.
            unsafe {
                if *slot != 0 {
                    *slot = update(Object::at(*slot)).address();
                }
            }
        }
    }
}
