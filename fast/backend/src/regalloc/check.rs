//! Proves an allocation correct, knowing nothing of how it was made.
//!
//! It runs the program on names in place of numbers. Each register and slot holds the set of values that
//! it is known to equal; where paths meet, the sets are intersected until nothing changes. Every input
//! must be in the set of its place. A safepoint must report only places that hold a reference, each once,
//! and wipes any reference that it does not report, as a collector would by moving the object.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::program::indexes;
use super::{Allocation, Constraint, Effect, Machine, Operand, Place, Program, Timing, Type, Value};

type Names = SmallVec<[Value; 2]>;
type State = FxHashMap<Place, Names>;

struct Checker<'a> {
    program: &'a Program,
    machine: &'a Machine,
    allocation: &'a Allocation,
}

/// The error names the first instruction that is wrong.
pub fn check(program: &Program, machine: &Machine, allocation: &Allocation) -> Result<(), String> {
    let checker = Checker { program, machine, allocation };
    let mut entries: Vec<Option<State>> = vec![None; program.blocks.len()];
    entries[0] = Some(State::default());
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(index) = pending.pop_first() {
        let block = &program.blocks[index];
        let mut state = entries[index].clone().unwrap_or_default();
        for at in indexes(&block.instructions) {
            checker.instruction(at, &mut state).map_err(|fault| format!("instruction {at}: {fault}"))?;
        }
        for &to in &block.successors {
            let arriving = checker.cross(index, to as usize, state.clone());
            let changed = match &mut entries[to as usize] {
                Some(entry) => intersect(entry, &arriving),
                entry => entry.replace(arriving).is_none(),
            };
            if changed {
                pending.insert(to as usize);
            }
        }
    }
    Ok(())
}

/// Returns whether anything was removed.
fn intersect(state: &mut State, other: &State) -> bool {
    let mut changed = false;
    state.retain(|place, names| {
        let before = names.len();
        names.retain(|name| other.get(place).is_some_and(|theirs| theirs.contains(name)));
        changed |= names.len() != before;
        !names.is_empty()
    });
    changed
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Checker<'_> {
    fn cross(&self, from: usize, to: usize, mut state: State) -> State {
        let target = &self.program.blocks[to];
        if target.is_landing_pad {
            state.retain(|place, _| !matches!(place, Place::Register(_)));
        }
        if !target.parameters.is_empty() {
            let mut phis_of: FxHashMap<Value, Names> = FxHashMap::default();
            for (position, &parameter) in target.parameters.iter().enumerate() {
                phis_of.entry(self.program.argument(from, position)).or_default().push(parameter);
            }
            for names in state.values_mut() {
                let phis: Names =
                    names.iter().filter_map(|name| phis_of.get(name)).flatten().copied().collect();
                names.retain(|name| !target.parameters.contains(name));
                names.extend(phis);
            }
        }
        state
    }

    fn names(&self, state: &State, place: Place) -> Names {
        match place {
            Place::Constant(value) if self.program.is_constant(value) => smallvec![value],
            _ => state.get(&place).cloned().unwrap_or_default(),
        }
    }

    fn instruction(&self, at: usize, state: &mut State) -> Result<(), String> {
        let (program, instruction) = (self.program, &self.program.instructions[at]);
        for copy in &self.allocation.moves[at] {
            self.check_place(copy.to, copy.ty)?;
            let mut names = self.names(state, copy.from);
            names.retain(|name| program.ty(*name) == copy.ty);
            if !matches!(copy.from, Place::Register(_)) && !matches!(copy.to, Place::Register(_)) {
                self.machine.scratch.iter().for_each(|&scratch| _ = state.remove(&Place::Register(scratch)));
            }
            state.insert(copy.to, names);
        }
        self.machine.scratch.iter().for_each(|&scratch| _ = state.remove(&Place::Register(scratch)));

        let operands = program.operands_of(at).iter().zip(&self.allocation.places[program.operand_range(at)]);
        let operands = operands.filter(|(operand, _)| operand.constraint != Constraint::Argument);
        let each = |is_read: bool, timing: Timing| {
            operands.clone().filter(move |(it, _)| it.is_read() == is_read && it.timing == timing)
        };
        let results: SmallVec<[Place; 4]> =
            operands.clone().filter(|(it, _)| !it.is_read()).map(|it| *it.1).collect();
        for (operand, &place) in operands.clone() {
            self.check_constraint(*operand, place)?;
        }
        for (index, place) in results.iter().enumerate() {
            require(!results[..index].contains(place), || format!("two results share {place:?}"))?;
        }
        let read = |state: &State, timing| {
            each(true, timing).try_for_each(|(operand, &place)| {
                let value = operand.value;
                require(self.names(state, place).contains(&value), || {
                    format!("{value:?} is not in {place:?}")
                })
            })
        };

        each(false, Timing::Early).for_each(|(_, place)| _ = state.remove(place));
        read(state, Timing::Early)?;
        let clobbers =
            if instruction.effect == Effect::Call { self.machine.allocatable } else { instruction.clobbers };
        for place in clobbers.iter().map(Place::Register).chain(results) {
            state.remove(&place);
        }
        if instruction.effect != Effect::None {
            self.collect(at, state)?;
        }
        read(state, Timing::Late)?;
        for (operand, &place) in operands.clone().filter(|(operand, _)| !operand.is_read()) {
            state.insert(place, smallvec![operand.value]);
        }
        Ok(())
    }

    fn collect(&self, at: usize, state: &mut State) -> Result<(), String> {
        let mut reported = FxHashMap::default();
        for &(place, ty) in &self.allocation.references[at] {
            let holds_one =
                state.get(&place).is_some_and(|names| names.iter().any(|&it| self.program.ty(it) == ty));
            require(ty.is_reference() && holds_one, || {
                format!("{place:?} is reported but holds no reference")
            })?;
            require(reported.insert(place, ()).is_none(), || format!("{place:?} is reported twice"))?;
        }
        state.retain(|place, names| {
            reported.contains_key(place) || !names.iter().any(|&name| self.program.ty(name).is_reference())
        });
        Ok(())
    }

    fn check_place(&self, place: Place, ty: Type) -> Result<(), String> {
        let fits = match place {
            Place::Register(register) => {
                register.class() == ty.class()
                    && (self.machine.allocatable.contains(register)
                        || self.machine.scratch.contains(&register))
            }
            Place::Slot(slot) => slot < self.allocation.slots,
            Place::Constant(_) => false,
        };
        require(fits, || format!("{place:?} cannot hold {ty:?}"))
    }

    fn check_constraint(&self, operand: Operand, place: Place) -> Result<(), String> {
        let fits = match (operand.constraint, place) {
            (Constraint::Fixed(wanted), _) => place == Place::Register(wanted),
            (_, Place::Register(register)) => self.machine.allocatable.contains(register),
            (Constraint::Anywhere, Place::Constant(_)) => return Ok(()),
            (Constraint::RegisterOrSlot | Constraint::Anywhere, Place::Slot(_)) => true,
            _ => false,
        };
        require(fits, || format!("{operand:?} cannot be in {place:?}"))?;
        self.check_place(place, self.program.ty(operand.value))
    }
}
