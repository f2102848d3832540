//! The `code` suite. A generated program is called many times, and each outcome must be the same on the
//! model's evaluator, on the VM in every tier and, with the `cranelift` feature, as Cranelift compiles it.

#[cfg(feature = "cranelift")]
mod cranelift;
mod emit;
mod generate;
mod program;
pub mod vm;

use std::cell::RefCell;

use decisions::{Round, Suite, Tally};
use model::bytecode::{Class, Machine, Value};
use proptest::prelude::*;
use tempfile::TempDir;
use vm::{TIERS, Vm};

pub const SUITE: Suite = Suite { name: "code", run };

/// The calls of one program. Each counts as a case.
const CALLS: usize = 80;

pub type Arguments = (i32, i64);

/// The class files of the program that any bytes stand for: `Cell`, `Sub` and `Case`.
pub fn classes(choices: &[u8]) -> Vec<Vec<u8>> {
    emit::classes(&generate::program(choices))
}

/// Most calls are alike, so that profiles form. The last ones have extreme arguments, and lose the bets.
fn calls() -> Vec<Arguments> {
    let edge = |index: usize| generate::INTEGERS[index % generate::INTEGERS.len()];
    let usual =
        (0..CALLS - generate::INTEGERS.len()).map(|call| (9 + call as i32 % 2, 1001 + 32 * call as i64));
    usual.chain((0..).map(|call| (edge(call) as i32, edge(7 * call + 2)))).take(CALLS).collect()
}

fn evaluate(classes: &[Vec<u8>], calls: &[Arguments]) -> Vec<String> {
    let classes: Vec<_> = classes.iter().map(|file| Class::parse(file)).collect();
    let mut machine = Machine::new(&classes);
    let outcome = |&(int, long): &Arguments| match machine.call(
        "Case",
        emit::ENTRY.0,
        emit::ENTRY.1,
        &[Value::Int(int), Value::Long(long)],
    ) {
        Ok(Some(Value::Long(result))) => result.to_string(),
        Ok(other) => unreachable!("the entry gives a long, not {other:?}"),
        Err(exception) => exception,
    };
    calls.iter().map(outcome).collect()
}

/// The VMs, which are started when they are first needed and again after a crash.
pub struct Checker {
    vms: [Option<Vm>; TIERS.len()],
    driver: TempDir,
}

impl Checker {
    pub fn new() -> Result<Self, String> {
        Ok(Self { vms: Default::default(), driver: vm::compile_driver()? })
    }

    /// Runs the program that any bytes stand for, and counts its outcomes.
    pub fn check(&mut self, choices: &[u8]) -> Result<Tally, String> {
        let program = generate::program(choices);
        let (classes, calls) = (emit::classes(&program), calls());
        for (slot, (_, options)) in self.vms.iter_mut().zip(TIERS) {
            let vm = slot.take().map_or_else(|| Vm::start(self.driver.path(), options), Ok)?;
            slot.insert(vm).submit(&classes, &calls);
        }
        let expected = evaluate(&classes, &calls);
        let mut results = Vec::new();
        #[cfg(feature = "cranelift")]
        results.push(("Cranelift", cranelift::run(&program, &calls)));
        for (slot, (name, _)) in self.vms.iter_mut().zip(TIERS) {
            let outcomes = slot.as_mut().expect("it was started").outcomes();
            slot.take_if(|_| outcomes.is_err());
            results.push((name, outcomes));
        }

        let mut tally = Tally::new();
        for (name, outcomes) in results {
            let outcomes = outcomes.map_err(|error| format!("{name}: {error}\n{program:?}"))?;
            if let Some(call) = (0..CALLS).find(|&call| outcomes.get(call) != Some(&expected[call])) {
                let (actual, expected) =
                    (outcomes.get(call).map_or("nothing", String::as_str), &expected[call]);
                return Err(format!(
                    "{name}: call {call} of {:?} gives {actual}, not {expected}\n{program:?}",
                    calls[call]
                ));
            }
            tally.insert(format!("programs alike on {name}"), 1);
        }
        for outcome in &expected {
            *tally.entry(outcome.strip_prefix("java/lang/").unwrap_or("a result").into()).or_default() += 1;
        }
        Ok(tally)
    }
}

/// [`Checker::check`] with VMs that last as long as the thread, for fuzzers.
pub fn check(choices: &[u8]) -> Result<Tally, String> {
    thread_local!(static CHECKER: RefCell<Result<Checker, String>> = RefCell::new(Checker::new()));
    CHECKER.with_borrow_mut(|checker| checker.as_mut().map_err(|error| error.clone())?.check(choices))
}

fn run(round: Round) -> Result<Tally, String> {
    let checker = RefCell::new(Checker::new()?);
    let programs = Round { cases: round.cases.div_ceil(CALLS as u32), ..round };
    programs.each(prop::collection::vec(any::<u8>(), 0..900), |choices| checker.borrow_mut().check(&choices))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Exception;

    #[test]
    fn generated_programs_mostly_return_and_throw_every_exception() {
        let (calls, round) = (&calls()[CALLS - 30..], Round { seed: 1, cases: 150 });
        let tally = round.each(prop::collection::vec(any::<u8>(), 0..900), |choices| {
            let outcomes = evaluate(&classes(&choices), calls).into_iter();
            Ok(outcomes
                .map(|outcome| (if outcome.starts_with("java") { outcome } else { "result".into() }, 1))
                .collect())
        });
        let tally = tally.unwrap();
        assert!(tally["result"] > 100, "{tally:?}");
        assert!(Exception::ALL.iter().all(|exception| tally.contains_key(&exception.class())), "{tally:?}");
    }
}
