//! `StackWalker`. A walk reads only as many frames as are asked for.

use std::cell::RefCell;

use vm::frame::{JavaFrame, JavaFrames};
use vm::object::Array;
use vm::{KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, error};

use super::Role;
use crate::export::{Unused, entry_points, non_null};
use crate::linking::member_name;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

/// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

static WALKER_CLASS: KnownClass = KnownClass::new(WALKER);
static CONSUME: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");
static MEMBER: KnownField<Reference> = KnownField::new("java/lang/StackFrameInfo", "memberName");
static BYTECODE_INDEX: KnownField<i32> = KnownField::new("java/lang/StackFrameInfo", "bci");

thread_local! {
    /// What is left of each walk that is under way. A walk's anchor is its place here, from 1.
    static WALKS: RefCell<Vec<Box<dyn Iterator<Item = JavaFrame>>>> = const { RefCell::new(Vec::new()) };
}

/// Puts up to `count` frames in the buffer from `start`, and gives the index after the last.
fn fill(cx: &Scope, mode: i64, anchor: i64, count: i32, start: i32, buffer: Array<'_>) -> Result<i32> {
    let (Ok(count), Ok(start)) = (usize::try_from(count), usize::try_from(start)) else {
        return Err(cx.throw_plain(error::ILLEGAL_ARGUMENT));
    };
    if start + count > buffer.len() {
        return Err(cx.throw(error::ILLEGAL_ARGUMENT, "not enough space in buffers"));
    }
    let batch: Option<Vec<_>> = WALKS.with_borrow_mut(|walks| {
        Some(walks.get_mut(usize::try_from(anchor - 1).ok()?)?.take(count).collect())
    });
    let batch = batch.ok_or_else(|| cx.throw(error::INTERNAL, "doStackWalk: corrupted buffers"))?;
    for (index, &JavaFrame { method, bytecode_index }) in (start..).zip(&batch) {
        cx.nested(|cx| {
            if mode & CLASSES_ONLY != 0 {
                buffer.set_reference(index, Some(method.class().mirror(cx)));
                return Ok(());
            }
            let frame = non_null(cx, buffer.reference(cx, index))?;
            BYTECODE_INDEX
                .set(frame, method.code().map_or(0, |code| code.original_pc(bytecode_index)) as i32);
            member_name::set_declared_method(cx, non_null(cx, MEMBER.get(cx, frame))?, method)
        })?;
    }
    Ok((start + batch.len()) as i32)
}

entry_points! {
    fn JVM_CallStackWalk(cx, walker: Local<'s>, mode: i64, skipped: i32, count: i32, start: i32, buffer: Array<'s>) -> Option<Local<'s>> {
        if mode & LIVE_FRAMES != 0 {
            return Err(cx.throw(UNSUPPORTED, "Scorch does not show the locals and operands of frames"));
        }
        let is_walking = |at: &JavaFrame| WALKER_CLASS.is_supertype_of(at.method.class()) || at.method.class().name() == b"java/lang/StackWalker";
        let shows_hidden = mode & (SHOW_HIDDEN | CALLER_CLASS) == SHOW_HIDDEN;
        let frames = JavaFrames::of(cx).skip_while(is_walking).skip(skipped as usize);
        let mut frames = frames.filter(move |at| shows_hidden || !Role::HIDDEN.fits(at.method)).peekable();
        if let Some(top) = frames.peek().filter(|top| mode & CALLER_CLASS != 0 && Role::CALLER_SENSITIVE.fits(top.method)) {
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive {} method", top.method);
            return Err(cx.throw(UNSUPPORTED, message));
        }
        let anchor = WALKS.with_borrow_mut(|walks| {
            walks.push(Box::new(frames));
            walks.len() as i64
        });
        let result = fill(cx, mode, anchor, count, start, buffer).and_then(|end| {
            CONSUME.call(cx, &[walker.into(), anchor.into(), skipped.into(), count.into(), start.into(), end.into()])
        });
        WALKS.with_borrow_mut(Vec::pop);
        result.map(vm::Value::reference)
    }

    fn JVM_MoreStackWalk(cx, _walker: Unused, mode: i64, anchor: i64, count: i32, start: i32, buffer: Array<'s>) -> i32 {
        fill(cx, mode, anchor, count, start, buffer)
    }

    fn JVM_InitStackTraceElement(cx, element: Local<'s>, frame: Local<'s>) {
        let method = non_null(cx, MEMBER.get(cx, frame).and_then(|member| member_name::method(cx, member)))?;
        // The frame has the class file's index, which differs once subroutines have been inlined.
        let original = BYTECODE_INDEX.get(frame) as u32;
        let copy = method.code().and_then(|code| {
            classfile::bytecode::instructions(code.bytes()).map(|(index, _)| index).find(|&index| code.original_pc(index) == original)
        });
        super::trace::describe(cx, element, JavaFrame { method, bytecode_index: copy.unwrap_or(original) }, None)
    }
}
