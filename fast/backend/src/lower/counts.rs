//! Loops that count down to 0, whose counter can live in the count register.

use ir::{Binary, BlockId, Cfg, Condition, Graph, LoopId, Op, Table, Value};

use super::Lowering;
use super::usage::Usage;
use crate::isa::Isa;

/// A long phi of a loop's header, whose only use is `next = phi - 1`. That feeds the phi and one test for 0.
#[derive(Clone, Copy)]
pub struct Count {
    preheader: BlockId,
    phi: Value,
    next: Value,
}

pub fn find(graph: &Graph, cfg: &Cfg, usages: &Table<Value, Usage>) -> Vec<Count> {
    let innermost = cfg.loops.ids().filter(|&id| cfg.loops[id].is_innermost && !cfg.is_irreducible);
    innermost.filter_map(|id| count_of(graph, cfg, usages, id)).collect()
}

fn count_of(graph: &Graph, cfg: &Cfg, usages: &Table<Value, Usage>, id: LoopId) -> Option<Count> {
    let (header, blocks) = (&graph[cfg.loops[id].header], cfg.loop_blocks(id));
    let [a, b] = header.predecessors[..] else { return None };
    let (preheader, latch) = if cfg.loop_contains(id, a) { (b, a) } else { (a, b) };
    let loses_count = |&node: &Value| match graph[node].op {
        // A failed guard leaves for good.
        Op::Guard(..) => false,
        op => graph[node].site.is_some() || matches!(op, Op::Leaf(_) | Op::Switch(_) | Op::VectorLoop(_)),
    };
    let count = blocks.iter().filter(|&&block| cfg.dominates(block, latch)).find_map(|&block| {
        let test = graph[block].terminator();
        let (Op::Branch(Condition::Eq | Condition::Ne), &[next, zero]) = (graph[test].op, graph.inputs(test))
        else {
            return None;
        };
        let (Op::Binary(Binary::Add), &[phi, step]) = (graph[next].op, graph.inputs(next)) else {
            return None;
        };
        // A use by a phi counts twice.
        let counts = graph.kind(next) == ir::Kind::Long
            && [zero, step].map(|it| graph.integer(it)) == [Some(0), Some(-1)]
            && header.phis.contains(&phi)
            && graph.inputs(phi)[header.position_of(latch)] == next
            && (usages[phi].count, usages[next].count) == (1, 3);
        counts.then_some(Count { preheader, phi, next })
    });
    count.filter(|_| !blocks.iter().any(|&block| graph[block].nodes.iter().any(loses_count)))
}

impl<M: Isa> Lowering<'_, M> {
    /// Whether the count register stands for this node.
    pub(super) fn is_counted(&self, node: Value) -> bool {
        M::HAS_COUNT_REGISTER && self.counts.iter().any(|count| count.phi == node || count.next == node)
    }

    /// Sets the count register if this block, at `position` among its successor's predecessors, enters such a loop.
    pub(super) fn start_count(&mut self, position: usize) {
        if let Some(count) = self.counts.iter().find(|count| count.preheader == self.block) {
            let start = self.read(self.graph.inputs(count.phi)[position]);
            self.emit(move |e| e.masm.set_count_register(e.reg(start)));
        }
    }
}
