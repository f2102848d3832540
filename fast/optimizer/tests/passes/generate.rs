//! Random structured programs, as graphs that nothing has simplified yet.

use abi::body::{Resume, Speculation};
use abi::call::Shape;
use abi::runtime::RuntimeCall;
use abi::{BasicType, ClassId, MethodId, ObjectId, Symbol};
use ir::Binary::*;
use ir::Kind::{Int, Long, Reference};
use ir::{
    Access, Alias, BlockId, Condition, Constant, Entry, Graph, Kind, Op, Site, State, Storage, Unary, Unwind,
    Value,
};

use crate::world::{BASE, DERIVED, INTS};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed >> 33) as usize % end
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Mostly small, and sometimes at an edge of the type.
    pub fn int(&mut self) -> i32 {
        let edges = [i32::MIN, i32::MIN + 2, i32::MAX, i32::MAX - 2, -7, -2, -1, 31, 32, 255, 1000];
        if self.below(5) == 0 { self.pick(&edges) } else { self.below(9) as i32 }
    }
}

/// Three ints, a long, two objects, two arrays and two boxes.
const VARIABLES: [Kind; 10] =
    [Int, Int, Int, Long, Reference, Reference, Reference, Reference, Reference, Reference];

pub fn arguments(random: &mut Random) -> Vec<i64> {
    let mut arguments: Vec<i64> = (0..4).map(|_| random.int().into()).collect();
    arguments[3] <<= random.pick(&[0, 0, 32]);
    arguments.extend(
        [[1, 2, 2, 1, 2, 0], [2, 1, 2, 2, 1, 2], [3, 4, 4, 4, 5, 0], [4, 4, 3, 4, 3, 5]]
            .map(|all| random.pick(&all)),
    );
    arguments.extend([(); 2].map(|()| random.pick(&[6, 6, 7, 7, 7, 7, 7, 0])));
    arguments
}

type Variables = Vec<Value>;

pub struct Generator {
    pub random: Random,
    pub graph: Graph,
    block: BlockId,
    /// Those of [`VARIABLES`], then the counters of the open loops.
    pub variables: Variables,
    /// The ways out of the innermost loop.
    breaks: Option<Vec<(BlockId, Variables)>>,
}

pub fn program(seed: u64) -> Graph {
    let graph = Graph::new(Entry::Call(Shape { parameters: VARIABLES[..].into(), result: Some(Int) }));
    let mut this =
        Generator { random: Random(seed), graph, block: BlockId::ENTRY, variables: Vec::new(), breaks: None };
    this.variables =
        (0..).zip(VARIABLES).map(|(index, kind)| this.value(Op::Parameter(index), kind, &[])).collect();
    this.statements(3);
    this.call(Unwind::Propagate);
    this.effect(Op::Return, &[this.variables[0]]);
    this.graph
}

