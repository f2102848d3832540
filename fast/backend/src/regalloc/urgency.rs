//! How much each value deserves a register at each point, and which register it would like.
//!
//! A value's *chance* is the probability that it is wanted in a register before the next call, with
//! distant uses counting for less. Its *urgency* orders the values at one point in a block: first those
//! with a use in the block, the nearest first, then the others by their chance at the block's end.

use super::liveness::Loops;
use super::program::indexes;
use super::{Constraint, Effect, Program, Register, RegisterSet, Timing, Value};
use crate::groups::Groups;

/// Never read again.
pub const DEAD: f32 = -2.0;
/// A call will take the value from its register before it is next wanted there.
pub const DOOMED: f32 = -1.0;
/// Plus the number of instructions from the use to the block's end.
const USED_IN_BLOCK: f32 = 2.0;
/// The number of instructions that halves a chance.
const HALF_LIFE: f32 = 24.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    Register(Register),
    /// The same register as the phi or the tied result that the value becomes.
    Like(Value),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AtEntry {
    pub urgency: f32,
    pub chance: f32,
}

pub struct Urgency {
    /// For each operand, its value's urgency once the instruction is done.
    pub after: Vec<f32>,
    /// Parallel to the live-in lists.
    pub live_in: Vec<AtEntry>,
    /// By value, for block parameters.
    pub parameter: Vec<AtEntry>,
    /// By value.
    pub hints: Vec<Hint>,
    /// For each instruction, the registers that later ones in its block will demand before any call.
    pub demanded: Vec<RegisterSet>,
}

/// A value's next use, in a walk backwards.
#[derive(Clone, Copy, Default)]
struct Next {
    urgency: f32,
    /// The stretch of code without calls in which that was set.
    stretch: u32,
}

struct Walk<'a> {
    program: &'a Program,
    live_in: &'a Groups<Value>,
    next: Vec<Next>,
    stretch: u32,
    /// The first stretch of the current block. Values last seen before it are dead.
    block_stretch: u32,
    /// By value: how often the use that gave the hint runs.
    hint_weights: Vec<f32>,
    result: Urgency,
}

impl Urgency {
    pub fn of(program: &Program, live_in: &Groups<Value>, loops: &Loops) -> Self {
        let values = program.value_count();
        let result = Self {
            after: vec![DEAD; program.operands.len()],
            live_in: vec![AtEntry::default(); live_in.total()],
            parameter: vec![AtEntry::default(); values],
            hints: vec![Hint::None; values],
            demanded: vec![RegisterSet::EMPTY; program.instructions.len()],
        };
        let (next, hint_weights) = (vec![Next::default(); values], vec![0.0; values]);
        let mut walk = Walk { program, live_in, next, stretch: 0, block_stretch: 0, hint_weights, result };
        // The first round tells the ends of loops what their next iteration needs.
        let blocks = (0..program.blocks.len()).rev();
        for block in blocks.clone().filter(|&block| loops.around(block).is_some()).chain(blocks) {
            walk.block(block);
        }
        walk.result
    }
}

impl Walk<'_> {
    fn urgency(&self, value: Value) -> f32 {
        match self.next[value.index()] {
            next if next.stretch == self.stretch => next.urgency,
            next if next.stretch >= self.block_stretch => DOOMED,
            _ => DEAD,
        }
    }

    fn set(&mut self, value: Value, urgency: f32) {
        self.next[value.index()] = Next { urgency, stretch: self.stretch };
    }

    fn add_chance(&mut self, value: Value, chance: f32) {
        self.set(value, (self.urgency(value).max(0.0) + chance).min(1.0));
    }

    /// The most frequent use has its way, and of equals the earliest.
    fn hint(&mut self, value: Value, hint: Hint, weight: f32) {
        if weight >= self.hint_weights[value.index()] {
            self.hint_weights[value.index()] = weight;
            self.result.hints[value.index()] = hint;
        }
    }

    fn block(&mut self, index: usize) {
        let (program, live_in) = (self.program, self.live_in);
        let block = &program.blocks[index];
        self.stretch += 1;
        self.block_stretch = self.stretch;

        let successors = || block.successors.iter().map(|&to| (to as usize, &program.blocks[to as usize]));
        let total: f32 = successors().map(|(_, successor)| successor.frequency).sum();
        for (to, successor) in successors() {
            let probability = if successor.is_landing_pad { 0.0 } else { successor.frequency / total };
            for (&value, entry) in live_in[to].iter().zip(live_in.range(to)) {
                self.add_chance(value, probability * self.result.live_in[entry].chance);
            }
            for (position, &parameter) in successor.parameters.iter().enumerate() {
                let argument = program.argument(index, position);
                self.add_chance(argument, self.result.parameter[parameter.index()].chance);
                self.hint(argument, Hint::Like(parameter), block.frequency);
            }
        }

        let mut demanded = RegisterSet::EMPTY;
        for instruction in indexes(&block.instructions).rev() {
            self.result.demanded[instruction] = demanded;
            let used_here = USED_IN_BLOCK + (block.last() - instruction) as f32;
            self.instruction(instruction, used_here, block.frequency, &mut demanded);
        }

        let length = block.instructions.len() as f32;
        let at_entry = |urgency: f32| {
            let (chance, distance) = match urgency - USED_IN_BLOCK {
                from_end if from_end >= 0.0 => (1.0, length - 1.0 - from_end),
                _ => (urgency.max(0.0), length),
            };
            AtEntry { urgency, chance: chance * HALF_LIFE / (HALF_LIFE + distance) }
        };
        for (&value, entry) in live_in[index].iter().zip(live_in.range(index)) {
            self.result.live_in[entry] = at_entry(self.urgency(value));
        }
        for &parameter in &block.parameters {
            self.result.parameter[parameter.index()] = at_entry(self.urgency(parameter));
        }
    }

    fn instruction(&mut self, index: usize, used_here: f32, frequency: f32, demanded: &mut RegisterSet) {
        let program = self.program;
        let instruction = &program.instructions[index];
        let operands = || program.operand_range(index).zip(program.operands_of(index));
        for (position, operand) in operands() {
            self.result.after[position] = self.urgency(operand.value);
        }
        if instruction.effect == Effect::Call {
            self.stretch += 1;
            *demanded = RegisterSet::EMPTY;
        }
        *demanded |= instruction.clobbers;

        let mut tied = None;
        for (position, operand) in operands() {
            let value = operand.value;
            if let Constraint::Fixed(register) = operand.constraint {
                *demanded |= register;
            }
            match operand.constraint {
                Constraint::Tied => tied = Some(value),
                _ if !operand.is_read() => {}
                Constraint::Argument => {}
                Constraint::Anywhere if self.urgency(value) == DEAD => self.set(value, 0.0),
                Constraint::Anywhere => {}
                Constraint::Fixed(register) => {
                    // A value that has been through a call is loaded straight into the register.
                    if self.stretch - self.block_stretch <= 1 || self.result.after[position] == DEAD {
                        self.hint(value, Hint::Register(register), frequency);
                    }
                    self.set(value, used_here);
                }
                Constraint::Register | Constraint::RegisterOrSlot => self.set(value, used_here),
            }
        }
        if let Some(result) = tied {
            let last_use = operands().find(|&(position, operand)| {
                operand.is_read() && operand.timing == Timing::Early && self.result.after[position] == DEAD
            });
            if let Some((_, input)) = last_use {
                self.hint(input.value, Hint::Like(result), frequency);
            }
        }
    }
}
