//! What the frames of a stopped thread hold, for thread dumps and heap dumps.

use abi::body::Location;
use abi::frame::{baseline, exit};
use abi::object::REFERENCE_SHIFT;
use classfile::flow;

use super::{Frame, FrameKind, JavaFrame, JavaFrames, StackRoots, at};
use crate::jit::Optimized;
use crate::monitor::tracked;
use crate::{Local, Scope, Thread, World};

/// Each of these is about the frame that was given last, which must be one of `thread`.
impl JavaFrames {
    /// The addresses of the objects that the frame keeps alive. Those of inlined methods count as their
    /// outermost caller's.
    pub fn references(&self, _: &World<'_>, thread: &Thread) -> Vec<usize> {
        let is_inlined = |frame: &Frame| matches!(frame.kind(), FrameKind::Optimized(body) if body.tables.frames[self.last.1 as usize].caller.is_some());
        let mut found = Vec::new();
        if let Some(frame) = self.last.0.filter(|frame| !is_inlined(frame)) {
            // SAFETY: the slot holds a full address until the roots are dropped.
            StackRoots::default().visit_frame(thread, &frame, &mut |slot| found.push(unsafe { *slot }));
        }
        found.retain(|&address| address != 0);
        found
    }

    /// The objects that the frame has locked or is about to lock, newest first. One whose allocation was
    /// optimized away is left out.
    pub fn monitors<'s>(&self, world: &World<'s>, thread: &Thread, position: JavaFrame) -> Vec<Local<'s>> {
        let (cx, JavaFrame { method, bytecode_index }) = (world.scope(), position);
        let Some(frame) = self.last.0 else { return Vec::new() };
        let Some(code) = method.code() else {
            let locked = || match method.flags().is_static() {
                true => Some(method.class().mirror(cx)),
                // SAFETY: a native method's receiver is a root.
                false => unsafe { cx.adopt(*at(frame.fp, baseline::slot(0))) },
            };
            return method.flags().is_synchronized().then(locked).flatten().into_iter().collect();
        };
        if method.tracks_locks() {
            return tracked::held(cx, &frame);
        }
        let open = if code.has_monitors() { flow::open_monitors(code, bytecode_index) } else { Vec::new() };
        let held = |in_slot: &dyn Fn(u32) -> Option<Local<'s>>, own: Option<Local<'s>>| {
            open.iter().rev().filter_map(|slots| slots.iter().copied().find_map(in_slot)).chain(own).collect()
        };
        if let FrameKind::Optimized(body) = frame.kind() {
            let state = &body.tables.frames[self.last.1 as usize];
            let object = |location| optimized_reference(cx, &frame, body, location);
            return held(
                &|slot| object(*body.tables.span(state.slots).get(slot as usize)?),
                object(state.locked),
            );
        }
        // Collections keep only the live slots current.
        let mut live = Vec::new();
        if method.flags().is_synchronized() || !open.is_empty() {
            StackRoots::default().visit_frame(thread, &frame, &mut |slot| live.push(slot));
        }
        let object = |offset| {
            let slot = at::<usize>(frame.fp, offset);
            // SAFETY: the slot is a root.
            live.contains(&slot).then(|| unsafe { cx.adopt(*slot) })?
        };
        held(&|slot| object(baseline::slot(slot)), object(baseline::LOCKED))
    }
}

fn optimized_reference<'s>(
    cx: &'s Scope,
    frame: &Frame,
    body: &Optimized,
    location: Location,
) -> Option<Local<'s>> {
    let register =
        |number| frame.is_in_runtime.then(|| at::<usize>(frame.callee, exit::general_register(number)));
    let (slot, is_compressed) = match location {
        Location::Register(abi::Kind::Reference, number) => (register(number)?, false),
        Location::CompressedRegister(number) => (register(number)?, true),
        Location::Frame(abi::Kind::Reference, offset) => (at(frame.fp, offset), false),
        Location::CompressedFrame(offset) => (at(frame.fp, offset), true),
        Location::Object(id) => return body.object(cx, id),
        _ => return None,
    };
    // SAFETY: the references of a frame state are roots.
    unsafe { cx.adopt(if is_compressed { (*slot as u32 as usize) << REFERENCE_SHIFT } else { *slot }) }
}
