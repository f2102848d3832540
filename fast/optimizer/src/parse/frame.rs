//! The abstract interpreter frame of one method that is being parsed.

use std::rc::Rc;

use abi::Kind;
use classfile::bytecode::Shuffle;
use ir::{BlockId, Graph, State, StateId, Value};
use smallvec::SmallVec;

use super::route::{Route, Stop};
use super::unit::Unit;

pub type Values = SmallVec<[Value; 8]>;
pub type Slots = SmallVec<[Value; 16]>;

/// A block that is not ended yet, and the value that it has come up with, or `NONE`.
#[derive(Clone, Copy, Debug)]
pub struct Arm {
    pub block: BlockId,
    pub value: Value,
}

pub type Arms = SmallVec<[Arm; 4]>;

/// A block that is not ended yet, on its way to a bytecode block.
#[derive(Debug)]
pub struct Arrival {
    pub block: BlockId,
    pub slots: Slots,
}

/// A parsed header, whose phis get their inputs once the whole method is parsed.
#[derive(Debug)]
pub struct OpenHeader {
    pub block: BlockId,
    /// Each with its slot and its inputs so far.
    pub phis: Vec<(Value, usize, Values)>,
}

pub struct Frame {
    pub unit: Rc<Unit>,
    pub route: Rc<Route>,
    pub caller: Option<StateId>,
    /// I40: the pending pushes of all the callers.
    pub outer_pushes: u32,
    /// What a synchronized method has locked, or `NONE`.
    pub locked: Value,
    /// The locals, then room for the whole operand stack. Popping leaves a slot as it is, so until an
    /// instruction pushes, the frame from before it is still here.
    pub slots: Slots,
    pub locals: usize,
    pub top: usize,
    pub stop: Stop,
    pub pc: u32,
    pub next_pc: u32,
    pub top_before: usize,
    state_before: Option<StateId>,
    pub arrivals: Vec<Vec<Arrival>>,
    /// No stop before this one has arrivals.
    pub first_waiting: Stop,
    pub headers: Vec<(Stop, OpenHeader)>,
    pub returns: Arms,
    pub has_stored_final: bool,
    /// The objects that await their constructors, each with the parser's count of safepoints after its `new`.
    pub unconstructed: SmallVec<[(Value, u32); 2]>,
}

impl Frame {
    pub fn new(unit: Rc<Unit>, route: Rc<Route>, caller: Option<StateId>) -> Self {
        let code = unit.code();
        let locals = usize::from(code.max_locals());
        Self {
            caller,
            outer_pushes: 0,
            locked: Value::NONE,
            slots: SmallVec::from_elem(Value::NONE, locals + usize::from(code.max_stack())),
            locals,
            top: locals,
            stop: 0,
            pc: 0,
            next_pc: 0,
            top_before: locals,
            state_before: None,
            arrivals: route.0.iter().map(|_| Vec::new()).collect(),
            first_waiting: 0,
            headers: Vec::new(),
            returns: Arms::new(),
            has_stored_final: false,
            unconstructed: SmallVec::new(),
            unit,
            route,
        }
    }

    pub fn begin_instruction(&mut self, pc: u32, next_pc: u32) {
        (self.pc, self.next_pc, self.top_before, self.state_before) = (pc, next_pc, self.top, None);
    }

    pub fn push(&mut self, kind: Kind, value: Value) {
        self.store(kind, self.top, value);
        self.top += kind.slots();
    }

    pub fn pop(&mut self, kind: Kind) -> Value {
        self.top -= kind.slots();
        self.slots[self.top]
    }

    /// Pops values of these kinds, and gives them in the order in which they were pushed.
    pub fn pop_all(&mut self, kinds: &[Kind]) -> Values {
        let mut values: Values = kinds.iter().rev().map(|&kind| self.pop(kind)).collect();
        values.reverse();
        values
    }

    pub fn store(&mut self, kind: Kind, slot: usize, value: Value) {
        self.slots[slot] = value;
        if kind.slots() == 2 {
            self.slots[slot + 1] = Value::NONE;
        }
    }

    pub fn shuffle(&mut self, shuffle: Shuffle) {
        let (popped, pushed) = shuffle.effect();
        self.top -= popped;
        let old = Values::from_slice(&self.slots[self.top..][..popped]);
        for &index in pushed {
            self.push(Kind::Int, old[index]);
        }
    }

    /// The first `count` slots, without the locals that are dead at `pc`.
    pub fn live_slots(&self, pc: u32, count: usize) -> Slots {
        let mut slots = Slots::from_slice(&self.slots[..count]);
        self.unit.clear_dead(pc, &mut slots[..self.locals], Value::NONE);
        slots
    }

    pub fn describe(&self, graph: &mut Graph, pc: u32, slots: &[Value], locked: Value) -> StateId {
        let slots = graph.add_list(slots);
        graph.states.push(State {
            method: self.unit.id,
            bytecode_index: pc,
            caller: self.caller,
            slots,
            locked,
        })
    }

    /// The frame as it is now, taken to be at `pc`.
    pub fn state_at(&self, graph: &mut Graph, pc: u32) -> StateId {
        self.describe(graph, pc, &self.live_slots(pc, self.top), self.locked)
    }

    /// The frame from which the current instruction can be executed again.
    pub fn state_before(&mut self, graph: &mut Graph) -> StateId {
        let state = self.state_before.unwrap_or_else(|| self.state_with_lock(graph, self.locked));
        *self.state_before.insert(state)
    }

    pub fn state_with_lock(&self, graph: &mut Graph, locked: Value) -> StateId {
        self.describe(graph, self.pc, &self.live_slots(self.pc, self.top_before), locked)
    }

    /// The frame for a site that can only throw, which makes the operand stack dead.
    pub fn state_for_throw(&self, graph: &mut Graph, locked: Value) -> StateId {
        let mut slots = self.live_slots(self.pc, self.locals);
        slots.resize(self.top_before, Value::NONE);
        self.describe(graph, self.pc, &slots, locked)
    }

    /// Whether an exception at the current instruction has a handler or a lock to attend to.
    pub fn is_covered(&self) -> bool {
        self.locked != Value::NONE || self.unit.blocks.covering(self.pc).next().is_some()
    }
}
