//! Addresses, loads, stores and atomic operations.

use abi::object::{NULL_GUARD_SIZE, REFERENCE_SHIFT};
use abi::{Symbol, body::Speculation};
use ir::{Access, Atomic, Binary, Condition, Kind, Op, Storage};
use masm::{Fence, Mem, Order, Sequences, Size};
use smallvec::SmallVec;

use super::{Address, Lowering, Source};
use crate::isa::Isa;
use crate::regalloc::{Operand, Type, Value};

/// How many nodes may stand between a null check and the access that makes it.
const FAULT_REACH: usize = 8;

pub const fn size(storage: Storage) -> Size {
    match storage {
        Storage::I8 => Size::I8,
        Storage::U8 => Size::U8,
        Storage::I16 => Size::I16,
        Storage::U16 => Size::U16,
        Storage::I32 | Storage::F32 | Storage::Reference => Size::U32,
        Storage::I64 | Storage::F64 | Storage::Root => Size::U64,
    }
}

impl From<Storage> for Type {
    fn from(storage: Storage) -> Self {
        if storage == Storage::Reference { Self::Compressed } else { storage.kind().into() }
    }
}

const fn order(access: Access) -> Order {
    match access.order {
        ir::Order::Plain | ir::Order::Opaque => Order::Plain,
        ir::Order::Acquire => Order::Acquire,
        ir::Order::Release => Order::Release,
        ir::Order::Volatile => Order::Volatile,
    }
}

