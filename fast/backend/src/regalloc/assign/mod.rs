//! The walk that chooses registers, block by block.

mod file;
mod instruction;
mod merge;

use std::ops::Range;

use file::RegisterFile;

use super::program::indexes;
use super::urgency::{DEAD, Hint};
use super::{Facts, Register, RegisterSet, Value};

/// Loops are walked again until that has cost this many times the whole program.
const REPEAT_BUDGET: usize = 3;
/// How far a chain of hints is followed.
const HINT_STEPS: usize = 6;

/// A value in a register, at the edge of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub value: Value,
    pub register: Register,
    /// The value's slot may not hold it.
    pub dirty: bool,
}

/// Before an instruction, a value is stored because it is about to be needed from its slot.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub instruction: u32,
    pub value: Value,
    pub from: Register,
    pub frequency: f32,
}

/// One of the simultaneous copies before an instruction. `from` is `None` for the value's home.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub instruction: u32,
    pub value: Value,
    pub from: Option<Register>,
    pub to: Register,
}

/// A reference that is live across a safepoint.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub instruction: u32,
    pub value: Value,
    pub register: Option<Register>,
    pub at_home: bool,
}

/// The lists are in the order of the instructions.
#[derive(Default)]
pub struct Assignment {
    /// For each operand; `None` is the value's home.
    pub registers: Vec<Option<Register>>,
    pub stores: Vec<Store>,
    pub arrivals: Vec<Arrival>,
    pub roots: Vec<Root>,
    held: Vec<Held>,
    /// Ranges of `held`, by block. Only a block where paths meet has an entry.
    entries: Vec<Option<Range<u32>>>,
    exits: Vec<Option<Range<u32>>>,
}

impl Assignment {
    pub fn entry(&self, block: usize) -> Option<&[Held]> {
        self.entries[block].as_ref().map(|range| &self.held[indexes(range)])
    }

    /// `None` until the block has been walked.
    pub fn exit(&self, block: usize) -> Option<&[Held]> {
        self.exits[block].as_ref().map(|range| &self.held[indexes(range)])
    }

    fn keep(&mut self, held: impl Iterator<Item = Held>) -> Option<Range<u32>> {
        let start = self.held.len() as u32;
        self.held.extend(held);
        Some(start..self.held.len() as u32)
    }

    fn forget_from(&mut self, instruction: u32) {
        self.stores.truncate(self.stores.partition_point(|it| it.instruction < instruction));
        self.arrivals.truncate(self.arrivals.partition_point(|it| it.instruction < instruction));
        self.roots.truncate(self.roots.partition_point(|it| it.instruction < instruction));
    }
}

struct Walk<'a> {
    facts: &'a Facts<'a>,
    file: RegisterFile,
    /// The references that are live here, and some that have died: those have `urgency` [`DEAD`].
    references: Vec<Value>,
    /// By value, at this point. Meaningful for the live ones.
    urgency: Vec<f32>,
    /// By value: the register that it, or a value on its way to becoming it, had last.
    usual: Vec<Option<Register>>,
    /// The registers that the innermost loop's phis start in, kept clear for their next values.
    loop_carried: RegisterSet,
    block: usize,
    instruction: u32,
    result: Assignment,
}

pub fn assign(facts: &Facts) -> Assignment {
    let program = facts.program;
    let (values, blocks) = (program.value_count(), program.blocks.len());
    let mut walk = Walk {
        facts,
        file: RegisterFile::new(values),
        references: Vec::new(),
        urgency: vec![DEAD; values],
        usual: vec![None; values],
        loop_carried: RegisterSet::EMPTY,
        block: 0,
        instruction: 0,
        result: Assignment {
            registers: vec![None; program.operands.len()],
            entries: vec![None; blocks],
            exits: vec![None; blocks],
            ..Assignment::default()
        },
    };
    let mut budget = REPEAT_BUDGET * program.instructions.len();
    let mut reconsidered = vec![false; blocks];
    let mut block = 0;
    while block < blocks {
        walk.block(block);
        let header =
            program.blocks[block].successors.first().map(|&header| header as usize).filter(|&header| {
                facts.loops.end_of(header) == Some(block)
                    && !std::mem::replace(&mut reconsidered[header], true)
            });
        let end = program.blocks[block].instructions.end;
        block += 1;
        if let Some(header) = header {
            let start = program.blocks[header].instructions.start;
            if let Some(left) = budget.checked_sub((end - start) as usize)
                && walk.ends_unlike_its_start(header)
            {
                walk.result.forget_from(start);
                (block, budget) = (header, left);
            }
        }
    }
    walk.result
}

