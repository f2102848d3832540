//! Runs a graph of integer and reference operations. It panics where machine code would misbehave.

use std::collections::BTreeMap;

use abi::body::Speculation;
use abi::question::Oracle;
use abi::{ClassId, Symbol};
use ir::{
    Alias, Binary, BlockId, Condition, Constant, Graph, Kind, Op, SiteId, Storage, Table, Unary, Value,
};

use crate::world::{BASE, BOX, DERIVED, INTS, SHARED_BOX, World};

#[derive(Clone, Default)]
struct Object {
    class: i64,
    length: i64,
    locks: i64,
    /// Each with whether it is a reference.
    fields: BTreeMap<i64, (i64, bool)>,
}

/// All that the interpreter would see at a site, whichever addresses the objects have.
pub type Snapshot = Vec<i64>;

#[derive(Debug, Default)]
pub struct Trace {
    /// At each call, and where the run ended.
    pub observed: Vec<Snapshot>,
    /// At each poll, with the number of calls before it.
    pub polls: Vec<(usize, Snapshot)>,
    pub lost_loop_bet: bool,
    pub ran_too_long: bool,
}

pub struct Machine<'a> {
    graph: &'a Graph,
    values: Table<Value, i64>,
    /// 0 is null, and 1 the constant object.
    heap: Vec<Object>,
}

/// References among the arguments can be 0 (null), 1 or 2 (objects), 3 to 5 (arrays), and 6 or 7 (boxes).
pub fn run(graph: &Graph, arguments: &[i64]) -> Trace {
    let object = |class: ClassId, length| Object { class: class.0.into(), length, ..Object::default() };
    let heap = [(BASE, 0), (BASE, 0), (DERIVED, 0), (INTS, 12), (INTS, 40), (INTS, 3), (BOX, 0), (BOX, 0)];
    let mut heap = Vec::from(heap.map(|(class, length)| object(class, length)));
    let element =
        |index: i64| (16 + 4 * index, ((index as i32).wrapping_mul(0x3779_b9b1) >> (index % 4 * 10)).into());
    heap[4].fields = (0..40).map(element).map(|(offset, value)| (offset, (value, false))).collect();
    heap[7].fields.insert(8, (9, false));
    let mut machine = Machine { graph, values: Table::filled(graph.nodes.len(), i64::MIN + 7), heap };
    let (mut trace, mut block) = (Trace::default(), BlockId::ENTRY);
    for _ in 0..3000 {
        let Some(position) = machine.block(block, arguments, &mut trace) else { return trace };
        let next = graph[block].successors[position];
        let input = |&phi: &Value| machine.get(graph.inputs(phi)[graph[next].position_of(block)]);
        let merged: Vec<_> = graph[next].phis.iter().map(input).collect();
        graph[next].phis.iter().zip(merged).for_each(|(&phi, value)| machine.values[phi] = value);
        block = next;
    }
    Trace { ran_too_long: true, ..trace }
}

const SHARED_BOX_ADDRESS: i64 = 6;

/// An interior address is this times one more than its object's number, plus an offset of either sign.
const INTERIOR: i64 = 1 << 40;

pub fn interior(object: i64, offset: i64) -> i64 {
    (object + 1) * INTERIOR + offset
}

fn split(interior: i64) -> (i64, i64) {
    let multiple = (interior + INTERIOR / 2) / INTERIOR;
    (multiple - 1, interior - multiple * INTERIOR)
}

fn holds(condition: Condition, a: i64, b: i64) -> bool {
    condition.accepts(Some(if condition.is_unsigned() { (a as u64).cmp(&(b as u64)) } else { a.cmp(&b) }))
}

