//! Puts a vector loop before a counted loop that only maps or reduces array elements. The old loop does the
//! iterations that are left, and all of them if vectors would change the order of two accesses to an element.

mod reduction;
mod translate;

use ir::Condition::{self, *};
use ir::{Alias, Binary, Cfg, Kind, Op, Stream, Unary, Value, VectorLoop, VectorUnit};

use self::reduction::Reduction;
use self::translate::Translation;
use super::loops::{Counter, Shape};
use super::{Context, edit};
use crate::fold::Folder;

const FEWEST_TRIPS: f32 = 8.0;
/// A masked store holds up a load that follows for about as long as so many scalar iterations take.
const FEWEST_MASKED_LANES: i32 = 12;
const LONGEST_BODY: usize = 48;
/// The inputs of a vector loop, its pointers and the bits of its masks are all in registers.
const MOST_GENERAL_REGISTERS: usize = 10;

pub fn run(context: &mut Context) -> bool {
    let Some(unit) = context.options.vectors else { return false };
    let folder = &mut context.folder;
    let cfg = Cfg::of(&folder.graph);
    let homes = edit::Homes::of(&folder.graph, &cfg);
    for shape in Shape::all(&folder.graph, &cfg) {
        let is_invariant = |value| homes.is_outside(&cfg, shape.id, value);
        if let Some(plan) =
            Candidate::of(folder, &cfg, shape).and_then(|it| it.plan(folder, unit, &is_invariant))
            && context.gate.allows()
        {
            plan.apply(folder);
        }
    }
    false
}

/// A loop of one block that counts up by one, and carries nothing else but a reduction.
#[derive(Clone, Copy)]
struct Candidate {
    shape: Shape,
    counter: Counter,
    reduction: Option<Reduction>,
}

struct Plan {
    candidate: Candidate,
    unit: VectorUnit,
    body: VectorLoop,
    /// The first two are filled in last.
    inputs: Vec<Value>,
    /// Each access, in the order of the loop, with what it is to, and whether it stores.
    streams: Vec<(Stream, Alias, bool)>,
}

fn kind_shift(kind: Kind) -> u8 {
    if matches!(kind, Kind::Long | Kind::Double) { 3 } else { 2 }
}

impl Candidate {
    fn of(folder: &Folder, cfg: &Cfg, shape: Shape) -> Option<Self> {
        let graph = &folder.graph;
        let (header, latch) = (&graph[shape.header], &graph[shape.latch]);
        let is_simple = cfg.loop_blocks(shape.id) == [shape.header, shape.latch]
            && shape.has_repeatable_header(graph)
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
            [a, b] => Some(Reduction::of(graph, shape, if a == counter.induction.phi { b } else { a })?),
            _ => return None,
        };
        Some(Self { shape, counter, reduction })
    }

    /// With the narrowest lanes that give the right results, in the longest vectors that the accesses allow.
    fn plan(self, folder: &Folder, unit: VectorUnit, is_invariant: &dyn Fn(Value) -> bool) -> Option<Plan> {
        let graph = &folder.graph;
        let accesses = graph[self.shape.latch].nodes.iter().filter_map(|&node| graph[node].op.access());
        let widest = accesses.map(|access| access.storage.size_shift()).max()?;
        let reduced = self.reduction.map_or(0, |reduction| kind_shift(graph.kind(reduction.phi)));
        let mut plan = (widest.max(reduced)..=3).find_map(|lane_shift| {
            let body = VectorLoop { bytes: 0, lane_shift, steps: Vec::new() };
            let plan =
                Plan { candidate: self, unit, body, inputs: vec![Value::NONE; 2], streams: Vec::new() };
            Translation::new(folder, is_invariant, plan).run()
        })?;
        let lane_shift = plan.body.lane_shift;
        plan.body.bytes = *unit.sizes().iter().find(|&&bytes| !plan.always_collides(bytes >> lane_shift))?;
        let has_effect = self.reduction.is_some() || plan.streams.iter().any(|&(_, _, stores)| stores);
        (has_effect && is_invariant(self.counter.limit) && plan.fits_registers(folder)).then_some(plan)
    }
}

impl Plan {
    /// The pairs of accesses whose order matters, the earlier first. Vectors change it if the later one is ahead,
    /// by less than a vector.
    fn rivals(&self) -> impl Iterator<Item = (Stream, Stream)> {
        self.streams.iter().enumerate().flat_map(|(position, &(later, alias, stores))| {
            let is_rival = move |&&(earlier, other_alias, other_stores): &&(Stream, Alias, bool)| {
                let may_be_ahead = later.offset > earlier.offset
                    || later.skew != earlier.skew
                    || alias == Alias::Native && !later.moves_with(earlier);
                alias == other_alias && (stores || other_stores) && may_be_ahead
            };
            self.streams[..position].iter().filter(is_rival).map(move |&(earlier, ..)| (earlier, later))
        })
    }

