//! `StackWalker`. A walk reads only as many frames as are asked for.

use std::cell::RefCell;

use vm::frame::{JavaFrame, JavaFrames};
use vm::object::Array;
use vm::{KnownClass, KnownMethod, Local, Result, Scope, error};

use super::{Role, frame_info};
use crate::builtin::{Function, natives, nothing};
use crate::export::{Unused, bound_by_the_vm, non_null};
use crate::release::{Release, release};
use crate::virtual_threads;

pub const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

static WALKER_CLASS: KnownClass = KnownClass::new(WALKER);
static CONSUME: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");

thread_local! {
    /// What is left of each walk that is under way. A walk's anchor is its place here, from 1.
    static WALKS: RefCell<Vec<Box<dyn Iterator<Item = JavaFrame>>>> = const { RefCell::new(Vec::new()) };
}

bound_by_the_vm!(JVM_CallStackWalk JVM_MoreStackWalk JVM_SetStackWalkContinuation);

/// JDK 21 adds a continuation and its scope. JDK 25 gives the buffer's size and takes the number of frames, where
/// the others give that number and take the index after the last.
pub fn find(name: &[u8]) -> Option<Function> {
    match release() {
        // A walk has the frames of all its continuations from the start.
        _ if name == b"setContinuation" => natives! { name; b"setContinuation" => nothing, },
        Release::Jdk17 => natives! { name;
            b"callStackWalk" => |cx, walker, mode, skipped, count, start, buffer| {
                walk(cx, walker, skipped, JavaFrames::of(cx), Batch { mode, count, start, buffer })
            },
            b"fetchStackFrames" => fetch_counted,
        },
        Release::Jdk21 => natives! { name;
            b"callStackWalk" => |cx, walker, mode, skipped, scope, continuation, count, start, buffer| {
                walk(cx, walker, skipped, frames_of(cx, scope, continuation), Batch { mode, count, start, buffer })
            },
            b"fetchStackFrames" => fetch_counted,
        },
        Release::Jdk25 => natives! { name;
            b"callStackWalk" => |cx, walker, mode, skipped, scope, continuation, size, start, buffer| {
                walk(cx, walker, skipped, frames_of(cx, scope, continuation), Batch::up_to(mode, size, start, buffer))
            },
            b"fetchStackFrames" => |cx, _: Unused, mode, anchor, _last_count: i32, size, start, buffer| {
                Batch::up_to(mode, size, start, buffer).fill(cx, anchor)
            },
        },
    }
}

/// A request for up to `count` frames in the buffer from `start`.
#[derive(Clone, Copy)]
struct Batch<'s> {
    mode: i64,
    count: i32,
    start: i32,
    buffer: Array<'s>,
}

impl<'s> Batch<'s> {
    fn up_to(mode: i32, end: i32, start: i32, buffer: Array<'s>) -> Self {
        Self { mode: mode.into(), count: end - start, start, buffer }
    }

    /// Gives the number of frames.
    fn fill(self, cx: &Scope, anchor: i64) -> Result<i32> {
        let Self { mode, count, start, buffer } = self;
        let (Ok(count), Ok(start)) = (usize::try_from(count), usize::try_from(start)) else {
            return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
        };
        if start + count > buffer.len() {
            return Err(cx.throw(error::ILLEGAL_ARGUMENT, "not enough space in buffers"));
        }
        let frames: Option<Vec<_>> = WALKS.with_borrow_mut(|walks| {
            Some(walks.get_mut(usize::try_from(anchor - 1).ok()?)?.take(count).collect())
        });
        let frames = frames.ok_or_else(|| cx.throw(error::INTERNAL, "doStackWalk: corrupted buffers"))?;
        for (index, &frame) in (start..).zip(&frames) {
            cx.nested(|cx| match mode & CLASSES_ONLY {
                0 => frame_info::set_frame(cx, non_null(cx, buffer.reference(cx, index))?, frame),
                _ => frame_info::set_class(cx, buffer, index, frame.method),
            })?;
        }
        Ok(frames.len() as i32)
    }
}

fn fetch_counted(
    cx: &Scope,
    _: Unused,
    mode: i64,
    anchor: i64,
    count: i32,
    start: i32,
    buffer: Array<'_>,
) -> Result<i32> {
    Batch { mode, count, start, buffer }.fill(cx, anchor).map(|found| start + found)
}

/// Those of a continuation that has yielded, or else the current ones, up to the start of the continuation of `scope`.
fn frames_of(
    cx: &Scope,
    scope: Option<Local<'_>>,
    yielded: Option<Local<'_>>,
) -> Box<dyn Iterator<Item = JavaFrame>> {
    match yielded {
        Some(continuation) => {
            Box::new(virtual_threads::stacks::frozen_within(cx, continuation, scope).into_iter())
        }
        None if virtual_threads::is_scope_of_threads(cx, scope) => Box::new(JavaFrames::of(cx)),
        None => Box::new(JavaFrames::within(cx, |running| virtual_threads::is_in_scope(cx, running, scope))),
    }
}

fn walk<'s>(
    cx: &'s Scope,
    walker: Local<'s>,
    skipped: i32,
    frames: impl Iterator<Item = JavaFrame> + 'static,
    first: Batch<'s>,
) -> Result<Option<Local<'s>>> {
    let Batch { mode, count, start, .. } = first;
    if mode & LIVE_FRAMES != 0 {
        return Err(cx.throw(UNSUPPORTED, "Scorch does not show the locals and operands of frames"));
    }
    let is_walking = |at: &JavaFrame| {
        WALKER_CLASS.is_supertype_of(at.method.class())
            || at.method.class().name() == b"java/lang/StackWalker"
    };
    let shows_hidden = mode & (SHOW_HIDDEN | CALLER_CLASS) == SHOW_HIDDEN;
    let frames = frames.skip_while(is_walking).skip(skipped as usize);
    let mut frames = frames.filter(move |at| shows_hidden || !Role::HIDDEN.fits(at.method)).peekable();
    if let Some(top) =
        frames.peek().filter(|top| mode & CALLER_CLASS != 0 && Role::CALLER_SENSITIVE.fits(top.method))
    {
        let message =
            format!("StackWalker::getCallerClass called from @CallerSensitive {} method", top.method);
        return Err(cx.throw(UNSUPPORTED, message));
    }
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(Box::new(frames));
        walks.len() as i64
    });
    let result = first.fill(cx, anchor).and_then(|found| {
        let size = if release() >= Release::Jdk25 { found } else { count };
        let end = start + found;
        CONSUME
            .call(cx, &[walker.into(), anchor.into(), skipped.into(), size.into(), start.into(), end.into()])
    });
    WALKS.with_borrow_mut(Vec::pop);
    result.map(vm::Value::reference)
}
