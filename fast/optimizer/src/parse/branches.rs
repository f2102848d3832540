//! Conditional branches and switches. Those of their ways that the profile never saw taken are cut off.

use abi::body::Speculation;
use abi::profile::{Observed, SiteKind};
use abi::{Kind, ObjectId};
use classfile::bytecode::{self, Comparands, Instruction, Switch, Unordered, decode};
use ir::{Binary, Condition, Op, SwitchCase, Value};
use rustc_hash::FxHashMap;

use super::merges::RARELY;
use super::route::case_shares;
use super::{Ended, Parser, Step};
use crate::fold::Test;

/// How often an instruction must have run before a way that it never took counts as unreached.
const CONCLUSIVE_RUNS: u64 = 24;

/// Whether a branch is always taken or never, if its profile is conclusive.
pub(super) fn only_way(observed: &Observed) -> Option<bool> {
    let &Observed::Branch { taken, not_taken } = observed else { return None };
    (taken.min(not_taken) == 0 && u64::from(taken.max(not_taken)) >= CONCLUSIVE_RUNS).then_some(taken > 0)
}

fn signed(condition: bytecode::Condition) -> Condition {
    match condition {
        bytecode::Condition::Eq => Condition::Eq,
        bytecode::Condition::Ne => Condition::Ne,
        bytecode::Condition::Lt => Condition::Lt,
        bytecode::Condition::Ge => Condition::Ge,
        bytecode::Condition::Gt => Condition::Gt,
        bytecode::Condition::Le => Condition::Le,
    }
}

/// The test that `condition` makes of the result of a three-way comparison.
fn three_way(condition: Condition, kind: Kind, unordered: Unordered) -> Condition {
    match (condition, unordered) {
        _ if !kind.is_floating() => condition,
        (Condition::Lt, Unordered::Less) => Condition::ULt,
        (Condition::Le, Unordered::Less) => Condition::ULe,
        (Condition::Gt, Unordered::Greater) => Condition::UGt,
        (Condition::Ge, Unordered::Greater) => Condition::UGe,
        _ => condition,
    }
}

/// A conditional branch. Its test may have begun at an earlier instruction.
struct Branch {
    test: (Condition, Value, Value),
    pc: u32,
    target: u32,
    next: u32,
    /// This is one of several copies, so even a constant test may lead where the profile never went.
    is_copy: bool,
}

