//! Turning variables that are assigned in several blocks into values, with phis only where one is read.

use std::hash::Hash;

use ir::{BlockId, Cfg, Graph, Kind, Op, Table, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::edit::{Values, set_inputs};

/// All assignments come before the first read, and each read follows an assignment on every path.
pub struct Variables<'a, V> {
    cfg: &'a Cfg,
    frontiers: Table<BlockId, SmallVec<[BlockId; 2]>>,
    at_end: FxHashMap<(V, BlockId), Value>,
    at_start: FxHashMap<(V, BlockId), Value>,
    /// Where different assignments meet.
    merges: FxHashSet<(V, BlockId)>,
    unfinished: Vec<(V, BlockId, Value)>,
}

impl<'a, V: Copy + Eq + Hash> Variables<'a, V> {
    pub fn new(graph: &Graph, cfg: &'a Cfg) -> Self {
        let mut frontiers = Table::filled(graph.blocks.len(), SmallVec::new());
        for &merge in cfg.order.iter().filter(|&&block| graph[block].predecessors.len() > 1) {
            for &(mut block) in &graph[merge].predecessors {
                while block != cfg.dominator(merge) && frontiers[block].last() != Some(&merge) {
                    frontiers[block].push(merge);
                    block = cfg.dominator(block);
                }
            }
        }
        Self {
            cfg,
            frontiers,
            at_end: FxHashMap::default(),
            at_start: FxHashMap::default(),
            merges: FxHashSet::default(),
            unfinished: Vec::new(),
        }
    }

    /// The last assignment in a block counts.
    pub fn assign(&mut self, variable: V, block: BlockId, value: Value) {
        self.at_end.insert((variable, block), value);
        let mut work = SmallVec::<[BlockId; 8]>::from_slice(&[block]);
        while let Some(block) = work.pop() {
            work.extend(
                self.frontiers[block].iter().copied().filter(|&merge| self.merges.insert((variable, merge))),
            );
        }
    }

    pub fn at_end(&mut self, graph: &mut Graph, variable: V, kind: Kind, block: BlockId) -> Value {
        let assigned = self.at_end.get(&(variable, block)).copied();
        assigned.unwrap_or_else(|| self.at_start(graph, variable, kind, block))
    }

    pub fn at_start(&mut self, graph: &mut Graph, variable: V, kind: Kind, start: BlockId) -> Value {
        let mut block = start;
        let value = loop {
            if let Some(&known) = self.at_start.get(&(variable, block)) {
                break known;
            }
            if self.merges.contains(&(variable, block)) {
                let phi = graph.add_node(Op::Phi, Some(kind), &[], None);
                self.at_start.insert((variable, block), phi);
                self.unfinished.push((variable, block, phi));
                break phi;
            }
            assert!(block != BlockId::ENTRY, "a variable is read before it is assigned");
            block = self.cfg.dominator(block);
            if let Some(&assigned) = self.at_end.get(&(variable, block)) {
                break assigned;
            }
        };
        self.at_start.insert((variable, start), value);
        value
    }

    /// Places the phis.
    pub fn finish(mut self, graph: &mut Graph) {
        while let Some((variable, block, phi)) = self.unfinished.pop() {
            let (kind, predecessors) = (graph.kind(phi), graph[block].predecessors.clone());
            let inputs: Values =
                predecessors.iter().map(|&from| self.at_end(graph, variable, kind, from)).collect();
            set_inputs(graph, phi, &inputs);
            graph.blocks[block].phis.push(phi);
        }
    }
}
