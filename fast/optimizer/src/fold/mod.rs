//! The graph builder that simplifies each node as it is added.
//!
//! The parser makes its nodes through a [`Folder`], and the passes send the nodes of a finished graph
//! through it again. Blocks are visited after their dominators, so whatever a dominator has computed,
//! loaded or tested is known.

mod arithmetic;
mod division;
mod evaluate;
mod facts;
mod memory;
mod objects;
mod range;
mod rewrite;
pub mod rules;
mod scope;
mod test;

use abi::question::{FieldFacts, Oracle};
use abi::{ClassId, ObjectId, Symbol};
pub use facts::Bound;
use facts::{Declared, Fact};
use ir::{Alias, Binary, BlockId, Condition, Constant, Graph, Id, Kind, Op, SiteId, Unary, Value};
use memory::Memory;
pub(crate) use memory::Writes;
pub use range::Range;
use rustc_hash::FxHashMap;
use scope::{ScopeId, Scoped, Scopes};
use test::Orderings;
pub use test::Test;

/// What identifies the result of a pure node.
type Expression = (Op, Kind, [Value; 4]);

pub struct Folder<'a> {
    pub graph: Graph,
    pub oracle: &'a mut dyn Oracle,
    block: BlockId,
    unplaced: FxHashMap<Op, Value>,
    fields: FxHashMap<(Alias, i32), FieldFacts>,
    stable_arrays: FxHashMap<ObjectId, ClassId>,
    declared: FxHashMap<Value, Declared>,

    scopes: Scopes,
    /// By block: its scope, and what memory held when it was left.
    visited: Vec<Option<(ScopeId, Memory)>>,
    memory: Memory,
    expressions: Scoped<Expression, Value>,
    facts: Scoped<Value, Fact>,
    relations: Scoped<(Value, Value), Orderings>,
}

impl<'a> Folder<'a> {
    /// A folder that is in the entry block.
    pub fn new(graph: Graph, oracle: &'a mut dyn Oracle) -> Self {
        let mut folder = Self {
            graph,
            oracle,
            block: BlockId::ENTRY,
            unplaced: FxHashMap::default(),
            fields: FxHashMap::default(),
            stable_arrays: FxHashMap::default(),
            declared: FxHashMap::default(),
            scopes: Scopes::default(),
            visited: Vec::new(),
            memory: Memory::default(),
            expressions: Scoped::default(),
            facts: Scoped::default(),
            relations: Scoped::default(),
        };
        folder.restart();
        folder
    }

    /// Forgets all that depends on the flow of control, and goes to the entry block.
    pub(crate) fn restart(&mut self) {
        self.scopes.clear();
        self.visited.clear();
        self.expressions.clear();
        self.facts.clear();
        self.relations.clear();
        self.open(BlockId::ENTRY, None, Memory::default());
    }

    /// The block that nodes are added to.
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// Goes on in a block whose predecessors are all there and ended, or in one that was entered before.
    pub fn enter(&mut self, block: BlockId) {
        self.leave();
        if let Some(Some((scope, memory))) = self.visited.get_mut(block.index()) {
            self.memory = std::mem::take(memory);
            self.block = block;
            return self.scopes.switch_to(*scope);
        }
        self.join(block, |_| true);
        if let [from] = self.graph[block].predecessors[..] {
            self.learn_edge(from, block);
        }
    }

    /// Goes on in a loop's header, which has only its forward predecessors so far.
    pub fn enter_loop(&mut self, header: BlockId) {
        self.enter_loop_that_writes(header, |_| true, &Writes::everything());
    }

    pub(crate) fn enter_loop_that_writes(
        &mut self,
        header: BlockId,
        is_forward: impl Fn(BlockId) -> bool,
        writes: &Writes,
    ) {
        self.leave();
        self.join(header, is_forward);
        self.memory.forget(writes);
    }

    /// Goes on in a block about whose predecessors nothing is known.
    pub fn enter_unknown(&mut self, block: BlockId) {
        self.enter_below(block, None);
    }

    /// Goes on in a block, knowing only what its dominator tested and computed.
    pub(crate) fn enter_below(&mut self, block: BlockId, dominator: Option<BlockId>) {
        self.leave();
        let parent = dominator.and_then(|dominator| self.visit(dominator)).map(|&(scope, _)| scope);
        self.open(block, parent, Memory::default());
    }

    fn leave(&mut self) {
        if let Some((_, memory)) = &mut self.visited[self.block.index()] {
            *memory = std::mem::take(&mut self.memory);
        }
    }

