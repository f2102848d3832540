//! Finding where an exception goes.

use abi::body::OnException;
use abi::frame::baseline;

use super::{Frame, FrameKind, Frames, at};
use crate::continuation::Mount;
use crate::monitor::tracked;
use crate::resolve::Resolver;
use crate::{MethodRef, Scope, jit, vm};

/// Where in the frame that called the runtime an exception arose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Instruction,
    /// Before the method began, so its handlers do not apply and it has locked nothing.
    Prologue,
    /// In the frame at this frame pointer, which is to be left without a look at its handlers.
    Above(usize),
}

/// Makes the current runtime call end at the pending exception's handler, or else in the entry stub.
pub(crate) fn unwind(cx: &Scope, origin: Origin) {
    let left = match origin {
        Origin::Instruction => 0,
        Origin::Prologue => Frames::newest(cx).fp,
        Origin::Above(fp) => fp,
    };
    for frame in Frames::of(cx).skip_while(|frame| frame.fp <= left) {
        let target = match frame.kind() {
            FrameKind::Entry => {
                return frame.resume_at(cx, vm().stubs.shared(vm().stubs.layout.entry_uncaught));
            }
            FrameKind::Mount => {
                Mount::of(&frame).leave(cx);
                continue;
            }
            FrameKind::Optimized(optimized) => match frame.site(optimized).on_exception {
                OnException::Propagate => continue,
                OnException::Land(offset) if !frame.is_doomed => frame.body.address_at(offset),
                OnException::Land(_) | OnException::Deoptimize => {
                    return jit::deoptimize_to_throw(cx, &frame);
                }
            },
            FrameKind::Interpreted | FrameKind::Cold(_) => {
                match cx.nested(|cx| catch_in_baseline(cx, &frame)) {
                    Some(target) => target,
                    None => continue,
                }
            }
        };
        cx.header().result.set(cx.pending_exception.take() as u64);
        return frame.resume_at(cx, target);
    }
    unreachable!("Java code runs under an entry frame")
}

/// The address to go on at, or `None` once the frame has given up its lock.
fn catch_in_baseline(cx: &Scope, frame: &Frame) -> Option<usize> {
    let (method, bytecode_index) = frame.baseline_position();
    if !method.runs_bytecode() {
        return None;
    }
    jit::exception_passed(method, bytecode_index);
    let Some(handler) = find_handler(cx, method, bytecode_index) else {
        if method.flags().is_synchronized() || method.tracks_locks() {
            tracked::release(cx, frame);
        }
        return None;
    };
    if let FrameKind::Cold(cold) = frame.kind() {
        let handlers = &cold.tables.handlers;
        let index =
            handlers.binary_search_by_key(&handler, |entry| entry.0).expect("cold code has every handler");
        return Some(frame.body.address_at(handlers[index].1));
    }
    // SAFETY: this is the interpreter's frame.
    unsafe { *at(frame.fp, baseline::BYTECODE_INDEX) = handler };
    Some(vm().stubs.shared(vm().stubs.layout.handler))
}

/// If a catch type cannot be resolved, that error takes the pending exception's place.
fn find_handler(cx: &Scope, method: MethodRef, bytecode_index: u32) -> Option<u32> {
    let mut covering = method.code()?.handlers().filter(|handler| handler.covers(bytecode_index));
    let catches = |index: u16| {
        let exception = cx.hold(cx.pending_exception.take());
        Resolver::loading(cx).class_at(method.edition(), index).is_ok_and(|class| {
            cx.pending_exception.set(exception.address());
            exception.is_instance_of(class)
        })
    };
    covering.find(|handler| handler.catch_type.is_none_or(catches)).map(|handler| handler.handler)
}
