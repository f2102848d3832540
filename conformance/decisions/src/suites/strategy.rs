//! The S rules.

use std::collections::BTreeSet;
use std::convert::Infallible;

use model::strategy::order;
use policy::ProfilingMode;
use policy::strategy::Condition::{self, *};
use policy::strategy::{
    Compilation, Entry, Facts, Group, PassInfo, Problem, Requests, State, Step, Violation, check,
    check_under, configurations,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::rarely;
use crate::{Round, Tally};

const PASSES: [&str; 4] = ["alpha", "beta", "gamma", "delta"];
const GROUPS: [&str; 2] = ["inner", "outer"];
const CONDITIONS: &[Condition] = &[
    IfProfiling,
    IfNotProfiling,
    IfJitProfiling,
    IfNotJitProfiling,
    IfEnabled,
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
];

fn pass(name: &'static str) -> impl Strategy<Value = PassInfo> {
    let sparse = || select(&[0, 0, 0, 0, 1, 2, 3]);
    let switches: &[&[ProfilingMode]] = &[
        &[],
        &[],
        &[],
        &[],
        &[ProfilingMode::None],
        &[ProfilingMode::JitProfiling, ProfilingMode::JProfiling],
    ];
    (proptest::bool::weighted(0.4), sparse(), sparse(), sparse(), 0..4u32, select(switches)).prop_map(
        move |(required, produces, consumes, consumes_optionally, preserves, switches_to)| PassInfo {
            name,
            required,
            produces,
            consumes,
            consumes_optionally,
            preserves,
            switches_to,
        },
    )
}

/// An entry whose step is the given one of the passes followed by the groups.
#[derive(Clone, Debug)]
struct Line {
    step: usize,
    conditions: Vec<Condition>,
    must_be_done: bool,
    last_run: bool,
}

/// A strategy that owns its parts. A group may name the groups before it.
#[derive(Clone, Debug)]
struct Sketch {
    passes: [PassInfo; 4],
    repeats: [bool; 2],
    lists: [Vec<Line>; 3],
}

fn sketch() -> impl Strategy<Value = Sketch> {
    let lines = |groups: usize| {
        let line = (0..PASSES.len() + groups, vec(select(CONDITIONS), 0..3), rarely(), rarely());
        vec(
            line.prop_map(|(step, conditions, must_be_done, last_run)| Line {
                step,
                conditions,
                must_be_done,
                last_run,
            }),
            0..5,
        )
    };
    (PASSES.map(pass), any::<[bool; 2]>(), [0, 1, 2].map(lines)).prop_map(|(passes, repeats, lists)| Sketch {
        passes,
        repeats,
        lists,
    })
}

impl Sketch {
    fn entries<'a>(&'a self, list: usize, groups: &[&'a Group<'a, PassInfo>]) -> Vec<Entry<'a, PassInfo>> {
        let entry = |line: &'a Line| Entry {
            step: self
                .passes
                .get(line.step)
                .map_or_else(|| Step::Group(groups[line.step - PASSES.len()]), |&p| Step::Pass(p)),
            conditions: &line.conditions,
            must_be_done: line.must_be_done,
            last_run: line.last_run,
        };
        self.lists[list].iter().map(entry).collect()
    }

    fn with_strategy<T>(&self, user: impl FnOnce(&[Entry<'_, PassInfo>]) -> T) -> T {
        let inner = Group { name: GROUPS[0], repeats: self.repeats[0], entries: &self.entries(0, &[]) };
        let outer = Group { name: GROUPS[1], repeats: self.repeats[1], entries: &self.entries(1, &[&inner]) };
        user(&self.entries(2, &[&inner, &outer]))
    }
}

/// A compilation whose passes have the given effects, in rotation.
#[derive(Debug)]
struct Scripted {
    effects: Vec<(State, Vec<&'static str>)>,
    current: usize,
}

impl Compilation<PassInfo> for Scripted {
    type Error = Infallible;

    fn state(&self) -> State {
        self.effects[self.current].0
    }

    fn run(&mut self, _: PassInfo, _: u32, requests: &mut Requests) -> Result<(), Infallible> {
        self.current = (self.current + 1) % self.effects.len();
        self.effects[self.current].1.iter().for_each(|name| requests.request(name));
        Ok(())
    }
}

pub fn walks(round: Round) -> Result<Tally, String> {
    const OPTIONS: &[&str] = &[
        "firstOptIndex=2",
        "lastOptIndex=0",
        "lastOptIndex=4",
        "disableAlpha",
        "disableOptIndex=1",
        "disableOptIndex=3",
    ];
    let state = (select(&ProfilingMode::ALL), any::<u16>())
        .prop_map(|(mode, bits)| State { mode, facts: Facts::from_bits_truncate(bits) });
    let effects = vec((state, vec(select([&PASSES[..], &GROUPS].concat()), 0..4)), 1..4);
    round.replaying(OPTIONS, (sketch(), effects), |policy, (sketch, effects)| {
        let mut compilation = Scripted { effects, current: 0 };
        let Ok(()) = sketch.with_strategy(|strategy| policy.walk("case", strategy, &mut compilation));
    })
}

/// A case is a strategy under one configuration.
pub fn orders(round: Round) -> Result<Tally, String> {
    let cases = (sketch(), pass("codeGeneration"), select(Vec::from_iter(configurations())));
    round.each(cases, |(sketch, code_generation, configuration)| {
        let states = [convert(configuration)?];
        let found = sketch.with_strategy(|strategy| {
            compare(
                check_under([configuration], strategy, code_generation),
                &states,
                strategy,
                code_generation,
            )
        })?;
        let outcomes = found.iter().map(|violation| match violation.problem {
            Problem::Stale { .. } => "order: Stale (S16, S17, S20)",
            Problem::Absent { .. } => "order: Absent (S17, S18)",
            Problem::RunsAfterLastRun { .. } => "order: RunsAfterLastRun (S21)",
            Problem::ContainsItself { .. } => "order: ContainsItself (S21)",
        });
        let sound = found.is_empty().then_some("order: Sound (S19)");
        Ok(outcomes.chain(sound).map(|outcome| (outcome.to_owned(), 1)).collect())
    })
}

/// The violations in a strategy under all configurations, if the product and the model find the same ones.
pub fn compare_order_checks(
    strategy: &[Entry<'_, PassInfo>],
    code_generation: PassInfo,
) -> Result<Vec<Violation>, String> {
    compare(check(strategy, code_generation), &order::configurations(), strategy, code_generation)
}

/// The model's form of one of the product's values.
fn convert<T: DeserializeOwned>(value: impl Serialize) -> Result<T, String> {
    serde_json::to_vec(&value)
        .and_then(|text| serde_json::from_slice(&text))
        .map_err(|error| error.to_string())
}

fn compare(
    found: Vec<Violation>,
    configurations: &[model::strategy::State],
    strategy: &[Entry<'_, PassInfo>],
    code_generation: PassInfo,
) -> Result<Vec<Violation>, String> {
    fn texts(violations: impl IntoIterator<Item = impl Serialize>) -> BTreeSet<String> {
        violations.into_iter().map(|violation| json!(violation).to_string()).collect()
    }
    let pipeline =
        order::Pipeline { strategy: convert(strategy)?, code_generation: convert(code_generation)? };
    let expected = texts(configurations.iter().flat_map(|state| order::violations(&pipeline, state)));
    match texts(&found).symmetric_difference(&expected).next() {
        Some(violation) if expected.contains(violation) => Err(format!("only the model finds {violation}")),
        Some(violation) => Err(format!("only the product finds {violation}")),
        None => Ok(found),
    }
}
