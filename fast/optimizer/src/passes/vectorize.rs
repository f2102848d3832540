//! Puts a vector loop before a counted loop that only maps or reduces array elements. The old loop does the
//! iterations that are left, and all of them if a store could reach a load of the same vector.

use ir::Condition::{self, *};
use ir::{Access, Alias, Binary, Cfg, Kind, Lanewise, Op, Order, Step, Stream, Unary, Value, VectorLoop};
use rustc_hash::FxHashMap;

use super::loops::{Counter, Shape};
use super::{Context, edit};
use crate::fold::Folder;

const FEWEST_TRIPS: f32 = 8.0;
const LONGEST_BODY: usize = 48;
/// The inputs of a vector loop, and its pointers, are all in registers.
const MOST_GENERAL_REGISTERS: usize = 11;

pub fn run(context: &mut Context) -> bool {
    if !context.options.has_vectors {
        return false;
    }
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    for shape in Shape::all(&folder.graph, &cfg) {
        if let Some(plan) = Plan::of(folder, &cfg, &homes, shape)
            && context.gate.allows()
        {
            plan.apply(folder);
        }
    }
    false
}

/// A header phi that takes one more term in each iteration.
#[derive(Clone, Copy)]
struct Reduction {
    phi: Value,
    op: Lanewise,
    node: Value,
    term: Value,
}

struct Plan {
    shape: Shape,
    counter: Counter,
    reduction: Option<Reduction>,
    body: VectorLoop,
    /// The first two are filled in last.
    inputs: Vec<Value>,
    /// Each access with what it is to, and whether it stores.
    streams: Vec<(Stream, Alias, bool)>,
}

struct Translation<'a, 'f> {
    folder: &'a mut Folder<'f>,
    cfg: &'a Cfg,
    homes: &'a edit::Homes,
    plan: Plan,
    steps: FxHashMap<Value, u8>,
}

fn lanewise(folder: &Folder, node: Value) -> Option<(Lanewise, Value, Value)> {
    let is_floating = folder.graph[node].kind?.is_floating();
    match (folder.graph[node].op, folder.graph.inputs(node)) {
        (Op::Binary(binary), &[a, b]) => {
            let op = match (binary, is_floating) {
                (Binary::Add, true) => Lanewise::FloatAdd,
                (Binary::Sub, true) => Lanewise::FloatSub,
                (Binary::Mul, true) => Lanewise::FloatMul,
                (Binary::Div, true) => Lanewise::FloatDiv,
                (Binary::Add, _) => Lanewise::Add,
                (Binary::Sub, _) => Lanewise::Sub,
                (Binary::Mul, _) => Lanewise::Mul,
                (Binary::And, _) => Lanewise::And,
                (Binary::Or, _) => Lanewise::Or,
                (Binary::Xor, _) => Lanewise::Xor,
                (Binary::Shl, _) => Lanewise::Shl,
                (Binary::Shr, _) => Lanewise::Shr,
                (Binary::Ushr, _) => Lanewise::Ushr,
                _ => return None,
            };
            Some((op, a, b))
        }
        (Op::Select(condition @ (Lt | Le | Gt | Ge)), &[a, b, x, y])
            if (a, b) == (x, y) || (a, b) == (y, x) =>
        {
            Some((if matches!(condition, Lt | Le) == (a == x) { Lanewise::Min } else { Lanewise::Max }, a, b))
        }
        _ => None,
    }
}

impl Plan {
    fn of(folder: &mut Folder, cfg: &Cfg, homes: &edit::Homes, shape: Shape) -> Option<Self> {
        let graph = &folder.graph;
        let (header, latch) = (&graph[shape.header], &graph[shape.latch]);
        let is_simple = cfg.loop_blocks(shape.id) == [shape.header, shape.latch]
            && header.body().iter().all(|&node| matches!(graph[node].op, Op::Poll(_)))
            && latch.nodes.len() <= LONGEST_BODY
            && shape.trips(graph) >= FEWEST_TRIPS;
        let is_usable = |counter: &Counter| {
            (counter.test, counter.induction.stride, counter.addend) == (header.terminator(), 1, 0)
                && matches!(counter.condition, Lt | Le | Ne)
                && counter.is_int(graph)
        };
        let counter = is_simple.then(|| shape.counters(folder, cfg))?.into_iter().find(is_usable)?;
        let reduction = match header.phis[..] {
            [_] => None,
            [a, b] => Some(Reduction::of(folder, shape, if a == counter.induction.phi { b } else { a })?),
            _ => return None,
        };
        let widest = latch
            .nodes
            .iter()
            .filter_map(|&node| graph[node].op.access())
            .map(|access| access.storage.size_shift());
        let reduced = reduction.map(|reduction| kind_shift(graph.kind(reduction.phi)));
        let body = VectorLoop { lane_shift: widest.max()?.max(reduced.unwrap_or(0)), steps: Vec::new() };
        let plan =
            Self { shape, counter, reduction, body, inputs: vec![Value::NONE; 2], streams: Vec::new() };
        Translation { folder, cfg, homes, plan, steps: FxHashMap::default() }.run()
    }

