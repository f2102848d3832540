//! Moving a continuation's frames from the stack into chunks.

use std::mem::MaybeUninit;

use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, mount};

use super::chunk::{Chunk, Depth, Load, Note};
use super::plan::{Key, Plan};
use super::{Mount, Pinned};
use crate::frame::at;
use crate::monitor::Pending;
use crate::{Local, Result, Scope, vm};

/// So many frames go into one chunk, which each switch then copies whole.
const MOST_FRAMES: usize = 24;
/// More are split into chunks of this many, so that the newest has room to grow.
const SPLIT_FRAMES: usize = MOST_FRAMES / 2;

/// A frame's frame pointer and plan.
type Planned = (usize, Plan);

/// Where freezing starts.
#[derive(Clone, Copy)]
struct Top {
    /// The frame that the newest one to be frozen has called.
    callee: usize,
    /// Whether that is an exit frame, from which a monitor is being entered or waited on.
    is_for_monitor: bool,
}

/// A copy of the innermost continuation's frames, which counts only once the thread [leaves](Self::leave) them. It is
/// valid until the next safepoint.
pub(crate) struct Frozen {
    mount: Mount,
    newest: Filled,
    /// Room for a note, if one is needed.
    note: Option<Chunk>,
    takes_owner_id: bool,
}

/// A chunk that is not sealed yet.
#[derive(Clone, Copy)]
struct Filled {
    chunk: Chunk,
    count: u32,
    depth: Depth,
}

impl Filled {
    #[inline]
    fn seal(self) -> Chunk {
        self.chunk.seal(self.count, self.depth);
        self.chunk
    }
}

/// # Safety
/// The frames must be on the stack, and the chunk must have room for their `load`.
#[inline]
unsafe fn fill(chunk: Chunk, load: Load, frames: &[Planned], parent: Option<Chunk>) -> Filled {
    let (mut contents, mut depth) =
        (chunk.contents(load.references), parent.map(Chunk::depth).unwrap_or_default());
    for &(fp, plan) in frames {
        // SAFETY: the caller's promise.
        unsafe { plan.freeze(fp, &mut contents) };
        depth = depth.with_frame(plan.size(), plan.holds_monitors());
    }
    chunk.set_parent(parent);
    Filled { chunk, count: load.references, depth }
}

/// The mount frame that the oldest frame on the stack leads to, unless native code has called that frame.
///
/// # Safety
/// [`Key::of_caller`] must have given `None` for the frame at `oldest`.
#[inline]
unsafe fn mount_above(oldest: usize) -> Result<Mount, Pinned> {
    // SAFETY: the caller's promise.
    let (caller, returns_to): (usize, usize) =
        unsafe { (*at(oldest, CALLER_FRAME), *at(oldest, RETURN_ADDRESS)) };
    let stubs = &vm().stubs;
    if stubs.shared(stubs.layout.entry_return) == returns_to {
        Err(Pinned::Native)
    } else {
        Ok(Mount(caller))
    }
}

impl Frozen {
    /// The callers of the native method whose frame is at `native`.
    #[inline]
    pub(super) fn for_yield(cx: &Scope, native: usize) -> Result<Result<Self, Pinned>> {
        Self::new(cx, Top { callee: native, is_for_monitor: false })
    }

    /// The frames of the current virtual thread, if it can be unmounted in the current runtime call.
    pub fn for_monitor(cx: &Scope) -> Option<Self> {
        let frozen = Self::new(cx, Top { callee: cx.header().exit_frame.get(), is_for_monitor: true });
        frozen.map_err(|out_of_memory| cx.catch(out_of_memory)).ok()?.ok().filter(|it| it.mount.is_virtual())
    }

    #[inline]
    fn new(cx: &Scope, top: Top) -> Result<Result<Self, Pinned>> {
        if cx.header().pins.get() != 0 {
            return Ok(Err(Pinned::CriticalSection));
        }
        let mut outcome = Self::quickly(cx, top);
        loop {
            match outcome {
                Some(outcome) => return Ok(outcome),
                None => outcome = cx.nested(|cx| Self::slowly(cx, top))?,
            }
        }
    }

    /// `None` if it takes more than one chunk, a plan that is not at hand, or a collection.
    #[inline]
    fn quickly(cx: &Scope, top: Top) -> Option<Result<Self, Pinned>> {
        let (stubs, mut room) = (&vm().stubs, [const { MaybeUninit::<Planned>::uninit() }; MOST_FRAMES]);
        let (mut fp, mut count, mut load) = (top.callee, 0, Load::default());
        // SAFETY: these are frames of the current thread.
        while let Some(key) = unsafe { Key::of_caller(stubs, fp) } {
            let plan = Plan::recent(key)?;
            fp += key.size as usize;
            room.get_mut(count)?.write((fp, plan));
            (count, load) = (count + 1, plan.added_to(load));
        }
        // SAFETY: so many have been written, and the walk has ended at `fp`.
        let (frames, mount) = unsafe { (room[..count].assume_init_ref(), mount_above(fp).ok()?) };
        let thawed = mount.newest_chunk();
        let chunk = thawed.filter(|chunk| chunk.suits(load)).or_else(|| Chunk::allocate_quickly(cx, load))?;
        // SAFETY: the chunk is empty, and large enough.
        let newest = unsafe { fill(chunk, load, frames, thawed.and_then(Chunk::parent)) };
        let needs_note = top.is_for_monitor || newest.depth.holds_monitors();
        let note = if needs_note { Some(Chunk::allocate_quickly(cx, Load::NOTE)?) } else { None };
        Some(Self::checked(cx, mount, newest, note))
    }

