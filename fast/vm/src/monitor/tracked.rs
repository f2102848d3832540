//! Structured locking (JVMS 2.11.10) for the rare methods whose monitor instructions do not come in pairs.
//!
//! Such a method is always interpreted. Its frame's `LOCKED` slot holds a list in the heap: `Object[]` nodes
//! of a locked object and the rest, which end in null or in what a synchronized method has locked. A return
//! tries to unlock whatever is in that slot, and so throws if it is a node.

use std::sync::atomic::Ordering::Relaxed;

use abi::frame::baseline;

use crate::frame::{Frame, Frames, at};
use crate::handle::address_of;
use crate::object::Array;
use crate::{Local, Method, Result, Scope, error, known};

const OBJECT: usize = 0;
const REST: usize = 1;

impl Method {
    /// Known once the method has been called.
    #[inline]
    pub(crate) fn tracks_locks(&self) -> bool {
        self.header().traits.load(Relaxed) & abi::method::traits::TRACKS_LOCKS != 0
    }
}

/// The `LOCKED` slot of a method that is synchronized or tracks its locks.
#[derive(Clone, Copy)]
struct Held(*mut usize);

impl Held {
    fn of(frame: &Frame) -> Self {
        Self(at(frame.fp, baseline::LOCKED))
    }

    fn get(self, cx: &Scope) -> Option<Local<'_>> {
        // SAFETY: the slot is a root in such a frame.
        unsafe { cx.adopt(*self.0) }
    }

    fn set(self, list: Option<Local<'_>>) {
        // SAFETY: as above.
        unsafe { *self.0 = address_of(list) };
    }
}

fn new_node(cx: &Scope) -> Result<Array<'_>> {
    cx.new_array_of(known::OBJECT.get(cx)?, 2)
}

pub(crate) fn enter(cx: &Scope, object: Local<'_>) -> Result<()> {
    let (held, node) = (Held::of(&Frames::newest(cx)), new_node(cx)?);
    cx.lock(object);
    node.set_reference(OBJECT, Some(object));
    node.set_reference(REST, held.get(cx));
    held.set(Some(*node));
    Ok(())
}

pub(crate) fn exit(cx: &Scope, object: Local<'_>) -> Result<()> {
    let held = Held::of(&Frames::newest(cx));
    let is_wanted = |other| address_of(other) == object.address();
    let (mut previous, mut list): (Option<Array<'_>>, _) = (None, held.get(cx));
    let rest = loop {
        match list.and_then(Local::as_array) {
            Some(node) if is_wanted(node.reference(cx, OBJECT)) => break node.reference(cx, REST),
            Some(node) => (previous, list) = (Some(node), node.reference(cx, REST)),
            // The method gives up its own lock. An empty node makes its return fail.
            None if is_wanted(list) => break Some(*new_node(cx)?),
            None => return Err(cx.throw_plain(error::ILLEGAL_MONITOR_STATE)),
        }
    };
    previous.map_or_else(|| held.set(rest), |node| node.set_reference(REST, rest));
    cx.unlock(object)
}

/// The objects that a frame has locked, newest first.
pub(crate) fn held<'s>(cx: &'s Scope, frame: &Frame) -> Vec<Local<'s>> {
    let list = std::iter::successors(Held::of(frame).get(cx), |node| node.as_array()?.reference(cx, REST));
    list.filter_map(|first| first.as_array().map_or(Some(first), |node| node.reference(cx, OBJECT))).collect()
}

/// Unlocks all that a frame holds, as an exception leaves it. If that is anything but the method's own lock,
/// `IllegalMonitorStateException` takes the exception's place.
pub(crate) fn release(cx: &Scope, frame: &Frame) {
    let held = Held::of(frame);
    let mut list = held.get(cx);
    let is_broken = list.and_then(Local::as_array).is_some();
    held.set(None);
    while let Some(first) = list {
        let node = first.as_array();
        if let Some(object) = node.map_or(list, |node| node.reference(cx, OBJECT)) {
            cx.unlock(object).ok();
        }
        list = node.and_then(|node| node.reference(cx, REST));
    }
    if is_broken {
        _ = cx.throw_plain(error::ILLEGAL_MONITOR_STATE);
    }
}
