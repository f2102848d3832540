//! Where control forks and meets: the walk over a method's blocks, phis and loop headers.

use abi::Kind;
use abi::body::Resume;
use abi::runtime::RuntimeCall;
use classfile::bytecode::{Instruction, decode};
use ir::{BlockId, Condition, Op, Value};

use super::frame::{Arm, Arms, Arrival, OpenHeader, Slots, Values};
use super::route::{Header, Stop};
use super::{Ended, Parser, Step};
use crate::fold::Test;

/// The probability of a path that is there only for correctness.
pub const RARELY: f32 = 1e-4;
/// Keeps the products of deep loop nests finite.
const MAX_FREQUENCY: f32 = 1e15;

/// The blocks in which a test holds and fails. There is none for what cannot happen.
pub struct Fork {
    pub holds: Option<BlockId>,
    pub fails: Option<BlockId>,
}

impl Parser<'_, '_, '_> {
    /// Parses the innermost frame's method, which the current block enters.
    pub(super) fn parse_blocks(&mut self) {
        let (unit, route) = (self.unit(), self.frame().route.clone());
        let code = unit.code().bytes();
        let start = unit.blocks.block(route.0[0].block).start;
        let slots = self.frame().live_slots(start, self.frame().top);
        self.arrive(self.frames.len() - 1, 0, slots);
        while let Some(stop) = self.next_stop() {
            let block = unit.blocks.block(route.0[stop].block);
            self.merge_arrivals(stop);
            if let Some(header) = &route.0[stop].header {
                self.open_header(header, block.start);
            }
            let mut pc = block.start;
            let _: Step = (|| loop {
                if !self.context.scratch.holds(&self.folder.graph) {
                    // The round is lost, so it ends each path that is still open.
                    self.folder.append(Op::Unreachable, None, &[], None);
                    return Err(Ended);
                }
                let (instruction, next) = decode(code, pc);
                self.frame_mut().begin_instruction(pc, next);
                self.execute(instruction)?;
                if next == block.end {
                    return self.jump(next);
                }
                pc = next;
            })();
        }
        let (frame, graph) = self.frame_and_graph();
        for (phi, _, inputs) in frame.headers.drain(..).flat_map(|(_, header)| header.phis) {
            graph.nodes[phi].inputs = graph.add_list(&inputs);
        }
    }

    fn next_stop(&mut self) -> Option<Stop> {
        let frame = self.frame_mut();
        frame.first_waiting +=
            frame.arrivals[frame.first_waiting..].iter().position(|list| !list.is_empty())?;
        frame.stop = frame.first_waiting;
        Some(frame.stop)
    }

    /// Leaves the current block for the bytecode at `pc`.
    pub(super) fn jump(&mut self, pc: u32) -> Step {
        let frame = self.frame();
        // Each path returns by itself, so that the caller can tell their results apart.
        if let (Instruction::Return(kind), next) = decode(frame.unit.code().bytes(), pc)
            && frame.locked == Value::NONE
        {
            self.frame_mut().begin_instruction(pc, next);
            return self.return_from_method(kind);
        }
        let (stop, slots) = (frame.route.successor(frame.stop, pc), frame.live_slots(pc, frame.top));
        self.arrive(self.frames.len() - 1, stop, slots);
        Err(Ended)
    }

    /// Hands the current block over to a stop of the frame at `level`.
    pub(super) fn arrive(&mut self, level: usize, stop: Stop, slots: Slots) {
        self.context.scratch.live_values += slots.iter().filter(|&&value| value != Value::NONE).count();
        let (frame, block) = (&mut self.frames[level], self.folder.block());
        let parsed =
            frame.route.0[stop].header.as_ref().and(frame.headers.iter_mut().rfind(|open| open.0 == stop));
        if let Some((_, header)) = parsed {
            header.phis.iter_mut().for_each(|(_, slot, inputs)| inputs.push(slots[*slot]));
            let header = header.block;
            self.end_with_jump(header);
        } else {
            frame.arrivals[stop].push(Arrival { block, slots });
            frame.first_waiting = frame.first_waiting.min(stop);
        }
    }

    fn end_with_jump(&mut self, to: BlockId) {
        let from = self.folder.block();
        self.folder.append(Op::Jump, None, &[], None);
        self.folder.graph.add_edge(from, to);
    }

    /// Goes on where all of `blocks` lead.
    fn meet(&mut self, blocks: impl ExactSizeIterator<Item = BlockId>) {
        let merge = (blocks.len() > 1).then(|| self.folder.graph.add_block(0.0));
        for block in blocks {
            self.folder.enter(block);
            if let Some(merge) = merge {
                self.folder.graph.blocks[merge].frequency += self.frequency();
                self.end_with_jump(merge);
            }
        }
        merge.into_iter().for_each(|merge| self.folder.enter(merge));
    }

    fn merge_values(&mut self, values: &[Value]) -> Value {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        let kind = |value: &Value| value.get().map(|value| self.folder.graph.kind(value));
        match kind(&values[0]) {
            Some(first) if values.iter().all(|value| kind(value) == Some(first)) => {
                self.folder.phi(first, values)
            }
            _ => Value::NONE,
        }
    }

    fn merge_arrivals(&mut self, stop: Stop) {
        let arrivals = std::mem::take(&mut self.frame_mut().arrivals[stop]);
        self.meet(arrivals.iter().map(|arrival| arrival.block));
        self.frame_mut().top = arrivals[0].slots.len();
        for slot in 0..arrivals[0].slots.len() {
            let values: Values = arrivals.iter().map(|arrival| arrival.slots[slot]).collect();
            self.frame_mut().slots[slot] = self.merge_values(&values);
        }
    }

    fn open_header(&mut self, header: &Header, pc: u32) {
        let frequency = (self.frequency() * header.trips).min(MAX_FREQUENCY);
        let block = self.folder.graph.add_block(frequency);
        self.end_with_jump(block);
        let (frame, graph) = self.frame_and_graph();
        let mut phis = Vec::new();
        for (slot, value) in frame.slots[..frame.top].iter_mut().enumerate() {
            let may_change = header.assigned.as_ref().and_then(|assigned| assigned.get(slot)) != Some(&false);
            if may_change && *value != Value::NONE {
                let phi = graph.add_node(Op::Phi, Some(graph.kind(*value)), &[], None);
                graph.blocks[block].phis.push(phi);
                phis.push((phi, slot, Values::from_slice(&[std::mem::replace(value, phi)])));
            }
        }
        // A phi would hide a copy of such an object.
        frame.unconstructed.clear();
        frame.headers.push((frame.stop, OpenHeader { block, phis }));
        frame.begin_instruction(pc, pc);
        match header.assigned {
            Some(_) => self.folder.enter_loop(block),
            None => self.folder.enter_unknown(block),
        }
        if header.is_loop {
            let site = self.site_before();
            self.folder.append(Op::Poll(RuntimeCall::LoopPoll), None, &[], Some(site));
            self.budget.yield_points += 1;
        }
    }

    /// A new successor of the current block, which gets this share of its runs.
    pub(super) fn add_successor(&mut self, share: f32) -> BlockId {
        let (from, frequency) = (self.folder.block(), self.frequency());
        let block = self.folder.graph.add_block(frequency * share);
        self.folder.graph.add_edge(from, block);
        block
    }

    /// Branches on a test that holds with `probability`.
    pub(super) fn fork(&mut self, condition: Condition, a: Value, b: Value, probability: f32) -> Fork {
        match self.folder.test(condition, a, b) {
            Test::Known(holds) => {
                let block = self.folder.block();
                Fork { holds: holds.then_some(block), fails: (!holds).then_some(block) }
            }
            Test::Open(condition, a, b) => {
                let (holds, fails) = (self.add_successor(probability), self.add_successor(1.0 - probability));
                self.folder.append(Op::Branch(condition), None, &[a, b], None);
                Fork { holds: Some(holds), fails: Some(fails) }
            }
        }
    }

    pub(super) fn resume(&mut self, block: Option<BlockId>) -> Step {
        self.folder.enter(block.ok_or(Ended)?);
        Ok(())
    }

    /// Adds to `arms` what `build` comes up with in `block`.
    pub(super) fn build_arm(
        &mut self,
        arms: &mut Arms,
        block: Option<BlockId>,
        build: impl FnOnce(&mut Self) -> Step<Value>,
    ) {
        if let Ok(value) = self.resume(block).and_then(|()| build(self)) {
            arms.push(self.arm(value));
        }
    }

    pub(super) fn arm(&self, value: Value) -> Arm {
        Arm { block: self.folder.block(), value }
    }

    pub(super) fn only_arm(&self, value: Value) -> Arms {
        Arms::from_slice(&[self.arm(value)])
    }

    pub(super) fn join(&mut self, arms: &[Arm]) -> Step<Value> {
        if arms.is_empty() {
            return Err(Ended);
        }
        self.meet(arms.iter().map(|arm| arm.block));
        Ok(self.merge_values(&arms.iter().map(|arm| arm.value).collect::<Values>()))
    }

    /// The value of `if test { holds } else { fails }`.
    pub(super) fn either(
        &mut self,
        (condition, a, b): (Condition, Value, Value),
        probability: f32,
        holds: impl FnOnce(&mut Self) -> Step<Value>,
        fails: impl FnOnce(&mut Self) -> Step<Value>,
    ) -> Step<Value> {
        let (fork, mut arms) = (self.fork(condition, a, b, probability), Arms::new());
        self.build_arm(&mut arms, fork.holds, holds);
        self.build_arm(&mut arms, fork.fails, fails);
        self.join(&arms)
    }

    /// Ends the current instruction with the result that each arm has. If the next one would only take the
    /// merged result apart again, each arm gets its own copy of that instruction.
    pub(super) fn deliver(&mut self, mut arms: Arms) -> Step {
        let unit = self.unit();
        let frame = self.frame();
        let (pc, top) = (frame.next_pc, frame.top);
        let is_constant = |parser: &Self, arm: &Arm| {
            arm.value.get().and_then(|v| parser.folder.graph.constant(v)).is_some()
        };
        let block_end = unit.blocks.block(frame.route.0[frame.stop].block).end;
        let tail = (arms.len() > 1 && pc < block_end && arms.iter().any(|arm| is_constant(self, arm)))
            .then(|| decode(unit.code().bytes(), pc))
            .filter(|(instruction, _)| match instruction {
                Instruction::If(comparands, ..) => comparands.count() == 1,
                Instruction::Return(Some(Kind::Int | Kind::Reference)) => frame.locked == Value::NONE,
                _ => false,
            });
        let Some((instruction, next)) = tail else {
            self.join(&arms)?.get().into_iter().for_each(|value| self.push(value));
            return Ok(());
        };
        let variable: Arms = arms.iter().copied().filter(|arm| !is_constant(self, arm)).collect();
        arms.retain(|arm| is_constant(self, arm));
        if let Ok(value) = self.join(&variable) {
            arms.push(self.arm(value));
        }
        for arm in arms {
            self.folder.enter(arm.block);
            self.frame_mut().top = top;
            self.push(arm.value);
            self.frame_mut().begin_instruction(pc, next);
            let _: Step = match instruction {
                Instruction::If(comparands, condition, target) => {
                    self.branch(comparands, condition, target, true)
                }
                _ => self.execute(instruction),
            };
        }
        Err(Ended)
    }

    /// The site for a node after which the current instruction can start again, and that is not
    /// expected to throw.
    pub(super) fn site_before(&mut self) -> ir::SiteId {
        let (frame, graph) = self.frame_and_graph();
        let state = frame.state_before(graph);
        self.quiet_site(state, Resume::Reexecute)
    }
}
