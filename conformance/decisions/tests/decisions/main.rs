//! A short round of each suite, and the worked examples. Every example runs on the product and the model.

mod atomics;
mod hot_fields;
mod inlining;
mod options;
mod recompilation;
mod rules;
mod strategy;

use decisions::{Round, SUITES, logged};
use model::replay::replay;
use policy::{Decision, Policy};

/// The result of `body` under the given options, once the model has agreed with all that it decided.
fn agreed_on<T>(options: &str, body: impl FnOnce(&Policy) -> T) -> T {
    let (result, log) = logged(options, body);
    replay(log.into_iter()).unwrap_or_else(|difference| panic!("{difference}"));
    result
}

fn agreed<D: Decision>(options: &str, input: &D) -> D::Outcome {
    agreed_on(options, |policy| policy.decide("example", input))
}

#[test]
fn the_suites_agree_and_reach_every_reason() {
    let mut reached = Vec::new();
    for suite in SUITES {
        let cases = if suite.name == "pass-order" { 40 } else { 1500 };
        let tally = (suite.run)(Round { seed: 1, cases })
            .unwrap_or_else(|failure| panic!("{}: {failure}", suite.name));
        reached.extend(tally.into_keys());
    }
    for (decision, reasons) in [
        ("sample: ", 7),
        ("switchToProfiling: ", 11),
        ("inlineTargets: ", 15),
        ("inlineSize: ", 12),
        ("order: ", 2),
        ("hotField: ", 6),
    ] {
        assert_eq!(reached.iter().filter(|key| key.starts_with(decision)).count(), reasons, "{reached:?}");
    }
}

#[test]
fn replay_refuses_empty_damaged_and_differing_logs() {
    let (_, log) = logged("", |policy| policy.decide("A.m()V", &policy::recompilation::Trigger::First));
    let problem = |lines: &[&str]| replay(lines.iter().map(|&line| line.to_owned())).unwrap_err();
    assert_eq!(problem(&[]), "the log is empty");
    assert_eq!(problem(&[&log[0]]), "the log holds no decision");
    assert!(problem(&[&log[1]]).starts_with("line 1: no settings"));
    assert!(problem(&[&log[0], &log[1][..30]]).starts_with("line 2: damaged record"));
    let differing = problem(&[&log[0], &log[1], &log[1].replace("cold", "hot")]);
    assert!(differing.starts_with("line 3: trigger (R22") && differing.contains("A.m()V"), "{differing}");
}
