//! Which passes run, and in what order.
//!
//! **S2** Each level has a strategy, and veryHot uses hot's. A test may run any other.
//!
//! The conditions for profiling come from a bug. **S11** A pass that lets locals share slots ran under
//! `IfNotJitProfiling`, and then one that lengthens their lives under `IfProfiling`. **S12** Under JProfiling
//! both ran, and two live locals shared a slot. **S13** The second belongs under `IfJitProfiling`. **S14**
//! Skipping the first whenever a body profiles is sound too, but JProfiling exists to keep every optimization.
//! **S15** Its counters go in early, so a later switch to it restarts the compile (R15).

pub mod order;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Mode;
use crate::settings::Settings;

/// **S16** A pass declares the analyses that it produces, consumes and preserves, as sets of bits, and (**S20**)
/// the modes to which it may switch.
#[derive(Debug, Deserialize)]
pub struct Pass {
    pub name: String,
    pub required: bool,
    pub produces: u32,
    pub consumes: u32,
    pub consumes_optionally: u32,
    pub preserves: u32,
    pub switches_to: Vec<Mode>,
}

#[derive(Debug, Deserialize)]
pub enum Step {
    Pass(Pass),
    Group { name: String, repeats: bool, entries: Vec<Entry> },
}

/// **S1** A strategy is a list of entries. Each names a pass or a group of entries, and has conditions.
#[derive(Debug, Deserialize)]
pub struct Entry {
    pub step: Step,
    pub conditions: Vec<Condition>,
    pub must_be_done: bool,
    pub last_run: bool,
}

impl Entry {
    fn name(&self) -> &String {
        match &self.step {
            Step::Pass(Pass { name, .. }) | Step::Group { name, .. } => name,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Fact {
    Loops,
    ManyBlocks,
    News,
    Monitors,
    Handlers,
    MethodHandleInvokes,
    EaOpportunities,
    VoluntaryOsr,
    InvoluntaryOsr,
    Server,
    QuickStart,
    ClassLoadPhase,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct State {
    pub mode: Mode,
    pub facts: BTreeSet<Fact>,
}

#[derive(Debug, Deserialize)]
pub enum Condition {
    IfProfiling,
    IfNotProfiling,
    IfJitProfiling,
    IfNotJitProfiling,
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

/// **S5 to S8** An entry's conditions are a conjunction. `IfProfiling` and `IfNotJitProfiling` look exclusive,
/// but both hold under JProfiling (**S11**).
fn holds(entry: &Entry, mode: Mode, has: impl Fn(Fact) -> bool, requested: bool) -> bool {
    use Condition::*;
    entry.conditions.iter().all(|condition| match condition {
        IfProfiling => matches!(mode, Mode::JitProfiling | Mode::JProfiling),
        IfNotProfiling => matches!(mode, Mode::None),
        IfJitProfiling => matches!(mode, Mode::JitProfiling),
        IfNotJitProfiling => matches!(mode, Mode::None | Mode::JProfiling),
        IfEnabled => requested,
        IfLoops => has(Fact::Loops),
        IfNoLoops => !has(Fact::Loops),
        IfNoLoopsOrEnabled => requested || !has(Fact::Loops),
        IfMoreThanOneBlock => has(Fact::ManyBlocks),
        IfOneBlock => !has(Fact::ManyBlocks),
        IfNews => has(Fact::News),
        IfMonitors => has(Fact::Monitors),
        IfExceptionHandlers => has(Fact::Handlers),
        IfMethodHandleInvokes => has(Fact::MethodHandleInvokes),
        IfEaOpportunities => has(Fact::EaOpportunities),
        IfOsr => has(Fact::VoluntaryOsr) || has(Fact::InvoluntaryOsr),
        IfVoluntaryOsr => has(Fact::VoluntaryOsr),
        IfInvoluntaryOsr => has(Fact::InvoluntaryOsr),
        IfOptServer => has(Fact::Server),
        IfNotQuickStart => !has(Fact::QuickStart),
        IfNotClassLoadPhase => !has(Fact::ClassLoadPhase),
    })
}

/// What one pass did.
#[derive(Debug, Deserialize)]
pub struct Effect {
    pub state: State,
    pub requests: Vec<String>,
}

/// A compile, as far as a strategy can see it.
#[derive(Debug, Deserialize)]
pub struct Script {
    pub strategy: Vec<Entry>,
    pub start: State,
    /// One for each pass run, in order.
    pub effects: Vec<Effect>,
}

struct Run<'a> {
    settings: &'a Settings,
    script: &'a Script,
    state: &'a State,
    index: u32,
    requested: BTreeSet<&'a String>,
    had_last_run: BTreeSet<&'a String>,
    trace: Vec<(u32, String)>,
}

/// **S22** The index and name of each pass that the compile runs. Under `-Xcheck:jit` the optimizer also tracks
/// the states of S17, and recomputes each analysis that a pass declares preserved.
pub fn passes_run(settings: &Settings, script: &Script) -> Vec<(u32, String)> {
    let (requested, had_last_run) = Default::default();
    let mut run =
        Run { settings, script, state: &script.start, index: 0, requested, had_last_run, trace: vec![] };
    for entry in &script.strategy {
        run.reach(entry);
    }
    run.trace
}

impl<'a> Run<'a> {
    /// **S3** Conditions are evaluated when their entry is reached; a group's once, before its members' own. A
    /// repeating group runs again while it or a member is requested, five times in all at most.
    ///
    /// **S4** A pass may request others. Running a pass or entering a group clears its request.
    ///
    /// **S9** Every pass entry reached takes the next index, even if it does not run. **S8** Once an entry marked
    /// as its last has run a pass, no other does.
    fn reach(&mut self, entry: &'a Entry) {
        let name = entry.name();
        let has = |fact| self.state.facts.contains(&fact);
        let wanted = holds(entry, self.state.mode, has, self.requested.contains(name));
        match &entry.step {
            Step::Pass(pass) => {
                if wanted && !self.skipped_by_options(entry, pass) && !self.had_last_run.contains(name) {
                    self.requested.remove(name);
                    if let Some(effect) = self.script.effects.get(self.trace.len()) {
                        self.state = &effect.state;
                        self.requested.extend(&effect.requests);
                    }
                    self.trace.push((self.index, name.clone()));
                    if entry.last_run {
                        self.had_last_run.insert(name);
                    }
                }
                self.index += 1;
            }
            Step::Group { repeats, entries, .. } => {
                let mut again = wanted;
                let mut rounds = 0;
                while again && rounds < 5 {
                    rounds += 1;
                    self.requested.remove(name);
                    for member in entries {
                        self.reach(member);
                    }
                    let member_requested =
                        entries.iter().any(|member| self.requested.contains(member.name()));
                    again = *repeats && (member_requested || self.requested.contains(name));
                }
            }
        }
    }

    /// **S9** An entry outside `firstOptIndex..=lastOptIndex` is skipped unless it must be done. A pass disabled
    /// by name or by index is skipped even then. No option skips a required pass.
    fn skipped_by_options(&self, entry: &Entry, pass: &Pass) -> bool {
        let options = &self.settings.passes;
        let outside = self.index < options.first_opt_index || self.index > options.last_opt_index;
        let named =
            options.disabled_passes.iter().any(|name| name.to_lowercase() == pass.name.to_lowercase());
        !pass.required
            && (named || options.disable_opt_index.contains(&self.index) || (outside && !entry.must_be_done))
    }
}
