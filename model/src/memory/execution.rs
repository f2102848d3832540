//! The candidate executions of a program, before any axiom is applied.

use std::collections::{BTreeMap, BTreeSet};

use super::relation::Relation;
use super::{Fence, Instruction, Location, Register, combinations};

/// One access to memory. The sets hold the positions in its thread of the loads that it depends on.
#[derive(Clone, Debug, Default)]
pub struct Event {
    /// `None` for a location's initial store.
    pub thread: Option<usize>,
    pub position: usize,
    pub is_store: bool,
    pub location: Location,
    pub value: u64,
    /// Part of an exchange, successful or not.
    pub is_atomic: bool,
    /// The fences between the thread's previous access and this one.
    pub fences: Vec<Fence>,
    pub address: BTreeSet<usize>,
    pub data: BTreeSet<usize>,
    /// Through any earlier branch.
    pub control: BTreeSet<usize>,
    /// Through a branch and then an `isync`.
    pub control_fenced: BTreeSet<usize>,
}

/// One thread's run, with a value assumed for each load.
#[derive(Clone, Default)]
pub struct Trace {
    events: Vec<Event>,
    /// The position of the load that each register came from.
    loads: BTreeMap<Register, usize>,
    /// What the instructions so far say about the next access.
    next: Event,
}

impl Trace {
    pub fn all(thread: &[Instruction], values: &BTreeSet<u64>) -> Vec<Trace> {
        let mut traces = vec![Trace::default()];
        for &instruction in thread {
            let loads = matches!(
                instruction,
                Instruction::Load(..) | Instruction::CompareAndExchange { .. } | Instruction::Exchange { .. }
            );
            let guesses = || values.iter().take(if loads { values.len() } else { 1 });
            let successors =
                |trace: Trace| guesses().map(move |&value| trace.clone().after(instruction, value));
            traces = traces.into_iter().flat_map(successors).collect();
        }
        traces
    }

    pub fn registers(&self) -> BTreeMap<Register, u64> {
        self.loads.iter().map(|(&register, &load)| (register, self.events[load].value)).collect()
    }

    /// `loaded` is what the instruction reads, if it reads.
    fn after(mut self, instruction: Instruction, loaded: u64) -> Trace {
        match instruction {
            Instruction::Load(register, location) => self.load(register, location, loaded, false),
            Instruction::Store(location, value) => self.access(true, location, value, false),
            Instruction::ValueFrom(register) => self.next.data.extend(self.loads.get(&register)),
            Instruction::AddressFrom(register) => self.next.address.extend(self.loads.get(&register)),
            Instruction::BranchOn(register) => self.next.control.extend(self.loads.get(&register)),
            Instruction::Fence(Fence::Instruction) => self.next.control_fenced = self.next.control.clone(),
            Instruction::Fence(fence) => self.next.fences.push(fence),
            Instruction::CompareAndExchange { witness, at, expected, new } => {
                self.load(witness, at, loaded, true);
                self.next.control.insert(self.loads[&witness]);
                if loaded == expected {
                    self.access(true, at, new, true);
                }
            }
            Instruction::Exchange { old, at, new } => {
                self.load(old, at, loaded, true);
                self.access(true, at, new, true);
                // The branch on whether the reservation held is resolved only after the reserving load.
                self.next.control.insert(self.loads[&old]);
            }
        }
        self
    }

    fn load(&mut self, register: Register, location: Location, value: u64, is_atomic: bool) {
        self.loads.insert(register, self.events.len());
        self.access(false, location, value, is_atomic);
    }

    fn access(&mut self, is_store: bool, location: Location, value: u64, is_atomic: bool) {
        let (control, control_fenced) = (self.next.control.clone(), self.next.control_fenced.clone());
        let known = std::mem::replace(&mut self.next, Event { control, control_fenced, ..Event::default() });
        self.events.push(Event {
            position: self.events.len(),
            is_store,
            location,
            value,
            is_atomic,
            ..known
        });
    }
}

pub struct Execution {
    /// Each thread's are adjacent and in program order.
    pub events: Vec<Event>,
    /// From a store to each load that reads it.
    pub reads_from: Relation,
    /// The order of the stores to each location.
    pub coherence: Relation,
}

impl Execution {
    pub fn relation(&self, related: impl Fn(&Event, &Event) -> bool) -> Relation {
        Relation::of(self.events.len(), |a, b| related(&self.events[a], &self.events[b]))
    }

    pub fn final_memory(&self) -> BTreeMap<Location, u64> {
        let is_last = |a| (0..self.events.len()).all(|b| !self.coherence.relates(a, b));
        let last_stores = self.events.iter().enumerate().filter(|&(a, event)| event.is_store && is_last(a));
        last_stores.map(|(_, store)| (store.location, store.value)).collect()
    }
}

/// All executions in which each load reads a store of the value that its trace assumed.
pub fn candidates(traces: &[Trace]) -> Vec<Execution> {
    let mut events = Vec::new();
    for (thread, trace) in traces.iter().enumerate() {
        events.extend(trace.events.iter().map(|event| Event { thread: Some(thread), ..event.clone() }));
    }
    let locations: BTreeSet<_> = events.iter().map(|event| event.location).collect();
    events.extend(locations.iter().map(|&location| Event { is_store: true, location, ..Event::default() }));

    let stores_to = |location| -> Vec<usize> {
        (0..events.len()).filter(|&a| events[a].is_store && events[a].location == location).collect()
    };
    let mut sources = Vec::new();
    for (load, event) in events.iter().enumerate().filter(|(_, event)| !event.is_store) {
        let stores = stores_to(event.location).into_iter().filter(|&a| events[a].value == event.value);
        sources.push(stores.map(|store| (store, load)).collect());
    }
    let mut orders = Vec::new();
    for &location in &locations {
        let starts_initial = |order: &Vec<usize>| events[order[0]].thread.is_none();
        orders.push(permutations(&stores_to(location)).into_iter().filter(starts_initial).collect());
    }

    let mut executions = Vec::new();
    for reads in combinations(&sources) {
        for orders in combinations(&orders) {
            let precedes =
                |a, b, order: &Vec<usize>| order.iter().skip_while(|&&it| it != a).skip(1).any(|&it| it == b);
            executions.push(Execution {
                reads_from: Relation::of(events.len(), |a, b| reads.contains(&(a, b))),
                coherence: Relation::of(events.len(), |a, b| {
                    orders.iter().any(|order| precedes(a, b, order))
                }),
                events: events.clone(),
            });
        }
    }
    executions
}

fn permutations(items: &[usize]) -> Vec<Vec<usize>> {
    let Some((&first, others)) = items.split_first() else { return vec![Vec::new()] };
    let mut all = Vec::new();
    for order in permutations(others) {
        all.extend((0..=order.len()).map(|place| [&order[..place], &[first], &order[place..]].concat()));
    }
    all
}