impl Parser<'_, '_, '_> {
    pub(super) fn branch(
        &mut self,
        comparands: Comparands,
        condition: bytecode::Condition,
        target: u32,
        is_copy: bool,
    ) -> Step {
        let kind = comparands.kind();
        let b = if comparands.count() == 2 { self.pop(kind) } else { self.folder.zero(kind) };
        let test = (signed(condition), self.pop(kind), b);
        self.take(Branch { test, pc: self.frame().pc, target, next: self.frame().next_pc, is_copy })
    }

    /// `lcmp` and its like, together with the branch that nearly always follows.
    pub(super) fn compare(&mut self, kind: Kind, unordered: Unordered) -> Step<Value> {
        let b = self.pop(kind);
        let a = self.pop(kind);
        let frame = self.frame();
        let pc = frame.next_pc;
        if pc == frame.unit.blocks.block(frame.route.0[frame.stop].block).last
            && let (Instruction::If(Comparands::IntWithZero, condition, target), next) =
                decode(frame.unit.code().bytes(), pc)
        {
            let test = (three_way(signed(condition), kind, unordered), a, b);
            return self.take(Branch { test, pc, target, next, is_copy: false });
        }
        let [greater, less] =
            [Condition::Gt, Condition::Lt].map(|c| self.truth((three_way(c, kind, unordered), a, b)));
        Ok(self.folder.binary(Binary::Sub, greater, less))
    }

    fn take<T>(&mut self, branch: Branch) -> Step<T> {
        let (condition, a, b) = branch.test;
        let frame = self.frame();
        let (top, mut probability) = (frame.top, frame.route.0[frame.stop].taken);
        if let Some((_, truth)) = self.counted_test.filter(|&(test, _)| test == a) {
            probability = if condition == Condition::Eq { 1.0 - truth } else { truth };
        }
        if let Some(is_taken) = frame.unit.observed(branch.pc).and_then(only_way)
            && self.may_bet(Speculation::Unreached)
            && (branch.is_copy || matches!(self.folder.test(condition, a, b), Test::Open(..)))
        {
            let expected = if is_taken { condition } else { condition.negated(self.folder.graph.kind(a)) };
            self.guard(expected, a, b, Speculation::Unreached)?;
            return self.follow(&branch, is_taken).and(Err(Ended));
        }
        let fork = self.fork(condition, a, b, probability);
        let site = fork.holds.and(fork.fails).and_then(|_| self.sinking_site());
        for (block, is_taken, share) in
            [(fork.fails, false, 1.0 - probability), (fork.holds, true, probability)]
        {
            self.frame_mut().top = top;
            let _: Step = self.resume(block).and_then(|()| {
                self.checkpoint(site, share);
                self.follow(&branch, is_taken)
            });
        }
        Err(Ended)
    }

    /// The result of a guarded method handle's test, which that handle counts in `counters`.
    ///
    /// Its lambda form is shared, so a bet that was lost there says nothing. None is lost twice for one handle,
    /// since the interpreter goes on by counting.
    pub(super) fn counted_test(&mut self, result: Value, counters: ObjectId) -> Step<Value> {
        let Some([not_taken, taken]) = self.oracle().test_counts(counters) else { return Ok(result) };
        if let Some(is_true) = only_way(&Observed::Branch { taken, not_taken })
            && self.context.request.may_speculate
        {
            let zero = self.folder.int(0);
            self.guard(
                if is_true { Condition::Ne } else { Condition::Eq },
                result,
                zero,
                Speculation::Unreached,
            )?;
            return Ok(self.folder.int(is_true.into()));
        }
        let truth = (taken as f32 + 0.5) / (taken as f32 + not_taken as f32 + 1.0);
        self.counted_test = Some((result, truth.clamp(RARELY, 1.0 - RARELY)));
        Ok(result)
    }

    fn follow(&mut self, branch: &Branch, is_taken: bool) -> Step {
        self.count(branch.pc, SiteKind::Branch, u32::from(!is_taken));
        self.jump(if is_taken { branch.target } else { branch.next })
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Step {
        let key = self.pop(Kind::Int);
        let (unit, pc, top) = (self.unit(), self.frame().pc, self.frame().top);
        let default = switch.case_count();
        let kind = SiteKind::Switch { cases: default as u32 };
        let target_of = |case| if case == default { switch.default() } else { switch.case(case).1 };
        if let Some(key) = self.folder.graph.integer(key) {
            let case = switch.cases().position(|(other, _)| i64::from(other) == key).unwrap_or(default);
            self.count(pc, kind, case as u32);
            return self.jump(target_of(case));
        }

        let mut runs_by_target: FxHashMap<u32, u64> = FxHashMap::default();
        if let Some(Observed::Switch(counts)) = unit.observed(pc) {
            for (case, &count) in counts.iter().enumerate().take(default + 1) {
                *runs_by_target.entry(target_of(case)).or_default() += u64::from(count);
            }
        }
        let prunes = runs_by_target.values().sum::<u64>()
            >= CONCLUSIVE_RUNS * runs_by_target.len().max(1) as u64
            && self.may_bet(Speculation::Unreached);

        // A way is a target, or `None` for those cut off. Cases that are counted each need their own.
        let shares = case_shares(&unit, pc, default);
        let mut ways: Vec<(Option<u32>, usize, f32)> = Vec::new();
        let mut numbers = FxHashMap::default();
        let mut cases = Vec::with_capacity(default);
        for case in std::iter::once(default).chain(0..default) {
            let target =
                Some(target_of(case)).filter(|target| !prunes || runs_by_target.get(target) != Some(&0));
            let counted = (self.is_profiling() && target.is_some()).then_some(case);
            let way = *numbers.entry((target, counted)).or_insert_with(|| {
                ways.push((target, case, 0.0));
                ways.len() - 1
            });
            ways[way].2 += shares[case];
            if way != 0 {
                cases.push(SwitchCase { key: switch.case(case).0, successor: way as u32 });
            }
        }
        let (mut blocks, mut site) = (vec![self.folder.block()], None);
        if !cases.is_empty() {
            site = self.sinking_site();
            blocks = ways.iter().map(|&(.., share)| self.add_successor(share)).collect();
            let cases = self.folder.graph.switches.push(cases);
            self.folder.append(Op::Switch(cases), None, &[key], None);
        }
        for (block, (target, case, share)) in blocks.into_iter().zip(ways) {
            self.folder.enter(block);
            let frame = self.frame_mut();
            frame.top = top + 1;
            frame.begin_instruction(pc, pc);
            frame.top = top;
            let _: Step = match target {
                Some(target) => {
                    self.checkpoint(site, share);
                    self.count(pc, kind, case as u32);
                    self.jump(target)
                }
                None => self.deoptimize(Speculation::Unreached),
            };
        }
        Err(Ended)
    }
}
