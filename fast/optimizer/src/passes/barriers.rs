//! Drops the write barrier from stores of null, and from stores to the object that was just allocated.

use ir::{Access, Cfg, Constant, Graph, Op, Storage, Table, Value};

use super::Context;

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    for (store, is_needed) in needs(graph) {
        if let Op::Store { barrier, .. } = &mut graph.nodes[store].op {
            *barrier &= is_needed;
        }
    }
    false
}

/// Whether every store that needs a barrier has one.
pub fn suffice(graph: &Graph) -> bool {
    let is_bare = |store: Value| matches!(graph[store].op, Op::Store { barrier: false, .. });
    !needs(graph).into_iter().any(|(store, is_needed)| is_needed && is_bare(store))
}

/// Each store of a reference, and whether it needs a barrier.
fn needs(graph: &Graph) -> Vec<(Value, bool)> {
    let mut stores = Vec::new();
    let mut fresh_at_end = Table::filled(graph.blocks.len(), None::<Value>);
    for block in Cfg::of(graph).order {
        let mut incoming = graph[block].predecessors.iter().map(|&from| fresh_at_end[from]);
        let mut fresh = incoming.next().flatten().filter(|&first| incoming.all(|other| other == Some(first)));
        for &node in &graph[block].nodes {
            match (graph[node].op, graph.inputs(node)) {
                (
                    Op::Store { access: Access { storage: Storage::Reference, .. }, .. },
                    &[base, .., value],
                ) => {
                    stores.push((node, fresh != Some(base) && graph.constant(value) != Some(Constant::Null)));
                }
                (Op::New { size: Some(_) } | Op::NewArray { .. }, _) => fresh = Some(node),
                // A guard that reaches its safepoint does not come back.
                (Op::Guard(..), _) => {}
                _ if graph[node].site.is_some() => fresh = None,
                _ => {}
            }
        }
        fresh_at_end[block] = fresh;
    }
    stores
}
