//! Entering and leaving methods: the one being compiled, and inlined ones.

use std::rc::Rc;

use abi::body::Resume;
use abi::question::Constant;
use abi::runtime::RuntimeCall;
use abi::{Kind, MethodId};
use classfile::flow::Kinds;
use ir::{Fence, Op, Value};

use super::frame::{Arm, Arms, Frame, Values};
use super::route::{Route, is_never_assigned};
use super::{Ended, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn parse_root(&mut self) {
        let (unit, route) = self.analyze(MethodId::ROOT);
        match self.context.request.loop_entry {
            Some(pc) => {
                self.push_frame(Frame::new(unit.clone(), Rc::new(Route::from_loop(&unit, pc)), None));
                self.take_over_frame(pc);
            }
            None => {
                self.push_frame(Frame::new(unit.clone(), route, None));
                let kinds = unit.facts.shape.parameters.iter().zip(0..);
                let parameters: Values = kinds.map(|(&kind, index)| self.parameter(index, kind)).collect();
                self.set_parameters(&parameters);
                self.declare_parameters(|_| true);
                let (frame, graph) = self.frame_and_graph();
                // Until it has locked, the interpreter needs a receiver that the bytecode does not.
                let state = frame.state_at(graph, 0);
                if unit.method().flags().is_synchronized() && !unit.method().flags().is_static() {
                    let slots = graph.states[state].slots;
                    graph[slots][0] = parameters[0];
                }
                let site = self.quiet_site(state, Resume::Entry);
                self.folder.append(Op::Poll(RuntimeCall::EntryPoll), None, &[], Some(site));
                self.count_entry();
                self.lock_method();
            }
        }
        self.parse_blocks();
    }

    /// Parses a callee in place of the current invoke, whose arguments have been popped.
    pub(super) fn parse_callee(&mut self, method: MethodId, arguments: &[Value]) -> Arms {
        let (unit, route) = self.analyze(method);
        let (state, outer_pushes) = self.suspend_caller();
        self.push_frame(Frame::new(unit, route, Some(state)));
        self.frame_mut().outer_pushes = outer_pushes;
        self.set_parameters(arguments);
        self.lock_method();
        self.parse_blocks();
        self.frames.pop().expect("the callee's frame").returns
    }

    fn push_frame(&mut self, frame: Frame) {
        self.frames.push(frame);
        let size = |frame: &Frame| {
            let code = frame.unit.code();
            let linkage = abi::frame::STACK_ARGUMENTS as u32 + 8 * u32::from(code.max_stack());
            abi::frame::baseline::size(code.max_locals(), code.max_stack()) + linkage
        };
        let graph = &mut self.folder.graph;
        graph.deoptimized_size = graph.deoptimized_size.max(self.frames.iter().map(size).sum());
    }

    fn parameter(&mut self, index: u32, kind: Kind) -> Value {
        self.folder.append(Op::Parameter(index), Some(kind), &[], None)
    }

    fn set_parameters(&mut self, values: &[Value]) {
        let (frame, graph) = self.frame_and_graph();
        let mut slot = 0;
        for &value in values {
            frame.slots[slot] = value;
            slot += graph.kind(value).slots();
        }
    }

    /// Tells the folder the declared classes of the locals that `holds_parameter`.
    fn declare_parameters(&mut self, holds_parameter: impl Fn(u16) -> bool) {
        let unit = self.unit();
        let receivers = usize::from(!unit.method().flags().is_static());
        let mut slot = 0;
        for (index, &kind) in unit.facts.shape.parameters.iter().enumerate() {
            let value = self.frame().slots[slot];
            if kind == Kind::Reference && value != Value::NONE && holds_parameter(slot as u16) {
                if index < receivers {
                    self.folder.declare_non_null(value);
                    self.folder.declare_class(value, unit.facts.class);
                } else if let Some(class) =
                    self.oracle().signature_class(unit.id, Some((index - receivers) as u8))
                {
                    self.folder.declare_class(value, class);
                }
            }
            slot += kind.slots();
        }
    }

    /// Takes the words that a baseline frame hands over at the loop that starts at `pc`.
    fn take_over_frame(&mut self, pc: u32) {
        let unit = self.unit();
        let mut kinds = Kinds::of(unit.code()).before(unit.code(), pc).expect("the loop was reached");
        unit.clear_dead(pc, &mut kinds.locals, None);
        if unit.method().flags().is_synchronized() {
            let locked = self.parameter(0, Kind::Reference);
            self.folder.declare_non_null(locked);
            self.frame_mut().locked = locked;
        }
        for (slot, kind) in kinds.locals.iter().chain(&kinds.stack).enumerate() {
            if let Some(kind) = *kind {
                self.frame_mut().slots[slot] = self.parameter(1 + slot as u32, kind);
            }
        }
        self.frame_mut().top += kinds.stack.len();
        self.declare_parameters(|local| is_never_assigned(&unit, local));
    }

    fn lock_method(&mut self) {
        let unit = self.unit();
        let flags = unit.method().flags();
        if flags.is_synchronized() {
            let object =
                if flags.is_static() { self.mirror(unit.facts.class) } else { self.frame().slots[0] };
            self.frame_mut().locked = object;
            self.lock(object, 0);
        }
    }

    /// Locks `object`, after which the interpreter would be at `pc`.
    pub(super) fn lock(&mut self, object: Value, pc: u32) {
        let (frame, graph) = self.frame_and_graph();
        let state = frame.state_at(graph, pc);
        let site = self.quiet_site(state, Resume::Reexecute);
        self.folder.append(Op::Lock, None, &[object], Some(site));
    }

    pub(super) fn mirror(&mut self, class: abi::ClassId) -> Value {
        let mirror = self.oracle().mirror(class);
        self.folder.constant(Constant::Object(mirror))
    }

    pub(super) fn return_from_method(&mut self, kind: Option<Kind>) -> Step {
        let result = self.unit().method().result();
        let value = kind.zip(result).map(|(kind, ty)| {
            let value = self.pop(kind);
            self.narrow(ty, value)
        });
        let (frame, graph) = self.frame_and_graph();
        if let Some(object) = frame.locked.get() {
            let state = frame.state_with_lock(graph, Value::NONE);
            self.unlock_method(self.frames.len() - 1, object, state);
        }
        if self.frame().has_stored_final {
            self.folder.append(Op::Fence(Fence::StoreStore), None, &[], None);
        }
        if self.frames.len() == 1 {
            self.folder.append(Op::Return, None, value.as_slice(), None);
        } else {
            let arm = Arm { block: self.folder.block(), value: value.unwrap_or(Value::NONE) };
            self.frame_mut().returns.push(arm);
        }
        Err(Ended)
    }
}
