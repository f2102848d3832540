//! Order, dominators and loops of a control-flow graph.

use crate::{BlockId, Graph, Id, LoopId, Table};

const UNREACHED: u32 = u32::MAX;

/// A natural loop. Its blocks are consecutive in [`Cfg::order`], the header first.
#[derive(Clone, Debug)]
pub struct Loop {
    pub header: BlockId,
    /// Always a loop with a higher id.
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Those of inner loops included.
    pub block_count: u32,
    pub is_innermost: bool,
}

#[derive(Clone, Debug)]
pub struct Cfg {
    /// The reachable blocks. Only an edge that closes a cycle goes backwards.
    pub order: Vec<BlockId>,
    /// Inner loops come first. An irreducible graph is taken to have none.
    pub loops: Table<LoopId, Loop>,
    /// Whether some cycle can be entered at two blocks.
    pub is_irreducible: bool,
    position: Table<BlockId, u32>,
    dominator: Table<BlockId, BlockId>,
    /// The numbers of a block's subtree in a preorder of the dominator tree.
    subtree: Table<BlockId, (u32, u32)>,
    innermost: Table<BlockId, Option<LoopId>>,
}

impl Cfg {
    pub fn of(graph: &Graph) -> Self {
        Self::new(graph.blocks.len(), |block| &graph[block].successors, |block| &graph[block].predecessors)
    }