    /// What was known at the end of a block. One that only splits an edge need not have been entered.
    fn visit(&self, block: BlockId) -> Option<&(ScopeId, Memory)> {
        let own = |block: BlockId| self.visited.get(block.index())?.as_ref();
        own(block).or_else(|| match self.graph[block].predecessors[..] {
            [from] if self.graph[block].nodes.len() <= 1 => own(from),
            _ => None,
        })
    }

    fn join(&mut self, block: BlockId, counts: impl Fn(BlockId) -> bool) {
        let joined = (|| {
            let predecessors = self.graph[block].predecessors.iter();
            let mut visits = predecessors.filter(|&&from| counts(from)).map(|&from| self.visit(from));
            let (mut scope, mut memory) = visits.next()??.clone();
            for visit in visits {
                let (other_scope, other_memory) = visit?;
                scope = self.scopes.common_ancestor(scope, *other_scope)?;
                memory.intersect(other_memory);
            }
            Some((scope, memory))
        })();
        let (parent, memory) = joined.unzip();
        self.open(block, parent, memory.unwrap_or_default());
    }

    fn open(&mut self, block: BlockId, parent: Option<ScopeId>, memory: Memory) {
        if self.visited.len() <= block.index() {
            self.visited.resize(self.graph.blocks.len(), None);
        }
        self.visited[block.index()] = Some((self.scopes.open(parent), Memory::default()));
        (self.block, self.memory) = (block, memory);
    }

    fn learn_edge(&mut self, from: BlockId, to: BlockId) {
        let Some(&terminator) = self.graph[from].nodes.last() else { return };
        let position = self.graph[from].successors.iter().position(|&successor| successor == to);
        match (self.graph[terminator].op, self.graph.inputs(terminator), position) {
            (Op::Branch(condition), &[a, b], Some(0)) => self.assume(condition, a, b),
            (Op::Branch(condition), &[a, b], Some(1)) => {
                self.assume(condition.negated(self.graph.kind(a)), a, b);
            }
            (Op::Switch(cases), &[key], Some(position @ 1..)) => {
                let cases = self.graph.switches[cases].iter();
                let keys = cases.filter(|case| case.successor as usize == position);
                if let Some(range) = keys.map(|case| Range::only(case.key.into())).reduce(Range::union) {
                    self.refine_range(key, range);
                }
            }
            _ => {}
        }
    }

    /// Asks what was known at the end of another block.
    pub(crate) fn at_end_of<T>(&mut self, block: BlockId, ask: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (here, &(there, _)) = (self.scopes.current(), self.visit(block)?);
        self.scopes.switch_to(there);
        let answer = ask(self);
        self.scopes.switch_to(here);
        Some(answer)
    }

    /// The same for a question that may add nodes, which go before that block's terminator.
    pub(crate) fn before_end_of<T>(&mut self, block: BlockId, ask: impl FnOnce(&mut Self) -> T) -> T {
        self.enter(block);
        let terminator = self.graph.blocks[block].nodes.pop();
        let answer = ask(self);
        self.graph.blocks[block].nodes.extend(terminator);
        answer
    }

    fn intern(&mut self, op: Op, kind: Kind) -> Value {
        *self.unplaced.entry(op).or_insert_with(|| self.graph.add_node(op, Some(kind), &[], None))
    }

    /// The one node that stands for all that are equal to this constant.
    pub(crate) fn interned(&mut self, value: Value) -> Value {
        *self.unplaced.entry(self.graph[value].op).or_insert(value)
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let kind = match constant {
            Constant::Int(_) => Kind::Int,
            Constant::Long(_) => Kind::Long,
            Constant::Float(_) => Kind::Float,
            Constant::Double(_) => Kind::Double,
            Constant::Null | Constant::Object(_) => Kind::Reference,
        };
        self.intern(Op::Const(constant), kind)
    }

    pub fn int(&mut self, int: i32) -> Value {
        self.constant(Constant::Int(int))
    }

    pub fn long(&mut self, long: i64) -> Value {
        self.constant(Constant::Long(long))
    }

    /// A long, or the low half as an int.
    pub fn integer(&mut self, kind: Kind, bits: i64) -> Value {
        if kind == Kind::Long { self.long(bits) } else { self.int(bits as i32) }
    }

    pub fn null(&mut self) -> Value {
        self.constant(Constant::Null)
    }

