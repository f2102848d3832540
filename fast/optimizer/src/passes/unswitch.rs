//! Makes two loops of one that branches the same way in every iteration, and tests once, before them.

use ir::{BlockId, Cfg, Op};

use super::Context;
use super::duplicate::{self, Duplicator};
use super::edit::{self, Homes};
use super::loops::{self, Shape};
use crate::fold::Folder;

const LARGEST_LOOP: usize = 100;
const FEWEST_TRIPS: f32 = 4.0;
/// The share of the iterations that must reach the branch.
const FREQUENT: f32 = 0.5;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let homes = Homes::of(&folder.graph, &cfg);
    let (mut shapes, mut forks) = (Vec::new(), Vec::new());
    for shape in Shape::all(&folder.graph, &cfg) {
        let (graph, blocks) = (&folder.graph, cfg.loop_blocks(shape.id));
        let is_invariant_fork = |&&block: &&BlockId| {
            let branch = graph[block].terminator();
            matches!(graph[branch].op, Op::Branch(_))
                && graph[block].frequency >= FREQUENT * graph[shape.header].frequency
                && graph[block].successors.iter().all(|&successor| cfg.loop_contains(shape.id, successor))
                && graph.inputs(branch).iter().all(|&input| homes.is_outside(&cfg, shape.id, input))
        };
        if cfg.loops[shape.id].is_innermost
            && shape.trips(graph) >= FEWEST_TRIPS
            && loops::size(graph, blocks) <= LARGEST_LOOP
            && let Some(&fork) = blocks.iter().find(is_invariant_fork)
            && context.gate.allows()
        {
            shapes.push(shape);
            forks.push(fork);
        }
    }
    let mut duplicator = Duplicator::default();
    for ((shape, region), fork) in
        duplicate::loop_regions(&mut folder.graph, &cfg, &shapes).into_iter().zip(forks)
    {
        unswitch(folder, &mut duplicator, shape, &region, fork);
    }
    duplicator.finish(&mut folder.graph);
    !shapes.is_empty()
}

/// The copy is for the branch's first successor. The next sweep decides the branch in both loops.
fn unswitch(
    folder: &mut Folder,
    duplicator: &mut Duplicator,
    shape: Shape,
    region: &[BlockId],
    fork: BlockId,
) {
    let graph = &folder.graph;
    let [yes, no] =
        [0, 1].map(|position| graph[graph[fork].successors[position]].frequency.max(f32::MIN_POSITIVE));
    let share = (yes / (yes + no)).clamp(0.001, 0.999);
    let copy = duplicator.copy(folder, region, share);
    let (graph, twin) = (&mut folder.graph, copy.block(shape.header));
    let starts = edit::disconnect(graph, shape.preheader, shape.header);
    for (header, share) in [(twin, share), (shape.header, 1.0 - share)] {
        let entry = graph.add_block(graph[shape.preheader].frequency * share);
        edit::append_jump(graph, entry);
        graph.add_edge(shape.preheader, entry);
        edit::connect(graph, entry, header, &starts);
    }
    let nexts = copy.values(&edit::phi_inputs(graph, shape.header, shape.latch));
    edit::connect(graph, copy.block(shape.latch), twin, &nexts);
    let branch = graph[graph[fork].terminator()];
    let operands = edit::Values::from_slice(&graph[branch.inputs]);
    edit::rewrite(graph, graph[shape.preheader].terminator(), branch.op, &operands, None);
}
