//! Whether a strategy's order is sound, found by trying everything that can happen.
//!
//! **S10** The fault to be ruled out: one pass decides which locals share a stack slot, a later one lengthens a
//! live range, and the frame is then laid out from the stale decision.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Entry, Fact, Pass, State, Step, holds};
use crate::Mode;

#[derive(Debug, Deserialize)]
pub struct Pipeline {
    pub strategy: Vec<Entry>,
    /// **S16** Code generation is a last pass that always runs.
    pub code_generation: Pass,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Problem {
    Stale { analysis: u32, producer: String, invalidator: String, consumer: String },
    Absent { analysis: u32, consumer: String },
    RunsAfterLastRun { pass: String },
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Violation {
    pub configuration: State,
    pub problem: Problem,
}

/// One way in which a compile can have gone so far.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct History {
    mode: Mode,
    /// **S17** An analysis is absent (not here), valid (it has a producer), or stale (and an invalidator).
    analyses: BTreeMap<u32, (String, Option<String>)>,
    had_last_run: BTreeSet<String>,
}

/// **S19** Every starting mode is tried, with every combination of the facts about the VM.
pub fn configurations() -> Vec<State> {
    let mut configurations = vec![];
    let vm_facts =
        [Fact::VoluntaryOsr, Fact::InvoluntaryOsr, Fact::Server, Fact::QuickStart, Fact::ClassLoadPhase];
    for facts in subsets(&vm_facts) {
        if facts.contains(&Fact::VoluntaryOsr) && facts.contains(&Fact::InvoluntaryOsr) {
            continue;
        }
        for mode in [Mode::None, Mode::JitProfiling, Mode::JProfiling] {
            configurations.push(State { mode, facts: facts.clone() });
        }
    }
    configurations
}

/// **S21** A strategy is sound if it has no violation in any configuration. A custom one is checked before use.
pub fn violations(pipeline: &Pipeline, configuration: &State) -> Vec<Violation> {
    let State { mode, facts } = configuration;
    let start = History { mode: *mode, analyses: BTreeMap::new(), had_last_run: BTreeSet::new() };
    let mut problems = BTreeSet::new();
    for history in after_entries(&pipeline.strategy, facts, BTreeSet::from([start]), &mut problems) {
        after_pass(&pipeline.code_generation, false, &history, &mut problems);
    }
    problems.into_iter().map(|problem| Violation { configuration: configuration.clone(), problem }).collect()
}

fn subsets(facts: &[Fact]) -> Vec<BTreeSet<Fact>> {
    let subset = |bits: usize| (0..facts.len()).filter(|i| bits >> i & 1 == 1).map(|i| facts[i]).collect();
    (0..1 << facts.len()).map(subset).collect()
}

/// **S19** A pass can change the requests and any fact about the method, so each entry tries them all anew.
/// Returns the values that its conditions can take.
fn possible_answers(entry: &Entry, mode: Mode, vm_facts: &BTreeSet<Fact>) -> BTreeSet<bool> {
    use Fact::*;
    let method_facts = [Loops, ManyBlocks, News, Monitors, Handlers, MethodHandleInvokes, EaOpportunities];
    let mut answers = BTreeSet::new();
    for chosen in 0..1 << method_facts.len() {
        let has = |fact| match method_facts.iter().position(|&other| other == fact) {
            Some(bit) => chosen >> bit & 1 == 1,
            None => vm_facts.contains(&fact),
        };
        answers.extend([holds(entry, mode, has, false), holds(entry, mode, has, true)]);
    }
    answers
}

/// **S21** Options can skip any pass that is not required, so each such entry is also tried without it.
fn after_entries(
    entries: &[Entry],
    vm_facts: &BTreeSet<Fact>,
    mut histories: BTreeSet<History>,
    problems: &mut BTreeSet<Problem>,
) -> BTreeSet<History> {
    for entry in entries {
        let modes: BTreeSet<Mode> = histories.iter().map(|history| history.mode).collect();
        let answers: BTreeMap<_, _> =
            modes.into_iter().map(|m| (m, possible_answers(entry, m, vm_facts))).collect();
        let answering =
            |answer| histories.iter().filter(|h| answers[&h.mode].contains(&answer)).cloned().collect();
        let (mut entering, mut next): (BTreeSet<History>, BTreeSet<History>) =
            (answering(true), answering(false));
        match &entry.step {
            Step::Pass(pass) => {
                for history in entering {
                    next.extend(after_pass(pass, entry.last_run, &history, problems));
                    if !pass.required {
                        next.insert(history);
                    }
                }
            }
            Step::Group { repeats, entries, .. } => {
                let rounds = if *repeats { 5 } else { 1 };
                for _ in 0..rounds {
                    entering = after_entries(entries, vm_facts, entering, problems);
                    next.extend(entering.clone());
                }
            }
        }
        histories = next;
    }
    histories
}

/// **S17** Consuming a stale analysis is an error. So is consuming an absent one, unless it is optional (**S18**).
/// **S16** A pass makes stale whatever it neither produces nor preserves. **S20** It may leave the mode as it is
/// or make any switch that it declares. **S21** Running a pass after its last run is an error.
fn after_pass(
    pass: &Pass,
    last_run: bool,
    before: &History,
    problems: &mut BTreeSet<Problem>,
) -> Vec<History> {
    let name = || pass.name.clone();
    let mut after = before.clone();
    if before.had_last_run.contains(&pass.name) {
        problems.insert(Problem::RunsAfterLastRun { pass: name() });
    }
    if last_run {
        after.had_last_run.insert(name());
    }
    for analysis in 0..32 {
        let is_in = |set: u32| set & (1 << analysis) != 0;
        match before.analyses.get(&analysis).cloned() {
            None if is_in(pass.consumes) => {
                problems.insert(Problem::Absent { analysis, consumer: name() });
            }
            Some((producer, Some(invalidator)))
                if is_in(pass.consumes) || is_in(pass.consumes_optionally) =>
            {
                problems.insert(Problem::Stale { analysis, producer, invalidator, consumer: name() });
            }
            Some((producer, None)) if !is_in(pass.preserves) => {
                after.analyses.insert(analysis, (producer, Some(name())));
            }
            _ => {}
        }
        if is_in(pass.produces) {
            after.analyses.insert(analysis, (name(), None));
        }
    }
    let mut results = vec![after.clone()];
    results.extend(pass.switches_to.iter().map(|&mode| History { mode, ..after.clone() }));
    results
}
