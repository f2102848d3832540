//! Gives a loop that walks memory by byte offsets, as those over a `MemorySegment` do, the form of a loop over
//! arrays: an int counts the iterations from 0, and each access is indexed by that. The later passes know no other.

use ir::Condition::{Eq, Ge, Lt};
use ir::{Access, Alias, Binary, BlockId, Graph, Kind, Op, Order, Storage, Unary, Value};

use super::hoist::{self, Motion};
use super::loops::{Counter, Induction, Shape};
use super::progression::{Course, Progression};
use super::{Context, edit};

const FEWEST_TRIPS: f32 = 8.0;

pub fn run(context: &mut Context) -> bool {
    let graph = &context.folder.graph;
    graph.nodes.ids().any(|node| byte_offset(graph, node).is_some())
        && hoist::for_each_loop(context, |motion, lost_bets| restream(motion, lost_bets).is_some())
}

/// The address of a plain access outside the heap, or the offset of one to a whole element of an array.
fn byte_offset(graph: &Graph, node: Value) -> Option<Value> {
    let (Op::Load(access) | Op::Store { access, .. }) = graph[node].op else { return None };
    let size = access.storage.size_shift();
    match (access.alias, access.scale, graph.inputs(node)) {
        _ if access.order != Order::Plain || access.storage == Storage::Reference => None,
        (Alias::Native, None, &[address, ..]) => Some(address),
        (Alias::Element(ty), Some(0), &[_, offset, ..]) => {
            (Storage::of(ty).size_shift() == size && graph.kind(offset) == Kind::Long).then_some(offset)
        }
        _ => None,
    }
}

/// An access in its new form, whose index is still to be made of the count.
struct Stream {
    block: BlockId,
    node: Value,
    access: Access,
    base: Value,
    /// The index is `start + count * stride`.
    start: Value,
    stride: i64,
}

fn restream(motion: &mut Motion, lost_bets: u32) -> Option<()> {
    let (shape, graph) = (motion.shape, &motion.folder.graph);
    let blocks = motion.cfg.loop_blocks(shape.id).iter();
    let nodes = blocks.flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let is_call =
        |node: Value| graph[node].site.is_some() && !matches!(graph[node].op, Op::Guard(..) | Op::Poll(_));
    let is_usable = |counter: &Counter| {
        (counter.test, counter.addend) == (graph[shape.header].terminator(), 0)
            && counter.slack().is_some()
            && motion.is_invariant(counter.limit)
            // The bet that a long counter takes few enough steps is given up before those on its range checks.
            && lost_bets < if counter.is_int(graph) { 2 } else { 1 }
    };
    let is_suitable = motion.cfg.loops[shape.id].is_innermost
        && shape.trips(graph) >= FEWEST_TRIPS
        && !nodes.clone().any(|(_, node)| is_call(node));
    let counter =
        is_suitable.then(|| shape.counters(motion.folder, motion.cfg))?.into_iter().find(is_usable)?;
    let moves = |&(block, node): &(BlockId, Value)| {
        block != shape.header
            && byte_offset(graph, node).is_some_and(|at| !motion.is_invariant(at) && motion.is_linear(at))
    };
    let accesses: Vec<_> = nodes.filter(moves).collect();

    let mut course = Course { motion, counter, has_passed_test: true };
    let streams: Vec<_> =
        accesses.into_iter().filter_map(|(block, node)| stream(&mut course, block, node)).collect();
    let passes = streams.first().and_then(|_| course.passes(i32::MAX.into()))?;
    let passes = motion.folder.unary(Unary::Convert, Kind::Int, passes);
    let count = recount(motion, passes);
    for Stream { block, node, access, base, start, stride } in streams {
        let index = insert_linear(motion, (block, node), count, start, stride);
        let graph = &mut motion.folder.graph;
        let mut inputs = edit::Values::from_slice(&[base, index]);
        if let Op::Store { .. } = graph[node].op {
            inputs.extend(graph.inputs(node).last().copied());
        }
        if let Op::Load(old) | Op::Store { access: old, .. } = &mut graph.nodes[node].op {
            *old = access;
        }
        edit::set_inputs(graph, node, &inputs);
    }
    Some(())
}

