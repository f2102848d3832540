//! The `code` suite. A generated program is called many times, and each outcome must be the same on the
//! model's evaluator, on the VM in every tier and, with the `cranelift` feature, as Cranelift compiles it.

#[cfg(feature = "cranelift")]
mod cranelift;
mod emit;
mod generate;
pub mod intrinsics;
mod program;
pub mod tiers;
pub mod vm;

use std::cell::RefCell;
use std::env;
use std::path::Path;
use std::process::{Command, ExitStatus};

use decisions::{Round, Suite, Tally};
use model::bytecode::{Class, Machine, Value};
use proptest::prelude::*;
use tiers::{TIERS, Tier};
use vm::{ChildVm, Vm};

pub const SUITE: Suite = Suite { name: "code", run: |round| run(&default_vm()?, round) };

/// The calls of one program. Each counts as a case.
const CALLS: usize = 80;

pub type Arguments = (i32, i64);

/// The class files of the program that any bytes stand for. `Case` is the last.
pub fn classes(choices: &[u8]) -> Vec<Vec<u8>> {
    emit::classes(&generate::program(choices))
}

/// Most calls are alike, so that profiles form. The last ones have extreme arguments, and lose the bets.
pub fn calls() -> Vec<Arguments> {
    let edge = |index: usize| generate::INTEGERS[index % generate::INTEGERS.len()];
    let usual =
        (0..CALLS - generate::INTEGERS.len()).map(|call| (9 + call as i32 % 2, 1001 + 32 * call as i64));
    usual.chain((0..).map(|call| (edge(call) as i32, edge(7 * call + 2)))).take(CALLS).collect()
}

/// Each call's outcome on the model, as [`Vm::run`] gives it.
pub fn evaluate(classes: &[Vec<u8>], calls: &[Arguments]) -> Vec<String> {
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

/// Says where a compiler's outcomes first differ from the expected ones.
pub fn compare(calls: &[Arguments], expected: &[String], actual: &[String]) -> Result<(), String> {
    (0..calls.len()).find(|&call| actual.get(call) != Some(&expected[call])).map_or(Ok(()), |call| {
        let actual = actual.get(call).map_or("nothing", String::as_str);
        Err(format!("call {call} of {:?} gives {actual}, not {}", calls[call], expected[call]))
    })
}

/// Runs the program that any bytes stand for in these tiers, and counts its outcomes.
pub fn check(vm: &mut dyn Vm, tiers: &[Tier], variation: u8, choices: &[u8]) -> Result<Tally, String> {
    let program = generate::program(choices);
    let (classes, calls) = (emit::classes(&program), calls());
    let (expected, mut tally) = (evaluate(&classes, &calls), Tally::new());
    let mut judge = |name: &str, detail: &str, outcomes: Result<Vec<String>, String>| {
        tally.insert(format!("programs alike on {name}"), 1);
        let verdict = outcomes.and_then(|actual| compare(&calls, &expected, &actual));
        verdict.map_err(|error| format!("{name} ({detail}): {error}\n{program:?}"))
    };
    #[cfg(feature = "cranelift")]
    judge("Cranelift", "from the tree", cranelift::run(&program, &calls))?;
    for tier in tiers {
        let options = tier.options(variation);
        judge(tier.name, &options, vm.run(&options, &classes, &calls))?;
    }
    for outcome in &expected {
        *tally.entry(outcome.strip_prefix("java/lang/").unwrap_or("a result").into()).or_default() += 1;
    }
    Ok(tally)
}

/// `$SCORCH`, or else the VM beside this program. Under `cargo run` that is built first, so it is never stale.
fn default_vm() -> Result<String, String> {
    if let Ok(command) = env::var("SCORCH") {
        return Ok(command);
    }
    let path = env::current_exe().map_err(|error| error.to_string())?.with_file_name("scorch");
    if let (Some(cargo), Some(folder)) = (env::var_os("CARGO"), path.parent().and_then(Path::file_name)) {
        let profile = if folder == "debug" { "dev".as_ref() } else { folder };
        let built = Command::new(cargo)
            .args(["build", "-p", "scorch-jvm", "--bin", "scorch", "--profile"])
            .arg(profile)
            .status();
        built.ok().filter(ExitStatus::success).ok_or("the VM does not build")?;
    }
    let command = path.is_file().then(|| path.display().to_string());
    command.ok_or_else(|| "there is no VM: run `cargo build --release`, or set SCORCH to its path".into())
}

/// The suite, on the VM that `command` starts.
pub fn run(command: &str, round: Round) -> Result<Tally, String> {
    let vm = RefCell::new(ChildVm::new(command)?);
    let programs = Round { cases: round.cases.div_ceil(CALLS as u32), ..round };
    programs.each((any::<u8>(), prop::collection::vec(any::<u8>(), 0..900)), |(variation, choices)| {
        check(&mut *vm.borrow_mut(), &TIERS, variation, &choices)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Exception;

    fn tally(cases: u32, words: impl Fn(&[u8]) -> Vec<String>) -> Tally {
        let choices = prop::collection::vec(any::<u8>(), 0..900);
        Round { seed: 1, cases }
            .each(choices, |choices| Ok(words(&choices).into_iter().map(|word| (word, 1)).collect()))
            .unwrap()
    }

    #[test]
    fn generated_programs_mostly_return_and_throw_every_exception() {
        let tally = tally(300, |choices| {
            let outcomes = evaluate(&classes(choices), &calls()[CALLS - 30..]).into_iter();
            outcomes
                .map(|outcome| if outcome.starts_with("java") { outcome } else { "result".into() })
                .collect()
        });
        assert!(tally["result"] > 180, "{tally:?}");
        assert!(Exception::ALL.iter().all(|exception| tally.contains_key(&exception.class())), "{tally:?}");
    }

    #[test]
    fn generated_programs_have_every_construct() {
        let tally = tally(300, |choices| {
            format!("{:?}", generate::program(choices))
                .split(|c: char| !c.is_alphabetic())
                .map(String::from)
                .collect()
        });
        let constructs = "Interface Default ConstantCallSite MutableCallSite Cast IsInstance ClassOf NewMatrix Clone \
            Copy Switch Synchronized Try Sqrt MultiplyHigh BitCount GetAndAdd CompareAndSet";
        constructs
            .split(' ')
            .for_each(|name| assert!(tally.get(name) > Some(&5), "{name} is rare: {tally:?}"));
    }

    #[cfg(feature = "cranelift")]
    #[test]
    fn cranelift_agrees_with_the_model() {
        tally(100, |choices| {
            let outcomes = cranelift::run(&generate::program(choices), &calls()).unwrap();
            assert_eq!(outcomes, evaluate(&classes(choices), &calls()));
            Vec::new()
        });
    }
}
