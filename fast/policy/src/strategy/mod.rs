//! Pass strategies as data (S1 to S9), and the check of their order (S16 to S21).
//!
//! The optimizer owns its passes and its tables of [`Entry`]. It runs one with
//! [`Policy::walk`](crate::Policy::walk), and proves it sound with [`check`].

mod check;
mod walk;

pub use check::{Problem, Violation, check, check_under, configurations};
use serde::{Serialize, Serializer};
pub use walk::{Compilation, Freshness, Gate, Requests};

use crate::ProfilingMode;

/// A set of analyses, one bit each. The optimizer names the bits. Analyses that are recomputed on demand
/// (dominators, loops) need none (S18).
pub type Analyses = u32;

/// S16: what a pass declares.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PassInfo {
    /// As in `-Xjit:disable<Name>`, where case does not matter.
    pub name: &'static str,
    /// No option can skip it.
    pub required: bool,
    pub produces: Analyses,
    pub consumes: Analyses,
    /// Consumed when present.
    pub consumes_optionally: Analyses,
    /// A pass that changes no code preserves `Analyses::MAX`.
    pub preserves: Analyses,
    /// S20: the modes to which it may switch the compilation.
    pub switches_to: &'static [ProfilingMode],
}

impl PassInfo {
    /// An optional pass that changes code and declares nothing.
    pub const fn optional(name: &'static str) -> PassInfo {
        PassInfo {
            name,
            required: false,
            produces: 0,
            consumes: 0,
            consumes_optionally: 0,
            preserves: 0,
            switches_to: &[],
        }
    }

    pub const fn required(name: &'static str) -> PassInfo {
        PassInfo { required: true, ..PassInfo::optional(name) }
    }
}

/// The optimizer's id of a pass.
pub trait Pass: Copy {
    fn info(self) -> PassInfo;
}

impl Pass for PassInfo {
    fn info(self) -> PassInfo {
        self
    }
}

bitflags::bitflags! {
    /// S8: what the conditions ask about.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Facts: u16 {
        const LOOPS = 1;
        const MANY_BLOCKS = 1 << 1;
        const NEWS = 1 << 2;
        const MONITORS = 1 << 3;
        const HANDLERS = 1 << 4;
        const METHOD_HANDLE_INVOKES = 1 << 5;
        const EA_OPPORTUNITIES = 1 << 6;
        const VOLUNTARY_OSR = 1 << 7;
        const INVOLUNTARY_OSR = 1 << 8;
        const SERVER = 1 << 9;
        const QUICK_START = 1 << 10;
        const CLASS_LOAD_PHASE = 1 << 11;
    }
}

impl Serialize for Facts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter_names().map(|(name, _)| name))
    }
}

/// The state of a compilation, as far as conditions can see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct State {
    pub mode: ProfilingMode,
    pub facts: Facts,
}

/// S5 to S8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Condition {
    IfProfiling,
    IfNotProfiling,
    IfJitProfiling,
    IfNotJitProfiling,
    /// The pass or group is requested (S4).
    IfEnabled,
    IfLoops,
    IfNoLoops,
    IfNoLoopsOrEnabled,
    IfMoreThanOneBlock,
    IfOneBlock,
    IfNews,
    IfMonitors,
    IfExceptionHandlers,
    IfMethodHandleInvokes,
    IfEaOpportunities,
    IfOsr,
    IfVoluntaryOsr,
    IfInvoluntaryOsr,
    IfOptServer,
    IfNotQuickStart,
    IfNotClassLoadPhase,
}

impl Condition {
    fn holds(self, State { mode, facts }: State, requested: bool) -> bool {
        let any = |wanted| facts.intersects(wanted);
        match self {
            Condition::IfProfiling => mode != ProfilingMode::None,
            Condition::IfNotProfiling => mode == ProfilingMode::None,
            Condition::IfJitProfiling => mode == ProfilingMode::JitProfiling,
            Condition::IfNotJitProfiling => mode != ProfilingMode::JitProfiling,
            Condition::IfEnabled => requested,
            Condition::IfLoops => any(Facts::LOOPS),
            Condition::IfNoLoops => !any(Facts::LOOPS),
            Condition::IfNoLoopsOrEnabled => !any(Facts::LOOPS) || requested,
            Condition::IfMoreThanOneBlock => any(Facts::MANY_BLOCKS),
            Condition::IfOneBlock => !any(Facts::MANY_BLOCKS),
            Condition::IfNews => any(Facts::NEWS),
            Condition::IfMonitors => any(Facts::MONITORS),
            Condition::IfExceptionHandlers => any(Facts::HANDLERS),
            Condition::IfMethodHandleInvokes => any(Facts::METHOD_HANDLE_INVOKES),
            Condition::IfEaOpportunities => any(Facts::EA_OPPORTUNITIES),
            Condition::IfOsr => any(Facts::VOLUNTARY_OSR | Facts::INVOLUNTARY_OSR),
            Condition::IfVoluntaryOsr => any(Facts::VOLUNTARY_OSR),
            Condition::IfInvoluntaryOsr => any(Facts::INVOLUNTARY_OSR),
            Condition::IfOptServer => any(Facts::SERVER),
            Condition::IfNotQuickStart => !any(Facts::QUICK_START),
            Condition::IfNotClassLoadPhase => !any(Facts::CLASS_LOAD_PHASE),
        }
    }
}

/// S3: how often a repeating group runs at most.
const MAX_ROUNDS: usize = 5;

#[derive(Debug, Serialize)]
#[serde(bound = "P: Pass")]
pub struct Group<'a, P> {
    pub name: &'static str,
    /// S3: runs again while it, or one of its own entries, is requested.
    pub repeats: bool,
    pub entries: &'a [Entry<'a, P>],
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(bound = "P: Pass")]
pub enum Step<'a, P> {
    Pass(#[serde(serialize_with = "serialize_info")] P),
    Group(&'a Group<'a, P>),
}

fn serialize_info<P: Pass, S: Serializer>(pass: &P, serializer: S) -> Result<S::Ok, S::Error> {
    pass.info().serialize(serializer)
}

/// S1: one line of a strategy, such as `Entry::pass(Licm).when(&[IfLoops])`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(bound = "P: Pass")]
pub struct Entry<'a, P> {
    pub step: Step<'a, P>,
    /// All must hold.
    pub conditions: &'a [Condition],
    /// S9: runs even outside `firstOptIndex` to `lastOptIndex`.
    pub must_be_done: bool,
    /// S8: once it has run, no later entry may run this pass.
    pub last_run: bool,
}

impl<'a, P: Pass> Entry<'a, P> {
    pub const fn pass(pass: P) -> Self {
        Entry { step: Step::Pass(pass), conditions: &[], must_be_done: false, last_run: false }
    }

    pub const fn group(group: &'a Group<'a, P>) -> Self {
        Entry { step: Step::Group(group), conditions: &[], must_be_done: false, last_run: false }
    }

    pub const fn when(self, conditions: &'a [Condition]) -> Self {
        Entry { conditions, ..self }
    }

    pub const fn must_be_done(self) -> Self {
        Entry { must_be_done: true, ..self }
    }

    pub const fn last_run(self) -> Self {
        Entry { last_run: true, ..self }
    }

    fn name(&self) -> &'static str {
        match self.step {
            Step::Pass(pass) => pass.info().name,
            Step::Group(group) => group.name,
        }
    }

    fn holds(&self, state: State, requested: bool) -> bool {
        self.conditions.iter().all(|condition| condition.holds(state, requested))
    }
}