    /// For any graph of `count` blocks that is entered at block 0.
    pub fn new<'a>(
        count: usize,
        successors: impl Fn(BlockId) -> &'a [BlockId],
        predecessors: impl Fn(BlockId) -> &'a [BlockId],
    ) -> Self {
        let mut cfg = Self {
            order: Vec::with_capacity(count),
            loops: Table::default(),
            is_irreducible: false,
            position: Table::filled(count, UNREACHED),
            dominator: Table::filled(count, BlockId(UNREACHED)),
            subtree: Table::filled(count, (0, 1)),
            innermost: Table::filled(count, None),
        };
        cfg.find_order(successors);
        cfg.find_dominators(&predecessors);
        if !cfg.is_irreducible {
            cfg.find_loops(&predecessors);
            cfg.gather_loops();
        }
        cfg
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block] != UNREACHED
    }

    /// The block's index in `order`.
    #[inline]
    pub fn position(&self, block: BlockId) -> usize {
        self.position[block] as usize
    }

    /// The immediate dominator. The entry has itself.
    #[inline]
    pub fn dominator(&self, block: BlockId) -> BlockId {
        self.dominator[block]
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let (first, size) = self.subtree[dominator];
        self.subtree[block].0.wrapping_sub(first) < size
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        if self.position[a] > self.position[b] {
            std::mem::swap(&mut a, &mut b);
        }
        while !self.dominates(a, b) {
            a = self.dominator[a];
        }
        a
    }

    #[inline]
    pub fn innermost_loop(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loop that starts at this block.
    pub fn loop_headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block].filter(|&id| self.loops[id].header == block)
    }

    pub fn loop_depth(&self, block: BlockId) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn loop_blocks(&self, id: LoopId) -> &[BlockId] {
        &self.order[self.position(self.loops[id].header)..][..self.loops[id].block_count as usize]
    }

    #[inline]
    pub fn loop_contains(&self, id: LoopId, block: BlockId) -> bool {
        let found = &self.loops[id];
        self.position[block].wrapping_sub(self.position[found.header]) < found.block_count
    }

    fn find_order<'a>(&mut self, successors: impl Fn(BlockId) -> &'a [BlockId]) {
        let mut stack = vec![(BlockId::ENTRY, successors(BlockId::ENTRY))];
        self.position[BlockId::ENTRY] = 0;
        while let Some((block, rest)) = stack.last_mut() {
            match rest.split_off_last() {
                Some(&next) if self.position[next] == UNREACHED => {
                    self.position[next] = 0;
                    stack.push((next, successors(next)));
                }
                Some(_) => {}
                None => {
                    self.order.push(*block);
                    stack.pop();
                }
            }
        }
        self.order.reverse();
        self.number_order();
    }

    fn number_order(&mut self) {
        for (position, &block) in self.order.iter().enumerate() {
            self.position[block] = position as u32;
        }
    }

    /// One sweep is exact for a reducible graph. Others are swept until nothing changes.
    fn find_dominators<'a>(&mut self, predecessors: impl Fn(BlockId) -> &'a [BlockId]) {
        self.dominator[BlockId::ENTRY] = BlockId::ENTRY;
        self.sweep_dominators(&predecessors);
        self.number_tree();
        self.is_irreducible = self.order.iter().any(|&block| {
            let closes_cycle =
                |&&from: &&BlockId| self.is_reachable(from) && self.position[from] >= self.position[block];
            predecessors(block).iter().filter(closes_cycle).any(|&from| !self.dominates(block, from))
        });
        if self.is_irreducible {
            while self.sweep_dominators(&predecessors) {}
            self.number_tree();
        }
    }

    fn sweep_dominators<'a>(&mut self, predecessors: impl Fn(BlockId) -> &'a [BlockId]) -> bool {
        let mut changed = false;
        // Marks the blocks known to lie below the answer so far, which keeps wide merges linear.
        let mut passed = Table::filled(self.position.len(), BlockId::ENTRY);
        for &block in &self.order[1..] {
            let mut known = predecessors(block).iter().filter(|&&from| self.dominator[from].0 != UNREACHED);
            let mut best = *known.next().expect("a block follows one of its predecessors");
            for &(mut other) in known {
                while other != best && passed[other] != block {
                    let deeper =
                        if self.position[other] > self.position[best] { &mut other } else { &mut best };
                    passed[*deeper] = block;
                    *deeper = self.dominator[*deeper];
                }
            }
            changed |= std::mem::replace(&mut self.dominator[block], best) != best;
        }
        changed
    }

    fn number_tree(&mut self) {
        self.subtree.items_mut().fill((0, 1));
        for &block in self.order[1..].iter().rev() {
            self.subtree[self.dominator[block]].1 += self.subtree[block].1;
        }
        let mut next = Table::filled(self.position.len(), 1);
        for &block in &self.order[1..] {
            let parent = self.dominator[block];
            self.subtree[block].0 = next[parent];
            next[block] = next[parent] + 1;
            next[parent] += self.subtree[block].1;
        }
    }

    fn find_loops<'a>(&mut self, predecessors: impl Fn(BlockId) -> &'a [BlockId]) {
        let mut work = Vec::new();
        for &header in self.order.iter().rev() {
            work.extend(
                predecessors(header).iter().filter(|&&from| self.position[from] >= self.position[header]),
            );
            work.retain(|&from| self.position[from] != UNREACHED);
            if work.is_empty() {
                continue;
            }
            let id =
                self.loops.push(Loop { header, parent: None, depth: 1, block_count: 1, is_innermost: true });
            self.innermost[header] = Some(id);
            while let Some(mut block) = work.pop() {
                if let Some(inner) = self.innermost[block] {
                    let outermost =
                        std::iter::successors(Some(inner), |&inner| self.loops[inner].parent).last();
                    let Some(inner) = outermost.filter(|&inner| inner != id) else { continue };
                    self.loops[inner].parent = Some(id);
                    self.loops[id].block_count += self.loops[inner].block_count;
                    self.loops[id].is_innermost = false;
                    block = self.loops[inner].header;
                } else {
                    self.innermost[block] = Some(id);
                    self.loops[id].block_count += 1;
                }
                work.extend(predecessors(block).iter().filter(|&&from| self.position[from] != UNREACHED));
            }
        }
        for id in self.loops.ids().rev() {
            self.loops[id].depth = self.loops[id].parent.map_or(1, |parent| self.loops[parent].depth + 1);
        }
    }

    /// Makes each loop's blocks consecutive: a header reserves the room for them.
    fn gather_loops(&mut self) {
        if self.loops.is_empty() {
            return;
        }
        let outside = self.loops.len();
        let mut next = vec![0; outside + 1];
        for block in self.order.clone() {
            let (level, size) = match self.loop_headed_by(block) {
                Some(id) => (self.loops[id].parent, self.loops[id].block_count as usize),
                None => (self.innermost[block], 1),
            };
            let level = level.map_or(outside, Id::index);
            let position = next[level];
            next[level] += size;
            if let Some(id) = self.loop_headed_by(block) {
                next[id.index()] = position + 1;
            }
            self.order[position] = block;
        }
        self.number_order();
    }
}