impl Generator {
    fn node(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value]) -> Value {
        let site = op.effects().contains(ir::Effects::SAFEPOINT).then(|| {
            let (bytecode_index, slots) =
                (self.graph.sites.len() as u32, self.graph.add_list(&self.variables));
            let state =
                State { method: MethodId::ROOT, bytecode_index, caller: None, slots, locked: Value::NONE };
            let state = self.graph.states.push(state);
            self.graph.sites.push(Site::new(state, Resume::Reexecute, Unwind::Propagate))
        });
        let node = self.graph.add_node(op, kind, inputs, site);
        if !op.is_unplaced() {
            self.graph.blocks[self.block].nodes.push(node);
        }
        node
    }

    pub fn value(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        self.node(op, Some(kind), inputs)
    }

    pub fn effect(&mut self, op: Op, inputs: &[Value]) {
        self.node(op, None, inputs);
    }

    pub fn constant(&mut self, kind: Kind, value: i32) -> Value {
        let constant = match kind {
            Int => Constant::Int(value),
            Long => Constant::Long(value.into()),
            _ => Constant::Null,
        };
        self.value(Op::Const(constant), kind, &[])
    }

    pub fn class(&mut self, class: ClassId) -> Value {
        self.value(Op::Symbol(Symbol::Class(class)), Int, &[])
    }

    pub fn guard(&mut self, condition: Condition, a: Value, b: Value) {
        self.effect(Op::Guard(condition, Speculation::Unreached), &[a, b]);
    }

    pub fn checked(&mut self, value: Value) -> Value {
        let zero = self.constant(self.graph.kind(value), 0);
        self.guard(Condition::Ne, value, zero);
        value
    }

    fn object(&mut self) -> Value {
        match self.random.below(5) {
            0 => self.value(Op::Const(Constant::Object(ObjectId(0))), Reference, &[]),
            choice => self.variables[4 + choice % 2],
        }
    }

    pub fn array_and_length(&mut self) -> (Value, Value) {
        let array = self.variables[6 + self.random.below(2)];
        self.checked(array);
        (array, self.value(Op::Load(Access::at(Storage::I32, 8, Alias::Length)), Int, &[array]))
    }

    fn is_derived(&mut self, object: Value) -> Value {
        let word = self.value(Op::Load(Access::at(Storage::I32, 0, Alias::ClassWord)), Int, &[object]);
        let class = self.class(DERIVED);
        self.value(Op::IsSubtype(None), Int, &[word, class])
    }

    fn int_place(&mut self) -> (Access, Vec<Value>) {
        if self.random.below(2) == 0 {
            let index = self.index();
            let (array, length) = self.array_and_length();
            self.guard(Condition::ULt, index, length);
            return (Access::element(BasicType::Int), vec![array, index]);
        }
        let object = self.object();
        self.checked(object);
        if self.random.below(6) == 0 {
            let is_derived = self.is_derived(object);
            self.checked(is_derived);
            return (Access::at(Storage::I32, 20, Alias::Field(DERIVED)), vec![object]);
        }
        (Access::at(Storage::I32, self.random.pick(&[8, 12]), Alias::Field(BASE)), vec![object])
    }

    fn index(&mut self) -> Value {
        let small = self.random.pick(&[0, 1, 1, 2, -1]);
        let small = self.constant(Int, small);
        let counters = &self.variables[VARIABLES.len()..];
        let counter = if counters.is_empty() { small } else { self.random.pick(counters) };
        let other = if self.random.below(2) == 0 { small } else { self.variables[self.random.below(3)] };
        match self.random.below(8) {
            0 => other,
            1 => self.value(Op::Binary(Sub), Int, &[other, counter]),
            choice @ 2..=5 => {
                self.value(Op::Binary([Add, Add, Mul, And][choice - 2]), Int, &[counter, other])
            }
            _ => counter,
        }
    }

    pub fn expression(&mut self, kind: Kind, depth: u32) -> Value {
        let next = depth.saturating_sub(1);
        match (self.random.below(if depth == 0 { 3 } else { 15 }), kind) {
            (0, _) => {
                let value = self.random.int();
                self.constant(kind, value)
            }
            (1 | 2, Long) => self.variables[3],
            (1, _) => self.variables[self.random.below(3)],
            (2, _) => self.index(),
            (3, _) => {
                let other = self.expression(if kind == Int { Long } else { Int }, next);
                self.value(Op::Unary(Unary::Convert), kind, &[other])
            }
            (4, _) => {
                let (input, unary) =
                    (self.expression(kind, next), self.random.pick(&[Unary::Neg, Unary::ToByte]));
                self.value(Op::Unary(if kind == Int { unary } else { Unary::Neg }), kind, &[input])
            }
            (5, Int) => {
                let (condition, a, b) = self.condition(next);
                self.value(Op::Compare(condition), Int, &[a, b])
            }
            (8, Int) => self.unbox(),
            (6 | 7, Int) => {
                let (access, address) = self.int_place();
                self.value(Op::Load(access), Int, &address)
            }
            _ => {
                let binary =
                    self.random.pick(&[Add, Add, Sub, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr]);
                let (a, right) = (self.expression(kind, next), self.random.pick(&[0, next]));
                let b = self.expression(if binary.is_shift() { Int } else { kind }, right);
                if matches!(binary, Div | Rem) {
                    self.checked(b);
                }
                self.value(Op::Binary(binary), kind, &[a, b])
            }
        }
    }

    fn condition(&mut self, depth: u32) -> (Condition, Value, Value) {
        let equality = self.random.pick(&[Condition::Eq, Condition::Ne]);
        match self.random.below(11) {
            10 => (
                equality,
                self.any_box(),
                if self.random.below(2) == 0 { self.any_box() } else { self.constant(Reference, 0) },
            ),
            0 => (equality, self.object(), self.object()),
            1 => (equality, self.object(), self.constant(Reference, 0)),
            2 => {
                let object = self.object();
                self.checked(object);
                (equality, self.is_derived(object), self.constant(Int, 0))
            }
            choice => {
                let kind = if choice == 3 { Long } else { Int };
                (self.random.pick(&Condition::ALL), self.expression(kind, depth), self.expression(kind, 0))
            }
        }
    }

    fn call(&mut self, unwind: Unwind) {
        let method = self.constant(Int, 0);
        let call = self.node(Op::Call(0), None, &[method]);
        let site = self.graph[call].site.unwrap();
        self.graph.sites[site].unwind = unwind;
    }

    fn successor(&mut self, share: f32) -> BlockId {
        let block = self.graph.add_block(self.graph[self.block].frequency * share);
        self.graph.add_edge(self.block, block);
        block
    }

    pub fn fork(&mut self, op: Op, inputs: &[Value]) -> [BlockId; 2] {
        self.effect(op, inputs);
        [self.successor(0.5), self.successor(0.5)]
    }

    fn merge(&mut self, ways: Vec<(BlockId, Variables)>, count: usize) {
        let merge = self.graph.add_block(ways.iter().map(|&(from, _)| self.graph[from].frequency).sum());
        for &(from, _) in &ways {
            self.block = from;
            self.effect(Op::Jump, &[]);
            self.graph.add_edge(from, merge);
        }
        self.block = merge;
        self.variables =
            (0..count).map(|index| self.phi(ways.iter().map(|(_, all)| all[index]).collect())).collect();
    }

    fn phi(&mut self, inputs: Vec<Value>) -> Value {
        let phi = self.graph.add_node(Op::Phi, self.graph[inputs[0]].kind, &inputs, None);
        self.graph.blocks[self.block].phis.push(phi);
        phi
    }

    pub fn either(&mut self, arms: [BlockId; 2], mut fill: impl FnMut(&mut Self)) {
        let before = self.variables.clone();
        let ways = arms.map(|arm| {
            (self.block, self.variables) = (arm, before.clone());
            fill(self);
            (self.block, self.variables.clone())
        });
        self.merge(ways.into(), before.len());
    }

    fn leave_unless(&mut self, (condition, a, b): (Condition, Value, Value)) {
        let [stay, leave] = self.fork(Op::Branch(condition), &[a, b]);
        self.breaks.as_mut().unwrap().push((leave, self.variables.clone()));
        self.block = stay;
    }

    fn counted_loop(&mut self, depth: u32) {
        use Condition::*;
        let (condition, stride) = self.random.pick(&[
            (Lt, 1),
            (Lt, 1),
            (Lt, 1),
            (Le, 1),
            (Lt, 3),
            (Ne, 1),
            (Ge, -1),
            (Gt, -2),
            (Ne, -1),
        ]);
        let low = if self.random.below(3) == 0 { self.expression(Int, 0) } else { self.constant(Int, 0) };
        let high =
            if self.random.below(3) == 0 { self.array_and_length().1 } else { self.expression(Int, 0) };
        let (bounds, tests_first) =
            (if stride > 0 { [low, high] } else { [high, low] }, self.random.below(4) != 0);
        self.loop_with((condition, stride), bounds, tests_first, |this| {
            this.statements(depth);
            if this.random.below(4) == 0 {
                let step = this.constant(Int, stride);
                this.variables[2] = this.value(Op::Binary(Add), Int, &[this.variables[2], step]);
            }
        });
    }

    pub fn loop_with(
        &mut self,
        (condition, stride): (Condition, i32),
        [start, limit]: [Value; 2],
        tests_first: bool,
        body: impl FnOnce(&mut Self),
    ) {
        self.variables.push(start);
        self.effect(Op::Jump, &[]);
        let header = self.successor(16.0);
        self.block = header;
        let phis: Variables = self.variables.clone().into_iter().map(|value| self.phi(vec![value])).collect();
        let (count, outer_breaks) = (phis.len() - 1, self.breaks.replace(Vec::new()));
        self.variables = phis.clone();
        self.effect(Op::Poll(RuntimeCall::LoopPoll), &[]);
        if tests_first {
            self.leave_unless((condition, phis[count], limit));
        }
        body(self);
        let step = self.constant(Int, stride);
        self.variables[count] = self.value(Op::Binary(Add), Int, &[self.variables[count], step]);
        if !tests_first {
            self.leave_unless((condition, self.variables[count], limit));
        }
        self.effect(Op::Jump, &[]);
        self.graph.add_edge(self.block, header);
        for (&phi, &next) in phis.iter().zip(&self.variables) {
            self.graph.nodes[phi].inputs = self.graph.add_list(&[self.graph.inputs(phi)[0], next]);
        }
        let breaks = std::mem::replace(&mut self.breaks, outer_breaks).unwrap();
        self.merge(breaks, count);
    }

    /// Makes an object that escapes only on a rare path, which never comes back.
    fn escape_and_return(&mut self, link: Access) {
        let (class, field) = (self.class(BASE), Access::at(Storage::I32, 12, Alias::Field(BASE)));
        let (value, object) =
            (self.expression(Int, 1), self.value(Op::New { size: Some(24) }, Reference, &[class]));
        self.effect(Op::Store { access: field, barrier: false }, &[object, value]);
        self.variables[4] = object;
        let (condition, a, b) =
            (self.random.pick(&Condition::ALL), self.expression(Int, 0), self.expression(Int, 0));
        self.effect(Op::Branch(condition), &[a, b]);
        let [rare, usual] = [self.successor(0.05), self.successor(0.95)];
        self.block = rare;
        self.effect(Op::Checkpoint, &[]);
        let holder = self.value(Op::Const(Constant::Object(ObjectId(0))), Reference, &[]);
        self.effect(Op::Store { access: link, barrier: true }, &[holder, object]);
        self.call(Unwind::Propagate);
        self.effect(Op::Return, &[value]);
        self.block = usual;
        self.variables[0] = self.value(Op::Load(field), Int, &[object]);
        self.variables[4] = self.variables[5];
    }

    /// Tries a few times to change a place atomically.
    fn retry(&mut self) {
        let (zero, tries) = (self.constant(Int, 0), self.constant(Int, 3));
        self.loop_with((Condition::Lt, 1), [zero, tries], true, |this| {
            let (access, address) = this.int_place();
            let (seen, error) = (this.value(Op::Load(access), Int, &address), this.expression(Int, 0));
            let values = [this.value(Op::Binary(Or), Int, &[seen, error]), this.expression(Int, 1)];
            let stored = this.value(
                Op::Atomic(ir::Atomic::CompareAndSet, access),
                Int,
                &[&address[..], &values].concat(),
            );
            this.leave_unless((Condition::Eq, stored, zero));
        });
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..=self.random.below(2 + depth as usize) {
            self.statement(depth);
        }
    }

    fn assign(&mut self, depth: u32) {
        let variable = self.random.below(4);
        self.variables[variable] = self.expression(VARIABLES[variable], depth);
    }

    fn statement(&mut self, depth: u32) {
        let link = Access::at(Storage::Reference, 16, Alias::Field(BASE));
        let object_variable = 4 + self.random.below(2);
        match self.random.below(if depth == 0 { 12 } else { 29 }) {
            0 | 22 | 23 => self.box_statement(),
            24..=26 => self.kernel(),
            27 => self.retry(),
            28 => self.escape_and_return(link),
            1 | 2 => self.assign(3),
            3..=5 => {
                let value = self.expression(Int, 2);
                let (access, address) = self.int_place();
                self.effect(Op::Store { access, barrier: false }, &[&address[..], &[value]].concat());
            }
            6 => {
                let class = self.random.pick(&[BASE, DERIVED]);
                let class = self.class(class);
                self.variables[object_variable] = self.value(Op::New { size: Some(24) }, Reference, &[class]);
            }
            7 => {
                let (holder, value) = (self.object(), self.object());
                self.checked(holder);
                self.effect(Op::Store { access: link, barrier: true }, &[holder, value]);
                if self.random.below(2) == 0 {
                    self.variables[object_variable] = self.value(Op::Load(link), Reference, &[holder]);
                }
            }
            8 => self.call(Unwind::Propagate),
            9 => {
                let inputs = [self.class(INTS), self.constant(Int, 9)];
                self.variables[object_variable + 2] =
                    self.value(Op::NewArray { element_shift: Some(2) }, Reference, &inputs);
            }
            10 if self.breaks.is_some() => {
                let condition = self.condition(1);
                self.leave_unless(condition);
            }
            10 | 11 => {
                let (condition, a, b) = self.condition(1);
                let arms = self.fork(Op::Branch(condition), &[a, b]);
                self.either(arms, |this| this.assign(0));
            }
            12..=14 => {
                let (condition, a, b) = self.condition(1);
                let arms = self.fork(Op::Branch(condition), &[a, b]);
                self.either(arms, |this| {
                    this.effect(Op::Checkpoint, &[]);
                    this.statements(depth - 1);
                });
            }
            15 => {
                self.call(Unwind::Land);
                let arms = self.fork(Op::Catch, &[]);
                self.block = arms[1];
                self.value(Op::Exception, Reference, &[]);
                self.either(arms, |this| this.statements(depth - 1));
            }
            16 => {
                let (object, breaks) = (self.variables[object_variable], self.breaks.take());
                self.checked(object);
                self.effect(Op::Lock, &[object]);
                self.statements(depth - 1);
                self.effect(Op::Unlock, &[object]);
                self.breaks = breaks;
            }
            _ => self.counted_loop(depth - 1),
        }
    }
}
