//! Entering and leaving the body, and its calls of Java, of the runtime and of C.

use abi::call::{Place, Placer};
use abi::runtime::{LeafCall, RuntimeCall};
use abi::{Symbol, frame, thread};
use ir::{BlockId, Entry, Kind, Op};
use masm::Width::W64;
use masm::{AnyReg, Mem, Sequences, Size, Width};
use smallvec::SmallVec;

use super::Lowering;
use crate::isa::{Isa, lost_in_c};
use crate::regalloc::{Effect, Type, Value};

const fn word(base: masm::Reg, start: i32, index: usize) -> Mem {
    Mem::at(base, start + 8 * index as i32)
}

impl<M: Isa> Lowering<'_, M> {
    fn place_of_parameter(&self, index: u32) -> Option<Place> {
        let Entry::Call(shape) = &self.graph.entry else { return None };
        shape.places(M::ISA).nth(index as usize).map(|(_, place)| place)
    }

    /// Whether an int from elsewhere needs its upper half cleared, for [`Self::widened`] to rely on.
    fn needs_clearing(&self, node: ir::Value) -> bool {
        M::CLEARS_UPPER_HALF && self.graph[node].kind == Some(Kind::Int) && self.usages[node].is_in_address
    }

    /// Takes the parameters that arrive in registers.
    pub(super) fn parameters(&mut self) {
        let graph = self.graph;
        let mut taken: SmallVec<[(AnyReg, Value); 8]> = SmallVec::new();
        let mut to_clear: SmallVec<[masm::Reg; 8]> = SmallVec::new();
        for &node in &graph[BlockId::ENTRY].nodes {
            let Op::Parameter(index) = graph[node].op else { break };
            let Some(register) = self.place_of_parameter(index).and_then(M::argument_register) else {
                continue;
            };
            let known = taken.iter().find(|&&(it, _)| it == register).map(|&(_, value)| value);
            let value = known.unwrap_or_else(|| self.write_fixed(graph.kind(node).into(), register).value);
            taken.push((register, value));
            self.output.values[node] = Some(value);
            if let (AnyReg::General(register), true) = (register, self.needs_clearing(node)) {
                to_clear.push(register);
            }
        }
        self.emit(move |e| to_clear.iter().for_each(|&it| e.masm.extend(Size::U32, it, it)));
    }

    /// A parameter on the stack, or a word handed over in mid-loop.
    pub(super) fn stored_parameter(&mut self, node: ir::Value, index: u32) -> Value {
        let (dst, place) = (self.write(self.graph.kind(node).into()), self.place_of_parameter(index));
        self.output.makes_calls = true;
        self.emit(move |e| {
            let mem = if let Some(Place::Stack(index)) = place {
                word(M::FRAME, frame::STACK_ARGUMENTS, index)
            } else {
                e.masm.load_runtime_result(M::SCRATCH);
                word(M::SCRATCH, 0, index as usize)
            };
            e.load(dst, mem);
        });
        dst.value
    }

    pub(super) fn return_(&mut self, result: Option<ir::Value>) {
        if let Some(result) = result {
            let value = self.value(result);
            self.read_fixed(value, M::result_register(self.graph.kind(result)));
        }
        self.emit(|e| e.leave());
    }

    pub(super) fn exception(&mut self) -> Value {
        let dst = self.write(Type::Reference);
        self.emit(move |e| e.masm.load_runtime_result(e.reg(dst)));
        dst.value
    }

    /// Stores a value in an instruction of its own.
    fn pass(&mut self, node: ir::Value, mem: Mem) {
        let (size, src) = (Size::from(Width::of(self.graph.kind(node))), self.register_or_constant(node));
        self.emit(move |e| e.stored(src).store(&mut e.masm, size, mem));
    }

    fn pass_on_stack(&mut self, node: ir::Value, index: usize) {
        self.output.outgoing_words = self.output.outgoing_words.max(index as u32 + 1);
        self.pass(node, word(M::STACK, 0, index));
    }

    /// Stores the arguments that go on the stack, and names the others as operands.
    fn arguments(&mut self, arguments: &[ir::Value]) -> SmallVec<[(AnyReg, Value); 8]> {
        let mut placer = Placer::new(M::ISA);
        let mut in_registers: SmallVec<[_; 8]> = SmallVec::new();
        for &argument in arguments {
            match placer.place(self.graph.kind(argument)) {
                Place::Stack(index) => self.pass_on_stack(argument, index),
                place => {
                    in_registers.extend(M::argument_register(place).map(|it| (it, self.value(argument))))
                }
            }
        }
        for &(register, value) in &in_registers {
            self.read_fixed(value, register);
        }
        in_registers
    }

    pub(super) fn call(&mut self, node: ir::Value) -> Option<Value> {
        let inputs = self.graph.inputs(node);
        let method = self.widened(inputs[0]);
        self.arguments(&inputs[1..]);
        self.read_fixed(method, M::METHOD);
        let result =
            self.graph[node].kind.map(|kind| self.write_fixed(kind.into(), M::result_register(kind)));
        let needs_clearing = self.needs_clearing(node);
        self.safepoint(node, Effect::Call);
        self.emit(move |e| {
            e.masm.call(M::method_entry());
            e.record_site(node);
            if needs_clearing {
                e.masm.extend(Size::U32, M::RESULT, M::RESULT);
            }
        });
        result.map(|result| result.value)
    }

    pub(super) fn runtime(&mut self, node: ir::Value, call: RuntimeCall) -> Option<Value> {
        for (index, &input) in self.graph.inputs(node).iter().enumerate() {
            self.pass(input, word(M::THREAD, thread::ARGUMENTS, index));
        }
        self.call_runtime(node, call)
    }

    pub(super) fn new_multi_array(&mut self, node: ir::Value) -> Option<Value> {
        let (class, lengths) = self.graph.inputs(node).split_first().expect("it takes a class");
        for (index, &length) in lengths.iter().rev().enumerate() {
            self.pass_on_stack(length, index);
        }
        self.pass(*class, word(M::THREAD, thread::ARGUMENTS, 0));
        let dimensions = lengths.len();
        self.emit(move |e| {
            e.masm.store(Size::U32, word(M::THREAD, thread::ARGUMENTS, 1), dimensions as i32);
            e.masm.load_address(M::SCRATCH, word(M::STACK, 0, dimensions - 1));
            e.masm.store(W64.into(), word(M::THREAD, thread::ARGUMENTS, 2), M::SCRATCH);
        });
        self.call_runtime(node, RuntimeCall::NewMultiArray)
    }

    fn call_runtime(&mut self, node: ir::Value, call: RuntimeCall) -> Option<Value> {
        let result = self.graph[node].kind.map(|kind| self.write(kind.into()));
        self.safepoint(node, Effect::Safepoint);
        self.emit(move |e| {
            e.call_runtime(call, &[], node);
            result.into_iter().for_each(|dst| e.load(dst, M::thread(thread::RESULT)));
        });
        result.map(|result| result.value)
    }

    pub(super) fn leaf(&mut self, node: ir::Value, call: LeafCall) -> Option<Value> {
        let mut ints = self.arguments(self.graph.inputs(node));
        // Where registers are always whole, C expects an int to be sign-extended.
        ints.retain(|&mut (_, value)| !M::CLEARS_UPPER_HALF && self.ty(value) == Type::Int);
        let kind = self.graph[node].kind;
        let result = kind.map(|kind| {
            let register =
                if kind.is_floating() { AnyReg::from(M::FLOAT_RESULT) } else { M::C_RESULT.into() };
            self.write_fixed(kind.into(), register).value
        });
        let gives_bool = matches!(call, LeafCall::StackFits | LeafCall::TryArrayCopy);
        self.output.makes_calls = true;
        self.clobber(lost_in_c::<M>());
        self.emit(move |e| {
            for &(register, _) in &ints {
                if let AnyReg::General(register) = register {
                    e.masm.extend(Size::I32, register, register);
                }
            }
            e.masm.call_c(Symbol::Leaf(call));
            if kind == Some(Kind::Int) {
                e.masm.extend(if gives_bool { Size::U8 } else { Size::U32 }, M::C_RESULT, M::C_RESULT);
            }
        });
        result
    }
}
