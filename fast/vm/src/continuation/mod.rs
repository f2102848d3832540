//! Continuations: `jdk.internal.vm.Continuation`, on which virtual threads run.
//!
//! A continuation runs on its carrier's stack, under a [mount frame](abi::frame::mount). Yielding *freezes* its frames
//! into [chunks](chunk), which are ordinary objects to the collector. What is the same for all frames at one call is
//! in a [plan], so a frozen frame is only its live values.
//!
//! Resuming makes room on the stack for all frames, but *thaws* only the newest chunk. Its oldest frame returns to a
//! barrier that thaws the next one in place, as does any walk that gets so far. So a switch costs the same at any
//! depth, and nothing else in the VM meets a frozen frame of a running continuation.

mod chunk;
mod freeze;
mod plan;
mod thaw;

use std::cell::Cell;

use abi::frame::{STACK_ARGUMENTS, mount};
use abi::object::lock::OWNER_SHIFT;
use chunk::Chunk;
pub use chunk::kept_by_chunk;
pub(crate) use freeze::Frozen;
pub(crate) use plan::Plans;
pub use thaw::with_frozen_frames;
pub(crate) use thaw::{mount, thaw, thaw_callers};

use crate::frame::{Frame, FrameKind, Frames, JavaFrame, JavaFrames, at};
use crate::monitor::{OwnerId, Pending};
use crate::{Local, Method, Result, Scope, Thread, vm};

const CONTINUATION: &str = "jdk/internal/vm/Continuation";

/// Why a continuation cannot yield, with the numbers that the class library gives the reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// Whether the mount stub is this method's code.
pub(crate) fn is_mounting(method: &Method) -> bool {
    let class = method.class();
    class.loader().is_boot() && class.name() == CONTINUATION.as_bytes() && method.name() == b"enterSpecial"
}

/// What a thread keeps for the virtual threads that it runs.
///
/// It lends each of them the same id to own monitors under. One that is unmounted while it owns any takes that id along.
#[derive(Default)]
pub(crate) struct Carrier {
    lent: Cell<Option<OwnerId>>,
    /// Takes the place of that.
    spare: Cell<Option<OwnerId>>,
    /// What the thread that has just been thawed has yet to do with a monitor.
    pub pending: Cell<Option<Pending>>,
}

impl Carrier {
    /// The lock word of the virtual thread that is being mounted.
    #[inline]
    fn lend(&self) -> u32 {
        let id = self.lent.get().unwrap_or_else(OwnerId::for_carrier);
        self.lent.set(Some(id));
        id.get() << OWNER_SHIFT
    }

    /// Tells whether [`give_away`](Self::give_away) may be called.
    fn find_spare(&self) -> bool {
        self.spare.set(self.spare.get().or_else(OwnerId::for_unmounted));
        self.spare.get().is_some()
    }

    fn give_away(&self) -> Option<OwnerId> {
        self.lent.replace(self.spare.take())
    }

    /// A virtual thread has come with an id of its own.
    fn adopt(&self, id: OwnerId) -> u32 {
        self.spare.replace(self.lent.replace(Some(id))).into_iter().for_each(OwnerId::free);
        self.lend()
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        self.lent.take().into_iter().chain(self.spare.take()).for_each(OwnerId::free);
    }
}

/// The frame pointer of a mount frame, which is valid while that lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mount(usize);

impl Mount {
    #[inline]
    pub fn of(frame: &Frame) -> Self {
        debug_assert!(matches!(frame.kind(), FrameKind::Mount));
        Self(frame.fp)
    }

    pub fn all(frames: Frames) -> impl Iterator<Item = Self> {
        frames.filter(|frame| matches!(frame.kind(), FrameKind::Mount)).map(|frame| Self::of(&frame))
    }

    #[inline]
    fn slot<T: Copy>(self, offset: i32) -> T {
        // SAFETY: the callers name slots of a mount frame, with their types.
        unsafe { *at(self.0, offset) }
    }

    /// The current thread's newest whose continuation `is_wanted`.
    pub fn innermost(cx: &Scope, is_wanted: impl Fn(Local<'_>) -> bool) -> Option<Self> {
        Self::all(Frames::of(cx))
            .find(|mount| cx.nested(|cx| is_wanted(cx.hold(mount.slot(mount::CONTINUATION)))))
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        self.slot::<u32>(mount::IS_VIRTUAL) != 0
    }

    pub fn callers(self) -> Frames {
        Frames::above(self.0)
    }

    /// The frame pointer of the continuation's oldest frame.
    #[inline]
    fn base(self) -> usize {
        self.0 - (mount::SIZE + STACK_ARGUMENTS) as usize
    }

    /// While the continuation runs, this is the chunk that was thawed last. Its parent is the next to thaw.
    #[inline]
    fn newest_chunk(self) -> Option<Chunk> {
        // SAFETY: the slot is a root that holds a continuation.
        unsafe { Chunk::newest_of(self.slot(mount::CONTINUATION)) }
    }

    #[inline]
    fn set_newest_chunk(self, chunk: Chunk) {
        // SAFETY: as above.
        unsafe { chunk.become_newest_of(self.slot(mount::CONTINUATION)) }
    }

    /// Does for an exception what the stub does for a return.
    pub fn leave(self, thread: &Thread) {
        thread.header().lock_word.set(self.slot(mount::OUTER_LOCK_WORD));
        thread.header().pins.set(self.slot(mount::OUTER_PINS));
    }
}

impl Scope {
    /// For the native method `Continuation.doYield`. Unless the innermost continuation is pinned, the method must
    /// return at once, with no safepoint. It then ends as if it had given 0, when the continuation is run again.
    #[inline]
    pub fn yield_continuation(&self) -> Result<Option<Pinned>> {
        // SAFETY: an exit frame leads to the native method's frame.
        let native = unsafe { *at(self.header().exit_frame.get(), abi::frame::CALLER_FRAME) };
        Ok(Frozen::for_yield(self, native)?.map(|frozen| frozen.leave(self, None)).err())
    }

    /// Why the native method that asks could not yield the continuations up to the one that `is_last`.
    pub fn pinned_within(&self, is_last: impl Fn(Local<'_>) -> bool) -> Option<Pinned> {
        let last = Mount::innermost(self, &is_last)?;
        let inner_mounts = Mount::all(Frames::of(self)).take_while(|&mount| mount != last);
        let mut pins =
            inner_mounts.map(|mount| mount.slot(mount::OUTER_PINS)).chain([self.header().pins.get()]);
        let mut frames = Frames::of(self).take_while(|frame| frame.fp != last.0);
        if pins.any(|pins| pins != 0) {
            Some(Pinned::CriticalSection)
        } else if frames.any(|frame| matches!(frame.kind(), FrameKind::Entry)) {
            Some(Pinned::Native)
        } else {
            let may_hold = || JavaFrames::within(self, is_last).any(JavaFrame::may_hold_monitors);
            (vm().host.scheduler().is_none() && may_hold()).then_some(Pinned::Monitor)
        }
    }

    pub fn is_in_continuation(&self) -> bool {
        Mount::innermost(self, |_| true).is_some()
    }

    /// Keeps the innermost continuation from yielding, until as many calls of [`unpin`](Self::unpin).
    pub fn pin(&self) {
        self.header().pins.update(|pins| pins.wrapping_add(1));
    }

    /// Tells whether it was pinned.
    pub fn unpin(&self) -> bool {
        let pins = &self.header().pins;
        pins.replace(pins.get().saturating_sub(1)) != 0
    }
}
