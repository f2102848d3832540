//! Jump threading: a short merge that ends by testing one of its phis is copied for the predecessors
//! that decide the test, so that they skip it.

use ir::{BlockId, Cfg, Op, Table, Value};
use smallvec::SmallVec;

use super::duplicate::{self, Duplicator};
use super::{Context, edit, sweep};
use crate::fold::{Folder, Test};

const LONGEST_MERGE: usize = 8;
const WIDEST_MERGE: usize = 12;

type Group = SmallVec<[BlockId; 4]>;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    if cfg.is_irreducible || !cfg.order.iter().any(|&block| is_candidate(folder, &cfg, block)) {
        return false;
    }
    let changed = sweep::sweep(folder, false);
    let cfg = Cfg::of(&folder.graph);
    // Neighbours wait for the next run, since threading one changes the other's predecessors.
    let mut is_taken = Table::filled(folder.graph.blocks.len(), false);
    let mut plans = Vec::new();
    for &block in cfg.order.iter().rev() {
        let ir::Block { predecessors, successors, .. } = folder.graph[block].clone();
        let involved = || predecessors.iter().chain(&successors).chain([&block]);
        if !is_candidate(folder, &cfg, block) || involved().any(|&other| is_taken[other]) {
            continue;
        }
        let groups = group_by_outcome(folder, block);
        if groups.iter().any(|group| !group.is_empty()) && context.gate.allows() {
            involved().for_each(|&other| is_taken[other] = true);
            plans.push((block, groups));
        }
    }
    let has_plans = !plans.is_empty();
    let mut duplicator = Duplicator::default();
    for (block, groups) in plans {
        thread(folder, &mut duplicator, block, groups);
    }
    duplicator.finish(&mut folder.graph);
    changed || has_plans
}

fn is_candidate(folder: &Folder, cfg: &Cfg, id: BlockId) -> bool {
    let (graph, block) = (&folder.graph, &folder.graph[id]);
    matches!(graph[block.terminator()].op, Op::Branch(_))
        && block.nodes.len() <= LONGEST_MERGE
        && (2..=WIDEST_MERGE).contains(&block.predecessors.len())
        && cfg.loop_headed_by(id).is_none()
        && graph.inputs(block.terminator()).iter().any(|input| block.phis.contains(input))
}

/// The predecessors from which the branch goes to its first successor, and those for its second.
fn group_by_outcome(folder: &mut Folder, block: BlockId) -> [Group; 2] {
    let mut groups = [Group::new(), Group::new()];
    let branch = folder.graph[block].terminator();
    let (Op::Branch(condition), &[a, b]) = (folder.graph[branch].op, folder.graph.inputs(branch)) else {
        return groups;
    };
    for (position, from) in folder.graph[block].predecessors.clone().into_iter().enumerate() {
        let graph = &folder.graph;
        let incoming = |value: Value| {
            if graph[block].phis.contains(&value) { graph.inputs(value)[position] } else { value }
        };
        let (a, b) = (incoming(a), incoming(b));
        if let Test::Known(holds) = folder.before_end_of(from, |folder| folder.test(condition, a, b)) {
            groups[usize::from(!holds)].push(from);
        }
    }
    groups
}

fn thread(folder: &mut Folder, duplicator: &mut Duplicator, block: BlockId, groups: [Group; 2]) {
    let region = duplicate::with_exits(&mut folder.graph, &[block]);
    for (outcome, group) in groups.into_iter().enumerate().filter(|(_, group)| !group.is_empty()) {
        let graph = &folder.graph;
        let total = |blocks: &[BlockId]| blocks.iter().map(|&from| graph[from].frequency).sum::<f32>();
        let flow = total(&group);
        let copy = duplicator.copy(folder, &region, 0.0);
        let (graph, twin) = (&mut folder.graph, copy.block(block));
        for from in group {
            let inputs = edit::disconnect(graph, from, block);
            edit::connect(graph, from, twin, &inputs);
        }
        for original in [block, graph[block].successors[outcome]] {
            graph.blocks[original].frequency =
                (graph[original].frequency - flow).max(graph[original].frequency / 16.0);
            graph.blocks[copy.block(original)].frequency = flow;
        }
        edit::jump_to_successor(graph, twin, graph[twin].terminator(), outcome);
    }
}
