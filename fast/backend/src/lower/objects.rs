//! Allocation, locking, interface tables and type profiles.

use abi::runtime::RuntimeCall;
use abi::{Symbol, class, object};
use ir::{Kind, Op};
use masm::BinaryOp::{Add, And, Shl};
use masm::Width::{W32, W64};
use masm::{Cond, Fence, Mem, Sequences, Size};

use super::{Lowering, Source};
use crate::isa::Isa;
use crate::regalloc::{Effect, Operand, Type, Value};

impl<M: Isa> Lowering<'_, M> {
    fn class_word(&mut self, node: ir::Value) -> Source {
        match self.graph[node].op {
            Op::Symbol(class) if M::compares_with(Source::Symbol(class)) => Source::Symbol(class),
            _ => Source::Use(self.read_widened(node)),
        }
    }

    /// Whether the object now being allocated might be published before the next fence that orders stores.
    /// A failed guard cannot do that, since every return from the runtime has such a fence.
    fn needs_own_fence(&self) -> bool {
        if M::FREE_FENCES.contains(&Fence::AfterAllocation) {
            return false;
        }
        let (graph, object) = (self.graph, self.pending[0]);
        let is_published = self.pending[1..].iter().find_map(|&node| match graph[node].op {
            Op::Fence(ir::Fence::Acquire) | Op::Load(_) | Op::Guard(..) => None,
            Op::Fence(_) | Op::New { .. } | Op::NewArray { .. } => Some(false),
            Op::Store { access, .. } => {
                (access.storage.kind() == Kind::Reference && graph.inputs(node)[0] != object).then_some(true)
            }
            op => (!op.is_pure()).then_some(true),
        });
        is_published.unwrap_or(true)
    }

    pub(super) fn new_instance(&mut self, node: ir::Value, size: Option<u32>) -> Value {
        let (class, dst) = (self.class_word(self.graph.inputs(node)[0]), self.write_early(Type::Reference));
        let needs_fence = size.is_none() || self.needs_own_fence();
        self.safepoint(node, Effect::Safepoint);
        self.emit(move |e| {
            let (class_word, dst) = (e.source(class), e.reg(dst));
            let paths = e.slow_path(move |e| {
                e.call_runtime(RuntimeCall::NewInstance, &[(W32, class_word)], node);
                e.masm.load_runtime_result(dst);
            });
            let size = size.map_or_else(
                || {
                    let field = e.field_of(class, class::ALLOCATION_SIZE);
                    e.masm.load(Size::U32, M::SCRATCH, field);
                    M::SCRATCH.into()
                },
                |size| (size as i32).into(),
            );
            e.masm.allocate(dst, class_word, size, paths.slow);
            e.masm.bind(paths.done);
            if needs_fence {
                e.masm.fence(Fence::AfterAllocation);
            }
        });
        dst.value
    }

    pub(super) fn new_array(&mut self, node: ir::Value, element_shift: Option<u8>) -> Value {
        let inputs = self.graph.inputs(node);
        let class = self.class_word(inputs[0]);
        let known_size = element_shift.zip(self.immediate(inputs[1])).and_then(|(shift, length)| {
            let size = object::array_size(shift.into(), length.try_into().ok()?);
            Some((length, i32::try_from(size).ok()?))
        });
        let length =
            known_size.map_or_else(|| Source::Use(self.read(inputs[1])), |it| Source::Immediate(it.0));
        let dst = self.write_early(Type::Reference);
        let needs_fence = self.needs_own_fence();
        self.safepoint(node, Effect::Safepoint);
        self.emit(move |e| {
            let (class_word, length, dst) = (e.source(class), e.source(length), e.reg(dst));
            let paths = e.slow_path(move |e| {
                e.call_runtime(RuntimeCall::NewArray, &[(W32, class_word), (W32, length)], node);
                e.masm.load_runtime_result(dst);
            });
            if let (Some(shift), masm::Operand::Reg(length)) = (element_shift, length) {
                e.masm.allocate_array(dst, class_word, length, shift.into(), paths.slow);
            } else {
                let size = if let masm::Operand::Reg(length) = length {
                    let round = object::ALIGNMENT as i32 - 1;
                    e.masm.load(Size::U8, M::SCRATCH, e.field_of(class, class::ELEMENT_SHIFT));
                    e.masm.extend(Size::U32, dst, length);
                    shift_by_scratch(&mut e.masm, dst);
                    e.masm.binary(Add, W64, dst, dst, object::ARRAY_ELEMENTS + round);
                    e.masm.binary(And, W64, M::SCRATCH, dst, !round);
                    M::SCRATCH.into()
                } else {
                    known_size.map_or(0, |(_, size)| size).into()
                };
                e.masm.allocate(dst, class_word, size, paths.slow);
                e.masm.store(Size::U32, Mem::at(dst, object::ARRAY_LENGTH), length);
            }
            e.masm.bind(paths.done);
            if needs_fence {
                e.masm.fence(Fence::AfterAllocation);
            }
        });
        dst.value
    }

    pub(super) fn monitor(&mut self, node: ir::Value, is_entry: bool) {
        let object = self.read(self.graph.inputs(node)[0]);
        let temps = [self.write_early(Type::Int), self.write_early(Type::Int)];
        self.safepoint(node, Effect::Safepoint);
        self.emit(move |e| {
            let (object, temps) = (e.reg(object), temps.map(|temp| e.reg(temp)));
            let call = if is_entry { RuntimeCall::MonitorEnter } else { RuntimeCall::MonitorExit };
            let runtime = e.slow_path(move |e| e.call_runtime(call, &[(W64, object.into())], node));
            let nested = e.slow_path(move |e| e.masm.recount_lock(object, is_entry, temps, runtime.slow));
            if is_entry {
                e.masm.lock(object, temps[0], nested.slow);
            } else {
                e.masm.unlock(object, temps[0], nested.slow);
            }
            e.masm.bind(nested.done);
            e.masm.bind(runtime.done);
        });
    }

    pub(super) fn interface_methods(&mut self, class: ir::Value, interface: ir::Value) -> Value {
        let (class, interface) = (self.read_widened(class), self.class_word(interface));
        let dst = self.write(Type::Int);
        self.emit(move |e| {
            let (interface, dst) = (e.source(interface), e.reg(dst));
            let missing = e.slow_path(move |e| e.masm.constant(dst, 0));
            e.masm.find_supertype(e.reg(class), interface, missing.slow);
            e.masm.load(Size::U32, dst, Mem::at(M::SCRATCH, class::SUPERTYPE_METHODS));
            e.masm.bind(missing.done);
        });
        dst.value
    }

    pub(super) fn count_type(&mut self, offset: i32, object: ir::Value) {
        let object = self.value(object);
        let (object, class) = (self.operand(Operand::read(object)), self.write(Type::Int));
        self.emit(move |e| {
            let (site, object, class) = (Mem::absolute(Symbol::Profile, offset), e.reg(object), e.reg(class));
            let null = e.slow_path(move |e| e.masm.profile_null(site));
            let other = e.slow_path(move |e| e.masm.profile_class(site, class));
            e.masm.branch(Cond::Eq, W64, object, 0, null.slow);
            e.masm.load_class(class, object);
            e.masm.profile_row(site, 0, class, other.slow);
            e.masm.bind(other.done);
            e.masm.bind(null.done);
        });
    }
}

/// Shifts left by the count, at most 3, in `SCRATCH`. The macro-assembler's own shift would need that register.
fn shift_by_scratch<M: Isa>(masm: &mut M, value: masm::Reg) {
    for bit in [1, 2] {
        let clear = masm.label();
        masm.branch_bits(Cond::Eq, W32, M::SCRATCH, bit, clear);
        masm.binary(Shl, W64, value, value, bit);
        masm.bind(clear);
    }
}
