//! Reading type profiles, and instrumenting the method being compiled to fill a new profile.

use abi::ClassId;
use abi::profile::{ENTRY_COUNT, Observed, SiteKind};
use ir::{Op, Value};

use super::Parser;

/// How often a type site must have run before what it never saw counts as impossible.
const CONCLUSIVE_RUNS: u64 = 16;

/// What the current instruction's operand has been.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub is_never_null: bool,
    pub only_class: Option<ClassId>,
    pub null_share: f32,
}

impl Parser<'_, '_, '_> {
    pub(super) fn seen(&self) -> Seen {
        let frame = self.frame();
        let Some(Observed::Types { classes, others, nulls }) = frame.unit.observed(frame.pc) else {
            return Seen { null_share: 0.1, ..Seen::default() };
        };
        let objects = classes.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() + u64::from(*others);
        Seen {
            is_never_null: *nulls == 0 && objects >= CONCLUSIVE_RUNS,
            only_class: match classes[..] {
                [(class, _)] if *others == 0 && objects >= CONCLUSIVE_RUNS => Some(class),
                _ => None,
            },
            null_share: (*nulls as f32 + 0.1) / (*nulls as f32 + objects as f32 + 1.0),
        }
    }

    pub(super) fn is_profiling(&self) -> bool {
        self.layout.is_some() && self.frames.len() == 1
    }

    /// The offset of the counters of the instruction at `pc`, which all its copies share.
    fn counters(&mut self, pc: u32, kind: SiteKind) -> Option<i32> {
        let layout = self.layout.as_mut().filter(|_| self.frames.len() == 1)?;
        let known =
            layout.sites.iter().rfind(|site| site.bytecode_index == pc).map(|site| 4 * site.word as i32);
        Some(known.unwrap_or_else(|| layout.add(pc, kind)))
    }

    pub(super) fn count(&mut self, pc: u32, kind: SiteKind, word: u32) {
        if let Some(offset) = self.counters(pc, kind) {
            self.folder.append(Op::Count(offset + 4 * word as i32), None, &[], None);
        }
    }

    pub(super) fn count_type(&mut self, object: Value) {
        if let Some(offset) = self.counters(self.frame().pc, SiteKind::Types) {
            self.folder.append(Op::CountType(offset), None, &[object], None);
        }
    }

    pub(super) fn count_entry(&mut self) {
        if self.is_profiling() {
            self.folder.append(Op::Count(4 * ENTRY_COUNT as i32), None, &[], None);
        }
    }
}
