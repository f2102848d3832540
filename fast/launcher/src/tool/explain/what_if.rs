//! Taking a log's decisions again under other settings.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;

use journal::{MethodNumber, plain};
use policy::atomics::AtomicCall;
use policy::hot_fields::{Accumulation, FieldUse, Heat, Ranking, Report};
use policy::inlining::{Callee, Candidate, PendingPushes, Site, Verdict};
use policy::recompilation::{
    Cloning, Instrument, InterpretedSample, NewBody, Plan, Sample, Speculation, Switch, Trigger,
};
use policy::{Decision, Settings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::story::counted;
use super::text;
use crate::Result;
use crate::log::{Record, Run};

/// Applies options of `-Xjit`, which may be joined by commas.
pub fn amend(settings: &mut Settings, options: &[String]) -> Result {
    *settings = settings.clone().with(&options.join(",")).map_err(|error| error.to_string())?;
    optimizer::check_settings(settings).map_err(|error| error.to_string())
}

/// An outcome under the logged settings and under the new ones.
type Outcomes = [String; 2];

fn json(outcome: impl Serialize) -> String {
    serde_json::to_string(&outcome).expect("outcomes are plain data").replace('"', "")
}

fn plan(plan: Option<Plan>) -> String {
    let name =
        |plan: Plan| format!("compile at {}{}", plan.level, if plan.profile { ", profiling" } else { "" });
    plan.map_or("no compilation".to_owned(), name)
}

fn verdict(verdict: Verdict) -> String {
    if verdict.inline() { "inlined".to_owned() } else { format!("refused ({:?})", verdict.reason) }
}

/// The decision's title and outcomes. The inner `None` is for one that reads no setting, or that cannot be
/// taken again; the outer one for a damaged record.
fn retake(name: &str, input: &Value, both: [&Settings; 2]) -> Option<Option<(&'static str, Outcomes)>> {
    fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Option<T> {
        T::deserialize(value).ok()
    }
    fn take<D: Decision>(both: [&Settings; 2], input: D, gist: impl Fn(D::Outcome) -> String) -> Outcomes {
        both.map(|settings| gist(input.decide(settings)))
    }
    let heats = || read::<Vec<Heat>>(&input["fields"]);
    Some(Some(match name {
        "inlineSize" => ("Inlining: whether a callee fits", take(both, read::<Candidate>(input)?, verdict)),
        "inlineTargets" => {
            let gist = |chosen: policy::inlining::Targets<u32, u32>| {
                format!(
                    "{} ({:?}), else {:?}",
                    counted(chosen.targets.len(), "target"),
                    chosen.reason,
                    chosen.miss
                )
            };
            ("Inlining: the targets of a call", take(both, read::<Site<u32, u32>>(input)?, gist))
        }
        "alwaysWorth" => {
            ("Inlining: callees that are always worth it", take(both, read::<Callee<'_>>(input)?, json))
        }
        "pendingPushes" => {
            let [locals, pushes] = ["locals", "pushes"].map(|name| read::<Vec<Option<u32>>>(&input[name]));
            let call = PendingPushes {
                locals: &locals?,
                pushes: &pushes?,
                outer_total: read(&input["outer_total"])?,
                may_deoptimize: read(&input["may_deoptimize"])?,
                gate_allows: read(&input["gate_allows"])?,
            };
            ("Inlining: what a caller keeps", take(both, call, json))
        }
        "trigger" => ("Levels: when a count runs out", take(both, read::<Trigger>(input)?, plan)),
        "sample" => ("Levels: at a sample", take(both, read::<Sample>(input)?, |sampled| plan(sampled.plan))),
        "interpretedSample" => {
            ("Levels: a count after a sample", take(both, read::<InterpretedSample>(input)?, json))
        }
        "newBody" => {
            let gist = |body: policy::recompilation::BodyPlan| match body.next_level {
                Some(level) => format!("{level} after a count of {} ({:?})", body.counter, body.profiler),
                None => "no further level".to_owned(),
            };
            ("Levels: what follows a new body", take(both, read::<NewBody>(input)?, gist))
        }
        "speculation" => ("Leave to bet and to assume", take(both, read::<Speculation>(input)?, json)),
        "instrument" => ("Profiling: how a body counts", take(both, read::<Instrument>(input)?, json)),
        "switchToProfiling" => {
            ("Profiling: switching", take(both, read::<Switch>(input)?, |it| json(it.reason)))
        }
        "cloning" => ("Profiling: clones", take(both, read::<Cloning>(input)?, |it| plan(Some(it)))),
        "atomic" => ("Atomic operations", take(both, read::<AtomicCall<'_>>(input)?, json)),
        "hotField" => {
            let field = FieldUse {
                frequencies: &read::<Vec<i32>>(&input["frequencies"])?,
                offset: read(&input["offset"])?,
                level: read(&input["level"])?,
                in_hidden_class: read(&input["in_hidden_class"])?,
                is_strong: read(&input["is_strong"])?,
            };
            ("Hot fields: which are reported", take(both, field, |it| json(it.reason)))
        }
        "hotFieldReport" => {
            let report = Accumulation { fields: &heats()?, report: read::<Report>(&input["report"])? };
            ("Hot fields: which a class counts", take(both, report, |it| format!("{} fields", it.len())))
        }
        "hotFieldRanking" => {
            ("Hot fields: which are followed", take(both, Ranking { fields: &heats()? }, json))
        }
        _ => return Some(None),
    }))
}

/// The method, the bytecode index and the callee of a subject such as `A.f()V@3 -> B.g()V`.
fn parts(subject: &str) -> (&str, Option<u32>, Option<&str>) {
    let (site, callee) =
        subject.split_once(" -> ").map_or((subject, None), |(site, callee)| (site, Some(callee)));
    match site.rsplit_once('@').and_then(|(method, index)| Some((method, index.parse().ok()?))) {
        Some((method, index)) => (method, Some(index), callee),
        None => (site, None, callee),
    }
}

pub fn report(log: &Path, options: &[String], method: Option<&str>, most: usize) -> Result<String> {
    amend(&mut Settings::default(), options)?;
    let (mut amended, mut retaken) = (None, 0);
    let mut changes: BTreeMap<&str, BTreeMap<(String, Outcomes), u32>> = BTreeMap::new();
    let run = Run::read_with(log, |logged, name, line| {
        let new = amended.get_or_insert_with(|| {
            logged.clone().with(&options.join(",")).expect("the options have been checked")
        });
        if name == "passes" {
            return Some(());
        }
        let record: Record<Value, serde::de::IgnoredAny> = serde_json::from_str(line).ok()?;
        if let Some((title, outcomes)) = retake(name, &record.input, [logged, new])? {
            retaken += 1;
            if outcomes[0] != outcomes[1] {
                *changes.entry(title).or_default().entry((record.subject, outcomes)).or_default() += 1;
            }
        }
        Some(())
    })?;

    let numbers: HashMap<_, MethodNumber> =
        run.catalog.methods.iter().map(|it| it.spelling()).zip(0..).collect();
    if let Some(wanted) = method.map(|name| run.find(name)).transpose()? {
        let is_wanted = |name: &str| numbers.get(name).is_some_and(|number| wanted.contains(number));
        for rows in changes.values_mut() {
            rows.retain(|(subject, _), _| {
                let (method, _, callee) = parts(subject);
                is_wanted(method) || callee.is_some_and(is_wanted)
            });
        }
        changes.retain(|_, rows| !rows.is_empty());
    }
    let changed: u32 = changes.values().flat_map(BTreeMap::values).sum();
    let mut report = text::heading(&run);
    _ = writeln!(
        report,
        "\nWith {}, {changed} of {retaken} decisions would change.",
        plain(&options.join(","))
    );
    let mut heat = vec![0; run.lives.len()];
    for (frames, count) in run.lives.iter().flat_map(|life| life.spots.iter().chain(&life.call_spots)) {
        frames.iter().for_each(|&(method, _)| heat[method as usize] += count);
    }
    for (title, rows) in &changes {
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by_cached_key(|((subject, _), _)| {
            std::cmp::Reverse(numbers.get(parts(subject).0).map(|&method| heat[method as usize]))
        });
        _ = writeln!(report, "\n{title}, in the hottest methods first");
        let row = |((subject, [old, new]), &count): (&(String, Outcomes), &u32)| {
            let times = if count == 1 { String::new() } else { format!(", {count} times") };
            format!("{}: {old} -> {new}{times}", name_subject(&run, &numbers, subject))
        };
        text::list(&mut report, rows.into_iter().map(row), most);
    }
    Ok(report
        + "\nEach decision is taken again alone, on its logged input, so what follows from a change is not here. Nor \
           are the\npasses, or the settings that say when a decision comes up, such as count, loopCount and limit.\n")
}

fn name_subject(run: &Run, numbers: &HashMap<String, MethodNumber>, subject: &str) -> String {
    let (method, index, callee) = parts(subject);
    let name =
        |spelling: &str| numbers.get(spelling).map_or(plain(spelling), |&it| run.method(it).short_name());
    let place = match (numbers.get(method), index) {
        (Some(&number), Some(index)) => run.place((number, index)),
        (None, Some(index)) => format!("{}@{index}", plain(method)),
        (_, None) => name(method),
    };
    callee.map_or(place.clone(), |callee| format!("{} at {place}", name(callee)))
}
