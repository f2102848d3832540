//! Drops the write barrier from stores of null, and from stores to the object that was just allocated.

use ir::{Cfg, Constant, Op, Table, Value};

use super::Context;

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    let mut fresh_at_end = Table::filled(graph.blocks.len(), None::<Value>);
    for block in Cfg::of(graph).order {
        let mut incoming = graph[block].predecessors.iter().map(|&from| fresh_at_end[from]);
        let mut fresh = incoming.next().flatten().filter(|&first| incoming.all(|other| other == Some(first)));
        for index in 0..graph[block].nodes.len() {
            let node = graph[block].nodes[index];
            match (graph[node].op, graph.inputs(node)) {
                (Op::Store { access, barrier: true }, &[base, .., value]) => {
                    let barrier = fresh != Some(base) && graph.constant(value) != Some(Constant::Null);
                    graph.nodes[node].op = Op::Store { access, barrier };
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
    false
}
