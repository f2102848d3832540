//! Which instruction pushed each operand.
//!
//! The message must be HotSpot's, so this is as rough as HotSpot's analysis: it sweeps the code in order and
//! does not go on to a fixed point.

use crate::Code;
use crate::bytecode::{Instruction, decode, instructions};
use crate::flow::StackEffect;

/// The analysis gives up once it has recorded this many stack slots.
const MAX_SLOTS: usize = 1_000_000;

#[derive(Clone, Default)]
struct State {
    /// The pc that pushed each slot, if all paths agree.
    stack: Vec<Option<u32>>,
    /// A bit for each of the first 64 locals that has been stored to.
    written: u64,
}

pub(super) struct Sources {
    before: Vec<Option<State>>,
    slots: usize,
    has_grown: bool,
}

impl Sources {
    /// Analyses enough of `code` to describe the operands at `goal`.
    pub fn up_to(code: Code<'_>, goal: u32) -> Self {
        let mut sources = Self { before: vec![None; code.bytes().len()], slots: 0, has_grown: true };
        sources.before[0] = Some(State::default());
        for entry in code.handlers() {
            sources.before[entry.handler as usize].get_or_insert(State { stack: vec![None], written: 0 });
        }
        while std::mem::take(&mut sources.has_grown) {
            for (pc, _) in instructions(code.bytes()) {
                if pc == goal && sources.before[pc as usize].is_some() || sources.slots > MAX_SLOTS {
                    return sources;
                }
                sources.step(code, pc);
            }
        }
        sources
    }

    /// The pc that pushed the operand `depth` slots below the top at `pc`.
    pub fn of(&self, pc: u32, depth: usize) -> Option<u32> {
        *self.before[pc as usize].as_ref()?.stack.iter().rev().nth(depth)?
    }

    /// Whether a local may no longer hold its argument at `pc`.
    pub fn is_written(&self, pc: u32, local: u16) -> bool {
        local >= 64 || self.before[pc as usize].as_ref().is_some_and(|state| state.written >> local & 1 != 0)
    }

    fn step(&mut self, code: Code<'_>, pc: u32) {
        let Some(mut state) = self.before[pc as usize].clone() else { return };
        let (instruction, next) = decode(code.bytes(), pc);
        match (instruction, StackEffect::of(&instruction, code.image())) {
            (Instruction::CheckCast(_), _) => {}
            (_, StackEffect::Shuffle(shuffle)) => shuffle.apply(&mut state.stack),
            (_, effect) => {
                state.stack.truncate(state.stack.len() - effect.popped());
                state.stack.extend(std::iter::repeat_n(Some(pc), effect.pushed()));
            }
        }
        if let Instruction::Store(kind, local) = instruction {
            state.written |= ((1u64 << kind.slots()) - 1).unbounded_shl(local.into());
        }
        if instruction.falls_through() {
            self.merge(next, &mut state);
        }
        instruction.for_each_target(|target| self.merge(target, &mut state));
    }

    fn merge(&mut self, pc: u32, state: &mut State) {
        match self.before.get_mut(pc as usize) {
            Some(Some(old)) => {
                let slots = state.stack.iter_mut().zip(&old.stack);
                slots.filter(|(new, old)| new != old).for_each(|(new, _)| *new = None);
                state.written |= old.written;
                old.clone_from(state);
            }
            Some(unreached) if self.slots <= MAX_SLOTS => {
                *unreached = Some(state.clone());
                self.slots += state.stack.len();
                self.has_grown = true;
            }
            _ => {}
        }
    }
}
