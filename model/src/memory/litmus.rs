//! The classic litmus tests, under their usual names. Each asks whether one outcome can be observed.
//!
//! The verdicts are those published with herdtools7 (github.com/herd/herdtools7, commit 5feffe4). For POWER they are
//! the model's column of `catalogue/herding-cats/ppc/tests/ppc.allowed`, whose other column shows that no machine was
//! seen to do what is forbidden here. For x86-64 they are in `catalogue/x86_64/tests/kinds.txt`.

use super::Architecture::{Power, X64};
use super::Instruction::*;
use super::*;

const X: Location = 0;
const Y: Location = 1;

/// A thread of two accesses, with what the test's name puts between them. A first load is into register 0.
fn pair(first: Instruction, link: &str, second: Instruction) -> Vec<Instruction> {
    match (link, second) {
        ("po", _) => vec![first, second],
        ("sync" | "mfence", _) => vec![first, Fence(super::Fence::Full), second],
        ("lwsync", _) => vec![first, Fence(super::Fence::Light), second],
        ("isync", _) => vec![first, Fence(super::Fence::Instruction), second],
        ("addr", _) => vec![first, AddressFrom(0), second],
        ("ctrl", _) => vec![first, BranchOn(0), second],
        ("ctrlisync", _) => vec![first, BranchOn(0), Fence(super::Fence::Instruction), second],
        ("data", Store(..)) => vec![first, ValueFrom(0), second],
        _ => panic!("no link is named {link}"),
    }
}

/// `name` is a shape and two links, such as `MP+lwsync+addr`.
fn is_observable(architecture: Architecture, name: &str) -> bool {
    let [shape, a, b] = name.split('+').collect::<Vec<_>>()[..] else { panic!("{name} is no name") };
    let reader = |first, link, second| pair(Load(0, first), link, Load(1, second));
    // The threads, what their loads give in order, and what some locations end as.
    let (threads, loaded, memory): (_, &[u64], &[(Location, u64)]) = match shape {
        "SB" => (vec![pair(Store(X, 1), a, Load(0, Y)), pair(Store(Y, 1), b, Load(0, X))], &[0, 0], &[]),
        "MP" => (vec![pair(Store(X, 1), a, Store(Y, 1)), reader(Y, b, X)], &[1, 0], &[]),
        "LB" => (vec![pair(Load(0, X), a, Store(Y, 1)), pair(Load(0, Y), b, Store(X, 1))], &[1, 1], &[]),
        "WRC" => {
            (vec![vec![Store(X, 1)], pair(Load(0, X), a, Store(Y, 1)), reader(Y, b, X)], &[1, 1, 0], &[])
        }
        "IRIW" => {
            (vec![vec![Store(X, 1)], reader(X, a, Y), vec![Store(Y, 1)], reader(Y, b, X)], &[1, 0, 1, 0], &[])
        }
        "R" => (vec![pair(Store(X, 1), a, Store(Y, 1)), pair(Store(Y, 2), b, Load(0, X))], &[0], &[(Y, 2)]),
        "S" => (vec![pair(Store(X, 2), a, Store(Y, 1)), pair(Load(0, Y), b, Store(X, 1))], &[1], &[(X, 2)]),
        "2W2W" => (
            vec![pair(Store(X, 2), a, Store(Y, 1)), pair(Store(Y, 2), b, Store(X, 1))],
            &[],
            &[(X, 2), (Y, 2)],
        ),
        "RWC" => {
            (vec![vec![Store(X, 1)], reader(X, a, Y), pair(Store(Y, 1), b, Load(0, X))], &[1, 0, 0], &[])
        }
        "CoRR" => (vec![vec![Store(X, 1)], reader(X, a, X)], &[1, 0], &[]),
        _ => panic!("no shape is named {shape}"),
    };
    outcomes(architecture, &threads).iter().any(|outcome| {
        loads(outcome) == loaded && memory.iter().all(|(location, value)| outcome.memory[location] == *value)
    })
}

fn loads(outcome: &Outcome) -> Vec<u64> {
    outcome.registers.iter().flat_map(BTreeMap::values).copied().collect()
}

