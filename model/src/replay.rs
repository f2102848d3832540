//! Recomputing a decision log.
//!
//! A log is JSON lines. The first is `{"settings": …}`, and each other is
//! `{"decision": NAME, "subject": TEXT, "input": …, "outcome": …}`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::recompilation::{body, inheritance, profiling, remote, sample, trigger};
use crate::settings::Settings;
use crate::{atomics, hot_fields, inlining, strategy};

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

/// How many records agreed, by decision and reason.
pub type Tally = BTreeMap<String, u64>;

/// Checks every record of a log. The error describes the first that is damaged or differs.
pub fn replay(mut lines: impl Iterator<Item = String>) -> Result<Tally, String> {
    let first = lines.next().ok_or("the log is empty")?;
    let header: Header = serde_json::from_str(&first).map_err(|e| format!("line 1: no settings: {e}"))?;
    let mut tally = Tally::new();
    for (line, number) in lines.zip(2..) {
        let key = check(&header.settings, &line).map_err(|problem| format!("line {number}: {problem}"))?;
        *tally.entry(key).or_default() += 1;
    }
    if tally.is_empty() { Err("the log holds no decision".to_owned()) } else { Ok(tally) }
}

fn check(settings: &Settings, line: &str) -> Result<String, String> {
    let damaged = |error| format!("damaged record: {error}");
    let Record { decision, subject, input, outcome } = serde_json::from_str(line).map_err(damaged)?;
    let (rules, expected) = match decision.as_str() {
        "trigger" => ("R22, R33-R35, R40", apply(&input, |event| trigger::plan(settings, event))),
        "speculation" => ("R34, R41", apply(&input, |losses| trigger::freedom(settings, losses))),
        "priority" => ("R42", apply(&input, trigger::priority)),
        "head start" => ("R43", apply(&input, inheritance::head_start)),
        "recheck" => ("R44", apply(&input, inheritance::recheck)),
        "shortlist" => ("R45", apply(&input, inheritance::shortlist)),
        "newBody" => ("R7-R21", apply(&input, |compile| body::new_body(settings, compile))),
        "instrument" => {
            ("R5, R10, R12", apply(&input, |compile| profiling::instrumentation(settings, compile)))
        }
        "switchToProfiling" => ("R14-R16", apply(&input, |wish| profiling::switch(settings, wish))),
        "cloning" => ("R17", apply(&input, |body| profiling::cloning(settings, body))),
        "remoteInfo" => ("R37-R39", apply(&input, |message| remote::receive(settings, message))),
        "sample" => ("R25-R32", apply(&input, |taken| sample::sample(settings, taken))),
        "inlineTargets" => {
            ("I1-I31, I44, I45", apply(&input, |site| inlining::targets::targets(settings, site)))
        }
        "inlineSize" => ("I32-I39, I46", apply(&input, |callee| inlining::size::verdict(settings, callee))),
        "alwaysWorth" => ("I37, A12", apply(&input, |callee| inlining::size::always_worth(settings, callee))),
        "hotField" => ("H11-H14", apply(&input, |field| hot_fields::verdict(settings, field))),
        "hotFieldReport" => ("H15", apply(&input, |report| hot_fields::accumulate(settings, report))),
        "hotFieldSchedule" => ("H16", apply(&input, hot_fields::is_ranking_due)),
        "hotFieldRanking" => ("H17", apply(&input, |class| hot_fields::select(settings, class))),
        "atomic" => ("A16", apply(&input, |method| atomics::treatment(settings, method))),
        "passes" => ("S1-S9", apply(&input, |script| strategy::passes_run(settings, script))),
        _ => return Err(format!("unknown decision `{decision}`")),
    };
    let expected = expected.map_err(damaged)?;
    if expected != outcome {
        return Err(format!(
            "{decision} ({rules}) differs for {subject}\n  input: {input}\n  model: {expected}\n  log:   {outcome}"
        ));
    }
    Ok(match outcome["reason"].as_str() {
        Some(reason) => format!("{decision}: {reason}"),
        None => decision,
    })
}

/// The outcome goes through text as the log's did, so that an f32 is rounded in the same way.
fn apply<I: DeserializeOwned, O: Serialize>(
    input: &Value,
    rule: impl Fn(&I) -> O,
) -> serde_json::Result<Value> {
    serde_json::from_str(&serde_json::to_string(&rule(&I::deserialize(input)?))?)
}
