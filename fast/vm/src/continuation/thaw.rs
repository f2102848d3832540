//! Moving frames from chunks back to a stack. Nothing here reaches a safepoint.

use std::sync::OnceLock;

use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, STACK_ARGUMENTS, exit, mount as layout};
use abi::thread::{STACK_SLACK, ThreadHeader};

use super::chunk::Chunk;
use super::plan::Plan;
use super::{CONTINUATION, Mount};
use crate::frame::{Frames, JavaFrames, at};
use crate::{KnownClass, Local, Scope, Thread, Vm, monitor, vm};

static CONTINUATION_CLASS: KnownClass = KnownClass::new(CONTINUATION);

/// Frames may reach so far past the stack's limit, since they fitted on a carrier that had other frames under them.
const TOLERANCE: usize = 2 * STACK_SLACK as usize;

/// `LeafCall::Mount`
pub(crate) extern "C" fn mount(header: &ThreadHeader, frame: usize) -> usize {
    let (thread, mount) = (Thread::of(header), Mount(frame));
    let result = match mount.newest_chunk() {
        None => starting_method(),
        Some(chunk) => match mount.base().checked_sub(chunk.depth().bytes() + exit::SIZE as usize) {
            Some(lowest) if thread.stack_allows(lowest + TOLERANCE) => lowest,
            _ => return 0,
        },
    };
    if mount.is_virtual() {
        header.lock_word.set(thread.carrier.lend());
    }
    header.pins.set(0);
    result
}

#[inline]
fn starting_method() -> usize {
    static ENTER: OnceLock<u32> = OnceLock::new();
    *ENTER.get_or_init(|| {
        let enter = CONTINUATION_CLASS
            .loaded()
            .and_then(|class| class.find_method(b"enter", format!("(L{CONTINUATION};Z)V").as_bytes()));
        enter.unwrap_or_else(|| Vm::abort("This JDK lacks Continuation.enter")).address()
    }) as usize
}

/// `LeafCall::Thaw`
pub(crate) extern "C" fn thaw(header: &ThreadHeader, frame: usize) -> usize {
    let (carrier, mount) = (&Thread::of(header).carrier, Mount(frame));
    let (note, chunk) = mount.newest_chunk().expect("the continuation has yielded").split_note();
    header.result.set(0);
    if let Some((note, object)) = note {
        note.owner.into_iter().for_each(|id| header.lock_word.set(carrier.adopt(id)));
        if note.pending.is_some() {
            carrier.pending.set(note.pending);
            header.arguments[0].set(object as u64);
            header.result.set((monitor::resume as *const ()).expose_provenance() as u64);
        }
    }
    // SAFETY: the stub has made room for all frames.
    unsafe { take(mount, chunk) }
}

/// `LeafCall::ThawCallers`. The thread whose frame it is must be the current one, or stopped.
///
/// # Safety
/// The frame at `callee` must return to the thawing barrier.
pub(crate) unsafe extern "C" fn thaw_callers(callee: usize) {
    // SAFETY: such a frame leads to its mount frame, and the room for its callers lies in between.
    unsafe {
        let mount = Mount(*at(callee, CALLER_FRAME));
        let newest =
            take(mount, mount.newest_chunk().and_then(Chunk::parent).expect("frames are left frozen"));
        debug_assert_eq!(newest, callee);
    }
}

/// [`copy`], after which the frames are the stack's alone.
#[inline]
unsafe fn take(mount: Mount, chunk: Chunk) -> usize {
    // SAFETY: the caller's promise.
    let callee = unsafe { copy(mount, chunk) };
    chunk.empty();
    mount.set_newest_chunk(chunk);
    callee
}

/// Builds a chunk's frames in their places, and gives the frame pointer of what the newest has called.
///
/// # Safety
/// Those places under the mount frame must be free.
#[inline]
unsafe fn copy(mount: Mount, chunk: Chunk) -> usize {
    let (stubs, newest) = (&vm().stubs, mount.base() - chunk.depth().bytes());
    let (mut contents, mut fp) = (chunk.contents(chunk.count()), newest);
    // SAFETY: the caller's promise, and the chunk has whole frames.
    unsafe {
        let end = contents.0.add(chunk.count() as usize);
        while contents.0 != end {
            fp = Plan::thaw(stubs, fp, &mut contents);
        }
        let returns_to = chunk.parent().map_or(stubs.layout.mount_return, |_| stubs.layout.thawing_barrier);
        *at(fp, CALLER_FRAME) = mount.0;
        *at(fp, RETURN_ADDRESS) = stubs.shared(returns_to);
    }
    newest
}

/// Shows `body`, which must reach no safepoint, a copy of a continuation's frames, and the object whose monitor they are
/// entering or waiting on. `None` if it has not yielded. Nothing may run the continuation meanwhile.
pub fn with_frozen_frames<'s, T>(
    cx: &'s Scope,
    continuation: Local<'_>,
    body: impl FnOnce(JavaFrames, Option<Local<'s>>) -> T,
) -> Option<T> {
    assert!(CONTINUATION_CLASS.is_supertype_of(continuation.class()));
    // SAFETY: the object is a continuation.
    let newest = unsafe { Chunk::newest_of(continuation.address()) }.filter(|chunk| chunk.count() != 0)?;
    let (note, newest) = newest.split_note();
    let awaited = note.filter(|(note, _)| note.pending.is_some()).map(|(_, object)| cx.hold(object));
    let size = (exit::SIZE + STACK_ARGUMENTS + layout::SIZE) as usize + newest.depth().bytes();
    let mut stack = vec![0u128; size / size_of::<u128>()];
    let mount = Mount(stack.as_mut_ptr_range().end.expose_provenance());
    // SAFETY: the buffer has room for all frames, and for the slots of a mount frame at which the walk ends.
    let callee = unsafe {
        *at(mount.0, layout::IS_VIRTUAL) = 1u32;
        let callee = copy(mount, newest);
        std::iter::successors(newest.parent(), |chunk| chunk.parent())
            .for_each(|older| _ = copy(mount, older));
        callee
    };
    Some(body(JavaFrames::new(Frames::calling(callee, awaited.is_some())).without_carrier(), awaited))
}