    /// The pairs of accesses that must not be in one vector's reach, unless they are at the same element.
    fn rivals(&self) -> impl Iterator<Item = (Stream, Stream)> {
        self.streams.iter().enumerate().flat_map(|(position, &(a, alias, stores))| {
            let is_rival = move |&&(b, other_alias, other_stores): &&(Stream, Alias, bool)| {
                alias == other_alias && (stores || other_stores) && (a.skew, a.offset) != (b.skew, b.offset)
            };
            self.streams[..position].iter().filter(is_rival).map(move |&(b, ..)| (a, b))
        })
    }

    fn fits_registers(&self, folder: &Folder) -> bool {
        let floating =
            self.inputs[2..].iter().filter(|&&input| folder.graph.kind(input).is_floating()).count();
        let pointers = self.streams.iter().filter(|(stream, ..)| stream.skew.is_some()).count();
        let vectors = self.body.assign_vectors().into_iter().flatten().max().map_or(0, |last| last + 1);
        self.inputs.len() - floating + pointers < MOST_GENERAL_REGISTERS
            && vectors + floating <= ir::MOST_VECTORS
    }

    fn apply(mut self, folder: &mut Folder) {
        let (Shape { header, preheader, latch, .. }, lanes) = (self.shape, i64::from(self.body.lanes()));
        let position = folder.graph[header].position_of(preheader);
        let restart = |folder: &mut Folder, phi: Value, value: Value| {
            let list = folder.graph[phi].inputs;
            folder.graph[list][position] = value;
        };
        folder.enter_unknown(preheader);
        let jump = folder.graph.blocks[preheader].nodes.pop();
        let (start, limit) = (self.counter.induction.start, self.counter.limit);
        let distance = folder.binary(Binary::Sub, limit, start);
        let whole = folder.binary_with(Binary::And, distance, -lanes);
        let end = folder.binary(Binary::Add, start, whole);
        let mut end = select(folder, Lt, [start, limit], [end, start]);
        for (a, b) in self.rivals() {
            let [from, to] = [a, b].map(|stream| {
                let skew = stream.skew.map_or(folder.int(0), |skew| self.inputs[usize::from(skew)]);
                folder.binary_with(Binary::Add, skew, (stream.offset >> stream.storage.size_shift()).into())
            });
            let gap = folder.binary(Binary::Sub, to, from);
            let (reach, span) =
                (folder.binary_with(Binary::Add, gap, lanes - 1), folder.int(2 * lanes as i32 - 1));
            let if_same_array = select(folder, ULt, [reach, span], [start, end]);
            let if_same_array = select(folder, Eq, [from, to], [end, if_same_array]);
            end = select(
                folder,
                Eq,
                [a, b].map(|stream| self.inputs[usize::from(stream.array)]),
                [if_same_array, end],
            );
        }
        self.inputs[..2].copy_from_slice(&[start, end]);
        let kind = self.reduction.map_or(Kind::Int, |reduction| folder.graph.kind(reduction.phi));
        let op = Op::VectorLoop(folder.graph.vector_loops.push(self.body));
        let result = folder.append(op, Some(kind), &self.inputs, None);
        restart(folder, self.counter.induction.phi, end);
        if let Some(Reduction { phi, op, node, .. }) = self.reduction {
            let initial = folder.graph.inputs(phi)[position];
            let total = match op {
                Lanewise::Min | Lanewise::Max => result,
                _ => folder.add(folder.graph[node].op, kind, &[initial, result]),
            };
            restart(folder, phi, total);
        }
        folder.graph.blocks[preheader].nodes.extend(jump);
        let entries = folder.graph[preheader].frequency;
        (folder.graph.blocks[header].frequency, folder.graph.blocks[latch].frequency) =
            (4.0 * entries, 3.0 * entries);
    }
}

fn select(folder: &mut Folder, condition: Condition, [a, b]: [Value; 2], [x, y]: [Value; 2]) -> Value {
    folder.add(Op::Select(condition), Kind::Int, &[a, b, x, y])
}

fn kind_shift(kind: Kind) -> u8 {
    if matches!(kind, Kind::Long | Kind::Double) { 3 } else { 2 }
}

impl Reduction {
    fn of(folder: &Folder, shape: Shape, phi: Value) -> Option<Self> {
        use Lanewise::*;
        let node = folder.graph.inputs(phi)[folder.graph[shape.header].position_of(shape.latch)];
        let (op, a, b) = lanewise(folder, node)?;
        let is_associative = matches!(op, Add | And | Or | Xor | Min | Max);
        (is_associative && (a == phi || b == phi)).then_some(Self {
            phi,
            op,
            node,
            term: if a == phi { b } else { a },
        })
    }
}

