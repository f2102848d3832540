//! Whether to inline one target, and what its caller keeps meanwhile: what is known goes to the policy.

use std::fmt;

use abi::MethodId;
use abi::question::MethodFacts;
use classfile::{Code, KnownAnnotations, flow};
use ir::{StateId, Value};
use policy::inlining::{Callee, Candidate, Fit, PendingPushes, block_frequency};
use smallvec::SmallVec;

use super::Parser;
use super::frame::{Arms, Frame};
use super::reach::reached_size;
use super::unit::{Name, annotations, declaration};
use crate::{Call, Fate};

/// I46: a callee that folds away is charged no more than this for each node that it leaves.
const BYTES_PER_NODE: u32 = 2;

/// The call that a decision is about, for the log.
pub struct Position<'a>(&'a Frame);

impl fmt::Display for Position<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}@{}", Name(&self.0.unit.facts), self.0.pc)
    }
}

/// Whether a method is inlined whatever its size.
pub fn is_forced(facts: &MethodFacts) -> bool {
    annotations(facts).forces_inlining()
}

impl Parser<'_, '_, '_> {
    pub(super) fn position(&self) -> Position<'_> {
        Position(self.frame())
    }

    /// Tells the account, if one is kept, what became of a call of `callee` here.
    pub(super) fn note_call(&mut self, callee: MethodId, fate: impl FnOnce() -> Fate) {
        if self.context.calls.is_some() {
            let (depth, frequency, frame) = (self.frames.len() - 1, self.frequency(), self.frame());
            let call = Call {
                depth,
                caller: frame.unit.id,
                bytecode_index: frame.pc,
                frequency,
                callee,
                fate: fate(),
            };
            self.context.calls.get_or_insert_default().push(call);
        }
    }

    /// I46: what is not parsed does not count.
    fn weighed_size(&mut self, method: MethodId, facts: &MethodFacts, code: Code<'_>) -> u32 {
        let (limits, size) = (&self.context.policy.settings.inlining, code.bytes().len() as u32);
        if limits.scaled_sizes
            || !self.context.request.may_speculate
            || size <= limits.trivial_size
            || is_forced(facts)
        {
            return size;
        }
        let oracle = &mut *self.folder.oracle;
        let measure = || oracle.profile(method).map_or(size, |profile| reached_size(code, &profile));
        *self.context.reached_sizes.entry(method).or_insert_with(measure)
    }

    /// Parses `method` in place of the current call, if the policy admits it.
    pub(super) fn inline(
        &mut self,
        method: MethodId,
        facts: &MethodFacts,
        arguments: &[Value],
    ) -> Option<Arms> {
        let (growth, nodes) = (self.budget.growth, self.folder.graph.nodes.len());
        self.admit(method, facts).then_some(())?;
        let arms = self.parse_callee(method, arguments);
        if !self.context.policy.settings.inlining.scaled_sizes {
            let made = (self.folder.graph.nodes.len() - nodes) as u32;
            self.budget.growth = self.budget.growth.min(growth + BYTES_PER_NODE * made);
        }
        Some(self.mark_box(facts, arguments, arms))
    }

    /// Decides on inlining `method` here, and if so charges it to the budget.
    fn admit(&mut self, method: MethodId, facts: &MethodFacts) -> bool {
        let declared = declaration(facts);
        let Some(code) = declared.code() else {
            self.note_call(method, || Fate::Native);
            return false;
        };
        let (policy, size) = (self.context.policy, self.weighed_size(method, facts, code));
        let (annotations, forced) = (annotations(facts), is_forced(facts));
        let callee = Callee {
            class: str::from_utf8(facts.image.name()).unwrap_or_default(),
            name: str::from_utf8(declared.name()).unwrap_or_default(),
            native: false,
            intrinsic: false,
            forced,
            intrinsic_candidate: annotations.contains(KnownAnnotations::INTRINSIC_CANDIDATE),
        };
        let excluded = &policy.settings.tiers.exclude;
        let is_excluded = !excluded.is_empty() && {
            let name = Name(facts).to_string();
            excluded.iter().any(|pattern| pattern.matches(&name))
        };
        let candidate = Candidate {
            level: self.context.request.level,
            size,
            compiled_size: self.oracle().optimized_size(method).unwrap_or(0),
            forced,
            always_worth: policy.decide(Name(facts), &callee),
            forbidden: is_excluded
                || !flow::pairs_monitors(code)
                || annotations.contains(KnownAnnotations::DONT_INLINE),
            is_multi_leaf_copy: declared.name() == b"multiLeafArrayCopy",
            frequency: block_frequency(self.frequency()),
            caller_size: self.frames[0].unit.code().bytes().len() as u32,
            growth: self.budget.growth,
            nodes: self.folder.graph.nodes.len() as u32,
            yield_points: self.budget.yield_points,
            sites: self.budget.inlined.len() as u32,
            depth: self.frames[1..].iter().filter(|frame| forced || !is_forced(&frame.unit.facts)).count()
                as u32,
            recursion: self.frames.iter().filter(|frame| frame.unit.id == method).count() as u32,
        };
        let verdict = policy.decide(format_args!("{} -> {}", self.position(), Name(facts)), &candidate);
        if verdict.inline()
            && code.bytes().len() as u32 > self.context.allowance - self.context.overflow.inlined
        {
            self.note_call(method, || Fate::Outranked(candidate));
            return false;
        }
        let priority = self.frequency() / size as f32;
        if matches!(verdict.reason, Fit::Fits | Fit::CallerFull) {
            if priority < self.context.least_priority {
                self.note_call(method, || Fate::Outranked(candidate));
                return false;
            }
            self.budget.note_contender(priority, candidate, verdict);
        }
        self.note_call(method, || Fate::Judged(candidate, verdict));
        if verdict.inline() {
            self.budget.growth += verdict.size;
            self.context.overflow.inlined += code.bytes().len() as u32;
            self.budget.inlined.push(method);
        }
        verdict.inline()
    }

    /// I40 to I42: the current frame as it waits for an inlined callee, and the total of pending pushes.
    pub(super) fn suspend_caller(&mut self) -> (StateId, u32) {
        let frame = self.frames.last().expect("a method is being parsed");
        let (mut slots, mut total) = (frame.live_slots(frame.pc, frame.top), frame.outer_pushes);
        if frame.top > frame.locals {
            let values: SmallVec<[_; 16]> = slots.iter().map(|value| Some(value.get()?.0)).collect();
            let (locals, pushes) = values.split_at(frame.locals);
            let call = PendingPushes {
                locals,
                pushes,
                outer_total: total,
                may_deoptimize: self.context.request.may_speculate,
                gate_allows: self.context.gate.allows(),
            };
            let kept = self.context.policy.decide(Position(frame), &call);
            // A state names values, so the push shares its variable's register or stack slot.
            kept.table.iter().for_each(|&(push, variable)| slots[push] = slots[variable]);
            total = kept.total;
        }
        (frame.describe(&mut self.folder.graph, frame.pc, &slots, frame.locked), total)
    }
}
