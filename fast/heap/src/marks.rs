//! The side bitmap of a full collection. Once marking is over, it also says where each object will go.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::object::{CACHE_LINE, Object, WORD, prefetch};
use crate::regions::ones;
use crate::table::Table;

pub const BLOCK_SIZE: usize = u64::BITS as usize * WORD;

/// A bit for each word of a block of the heap.
pub struct Block {
    /// The first words of the marked objects.
    starts: AtomicU64,
    /// All words of the marked objects that are not large.
    live: AtomicU64,
}

impl Block {
    pub fn has_starts(&self) -> bool {
        self.starts.load(Relaxed) != 0
    }

    pub fn live_bytes(&self) -> usize {
        self.live.load(Relaxed).count_ones() as usize * WORD
    }

    /// The live bytes that belong to an object from an earlier block.
    pub fn leading_bytes(&self) -> usize {
        let starts = self.starts.load(Relaxed);
        (self.live.load(Relaxed) & !starts & starts.wrapping_sub(1)).count_ones() as usize * WORD
    }
}

pub struct Marks {
    heap_start: usize,
    blocks: Table<Block>,
    /// For each block, in words: an object that starts there goes to this plus the block's live words before it.
    destinations: Table<AtomicU32>,
}

#[inline]
fn bit(address: usize) -> u64 {
    1 << (address % BLOCK_SIZE / WORD)
}

/// Sets `bits`, and answers what the word held.
#[inline]
fn set<const PARALLEL: bool>(word: &AtomicU64, bits: u64) -> u64 {
    if PARALLEL {
        return word.fetch_or(bits, Relaxed);
    }
    let old = word.load(Relaxed);
    word.store(old | bits, Relaxed);
    old
}

impl Marks {
    pub fn new(heap: Range<usize>) -> io::Result<Self> {
        let count = heap.len() / BLOCK_SIZE;
        // SAFETY: the entries consist of atomic integers.
        let (blocks, destinations) = unsafe { (Table::zeroed(count)?, Table::zeroed(count)?) };
        Ok(Self { heap_start: heap.start, blocks, destinations })
    }

    /// A large heap's marks are spread over more small pages than the processor can keep track of.
    pub fn prepare(&self, heap_used: usize) {
        if heap_used >= 128 << 20 {
            self.blocks.prefer_huge_pages();
            self.destinations.prefer_huge_pages();
        }
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.destinations.clear();
    }

    #[inline]
    fn index(&self, address: usize) -> usize {
        address.wrapping_sub(self.heap_start) / BLOCK_SIZE
    }

    /// The blocks of `range`, which starts at one, with their addresses.
    #[inline]
    pub fn blocks(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &Block)> {
        range.step_by(BLOCK_SIZE).map(|address| (address, &self.blocks[self.index(address)]))
    }

    #[inline]
    pub fn is_marked(&self, object: Object) -> bool {
        self.blocks[self.index(object.address())].starts.load(Relaxed) & bit(object.address()) != 0
    }

    /// Answers whether this call marked it.
    #[inline]
    pub fn mark<const PARALLEL: bool>(&self, object: Object) -> bool {
        let (block, bit) = (&self.blocks[self.index(object.address())], bit(object.address()));
        set::<PARALLEL>(&block.starts, bit) & bit == 0
    }

    #[inline(always)]
    pub fn set_live<const PARALLEL: bool>(&self, object: Range<usize>) {
        let last = object.end - WORD;
        let mut bits = bit(object.start).wrapping_neg();
        for index in self.index(object.start)..self.index(last) {
            set::<PARALLEL>(&self.blocks[index].live, bits);
            bits = u64::MAX;
        }
        set::<PARALLEL>(&self.blocks[self.index(last)].live, bits & (bit(last) | (bit(last) - 1)));
    }

    /// Visits the marked objects of `range`, each with whether it is the first of its block.
    #[inline(always)]
    pub fn for_each_object(&self, range: Range<usize>, mut visit: impl FnMut(Object, bool)) {
        for (address, block) in self.blocks(range.clone()) {
            // The gaps between live objects stop the processor from fetching ahead by itself.
            let ahead = address + 2 * BLOCK_SIZE;
            if ahead < range.end && self.blocks[self.index(ahead)].live.load(Relaxed) != 0 {
                (0..BLOCK_SIZE / CACHE_LINE).for_each(|line| prefetch(ahead + line * CACHE_LINE));
            }
            for (index, word) in ones(block.starts.load(Relaxed)).enumerate() {
                visit(Object::at(address + word * WORD), index == 0);
            }
        }
    }

    /// Sends the first object that starts in the block at `address` to `destination`, and the others after it.
    pub fn set_destination(&self, address: usize, destination: usize) {
        let index = self.index(address);
        self.destinations[index]
            .store(((destination - self.blocks[index].leading_bytes()) / WORD) as u32, Relaxed);
    }

    #[inline]
    pub fn destination(&self, object: Object) -> Object {
        let index = self.index(object.address());
        let before = self.blocks[index].live.load(Relaxed) & (bit(object.address()) - 1);
        Object::at((self.destinations[index].load(Relaxed) as usize + before.count_ones() as usize) * WORD)
    }
}
