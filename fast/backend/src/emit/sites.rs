//! Calls that the runtime must understand: their stack maps and frame states, and the exits of guards.

use abi::Kind;
use abi::body::{Location, OnException, Site, Speculation};
use abi::runtime::RuntimeCall;
use ir::{Op, Unwind};
use masm::{Label, Operand, Sequences, Width};

use super::places::slot_offset;
use super::{Emitter, Test};
use crate::isa::Isa;
use crate::regalloc::{Constraint, Place, Type};

/// A site whose offsets are still labels.
pub struct Unplaced {
    pub site: Site,
    pub returns_to: Label,
    pub lands_at: Option<Label>,
}

fn location(place: Place, ty: Type) -> Location {
    let kind = match ty {
        Type::Int => Some(Kind::Int),
        Type::Long => Some(Kind::Long),
        Type::Float => Some(Kind::Float),
        Type::Double => Some(Kind::Double),
        Type::Reference => Some(Kind::Reference),
        Type::Compressed => None,
    };
    match (place, kind) {
        (Place::Register(register), Some(kind)) => Location::Register(kind, register.number()),
        (Place::Register(register), None) => Location::CompressedRegister(register.number()),
        (Place::Slot(slot), Some(kind)) => Location::Frame(kind, slot_offset(slot)),
        (Place::Slot(slot), None) => Location::CompressedFrame(slot_offset(slot)),
        (Place::Constant(_), _) => unreachable!("the tables describe constants themselves"),
    }
}

impl<M: Isa> Emitter<'_, M> {
    pub fn call_runtime(&mut self, call: RuntimeCall, arguments: &[(Width, Operand)], node: ir::Value) {
        self.masm.call_runtime(call, arguments);
        self.record_site(node);
    }

    pub fn deoptimize(&mut self, node: ir::Value) {
        self.call_runtime(RuntimeCall::Deoptimize, &[], node);
    }

    /// Where to go when a guard fails.
    pub fn exit(&mut self, guard: ir::Value) -> Label {
        let label = self.masm.label();
        self.exits.push((self.position, label, guard));
        label
    }

    /// Leaves by the guard's exit if the test holds. A range check traps, if the processor can.
    pub fn exit_if(&mut self, test: Test, guard: ir::Value) {
        let exit = self.exit(guard);
        let is_range_check = matches!(self.graph[guard].op, Op::Guard(_, Speculation::InRange));
        match is_range_check.then(|| self.masm.trap_if(test)).flatten() {
            Some(trap) => self.null_checks.push((trap, exit)),
            None => test.branch(&mut self.masm, exit),
        }
    }

    /// A label to bind at the access that stands in for a guard against null.
    pub fn fault_label(&mut self, guard: Option<ir::Value>) -> Option<Label> {
        let labels = (self.exit(guard?), self.masm.label());
        self.null_checks.push((labels.1, labels.0));
        Some(labels.1)
    }

    /// Describes the call that was just emitted.
    pub fn record_site(&mut self, node: ir::Value) {
        let (graph, lowered, instruction) = (self.graph, self.lowered, self.position.instruction);
        let program = &lowered.program;
        let state = program.operands_of(instruction).iter().zip(self.places);
        let state = state.filter(|(operand, _)| operand.constraint == Constraint::Anywhere);
        for (operand, &place) in state.clone() {
            self.locations[operand.value.index()] = location(place, program.ty(operand.value));
        }
        let reason = match graph[node].op {
            Op::Guard(_, reason) | Op::Deoptimize(reason) => Some(reason),
            _ => None,
        };
        let references = if reason.is_some() {
            // The code is left for good, so only the frame state's own copies matter.
            let references = state.filter(|(operand, _)| program.ty(operand.value).is_reference());
            self.tables.span(references.map(|(operand, _)| self.locations[operand.value.index()]))
        } else {
            self.tables
                .span(self.allocation.references[instruction].iter().map(|&(place, ty)| location(place, ty)))
        };
        let site = &graph.sites[graph[node].site.expect("a safepoint has a site")];
        let locate = |node| self.locations[lowered.values[node].expect("it was computed").index()];
        let frame = self.tables.frames(site, &locate);
        let on_exception = match site.unwind {
            Unwind::Deoptimize => OnException::Deoptimize,
            Unwind::Propagate | Unwind::Land => OnException::Propagate,
        };
        self.sites.push(Unplaced {
            site: Site { return_offset: 0, references, frame, resume: site.resume, on_exception, reason },
            lands_at: (site.unwind == Unwind::Land).then(|| self.successor(1)),
            returns_to: self.masm.here(),
        });
    }
}