impl Translation<'_, '_> {
    fn run(mut self) -> Option<Plan> {
        let Plan { shape, counter, reduction, .. } = self.plan;
        self.is_invariant(counter.limit).then_some(())?;
        for node in self.folder.graph[shape.latch].body().to_vec() {
            match self.folder.graph[node].op {
                Op::Load(access) => {
                    let stream = self.stream(node, access, false)?;
                    let step = self.push(Step::Load(stream));
                    self.steps.insert(node, step);
                }
                Op::Store { access, .. } if access.storage.size_shift() == self.plan.body.lane_shift => {
                    let (stream, value) =
                        (self.stream(node, access, true)?, self.step(self.folder.graph.inputs(node)[2])?);
                    self.push(Step::Store(stream, value));
                }
                op if op.is_pure() => {}
                _ => return None,
            }
        }
        if let Some(Reduction { phi, op, term, .. }) = reduction {
            let (graph, kind) = (&self.folder.graph, self.folder.graph.kind(phi));
            (kind_shift(kind) == self.plan.body.lane_shift && self.allows(op, kind)).then_some(())?;
            let neutral = match op {
                Lanewise::Min | Lanewise::Max => {
                    graph.inputs(phi)[graph[shape.header].position_of(shape.preheader)]
                }
                _ => self.folder.integer(kind, if op == Lanewise::And { -1 } else { 0 }),
            };
            let step = Step::Reduce(op, self.step(term)?, self.step(neutral)?);
            self.push(step);
        }
        let has_effect = reduction.is_some() || self.plan.streams.iter().any(|&(_, _, stores)| stores);
        let always_collide = |(a, b): (Stream, Stream)| {
            let bytes = self.plan.body.lanes() << a.storage.size_shift();
            (a.array, a.skew) == (b.array, b.skew) && a.offset.abs_diff(b.offset) < bytes
        };
        let is_good =
            has_effect && !self.plan.rivals().any(always_collide) && self.plan.fits_registers(self.folder);
        is_good.then_some(self.plan)
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.homes.is_outside(self.cfg, self.plan.shape.id, value)
    }

    fn push(&mut self, step: Step) -> u8 {
        self.plan.body.steps.push(step);
        (self.plan.body.steps.len() - 1) as u8
    }

    fn input(&mut self, value: Value) -> u8 {
        let inputs = &mut self.plan.inputs;
        inputs.iter().position(|&input| input == value).unwrap_or_else(|| {
            inputs.push(value);
            inputs.len() - 1
        }) as u8
    }

    fn stream(&mut self, node: Value, access: Access, stores: bool) -> Option<Stream> {
        let (Alias::Element(ty), &[array, index, ..]) = (access.alias, self.folder.graph.inputs(node)) else {
            return None;
        };
        let (size, counter) = (access.storage.size_shift(), self.plan.counter.induction.phi);
        let is_plain = access.order == Order::Plain
            && access.scale == Some(size)
            && Access::element(ty).scale == Some(size)
            && access.offset % (1 << size) == 0
            && access.storage.kind() != Kind::Reference;
        let (sum, addend) = self.folder.split_sum(index);
        let skew = match self.folder.operands(sum, Binary::Add) {
            _ if sum == counter => None,
            Some((a, b)) if a == counter || b == counter => Some(if a == counter { b } else { a }),
            _ => return None,
        };
        (is_plain && self.is_invariant(array) && skew.is_none_or(|skew| self.is_invariant(skew)))
            .then_some(())?;
        let offset = access.offset + (i32::from(i16::try_from(addend).ok()?) << size);
        let stream = Stream {
            storage: access.storage,
            offset,
            array: self.input(array),
            skew: skew.map(|skew| self.input(skew)),
        };
        self.plan.streams.push((stream, access.alias, stores));
        Some(stream)
    }

    /// Lanes that are narrower than the kind hold its low bits, which only some operations keep right.
    fn allows(&self, op: Lanewise, kind: Kind) -> bool {
        use Lanewise::*;
        let lane_shift = self.plan.body.lane_shift;
        match op {
            Add | Sub | And | Or | Xor => lane_shift <= kind_shift(kind),
            Mul => matches!(lane_shift, 1 | 2),
            Min | Max | Shr => kind == Kind::Int && lane_shift == 2,
            _ => lane_shift == kind_shift(kind),
        }
    }

    fn step(&mut self, value: Value) -> Option<u8> {
        if let Some(&step) = self.steps.get(&value) {
            return Some(step);
        }
        let kind = self.folder.graph.kind(value);
        let step = match self.folder.graph[value].op {
            _ if self.is_invariant(value) => Step::Splat(self.input(value)),
            // The load has extended its elements already.
            Op::Unary(Unary::Convert) if kind == Kind::Long => {
                let input = self.folder.graph.inputs(value)[0];
                let is_load = matches!(self.folder.graph[input].op, Op::Load(_));
                return self
                    .steps
                    .get(&input)
                    .copied()
                    .filter(|_| is_load && self.folder.graph.kind(input) == Kind::Int);
            }
            _ => {
                let (op, a, mut b) =
                    lanewise(self.folder, value).filter(|&(op, ..)| self.allows(op, kind))?;
                if matches!(op, Lanewise::Shl | Lanewise::Shr | Lanewise::Ushr) {
                    b = self
                        .folder
                        .integer(kind, self.folder.graph.integer(b)? & ((8 << kind_shift(kind)) - 1));
                }
                Step::Combine(op, self.step(a)?, self.step(b)?)
            }
        };
        let step = self.push(step);
        self.steps.insert(value, step);
        Some(step)
    }
}
