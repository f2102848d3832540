//! What a graph means, by the IR's documentation.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use abi::Kind::{self, *};
use abi::object::{CARD_SHIFT, REFERENCE_SHIFT, array_size};
use ir::{
    Access, Atomic, Binary, BlockId, Condition, Constant, Graph, Op, Step, Storage, Stream, Table, Unary,
    Value, VectorLoop,
};

use crate::{OBJECT_SIZE, OBJECTS, Outcome, canonical, observable, vectors};

struct Evaluator<'a> {
    graph: &'a Graph,
    values: Table<Value, u64>,
    heap_address: u64,
    heap: Vec<u8>,
    top: u64,
    cards: BTreeSet<u64>,
    outcome: Outcome,
}

pub fn run(graph: &Graph, heap_address: u64, heap: Vec<u8>, arguments: &[u64]) -> Outcome {
    let (values, top) = (Table::filled(graph.nodes.len(), 0), heap_address + (OBJECTS * OBJECT_SIZE) as u64);
    let mut this = Evaluator {
        graph,
        values,
        heap_address,
        heap,
        top,
        cards: BTreeSet::new(),
        outcome: Outcome::default(),
    };
    let mut block = BlockId::ENTRY;
    while let Some(successor) = this.block(block, arguments) {
        let next = graph[block].successors[successor];
        let position = graph[next].position_of(block);
        let inputs: Vec<_> =
            graph[next].phis.iter().map(|&phi| this.get(graph.inputs(phi)[position])).collect();
        graph[next].phis.iter().zip(inputs).for_each(|(&phi, input)| this.values[phi] = input);
        block = next;
    }
    Outcome { memory: observable(&this.heap), dirty_cards: this.cards.into_iter().collect(), ..this.outcome }
}

fn signed(kind: Kind, bits: u64) -> i64 {
    if kind == Int { (bits as i32).into() } else { bits as i64 }
}

fn real(kind: Kind, bits: u64) -> f64 {
    if kind == Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Rounding twice is exact for the operations that go through here.
fn from_real(kind: Kind, real: f64) -> u64 {
    if kind == Float { (real as f32).to_bits().into() } else { real.to_bits() }
}

pub fn holds(condition: Condition, kind: Kind, a: u64, b: u64) -> bool {
    let ordering: Option<Ordering> = match kind {
        Float | Double => real(kind, a).partial_cmp(&real(kind, b)),
        _ if condition.is_unsigned() => Some(a.cmp(&b)),
        _ => Some(signed(kind, a).cmp(&signed(kind, b))),
    };
    condition.accepts(ordering)
}

pub fn unary(op: Unary, from: Kind, to: Kind, a: u64) -> u64 {
    let (x, unused) = (real(from, a), if from == Int { 32 } else { 0 });
    match (op, to) {
        (Unary::Convert, Int) if from.is_floating() => x as i32 as u64,
        (Unary::Convert, Long) if from.is_floating() => x as i64 as u64,
        (Unary::Convert, _) if from.is_floating() => from_real(to, x),
        (Unary::Convert, Float) => (signed(from, a) as f32).to_bits().into(),
        (Unary::Convert, Double) => (signed(from, a) as f64).to_bits(),
        (Unary::Convert, _) => signed(from, a) as u64,
        (Unary::Reinterpret, _) => a,
        (Unary::Neg, Int | Long) => a.wrapping_neg(),
        (Unary::ToByte, _) => a as i8 as u64,
        (Unary::ToShort, _) => a as i16 as u64,
        (Unary::LeadingZeros, _) => (a.leading_zeros() - unused).into(),
        (Unary::TrailingZeros, _) => a.trailing_zeros().min(64 - unused).into(),
        (Unary::BitCount, _) => a.count_ones().into(),
        (Unary::ReverseBytes, _) => a.swap_bytes() >> unused,
        (Unary::Neg, _) => from_real(to, -x),
        (Unary::Abs, _) => from_real(to, x.abs()),
        (Unary::Sqrt, _) => from_real(to, x.sqrt()),
        (Unary::Floor, _) => from_real(to, x.floor()),
        (Unary::Ceil, _) => from_real(to, x.ceil()),
        (Unary::Rint, _) => from_real(to, x.round_ties_even()),
    }
}

pub fn binary(op: Binary, kind: Kind, a: u64, b: u64) -> u64 {
    if kind.is_floating() {
        let (a, b) = (real(kind, a), real(kind, b));
        let results =
            [(Binary::Add, a + b), (Binary::Sub, a - b), (Binary::Mul, a * b), (Binary::Div, a / b)];
        return from_real(kind, results.into_iter().find(|it| it.0 == op).unwrap().1);
    }
    let (x, y, count) = (signed(kind, a), signed(kind, b), b as u32 % if kind == Int { 32 } else { 64 });
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHigh => ((i128::from(x) * i128::from(y)) >> 64) as u64,
        Binary::Div => x.wrapping_div(y) as u64,
        Binary::Rem => x.wrapping_rem(y) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => (x >> count) as u64,
        Binary::Ushr => a >> count,
        Binary::RotateLeft if kind == Int => (a as u32).rotate_left(count).into(),
        Binary::RotateLeft => a.rotate_left(count),
    }
}

