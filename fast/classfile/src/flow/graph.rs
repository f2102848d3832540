//! Basic blocks.

use std::ops::Range;

use super::coverage::Coverage;
use crate::bytecode::{decode, instructions};
use crate::{Code, Handler};

/// Blocks are numbered in the order of their code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: Self = Self(0);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of instructions that is entered only at its start, branches only at its end, and lies wholly inside
/// or outside each handler's range.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub start: u32,
    /// The pc of the last instruction.
    pub last: u32,
    /// Exclusive.
    pub end: u32,
    pub is_reachable: bool,
    /// Whether the exception table names it as a handler.
    pub is_handler: bool,
    /// Whether an edge, normal or exceptional, goes back to it in reverse postorder. Every cycle has such a
    /// block, but in an irreducible loop it is not the only way in.
    pub is_loop_header: bool,
    successors: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Graph {
    blocks: Vec<Block>,
    successors: Vec<BlockId>,
    coverage: Coverage,
    /// The block of each entry's handler.
    handlers: Vec<BlockId>,
    order: Vec<BlockId>,
}

impl Graph {
    pub fn of(code: Code<'_>) -> Self {
        let mut graph = Self {
            blocks: split(code),
            successors: vec![],
            handlers: vec![],
            coverage: Coverage::of(code),
            order: vec![],
        };
        for entry in code.handlers() {
            let handler = graph.block_at(entry.handler);
            graph.blocks[handler.index()].is_handler = true;
            graph.handlers.push(handler);
        }
        graph.link(code.bytes());
        graph.search();
        graph
    }

    /// All blocks, unreachable ones included, indexed by [`BlockId`].
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    /// The block that holds `pc`.
    pub fn block_at(&self, pc: u32) -> BlockId {
        BlockId(self.blocks.partition_point(|block| block.start <= pc) as u32 - 1)
    }

    /// Where control goes without an exception, each block once. The fall-through comes first.
    pub fn successors(&self, id: BlockId) -> &[BlockId] {
        let range = &self.block(id).successors;
        &self.successors[range.start as usize..range.end as usize]
    }

    /// The entries of the exception table that cover a block, in order: each one's index and handler.
    pub fn handlers(&self, id: BlockId) -> impl Iterator<Item = (usize, BlockId)> + Clone {
        self.coverage.at(self.block(id).start).map(|(index, _)| (index, self.handlers[index]))
    }

    /// The entries that cover an instruction, in order.
    pub fn covering(&self, pc: u32) -> impl Iterator<Item = Handler> {
        self.coverage.at(pc).map(|(_, entry)| entry)
    }

    /// The reachable blocks, each before its successors and handlers except along back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    fn link(&mut self, code: &[u8]) {
        let mut latest_predecessor = vec![usize::MAX; self.blocks.len()];
        let mut successors = Vec::with_capacity(2 * self.blocks.len());
        for index in 0..self.blocks.len() {
            let first = successors.len() as u32;
            let mut add = |pc| {
                let successor = self.block_at(pc);
                if std::mem::replace(&mut latest_predecessor[successor.index()], index) != index {
                    successors.push(successor);
                }
            };
            let (instruction, next) = decode(code, self.blocks[index].last);
            // The old verifier lets dead code run off the end.
            if instruction.falls_through() && (next as usize) < code.len() {
                add(next);
            }
            instruction.for_each_target(add);
            self.blocks[index].successors = first..successors.len() as u32;
        }
        self.successors = successors;
    }

    /// A depth-first search. It takes handlers and later code first, which puts them late in the order.
    fn search(&mut self) {
        let edges = |id| {
            let handlers = self.handlers(id).map(|(_, handler)| handler);
            (id, handlers.chain(self.successors(id).iter().rev().copied()))
        };
        let mut is_open = vec![None; self.blocks.len()];
        let mut is_loop_header = vec![false; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut path = vec![edges(BlockId::ENTRY)];
        while let Some((id, rest)) = path.last_mut() {
            let next = rest.next();
            is_open[id.index()] = Some(next.is_some());
            match next.map(|next| (next, is_open[next.index()])) {
                Some((next, None)) => path.push(edges(next)),
                Some((next, Some(true))) => is_loop_header[next.index()] = true,
                Some((_, Some(false))) => {}
                None => order.extend(path.pop().map(|(id, _)| id)),
            }
        }
        drop(path);
        for id in &order {
            let block = &mut self.blocks[id.index()];
            (block.is_reachable, block.is_loop_header) = (true, is_loop_header[id.index()]);
        }
        order.reverse();
        self.order = order;
    }
}

fn split(code: Code<'_>) -> Vec<Block> {
    let length = code.bytes().len();
    let mut starts_block = vec![false; length + 1];
    for entry in code.handlers() {
        [entry.start, entry.end, entry.handler].iter().for_each(|&pc| starts_block[pc as usize] = true);
    }
    let mut pcs = Vec::with_capacity(length);
    let mut follows_branch = true;
    for (pc, instruction) in instructions(code.bytes()) {
        pcs.push(pc);
        starts_block[pc as usize] |= follows_branch;
        follows_branch = !instruction.falls_through();
        instruction.for_each_target(|target| (starts_block[target as usize], follows_branch) = (true, true));
    }
    let mut seen = 0;
    let runs = pcs.chunk_by(|_, &pc| !starts_block[pc as usize]);
    runs.map(|run| {
        seen += run.len();
        let end = pcs.get(seen).copied().unwrap_or(length as u32);
        Block { start: run[0], last: run[run.len() - 1], end, ..Block::default() }
    })
    .collect()
}
