//! Checks what the crate's documentation and each operation's promise:
//!
//! - edges are listed at both ends, suit their terminators, and are never critical;
//! - each node is placed once, and dominates its uses, those at sites included;
//! - inputs and results have the kinds that the operation takes;
//! - exactly the safepoints have sites, and exactly those that land are followed by a `Catch`;
//! - a site describes every virtual object that it mentions;
//! - no interior address is live across a safepoint.

use std::fmt;

use crate::Kind::{Double, Float, Int, Long, Reference};
use crate::{Atomic, Binary, BlockId, Cfg, Condition, Effects, Graph, Kind, Op, Table, Unary, Unwind, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(problem) }
}

pub fn verify(graph: &Graph) -> Result<(), VerifyError> {
    let cfg = Cfg::of(graph);
    let mut verifier = Verifier { graph, cfg: &cfg, places: Table::filled(graph.nodes.len(), None) };
    for &block in &cfg.order {
        let checked = verifier.place(block).and_then(|()| verifier.edges(block));
        checked.map_err(|problem| VerifyError(format!("b{}: {problem}", cfg.position(block))))?;
    }
    for &block in &cfg.order {
        for (index, &value) in graph[block].phis.iter().chain(&graph[block].nodes).enumerate() {
            verifier.node(block, index, value).map_err(|problem| {
                VerifyError(format!(
                    "b{}, node {index}, {:?}: {problem}",
                    cfg.position(block),
                    graph[value].op
                ))
            })?;
        }
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    places: Table<Value, Option<(BlockId, usize)>>,
}

impl Verifier<'_> {
    fn place(&mut self, id: BlockId) -> Verdict {
        let block = &self.graph[id];
        require(!block.nodes.is_empty(), "it has no terminator")?;
        require(block.frequency.is_finite() && block.frequency >= 0.0, "its frequency is no number")?;
        for (index, &value) in block.phis.iter().chain(&block.nodes).enumerate() {
            let op = self.graph[value].op;
            require(self.places[value].replace((id, index)).is_none(), "a node is placed twice")?;
            require(!op.is_unplaced(), "a constant is placed")?;
            require((op == Op::Phi) == (index < block.phis.len()), "a phi is misplaced")?;
            let ends = op.effects().contains(Effects::TERMINATOR);
            require(ends == (value == block.terminator()), "a terminator is misplaced")?;
        }
        Ok(())
    }

    fn edges(&self, id: BlockId) -> Verdict {
        let (graph, block) = (self.graph, &self.graph[id]);
        let count = block.successors.len();
        let suits = match graph[block.terminator()].op {
            Op::Jump => count == 1,
            Op::Branch(_) | Op::Catch => count == 2,
            Op::Switch(cases) => {
                let cases = &graph.switches[cases];
                count > 0
                    && cases.is_sorted_by(|a, b| a.key < b.key)
                    && cases.iter().all(|case| (case.successor as usize) < count)
            }
            _ => count == 0,
        };
        require(suits, "its successors do not suit its terminator")?;
        require(
            block.predecessors.is_empty() == (id == BlockId::ENTRY),
            "only the entry has no predecessor",
        )?;
        for &to in &block.successors {
            require(graph[to].predecessors.contains(&id), "a successor does not list it")?;
            let is_plain = graph[to].predecessors.len() == 1 && graph[to].phis.is_empty();
            require(count == 1 || is_plain, "an edge is critical")?;
        }
        let is_listed = |&from: &BlockId| self.cfg.is_reachable(from) && graph[from].successors.contains(&id);
        require(block.predecessors.iter().all(is_listed), "a predecessor does not lead to it")?;
        let lands =
            |value: &Value| graph[*value].site.is_some_and(|site| graph.sites[site].unwind == Unwind::Land);
        let catches = graph[block.terminator()].op == Op::Catch;
        let landing = block.nodes.iter().position(lands);
        require(!catches || landing.is_some(), "a catch follows no landing site")?;
        require(
            landing == block.nodes.len().checked_sub(2).filter(|_| catches),
            "a landing site has no catch",
        )?;
        let begins =
            |to: BlockId| graph[to].nodes.first().is_some_and(|&first| graph[first].op == Op::Exception);
        require(!catches || begins(block.successors[1]), "its handler does not take the exception")
    }

    fn is_available(&self, value: Value, block: BlockId, index: usize) -> bool {
        let Some((home, position)) = self.places[value] else { return self.graph[value].op.is_unplaced() };
        let defining = &self.graph[home];
        if self.graph[defining.terminator()].op == Op::Catch && defining.body().last() == Some(&value) {
            return self.cfg.dominates(defining.successors[0], block);
        }
        if home == block { position < index } else { self.cfg.dominates(home, block) }
    }

    fn node(&self, id: BlockId, index: usize, value: Value) -> Verdict {
        let (graph, block, node) = (self.graph, &self.graph[id], self.graph[value]);
        let inputs = &graph[node.inputs];
        require(node.op != Op::Phi || inputs.len() == block.predecessors.len(), "an input is missing")?;
        for (position, &input) in inputs.iter().enumerate() {
            require(input != Value::NONE && graph[input].kind.is_some(), "an input has no value")?;
            require(graph[input].op != Op::Virtual, "an input is a virtual object")?;
            let (at, before) =
                if node.op == Op::Phi { (block.predecessors[position], usize::MAX) } else { (id, index) };
            require(self.is_available(input, at, before), "an input does not dominate it")?;
            if let (Op::Address(_), Some((home, position))) = (graph[input].op, self.places[input]) {
                // A phi steps it through a loop, where a guard does no harm: it never comes back.
                let stepped_in = self.cfg.loop_headed_by(id).filter(|_| node.op == Op::Phi);
                let is_taken = stepped_in.is_some() || matches!(node.op, Op::Leaf(_));
                require(home == at && is_taken, "an address is not for a leaf call or a loop")?;
                let (nodes, phis) = (&graph[home].nodes, graph[home].phis.len());
                let between = &nodes[position - phis..nodes.len().min(before - phis)];
                let blocks = stepped_in.map_or(&[][..], |found| self.cfg.loop_blocks(found));
                let around = blocks.iter().flat_map(|&block| &graph[block].nodes);
                let around = around.filter(|&&other| !matches!(graph[other].op, Op::Guard(..)));
                require(
                    between.iter().chain(around).all(|&other| graph[other].site.is_none()),
                    "an address crosses a safepoint",
                )?;
            }
        }
        let kinds: Vec<_> = inputs.iter().map(|&input| graph.kind(input)).collect();
        require(self.is_well_typed(node.op, &kinds, node.kind), "its kinds are wrong")?;
        require(node.op != Op::Exception || index == 0, "it does not begin a handler")?;
        if let Op::Parameter(_) = node.op {
            let is_parameter = |&other: &Value| matches!(graph[other].op, Op::Parameter(_));
            require(id == BlockId::ENTRY && block.nodes[..index].iter().all(is_parameter), "it is too late")?;
        }
        require(node.site.is_some() == node.op.effects().contains(Effects::SAFEPOINT), "its site is amiss")?;
        let Some(site) = node.site else { return Ok(()) };
        let mut is_sound = true;
        graph.for_each_site_value(site, |value| {
            is_sound &= match graph[value].op {
                Op::Virtual => graph.sites[site].objects.iter().any(|object| object.identity == value),
                Op::Address(_) => false,
                _ => graph[value].kind.is_some() && self.is_available(value, id, index),
            }
        });
        require(is_sound, "a value of its site is not available")
    }

    fn is_well_typed(&self, op: Op, mut inputs: &[Kind], result: Option<Kind>) -> bool {
        let is_integer = |kind| matches!(kind, Int | Long);
        let compares = |condition, a: Kind, b| {
            a == b && (a != Reference || matches!(condition, Condition::Eq | Condition::Ne))
        };
        if let Some(access) = op.access() {
            let Some((address, rest)) = inputs.split_at_checked(access.address_inputs()) else {
                return false;
            };
            if address[0].is_floating() || !address[1..].iter().all(|&index| is_integer(index)) {
                return false;
            }
            inputs = rest;
        }
        match (op, inputs, result) {
            (Op::Parameter(index), [], Some(kind)) => match &self.graph.entry {
                crate::Entry::Call(shape) => shape.parameters.get(index as usize) == Some(&kind),
                crate::Entry::Loop => true,
            },
            (Op::Phi, _, Some(kind)) => inputs.iter().all(|&input| input == kind),
            (Op::Unary(unary), &[input], Some(kind)) => match unary {
                Unary::Neg => input == kind && kind != Reference,
                Unary::Convert => input != kind && input != Reference && kind != Reference,
                Unary::Reinterpret => {
                    matches!((input, kind), (Int, Float) | (Float, Int) | (Long, Double) | (Double, Long))
                }
                Unary::ToByte | Unary::ToShort => input == Int && kind == Int,
                Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => {
                    is_integer(input) && kind == Int
                }
                Unary::ReverseBytes => input == kind && is_integer(kind),
                Unary::Abs | Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => {
                    input == kind && kind.is_floating()
                }
            },
            (Op::Binary(binary), &[a, b], Some(kind)) => {
                let takes_floats = matches!(binary, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div);
                a == kind
                    && b == if binary.is_shift() { Int } else { kind }
                    && (is_integer(kind) || kind.is_floating() && takes_floats)
            }
            (Op::FusedMultiplyAdd, _, Some(kind)) => kind.is_floating() && inputs == [kind; 3],
            (Op::Compare(condition), &[a, b], Some(Int)) => compares(condition, a, b),
            (Op::Branch(condition) | Op::Guard(condition, _), &[a, b], None) => compares(condition, a, b),
            (Op::Select(condition), &[a, b, x, y], Some(kind)) => {
                compares(condition, a, b) && x == kind && y == kind && !kind.is_floating()
            }
            (Op::Load(access), [], Some(kind)) => kind == access.storage.kind(),
            (Op::Store { access, .. }, &[value], None) => value == access.storage.kind(),
            (Op::Atomic(atomic, access), _, Some(result)) => {
                let kind = access.storage.kind();
                match atomic {
                    Atomic::CompareAndSet => inputs == [kind; 2] && result == Int,
                    Atomic::CompareAndExchange => inputs == [kind; 2] && result == kind,
                    Atomic::GetAndAdd | Atomic::GetAndSet => inputs == [kind] && result == kind,
                }
            }
            (Op::NewMultiArray, [_, _, ..], Some(Reference)) => inputs.iter().all(|&input| input == Int),
            (Op::Return, [] | [_], None) => match &self.graph.entry {
                crate::Entry::Call(shape) => shape.result.as_slice() == inputs,
                crate::Entry::Loop => true,
            },
            (Op::IsSubtype(_) | Op::InterfaceMethods, [Int, Int], Some(Int))
            | (Op::Address(_), [], Some(Long))
            | (Op::Exception, [], Some(Reference))
            | (Op::New { .. }, [Int], Some(Reference))
            | (Op::Boxed, [Int, Int | Long, Reference], Some(Reference))
            | (Op::NewArray { .. }, [Int, Int], Some(Reference))
            | (Op::Lock | Op::Unlock | Op::CountType(_) | Op::KeepAlive, [Reference], None)
            | (Op::Call(_), [Int, ..], _)
            | (Op::Runtime(_) | Op::Leaf(_), _, _)
            | (Op::VectorLoop(_), [Int, Int, ..], Some(Int | Long))
            | (Op::Switch(_), [Int], None)
            | (Op::Fence(_) | Op::Poll(_) | Op::Count(_) | Op::SpinWait | Op::Checkpoint, [], None)
            | (Op::Jump | Op::Catch | Op::Deoptimize(_) | Op::Unreachable, [], None) => true,
            _ => false,
        }
    }
}
