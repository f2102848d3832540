//! Which words of a frame matter when its call returns.

use abi::Kind;
use abi::body::Location;
use abi::frame::{STACK_ARGUMENTS, baseline, exit, optimized};
use classfile::flow;

use super::maps::Activity;
use super::{Frame, FrameKind, JavaFrame};
use crate::{Thread, vm};

/// Offsets from the frame pointer. Those of saved registers reach down into the exit frame.
#[derive(Default)]
pub(crate) struct Contents {
    pub references: Vec<i32>,
    pub compressed: Vec<i32>,
    pub words: Vec<i32>,
}

impl Frame {
    /// The offset and the kind of each live value of a baseline frame of `thread`.
    pub(super) fn live_slots(&self, thread: &Thread, mut visit: impl FnMut(i32, Kind)) {
        let (method, bytecode_index) = self.baseline_position();
        let Some(code) = method.code() else {
            let mut slot = 0;
            for &kind in &method.shape().parameters {
                visit(baseline::slot(slot), kind);
                slot += kind.slots() as u32;
            }
            return;
        };
        if method.flags().is_synchronized() || method.tracks_locks() {
            visit(baseline::LOCKED, Kind::Reference);
        }
        let is_throwing = || match self.kind() {
            _ if thread.throwing_exits.borrow().contains(&self.callee) => true,
            FrameKind::Cold(cold) => !cold.tables.has_operand_stack(self.body.offset_of(self.pc)),
            _ => false,
        };
        let activity = match self.is_in_runtime {
            true if is_throwing() => Activity::Throwing,
            true => Activity::InRuntime,
            false => Activity::Calling,
        };
        let maps = &method.data().reference_maps;
        maps.visit(code, bytecode_index, activity, |slot, kind| visit(baseline::slot(slot), kind));
    }

    /// Of a method's frame, without its links, and without what only tells a baseline frame's position.
    pub(crate) fn contents(&self, thread: &Thread) -> Contents {
        let (mut contents, callee) = (Contents::default(), -((self.fp - self.callee) as i32));
        let registers = vm().stubs.layout.saved_registers.iter().map(|offset| callee + offset);
        let FrameKind::Optimized(body) = self.kind() else {
            self.live_slots(thread, |offset, kind| match kind {
                Kind::Reference => contents.references.push(offset),
                _ => contents.words.push(offset),
            });
            if self.is_in_runtime && self.baseline_position().0.runs_bytecode() {
                contents.words.extend(registers);
            }
            return contents;
        };
        let register = |number| callee + exit::general_register(number);
        for &location in body.tables.span(self.site(body).references) {
            match location {
                Location::Register(_, number) => contents.references.push(register(number)),
                Location::Frame(_, offset) => contents.references.push(offset),
                Location::CompressedRegister(number) => contents.compressed.push(register(number)),
                Location::CompressedFrame(offset) => contents.compressed.push(offset),
                other => unreachable!("{other:?} is no place"),
            }
        }
        let all = (callee + STACK_ARGUMENTS..optimized::ORIGINAL_PC).step_by(8);
        contents.words = all
            .chain(registers.filter(|_| self.is_in_runtime))
            .filter(|offset| !contents.references.contains(offset) && !contents.compressed.contains(offset))
            .collect();
        contents
    }
}

impl JavaFrame {
    /// Whether the frame may have an object locked.
    pub(crate) fn may_hold_monitors(self) -> bool {
        let has_open = |code: classfile::Code<'_>| {
            code.has_monitors() && !flow::open_monitors(code, self.bytecode_index).is_empty()
        };
        self.method.flags().is_synchronized()
            || self.method.tracks_locks()
            || self.method.code().is_some_and(has_open)
    }
}