    fn always_collides(&self, lanes: u32) -> bool {
        self.rivals().any(|(a, b)| {
            (a.array, a.skew) == (b.array, b.skew)
                && a.offset.abs_diff(b.offset) < lanes << a.storage.size_shift()
        })
    }

    fn fits_registers(&self, folder: &Folder) -> bool {
        let floating =
            self.inputs[2..].iter().filter(|&&input| folder.graph.kind(input).is_floating()).count();
        let pointers = self.streams.iter().filter(|(stream, ..)| stream.skew.is_some()).count();
        self.inputs.len() - floating + pointers + usize::from(self.unit.has_masks()) <= MOST_GENERAL_REGISTERS
            && self.body.vector_count() + floating <= ir::MOST_VECTORS
    }

    /// The counter at which the vector loop stops.
    fn end(&self, folder: &mut Folder) -> Value {
        let Counter { induction, limit, .. } = self.candidate.counter;
        let (start, lanes) = (induction.start, self.body.lanes() as i32);
        let shortest = self.unit.sizes().last().map_or(0, |bytes| bytes >> self.body.lane_shift) as i32;
        let distance = folder.binary(Binary::Sub, limit, start);
        let whole = folder.binary_with(Binary::And, distance, (-shortest).into());
        let mut end = folder.binary(Binary::Add, start, whole);
        if self.unit.has_masks() && shortest > FEWEST_MASKED_LANES {
            let (rest, fewest) =
                (folder.binary(Binary::Sub, distance, whole), folder.int(FEWEST_MASKED_LANES));
            end = select(folder, Lt, [rest, fewest], [end, limit]);
        }
        end = select(folder, Lt, [start, limit], [end, start]);
        for (earlier, later) in self.rivals() {
            if folder.graph.kind(self.inputs[usize::from(earlier.array)]) == Kind::Long {
                let collision = self.native_collision(folder, [earlier, later], [start, end]);
                end = select(folder, ULt, collision, [start, end]);
                continue;
            }
            let [from, to] = [earlier, later].map(|stream| {
                let skew = stream.skew.map_or(folder.int(0), |skew| self.inputs[usize::from(skew)]);
                folder.binary_with(Binary::Add, skew, (stream.offset >> stream.storage.size_shift()).into())
            });
            let gap = folder.binary(Binary::Sub, to, from);
            let (between, reach) = (folder.binary_with(Binary::Sub, gap, 1), folder.int(lanes - 1));
            let if_same_array = select(folder, ULt, [between, reach], [start, end]);
            let arrays = [earlier, later].map(|stream| self.inputs[usize::from(stream.array)]);
            end = select(folder, Eq, arrays, [if_same_array, end]);
        }
        end
    }

    /// Two longs, of which the first is below the second if accesses outside the heap are too near for vectors.
    fn native_collision(&self, folder: &mut Folder, rivals: [Stream; 2], counters: [Value; 2]) -> [Value; 2] {
        let [[earlier, earlier_end], [later, later_end]] = rivals.map(|stream| {
            let base =
                folder.binary_with(Binary::Add, self.inputs[usize::from(stream.array)], stream.offset.into());
            counters.map(|counter| {
                let counter = folder.unary(Unary::Convert, Kind::Long, counter);
                let bytes = folder.binary_with(Binary::Shl, counter, stream.storage.size_shift().into());
                folder.binary(Binary::Add, base, bytes)
            })
        });
        let [size, other_size] = rivals.map(|stream| stream.storage.size_shift());
        let (gap, reach) = if size == other_size {
            (folder.binary(Binary::Sub, later, earlier), folder.long(i64::from(self.body.lanes()) << size))
        } else {
            // One overtakes the other, so they must not overlap at all.
            let gap = folder.binary(Binary::Sub, later_end, earlier);
            let rest = folder.binary(Binary::Sub, earlier_end, later);
            (gap, folder.binary(Binary::Add, gap, rest))
        };
        [gap, reach].map(|bytes| folder.binary_with(Binary::Sub, bytes, 1))
    }

    fn apply(mut self, folder: &mut Folder) {
        let Candidate { shape: Shape { header, preheader, latch, .. }, counter, reduction } = self.candidate;
        let position = folder.graph[header].position_of(preheader);
        let restart = |folder: &mut Folder, phi: Value, value: Value| {
            let list = folder.graph[phi].inputs;
            folder.graph[list][position] = value;
        };
        folder.enter_unknown(preheader);
        let jump = folder.graph.blocks[preheader].nodes.pop();
        let end = self.end(folder);
        self.inputs[..2].copy_from_slice(&[counter.induction.start, end]);
        let kind = reduction.map_or(Kind::Int, |reduction| folder.graph.kind(reduction.phi));
        let op = Op::VectorLoop(folder.graph.vector_loops.push(self.body));
        let result = folder.append(op, Some(kind), &self.inputs, None);
        restart(folder, counter.induction.phi, end);
        if let Some(reduction) = reduction {
            let initial = folder.graph.inputs(reduction.phi)[position];
            let total = reduction.join(folder, initial, result);
            restart(folder, reduction.phi, total);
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
