//! Choosing the registers of one instruction.
//!
//! Everything that must happen first is done as if at once: values are stored from the registers that
//! they were in after the previous instruction, and then all copies are one parallel move.

use smallvec::SmallVec;

use super::{Arrival, Held, Root, Store, Walk};
use crate::regalloc::urgency::{DEAD, DOOMED};
use crate::regalloc::{Constraint, Effect, Operand, Register, RegisterSet, Timing, Value};

/// A dirty value counts as this much more urgent, since evicting it costs a store too.
const STORE_COST: f32 = 0.05;
/// A value that could be read from its slot is loaded into a free register if it is this urgent afterwards.
const WORTH_LOADING: f32 = 0.5;

/// What one instruction has claimed so far.
#[derive(Default)]
struct Claims {
    /// Registers that it reads.
    inputs: RegisterSet,
    /// Registers that it reads late.
    late_inputs: RegisterSet,
    /// Registers whose contents it destroys.
    destroyed: RegisterSet,
    /// Those of them that it destroys before it has read its inputs.
    temporaries: RegisterSet,
    /// Those of them that hold its results.
    results: RegisterSet,
    arrivals: SmallVec<[Arrival; 8]>,
}

impl Claims {
    /// Where the value now in `register` was after the previous instruction.
    fn origin(&self, register: Register) -> Option<Register> {
        self.arrivals.iter().find(|it| it.to == register).map_or(Some(register), |it| it.from)
    }
}

