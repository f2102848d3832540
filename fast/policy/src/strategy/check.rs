//! S17 to S21: proving that no order in which a strategy can run uses a stale analysis.
//!
//! Whether an entry runs never depends on an analysis, so each analysis (and each pass's last run) is
//! followed on its own: the set of its possible states is pushed through the entries.

use std::collections::BTreeSet;
use std::ptr;

use serde::Serialize;

use super::{Analyses, Entry, Facts, Group, MAX_ROUNDS, Pass, PassInfo, State, Step};
use crate::ProfilingMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Problem {
    /// `analysis` is the number of its bit.
    Stale {
        analysis: u32,
        producer: &'static str,
        invalidator: &'static str,
        consumer: &'static str,
    },
    Absent {
        analysis: u32,
        consumer: &'static str,
    },
    RunsAfterLastRun {
        pass: &'static str,
    },
    ContainsItself {
        group: &'static str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Violation {
    /// The mode in which the compilation starts, and the facts about the VM.
    pub configuration: State,
    pub problem: Problem,
}

/// Everything that can go wrong with `strategy` followed by `code_generation`, whichever optional passes
/// are skipped.
pub fn check<P: Pass>(strategy: &[Entry<'_, P>], code_generation: PassInfo) -> Vec<Violation> {
    check_under(configurations(), strategy, code_generation)
}

/// What [`check`] finds in some of the [`configurations`].
pub fn check_under<P: Pass>(
    configurations: impl IntoIterator<Item = State>,
    strategy: &[Entry<'_, P>],
    code_generation: PassInfo,
) -> Vec<Violation> {
    let mut passes = Vec::new();
    if let Err(group) = collect_passes(strategy, &mut Vec::new(), &mut passes) {
        return vec![Violation {
            configuration: State::default(),
            problem: Problem::ContainsItself { group },
        }];
    }
    let consumed =
        passes.iter().chain([&code_generation]).fold(0, |all, p| all | p.consumes | p.consumes_optionally);
    let analyses = (0..Analyses::BITS).filter(|bit| consumed >> bit & 1 != 0).map(Subject::Analysis);
    let names: BTreeSet<_> = passes.iter().map(|pass| pass.name).collect();
    let subjects: Vec<_> = analyses.chain(names.into_iter().map(Subject::LastRun)).collect();

    let mut violations = BTreeSet::new();
    for configuration in configurations {
        for &subject in &subjects {
            let mut flow = Flow { configuration, subject, violations: &mut violations };
            for (_, status) in flow.entries(strategy, BTreeSet::from([(configuration.mode, Status::Absent)]))
            {
                flow.run(code_generation, false, status);
            }
        }
    }
    violations.into_iter().collect()
}

/// Fails with the name of a group that contains itself.
fn collect_passes<'a, P: Pass>(
    entries: &[Entry<'a, P>],
    open: &mut Vec<&'a Group<'a, P>>,
    passes: &mut Vec<PassInfo>,
) -> Result<(), &'static str> {
    for entry in entries {
        match entry.step {
            Step::Pass(pass) => passes.push(pass.info()),
            Step::Group(group) if open.iter().any(|&outer| ptr::eq(outer, group)) => return Err(group.name),
            Step::Group(group) => {
                open.push(group);
                collect_passes(group.entries, open, passes)?;
                open.pop();
            }
        }
    }
    Ok(())
}

/// The facts about the method take the low bits. Passes can change them.
const METHOD_FACTS: u16 = Facts::VOLUNTARY_OSR.bits() - 1;

/// S19: each mode in which a compilation can start, with each combination of the facts about the VM.
pub fn configurations() -> impl Iterator<Item = State> {
    let vm_facts = (0..=Facts::all().bits())
        .step_by(usize::from(METHOD_FACTS) + 1)
        .map(Facts::from_bits_retain)
        .filter(|facts| !facts.contains(Facts::VOLUNTARY_OSR | Facts::INVOLUNTARY_OSR));
    vm_facts.flat_map(|facts| ProfilingMode::ALL.map(|mode| State { mode, facts }))
}

#[derive(Clone, Copy)]
enum Subject {
    Analysis(u32),
    LastRun(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Absent,
    Valid { producer: &'static str },
    Stale { producer: &'static str, invalidator: &'static str },
    HadLastRun,
}

type Possibilities = BTreeSet<(ProfilingMode, Status)>;

struct Flow<'a> {
    configuration: State,
    subject: Subject,
    violations: &'a mut BTreeSet<Violation>,
}

impl Flow<'_> {
    fn entries<P: Pass>(&mut self, entries: &[Entry<'_, P>], mut possible: Possibilities) -> Possibilities {
        for entry in entries {
            let entering =
                possible.iter().copied().filter(|&(mode, _)| self.can_be(true, entry, mode)).collect();
            if !matches!(entry.step, Step::Pass(pass) if !pass.info().required) {
                possible.retain(|&(mode, _)| self.can_be(false, entry, mode));
            }
            match entry.step {
                Step::Pass(pass) => {
                    let info = pass.info();
                    for (mode, status) in entering {
                        let after = self.run(info, entry.last_run, status);
                        possible.extend(info.switches_to.iter().chain([&mode]).map(|&mode| (mode, after)));
                    }
                }
                Step::Group(group) => {
                    let mut inside: Possibilities = entering;
                    for _ in 0..if group.repeats { MAX_ROUNDS } else { 1 } {
                        inside = self.entries(group.entries, inside);
                        possible.extend(&inside);
                    }
                }
            }
        }
        possible
    }

    /// Whether some facts about the method make the entry's conditions come out as `wanted`.
    fn can_be<P: Pass>(&self, wanted: bool, entry: &Entry<'_, P>, mode: ProfilingMode) -> bool {
        // Only these two facts are ever asked about negatively, so the others can move together.
        let shapes = [Facts::empty(), Facts::LOOPS, Facts::MANY_BLOCKS, Facts::LOOPS | Facts::MANY_BLOCKS];
        let others = Facts::from_bits_retain(if wanted { METHOD_FACTS } else { 0 }) - shapes[3];
        shapes.into_iter().any(|shape| {
            entry.holds(State { mode, facts: self.configuration.facts | shape | others }, wanted) == wanted
        })
    }

    fn run(&mut self, pass: PassInfo, last_run: bool, status: Status) -> Status {
        let mut report =
            |problem| self.violations.insert(Violation { configuration: self.configuration, problem });
        let analysis = match self.subject {
            Subject::Analysis(analysis) => analysis,
            Subject::LastRun(name) if name != pass.name => return status,
            Subject::LastRun(name) => {
                if status == Status::HadLastRun {
                    report(Problem::RunsAfterLastRun { pass: name });
                }
                return if last_run { Status::HadLastRun } else { status };
            }
        };
        let among = |set: Analyses| set >> analysis & 1 != 0;
        let consumer = pass.name;
        match status {
            Status::Stale { producer, invalidator } if among(pass.consumes | pass.consumes_optionally) => {
                report(Problem::Stale { analysis, producer, invalidator, consumer });
            }
            Status::Absent if among(pass.consumes) => {
                report(Problem::Absent { analysis, consumer });
            }
            _ => {}
        }
        match status {
            _ if among(pass.produces) => Status::Valid { producer: pass.name },
            Status::Valid { producer } if !among(pass.preserves) => {
                Status::Stale { producer, invalidator: pass.name }
            }
            _ => status,
        }
    }
}
