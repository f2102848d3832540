//! The collector's view of objects and their reference fields.
//!
//! These types stay inside the crate, and are made only from roots, reference fields and region walks
//! while the world is stopped. So the contract of `Heap::collect` is what makes their accesses sound.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use abi::class::{ClassHeader, Layout};
use abi::object::{self as layout, REFERENCE_SHIFT, chunk, mirror, reference};

pub const WORD: usize = layout::ALIGNMENT as usize;
pub const CACHE_LINE: usize = if cfg!(target_arch = "powerpc64") { 128 } else { 64 };
pub const SLOT_SIZE: usize = size_of::<u32>();

/// The class word and the lock word together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header(u64);

impl Header {
    const FORWARDED: u64 = 1;
    /// Found alive by a young collection, and left in place.
    const RETAINED: u64 = 2;

    #[inline]
    pub fn class_word(self) -> u32 {
        self.0 as u32
    }

    /// Valid in every state, so that an evacuated region can still be walked.
    #[inline]
    pub fn class(self) -> &'static ClassHeader {
        // SAFETY: a class outlives its objects.
        unsafe { &*((self.class_word() as usize & !(WORD - 1)) as *const ClassHeader) }
    }

    #[inline]
    pub fn forwarded_to(self, copy: Object) -> Self {
        Self(u64::from(self.class_word()) | Self::FORWARDED | u64::from(copy.compressed()) << 32)
    }

    pub fn with_retained(self, retained: bool) -> Self {
        Self(if retained { self.0 | Self::RETAINED } else { self.0 & !Self::RETAINED })
    }

    pub fn is_retained(self) -> bool {
        self.0 & Self::RETAINED != 0
    }

    /// Where `object`, whose header this is, lives on, if the young collection has reached it.
    #[inline]
    pub fn survivor(self, object: Object) -> Option<Object> {
        if self.0 & (Self::FORWARDED | Self::RETAINED) == 0 {
            None
        } else if self.is_retained() {
            Some(object)
        } else {
            Some(Object::expand((self.0 >> 32) as u32))
        }
    }
}

/// An object's address, or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object(usize);

impl Object {
    pub const NULL: Self = Self(0);

    #[inline]
    pub fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    fn expand(compressed: u32) -> Self {
        Self((compressed as usize) << REFERENCE_SHIFT)
    }

    #[inline]
    fn compressed(self) -> u32 {
        (self.0 >> REFERENCE_SHIFT) as u32
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    #[inline]
    fn header_cell(self) -> &'static AtomicU64 {
        // SAFETY: see the module's comment.
        unsafe { AtomicU64::from_ptr(self.0 as *mut u64) }
    }

    #[inline]
    pub fn header(self) -> Header {
        Header(self.header_cell().load(Relaxed))
    }

    #[inline]
    pub fn set_header(self, header: Header) {
        self.header_cell().store(header.0, Relaxed);
    }

    /// Relaxed order suffices: the loser of a race takes the winner's address, and never looks behind it.
    #[inline]
    pub fn replace_header<const PARALLEL: bool>(self, old: Header, new: Header) -> Result<(), Header> {
        if PARALLEL {
            self.header_cell().compare_exchange(old.0, new.0, Relaxed, Relaxed).map(drop).map_err(Header)
        } else {
            self.set_header(new);
            Ok(())
        }
    }