fn stream(course: &mut Course, block: BlockId, node: Value) -> Option<Stream> {
    let graph = &course.motion.folder.graph;
    let (access, array) = (graph[node].op.access()?, graph.inputs(node)[0]);
    let Progression { first, step } = course.progression(byte_offset(graph, node)?)?;
    let (size, is_fixed) = (access.storage.size_shift(), course.motion.is_invariant(array));
    let folder = &mut *course.motion.folder;
    let step = folder.graph.integer(step)?;
    let first = folder.binary_with(Binary::Add, first, access.offset.into());
    if let Alias::Element(ty) = access.alias {
        let access = Access { storage: access.storage, ..Access::element(ty) };
        let bytes = folder.binary_with(Binary::Add, first, (-access.offset).into());
        let (excess, zero) = (folder.binary_with(Binary::And, bytes, (1 << size) - 1), folder.long(0));
        let start = folder.binary_with(Binary::Shr, bytes, size.into());
        let start = folder.unary(Unary::Convert, Kind::Int, start);
        let is_walked = is_fixed && step == 1 << size && course.motion.require(Eq, excess, zero);
        return is_walked.then_some(Stream { block, node, access, base: array, start, stride: 1 });
    }
    // The fields of one structure share their base.
    let (base, offset) = folder.split_sum(first);
    let (base, offset) = i16::try_from(offset).map_or((first, 0), |offset| (base, offset.into()));
    let (scale, start, stride) =
        if step == 1 << size { (size, folder.int(0), 1) } else { (0, folder.long(0), step) };
    Some(Stream { block, node, access: Access { scale: Some(scale), offset, ..access }, base, start, stride })
}

/// Makes the loop count from 0 to `passes`, and computes its old counters from that.
fn recount(motion: &mut Motion, passes: Value) -> Value {
    let (shape @ Shape { id, header, latch, .. }, folder) = (motion.shape, &mut *motion.folder);
    let phis = folder.graph[header].phis.iter();
    let inductions: Vec<_> = phis.filter_map(|&phi| shape.induction(folder, phi)).collect();
    let (zero, one, graph) = (folder.int(0), folder.int(1), &mut folder.graph);
    let count = graph.add_node(Op::Phi, Some(Kind::Int), &[zero, zero], None);
    let next =
        insert(graph, (latch, graph[latch].terminator()), Op::Binary(Binary::Add), Kind::Int, &[count, one]);
    let (inputs, back) = (graph[count].inputs, graph[header].position_of(latch));
    graph[inputs][back] = next;
    graph.blocks[header].phis.retain(|phi| inductions.iter().all(|induction| induction.phi != *phi));
    graph.blocks[header].phis.push(count);
    let condition = if motion.cfg.loop_contains(id, graph[header].successors[0]) { Lt } else { Ge };
    edit::rewrite(graph, graph[header].terminator(), Op::Branch(condition), &[count, passes], None);
    let first = graph[header].nodes[0];
    for Induction { phi, start, stride } in inductions {
        let value = insert_linear(motion, (header, first), count, start, stride);
        motion.replacements.set(phi, value);
    }
    count
}

/// `start + count * stride`, of the kind of `start`. The next sweep simplifies it.
fn insert_linear(
    motion: &mut Motion,
    before: (BlockId, Value),
    count: Value,
    start: Value,
    stride: i64,
) -> Value {
    let kind = motion.folder.graph.kind(start);
    let (stride, graph) = (motion.folder.integer(kind, stride), &mut motion.folder.graph);
    let count = if kind == Kind::Int {
        count
    } else {
        insert(graph, before, Op::Unary(Unary::Convert), kind, &[count])
    };
    let distance = insert(graph, before, Op::Binary(Binary::Mul), kind, &[count, stride]);
    insert(graph, before, Op::Binary(Binary::Add), kind, &[distance, start])
}

fn insert(graph: &mut Graph, (block, next): (BlockId, Value), op: Op, kind: Kind, inputs: &[Value]) -> Value {
    let node = graph.add_node(op, Some(kind), inputs, None);
    edit::insert_before(graph, block, next, node);
    node
}