fn check(architecture: Architecture, allowed: &str, forbidden: &str) {
    for (names, expected) in [(allowed, true), (forbidden, false)] {
        names
            .split_whitespace()
            .for_each(|name| assert_eq!(is_observable(architecture, name), expected, "{name}"));
    }
}

#[test]
fn x64_lets_only_a_load_pass_a_store() {
    check(
        X64,
        "SB+po+po SB+mfence+po R+po+po RWC+po+po",
        "SB+mfence+mfence R+po+mfence RWC+po+mfence MP+po+po LB+po+po WRC+po+po S+po+po 2W2W+po+po",
    );
    // These are not in that list, and follow from `x86tso.cat`.
    check(X64, "R+mfence+po", "IRIW+po+po CoRR+po+po");
}

#[test]
fn power_needs_fences_or_dependencies_on_both_sides() {
    check(
        Power,
        "SB+po+po SB+lwsync+lwsync SB+sync+po SB+sync+lwsync
         MP+po+po MP+sync+po MP+po+addr MP+sync+ctrl MP+sync+isync
         LB+po+po LB+addr+po
         WRC+po+po WRC+addr+addr WRC+data+sync WRC+ctrl+ctrlisync
         IRIW+po+po IRIW+addr+addr IRIW+lwsync+lwsync IRIW+sync+addr
         R+po+po R+lwsync+lwsync R+lwsync+sync R+sync+lwsync
         S+po+po S+sync+po S+po+addr
         2W2W+po+po 2W2W+sync+po
         RWC+po+po RWC+addr+sync RWC+lwsync+lwsync",
        "SB+sync+sync
         MP+sync+sync MP+lwsync+lwsync MP+lwsync+addr MP+lwsync+ctrlisync
         LB+addr+addr LB+data+ctrl LB+ctrl+ctrl LB+lwsync+lwsync
         WRC+lwsync+addr WRC+sync+addr WRC+lwsync+ctrlisync
         IRIW+sync+sync
         R+sync+sync
         S+lwsync+data S+lwsync+lwsync
         2W2W+lwsync+lwsync 2W2W+sync+sync
         RWC+sync+sync",
    );
    // These are not in that list by these names, and follow from `ppc.cat`.
    check(Power, "", "S+lwsync+addr S+lwsync+ctrl CoRR+po+po");
}

/// A store may be forwarded to a load past a branch (PPOCA), but not before its address is known (PPOAA).
#[test]
fn power_forwards_a_speculative_store() {
    for (link, expected) in [(BranchOn(0), true), (AddressFrom(0), false)] {
        let reader = vec![Load(0, Y), link, Store(2, 1), Load(1, 2), AddressFrom(1), Load(2, X)];
        let all = outcomes(Power, &[pair(Store(X, 1), "sync", Store(Y, 1)), reader]);
        assert_eq!(all.iter().any(|outcome| loads(outcome) == [1, 1, 0]), expected);
    }
}

#[test]
fn exactly_one_of_two_compare_and_exchanges_stores() {
    for architecture in [X64, Power] {
        let threads = [1, 2].map(|new| vec![CompareAndExchange { witness: 0, at: X, expected: 0, new }]);
        let all =
            Vec::from_iter(outcomes(architecture, &threads).iter().map(|it| (loads(it), it.memory[&X])));
        assert_eq!(all, [(vec![0, 1], 1), (vec![2, 0], 2)]);
    }
}

/// Without (scXX) this would be 2+2W, which POWER allows.
#[test]
fn power_keeps_the_reservations_of_a_thread_in_order() {
    let thread = |a, b| vec![Exchange { old: 0, at: a, new: 2 }, Exchange { old: 1, at: b, new: 1 }];
    let all = outcomes(Power, &[thread(X, Y), thread(Y, X)]);
    assert!(all.iter().all(|outcome| outcome.memory.values().any(|&last| last != 2)));
}

#[test]
fn an_exchange_is_a_fence_on_x64_only() {
    let threads = [(X, Y), (Y, X)].map(|(at, other)| vec![Exchange { old: 0, at, new: 1 }, Load(1, other)]);
    let is_observable = |architecture| outcomes(architecture, &threads).iter().any(|it| loads(it) == [0; 4]);
    assert_eq!([X64, Power].map(is_observable), [false, true]);
}
