//! The `intrinsics` suite: `LibraryCalls.java` gives the same outcomes in every tier, and passes its own checks.

use std::cell::RefCell;
use std::fs;
use std::sync::LazyLock;

use decisions::{Round, Suite, Tally};
use proptest::prelude::*;

use crate::tiers::{INTERPRETER, TIERS, Tier};
use crate::vm::{ChildVm, Vm, compile_java};
use crate::{CALLS, compare, default_vm};

pub const SUITE: Suite = Suite { name: "intrinsics", run: |round| run(&default_vm()?, round) };

static CLASS: LazyLock<Result<Vec<u8>, String>> = LazyLock::new(|| {
    let folder = compile_java("LibraryCalls", include_str!("../../programs/optimizer/LibraryCalls.java"))?;
    fs::read(folder.path().join("LibraryCalls.class")).map_err(|error| error.to_string())
});

/// The calls of one family of methods. The first `tame` of them make profiles and bets, which the others may lose.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    pub family: u8,
    pub tame: u8,
    pub seed: i64,
}

pub fn check(vm: &mut dyn Vm, tiers: &[Tier], variation: u8, calls: Calls) -> Result<Tally, String> {
    let Calls { family, tame, seed } = calls;
    let call = |index: usize| {
        let is_wild = index >= usize::from(tame) % CALLS;
        (2 * i32::from(family) + i32::from(is_wild), seed.wrapping_add(index as i64))
    };
    let (class, calls): (_, Vec<_>) = ([CLASS.clone()?], (0..CALLS).map(call).collect());
    let expected = vm.run(&INTERPRETER.options(0), &class, &calls)?;
    if let Some(failed) = expected.iter().position(|outcome| outcome.ends_with("Error")) {
        return Err(format!("the call of {:?} gives {}", calls[failed], expected[failed]));
    }
    for tier in tiers {
        let options = tier.options(variation);
        let verdict = vm.run(&options, &class, &calls).and_then(|actual| compare(&calls, &expected, &actual));
        verdict.map_err(|error| format!("{} ({options}): {error}", tier.name))?;
    }
    let mut tally = Tally::new();
    for outcome in &expected {
        *tally.entry(outcome.rsplit_once('/').map_or("a result", |(_, class)| class).into()).or_default() +=
            1;
    }
    Ok(tally)
}

/// The suite, on the VM that `command` starts. A case takes one tier, since the library is interpreted and slow.
pub fn run(command: &str, round: Round) -> Result<Tally, String> {
    let vm = RefCell::new(ChildVm::new(command)?);
    let families = Round { cases: round.cases.div_ceil(CALLS as u32), ..round };
    families.each(
        (1..TIERS.len(), any::<[u8; 3]>(), any::<i64>()),
        |(tier, [variation, family, tame], seed)| {
            check(&mut *vm.borrow_mut(), &TIERS[tier..=tier], variation, Calls { family, tame, seed })
        },
    )
}
