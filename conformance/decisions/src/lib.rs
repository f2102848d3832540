//! Differential suites for the JIT's decisions. They link only `model` and `policy`.
//!
//! A case takes decisions with the product's own `Policy`, under generated settings. The model then
//! replays the log that they wrote, just as it replays the log of a real run.

mod settings;
mod suites;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Debug;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use model::replay::Tally;
use policy::{LogSink, Policy, Settings};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
pub use suites::SUITES;
pub use suites::strategy::compare_order_checks;

pub struct Suite {
    pub name: &'static str,
    /// Returns the outcomes that the cases reached, or the smallest failing case found.
    pub run: fn(Round) -> Result<Tally, String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub seed: u64,
    pub cases: u32,
}

/// Checks the `-Xjit:vlog` file of a real run against the model.
pub fn replay_file(path: &Path) -> Result<Tally, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    let mut failure = None;
    let lines = BufReader::new(File::open(path).map_err(unreadable)?).lines();
    let tally =
        model::replay::replay(lines.map_while(|line| line.map_err(|error| failure = Some(error)).ok()));
    failure.map_or(tally, |error| Err(unreadable(error)))
}

#[derive(Clone, Default)]
struct MemoryLog(Arc<Mutex<Vec<String>>>);

impl LogSink for MemoryLog {
    fn write_line(&self, line: &str) {
        self.0.lock().expect("no writer panics").push(line.to_owned());
    }
}

impl MemoryLog {
    /// A policy that is made from the `-Xjit:` text `options`, and writes here.
    fn policy(&self, options: &str) -> Policy {
        let settings = Settings::parse(options).unwrap_or_else(|error| panic!("{error}"));
        Policy::logging(settings, Box::new(self.clone()))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.0.lock().expect("no writer panics"))
    }
}

/// Runs `body` with a policy made from the `-Xjit:` text `options`, and returns its result and its log.
pub fn logged<T>(options: &str, body: impl FnOnce(&Policy) -> T) -> (T, Vec<String>) {
    let log = MemoryLog::default();
    (body(&log.policy(options)), log.take())
}

impl Round {
    /// Runs `test` on generated cases and adds up what they reached.
    pub fn each<T: Debug>(
        self,
        cases: impl Strategy<Value = T>,
        test: impl Fn(T) -> Result<Tally, String>,
    ) -> Result<Tally, String> {
        let rng_seed = RngSeed::Fixed(self.seed);
        let config = Config { cases: self.cases, rng_seed, failure_persistence: None, ..Config::default() };
        let total = RefCell::new(Tally::new());
        let run = TestRunner::new(config).run(&cases, |case| {
            for (outcome, count) in test(case).map_err(TestCaseError::fail)? {
                *total.borrow_mut().entry(outcome).or_default() += count;
            }
            Ok(())
        });
        run.map(|()| total.into_inner()).map_err(|failure| failure.to_string())
    }

    /// Takes decisions on generated cases, under settings drawn from `options`, and has the model replay them.
    fn replaying<T: Debug>(
        self,
        options: &'static [&'static str],
        cases: impl Strategy<Value = T>,
        decide: impl Fn(&Policy, T),
    ) -> Result<Tally, String> {
        // Reading settings costs far more than a decision, so each combination is read once.
        let (log, known) = (MemoryLog::default(), RefCell::new(HashMap::new()));
        self.each((settings::drawn_from(options), cases), |(options, case)| {
            let mut known = known.borrow_mut();
            let (policy, settings) = known.entry(options).or_insert_with_key(|options| {
                let policy = log.policy(options);
                (policy, model::replay::settings(&log.take().pop().expect("the settings are logged")))
            });
            // A case that panicked has left its records behind.
            log.take();
            decide(policy, case);
            model::replay::replay_records(settings.as_ref().map_err(String::clone)?, log.take().into_iter())
        })
    }
}
