//! Removes the poll from an innermost loop that soon ends: one that takes few steps, or walks along an array.

use abi::runtime::RuntimeCall;
use ir::{Access, Alias, Cfg, Effects, Graph, Op, Table, Unwind, Value};

use super::loops::{Counter, Shape};
use super::{Context, edit};
use crate::fold::Folder;

const FEW_STEPS: i64 = 1 << 16;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    folder.restart();
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    remove_stray_polls(&mut folder.graph, &cfg);
    for shape in Shape::all(&folder.graph, &cfg) {
        let graph = &folder.graph;
        let Some(poll) = shape.poll(graph).filter(|_| cfg.loops[shape.id].is_innermost) else { continue };
        let is_invariant = |value: Value| homes.is_outside(&cfg, shape.id, value);
        let is_short = |counter: &Counter| is_invariant(counter.limit) && takes_few_steps(folder, counter);
        let ends_soon = walks_array(folder, &cfg, shape, &is_invariant)
            || shape.counters(folder, &cfg).iter().any(is_short);
        if ends_soon && !lands(graph, poll) && context.gate.allows() {
            folder.graph.blocks[shape.header].nodes.retain(|&node| node != poll);
        }
    }
    false
}

/// Peeling and folding leave polls that are at the start of no loop.
fn remove_stray_polls(graph: &mut Graph, cfg: &Cfg) {
    let is_poll = |graph: &Graph, node: Value| graph[node].op == Op::Poll(RuntimeCall::LoopPoll);
    let has_own = |found: &ir::Loop| graph[found.header].nodes.iter().any(|&node| is_poll(graph, node));
    if cfg.is_irreducible || !cfg.loops.items().iter().all(has_own) {
        return;
    }
    for &block in cfg.order.iter().filter(|&&block| cfg.loop_headed_by(block).is_none()) {
        let mut nodes = std::mem::take(&mut graph.blocks[block].nodes);
        nodes.retain(|&node| !is_poll(graph, node) || lands(graph, node));
        graph.blocks[block].nodes = nodes;
    }
}

/// Whether the blocks without a poll can be put in an order in which all edges between them go forward.
pub fn are_in_every_cycle(graph: &Graph) -> bool {
    let polls =
        |block: ir::BlockId| graph[block].nodes.iter().any(|&node| matches!(graph[node].op, Op::Poll(_)));
    let mut blocks = Cfg::of(graph).order;
    blocks.retain(|&block| !polls(block));
    let mut edges_in = Table::filled(graph.blocks.len(), 0);
    blocks.iter().flat_map(|&block| &graph[block].successors).for_each(|&next| edges_in[next] += 1);
    let mut ready: Vec<_> = blocks.iter().copied().filter(|&block| edges_in[block] == 0).collect();
    while let Some(block) = ready.pop() {
        for &next in &graph[block].successors {
            edges_in[next] -= 1;
            ready.extend((edges_in[next] == 0 && !polls(next)).then_some(next));
        }
    }
    blocks.iter().all(|&block| edges_in[block] == 0)
}

fn lands(graph: &Graph, node: Value) -> bool {
    graph[node].site.is_some_and(|site| graph.sites[site].unwind == Unwind::Land)
}

fn takes_few_steps(folder: &Folder, counter: &Counter) -> bool {
    let both = folder.range(counter.induction.start).union(folder.range(counter.limit));
    counter.is_monotonic(folder) && both.high.saturating_sub(both.low) <= FEW_STEPS
}

/// Whether each iteration goes to a further element of one array.
fn walks_array(folder: &Folder, cfg: &Cfg, shape: Shape, is_invariant: &impl Fn(Value) -> bool) -> bool {
    let graph = &folder.graph;
    let advances = |index: Value| {
        let (index, _) = folder.split_sum(index);
        let counts = |value| shape.induction(folder, value).is_some();
        let is_offset = |(a, b)| counts(a) && is_invariant(b) || counts(b) && is_invariant(a);
        counts(index) || folder.operands(index, ir::Binary::Add).is_some_and(is_offset)
    };
    shape.spine(cfg).iter().flat_map(|&block| &graph[block].nodes).any(|&node| {
        let op: Op = graph[node].op;
        let is_element = matches!(
            op.access(),
            Some(Access { alias: Alias::Element(_) | Alias::Native, scale: Some(_), .. })
        );
        is_element
            && op.effects().intersects(Effects::READS | Effects::WRITES)
            && is_invariant(graph.inputs(node)[0])
            && advances(graph.inputs(node)[1])
    })
}
