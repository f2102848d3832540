//! Naming the operands of the instruction being built.

use abi::{ObjectId, Symbol};
use ir::{Binary, Kind, Op, Storage};
use masm::{AnyReg, Sequences};

use super::Lowering;
use crate::isa::{Isa, register};
use crate::regalloc::{Constraint, Effect, Operand, RegisterSet, Timing, Type, Value};

/// An operand of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub position: u16,
    pub value: Value,
}

/// A value that is made wherever it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Those of a 32-bit value are zero-extended.
    Bits(u64),
    Object(ObjectId),
    Symbol(Symbol),
    Thread,
}

/// `symbol + base + (index << shift) + displacement`.
#[derive(Clone, Copy, Debug)]
pub struct Address<T = Use> {
    pub symbol: Option<Symbol>,
    /// Takes the place of `base`.
    pub is_in_thread: bool,
    pub base: Option<T>,
    pub index: Option<(T, u8)>,
    pub displacement: i32,
}

impl<T> Address<T> {
    pub const fn absolute(displacement: i32) -> Self {
        Self { symbol: None, is_in_thread: false, base: None, index: None, displacement }
    }

    pub const fn at(base: T, displacement: i32) -> Self {
        Self { symbol: None, is_in_thread: false, base: Some(base), index: None, displacement }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Address<U> {
        let Self { symbol, is_in_thread, displacement, .. } = self;
        let (base, index) = (self.base.map(&mut convert), self.index.map(|(it, shift)| (convert(it), shift)));
        Address { symbol, is_in_thread, base, index, displacement }
    }
}

/// An input that need not be in a register.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Use(Use),
    Immediate(i32),
    Symbol(Symbol),
    Memory(Address),
    /// These bits, in the body's constant pool.
    Pool(u64),
}

