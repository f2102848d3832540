//! The stack as a Java program sees it, with inlined methods as frames of their own.

use super::{FrameKind, Frames};
use crate::{MethodRef, Scope, Thread, World, jit};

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
}

impl JavaFrames {
    #[inline]
    pub fn of(cx: &Scope) -> Self {
        Self::new(Frames::of(cx))
    }

    /// Valid while the world is stopped.
    pub fn of_stopped(world: &World<'_>, thread: &Thread) -> Self {
        Self::new(Frames::of_stopped(world, thread))
    }

    #[inline]
    pub(crate) fn new(frames: Frames) -> Self {
        Self { frames, inlined_into: None }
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
                let method = optimized.methods[state.method.0 as usize];
                return Some(JavaFrame { method, bytecode_index: state.bytecode_index });
            }
            let frame = self.frames.next()?;
            match frame.kind() {
                FrameKind::Entry => {}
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
