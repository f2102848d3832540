//! The locks that are held on objects that go away, which deoptimization has to take.

use ir::{BlockId, Cfg, Graph, Op, Table, Unwind, Value};

use super::families::Families;
use crate::passes::edit::Values;

/// Whether the block's `Catch` is for a node that goes away.
pub fn lands_needlessly(graph: &Graph, block: BlockId, families: &Families) -> bool {
    graph[block].body().last().is_some_and(|&node| {
        let subject =
            if matches!(graph[node].op, Op::Lock | Op::Unlock) { graph.inputs(node)[0] } else { node };
        graph[node].site.is_some_and(|site| graph.sites[site].unwind == Unwind::Land)
            && families.contains(subject)
    })
}

/// Follows one node in the list of locks held. Gives `None` for an unlocking without a lock.
pub fn track(graph: &Graph, node: Value, families: &Families, held: &mut Values) -> Option<()> {
    match (graph[node].op, graph.inputs(node)) {
        (Op::Lock, [object]) if families.contains(*object) => held.push(*object),
        (Op::Unlock, [object]) if families.contains(*object) => {
            held.remove(held.iter().rposition(|other| other == object)?);
        }
        _ => {}
    }
    Some(())
}

/// The locks on these objects at the start of each block, if every path agrees and none returns with one.
pub fn held(graph: &Graph, cfg: &Cfg, families: &Families) -> Option<Table<BlockId, Option<Values>>> {
    let mut at_start = Table::filled(graph.blocks.len(), None);
    at_start[BlockId::ENTRY] = Some(Values::new());
    for &block in &cfg.order {
        let Some(mut held) = at_start[block].clone() else { continue };
        for &node in &graph[block].nodes {
            track(graph, node, families, &mut held)?;
        }
        if graph[graph[block].terminator()].op == Op::Return && !held.is_empty() {
            return None;
        }
        let count = if lands_needlessly(graph, block, families) { 1 } else { usize::MAX };
        for &successor in graph[block].successors.iter().take(count) {
            let is_unseen_entry =
                at_start[successor].is_none() && cfg.position(successor) <= cfg.position(block);
            if is_unseen_entry || *at_start[successor].get_or_insert_with(|| held.clone()) != held {
                return None;
            }
        }
    }
    Some(at_start)
}