pub fn compute(binary: Binary, kind: Kind, a: i64, b: i64) -> i64 {
    let is_long = kind == Kind::Long;
    let count = b as u32 & if is_long { 63 } else { 31 };
    match binary {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHigh => ((i128::from(a) * i128::from(b)) >> 64) as i64,
        Binary::Div => a.wrapping_div(b),
        Binary::Rem => a.wrapping_rem(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::Ushr if is_long => (a as u64 >> count) as i64,
        Binary::Ushr => (a as u32 >> count).into(),
        Binary::RotateLeft if is_long => a.rotate_left(count),
        Binary::RotateLeft => (a as i32).rotate_left(count).into(),
    }
}

impl Machine<'_> {
    fn get(&self, value: Value) -> i64 {
        match self.graph[value].op {
            Op::Const(Constant::Null) => 0,
            Op::Const(Constant::Object(SHARED_BOX)) => SHARED_BOX_ADDRESS,
            Op::Const(Constant::Object(_)) => 1,
            Op::Const(_) => self.graph.integer(value).unwrap(),
            Op::Symbol(Symbol::Class(class)) => class.0.into(),
            _ => self.values[value],
        }
    }

    fn object(&mut self, address: i64) -> &mut Object {
        assert_ne!(address, 0, "null is dereferenced");
        &mut self.heap[address as usize]
    }

    pub fn cell(&mut self, access: ir::Access, inputs: &[i64]) -> &mut (i64, bool) {
        let is_interior = inputs[0] >= INTERIOR / 2;
        let (address, inside) = if is_interior { split(inputs[0]) } else { (inputs[0], 0) };
        let scaled = access.scale.map_or(0, |scale| {
            assert!(inputs[1] >= 0 || scale == 0, "an index is negative");
            inputs[1] << scale
        });
        let (object, offset) = (self.object(address), inside + scaled + i64::from(access.offset));
        let is_outside =
            (is_interior || access.scale.is_some()) && !(16..16 + 4 * object.length).contains(&offset);
        let is_missing = access.alias == Alias::Field(DERIVED) && object.class != i64::from(DERIVED.0);
        assert!(!is_outside && !is_missing, "an access is outside its object");
        object.fields.entry(offset).or_insert((0, access.storage == Storage::Reference))
    }

    /// Gives the successor to go on at.
    fn block(&mut self, block: BlockId, arguments: &[i64], trace: &mut Trace) -> Option<usize> {
        for &value in &self.graph[block].nodes {
            let node = self.graph[value];
            let inputs: Vec<_> = self.graph.inputs(value).iter().map(|&input| self.get(input)).collect();
            let result = match node.op {
                Op::Parameter(index) => arguments[index as usize],
                Op::Binary(binary) => compute(binary, self.graph.kind(value), inputs[0], inputs[1]),
                Op::Unary(Unary::Neg) => inputs[0].wrapping_neg(),
                Op::Unary(Unary::Convert) => inputs[0],
                Op::Unary(Unary::ToByte) => (inputs[0] as i8).into(),
                Op::Compare(condition) => holds(condition, inputs[0], inputs[1]).into(),
                Op::Select(condition) => inputs[if holds(condition, inputs[0], inputs[1]) { 2 } else { 3 }],
                Op::IsSubtype(_) => {
                    World.is_subtype(ClassId(inputs[0] as u32), ClassId(inputs[1] as u32)).into()
                }
                Op::Address(access) => {
                    interior(inputs[0], (inputs[1] << access.scale.unwrap()) + i64::from(access.offset))
                }
                Op::Load(access) if access.alias == Alias::ClassWord => self.object(inputs[0]).class,
                Op::Load(access) if access.alias == Alias::Length => self.object(inputs[0]).length,
                Op::Load(access) => self.cell(access, &inputs).0,
                Op::Store { access, .. } => {
                    self.cell(access, &inputs).0 = inputs[inputs.len() - 1];
                    0
                }
                Op::New { .. } | Op::NewArray { .. } => {
                    let length = inputs.get(1).copied().unwrap_or(0);
                    self.heap.push(Object { class: inputs[0], length, ..Object::default() });
                    self.heap.len() as i64 - 1
                }
                Op::Atomic(ir::Atomic::CompareAndSet, access) => {
                    let cell = &mut self.cell(access, &inputs).0;
                    let stores = *cell == inputs[inputs.len() - 2];
                    if stores {
                        *cell = inputs[inputs.len() - 1];
                    }
                    stores.into()
                }
                Op::Leaf(abi::runtime::LeafCall::BackOff) => 0,
                Op::Boxed => inputs[2],
                Op::VectorLoop(body) => self.vector_loop(&self.graph.vector_loops[body], &inputs),
                Op::Lock | Op::Unlock => {
                    self.object(inputs[0]).locks += if node.op == Op::Lock { 1 } else { -1 };
                    0
                }
                Op::Poll(_) => {
                    trace.polls.push((trace.observed.len(), self.snapshot(node.site.unwrap())));
                    0
                }
                // The callee changes the constant object, and throws every third time.
                Op::Call(_) => {
                    trace.observed.push(self.snapshot(node.site.unwrap()));
                    self.heap[1].fields.insert(8, (trace.observed.len() as i64, false));
                    0
                }
                Op::Catch => return Some(usize::from(trace.observed.len().is_multiple_of(3))),
                Op::Exception | Op::Checkpoint | Op::Fence(_) => 0,
                Op::Guard(condition, _) if holds(condition, inputs[0], inputs[1]) => 0,
                Op::Guard(_, speculation) | Op::Deoptimize(speculation) => {
                    trace.observed.push(self.snapshot(node.site.unwrap()));
                    trace.lost_loop_bet = speculation == Speculation::LoopPredicate;
                    return None;
                }
                Op::Jump => return Some(0),
                Op::Branch(condition) => return Some(usize::from(!holds(condition, inputs[0], inputs[1]))),
                Op::Return => {
                    trace.observed.push(inputs);
                    return None;
                }
                op => panic!("{op:?} is not generated"),
            };
            self.values[value] = if node.kind == Some(Kind::Int) { (result as i32).into() } else { result };
        }
        unreachable!("a block ends with a terminator")
    }

    fn snapshot(&mut self, id: SiteId) -> Snapshot {
        let (graph, site, first) = (self.graph, &self.graph.sites[id], self.heap.len());
        for (index, object) in site.objects.iter().enumerate() {
            let is_shared = object.is_box && object.fields.iter().all(|field| self.get(field.2) == 0);
            self.values[object.identity] =
                if is_shared { SHARED_BOX_ADDRESS } else { (first + index) as i64 };
        }
        let typed = |value: Value| (self.get(value), graph.kind(value) == Kind::Reference);
        let made = site.objects.iter().map(|object| Object {
            class: object.class.0.into(),
            length: object.array_length.unwrap_or(0).into(),
            locks: graph[site.elided_locks].iter().filter(|&&locked| locked == object.identity).count()
                as i64,
            fields: object.fields.iter().map(|&(offset, _, value)| (offset.into(), typed(value))).collect(),
        });
        let made: Vec<_> = made.collect();
        let state = graph.states[site.state];
        let mut work: Vec<_> = graph[state.slots].iter().filter_map(|slot| slot.get()).map(typed).collect();
        work.extend((1..=5).map(|address| (address, true)));
        let (mut snapshot, mut seen) = (vec![state.bytecode_index.into()], vec![0]);
        while let Some((value, is_reference)) = work.pop() {
            if !is_reference {
                snapshot.push(value);
                continue;
            }
            if !seen.contains(&value) {
                seen.push(value);
                let object = self.heap.get(value as usize).unwrap_or_else(|| &made[value as usize - first]);
                snapshot.extend([object.class, object.length, object.locks]);
                for (&offset, &field) in object.fields.iter().filter(|(_, field)| field.0 != 0) {
                    snapshot.push(offset);
                    work.push(field);
                }
            }
            snapshot.push(seen.iter().position(|&other| other == value).unwrap() as i64);
        }
        snapshot
    }
}
