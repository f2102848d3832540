//! Gives a loop that walks memory by byte offsets, as those over a `MemorySegment` do, the form of a loop over
//! arrays: an int counts the iterations from 0, and each access is indexed by that. The later passes know no other.
//!
//! Such a loop can be far longer than any array, and wait for a disk at every page. So it runs in strips, and a new
//! loop around it polls between them.

use abi::runtime::RuntimeCall;
use ir::Condition::{Eq, Ge, Lt};
use ir::{Access, Alias, Binary, BlockId, Graph, Kind, Op, Order, Storage, Unary, Value};

use super::Context;
use super::edit::{self, Values};
use super::hoist::{self, Motion};
use super::loops::{Counter, Induction, Shape};
use super::progression::{Course, Progression};

const FEWEST_TRIPS: f32 = 8.0;
const STRIP: i64 = 1 << 16;

pub fn run(context: &mut Context) -> bool {
    let graph = &context.folder.graph;
    graph.nodes.ids().any(|node| byte_offset(graph, node).is_some())
        && hoist::for_each_loop(context, |motion, lost_bets| lost_bets < 2 && restream(motion).is_some())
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

/// A place to add nodes: before this one, in this block.
type Point = (BlockId, Value);

/// An access, and where it goes in the first iteration.
struct Stream {
    point: Point,
    access: Access,
    start: Start,
}

enum Start {
    Element { array: Value, index: Value },
    Address { first: Value, step: i64 },
}

fn restream(motion: &mut Motion) -> Option<()> {
    let (shape, graph) = (motion.shape, &motion.folder.graph);
    let blocks = motion.cfg.loop_blocks(shape.id).iter();
    let nodes = blocks.flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let is_call =
        |node: Value| graph[node].site.is_some() && !matches!(graph[node].op, Op::Guard(..) | Op::Poll(_));
    let is_usable = |counter: &Counter| {
        (counter.test, counter.addend) == (graph[shape.header].terminator(), 0)
            && counter.slack().is_some()
            && motion.is_invariant(counter.limit)
    };
    let is_suitable = motion.cfg.loops[shape.id].is_innermost
        && shape.trips(graph) >= FEWEST_TRIPS
        && shape.has_repeatable_header(graph)
        && !nodes.clone().any(|(_, node)| is_call(node));
    let counter =
        is_suitable.then(|| shape.counters(motion.folder, motion.cfg))?.into_iter().find(is_usable)?;
    let moves = |&(_, node): &Point| {
        byte_offset(graph, node).is_some_and(|at| !motion.is_invariant(at) && motion.is_linear(at))
    };
    let accesses: Vec<_> = nodes.filter(moves).collect();

    let mut course = Course { motion, counter, has_passed_test: true };
    let streams: Vec<_> = accesses.into_iter().filter_map(|point| Stream::of(&mut course, point)).collect();
    let passes = streams.first().and_then(|_| course.passes())?;
    let mut strips = Strips::new(motion, passes);
    streams.into_iter().for_each(|stream| strips.redirect(stream));
    Some(())
}

impl Stream {
    fn of(course: &mut Course, point @ (_, node): Point) -> Option<Self> {
        let graph = &course.motion.folder.graph;
        let (access, array) = (graph[node].op.access()?, graph.inputs(node)[0]);
        let Progression { first, step } = course.progression(byte_offset(graph, node)?)?;
        let (size, is_fixed) = (access.storage.size_shift(), course.motion.is_invariant(array));
        let folder = &mut *course.motion.folder;
        let step = folder.graph.integer(step)?;
        let first = folder.binary_with(Binary::Add, first, access.offset.into());
        let Alias::Element(ty) = access.alias else {
            // The fields of one structure share their base.
            let (base, offset) = folder.split_sum(first);
            let (first, offset) = i16::try_from(offset).map_or((first, 0), |offset| (base, offset.into()));
            return Some(Self {
                point,
                access: Access { offset, ..access },
                start: Start::Address { first, step },
            });
        };
        let access = Access { storage: access.storage, ..Access::element(ty) };
        let bytes = folder.binary_with(Binary::Add, first, (-access.offset).into());
        let (excess, zero) = (folder.binary_with(Binary::And, bytes, (1 << size) - 1), folder.long(0));
        let index = folder.binary_with(Binary::Shr, bytes, size.into());
        let index = folder.unary(Unary::Convert, Kind::Int, index);
        let is_walked = is_fixed && step == 1 << size && course.motion.require(Eq, excess, zero);
        is_walked.then_some(Self { point, access, start: Start::Element { array, index } })
    }
}

/// The two loops. Their nodes are added as they are, and the next sweep simplifies them.
struct Strips<'m, 'a, 'f> {
    motion: &'m mut Motion<'a, 'f>,
    /// The end of the outer loop's header, which leads to the inner loop.
    outer: Point,
    /// A long: the iterations before this strip.
    done: Value,
    /// An int: those before this one in the strip.
    count: Value,
    /// By step: a long that has grown by that for each of those.
    distances: Vec<(i64, Value)>,
}