    #[inline]
    pub fn class(self) -> &'static ClassHeader {
        self.header().class()
    }

    #[inline]
    pub fn read<T: Copy>(self, offset: i32) -> T {
        // SAFETY: see the module's comment. Callers name integer fields of the object's layout.
        unsafe { *((self.0 + offset as usize) as *const T) }
    }

    #[inline]
    pub fn slot(self, offset: i32) -> Slot {
        Slot(self.0 + offset as usize)
    }

    #[inline]
    pub fn size(self, class: &ClassHeader) -> usize {
        if class.layout.is_array() {
            layout::array_size(class.element_shift.into(), self.read(layout::ARRAY_LENGTH))
        } else if class.layout.has_own_size() {
            self.read::<u32>(layout::OWN_SIZE) as usize
        } else {
            class.instance_size as usize
        }
    }

    /// Shows `visitor` everything that the object refers to.
    ///
    /// Fields come last to first, so a visitor that stacks them follows the first field first, and a copy
    /// puts that field's object right behind this one. This is the one place that decides the order.
    #[inline(always)]
    pub fn visit(self, class: &ClassHeader, visitor: &mut impl Visitor) {
        if class.layout != Layout::Instance {
            match class.layout {
                Layout::Instance | Layout::PrimitiveArray => return,
                Layout::ReferenceArray => {
                    let start = self.slot(layout::ARRAY_ELEMENTS);
                    return visitor
                        .run(Run { start, count: self.read::<u32>(layout::ARRAY_LENGTH) as usize });
                }
                Layout::Loader => visitor.owner(self.read(layout::OWNER_TOKEN)),
                Layout::Mirror => {
                    visitor.owner(self.read(layout::OWNER_TOKEN));
                    let start = self.slot(class.instance_size as i32);
                    visitor.run(Run { start, count: self.read::<u32>(mirror::STATIC_REFERENCES) as usize });
                }
                Layout::Chunk => {
                    let count = self.read::<u32>(chunk::REFERENCES) as usize;
                    visitor.run(Run { start: self.slot(chunk::CONTENTS), count });
                }
                Layout::SoftReference
                | Layout::WeakReference
                | Layout::FinalReference
                | Layout::PhantomReference => {
                    visitor.slot(self.slot(reference::DISCOVERED));
                    visitor.referent(self);
                }
            }
        }
        let offsets = class.reference_offsets as usize as *const i32;
        for index in (0..class.reference_count as usize).rev() {
            // SAFETY: the class has that many offsets.
            visitor.slot(self.slot(unsafe { *offsets.add(index) }));
        }
    }
}

/// Starts loading the line of `address` into the cache.
#[inline]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address as *const i8, std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "powerpc64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("dcbt 0, {}", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

pub trait Visitor {
    fn slot(&mut self, slot: Slot);

    #[inline]
    fn run(&mut self, run: Run) {
        run.slots().for_each(|slot| self.slot(slot));
    }

    /// The `referent` field of `reference`.
    #[inline]
    fn referent(&mut self, reference: Object) {
        self.slot(reference.slot(reference::REFERENT));
    }

    /// The token of a mirror or loader.
    #[inline]
    fn owner(&mut self, _token: u32) {}
}

/// A closure sees every slot alike.
impl<F: FnMut(Slot)> Visitor for F {
    #[inline]
    fn slot(&mut self, slot: Slot) {
        self(slot);
    }
}

/// The address of a compressed reference in the heap.
#[derive(Clone, Copy, Debug)]
pub struct Slot(usize);

impl Slot {
    #[inline]
    pub fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline]
    fn cell(self) -> &'static AtomicU32 {
        // SAFETY: see the module's comment.
        unsafe { AtomicU32::from_ptr(self.0 as *mut u32) }
    }

    #[inline]
    pub fn load(self) -> Object {
        Object::expand(self.cell().load(Relaxed))
    }

    #[inline]
    pub fn store(self, object: Object) {
        self.cell().store(object.compressed(), Relaxed);
    }
}

/// Adjacent slots: array elements or static fields.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: Slot,
    pub count: usize,
}

impl Run {
    #[inline]
    pub fn slots(self) -> impl DoubleEndedIterator<Item = Slot> {
        (0..self.count).map(move |index| Slot(self.start.0 + index * SLOT_SIZE))
    }

    pub fn split_at(self, count: usize) -> (Self, Self) {
        (
            Self { count, ..self },
            Self { start: Slot(self.start.0 + count * SLOT_SIZE), count: self.count - count },
        )
    }

    pub fn within(self, range: &Range<usize>) -> Self {
        let start = self.start.0.max(range.start);
        let end = (self.start.0 + self.count * SLOT_SIZE).min(range.end);
        Self { start: Slot(start), count: end.saturating_sub(start) / SLOT_SIZE }
    }
}

/// The objects that start in `range`, which begins at an object or in a gap. Gaps are zero words, so the
/// unused end of an allocation buffer needs no filler. An object is sized only after it was handed out.
#[inline]
pub fn walk(range: Range<usize>) -> impl Iterator<Item = Object> {
    let mut previous: Option<Object> = None;
    std::iter::from_fn(move || {
        let start = previous.map_or(range.start, |object| object.0 + object.size(object.class()));
        let mut words = (start..range.end).step_by(WORD).map(Object);
        previous = Some(words.find(|object| object.header().class_word() != 0)?);
        previous
    })
}
