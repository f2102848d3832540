//! The references in frames.

use abi::Kind;
use abi::body::Location;
use abi::frame::{exit, mount};
use abi::object::REFERENCE_SHIFT;

use super::{Frame, FrameKind, Frames, at};
use crate::{Thread, World};

/// Presents all stacks to one collection as slots with full addresses. Dropping it undoes that.
#[derive(Default)]
pub(crate) struct StackRoots {
    widened: Vec<*mut usize>,
    /// What frames keep alive for their code: the mirrors of its classes, and its constants.
    kept: Vec<usize>,
}

impl StackRoots {
    /// Call it once.
    pub(crate) fn visit(&mut self, world: &World<'_>, visit: &mut dyn FnMut(*mut usize)) {
        for thread in world.threads() {
            for frame in Frames::of_stopped(world, thread) {
                self.visit_frame(thread, &frame, visit);
                let method = match frame.kind() {
                    FrameKind::Entry | FrameKind::Mount => continue,
                    FrameKind::Interpreted | FrameKind::Cold(_) => frame.baseline_position().0,
                    FrameKind::Optimized(optimized) => {
                        optimized.found_running(world.scope(), &mut self.kept);
                        continue;
                    }
                };
                if !method.class().is_permanent() {
                    self.kept.push(world.scope().nested(|cx| method.class().mirror(cx).address()));
                }
            }
        }
        self.kept.iter_mut().for_each(|object| visit(object));
    }

    pub(super) fn visit_frame(&mut self, thread: &Thread, frame: &Frame, visit: &mut dyn FnMut(*mut usize)) {
        match frame.kind() {
            FrameKind::Entry => {}
            FrameKind::Mount => visit(at(frame.fp, mount::CONTINUATION)),
            FrameKind::Interpreted | FrameKind::Cold(_) => frame.live_slots(thread, |offset, kind| {
                if kind == Kind::Reference {
                    visit(at(frame.fp, offset));
                }
            }),
            FrameKind::Optimized(optimized) => {
                let references = optimized.tables.span(frame.site(optimized).references);
                references.iter().for_each(|&location| visit(self.slot(frame, location)));
            }
        }
    }

    fn slot(&mut self, frame: &Frame, location: Location) -> *mut usize {
        let register = |number| {
            assert!(frame.is_in_runtime, "no register survives a Java call");
            at::<usize>(frame.callee, exit::general_register(number))
        };
        let compressed = match location {
            Location::Register(_, number) => return register(number),
            Location::Frame(_, offset) => return at(frame.fp, offset),
            Location::CompressedRegister(number) => register(number),
            Location::CompressedFrame(offset) => at(frame.fp, offset),
            other => unreachable!("{other:?} is no place"),
        };
        // SAFETY: the stack map gives the reference all 8 bytes, and its thread is stopped.
        unsafe { *compressed = (*compressed as u32 as usize) << REFERENCE_SHIFT };
        self.widened.push(compressed);
        compressed
    }
}

impl Drop for StackRoots {
    fn drop(&mut self) {
        // SAFETY: the world is still stopped.
        self.widened.iter().for_each(|&slot| unsafe { *slot >>= REFERENCE_SHIFT });
    }
}