impl<'m, 'a, 'f> Strips<'m, 'a, 'f> {
    fn new(motion: &'m mut Motion<'a, 'f>, passes: Value) -> Self {
        let (shape @ Shape { id, header, preheader, .. }, folder) = (motion.shape, &mut *motion.folder);
        let phis = Values::from_slice(&folder.graph[header].phis);
        let inductions: Vec<_> = phis.iter().map(|&phi| shape.induction(folder, phi)).collect();
        let (zero, strip, graph) = (folder.long(0), folder.long(STRIP), &mut folder.graph);
        let leaving = usize::from(motion.cfg.loop_contains(id, graph[header].successors[0]));
        let (exit, entries) = (graph[header].successors[leaving], graph[preheader].frequency);
        let [outer, between, again] = [1.0, 1.0, 0.01].map(|share| graph.add_block(share * entries));

        let mut starts = edit::disconnect(graph, preheader, header);
        starts.push(zero);
        let carried: Values =
            starts.iter().map(|&start| graph.add_node(Op::Phi, graph[start].kind, &[], None)).collect();
        let (&done, firsts) = carried.split_last().expect("it has just been added");
        graph.blocks[outer].phis.extend_from_slice(&carried);
        edit::connect(graph, preheader, outer, &starts);
        edit::connect(graph, outer, header, firsts);
        let site = shape.site_with(graph, firsts);
        let poll = graph.add_node(Op::Poll(RuntimeCall::LoopPoll), None, &[], Some(site));
        graph.blocks[outer].nodes.push(poll);
        graph.blocks[header].successors[leaving] = between;
        graph.blocks[between].predecessors.push(header);
        graph.blocks[exit].predecessors.clear();
        [again, exit].into_iter().for_each(|next| graph.add_edge(between, next));
        [outer, between, again].into_iter().for_each(|block| edit::append_jump(graph, block));
        let [outer, between, test] = [outer, between, header].map(|block| (block, graph[block].terminator()));
        let top = (header, graph[header].nodes[0]);

        let mut this = Self { motion, outer, done, count: Value::NONE, distances: Vec::new() };
        this.count = this.new_induction(Kind::Int, 1);
        let left = this.insert(outer, Op::Binary(Binary::Sub), Kind::Long, &[passes, done]);
        let length = this.insert(outer, Op::Select(Lt), Kind::Long, &[left, strip, left, strip]);
        let limit = this.insert(outer, Op::Unary(Unary::Convert), Kind::Int, &[length]);
        let next = this.insert(between, Op::Binary(Binary::Add), Kind::Long, &[done, length]);
        let graph = &mut this.motion.folder.graph;
        edit::rewrite(
            graph,
            test.1,
            Op::Branch(if leaving == 1 { Lt } else { Ge }),
            &[this.count, limit],
            None,
        );
        edit::rewrite(graph, between.1, Op::Branch(Lt), &[next, passes], None);
        let mut nexts = phis;
        for ((induction, &start), carried) in inductions.into_iter().zip(firsts).zip(&mut nexts) {
            let Some(induction) = induction else { continue };
            *carried = this.linear(between, start, length, induction.stride);
            this.replace(top, Induction { start, ..induction });
        }
        nexts.push(next);
        edit::connect(&mut this.motion.folder.graph, again, outer.0, &nexts);
        this
    }

