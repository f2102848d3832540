//! Recomputing a decision log.
//!
//! A log is JSON lines. The first is `{"settings": …}`, and each other is
//! `{"decision": NAME, "subject": TEXT, "input": …, "outcome": …}` or an event, which decides nothing.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::recompilation::{body, inheritance, memory, profiling, remote, sample, trigger};
use crate::settings::Settings;
use crate::{atomics, hot_fields, inlining, processor, strategy};

#[derive(Deserialize)]
struct Header {
    settings: Settings,
}

#[derive(Deserialize)]
struct Record {
    decision: String,
    subject: String,
    input: Value,
    outcome: Value,
}

/// How many records agreed, by decision, case and rules, as in `sample: Waits (R29)`.
pub type Tally = BTreeMap<String, u64>;

/// Checks every record of a log. The error describes the first that is damaged or differs.
pub fn replay(mut lines: impl Iterator<Item = String>) -> Result<Tally, String> {
    replay_records(&settings(&lines.next().ok_or("the log is empty")?)?, lines)
}

/// Reads a log's first line.
pub fn settings(line: &str) -> Result<Settings, String> {
    let header: Header = serde_json::from_str(line).map_err(|e| format!("line 1: no settings: {e}"))?;
    Ok(header.settings)
}

/// Checks the lines after a log's first.
pub fn replay_records(settings: &Settings, lines: impl Iterator<Item = String>) -> Result<Tally, String> {
    let mut tally = Tally::new();
    for (line, number) in lines.zip(2..).filter(|(line, _)| !line.starts_with("{\"event\":")) {
        let key = check(settings, &line).map_err(|problem| format!("line {number}: {problem}"))?;
        *tally.entry(key).or_default() += 1;
    }
    if tally.is_empty() { Err("the log holds no decision".to_owned()) } else { Ok(tally) }
}

fn check(settings: &Settings, line: &str) -> Result<String, String> {
    let damaged = |error| format!("damaged record: {error}");
    let Record { decision, subject, input, outcome } = serde_json::from_str(line).map_err(damaged)?;
    let expected = match decision.as_str() {
        "trigger" => apply(&input, |event| trigger::plan(settings, event)),
        "interpretedSample" => apply(&input, |taken| trigger::sampled_count(settings, taken)),
        "speculation" => apply(&input, |losses| trigger::freedom(settings, losses)),
        "priority" => apply(&input, trigger::priority),
        "headStart" => apply(&input, inheritance::head_start),
        "recheck" => apply(&input, inheritance::recheck),
        "shortlist" => apply(&input, inheritance::shortlist),
        "overflow" => apply(&input, memory::allowance),
        "occupancy" => apply(&input, memory::is_sweep_due),
        "sweep" => apply(&input, memory::evicted),
        "instructions" => apply(&input, processor::instructions),
        "newBody" => apply(&input, |compile| body::new_body(settings, compile)),
        "instrument" => apply(&input, |compile| profiling::instrumentation(settings, compile)),
        "switchToProfiling" => apply(&input, |wish| profiling::switch(settings, wish)),
        "cloning" => apply(&input, |body| profiling::cloning(settings, body)),
        "remoteInfo" => apply(&input, |message| remote::receive(settings, message)),
        "sample" => apply(&input, |taken| sample::sample(settings, taken)),
        "inlineTargets" => apply(&input, |site| inlining::targets::targets(settings, site)),
        "inlineSize" => apply(&input, |callee| inlining::size::verdict(settings, callee)),
        "alwaysWorth" => apply(&input, |callee| inlining::size::always_worth(settings, callee)),
        "pendingPushes" => apply(&input, |call| inlining::pushes::kept(settings, call)),
        "hotField" => apply(&input, |field| hot_fields::verdict(settings, field)),
        "hotFieldReport" => apply(&input, |report| hot_fields::accumulate(settings, report)),
        "hotFieldSchedule" => apply(&input, hot_fields::is_ranking_due),
        "hotFieldRanking" => apply(&input, |class| hot_fields::select(settings, class)),
        "atomic" => apply(&input, |method| atomics::treatment(settings, method)),
        "passes" => apply(&input, |script| strategy::passes_run(settings, script)),
        _ => return Err(format!("unknown decision `{decision}`")),
    };
    let expected = expected.map_err(damaged)?;
    let reached = crate::reach::describe(&decision, &input, &expected);
    if expected != outcome {
        return Err(format!(
            "{reached} differs for {subject}\n  input: {input}\n  model: {expected}\n  log:   {outcome}"
        ));
    }
    Ok(reached)
}

/// The outcome goes through text as the log's did, so that an f32 is rounded in the same way.
fn apply<I: DeserializeOwned, O: Serialize>(
    input: &Value,
    rule: impl Fn(&I) -> O,
) -> serde_json::Result<Value> {
    serde_json::from_str(&serde_json::to_string(&rule(&I::deserialize(input)?))?)
}
