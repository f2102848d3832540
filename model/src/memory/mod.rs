//! Axiomatic memory models of x86-64 and POWER: all that a few threads of a few instructions may observe.
//!
//! Every load is given every possible value, every load every store that it could have read from, and the
//! stores to each location every order. An architecture's axioms then say which of these executions exist.
//! Locations are whole words that start as 0.

mod axioms;
mod execution;
#[cfg(test)]
mod litmus;
mod relation;

use std::collections::{BTreeMap, BTreeSet};

use execution::Trace;

pub type Location = usize;
/// Each thread has its own. One that was never loaded holds 0.
pub type Register = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X64,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fence {
    /// `mfence`, or a locked instruction on a private location; `sync`.
    Full,
    /// `lwsync`: orders everything but a store before a load.
    Light,
    /// `isync`: later instructions wait for earlier branches.
    Instruction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instruction {
    Load(Register, Location),
    Store(Location, u64),
    /// Makes the value of the next store depend on a register.
    ValueFrom(Register),
    /// Makes the address of the next access depend on a register.
    AddressFrom(Register),
    /// A conditional branch on a register, which leads to the next instruction either way.
    BranchOn(Register),
    Fence(Fence),
    /// **A23** `lock cmpxchg`, or **A24** a whole reservation loop with its branch on the witness, but without
    /// the fences around it. It stores only if the witness is `expected`.
    CompareAndExchange {
        witness: Register,
        at: Location,
        expected: u64,
        new: u64,
    },
    /// `xchg`, or a reservation loop that always stores and has no branch on the old value.
    Exchange {
        old: Register,
        at: Location,
        new: u64,
    },
}

/// The state once all threads have finished.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// For each thread, the registers that it loaded.
    pub registers: Vec<BTreeMap<Register, u64>>,
    /// The locations that were accessed.
    pub memory: BTreeMap<Location, u64>,
}

/// Every outcome that the architecture allows.
pub fn outcomes(architecture: Architecture, threads: &[Vec<Instruction>]) -> BTreeSet<Outcome> {
    let mut values = BTreeSet::from([0]);
    for instruction in threads.iter().flatten() {
        if let Instruction::Store(_, new)
        | Instruction::CompareAndExchange { new, .. }
        | Instruction::Exchange { new, .. } = instruction
        {
            values.insert(*new);
        }
    }
    let traces: Vec<_> = threads.iter().map(|thread| Trace::all(thread, &values)).collect();
    let mut outcomes = BTreeSet::new();
    for traces in combinations(&traces) {
        for execution in execution::candidates(&traces) {
            if axioms::allows(architecture, &execution) {
                let registers = traces.iter().map(Trace::registers).collect();
                outcomes.insert(Outcome { registers, memory: execution.final_memory() });
            }
        }
    }
    outcomes
}

/// Every way to take one item from each list.
fn combinations<T: Clone>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    let Some((last, others)) = lists.split_last() else { return vec![Vec::new()] };
    let mut all = Vec::new();
    for start in combinations(others) {
        all.extend(last.iter().map(|item| start.iter().chain([item]).cloned().collect()));
    }
    all
}