impl<M: Isa> Lowering<'_, M> {
    pub fn ty(&self, value: Value) -> Type {
        self.output.program.ty(value)
    }

    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        self.output.program.new_value(ty)
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        *self.known_constants.entry((constant, ty)).or_insert_with(|| {
            let value = self.output.program.new_constant(ty);
            self.output.constants.insert(value, constant);
            value
        })
    }

    pub(super) fn constant_of(&self, node: ir::Value) -> Option<Constant> {
        Some(match self.graph[node].op {
            Op::Const(ir::Constant::Int(int)) => Constant::Bits((int as u32).into()),
            Op::Const(ir::Constant::Long(long)) => Constant::Bits(long as u64),
            Op::Const(ir::Constant::Float(bits)) => Constant::Bits(bits.into()),
            Op::Const(ir::Constant::Double(bits)) => Constant::Bits(bits),
            Op::Const(ir::Constant::Null) => Constant::Bits(0),
            Op::Const(ir::Constant::Object(object)) => Constant::Object(object),
            Op::Symbol(symbol) => Constant::Symbol(symbol),
            Op::Thread => Constant::Thread,
            _ => return None,
        })
    }

    pub(super) fn constant_node(&mut self, node: ir::Value) -> Value {
        let constant = self.constant_of(node).expect("the node is a constant");
        self.constant(self.graph.kind(node).into(), constant)
    }

    /// The bits of a constant, if sign extension gives them.
    pub fn immediate(&self, node: ir::Value) -> Option<i32> {
        match self.graph.constant(node)? {
            ir::Constant::Int(int) => Some(int),
            ir::Constant::Long(long) => long.try_into().ok(),
            ir::Constant::Float(bits) => Some(bits as i32),
            ir::Constant::Double(bits) => (bits as i64).try_into().ok(),
            ir::Constant::Null => Some(0),
            ir::Constant::Object(_) => None,
        }
    }

    /// Whether the node has been left to its user, which may take its inputs in place of its value.
    pub fn is_deferred(&self, node: ir::Value) -> bool {
        self.usages[node].is_deferred && self.output.values[node].is_none()
    }

    pub fn deferred_binary(&self, node: ir::Value) -> Option<(Binary, ir::Value, ir::Value)> {
        match (self.graph[node].op, self.graph.inputs(node)) {
            (Op::Binary(binary), &[a, b]) if self.is_deferred(node) => Some((binary, a, b)),
            _ => None,
        }
    }

    /// A node's result. A reference is a full address.
    pub fn value(&mut self, node: ir::Value) -> Value {
        let value = self.held(node);
        if self.ty(value) == Type::Compressed { self.decompress(value) } else { value }
    }

    /// A node's result, and a reference in its heap form.
    pub fn heap_value(&mut self, node: ir::Value) -> Value {
        if self.graph.constant(node) == Some(ir::Constant::Null) {
            return self.constant(Type::Compressed, Constant::Bits(0));
        }
        let value = self.held(node);
        if self.ty(value) != Type::Reference {
            return value;
        }
        self.first(|this| {
            let (src, dst) = (this.operand(Operand::read(value)), this.write_tied(Type::Compressed));
            this.emit(move |e| e.masm.compress(e.reg(dst), e.reg(src)));
            dst.value
        })
    }

    pub(super) fn decompress(&mut self, value: Value) -> Value {
        self.first(|this| {
            let (src, dst) = (this.operand(Operand::read(value)), this.write_tied(Type::Reference));
            this.emit(move |e| e.masm.decompress(e.reg(dst), e.reg(src)));
            dst.value
        })
    }

    pub fn operand(&mut self, operand: Operand) -> Use {
        self.operands.push(operand);
        Use { position: (self.operands.len() - 1 - self.open.start) as u16, value: operand.value }
    }

    pub fn read(&mut self, node: ir::Value) -> Use {
        let value = self.value(node);
        self.operand(Operand::read(value))
    }

    /// For an input that shares its register with no result.
    pub fn read_late(&mut self, node: ir::Value) -> Use {
        let value = self.value(node);
        self.operand(Operand::read(value).late())
    }

    pub fn read_fixed(&mut self, value: Value, fixed: impl Into<AnyReg>) -> Use {
        self.operand(Operand::read(value).fixed(register(fixed)))
    }

    pub fn read_address(&mut self, address: Address<Value>) -> Address {
        address.map(|value| self.operand(Operand::read(value)))
    }

    /// A register or a constant. A floating constant comes as its bits.
    pub(super) fn register_or_constant(&mut self, node: ir::Value) -> Source {
        self.constant_source(node).unwrap_or_else(|| Source::Use(self.read(node)))
    }

    pub(super) fn constant_source(&self, node: ir::Value) -> Option<Source> {
        match self.graph[node].op {
            Op::Symbol(symbol) => Some(Source::Symbol(symbol)),
            _ => self.immediate(node).map(Source::Immediate),
        }
    }

    /// Whether [`source`](Self::source) would read the node straight from the heap.
    pub(super) fn is_in_memory(&self, node: ir::Value) -> bool {
        let is_whole = |storage| matches!(storage, Storage::I32 | Storage::I64 | Storage::F32 | Storage::F64);
        M::FOLDS_MEMORY
            && self.is_deferred(node)
            && matches!(self.graph[node].op, Op::Load(access) if is_whole(access.storage))
    }

    /// An input in whatever form is cheapest.
    pub(super) fn source(&mut self, node: ir::Value, timing: Timing) -> Source {
        let is_floating = self.graph.kind(node).is_floating();
        if let Some(constant) = self.constant_source(node).filter(|_| !is_floating) {
            return constant;
        }
        match self.constant_of(node) {
            Some(Constant::Bits(bits)) if M::FOLDS_MEMORY && is_floating => Source::Pool(bits),
            Some(Constant::Object(object)) if M::FOLDS_MEMORY => {
                Source::Memory(Address { symbol: Some(Symbol::Object(object)), ..Address::absolute(0) })
            }
            _ if self.is_in_memory(node) => self.memory_source(node, timing),
            _ => {
                let value = self.value(node);
                Source::Use(self.read_or_slot(value, timing))
            }
        }
    }

    /// What a deferred load would read.
    pub(super) fn memory_source(&mut self, load: ir::Value, timing: Timing) -> Source {
        let address = self.address(load);
        Source::Memory(address.map(|value| self.operand(Operand { timing, ..Operand::read(value) })))
    }

    pub(super) fn read_or_slot(&mut self, value: Value, timing: Timing) -> Use {
        let operand = Operand { timing, ..Operand::read(value) };
        self.operand(if M::FOLDS_MEMORY { operand.or_slot() } else { operand })
    }

    pub fn write(&mut self, ty: Type) -> Use {
        let value = self.fresh(ty);
        self.operand(Operand::write(value))
    }

    /// For a result that is best in the register of an input.
    pub fn write_tied(&mut self, ty: Type) -> Use {
        let value = self.fresh(ty);
        self.operand(Operand::write(value).tied())
    }

    /// For a temporary, or a result that shares its register with no input.
    pub fn write_early(&mut self, ty: Type) -> Use {
        let value = self.fresh(ty);
        self.operand(Operand::write(value).early())
    }

    pub fn write_fixed(&mut self, ty: Type, fixed: impl Into<AnyReg>) -> Use {
        let value = self.fresh(ty);
        self.operand(Operand::write(value).fixed(register(fixed)))
    }

    pub fn clobber(&mut self, registers: impl Into<RegisterSet>) {
        self.open.clobbers |= registers;
    }

    /// Makes the instruction a safepoint with the node's frame state. No other operand may follow.
    pub(super) fn safepoint(&mut self, node: ir::Value, effect: Effect) {
        self.open.effect = effect;
        self.frame_state(node, Timing::Late);
    }

    /// Lets the instruction leave for good by the node's frame state, before it writes anything.
    pub(super) fn exit_state(&mut self, node: ir::Value) {
        self.frame_state(node, Timing::Early);
    }

    fn frame_state(&mut self, node: ir::Value, timing: Timing) {
        let (graph, stamp) = (self.graph, self.output.code.len() as u32 + 1);
        self.output.makes_calls = true;
        graph.for_each_site_value(graph[node].site.expect("a safepoint has a site"), |node| {
            if std::mem::replace(&mut self.stated_in[node], stamp) != stamp && !graph[node].op.is_unplaced() {
                let value = self.output.values[node].expect("what a frame state holds is never deferred");
                self.operands.push(Operand { timing, ..Operand::read(value).with(Constraint::Anywhere) });
            }
        });
    }

    pub(super) fn keep_alive(&mut self, object: ir::Value) {
        debug_assert_eq!(self.graph.kind(object), Kind::Reference);
        let value = self.held(object);
        self.operand(Operand::read(value).with(Constraint::Anywhere));
        self.close(None);
    }
}
