//! Decides where values are stored, and turns the chosen registers into places and moves.

use super::assign::{Assignment, Held, Store};
use super::moves::sequence;
use super::program::indexes;
use super::urgency::DEAD;
use super::{Allocation, Constraint, Facts, Move, Place, Register, Value, slots};
use crate::groups::Groups;

/// How a value gets into its slot.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Spill {
    Never,
    /// Each time that it leaves a register, which happens so often in all.
    AtEvictions {
        frequency: f32,
        count: u32,
    },
    /// Once, so the slot holds it all its life.
    AtDefinition,
}

/// A value that crosses a jump, under its names before and after, with the registers that it is in.
struct Crossing {
    source: Value,
    target: Value,
    from: Option<Held>,
    to: Option<Held>,
}

struct Completion<'a> {
    facts: &'a Facts<'a>,
    assignment: Assignment,
    spills: Vec<Spill>,
    slot_of: Vec<u32>,
    slots: u32,
    /// By instruction.
    moves: Vec<(u32, Move)>,
}

fn find(state: &[Held], value: Value) -> Option<Held> {
    state.iter().find(|held| held.value == value).copied()
}

pub fn complete(facts: &Facts, assignment: Assignment) -> Allocation {
    let program = facts.program;
    let spills = vec![Spill::Never; program.value_count()];
    let mut this = Completion { facts, assignment, spills, slot_of: Vec::new(), slots: 0, moves: Vec::new() };
    this.store_on_edges();
    let stores = this.choose_stores();
    (this.slot_of, this.slots) = slots::assign(facts, |value| this.spills[value.index()] != Spill::Never);
    for store in stores {
        let (from, to) = (Place::Register(store.from), this.home(store.value));
        this.moves.push((store.instruction, Move { from, to, ty: program.ty(store.value) }));
    }
    let slots = this.sequence_moves();
    Allocation {
        places: this.places(),
        references: this.references(),
        moves: Groups::new(program.instructions.len(), &this.moves),
        slots,
    }
}