impl Walk<'_> {
    pub(super) fn walk_instruction(&mut self) {
        let program = self.facts.program;
        let instruction = &program.instructions[self.instruction as usize];
        let range = program.operand_range(self.instruction as usize);
        let operands = &program.operands[range.clone()];
        if operands.first().is_some_and(|operand| operand.constraint == Constraint::Argument) {
            return;
        }
        // Frame states are long, come last and need nothing.
        let demanding = operands.iter().position(|it| it.constraint == Constraint::Anywhere);
        let (demanding, state) = operands.split_at(demanding.unwrap_or(operands.len()));
        let numbered = || range.clone().zip(demanding.iter().copied());
        let state = || (range.start + demanding.len()..).zip(state.iter().copied());

        let mut claims = Claims::default();
        if instruction.effect == Effect::Call {
            self.prepare_call(numbered(), &mut claims);
        } else {
            self.prepare_inputs(numbered(), instruction.clobbers, range.clone(), &mut claims);
            for (position, operand) in
                numbered().filter(|(_, it)| !it.is_read() && it.timing == Timing::Early)
            {
                let allowed = self.registers_for(operand.value) - claims.inputs;
                self.choose_result(position, operand, allowed, RegisterSet::EMPTY, &mut claims);
            }
        }

        for (position, operand) in state().filter(|(_, it)| it.timing == Timing::Early) {
            self.result.registers[position] = self.file.register_of(operand.value);
        }
        for (position, operand) in numbered().chain(state()).filter(|(_, it)| it.is_read()) {
            self.urgency[operand.value.index()] = self.facts.urgency.after[position];
        }
        // Late inputs live a little longer.
        let late = || numbered().chain(state()).filter(|(_, it)| it.is_read() && it.timing == Timing::Late);
        for (_, operand) in late() {
            let urgency = &mut self.urgency[operand.value.index()];
            *urgency = urgency.max(DOOMED);
        }
        let early_inputs =
            numbered().filter(|(_, it)| it.is_read()).filter_map(|(at, _)| self.result.registers[at]);
        let early_inputs: SmallVec<[Register; 4]> = early_inputs.collect();
        self.release_dead();
        for register in (claims.destroyed & self.file.occupied).iter() {
            self.evict(register, &claims);
        }

        for (position, operand) in numbered().filter(|(_, it)| !it.is_read() && it.timing == Timing::Late) {
            let allowed = self.registers_for(operand.value) - claims.late_inputs;
            let mut ties =
                early_inputs.iter().copied().filter(|&it| (allowed - self.file.occupied).contains(it));
            let preferred = self.preferred(operand.value);
            let tie = ties.clone().find(|&it| Some(it) == preferred).or_else(|| ties.next());
            let tie = tie.filter(|_| operand.constraint == Constraint::Tied);
            self.choose_result(position, operand, allowed, tie.into_iter().collect(), &mut claims);
        }
        for (position, operand) in state().filter(|(_, it)| it.timing == Timing::Late) {
            self.result.registers[position] = self.file.register_of(operand.value);
        }
        self.store_for_landing_pad(&claims);
        if instruction.effect != Effect::None {
            self.record_roots();
        }

        for (position, operand) in late() {
            self.urgency[operand.value.index()] = self.facts.urgency.after[position];
        }
        for (position, operand) in numbered().filter(|(_, it)| !it.is_read()) {
            let (value, urgency) = (operand.value, self.facts.urgency.after[position]);
            if let Some(register) = self.result.registers[position].filter(|_| urgency != DEAD) {
                self.becomes_live(value, urgency);
                self.hold(Held { value, register, dirty: true });
            }
        }
        if late().next().is_some() {
            self.release_dead();
        }
        self.result.arrivals.extend(claims.arrivals.into_iter().filter(|it| it.from != Some(it.to)));
    }

    fn prepare_call(&mut self, operands: impl Iterator<Item = (usize, Operand)>, claims: &mut Claims) {
        for (position, operand) in operands {
            if let (true, Constraint::Fixed(to)) = (operand.is_read(), operand.constraint) {
                let (value, from) = (operand.value, self.file.register_of(operand.value));
                self.result.arrivals.push(Arrival { instruction: self.instruction, value, from, to });
                self.result.registers[position] = Some(to);
            }
        }
        claims.destroyed = self.facts.machine.allocatable;
    }

    /// Clears the registers that the instruction insists on, and brings each input to where it must be.
    fn prepare_inputs(
        &mut self,
        operands: impl Iterator<Item = (usize, Operand)> + Clone,
        clobbers: RegisterSet,
        all: std::ops::Range<usize>,
        claims: &mut Claims,
    ) {
        let mut fixed_inputs = RegisterSet::EMPTY;
        claims.destroyed = clobbers;
        for (_, operand) in operands.clone() {
            match operand.constraint {
                Constraint::Fixed(register) if operand.is_read() => fixed_inputs |= register,
                Constraint::Fixed(register) => {
                    claims.destroyed |= register;
                    claims.results |= register;
                    if operand.timing == Timing::Early {
                        claims.temporaries |= register;
                    }
                }
                _ => {}
            }
        }
        let reads = operands.filter(|(_, operand)| operand.is_read());
        let in_registers = |walk: &Self| {
            reads.clone().filter_map(|(_, it)| walk.file.register_of(it.value)).collect::<RegisterSet>()
        };

        let insisted = fixed_inputs | claims.destroyed;
        if !insisted.is_empty() {
            let sources: SmallVec<[_; 4]> =
                reads.clone().map(|(_, it)| self.file.register_of(it.value)).collect();
            for register in (insisted & self.file.occupied).iter() {
                if self.must_leave(register, fixed_inputs, all.clone(), claims) {
                    self.relocate(register, insisted | in_registers(self), claims);
                }
            }
            for ((position, operand), from) in reads.clone().zip(sources) {
                if let Constraint::Fixed(to) = operand.constraint {
                    self.arrive(operand.value, from, to, claims);
                    self.result.registers[position] = Some(to);
                    let is_spare = !(self.file.occupied | claims.destroyed).contains(to);
                    if is_spare && from.is_none() && self.file.register_of(operand.value).is_none() {
                        self.file.insert(Held { value: operand.value, register: to, dirty: false });
                    }
                }
            }
        }

        // The register that a fixed input is copied from may be taken for something else.
        let free_reads = reads.clone().filter(|(_, it)| !matches!(it.constraint, Constraint::Fixed(_)));
        let held = free_reads.clone().filter_map(|(_, it)| self.file.register_of(it.value));
        claims.inputs = fixed_inputs | held.collect::<RegisterSet>();
        for (position, operand) in free_reads {
            let value = operand.value;
            let mut register = self.file.register_of(value);
            if register.is_none() {
                let mut allowed = self.registers_for(value) - claims.inputs - claims.temporaries;
                let is_late = reads.clone().any(|(_, it)| it.value == value && it.timing == Timing::Late);
                allowed =
                    if is_late { allowed - claims.destroyed } else { allowed.avoiding(claims.destroyed) };
                let stays_home = operand.constraint == Constraint::RegisterOrSlot
                    && !self.facts.program.is_constant(value)
                    && (self.facts.urgency.after[position] < WORTH_LOADING
                        || (allowed - self.file.occupied).is_empty());
                if !stays_home {
                    let to = self.take(value, allowed, claims);
                    self.arrive(value, None, to, claims);
                    self.hold(Held { value, register: to, dirty: false });
                    claims.inputs |= to;
                    register = Some(to);
                }
            }
            self.result.registers[position] = register;
            if let Some(register) = register.filter(|_| operand.timing == Timing::Late) {
                claims.late_inputs |= register;
            }
        }
    }

    /// Whether the value in a register that the instruction insists on is in the way, or would be lost.
    fn must_leave(
        &self,
        register: Register,
        fixed_inputs: RegisterSet,
        operands: std::ops::Range<usize>,
        claims: &Claims,
    ) -> bool {
        let value = self.file.get(register).value;
        let (mut belongs, mut outlives) = (false, self.urgency[value.index()] != DEAD);
        let mut is_late = false;
        for position in operands.filter(|&position| self.facts.program.operands[position].value == value) {
            let operand = self.facts.program.operands[position];
            belongs |= operand.constraint == Constraint::Fixed(register);
            is_late |= operand.timing == Timing::Late;
            outlives = self.facts.urgency.after[position] != DEAD;
        }
        claims.temporaries.contains(register)
            || (fixed_inputs.contains(register) && !belongs)
            || (claims.destroyed.contains(register) && (outlives || is_late))
    }

    /// Moves a value to a register outside `forbidden`, unless it deserves one less than all there.
    fn relocate(&mut self, from: Register, forbidden: RegisterSet, claims: &mut Claims) {
        let value = self.file.get(from).value;
        let allowed = self.registers_for(value) - forbidden;
        let has_room = !(allowed - self.file.occupied).is_empty();
        let is_worthier =
            self.least_urgent(allowed).is_some_and(|other| self.worth(other) < self.worth(from));
        let is_useless = self.worth(from) <= 0.0;
        if is_useless || !(has_room || is_worthier) {
            return self.evict(from, claims);
        }
        let to = self.take(value, allowed, claims);
        self.arrive(value, claims.origin(from), to, claims);
        let held = self.file.remove(from);
        self.file.insert(Held { register: to, ..held });
    }

    fn arrive(&self, value: Value, from: Option<Register>, to: Register, claims: &mut Claims) {
        claims.arrivals.retain(|it| it.to != to);
        claims.arrivals.push(Arrival { instruction: self.instruction, value, from, to });
    }

    fn choose_result(
        &mut self,
        position: usize,
        operand: Operand,
        allowed: RegisterSet,
        ties: RegisterSet,
        claims: &mut Claims,
    ) {
        let register = match operand.constraint {
            Constraint::Fixed(register) => register,
            _ => (ties - claims.results)
                .first()
                .unwrap_or_else(|| self.take(operand.value, allowed - claims.results, claims)),
        };
        claims.results |= register;
        self.result.registers[position] = Some(register);
    }

    /// Finds or makes a free register for a value.
    fn take(&mut self, value: Value, allowed: RegisterSet, claims: &Claims) -> Register {
        let free = allowed - self.file.occupied;
        let wishes = [self.preferred(value), self.usual[value.index()]];
        for wish in wishes.into_iter().flatten().filter(|&wish| allowed.contains(wish)) {
            if free.contains(wish) {
                return wish;
            }
            if self.worth(wish) <= 0.0 && !claims.inputs.contains(wish) {
                self.evict(wish, claims);
                return wish;
            }
        }
        let demanded = self.facts.urgency.demanded[self.instruction as usize];
        free.avoiding(demanded).avoiding(self.loop_carried).first().unwrap_or_else(|| {
            let victim =
                self.least_urgent(allowed).expect("an instruction needs more registers than there are");
            self.evict(victim, claims);
            victim
        })
    }

    /// How bad it would be to evict from an occupied register. At 0 or below it costs nothing.
    fn worth(&self, register: Register) -> f32 {
        let held = self.file.get(register);
        self.urgency[held.value.index()] + if held.dirty { STORE_COST } else { 0.0 }
    }

    fn least_urgent(&self, among: RegisterSet) -> Option<Register> {
        (among & self.file.occupied).iter().min_by(|&a, &b| self.worth(a).total_cmp(&self.worth(b)))
    }

    fn evict(&mut self, register: Register, claims: &Claims) {
        self.store(register, claims);
        self.file.remove(register);
    }

    fn store(&mut self, register: Register, claims: &Claims) {
        let held = self.file.get(register);
        if let Some(from) = claims.origin(register).filter(|_| held.dirty) {
            let frequency = self.facts.program.blocks[self.block].frequency;
            self.result.stores.push(Store {
                instruction: self.instruction,
                value: held.value,
                from,
                frequency,
            });
            self.file.dirty -= register;
        }
    }

    fn release_dead(&mut self) {
        for register in self.file.occupied.iter() {
            if self.urgency[self.file.get(register).value.index()] == DEAD {
                self.file.remove(register);
            }
        }
    }

    fn store_for_landing_pad(&mut self, claims: &Claims) {
        let facts = self.facts;
        let block = &facts.program.blocks[self.block];
        if self.instruction as usize != block.last() {
            return;
        }
        for &pad in block.successors.iter().filter(|&&to| facts.program.blocks[to as usize].is_landing_pad) {
            for &value in &facts.live_in[pad as usize] {
                if let Some(register) = self.file.register_of(value) {
                    self.store(register, claims);
                }
            }
        }
    }

    fn record_roots(&mut self) {
        let (instruction, program) = (self.instruction, self.facts.program);
        self.references.retain(|value| self.urgency[value.index()] != DEAD);
        let constants = self.file.held().map(|held| held.value);
        let constants =
            constants.filter(|&value| program.is_constant(value) && program.ty(value).is_reference());
        for value in self.references.iter().copied().chain(constants) {
            let register = self.file.register_of(value);
            let at_home = register.is_none_or(|register| !self.file.dirty.contains(register));
            self.result.roots.push(Root { instruction, value, register, at_home });
        }
    }
}
