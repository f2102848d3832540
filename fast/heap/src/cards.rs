//! The card table, and where each old card's first object starts.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU16, Ordering::Relaxed};

use abi::object::{CARD_DIRTY, CARD_SHIFT, HEAP_LIMIT};
use os::low::Block;

use crate::object::WORD;
use crate::space::{REGION_SIZE, Region};
use crate::table::Table;

pub const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// Cards are searched this many at a time. No dirty range is longer.
const GROUP: usize = 32;

const _: () = assert!(HEAP_LIMIT / CARD_SIZE <= os::low::START, "the biased address is positive");
const _: () = assert!(REGION_SIZE / WORD <= u16::MAX as usize, "an offset in a region fits an entry");

pub struct Cards {
    table: Block,
    /// The number of the heap's first card.
    bias: usize,
    /// For each card of an ordinary old region: the word of the region at which a walk reaches the card's
    /// first byte. That is the start of the object that covers it, or the card's own start in a gap.
    walk_starts: Table<AtomicU16>,
}

impl Cards {
    pub fn new(heap: &Range<usize>) -> io::Result<Self> {
        let count = heap.len() / CARD_SIZE;
        let table = Block::sparse(count).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the entries are atomic integers.
        Ok(Self { table, bias: heap.start / CARD_SIZE, walk_starts: unsafe { Table::zeroed(count)? } })
    }

    pub fn biased_address(&self) -> u32 {
        self.table.address() - self.bias as u32
    }

    #[inline]
    fn index(&self, address: usize) -> usize {
        (address / CARD_SIZE).wrapping_sub(self.bias)
    }

    #[inline]
    fn all(&self) -> &[AtomicU8] {
        // SAFETY: the block is ours, and any byte is a valid card.
        unsafe { std::slice::from_raw_parts(self.table.as_ptr(), self.table.size()) }
    }

    #[inline]
    fn covering(&self, range: Range<usize>) -> &[AtomicU8] {
        if range.is_empty() { &[] } else { &self.all()[self.index(range.start)..=self.index(range.end - 1)] }
    }

    #[inline]
    pub fn dirty(&self, address: usize) {
        self.all()[self.index(address)].store(CARD_DIRTY, Relaxed);
    }

    #[inline]
    pub fn dirty_range(&self, range: Range<usize>) {
        self.covering(range).iter().for_each(|card| card.store(CARD_DIRTY, Relaxed));
    }

    pub fn is_dirty(&self, address: usize) -> bool {
        self.all()[self.index(address)].load(Relaxed) != 0
    }

    pub fn clean(&self, range: Range<usize>) {
        self.covering(range).iter().for_each(|card| card.store(0, Relaxed));
    }

    /// Cleans the dirty cards of `contents`, which starts at a region, and reports the addresses that
    /// they cover. No other thread may be using the cards.
    pub fn take_dirty(&self, contents: Range<usize>, mut found: impl FnMut(Range<usize>)) {
        let cards = self.covering(contents.start..contents.end.next_multiple_of(GROUP * CARD_SIZE));
        // SAFETY: the caller has the cards to itself, and plain bytes let the search use vectors.
        let cards = unsafe { std::slice::from_raw_parts_mut(cards.as_ptr() as *mut u8, cards.len()) };
        for (index, group) in cards.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            if *group == [0; GROUP] {
                continue;
            }
            let mut start = contents.start + index * GROUP * CARD_SIZE;
            for run in std::mem::take(group).chunk_by(|a, b| a == b) {
                let end = start + run.len() * CARD_SIZE;
                if run[0] != 0 && start < contents.end {
                    found(start..end.min(contents.end));
                }
                start = end;
            }
        }
    }

    /// Notes an object of an ordinary old region.
    #[inline]
    pub fn record_object(&self, object: Range<usize>) {
        let mut card = object.start.next_multiple_of(CARD_SIZE);
        while card < object.end {
            self.set_walk_start(card, object.start);
            card += CARD_SIZE;
        }
    }

    pub fn record_gap(&self, gap: Range<usize>) {
        for card in (gap.start.next_multiple_of(CARD_SIZE)..gap.end).step_by(CARD_SIZE) {
            self.set_walk_start(card, card);
        }
    }

    #[inline]
    fn set_walk_start(&self, card: usize, start: usize) {
        self.walk_starts[self.index(card)].store((start % REGION_SIZE / WORD) as u16, Relaxed);
    }

    /// Where to start walking to meet every object on the card of `address`.
    pub fn walk_start(&self, address: usize) -> usize {
        Region::of(address).start() + self.walk_starts[self.index(address)].load(Relaxed) as usize * WORD
    }
}
