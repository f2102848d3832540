//! Replaces a branch that only chooses between cheap values by selects.

use ir::{Binary, BlockId, Cfg, Graph, Op, Unary, Value};

use super::Context;
use super::edit::{self, Values};

/// A branch that goes its rarer way less often than this is predicted well, and beats a select.
const UNPREDICTABLE: f32 = 0.12;
const MOST_NODES_PER_ARM: usize = 2;
const MOST_SELECTS: usize = 2;
/// Under `-Xjit:plantFault`, a select of this value chooses wrongly.
const BAIT: i64 = 0x0BAD_C0DE;

pub fn run(context: &mut Context) -> bool {
    let graph = &mut context.folder.graph;
    let mut changed = false;
    for block in Cfg::of(graph).order.into_iter().rev() {
        if let Some(merge) = diamond(graph, block)
            && context.gate.allows()
        {
            flatten(graph, block, merge, context.options.plant_fault);
            changed = true;
        }
    }
    changed
}

fn is_cheap(op: Op) -> bool {
    match op {
        Op::Binary(binary) => !matches!(binary, Binary::Div | Binary::Rem),
        Op::Unary(unary) => matches!(unary, Unary::Neg | Unary::ToByte | Unary::ToShort),
        _ => matches!(op, Op::Compare(_) | Op::Select(_)),
    }
}

/// Where the arms of the block's branch meet, if selects are better.
fn diamond(graph: &Graph, block: BlockId) -> Option<BlockId> {
    let (Op::Branch(_), &[yes, no]) = (graph[graph[block].terminator()].op, &graph[block].successors[..])
    else {
        return None;
    };
    let [merge] = graph[yes].successors[..] else { return None };
    let is_short = |arm: BlockId| {
        let body = graph[arm].body();
        body.len() <= MOST_NODES_PER_ARM && body.iter().all(|&node| is_cheap(graph[node].op))
    };
    if graph[no].successors[..] != [merge] || !is_short(yes) || !is_short(no) {
        return None;
    }
    let pairs = edit::phi_inputs(graph, merge, yes).into_iter().zip(edit::phi_inputs(graph, merge, no));
    let choices: Vec<_> = pairs.filter(|(x, y)| x != y).collect();
    let is_flag = |&(x, y): &(Value, Value)| {
        matches!((graph.integer(x), graph.integer(y)), (Some(0), Some(1)) | (Some(1), Some(0)))
    };
    let (a, b) = (graph[yes].frequency, graph[no].frequency);
    let is_better = choices.iter().all(is_flag) || a.min(b) >= UNPREDICTABLE * (a + b);
    let is_possible =
        choices.len() <= MOST_SELECTS && choices.iter().all(|&(x, _)| !graph.kind(x).is_floating());
    (is_better && is_possible).then_some(merge)
}

fn flatten(graph: &mut Graph, block: BlockId, merge: BlockId, plant_fault: bool) {
    let branch = graph.blocks[block].nodes.pop().expect("a block ends with a terminator");
    let (Op::Branch(condition), &[a, b]) = (graph[branch].op, graph.inputs(branch)) else {
        unreachable!("a diamond starts with a branch")
    };
    let arms = std::mem::take(&mut graph.blocks[block].successors);
    let [xs, ys] = [arms[0], arms[1]].map(|arm| {
        let inputs = edit::disconnect(graph, arm, merge);
        let arm = std::mem::take(&mut graph.blocks[arm]);
        graph.blocks[block].nodes.extend(arm.body());
        inputs
    });
    let choose = |(x, y): (Value, Value)| {
        if x == y {
            return x;
        }
        let is_bait = plant_fault && [x, y].iter().any(|&value| graph.integer(value) == Some(BAIT));
        let (x, y) = if is_bait { (y, x) } else { (x, y) };
        let select = graph.add_node(Op::Select(condition), graph[x].kind, &[a, b, x, y], None);
        graph.blocks[block].nodes.push(select);
        select
    };
    let inputs: Values = xs.into_iter().zip(ys).map(choose).collect();
    edit::append_jump(graph, block);
    edit::connect(graph, block, merge, &inputs);
}
