//! Has a loop that retries a compare-and-set tell the runtime of each failure.
//!
//! Threads that retry at once take the cache line from each other at every step. The runtime makes one that keeps
//! failing stand back briefly, in which time the other gets hundreds of steps done.

use abi::runtime::LeafCall;
use ir::{Atomic, BlockId, Cfg, Condition, Graph, LoopId, Op, Value};

use super::Context;

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    let attempts: Vec<_> = graph.blocks.ids().filter_map(|block| attempt(graph, block)).collect();
    if attempts.is_empty() {
        return false;
    }
    let cfg = Cfg::of(graph);
    for Attempt { atomic, block, succeeded, failed } in attempts {
        let Some(id) = cfg.innermost_loop(block) else { continue };
        if cfg.loop_contains(id, failed)
            && !cfg.loop_contains(id, succeeded)
            && looks_again(graph, &cfg, id, atomic)
            && context.gate.allows()
        {
            let call = graph.add_node(Op::Leaf(LeafCall::BackOff), None, &[], None);
            graph.blocks[failed].nodes.insert(0, call);
        }
    }
    false
}

/// A branch on the outcome of an atomic operation.
struct Attempt {
    atomic: Value,
    block: BlockId,
    succeeded: BlockId,
    failed: BlockId,
}

fn attempt(graph: &Graph, block: BlockId) -> Option<Attempt> {
    let branch = *graph[block].nodes.last()?;
    let (Op::Branch(condition @ (Condition::Eq | Condition::Ne)), &[a, b]) =
        (graph[branch].op, graph.inputs(branch))
    else {
        return None;
    };
    [(a, b), (b, a)].into_iter().find_map(|(atomic, other)| {
        let is_equal_on_success = match graph[atomic].op {
            Op::Atomic(Atomic::CompareAndSet, _) => graph.integer(other)? != 0,
            Op::Atomic(Atomic::CompareAndExchange, _) if other == expected(graph, atomic) => true,
            _ => return None,
        };
        let failure = usize::from(is_equal_on_success == (condition == Condition::Eq));
        let successors = &graph[block].successors;
        Some(Attempt { atomic, block, succeeded: successors[1 - failure], failed: successors[failure] })
    })
}

fn expected(graph: &Graph, atomic: Value) -> Value {
    graph.inputs(atomic)[graph.inputs(atomic).len() - 2]
}

/// Whether the loop learns what the place holds before it tries, so that only another thread can make it fail.
fn looks_again(graph: &Graph, cfg: &Cfg, id: LoopId, atomic: Value) -> bool {
    let place = |node: Value| graph[node].op.access().map(|access| (access.alias, access.offset));
    let is_look = |&node: &Value| matches!(graph[node].op, Op::Load(_)) && place(node) == place(atomic);
    let expected = expected(graph, atomic);
    graph[expected].op == Op::Phi && graph.inputs(expected).contains(&atomic)
        || cfg.loop_blocks(id).iter().flat_map(|&block| &graph[block].nodes).any(is_look)
}