impl<M: Isa> Lowering<'_, M> {
    /// The location that a node accesses.
    pub fn address(&mut self, node: ir::Value) -> Address<Value> {
        let (access, inputs) =
            (self.graph[node].op.access().expect("it is an access"), self.graph.inputs(node));
        let mut address = Address::absolute(access.offset);
        if let Some(scale) = access.scale {
            self.add_index(&mut address, inputs[1], scale);
        }
        match self.graph[inputs[0]].op {
            Op::Symbol(symbol) => address.symbol = Some(symbol),
            Op::Thread => address.is_in_thread = true,
            Op::Const(ir::Constant::Null) if address.index.is_some() => {}
            _ if self.graph.kind(inputs[0]) == Kind::Reference => {
                let base = self.held(inputs[0]);
                let has_room = M::FOLDS_MEMORY && address.index.is_none_or(|(_, scale)| scale == 0);
                if has_room && self.ty(base) == Type::Compressed {
                    address.base =
                        address.index.replace((base, REFERENCE_SHIFT as u8)).map(|(index, _)| index);
                } else {
                    address.base = Some(self.value(inputs[0]));
                }
            }
            _ => address.base = Some(self.widened(inputs[0])),
        }
        M::simplify_address(self, address)
    }

    fn add_index(&mut self, address: &mut Address<Value>, index: ir::Value, scale: u8) {
        let moved = |by: ir::Value| {
            let bytes = i64::from(self.immediate(by)?) << scale;
            i32::try_from(bytes + i64::from(address.displacement)).ok()
        };
        let is_long = self.graph.kind(index) == Kind::Long;
        if let Some(displacement) = moved(index) {
            address.displacement = displacement;
            return;
        }
        match self.deferred_binary(index) {
            Some((Binary::Add, rest, by)) if is_long && let Some(displacement) = moved(by) => {
                address.displacement = displacement;
                self.add_index(address, rest, scale);
            }
            Some((Binary::Shl, rest, by))
                if is_long
                    && let Some(by @ 0..=3) = self.immediate(by)
                    && scale + by as u8 <= 3 =>
            {
                self.add_index(address, rest, scale + by as u8);
            }
            _ => address.index = Some(M::index(self, index, scale)),
        }
    }

    /// A long, or an int that is not negative, with all 64 bits of its register right.
    pub fn widened(&mut self, node: ir::Value) -> Value {
        let value = self.value(node);
        let is_exact = M::CLEARS_UPPER_HALF
            || self.ty(value) != Type::Int
            || matches!(
                self.graph[node].op,
                Op::Load(_) | Op::InterfaceMethods | Op::Symbol(_) | Op::Const(_)
            );
        if is_exact { value } else { self.extend(Size::U32, Type::Long, value) }
    }

    /// Leaves a guard against null to the fault of an access that follows, if there is one.
    pub(super) fn leave_to_fault(&mut self, guard: ir::Value, following: &[ir::Value]) -> bool {
        let graph = self.graph;
        let (Op::Guard(Condition::Ne, Speculation::NotNull), &[object, null]) =
            (graph[guard].op, graph.inputs(guard))
        else {
            return false;
        };
        let is_harmless = |node: &&ir::Value| match graph[**node].op {
            Op::Binary(binary) => !matches!(binary, Binary::Div | Binary::Rem),
            op => matches!(op, Op::Unary(_) | Op::Compare(_)),
        };
        let next = following.iter().take(FAULT_REACH).find(|node| !is_harmless(node));
        let Some(&next) = next.filter(|_| graph.constant(null) == Some(ir::Constant::Null)) else {
            return false;
        };
        // The access must be its own first instruction, which an unaligned long is not on POWER.
        let faults = matches!(graph[next].op, Op::Load(access) | Op::Store { access, .. }
            if access.scale.is_none()
                && (0..NULL_GUARD_SIZE).contains(&access.offset)
                && (size(access.storage) != Size::U64 || access.offset % 4 == 0))
            && graph.inputs(next)[0] == object;
        if faults {
            self.null_check = Some((next, guard));
        }
        faults
    }

    /// The guard that `access` stands in for. The instruction must then have that guard's exit state.
    pub(super) fn take_null_check(&mut self, access: ir::Value) -> Option<ir::Value> {
        self.null_check.take_if(|&mut (node, _)| node == access).map(|(_, guard)| guard)
    }

    pub(super) fn load(&mut self, node: ir::Value, access: Access) -> Value {
        let ty = Type::from(access.storage);
        let (address, order, size) = (self.address(node), order(access), size(access.storage));
        let (address, dst, guard) = (self.read_address(address), self.write(ty), self.take_null_check(node));
        guard.into_iter().for_each(|guard| self.exit_state(guard));
        self.emit(move |e| {
            let (mem, dst, fault) = (e.mem(address), e.any(dst), e.fault_label(guard));
            e.masm.ordered_load(order, |masm| {
                fault.into_iter().for_each(|fault| masm.bind(fault));
                match dst {
                    masm::AnyReg::General(dst) => masm.load(size, dst, mem),
                    masm::AnyReg::Floating(dst) => masm.float_copy(crate::isa::width(ty), dst, mem),
                }
            });
        });
        self.best_form(node, dst.value)
    }

    /// Decompresses a loaded reference at once, if that spares its users the work.
    pub(super) fn best_form(&mut self, load: ir::Value, loaded: Value) -> Value {
        let is_better_whole = self.ty(loaded) == Type::Compressed && self.usages[load].conversions > 1e-3;
        if is_better_whole { self.decompress(loaded) } else { loaded }
    }

    pub(super) fn store(&mut self, node: ir::Value, access: Access, barrier: bool) {
        let input = self.graph.inputs(node)[access.address_inputs()];
        let (address, order, size) = (self.address(node), order(access), size(access.storage));
        let src = self.constant_source(input).filter(|_| M::FOLDS_MEMORY).unwrap_or_else(|| {
            let is_compressed = access.storage == Storage::Reference;
            let value = if is_compressed { self.heap_value(input) } else { self.value(input) };
            Source::Use(self.operand(Operand::read(value)))
        });
        let (address, guard) = (self.read_address(address), self.take_null_check(node));
        guard.into_iter().for_each(|guard| self.exit_state(guard));
        self.emit(move |e| {
            let (mem, src, fault) = (e.mem(address), e.stored(src), e.fault_label(guard));
            e.masm.ordered_store(order, |masm| {
                fault.into_iter().for_each(|fault| masm.bind(fault));
                src.store(masm, size, mem);
                if barrier {
                    masm.mark_card(mem);
                }
            });
        });
    }

    pub(super) fn atomic(&mut self, node: ir::Value, atomic: Atomic, access: Access) -> Value {
        let address = self.address(node);
        let inputs = &self.graph.inputs(node)[access.address_inputs()..];
        let inputs: SmallVec<[Value; 2]> = inputs.iter().map(|&input| self.heap_value(input)).collect();
        let result = M::atomic(self, atomic, order(access), address, &inputs);
        // A18, A19: whatever the operation gives, and whether or not it stored.
        if access.storage == Storage::Reference {
            let address = self.read_address(address);
            self.emit(move |e| e.masm.mark_card(e.mem(address)));
        }
        if self.ty(result) == Type::Compressed { self.decompress(result) } else { result }
    }

    pub(super) fn address_value(&mut self, node: ir::Value) -> Value {
        let address = self.address(node);
        let (address, dst) = (self.read_address(address), self.write(Type::Long));
        self.emit(move |e| e.masm.load_address(e.reg(dst), e.mem(address)));
        dst.value
    }

    pub(super) fn fence(&mut self, fence: ir::Fence) {
        let fence = match fence {
            ir::Fence::Acquire => Fence::Acquire,
            ir::Fence::Release => Fence::Release,
            ir::Fence::StoreStore => Fence::StoreStore,
            ir::Fence::Full => Fence::Full,
        };
        self.emit(move |e| e.masm.fence(fence));
    }

    pub(super) fn count(&mut self, offset: i32) {
        self.emit(move |e| e.masm.add_to_memory(masm::Width::W32, Mem::absolute(Symbol::Profile, offset), 1));
    }
}
