//! R2, R3: what is remembered of a method and of its present body, and the events that change it.
//!
//! The VM keeps a [`MethodInfo`] under the same lock as the method's code. A request stays pending from the
//! event that makes it until its compile has ended, so a method has at most one of each [`Entry`] kind.

use std::fmt::Display;
use std::time::Duration;

use policy::recompilation::{
    BodyCopy, BodyPlan, Freedom, Judgement, NewBody, Plan, Sample, Speculation, Trigger, Waiting, Window,
};
use policy::{Decision, Level, Policy};

use crate::{Career, SampleContext};

/// The method on whose behalf decisions are taken.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub policy: &'a Policy,
    pub name: &'a dyn Display,
    /// Its bytes of bytecode.
    pub size: u32,
}

impl Asker<'_> {
    /// Whether a method's first compile is a cold one.
    pub fn starts_cold(&self) -> bool {
        let tiers = &self.policy.settings.tiers;
        tiers.opt_level.unwrap_or(tiers.first_level) == Level::Cold
    }

    pub fn decide<D: Decision>(&self, input: D) -> D::Outcome {
        self.policy.decide(self.name, &input)
    }
}

/// How a body is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Call,
    /// At the loop that starts at this bytecode index.
    Loop(u32),
}

/// A compile that the VM has to start or queue, or, if it is not new, to move up in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub entry: Entry,
    pub level: Level,
    pub priority: u64,
    pub is_new: bool,
}

/// Why an optimized body was thrown away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    BrokenAssumption,
    FailedSpeculation,
    /// Its method, or one that it inlines or calls, has been redefined.
    Redefinition,
}

#[derive(Clone, Copy, Debug)]
struct Pending {
    entry: Entry,
    plan: Plan,
    requests: u32,
}

#[derive(Clone, Copy, Debug)]
struct BodyInfo {
    plan: Plan,
    next_level: Option<Level>,
    code_size: u32,
    /// Present if the body is sampled.
    window: Option<Window>,
}

#[derive(Debug, Default)]
pub struct MethodInfo {
    cold: Option<BodyInfo>,
    optimized: Option<BodyInfo>,
    /// The plan of the optimized body that was thrown away, until there is another.
    lost: Option<Plan>,
    /// For calls, and for a loop.
    pending: [Option<Pending>; 2],
    /// R35: a compile of that kind has failed.
    given_up: [bool; 2],
    losses: Speculation,
    exhausted: bool,
    career: Option<Career>,
}

impl Entry {
    pub fn loop_header(self) -> Option<u32> {
        if let Entry::Loop(header) = self { Some(header) } else { None }
    }

    fn kind(self) -> usize {
        usize::from(self != Entry::Call)
    }
}

impl MethodInfo {
    fn body(&self) -> Option<&BodyInfo> {
        self.optimized.as_ref().or(self.cold.as_ref())
    }

    /// The count of the interpreter or of a counting body has run out. `None` means that it may as well stop counting.
    pub fn count_ran_out(&mut self, asker: Asker) -> Option<Request> {
        if let Some(body) = self.optimized {
            // R33: of the optimized bodies, only one that profiles can count.
            let next_level = body.next_level.filter(|_| body.plan.profile)?;
            return self.trigger(asker, Entry::Call, Trigger::Count { next_level: Some(next_level) });
        }
        let trigger = match (self.lost, self.cold) {
            // A body from the cache has spared the method its cold code, in which it now has to profile.
            (Some(_), None) if asker.starts_cold() => Trigger::First,
            (Some(plan), _) => Trigger::Lost { plan },
            (None, Some(cold)) => Trigger::Count { next_level: cold.next_level },
            (None, None) => Trigger::First,
        };
        self.trigger(asker, Entry::Call, trigger)
    }

    /// R40: one frame that is not optimized has stayed in a loop for long.
    pub fn stuck_in_loop(&mut self, asker: Asker, bytecode_index: u32) -> Option<Request> {
        let first_level = asker.policy.settings.tiers.first_level;
        let next_level = self.cold.map_or(Some(first_level), |cold| cold.next_level);
        self.trigger(asker, Entry::Loop(bytecode_index), Trigger::Loop { next_level })
    }

    /// A sample has landed in the method's optimized code. `profiled` gives the count of a profiling body.
    pub fn sampled(
        &mut self,
        asker: Asker,
        context: SampleContext,
        profiled: impl FnOnce() -> u64,
    ) -> Option<(Request, Judgement)> {
        self.career.iter_mut().for_each(|career| career.samples = career.samples.saturating_add(1));
        let queued = self.pending[0].map(|pending| pending.plan.level);
        let body = self.optimized.as_mut().filter(|_| !self.given_up[0])?;
        let next_level = body.next_level?;
        if body.plan.profile {
            let enough = profiled() >= asker.policy.settings.tiers.profiling_count.into();
            let trigger = enough.then_some(Trigger::Count { next_level: Some(next_level) })?;
            return Some((self.trigger(asker, Entry::Call, trigger)?, Judgement::ByCount));
        }
        let outcome = asker.decide(Sample {
            window: body.window?,
            level: body.plan.level,
            next_level,
            code_size: body.code_size,
            now: context.now,
            peak_rate: context.peak_rate,
            loaded_classes: context.loaded_classes,
            exhausted_before: self.exhausted,
            code_cache_nearly_full: context.code_cache_nearly_full,
            queued,
        });
        body.window = Some(outcome.window);
        self.exhausted |= outcome.reason == Judgement::ByCount;
        let plan = outcome.plan.or(self.pending[0].map(|pending| pending.plan))?;
        Some((self.request(asker, Entry::Call, plan), outcome.reason))
    }