    pub fn zero(&mut self, kind: Kind) -> Value {
        self.constant(match kind {
            Kind::Int => Constant::Int(0),
            Kind::Long => Constant::Long(0),
            Kind::Float => Constant::Float(0),
            Kind::Double => Constant::Double(0),
            Kind::Reference => Constant::Null,
        })
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Value {
        self.intern(Op::Symbol(symbol), Kind::Int)
    }

    pub fn class_word(&mut self, class: ClassId) -> Value {
        self.symbol(Symbol::Class(class))
    }

    pub fn thread(&mut self) -> Value {
        self.intern(Op::Thread, Kind::Long)
    }

    /// The value of an operation without a site: a simpler or earlier one, or else a new node.
    pub fn add(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        self.fold(op, kind, inputs).unwrap_or_else(|| self.append(op, Some(kind), inputs, None))
    }

    pub fn binary(&mut self, binary: Binary, a: Value, b: Value) -> Value {
        self.add(Op::Binary(binary), self.graph.kind(a), &[a, b])
    }

    /// The same, with a constant on the right.
    pub fn binary_with(&mut self, binary: Binary, a: Value, bits: i64) -> Value {
        let b = self.integer(if binary.is_shift() { Kind::Int } else { self.graph.kind(a) }, bits);
        self.binary(binary, a, b)
    }

    pub fn unary(&mut self, unary: Unary, kind: Kind, input: Value) -> Value {
        self.add(Op::Unary(unary), kind, &[input])
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.add(Op::Compare(condition), Kind::Int, &[a, b])
    }

    /// Adds a node as it is.
    pub fn append(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value], site: Option<SiteId>) -> Value {
        let value = self.graph.add_node(op, kind, inputs, site);
        self.place(value);
        value
    }

    /// Puts an existing node at the end of the block, and notes what it computes, tests and writes.
    pub(crate) fn place(&mut self, value: Value) {
        self.graph.blocks[self.block].nodes.push(value);
        let node = self.graph[value];
        match (node.op, node.kind, &self.graph[node.inputs]) {
            (Op::Guard(condition, _), _, &[a, b]) => self.assume(condition, a, b),
            (op, Some(kind), inputs) if op.is_pure() => {
                self.expressions.insert(&self.scopes, expression(op, kind, inputs), value);
            }
            _ => self.note_effects(value),
        }
    }

    /// A value that makes the node needless. It may add simpler nodes to get one.
    pub(crate) fn fold(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Option<Value> {
        let simpler = match (op, inputs) {
            (Op::Unary(unary), &[input]) => self.fold_unary(unary, kind, input),
            (Op::Binary(binary), &[a, b]) => self.fold_binary(binary, kind, a, b),
            (Op::Compare(condition), &[a, b]) => self.fold_compare(condition, a, b),
            (Op::Select(condition), &[a, b, x, y]) => self.fold_select(condition, [a, b], [x, y]),
            (Op::IsSubtype(offset), &[sub, sup]) => self.fold_subtype_test(offset, sub, sup),
            (Op::Load(access), _) => self.fold_load(access, inputs).or_else(|| self.recall(access, inputs)),
            _ => None,
        };
        let earlier = || self.expressions.get(&self.scopes, &expression(op, kind, inputs));
        simpler.or_else(|| op.is_pure().then(earlier)?)
    }

    /// The merge of a value per predecessor of the block that was just entered.
    pub fn phi(&mut self, kind: Kind, inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.graph.add_node(Op::Phi, Some(kind), inputs, None);
        self.graph.blocks[self.block].phis.push(phi);
        self.join_facts(phi);
        phi
    }

    /// The operands of a value, if this operation made it.
    pub(crate) fn operands(&self, value: Value, binary: Binary) -> Option<(Value, Value)> {
        match self.graph.inputs(value) {
            &[a, b] if self.graph[value].op == Op::Binary(binary) => Some((a, b)),
            _ => None,
        }
    }

    /// The same, if the right one is a constant.
    pub(crate) fn operand_and_constant(&self, value: Value, binary: Binary) -> Option<(Value, i64)> {
        let (a, b) = self.operands(value, binary)?;
        Some((a, self.graph.integer(b)?))
    }

    fn operand(&self, value: Value, unary: Unary) -> Option<Value> {
        (self.graph[value].op == Op::Unary(unary)).then(|| self.graph.inputs(value)[0])
    }

    /// An integer as something plus a constant, which may be 0.
    pub(crate) fn split_sum(&self, value: Value) -> (Value, i64) {
        self.operand_and_constant(value, Binary::Add).unwrap_or((value, 0))
    }
}

fn expression(op: Op, kind: Kind, inputs: &[Value]) -> Expression {
    let mut operands = [Value::NONE; 4];
    operands[..inputs.len()].copy_from_slice(inputs);
    if matches!(op, Op::Binary(binary) if binary.is_commutative()) && operands[0] > operands[1] {
        operands.swap(0, 1);
    }
    (op, kind, operands)
}
