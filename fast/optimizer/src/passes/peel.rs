//! Peels the first iteration off a loop that still makes the same test each time round. The
//! copy then dominates the loop, and the next sweep removes the repeats.

use ir::{Cfg, Op, Value};

use super::duplicate::{self, Duplicator};
use super::loops::{self, Shape};
use super::{Context, edit};
use crate::fold::Folder;

const LARGEST_LOOP: usize = 120;
const FEWEST_TRIPS: f32 = 3.0;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    let mut shapes = Shape::all(&folder.graph, &cfg);
    shapes.retain(|shape| {
        let graph = &folder.graph;
        let is_invariant = |&value: &Value| homes.is_outside(&cfg, shape.id, value);
        let is_exit = |block: ir::BlockId| {
            graph[block].successors.iter().any(|&next| !cfg.loop_contains(shape.id, next))
        };
        let repeats = |&node: &Value| {
            matches!(graph[node].op, Op::Guard(..) | Op::Branch(_))
                && graph.inputs(node).iter().all(is_invariant)
        };
        cfg.loops[shape.id].is_innermost
            && shape.trips(graph) >= FEWEST_TRIPS
            && loops::size(graph, cfg.loop_blocks(shape.id)) <= LARGEST_LOOP
            && shape.spine(&cfg).iter().any(|&block| {
                let block_nodes = if is_exit(block) { &graph[block].nodes } else { graph[block].body() };
                block_nodes.iter().any(repeats)
            })
            && context.gate.allows()
    });
    let mut duplicator = Duplicator::default();
    for region in duplicate::loop_regions(&mut folder.graph, &cfg, &shapes) {
        peel(folder, &mut duplicator, region);
    }
    duplicator.finish(&mut folder.graph);
    !shapes.is_empty()
}

fn peel(folder: &mut Folder, duplicator: &mut Duplicator, (shape, region): (Shape, Vec<ir::BlockId>)) {
    let first = duplicator.copy(folder, &region, shape.trips(&folder.graph).recip());
    let graph = &mut folder.graph;
    let starts = edit::disconnect(graph, shape.preheader, shape.header);
    edit::connect(graph, shape.preheader, first.block(shape.header), &starts);
    let seconds = first.values(&edit::phi_inputs(graph, shape.header, shape.latch));
    edit::connect(graph, first.block(shape.latch), shape.header, &seconds);
}
