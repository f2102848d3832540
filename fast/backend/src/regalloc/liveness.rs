//! Which values are live into each block. The work is proportional to the size of the answer.

use std::ops::RangeInclusive;

use super::program::indexes;
use super::{Program, Value};
use crate::groups::Groups;

const NONE: u32 = u32::MAX;
/// Constants compete for registers only in loops of up to this many blocks.
const CONSTANT_REACH: usize = 128;

/// The stretches of blocks that end in a jump back to their start. They guide choices only, so it does
/// no harm that they describe irreducible loops loosely.
pub struct Loops {
    /// For a header, its last predecessor.
    ends: Vec<u32>,
    /// For each block, the nearest header whose stretch holds it.
    innermost: Vec<u32>,
}

impl Loops {
    pub fn of(program: &Program, predecessors: &Groups<u32>) -> Self {
        let last_jump_back =
            |block: usize| predecessors[block].last().filter(|&&from| from as usize >= block);
        let ends: Vec<u32> =
            (0..program.blocks.len()).map(|block| *last_jump_back(block).unwrap_or(&NONE)).collect();
        let mut open: Vec<u32> = Vec::new();
        let innermost = (0..ends.len() as u32).map(|block| {
            while open.pop_if(|header| ends[*header as usize] < block).is_some() {}
            if ends[block as usize] != NONE {
                open.push(block);
            }
            *open.last().unwrap_or(&NONE)
        });
        Self { innermost: innermost.collect(), ends }
    }

    pub fn end_of(&self, header: usize) -> Option<usize> {
        (self.ends[header] != NONE).then(|| self.ends[header] as usize)
    }

    pub fn around(&self, block: usize) -> Option<RangeInclusive<usize>> {
        let header = self.innermost[block];
        (header != NONE).then(|| header as usize..=self.ends[header as usize] as usize)
    }
}

/// Walks up from each use to the definition. A constant can be made anywhere, so it counts as live only
/// in a loop that uses it, where keeping it in a register may pay.
pub fn live_in(program: &Program, predecessors: &Groups<u32>, loops: &Loops) -> Groups<Value> {
    let mut defined_in = vec![NONE; program.value_count()];
    let mut last_seen_in = vec![NONE; program.value_count()];
    let mut uses = Vec::new();
    for (block, index) in program.blocks.iter().zip(0..) {
        for parameter in &block.parameters {
            defined_in[parameter.index()] = index;
            last_seen_in[parameter.index()] = index;
        }
        for operand in indexes(&block.instructions).flat_map(|instruction| program.operands_of(instruction)) {
            let seen = std::mem::replace(&mut last_seen_in[operand.value.index()], index);
            if !operand.is_read() {
                defined_in[operand.value.index()] = index;
            } else if seen != index {
                uses.push((operand.value.0, index));
            }
        }
    }
    let uses = Groups::new(program.value_count(), &uses);

    let mut marked_for = vec![NONE; program.blocks.len()];
    let mut live = Vec::with_capacity(4 * uses.total());
    let mut pending = Vec::new();
    for value in (0..program.value_count() as u32).map(Value) {
        let mut mark = |block: u32| {
            let is_new = std::mem::replace(&mut marked_for[block as usize], value.0) != value.0;
            if is_new {
                live.push((block, value));
            }
            is_new
        };
        if program.is_constant(value) {
            for &block in &uses[value.index()] {
                let stretch =
                    loops.around(block as usize).filter(|it| it.end() - it.start() < CONSTANT_REACH);
                if let Some(stretch) = stretch.filter(|_| mark(block)) {
                    stretch.for_each(|block| _ = mark(block as u32));
                }
            }
            continue;
        }
        pending.extend_from_slice(&uses[value.index()]);
        while let Some(block) = pending.pop() {
            if block != defined_in[value.index()] && mark(block) {
                pending.extend_from_slice(&predecessors[block as usize]);
            }
        }
    }
    Groups::new(program.blocks.len(), &live)
}
