//! Peels the first iteration off a loop that still tests or loads the same thing each time round. The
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
    let homes = edit::homes(&folder.graph, &cfg);
    let mut shapes = Shape::all(&folder.graph, &cfg);
    shapes.retain(|shape| {
        let graph = &folder.graph;
        let is_invariant =
            |&value: &Value| homes[value].is_none_or(|home| !cfg.loop_contains(shape.id, home));
        let repeats = |&node: &Value| {
            matches!(graph[node].op, Op::Guard(..)) && graph.inputs(node).iter().all(is_invariant)
        };
        cfg.loops[shape.id].is_innermost
            && shape.trips(graph) >= FEWEST_TRIPS
            && loops::size(graph, cfg.loop_blocks(shape.id)) <= LARGEST_LOOP
            && shape.spine(&cfg).iter().any(|&block| graph[block].nodes.iter().any(repeats))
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