impl Evaluator<'_> {
    /// A 32-bit value is zero-extended.
    fn get(&self, value: Value) -> u64 {
        match self.graph.constant(value) {
            Some(Constant::Int(int)) => (int as u32).into(),
            Some(Constant::Long(long)) => long as u64,
            Some(Constant::Float(bits)) => bits.into(),
            Some(Constant::Double(bits)) => bits,
            Some(Constant::Null) => 0,
            Some(Constant::Object(_)) => self.heap_address,
            None => self.values[value],
        }
    }

    fn bytes(&mut self, storage: Storage, address: u64) -> &mut [u8] {
        &mut self.heap[(address - self.heap_address) as usize..][..1 << storage.size_shift()]
    }

    fn load(&mut self, storage: Storage, address: u64) -> u64 {
        let bits =
            self.bytes(storage, address).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match storage {
            Storage::I8 => (bits as i8 as u32).into(),
            Storage::I16 => (bits as i16 as u32).into(),
            Storage::Reference => bits << REFERENCE_SHIFT,
            _ => bits,
        }
    }

    fn store(&mut self, storage: Storage, address: u64, mut bits: u64) {
        if storage == Storage::Reference {
            bits >>= REFERENCE_SHIFT;
            self.cards.insert(address >> CARD_SHIFT);
        }
        self.bytes(storage, address).copy_from_slice(&bits.to_le_bytes()[..1 << storage.size_shift()]);
    }

    fn access(&mut self, op: Op, access: Access, inputs: &[u64]) -> u64 {
        let index = access.scale.map_or(0, |scale| inputs[1] << scale);
        let address = (inputs[0] + index).wrapping_add_signed(access.offset.into());
        if let Op::Address(_) = op {
            return address;
        }
        let (old, inputs) = (self.load(access.storage, address), &inputs[access.address_inputs()..]);
        let new = match op {
            Op::Load(_) => return old,
            Op::Atomic(Atomic::GetAndAdd, _) => old.wrapping_add(inputs[0]),
            Op::Atomic(Atomic::CompareAndSet | Atomic::CompareAndExchange, _) if old == inputs[0] => {
                inputs[1]
            }
            Op::Atomic(Atomic::CompareAndSet | Atomic::CompareAndExchange, _) => old,
            _ => inputs[0],
        };
        self.store(access.storage, address, new);
        if matches!(op, Op::Atomic(Atomic::CompareAndSet, _)) { (old == inputs[0]).into() } else { old }
    }

    /// One element at a time.
    fn vector_loop(&mut self, body: &VectorLoop, inputs: &[u64]) -> u64 {
        let mut lanes = vec![0; body.steps.len()];
        let mut reduced = body.steps.iter().find_map(|&step| match step {
            Step::Reduce(_, _, start) if let Step::Constant(bits) = body.steps[usize::from(start)] => {
                Some(bits as u64)
            }
            _ => None,
        });
        for counter in inputs[0]..inputs[1] {
            let address = |stream: Stream| {
                let index = counter + stream.skew.map_or(0, |skew| inputs[usize::from(skew)]);
                inputs[usize::from(stream.array)]
                    + (index << stream.storage.size_shift())
                    + stream.offset as u64
            };
            for (position, &step) in body.steps.iter().enumerate() {
                let lane = |step: u8| lanes[usize::from(step)];
                match step {
                    Step::Splat(input) => lanes[position] = inputs[usize::from(input)],
                    Step::Constant(bits) => lanes[position] = bits as u64,
                    Step::Map(op, a) => lanes[position] = vectors::map(op, body.lane_shift, lane(a)),
                    Step::Load(stream) => {
                        let bits = self.load(stream.storage, address(stream));
                        lanes[position] = signed(stream.storage.kind(), bits) as u64;
                    }
                    Step::Store(stream, value) => self.store(stream.storage, address(stream), lane(value)),
                    Step::Combine(op, a, b) => {
                        lanes[position] = vectors::combine(op, body.lane_shift, lane(a), lane(b))
                    }
                    Step::Reduce(op, value, _) => {
                        reduced =
                            reduced.map(|so_far| vectors::combine(op, body.lane_shift, so_far, lane(value)))
                    }
                }
            }
        }
        reduced.unwrap_or(0)
    }

    fn show_state(&mut self, node: Value) {
        let state = self.graph.states[self.graph.sites[self.graph[node].site.unwrap()].state];
        let slots = self.graph[state.slots].iter().map(|&slot| match self.graph.constant(slot) {
            // The tables keep no kind for a constant.
            Some(Constant::Int(_) | Constant::Float(_)) => self.get(slot) as i32 as u64,
            Some(_) => self.get(slot),
            None => canonical(self.graph.kind(slot), self.get(slot)),
        });
        self.outcome.states.push((state.bytecode_index, slots.collect()));
    }

    /// Gives the successor to go on with.
    fn block(&mut self, block: BlockId, arguments: &[u64]) -> Option<usize> {
        let graph = self.graph;
        for &node in &graph[block].nodes {
            let inputs: Vec<u64> = graph.inputs(node).iter().map(|&input| self.get(input)).collect();
            let input_kind = || graph.kind(graph.inputs(node)[0]);
            let test = |condition| holds(condition, input_kind(), inputs[0], inputs[1]);
            let result = match graph[node].op {
                Op::Parameter(index) => arguments[index as usize],
                Op::Unary(op) => unary(op, input_kind(), graph.kind(node), inputs[0]),
                Op::Binary(op) => binary(op, input_kind(), inputs[0], inputs[1]),
                Op::FusedMultiplyAdd => {
                    let [a, b, c] = [0, 1, 2].map(|it| real(input_kind(), inputs[it]));
                    let single = (a as f32).mul_add(b as f32, c as f32).to_bits().into();
                    if input_kind() == Float { single } else { a.mul_add(b, c).to_bits() }
                }
                Op::Compare(condition) => test(condition).into(),
                Op::Select(condition) => inputs[if test(condition) { 2 } else { 3 }],
                op if let Some(access) = op.access() => self.access(op, access, &inputs),
                Op::NewArray { element_shift: Some(shift) } => {
                    let array = self.top;
                    self.top += array_size(shift.into(), inputs[1] as u32) as u64;
                    self.store(Storage::I32, array + 8, inputs[1]);
                    array
                }
                Op::VectorLoop(body) => {
                    let extended =
                        graph.inputs(node).iter().map(|&it| signed(graph.kind(it), self.get(it)) as u64);
                    self.vector_loop(&graph.vector_loops[body], &extended.collect::<Vec<_>>())
                }
                Op::Leaf(_) => (real(Double, inputs[0]) % real(Double, inputs[1])).to_bits(),
                Op::Call(_) | Op::Poll(_) => {
                    self.show_state(node);
                    inputs.iter().skip(1).fold(0, |sum: u64, &it| sum.wrapping_mul(3).wrapping_add(it))
                }
                Op::Guard(condition, _) if !test(condition) => {
                    self.show_state(node);
                    return None;
                }
                Op::Guard(..) | Op::Lock | Op::Unlock => 0,
                Op::Jump => return Some(0),
                Op::Branch(condition) => return Some(usize::from(!test(condition))),
                Op::Switch(cases) => {
                    let case = graph.switches[cases].iter().find(|case| case.key == inputs[0] as i32);
                    return Some(case.map_or(0, |case| case.successor as usize));
                }
                Op::Return => {
                    self.outcome.result = Some(inputs[0]);
                    return None;
                }
                op => unreachable!("no program has {op:?}"),
            };
            let is_narrow = matches!(graph[node].kind, Some(Int | Float));
            self.values[node] = if is_narrow { result & 0xffff_ffff } else { result };
        }
        unreachable!("a block ends with a terminator")
    }
}
