//! The objects that hold frozen frames. Their layout is in [`abi::object::chunk`].
//!
//! For each frame, newest first, a chunk's references are its [plan](super::plan) and then the frame's own, and its
//! words are the frame's other live values. The parent has the older frames.

use std::sync::atomic::Ordering::Relaxed;

use abi::class::Layout;
use abi::object::chunk::{CONTENTS, DEPTH, IN_CONTINUATION, PARENT, REFERENCES, SIZE};
use abi::object::{CLASS, REFERENCE_SHIFT};

use crate::frame::at;
use crate::monitor::{OwnerId, Pending};
use crate::{KnownClass, Local, Result, Scope, vm};

/// `Continuation` initializes it.
static STACK_CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");

#[inline]
pub(super) fn compress(address: usize) -> u32 {
    (address >> REFERENCE_SHIFT) as u32
}

#[inline]
pub(super) fn expand(reference: u32) -> usize {
    (reference as usize) << REFERENCE_SHIFT
}

/// How much a chunk has to hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub references: u32,
    pub words: u32,
}

impl Load {
    pub const NOTE: Self = Self { references: 1, words: size_of::<Note>().div_ceil(8) as u32 };

    #[inline]
    fn words_start(references: u32) -> usize {
        CONTENTS as usize + (4 * references as usize).next_multiple_of(8)
    }

    #[inline]
    pub fn size(self) -> usize {
        Self::words_start(self.references) + 8 * self.words as usize
    }
}

/// The bytes of stack that a chunk's frames and all older ones take, which leaves the low bits for flags.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth(u32);

impl Depth {
    const HOLDS_MONITORS: u32 = 1;
    /// The chunk has a [`Note`] and its object, and no frames.
    const IS_NOTE: u32 = 2;

    #[inline]
    pub fn bytes(self) -> usize {
        (self.0 & !(Self::HOLDS_MONITORS | Self::IS_NOTE)) as usize
    }

    #[inline]
    pub fn holds_monitors(self) -> bool {
        self.0 & Self::HOLDS_MONITORS != 0
    }

    #[inline]
    pub fn with_frame(self, size: u32, holds_monitors: bool) -> Self {
        Self((self.0 + size) | if holds_monitors { Self::HOLDS_MONITORS } else { 0 })
    }
}

/// What a virtual thread that has to do with monitors needs besides its frames. It precedes them in a chunk of its own.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub owner: Option<OwnerId>,
    /// If there is one, the newest frame is in the runtime.
    pub pending: Option<Pending>,
}

/// A chunk's address, which is valid until the next safepoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Chunk(usize);

impl Chunk {
    /// An empty one, if that takes no collection.
    #[inline]
    pub fn allocate_quickly(cx: &Scope, load: Load) -> Option<Self> {
        let (class, chunk) = (STACK_CHUNK.loaded()?, Self(cx.allocate_memory(load.size())?));
        chunk.set(CLASS, class.word());
        chunk.set(SIZE, load.size() as u32);
        Some(chunk)
    }

    pub fn allocate(cx: &Scope, load: Load) -> Result<Local<'_>> {
        cx.allocate(STACK_CHUNK.get(cx)?, load.size(), |chunk| {
            Self(chunk.address()).set(SIZE, load.size() as u32)
        })
    }

    /// # Safety
    /// A chunk must be at `address`.
    #[inline]
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    /// # Safety
    /// A continuation must be at `address`.
    #[inline]
    pub unsafe fn newest_of(address: usize) -> Option<Self> {
        Self(address).link(IN_CONTINUATION)
    }

    /// # Safety
    /// As above.
    #[inline]
    pub unsafe fn become_newest_of(self, address: usize) {
        Self(address).set_link(IN_CONTINUATION, self.0);
    }

    #[inline]
    fn get(self, offset: i32) -> u32 {
        // SAFETY: the object has not moved, and the callers name its fields.
        unsafe { crate::object::reference_cell(self.0 + offset as usize) }.load(Relaxed)
    }

    #[inline]
    fn set(self, offset: i32, value: u32) {
        // SAFETY: as above.
        unsafe { crate::object::reference_cell(self.0 + offset as usize) }.store(value, Relaxed);
    }

    #[inline]
    fn link(self, offset: i32) -> Option<Self> {
        Some(Self(expand(self.get(offset)))).filter(|chunk| chunk.0 != 0)
    }

    #[inline]
    fn set_link(self, offset: i32, address: usize) {
        if self.get(offset) != compress(address) {
            self.set(offset, compress(address));
            vm().heap.record_write(self.0 + offset as usize);
        }
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        self.link(PARENT)
    }

    #[inline]
    pub fn set_parent(self, parent: Option<Self>) {
        self.set_link(PARENT, parent.map_or(0, |parent| parent.0));
    }

    #[inline]
    pub fn depth(self) -> Depth {
        Depth(self.get(DEPTH))
    }

    /// Whether it has room for `load`, and not much more.
    #[inline]
    pub fn suits(self, load: Load) -> bool {
        (load.size()..=2 * load.size()).contains(&(self.get(SIZE) as usize))
    }

    /// How many references it holds; 0 once it has been thawed.
    #[inline]
    pub fn count(self) -> u32 {
        self.get(REFERENCES)
    }

    /// Where the references and the words are, if there are `count` references.
    #[inline]
    pub fn contents(self, count: u32) -> (*mut u32, *mut u64) {
        (at(self.0, CONTENTS), (self.0 + Load::words_start(count)) as *mut u64)
    }

    /// Shows the collector the `count` references that have been written.
    #[inline]
    pub fn seal(self, count: u32, depth: Depth) {
        self.set(REFERENCES, count);
        self.set(DEPTH, depth.0);
        vm().heap.record_range(self.0 + CONTENTS as usize, 4 * count as usize);
    }

    #[inline]
    pub fn empty(self) {
        self.set(REFERENCES, 0);
        self.set(DEPTH, 0);
    }

    /// Fills a new chunk with room for [`Load::NOTE`].
    pub fn write_note(self, note: Note, object: usize, frames: Self) {
        let (reference, words) = self.contents(1);
        // SAFETY: the chunk has room for both.
        unsafe {
            *reference = compress(object);
            words.cast::<Note>().write(note);
        }
        self.set_parent(Some(frames));
        self.seal(1, Depth(frames.depth().0 | Depth::IS_NOTE));
    }

    /// The note with its object's address, if this is one, and the chunk of the newest frames.
    #[inline]
    pub fn split_note(self) -> (Option<(Note, usize)>, Self) {
        match self.parent().filter(|_| self.depth().0 & Depth::IS_NOTE != 0) {
            None => (None, self),
            Some(frames) => {
                let (reference, words) = self.contents(1);
                // SAFETY: `write_note` has put them there.
                (Some(unsafe { (words.cast::<Note>().read(), expand(*reference)) }), frames)
            }
        }
    }
}

/// The addresses of the objects that `object` refers to, if it is a chunk.
pub fn kept_by_chunk(object: Local<'_>) -> Option<Vec<usize>> {
    let chunk = (object.class().header().layout == Layout::Chunk).then(|| Chunk(object.address()))?;
    let offsets = (0..chunk.count() as i32).map(|index| CONTENTS + 4 * index).chain([PARENT]);
    Some(offsets.map(|offset| expand(chunk.get(offset))).collect())
}
