//! Gives frame slots to values. A phi shares one with its inputs where their lives do not overlap, so
//! that a value which stays in the frame crosses a jump for free.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::program::indexes;
use super::urgency::DEAD;
use super::{Facts, Value};

/// Lives in more pieces than this are not joined with others, which bounds the work.
const MAX_PIECES: usize = 256;

/// Ascending, disjoint ranges of instructions.
type Life = SmallVec<[Range<u32>; 2]>;

/// Returns each value's slot, and the number of slots.
pub fn assign(facts: &Facts, needs_slot: impl Fn(Value) -> bool) -> (Vec<u32>, u32) {
    let program = facts.program;
    let spilled: Vec<Value> =
        (0..program.value_count() as u32).map(Value).filter(|&it| needs_slot(it)).collect();
    // Until the end, `slots` holds indexes of `spilled`.
    let mut slots = vec![u32::MAX; program.value_count()];
    if spilled.is_empty() {
        return (slots, 0);
    }
    for (value, index) in spilled.iter().zip(0..) {
        slots[value.index()] = index;
    }
    let mut lives = lives(facts, &slots, spilled.len());
    let mut leaders: Vec<u32> = (0..spilled.len() as u32).collect();

    for (_, phi, input) in affinities(facts, &slots) {
        let (a, b) = (leader(&mut leaders, phi), leader(&mut leaders, input));
        if let Some(joined) = (a != b).then(|| join(&lives[a], &lives[b])).flatten() {
            (lives[a], lives[b]) = (joined, Life::new());
            leaders[b] = a as u32;
        }
    }

    let hull = |(index, life): (usize, &Life)| Some((life.first()?.start, life.last()?.end, index));
    let mut hulls: Vec<_> = lives.iter().enumerate().filter_map(hull).collect();
    hulls.sort_unstable();
    let mut chosen = vec![0; spilled.len()];
    let (mut busy, mut free, mut count) = (BinaryHeap::new(), BinaryHeap::new(), 0);
    for (start, end, index) in hulls {
        while let Some(&Reverse((_, slot))) = busy.peek().filter(|&&Reverse((until, _))| until <= start) {
            busy.pop();
            free.push(Reverse(slot));
        }
        // The lowest slots have the shortest addresses.
        let slot = free.pop().map_or(count, |Reverse(slot)| slot);
        count = count.max(slot + 1);
        busy.push(Reverse((end, slot)));
        chosen[index] = slot;
    }
    for (value, index) in spilled.iter().zip(0..) {
        slots[value.index()] = chosen[leader(&mut leaders, index)];
    }
    (slots, count)
}

fn leader(leaders: &mut [u32], mut index: u32) -> usize {
    while leaders[index as usize] != index {
        leaders[index as usize] = leaders[leaders[index as usize] as usize];
        index = leaders[index as usize];
    }
    index as usize
}

/// The pairs of a phi and its input that both have a slot, the most frequent first.
fn affinities(facts: &Facts, indexes: &[u32]) -> Vec<(f32, u32, u32)> {
    let program = facts.program;
    let mut pairs = Vec::new();
    for (from, block) in program.blocks.iter().enumerate() {
        let Some(&to) = block.successors.first() else { continue };
        for (position, phi) in program.blocks[to as usize].parameters.iter().enumerate() {
            let (phi, input) = (indexes[phi.index()], indexes[program.argument(from, position).index()]);
            if phi != u32::MAX && input != u32::MAX {
                pairs.push((block.frequency, phi, input));
            }
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

fn lives(facts: &Facts, index_of: &[u32], count: usize) -> Vec<Life> {
    let program = facts.program;
    let mut lives = vec![Life::new(); count];
    for (index, block) in program.blocks.iter().enumerate() {
        let Range { start, end } = block.instructions;
        for value in facts.live_in[index].iter().chain(&block.parameters) {
            if let Some(life) = lives.get_mut(index_of[value.index()] as usize) {
                match life.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => life.push(start..end),
                }
            }
        }
        for instruction in indexes(&block.instructions) {
            let next = instruction as u32 + 1;
            for (position, operand) in
                program.operand_range(instruction).zip(program.operands_of(instruction))
            {
                let Some(life) = lives.get_mut(index_of[operand.value.index()] as usize) else { continue };
                if !operand.is_read() {
                    life.extend((next < end).then_some(next..end));
                } else if let Some(last) = life.last_mut().filter(|_| facts.urgency.after[position] == DEAD) {
                    last.end = next;
                }
            }
        }
    }
    lives
}

/// The union of two lives, unless they overlap.
fn join(a: &Life, b: &Life) -> Option<Life> {
    if a.len() + b.len() > MAX_PIECES {
        return None;
    }
    let mut pieces: Life = a.iter().chain(b).cloned().collect();
    pieces.sort_by_key(|piece| piece.start);
    let mut joined = Life::new();
    for piece in pieces {
        match joined.last_mut() {
            Some(last) if last.end > piece.start => return None,
            Some(last) if last.end == piece.start => last.end = piece.end,
            _ => joined.push(piece),
        }
    }
    Some(joined)
}