impl Completion<'_> {
    fn home(&self, value: Value) -> Place {
        if self.facts.program.is_constant(value) {
            Place::Constant(value)
        } else {
            Place::Slot(self.slot_of[value.index()])
        }
    }

    fn place(&self, value: Value, register: Option<Register>) -> Place {
        register.map_or_else(|| self.home(value), Place::Register)
    }

    fn is_always_stored(&self, value: Value) -> bool {
        self.spills[value.index()] == Spill::AtDefinition
    }

    /// The jumps into blocks where paths meet: the source, its exit, the target and its entry.
    fn jumps(&self) -> impl Iterator<Item = (usize, &[Held], usize, &[Held])> {
        self.facts.program.blocks.iter().enumerate().filter_map(|(from, block)| {
            let to = *block.successors.first()? as usize;
            Some((from, self.assignment.exit(from)?, to, self.assignment.entry(to)?))
        })
    }

    /// Stores the values that a jump's target expects in their slots.
    fn store_on_edges(&mut self) {
        let mut stores = Vec::new();
        for (from, exit, to, entry) in self.jumps() {
            let block = &self.facts.program.blocks[from];
            for held in exit.iter().filter(|held| held.dirty) {
                let is_live = self.facts.live_in[to].binary_search(&held.value).is_ok();
                if is_live && find(entry, held.value).is_none_or(|there| !there.dirty) {
                    let (instruction, frequency) = (block.last() as u32, block.frequency);
                    stores.push(Store { instruction, value: held.value, from: held.register, frequency });
                }
            }
        }
        self.assignment.stores.append(&mut stores);
    }

    fn choose_stores(&mut self) -> Vec<Store> {
        let (program, assignment, spills) = (self.facts.program, &self.assignment, &mut self.spills);
        for store in &assignment.stores {
            let spill = &mut spills[store.value.index()];
            *spill = match *spill {
                Spill::AtEvictions { frequency, count } => {
                    Spill::AtEvictions { frequency: frequency + store.frequency, count: count + 1 }
                }
                _ => Spill::AtEvictions { frequency: store.frequency, count: 1 },
            };
        }

        let mut stores = Vec::new();
        let mut consider = |spill: &mut Spill, store: Store| {
            // One store is also less code than several.
            if let Spill::AtEvictions { frequency, count } = *spill
                && store.frequency <= frequency * (1.0 + count as f32 / 32.0)
            {
                *spill = Spill::AtDefinition;
                stores.push(store);
            }
        };
        for (index, block) in program.blocks.iter().enumerate() {
            let frequency = block.frequency;
            for &value in &block.parameters {
                let spill = &mut spills[value.index()];
                match find(assignment.entry(index).unwrap_or_default(), value) {
                    Some(Held { register: from, dirty: true, .. }) => {
                        consider(
                            spill,
                            Store { instruction: block.instructions.start, value, from, frequency },
                        );
                    }
                    // The jumps store it.
                    _ if self.facts.urgency.parameter[value.index()].urgency != DEAD => {
                        *spill = Spill::AtDefinition
                    }
                    _ => {}
                }
            }
            for at in indexes(&block.instructions) {
                let instruction = match block.successors.first() {
                    Some(&next) if at == block.last() => program.blocks[next as usize].instructions.start,
                    _ => at as u32 + 1,
                };
                let operands = program.operand_range(at).zip(program.operands_of(at));
                let demanding = operands.take_while(|(_, it)| it.constraint != Constraint::Anywhere);
                for (position, operand) in demanding.filter(|(_, it)| !it.is_read()) {
                    if let Some(from) = assignment.registers[position] {
                        let value = operand.value;
                        consider(&mut spills[value.index()], Store { instruction, value, from, frequency });
                    }
                }
            }
        }
        stores.extend(assignment.stores.iter().filter(|it| spills[it.value.index()] != Spill::AtDefinition));
        stores
    }

    /// Adds the copies before instructions and at jumps. Returns the slots needed, with any that they use.
    fn sequence_moves(&mut self) -> u32 {
        let program = self.facts.program;
        let mut moves = std::mem::take(&mut self.moves);
        let mut parallel = Vec::new();
        let mut slots = self.slots;
        let mut flush = |parallel: &mut Vec<Move>, instruction: u32| {
            let spare = Place::Slot(self.slots);
            sequence(parallel, self.facts.machine, spare, |copy| {
                slots = slots.max(self.slots + u32::from(copy.to == spare));
                moves.push((instruction, copy));
            });
        };
        for arrivals in self.assignment.arrivals.chunk_by(|a, b| a.instruction == b.instruction) {
            parallel.extend(arrivals.iter().map(|it| Move {
                from: self.place(it.value, it.from),
                to: Place::Register(it.to),
                ty: program.ty(it.value),
            }));
            flush(&mut parallel, arrivals[0].instruction);
        }
        for (from, exit, to, entry) in self.jumps() {
            let parameters = &program.blocks[to].parameters;
            let crossing = |source, target| Crossing {
                source,
                target,
                from: find(exit, source),
                to: find(entry, target),
            };
            for held in entry.iter().filter(|held| self.facts.live_in[to].binary_search(&held.value).is_ok())
            {
                self.cross(crossing(held.value, held.value), &mut parallel);
            }
            for (position, &parameter) in parameters.iter().enumerate() {
                if self.facts.urgency.parameter[parameter.index()].urgency != DEAD {
                    let crossing = crossing(program.argument(from, position), parameter);
                    self.store_phi(&crossing, &mut parallel);
                    self.cross(crossing, &mut parallel);
                }
            }
            flush(&mut parallel, program.blocks[from].last() as u32);
        }
        self.moves = moves;
        slots
    }

    fn cross(&self, crossing: Crossing, parallel: &mut Vec<Move>) {
        if let Some(to) = crossing.to {
            let from = self.place(crossing.source, crossing.from.map(|held| held.register));
            parallel.push(Move {
                from,
                to: Place::Register(to.register),
                ty: self.facts.program.ty(crossing.target),
            });
        }
    }

    fn store_phi(&self, crossing: &Crossing, parallel: &mut Vec<Move>) {
        let Crossing { source, target, from, to } = *crossing;
        let is_stored = from.is_none_or(|held| !held.dirty) || self.is_always_stored(source);
        if to.is_none_or(|held| !held.dirty) && !(is_stored && self.home(source) == self.home(target)) {
            let from = self.place(source, from.map(|held| held.register));
            parallel.push(Move { from, to: self.home(target), ty: self.facts.program.ty(target) });
        }
    }

    fn places(&self) -> Vec<Place> {
        let operands = self.facts.program.operands.iter().zip(&self.assignment.registers);
        let places = operands.map(|(operand, &register)| {
            // A slot stays the same from site to site, so more frame states can share their tables.
            let prefers_slot =
                operand.constraint == Constraint::Anywhere && self.is_always_stored(operand.value);
            self.place(operand.value, register.filter(|_| !prefers_slot))
        });
        places.collect()
    }

    fn references(&self) -> Groups<(Place, super::Type)> {
        let program = self.facts.program;
        let mut references = Vec::with_capacity(self.assignment.roots.len());
        for root in &self.assignment.roots {
            let has_slot =
                !program.is_constant(root.value) && (root.at_home || self.is_always_stored(root.value));
            let copies =
                root.register.map(Place::Register).into_iter().chain(has_slot.then(|| self.home(root.value)));
            references.extend(copies.map(|place| (root.instruction, (place, program.ty(root.value)))));
        }
        Groups::new(program.instructions.len(), &references)
    }
}