impl Walk<'_> {
    fn block(&mut self, index: usize) {
        let facts = self.facts;
        let block = &facts.program.blocks[index];
        self.enter(index);
        match facts.predecessors[index] {
            [] => {}
            _ if block.is_landing_pad => {}
            [only] if block.parameters.is_empty() => self.inherit(only as usize),
            _ => {
                self.merge(index);
                self.result.entries[index] = self.result.keep(self.file.held());
            }
        }
        self.loop_carried = facts.loops.around(index).map_or(RegisterSet::EMPTY, |stretch| {
            let header = *stretch.start();
            let parameters = &facts.program.blocks[header].parameters;
            let entry = self.result.entry(header).unwrap_or_default();
            entry.iter().filter(|held| parameters.contains(&held.value)).map(|held| held.register).collect()
        });
        for instruction in block.instructions.clone() {
            self.instruction = instruction;
            self.walk_instruction();
        }
        self.result.exits[index] = self.result.keep(self.file.held());
    }

    /// Starts a block with empty registers.
    fn enter(&mut self, index: usize) {
        let facts = self.facts;
        self.block = index;
        self.file.clear();
        self.references.clear();
        // Values that die on the way in must not look live.
        for &from in &facts.predecessors[index] {
            for held in self.result.exit(from as usize).unwrap_or_default() {
                self.urgency[held.value.index()] = DEAD;
            }
        }
        let live_in = facts.live_in[index].iter().zip(&facts.urgency.live_in[facts.live_in.range(index)]);
        let parameters = facts.program.blocks[index].parameters.iter();
        for (&value, entry) in live_in.chain(parameters.map(|it| (it, &facts.urgency.parameter[it.index()])))
        {
            self.becomes_live(value, entry.urgency);
        }
    }

    fn becomes_live(&mut self, value: Value, urgency: f32) {
        self.urgency[value.index()] = urgency;
        if self.facts.program.ty(value).is_reference() && !self.facts.program.is_constant(value) {
            self.references.push(value);
        }
    }

    fn inherit(&mut self, from: usize) {
        for &held in self.result.exit(from).unwrap_or_default() {
            if self.urgency[held.value.index()] != DEAD {
                self.file.insert(held);
            }
        }
    }

    /// The register that would save a move later.
    fn preferred(&self, mut value: Value) -> Option<Register> {
        for _ in 0..HINT_STEPS {
            match self.facts.urgency.hints[value.index()] {
                Hint::Register(register) => return Some(register),
                Hint::Like(other) if self.usual[other.index()].is_some() => return self.usual[other.index()],
                Hint::Like(other) => value = other,
                Hint::None => break,
            }
        }
        None
    }

    /// Puts a value in a free register, and tells its fellow phi inputs to aim for the same.
    fn hold(&mut self, held: Held) {
        self.file.insert(held);
        let mut value = held.value;
        for _ in 0..HINT_STEPS {
            let Hint::Like(other) = self.facts.urgency.hints[value.index()] else { break };
            if self.usual[other.index()].is_some() {
                break;
            }
            self.usual[other.index()] = Some(held.register);
            value = other;
        }
    }

    fn registers_for(&self, value: Value) -> RegisterSet {
        self.facts.machine.registers(self.facts.program.ty(value).class())
    }
}
