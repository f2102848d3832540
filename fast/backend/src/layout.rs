//! The order of blocks in memory.
//!
//! Edges become fall-throughs from the most frequent down. Saving a jump is worth more than straightening
//! a branch, so a loop's jump back goes first and its test ends up at the bottom.

use crate::regalloc::Program;

/// Blocks that run less often than this, per entry, go after all others.
const COLD: f32 = 0.004;
/// How much more a removed jump is worth than a branch that is no longer taken.
const JUMP_BONUS: f32 = 1.25;
/// A block is aligned if branches back to it run this often per entry, and per fall into it.
const ALIGN_RATIO: f32 = 6.0;
const NONE: u32 = u32::MAX;

pub struct Layout {
    pub order: Vec<u32>,
    /// For each block, where a branch to it really goes: past the blocks that only jump on.
    pub destination: Vec<u32>,
    /// For each block, whether it starts a hot loop.
    pub is_loop_top: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    to: u32,
    frequency: f32,
    /// 0 if it cannot fall through.
    worth: f32,
}

impl Layout {
    pub fn new(program: &Program, only_jumps: impl Fn(usize) -> bool) -> Self {
        let destination = destinations(program, only_jumps);
        let mut edges = edges(program, &destination);
        edges.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        let count = program.blocks.len();
        let is_cold = |block: u32| program.blocks[block as usize].frequency < COLD;

        // A chain's two ends name each other.
        let mut other_end: Vec<u32> = (0..count as u32).collect();
        let (mut next, mut is_head) = (vec![NONE; count], vec![true; count]);
        for &Edge { from, to, .. } in
            edges.iter().filter(|it| it.worth > 0.0 && is_cold(it.from) == is_cold(it.to))
        {
            let (head, tail) = (other_end[from as usize], other_end[to as usize]);
            if next[from as usize] == NONE && is_head[to as usize] && head != to {
                (next[from as usize], is_head[to as usize]) = (to, false);
                (other_end[head as usize], other_end[tail as usize]) = (tail, head);
            }
        }

        let chain = |head: u32| {
            std::iter::successors(Some(head), |&it| Some(next[it as usize]).filter(|&it| it != NONE))
        };
        let heads = (0..count as u32).filter(|&it| is_head[it as usize] && destination[it as usize] == it);
        let mut heads: Vec<_> =
            heads.map(|head| (head != 0 && is_cold(head), chain(head).min(), head)).collect();
        heads.sort_unstable();
        let order: Vec<u32> = heads.iter().flat_map(|&(_, _, head)| chain(head)).collect();
        Self { is_loop_top: loop_tops(count, &order, &edges), order, destination }
    }
}

fn destinations(program: &Program, only_jumps: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut destination: Vec<u32> = (0..program.blocks.len() as u32).collect();
    for (index, block) in program.blocks.iter().enumerate().skip(1).rev() {
        if block.is_landing_pad || !only_jumps(index) {
            continue;
        }
        // A loop's header always stays, so even an empty loop has a block.
        let to = block.successors[0] as usize;
        let stays = to <= index && only_jumps(to);
        if !stays {
            destination[index] = destination[to];
        }
    }
    destination
}

fn edges(program: &Program, destination: &[u32]) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(2 * program.blocks.len());
    for (block, from) in program.blocks.iter().zip(0..).filter(|&(_, it)| destination[it as usize] == it) {
        let is_pad = |to: &u32| program.blocks[*to as usize].is_landing_pad;
        let normal = block.successors.iter().filter(|to| !is_pad(to));
        let ways = normal.clone().count();
        for &to in normal {
            let frequency = if ways == 1 { block.frequency } else { program.blocks[to as usize].frequency };
            let worth = frequency * [JUMP_BONUS, 1.0].get(ways - 1).unwrap_or(&0.0);
            edges.push(Edge { from, to: destination[to as usize], frequency, worth });
        }
    }
    edges
}

fn loop_tops(count: usize, order: &[u32], edges: &[Edge]) -> Vec<bool> {
    let mut position = vec![0; count];
    for (index, &block) in order.iter().enumerate() {
        position[block as usize] = index;
    }
    let mut balance = vec![-ALIGN_RATIO; count];
    for edge in edges {
        let (from, to) = (position[edge.from as usize], position[edge.to as usize]);
        if to <= from {
            balance[edge.to as usize] += edge.frequency;
        } else if to == from + 1 {
            balance[edge.to as usize] -= (ALIGN_RATIO - 1.0) * edge.frequency;
        }
    }
    balance.into_iter().map(|balance| balance > 0.0).collect()
}
