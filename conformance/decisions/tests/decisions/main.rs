//! A short round of each suite, and the worked examples. Every example runs on the product and the model.

mod atomics;
mod hot_fields;
mod inlining;
mod options;
mod recompilation;
mod rules;
mod strategy;

use decisions::{Round, SUITES, Tally, logged};
use model::reach::CASES;
use model::replay::replay;
use policy::recompilation::{InterpretedSample, Trigger};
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

/// Runs a short round of a suite, which must reach every case of these decisions. Gives what it reached.
fn assert_reaches(name: &str, cases: u32, decisions: &[&str]) -> Tally {
    let suite = SUITES.iter().find(|suite| suite.name == name).unwrap();
    let tally = (suite.run)(Round { seed: 1, cases }).unwrap_or_else(|failure| panic!("{name}: {failure}"));
    for decision in decisions {
        let (_, cases) = CASES.iter().find(|known| known.0 == *decision).unwrap();
        let reached = tally.keys().filter(|key| key.split([':', ' ']).next() == Some(decision));
        assert_eq!(reached.count(), cases.len(), "{decision}: {tally:#?}");
    }
    tally
}

#[test]
fn a_difference_is_shrunk_and_names_its_rule() {
    let run = || {
        Round { seed: 1, cases: 100 }.each(0..100_000u32, |count| {
            let sample = InterpretedSample { count, has_loops: false, starting_up: false };
            let (_, log) = logged("", |policy| policy.decide("case", &sample));
            // From 1234 on, the log is that of a product which gets it wrong.
            let outcome = if count < 1234 { "\"outcome\":" } else { "\"outcome\":1" };
            replay(log.into_iter().map(|line| line.replace("\"outcome\":", outcome)))
        })
    };
    let failure = run().unwrap_err();
    assert!(
        failure.contains("(R23) differs") && failure.ends_with("minimal failing input: 1234"),
        "{failure}"
    );
    assert_eq!(run(), Err(failure));
}

#[test]
fn replay_refuses_empty_damaged_and_differing_logs() {
    let (_, log) = logged("", |policy| policy.decide("A.m()V", &Trigger::First));
    let problem = |lines: &[&str]| replay(lines.iter().map(|&line| line.to_owned())).unwrap_err();
    assert_eq!(problem(&[]), "the log is empty");
    assert_eq!(problem(&[&log[0]]), "the log holds no decision");
    assert!(problem(&[&log[1]]).starts_with("line 1: no settings"));
    assert!(problem(&[&log[0], &log[1][..30]]).starts_with("line 2: damaged record"));
    let differing = problem(&[&log[0], &log[1], &log[1].replace("cold", "hot")]);
    assert!(
        differing.starts_with("line 3: trigger: First (R22)") && differing.contains("A.m()V"),
        "{differing}"
    );
}
