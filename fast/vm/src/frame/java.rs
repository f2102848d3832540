//! The stack as a Java program sees it, with inlined methods as frames of their own.

use abi::body::Location;
use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, baseline};

use super::{Frame, FrameKind, Frames, at};
use crate::continuation::Mount;
use crate::{Local, MethodRef, Scope, Thread, World, jit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JavaFrame {
    pub method: MethodRef,
    /// In [`Method::code`](crate::Method::code); 0 for a native method.
    pub bytecode_index: u32,
}

/// Newest first. Hidden methods are included. It stays valid across safepoints and calls of Java.
#[derive(Clone)]
pub struct JavaFrames {
    frames: Frames,
    /// The next of the frame states of the machine frame that is being read.
    inlined_into: Option<(&'static jit::Optimized, u32)>,
    /// Of the Java frame that was given last: its machine frame and, if that is optimized, its frame state.
    pub(super) last: (Option<Frame>, u32),
    end: End,
}

/// The mount frame at which a walk ends early.
#[derive(Clone, Copy)]
enum End {
    Never,
    VirtualThread,
    At(Mount),
}

impl JavaFrames {
    /// Those of the current Java thread, so not those of a virtual thread's carrier.
    #[inline]
    pub fn of(cx: &Scope) -> Self {
        Self::new(Frames::of(cx)).without_carrier()
    }

    /// Those of the current thread, up to the start of the innermost continuation that `is_last`.
    pub fn within(cx: &Scope, is_last: impl Fn(Local<'_>) -> bool) -> Self {
        Self { end: Mount::innermost(cx, is_last).map_or(End::Never, End::At), ..Self::of(cx) }
    }

    /// All on the thread's stack: any virtual thread's, then its own. Valid while the world is stopped.
    pub fn of_stopped(world: &World<'_>, thread: &Thread) -> Self {
        Self::new(Frames::of_stopped(world, thread))
    }

    /// Leaves out the frames below a virtual thread's.
    #[inline]
    pub fn without_carrier(self) -> Self {
        Self { end: End::VirtualThread, ..self }
    }

    /// Those of a stopped thread's own `java.lang.Thread`.
    pub fn of_platform(world: &World<'_>, thread: &Thread) -> Self {
        let all = Frames::of_stopped(world, thread);
        let mount = thread.is_carrying().then(|| Mount::all(all.clone()).find(|mount| mount.is_virtual()));
        Self::new(mount.flatten().map_or(all, Mount::callers))
    }

    #[inline]
    pub(crate) fn new(frames: Frames) -> Self {
        Self { frames, inlined_into: None, last: (None, 0), end: End::Never }
    }

    /// Whether the next Java frame is in the same machine frame as the last.
    #[inline]
    pub fn is_in_inlined_code(&self) -> bool {
        self.inlined_into.is_some()
    }

    /// The return address of the next machine frame.
    #[inline]
    pub fn next_return_address(&self) -> Option<usize> {
        // SAFETY: the frames stand still.
        (self.frames.callee != 0).then(|| unsafe { *at(self.frames.callee, RETURN_ADDRESS) })
    }

    /// The return address of the last machine frame, if that alone tells its Java frames.
    pub fn last_compiled_address(&self) -> Option<usize> {
        let is_compiled =
            |frame: &Frame| matches!(frame.kind(), FrameKind::Cold(_) | FrameKind::Optimized(_));
        self.last.0.filter(|frame| !frame.is_doomed && is_compiled(frame)).map(|frame| frame.pc)
    }

    /// Passes over the next machine frame.
    ///
    /// # Safety
    /// There must be one, and it must be compiled.
    #[inline]
    pub unsafe fn skip_compiled(&mut self) {
        // SAFETY: the caller's promise.
        self.frames = Frames::above(unsafe { *at(self.frames.callee, CALLER_FRAME) });
    }

    /// A local of the frame that was given last, which must be waiting for a Java call. The local must hold a
    /// reference that the method will pass to a native method, so that no compiler can do without the object.
    pub fn reference_local<'s>(&self, cx: &'s Scope, index: u32) -> Option<Local<'s>> {
        let (frame, state) = (self.last.0?, self.last.1);
        // SAFETY: the collector keeps a live reference current, wherever the frame has it.
        unsafe {
            let FrameKind::Optimized(optimized) = frame.kind() else {
                return cx.adopt(*at(frame.fp, baseline::slot(index)));
            };
            let slots = optimized.tables.span(optimized.tables.frames[state as usize].slots);
            match slots[index as usize] {
                Location::Frame(_, offset) => cx.adopt(*at(frame.fp, offset)),
                Location::CompressedFrame(offset) => {
                    cx.adopt((*at::<u32>(frame.fp, offset) as usize) << abi::object::REFERENCE_SHIFT)
                }
                Location::Object(id) => optimized.object(cx, id),
                _ => None,
            }
        }
    }
}

impl Iterator for JavaFrames {
    type Item = JavaFrame;

    #[inline]
    fn next(&mut self) -> Option<JavaFrame> {
        loop {
            if let Some((optimized, index)) = self.inlined_into {
                let state = &optimized.tables.frames[index as usize];
                self.inlined_into = state.caller.map(|caller| (optimized, caller));
                self.last.1 = index;
                let method = optimized.methods[state.method.0 as usize];
                return Some(JavaFrame { method, bytecode_index: state.bytecode_index });
            }
            let frame = self.frames.next()?;
            self.last.0 = Some(frame);
            match frame.kind() {
                FrameKind::Entry => {}
                FrameKind::Mount => match self.end {
                    End::VirtualThread if Mount::of(&frame).is_virtual() => self.frames.callee = 0,
                    End::At(last) if Mount::of(&frame) == last => self.frames.callee = 0,
                    _ => {}
                },
                FrameKind::Optimized(optimized) => {
                    self.inlined_into = Some((optimized, frame.site(optimized).frame))
                }
                FrameKind::Interpreted | FrameKind::Cold(_) => {
                    let (method, bytecode_index) = frame.baseline_position();
                    return Some(JavaFrame { method, bytecode_index });
                }
            }
        }
    }
}
