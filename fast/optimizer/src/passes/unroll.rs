//! Unrolls small counted loops. The new loop tests and polls once for several iterations, and leaves the
//! last few to the old one.

use ir::Condition::{Gt, Lt};
use ir::{Binary, BlockId, Cfg, Kind, Op};

use super::duplicate::{self, Duplicate, Duplicator};
use super::loops::{self, Counter, Shape};
use super::{Context, edit};
use crate::fold::{Folder, Range};

/// The nodes of all copies together.
const LARGEST_RESULT: usize = 72;
const MOST_COPIES: usize = 4;
/// The main loop must be expected to go round this often.
const FEWEST_ROUNDS: f32 = 6.0;
/// Loops that run less often than this, for each entry of the body, are not worth the code.
const LEAST_FREQUENCY: f32 = 8.0;

pub fn run(context: &mut Context) -> bool {
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    let (mut shapes, mut plans) = (Vec::new(), Vec::new());
    for shape in Shape::all(&folder.graph, &cfg).into_iter().filter(|shape| cfg.loops[shape.id].is_innermost)
    {
        let is_usable = |counter: &Counter| {
            counter.test == folder.graph[shape.header].terminator()
                && counter.addend == 0
                && counter.slack().is_some()
                && counter.is_int(&folder.graph)
                && homes.is_outside(&cfg, shape.id, counter.limit)
        };
        if let Some(copies) = copies(folder, &cfg, shape)
            && let Some(counter) = shape.counters(folder, &cfg).into_iter().find(is_usable)
            && context.gate.allows()
        {
            shapes.push(shape);
            plans.push((
                counter,
                copies,
                usize::from(!cfg.loop_contains(shape.id, folder.graph[shape.header].successors[0])),
            ));
        }
    }
    let mut duplicator = Duplicator::default();
    for ((shape, region), (counter, copies, staying)) in
        duplicate::loop_regions(&mut folder.graph, &cfg, &shapes).into_iter().zip(plans)
    {
        let trips = shape.trips(&folder.graph);
        // The old loop keeps the iterations that are left over.
        let each = (1.0 - copies as f32 / 2.0 / trips) / copies as f32;
        let copy = |done: usize| duplicator.copy(folder, &region, each / (1.0 - each * done as f32));
        let copies: Vec<_> = (0..copies).map(copy).collect();
        chain(folder, shape, counter, staying, &copies);
    }
    duplicator.finish(&mut folder.graph);
    !shapes.is_empty()
}

fn copies(folder: &Folder, cfg: &Cfg, shape: Shape) -> Option<usize> {
    let (graph, blocks) = (&folder.graph, cfg.loop_blocks(shape.id));
    let is_slow = |&node: &ir::Value| match graph[node].op {
        Op::Guard(..) | Op::Poll(_) => false,
        op => graph[node].site.is_some() || matches!(op, Op::Leaf(_) | Op::Atomic(..) | Op::Switch(_)),
    };
    let is_suitable = graph[shape.header].frequency >= LEAST_FREQUENCY
        && shape.has_repeatable_header(graph)
        && !blocks.iter().any(|&block| graph[block].nodes.iter().any(is_slow));
    let most =
        (LARGEST_RESULT / loops::size(graph, blocks)).min((shape.trips(graph) / FEWEST_ROUNDS) as usize);
    (is_suitable && most >= 2).then(|| 1 << most.min(MOST_COPIES).ilog2())
}

/// Makes a loop of the copies, whose first test leads to the old loop. `staying` is the successor of the
/// test that is in the loop.
fn chain(folder: &mut Folder, shape: Shape, counter: Counter, staying: usize, copies: &[Duplicate]) {
    let (first, stride) = (&copies[0], counter.induction.stride);
    let limit = nearer_limit(folder, shape.preheader, counter, stride * (copies.len() as i64 - 1));
    let graph = &mut folder.graph;
    let (top, nexts) = (first.block(shape.header), edit::phi_inputs(graph, shape.header, shape.latch));
    let starts = edit::disconnect(graph, shape.preheader, shape.header);
    edit::connect(graph, shape.preheader, top, &starts);
    for (copy, next) in copies.iter().zip(copies.iter().cycle().skip(1)) {
        edit::connect(graph, copy.block(shape.latch), next.block(shape.header), &copy.values(&nexts));
    }
    for header in copies[1..].iter().map(|copy| copy.block(shape.header)) {
        edit::jump_to_successor(graph, header, graph[header].terminator(), staying);
    }
    let condition = if stride > 0 { Lt } else { Gt };
    let condition = if staying == 0 { condition } else { condition.negated(Kind::Int) };
    edit::rewrite(
        graph,
        graph[top].terminator(),
        Op::Branch(condition),
        &[first.value(counter.induction.phi), limit],
        None,
    );
    let exit = graph[top].successors[1 - staying];
    graph.blocks[exit].frequency = graph[shape.preheader].frequency;
    let old_exit = graph[shape.header].successors[1 - staying];
    graph.blocks[old_exit].frequency = graph[exit].frequency;
    edit::disconnect_successors(graph, exit);
    edit::connect(graph, exit, shape.header, &first.values(&graph[shape.header].phis));
}

/// The limit less `distance`, or the end of the ints if that would wrap around.
fn nearer_limit(folder: &mut Folder, preheader: BlockId, counter: Counter, distance: i64) -> ir::Value {
    let ints = Range::of_kind(Kind::Int);
    let (is_beyond, end) = if distance > 0 { (Lt, ints.low) } else { (Gt, ints.high) };
    folder.enter_unknown(preheader);
    folder.before_end_of(preheader, |folder| {
        // In this form its range shows that the counter never wraps around.
        let edge = folder.int((end + distance) as i32);
        let clamped =
            folder.add(Op::Select(is_beyond), Kind::Int, &[counter.limit, edge, edge, counter.limit]);
        folder.binary_with(Binary::Add, clamped, -distance)
    })
}
