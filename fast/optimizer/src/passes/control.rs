//! Simplifies the control-flow graph: joins chains of blocks, bypasses empty ones and turns a branch to a
//! deoptimization into a guard.

use ir::{BlockId, Graph, Op};

use super::Context;
use super::edit::{self, Replacements};

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    let cfg = edit::remove_unreachable(graph);
    let mut replacements = Replacements::default();
    // Backwards, so that the arms of a branch are as short as they get when it is looked at.
    for &block in cfg.order.iter().rev() {
        form_guard(graph, block);
        if let [next] = graph[block].successors[..] {
            if graph[next].predecessors.len() == 1 {
                absorb(graph, block, next, &mut replacements);
            } else if cfg.loop_headed_by(next).is_none() {
                bypass(graph, block, next);
            }
        }
    }
    replacements.apply(graph);
    false
}

fn form_guard(graph: &mut Graph, block: BlockId) {
    let branch = graph[block].terminator();
    let (Op::Branch(condition), &[a, b]) = (graph[branch].op, graph.inputs(branch)) else { return };
    for (leaving, holds) in [(1, condition), (0, condition.negated(graph.kind(a)))] {
        let exit = graph[graph[graph[block].successors[leaving]].nodes[0]];
        if let Op::Deoptimize(speculation) = exit.op {
            let guard = graph.add_node(Op::Guard(holds, speculation), None, &[a, b], exit.site);
            let end = graph[block].body().len();
            graph.blocks[block].nodes.insert(end, guard);
            return edit::jump_to_successor(graph, block, branch, 1 - leaving);
        }
    }
}

fn absorb(graph: &mut Graph, block: BlockId, next: BlockId, replacements: &mut Replacements) {
    edit::move_successors(graph, next, block);
    let absorbed = std::mem::take(&mut graph.blocks[next]);
    for phi in absorbed.phis {
        replacements.set(phi, graph.inputs(phi)[0]);
    }
    let nodes = &mut graph.blocks[block].nodes;
    nodes.pop();
    nodes.extend(absorbed.nodes);
}

/// Sends the ways into an empty merge straight on to the next merge.
fn bypass(graph: &mut Graph, block: BlockId, next: BlockId) {
    let ir::Block { phis, nodes, predecessors, .. } = &graph[block];
    if nodes.len() > 1 || predecessors.len() < 2 || !phis.is_empty() || next == block {
        return;
    }
    let inputs = edit::disconnect(graph, block, next);
    for from in std::mem::take(&mut graph.blocks[block]).predecessors {
        graph.blocks[from].successors.clear();
        edit::connect(graph, from, next, &inputs);
    }
}
