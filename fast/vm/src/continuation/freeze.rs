//! Moving a continuation's frames from the stack into chunks.

use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, mount};
use smallvec::SmallVec;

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

/// The frames of each chunk, from the oldest chunk.
#[inline]
fn parts<T>(frames: &[T]) -> impl Iterator<Item = &[T]> {
    frames.chunks(if frames.len() <= MOST_FRAMES { MOST_FRAMES } else { SPLIT_FRAMES }).rev()
}

#[inline]
fn load_of(plans: impl Iterator<Item = Plan>) -> Load {
    plans.fold(Load::default(), |load, plan| plan.added_to(load))
}

/// Copies the frames into chunks, on top of those that are still frozen. `None` if `chunk_for` gives that.
///
/// # Safety
/// The frames must be on the stack, and each chunk must be empty and have room for its load.
#[inline(always)]
unsafe fn fill(
    mount: Mount,
    frames: &[Planned],
    mut chunk_for: impl FnMut(Load) -> Option<Chunk>,
) -> Option<Filled> {
    let mut newest: Option<Filled> = None;
    for part in parts(frames) {
        let load = load_of(part.iter().map(|frame| frame.1));
        let chunk = chunk_for(load)?;
        let parent = newest.map(Filled::seal).or_else(|| mount.newest_chunk()?.parent());
        let (mut contents, mut depth) =
            (chunk.contents(load.references), parent.map(Chunk::depth).unwrap_or_default());
        for &(fp, plan) in part {
            // SAFETY: the caller's promise.
            unsafe { plan.freeze(fp, &mut contents) };
            depth = depth.with_frame(plan.size(), plan.holds_monitors());
        }
        chunk.set_parent(parent);
        newest = Some(Filled { chunk, count: load.references, depth });
    }
    newest
}

/// Shows `visit` the frame pointer and the key of each frame of the innermost continuation that is on the stack, from the
/// caller of `callee`. Gives the last frame pointer, or `None` as soon as `visit` does.
#[inline(always)]
fn walk(callee: usize, mut visit: impl FnMut(usize, Key) -> Option<()>) -> Option<usize> {
    let (stubs, mut fp) = (&vm().stubs, callee);
    // SAFETY: these are frames of the current thread.
    while let Some(key) = unsafe { Key::of_caller(stubs, fp) } {
        fp += key.size as usize;
        visit(fp, key)?;
    }
    Some(fp)
}

/// The mount frame that the last frame of a [`walk`] leads to, unless native code has called that frame.
#[inline]
fn mount_above(oldest: usize) -> Option<Mount> {
    // SAFETY: this is a frame of the current thread.
    let (caller, returns_to): (usize, usize) =
        unsafe { (*at(oldest, CALLER_FRAME), *at(oldest, RETURN_ADDRESS)) };
    let stubs = &vm().stubs;
    (returns_to != stubs.shared(stubs.layout.entry_return)).then_some(Mount(caller))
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

    /// `None` if it takes a plan that is not at hand, or a collection.
    #[inline]
    fn quickly(cx: &Scope, top: Top) -> Option<Result<Self, Pinned>> {
        let mut frames = SmallVec::<[Planned; 4 * MOST_FRAMES]>::new();
        let mount =
            mount_above(walk(top.callee, |fp, key| Plan::recent(key).map(|plan| frames.push((fp, plan))))?)?;
        // The chunk that was thawed last must stay unsealed and keep its parent, in case the thread does not leave.
        let thawed = mount.newest_chunk().filter(|_| frames.len() <= MOST_FRAMES);
        let chunk_for =
            |load| thawed.filter(|chunk| chunk.suits(load)).or_else(|| Chunk::allocate_quickly(cx, load));
        // SAFETY: the chunks are empty, and large enough.
        let newest = unsafe { fill(mount, &frames, chunk_for) }?;
        let needs_note = top.is_for_monitor || newest.depth.holds_monitors();
        let note = if needs_note { Some(Chunk::allocate_quickly(cx, Load::NOTE)?) } else { None };
        Some(Self::checked(cx, mount, newest, note))
    }

    /// `None` if a walk has thawed more frames meanwhile. That leaves none to thaw, so it happens once.
    #[cold]
    fn slowly(cx: &Scope, top: Top) -> Result<Option<Result<Self, Pinned>>> {
        let mut keys = Vec::new();
        let oldest = walk(top.callee, |fp, key| {
            keys.push((fp, key));
            Some(())
        });
        let Some(mount) = oldest.and_then(mount_above) else { return Ok(Some(Err(Pinned::Native))) };
        let find_plan = |&(fp, key): &(usize, Key)| {
            let callee = fp - key.size as usize;
            vm().plans.find(cx, key, callee, top.is_for_monitor && callee == top.callee)
        };
        let plans: Vec<_> = keys.iter().map(find_plan).collect::<Result<_>>()?;
        // SAFETY: the handle holds a plan.
        let plan_in = |plan: &Local<'_>| unsafe { Plan::at(plan.address()) };
        let allocate = |part: &[Local<'_>]| Chunk::allocate(cx, load_of(part.iter().map(plan_in)));
        let chunks: Vec<_> =
            parts(&plans).map(allocate).chain([Chunk::allocate(cx, Load::NOTE)]).collect::<Result<_>>()?;

        // There is no safepoint from here on.
        if walk(top.callee, |_, _| Some(())) != oldest {
            return Ok(None);
        }
        let frames: Vec<_> = keys.iter().map(|&(fp, _)| fp).zip(plans.iter().map(plan_in)).collect();
        // SAFETY: the handles hold new chunks: one for each part of these frames, then one for a note.
        let mut chunks = chunks.iter().map(|chunk| unsafe { Chunk::at(chunk.address()) });
        // SAFETY: as above.
        let newest = unsafe { fill(mount, &frames, |_| chunks.next()) }.expect("a continuation has a frame");
        Ok(Some(Self::checked(cx, mount, newest, chunks.next())))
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
