//! Walking a thread's stack. Its layout is in [`abi::frame`].

mod contents;
mod inspect;
mod java;
mod maps;
mod roots;
mod scoped;
mod search;
mod unwind;

use abi::body::Site;
use abi::frame::{CALLER_FRAME, RETURN_ADDRESS, baseline, entry, optimized};
pub use java::{JavaFrame, JavaFrames};
pub(crate) use maps::ReferenceMaps;
pub(crate) use roots::StackRoots;
pub(crate) use unwind::{Origin, unwind};

use crate::code::{Body, Content};
use crate::{Method, MethodRef, Scope, Thread, World, continuation, jit, vm};

/// A place on a stack.
#[inline]
pub fn at<T>(fp: usize, offset: i32) -> *mut T {
    fp.wrapping_add_signed(offset as isize) as *mut T
}

/// One machine frame, which is waiting for a call to return. It is valid while that lasts.
#[derive(Clone, Copy)]
pub struct Frame {
    pub fp: usize,
    /// Where its call returns to, or was to before lazy deoptimization.
    pub pc: usize,
    /// The frame pointer of what it has called, whose `RETURN_ADDRESS` leads here.
    pub callee: usize,
    /// Whether `callee` is an exit frame, which then has this frame's registers.
    pub is_in_runtime: bool,
    /// Whether the return address has been replaced with that of `LazyDeoptimize`.
    pub is_doomed: bool,
    pub body: &'static Body,
}

#[derive(Clone, Copy)]
pub enum FrameKind {
    /// The stub through which the VM called Java.
    Entry,
    /// The stub that runs a continuation.
    Mount,
    /// The interpreter's, or a native method's.
    Interpreted,
    Cold(&'static jit::Cold),
    Optimized(&'static jit::Optimized),
}

impl Frame {
    /// # Safety
    /// `callee` must be the frame pointer of a frame that generated code has called.
    #[inline]
    unsafe fn calling(callee: usize, is_in_runtime: bool) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            if *at::<usize>(callee, RETURN_ADDRESS) == vm().stubs.thawing_barrier() {
                continuation::thaw_callers(callee);
            }
            let (fp, returns_to) = (*at(callee, CALLER_FRAME), *at::<usize>(callee, RETURN_ADDRESS));
            let is_doomed = returns_to == vm().stubs.lazy_deoptimize();
            let pc = if is_doomed { *at(fp, optimized::ORIGINAL_PC) } else { returns_to };
            Self { fp, pc, callee, is_in_runtime, is_doomed, body: Body::at(pc) }
        }
    }

    #[inline]
    pub fn kind(&self) -> FrameKind {
        match &self.body.content {
            Content::Shared => match (vm().stubs.shared_offset(self.pc), &vm().stubs.layout) {
                (Some(offset), layout) if offset == layout.entry_return => FrameKind::Entry,
                (Some(offset), layout) if offset == layout.mount_return => FrameKind::Mount,
                _ => FrameKind::Interpreted,
            },
            Content::Cold(cold) => FrameKind::Cold(cold),
            Content::Optimized(optimized) => FrameKind::Optimized(optimized),
        }
    }

    /// The method and bytecode index of a baseline frame. A native method's index is 0.
    #[inline]
    pub fn baseline_position(&self) -> (MethodRef, u32) {
        if let Content::Cold(cold) = &self.body.content {
            let (positions, offset) = (&cold.tables.positions, self.body.offset_of(self.pc));
            let position = search::last_reached(self.pc, positions, |&(start, _)| start < offset);
            return (cold.method, position.map_or(0, |position| position.1));
        }
        // SAFETY: a baseline frame has its method, which it keeps alive, and the interpreter's its index.
        unsafe {
            let method = Method::from_address(*at(self.fp, baseline::METHOD));
            (method, if method.runs_bytecode() { *at(self.fp, baseline::BYTECODE_INDEX) } else { 0 })
        }
    }

    /// The call that an optimized frame is making.
    #[inline]
    pub fn site(&self, optimized: &'static jit::Optimized) -> &'static Site {
        let offset = self.body.offset_of(self.pc);
        search::last_reached(self.pc, &optimized.tables.sites, |site| site.return_offset <= offset)
            .filter(|site| site.return_offset == offset)
            .unwrap_or_else(|| panic!("{:?} has no site at {offset:#x}", optimized.methods[0]))
    }

    /// Has an optimized frame go on in the interpreter when its call returns. Any other is left as it is.
    pub fn doom(&self, _: &World<'_>) {
        if !self.is_doomed && matches!(self.kind(), FrameKind::Optimized(_)) {
            // SAFETY: the frame's thread is stopped, and an optimized frame reserves this slot.
            unsafe {
                *at(self.fp, optimized::ORIGINAL_PC) = self.pc;
                *at(self.callee, RETURN_ADDRESS) = vm().stubs.lazy_deoptimize();
            }
        }
    }

    /// Has the current runtime call go on at `pc` in this frame, dropping all newer ones.
    pub fn resume_at(&self, cx: &Scope, pc: usize) {
        let transfer = &cx.header().transfer;
        transfer.pc.set(pc);
        transfer.fp.set(self.fp);
        transfer.sp.set(self.callee);
        transfer.image_words.set(0);
    }
}

/// A thread's machine frames, newest first, without those of Rust and C code. The walk thaws those that a running
/// continuation has left frozen.
#[derive(Clone)]
pub struct Frames {
    /// The frame pointer of the next frame's callee, or 0.
    callee: usize,
    is_exit: bool,
}

impl Frames {
    #[inline]
    pub fn of(cx: &Scope) -> Self {
        Self::calling(cx.header().exit_frame.get(), true)
    }

    /// Valid while the world is stopped.
    pub fn of_stopped(_: &World<'_>, thread: &Thread) -> Self {
        Self::calling(thread.header().exit_frame.get(), true)
    }

    /// The callers of the frame at `fp`.
    #[inline]
    pub(crate) fn above(fp: usize) -> Self {
        Self::calling(fp, false)
    }

    /// The same for what may be an exit frame.
    #[inline]
    pub(crate) fn calling(callee: usize, is_exit: bool) -> Self {
        Self { callee, is_exit }
    }

    /// The frame that made the current runtime call.
    pub fn newest(cx: &Scope) -> Frame {
        Self::of(cx).next().expect("generated code has called the runtime")
    }
}

impl Iterator for Frames {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        // SAFETY: the thread is in the VM, so these frames stand still.
        let frame = (self.callee != 0).then(|| unsafe { Frame::calling(self.callee, self.is_exit) })?;
        self.is_exit = matches!(frame.kind(), FrameKind::Entry);
        // SAFETY: an entry frame has this slot.
        self.callee = if self.is_exit { unsafe { *at(frame.fp, entry::PREVIOUS_EXIT) } } else { frame.fp };
        Some(frame)
    }
}