    /// Computes one of the old counters from the new one, and so the int index that is made of a long one.
    fn replace(&mut self, top: Point, Induction { phi, start, stride }: Induction) {
        let graph = &mut self.motion.folder.graph;
        graph.blocks[top.0].phis.retain(|other| *other != phi);
        let narrows = |&node: &Value| {
            (graph[node].op, graph[node].kind, graph.inputs(node))
                == (Op::Unary(Unary::Convert), Some(Kind::Int), &[phi])
        };
        let blocks = self.motion.cfg.loop_blocks(self.motion.shape.id).iter();
        let narrowed: Values =
            blocks.flat_map(|&block| &graph[block].nodes).copied().filter(narrows).collect();
        for node in narrowed {
            let start = self.insert(self.outer, Op::Unary(Unary::Convert), Kind::Int, &[start]);
            let value = self.linear(top, start, self.count, stride);
            self.motion.replacements.set(node, value);
        }
        let value = self.linear(top, start, self.count, stride);
        self.motion.replacements.set(phi, value);
    }

    fn redirect(&mut self, Stream { point: point @ (_, node), mut access, start }: Stream) {
        let size = access.storage.size_shift();
        let address = match start {
            Start::Element { array, index } => {
                let first = self.linear(self.outer, index, self.done, 1);
                [array, self.linear(point, first, self.count, 1)]
            }
            Start::Address { first, step } => {
                let (scale, index) =
                    if step == 1 << size { (size, self.count) } else { (0, self.distance(step)) };
                access.scale = Some(scale);
                [self.linear(self.outer, first, self.done, step), index]
            }
        };
        let graph = &mut self.motion.folder.graph;
        let mut inputs = Values::from_slice(&address);
        if let Op::Store { .. } = graph[node].op {
            inputs.extend(graph.inputs(node).last().copied());
        }
        if let Op::Load(old) | Op::Store { access: old, .. } = &mut graph.nodes[node].op {
            *old = access;
        }
        edit::set_inputs(graph, node, &inputs);
    }

    fn distance(&mut self, step: i64) -> Value {
        self.distances.iter().find(|known| known.0 == step).map(|known| known.1).unwrap_or_else(|| {
            let distance = self.new_induction(Kind::Long, step);
            self.distances.push((step, distance));
            distance
        })
    }

    /// A phi of the inner loop that starts at 0.
    fn new_induction(&mut self, kind: Kind, step: i64) -> Value {
        let (Shape { header, latch, .. }, folder) = (self.motion.shape, &mut *self.motion.folder);
        let (zero, step) = (folder.zero(kind), folder.integer(kind, step));
        let point = (latch, folder.graph[latch].terminator());
        edit::add_induction(&mut folder.graph, (header, latch), [zero, step], point).0
    }

    /// `start + count * stride`, of the kind of `start`.
    fn linear(&mut self, point: Point, start: Value, mut count: Value, stride: i64) -> Value {
        let kind = self.motion.folder.graph.kind(start);
        if self.motion.folder.graph.kind(count) != kind {
            count = self.insert(point, Op::Unary(Unary::Convert), kind, &[count]);
        }
        let stride = self.motion.folder.integer(kind, stride);
        let distance = self.insert(point, Op::Binary(Binary::Mul), kind, &[count, stride]);
        self.insert(point, Op::Binary(Binary::Add), kind, &[distance, start])
    }

    fn insert(&mut self, (block, next): Point, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        edit::insert_before(&mut self.motion.folder.graph, (block, next), op, kind, inputs)
    }
}