    /// `None` if a walk has thawed more frames meanwhile. That leaves none to thaw, so it happens once.
    #[cold]
    fn slowly(cx: &Scope, top: Top) -> Result<Option<Result<Self, Pinned>>> {
        let stubs = &vm().stubs;
        let (mut fp, mut keys) = (top.callee, Vec::new());
        // SAFETY: these are frames of the current thread.
        while let Some(key) = unsafe { Key::of_caller(stubs, fp) } {
            keys.push((fp, key));
            fp += key.size as usize;
        }
        // SAFETY: the walk has ended there.
        let mount = match unsafe { mount_above(fp) } {
            Ok(mount) => mount,
            Err(pinned) => return Ok(Some(Err(pinned))),
        };
        let with_plan = |&(callee, key): &(usize, Key)| {
            let is_exit = top.is_for_monitor && callee == top.callee;
            vm().plans.find(cx, key, callee, is_exit).map(|plan| (callee + key.size as usize, plan))
        };
        let frames: Vec<(usize, Local<'_>)> = keys.iter().map(with_plan).collect::<Result<_>>()?;
        // SAFETY: the handle holds a plan.
        let planned = |&(fp, plan): &(usize, Local<'_>)| (fp, unsafe { Plan::at(plan.address()) });
        let mut parts = Vec::new();
        for part in frames.chunks(if frames.len() <= MOST_FRAMES { MOST_FRAMES } else { SPLIT_FRAMES }) {
            let load = part.iter().map(planned).fold(Load::default(), |load, (_, plan)| plan.added_to(load));
            parts.push((Chunk::allocate(cx, load)?, load, part));
        }
        let note = Chunk::allocate(cx, Load::NOTE)?;

        // SAFETY: there is no safepoint from here on, and each chunk was made for its frames.
        unsafe {
            if Key::of_caller(stubs, fp).is_some() {
                return Ok(None);
            }
            let (frozen, mut newest) = (mount.newest_chunk().and_then(Chunk::parent), None);
            for (chunk, load, part) in parts.into_iter().rev() {
                let part: Vec<_> = part.iter().map(planned).collect();
                newest =
                    Some(fill(Chunk::at(chunk.address()), load, &part, newest.map(Filled::seal).or(frozen)));
            }
            let newest = newest.expect("a continuation has a frame");
            Ok(Some(Self::checked(cx, mount, newest, Some(Chunk::at(note.address())))))
        }
    }

    /// Monitors pin where their owner's id cannot go along. A continuation that is no thread needs none, unless it runs
    /// in a virtual thread, whose id is only lent.
    #[inline]
    fn checked(cx: &Scope, mount: Mount, newest: Filled, note: Option<Chunk>) -> Result<Self, Pinned> {
        let holds_monitors = newest.depth.holds_monitors();
        let takes_owner_id = holds_monitors && cx.is_carrying();
        let is_pinned = holds_monitors && vm().host.scheduler().is_none()
            || takes_owner_id && !(mount.is_virtual() && cx.carrier.find_spare());
        if is_pinned { Err(Pinned::Monitor) } else { Ok(Self { mount, newest, note, takes_owner_id }) }
    }

    /// Has the current runtime call end in the mount frame, with no safepoint in between. What is `pending` for a monitor
    /// is taken up when the continuation is run again.
    #[inline]
    pub fn leave(self, cx: &Scope, pending: Option<(Local<'_>, Pending)>) {
        let mut newest = self.newest.seal();
        if let Some(chunk) = self.note.filter(|_| self.takes_owner_id || pending.is_some()) {
            let owner = self.takes_owner_id.then(|| cx.carrier.give_away()).flatten();
            let (object, pending) = pending.unzip();
            chunk.write_note(Note { owner, pending }, crate::handle::address_of(object), newest);
            newest = chunk;
        }
        self.mount.set_newest_chunk(newest);
        let (stubs, transfer) = (&vm().stubs, &cx.header().transfer);
        transfer.pc.set(stubs.shared(stubs.layout.mount_return));
        transfer.fp.set(self.mount.0);
        transfer.sp.set(self.mount.0 - mount::SIZE as usize);
        transfer.image_words.set(0);
    }
}