    fn trigger(&mut self, asker: Asker, entry: Entry, trigger: Trigger) -> Option<Request> {
        let plan = match self.pending[entry.kind()] {
            Some(pending) => pending.plan,
            None if self.given_up[entry.kind()] => return None,
            None => asker.decide(trigger)?,
        };
        Some(self.request(asker, entry, plan))
    }

    fn request(&mut self, asker: Asker, entry: Entry, plan: Plan) -> Request {
        let pending = self.pending[entry.kind()].get_or_insert(Pending { entry, plan, requests: 0 });
        pending.plan = plan;
        pending.requests = pending.requests.saturating_add(1);
        let Pending { entry, requests, .. } = *pending;
        let unoptimized = self.optimized.is_none() || entry != Entry::Call;
        let priority = asker.decide(Waiting { requests, unoptimized, size: asker.size });
        Request { entry, level: plan.level, priority, is_new: requests == 1 }
    }

    pub fn is_pending(&self, entry: Entry) -> bool {
        self.pending[entry.kind()].is_some()
    }

    /// Whether its optimized body has been thrown away, and it has no other yet.
    pub fn has_lost(&self) -> bool {
        self.lost.is_some()
    }

    /// Whether any of its bodies has been thrown away.
    pub fn has_ever_lost(&self) -> bool {
        self.losses != Speculation::default()
    }

    /// R38: what a compile server is told. Nothing here changes, and no profile goes along.
    pub fn copy_for_server(&self) -> (Speculation, Option<BodyCopy>) {
        let body = self.body().map(|body| BodyCopy {
            level: body.plan.level,
            profiling: body.plan.profile,
            counter: body.window.map_or(0, |window| window.counter),
        });
        (self.losses, body)
    }

    /// Makes a request that its caller will meet with a finished body, unless there is one already.
    pub fn claim(&mut self, entry: Entry, plan: Plan) -> bool {
        let is_free = !self.is_pending(entry);
        self.pending[entry.kind()].get_or_insert(Pending { entry, plan, requests: 1 });
        is_free
    }

    /// R5: a compile starts, `elapsed` after the VM did. Gives the method's career, unless this is its first.
    pub fn note_compile(&mut self, asker: Asker, elapsed: Duration) -> Option<Career> {
        let so_far = self.career;
        self.career.get_or_insert(Career::new(asker.policy.settings.tiers.count == 0, elapsed));
        so_far
    }

    /// What the requested compile is to do. It must end in `installed`, `failed` or `abandoned`.
    pub fn begin(&self, asker: Asker, entry: Entry) -> (Plan, Freedom) {
        let pending = self.pending[entry.kind()].expect("a compile begins only while it is pending");
        (pending.plan, asker.decide(self.losses))
    }

    /// `now` is the global sample count.
    pub fn installed(
        &mut self,
        asker: Asker,
        entry: Entry,
        new: NewBody,
        code_size: u32,
        now: u64,
    ) -> BodyPlan {
        self.pending[entry.kind()] = None;
        if let Some(career) = self.career.as_mut().filter(|_| new.uses_assumptions) {
            career.assuming_bodies = career.assuming_bodies.saturating_add(1);
        }
        let body = asker.decide(new);
        if entry == Entry::Call {
            let window = body.sampled.then(|| Window::new(body.counter, now));
            let info = Some(BodyInfo { plan: new.plan, next_level: body.next_level, code_size, window });
            if new.plan.level == Level::Cold {
                self.cold = info;
            } else {
                (self.optimized, self.lost) = (info, None);
            }
        }
        body
    }

    /// R35: the compiler could not carry out `plan`.
    pub fn failed(&mut self, asker: Asker, entry: Entry, plan: Plan) -> Option<Request> {
        self.pending[entry.kind()] = None;
        let running = self.body().map(|body| body.plan.level);
        let retry = self.trigger(asker, entry, Trigger::Failed { plan, running });
        self.given_up[entry.kind()] = retry.is_none();
        retry
    }

    /// An assumption broke during the compile. The method will ask again.
    pub fn abandoned(&mut self, entry: Entry) {
        self.pending[entry.kind()] = None;
        self.count(Loss::BrokenAssumption);
    }

    /// R47: there is no room for the body. The method will ask again.
    pub fn postponed(&mut self, entry: Entry) {
        self.pending[entry.kind()] = None;
    }

    /// R47: the cold body has been evicted.
    pub fn lost_cold_body(&mut self) {
        self.cold = None;
    }

    /// R47: all its code has been evicted, and it starts afresh.
    pub fn evicted(&mut self) {
        (self.cold, self.optimized, self.lost, self.given_up) = Default::default();
    }

    /// R34, R41: the body that was entered by `entry` has been thrown away.
    pub fn lost(&mut self, entry: Entry, loss: Loss) {
        if entry == Entry::Call {
            // A method that is left without code may try once more, even if an upgrade has failed (R35).
            self.given_up[0] = false;
            self.lost = self.optimized.take().map(|body| body.plan);
        }
        self.count(loss);
    }

    /// R5: the record follows a method through redefinition. Its bodies do not, and have been lost already.
    pub fn for_successor(&self) -> Self {
        Self { lost: self.lost, losses: self.losses, career: self.career, ..Self::default() }
    }

    fn count(&mut self, loss: Loss) {
        let count = match loss {
            Loss::BrokenAssumption => &mut self.losses.invalidations,
            Loss::FailedSpeculation => &mut self.losses.deoptimizations,
            Loss::Redefinition => &mut self.losses.redefinitions,
        };
        *count = count.saturating_add(1);
    }
}
