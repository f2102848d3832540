//! The operand stack while code is generated. A value goes to its slot only when something needs it there.

use abi::Kind;
use classfile::bytecode::Shuffle;
use masm::Width::{W32, W64};
use masm::{AnyReg, FReg, MacroAssembler, Mem, Operand, Reg, Size, Width};

use crate::emitter::{Emitter, Registers};

/// So many of the top slots may be unsaved when an instruction starts. That leaves enough registers for
/// any template, so none has to spill in the midst of its own branches.
const WINDOW: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// In its own slot.
    Saved,
    /// The second slot of a long or double.
    Padding,
    /// The bits of any kind; those of an int or float are sign-extended.
    Constant(i64),
    /// Whatever this local variable holds.
    Local(Width, u16),
    /// The bits of any kind.
    General(Reg),
    Floating(Width, FReg),
}

/// A popped value. One in memory stays there until something is stored to a local or saved.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Constant(i64),
    Memory(Mem),
    General(Reg),
    Floating(FReg),
}

#[derive(Clone, Debug)]
pub struct Stack {
    values: Vec<Value>,
    /// All values below this are saved.
    saved: usize,
    /// Where the deepest slot is.
    bottom: Mem,
    /// Sets of registers: those that templates may use, and those that the current one does.
    allocatable: u64,
    busy: u64,
}

const fn bit(register: AnyReg) -> u64 {
    match register {
        AnyReg::General(Reg(number)) => 1 << number,
        AnyReg::Floating(FReg(number)) => 1 << (32 + number),
    }
}

fn set_of<R: Copy + Into<AnyReg>>(registers: &[R]) -> u64 {
    registers.iter().fold(0, |set, &register| set | bit(register.into()))
}

impl Value {
    fn register(self) -> Option<AnyReg> {
        match self {
            Self::General(register) => Some(register.into()),
            Self::Floating(_, register) => Some(register.into()),
            _ => None,
        }
    }
}

impl Stack {
    pub fn new<M: MacroAssembler>(bottom: Mem, reserved: &[Reg]) -> Self {
        let allocatable = (set_of(M::GENERAL) | set_of(M::FLOATING)) & !set_of(reserved);
        Self { values: Vec::with_capacity(16), saved: 0, bottom, allocatable, busy: 0 }
    }

    pub fn depth(&self) -> usize {
        self.values.len()
    }

    /// Makes it `depth` saved slots, as where paths meet.
    pub fn reset(&mut self, depth: usize) {
        self.values.truncate(self.saved);
        self.values.resize(depth, Value::Saved);
        (self.saved, self.busy) = (depth, 0);
    }

    pub fn slot(&self, index: usize) -> Mem {
        self.bottom.plus(-8 * index as i32)
    }

    /// The slot that is `distance` below the top one.
    pub fn below_top(&self, distance: usize) -> Mem {
        self.slot(self.depth() - 1 - distance)
    }

    pub fn discard(&mut self, slots: usize) {
        self.values.truncate(self.depth() - slots);
        self.saved = self.saved.min(self.depth());
    }

    pub fn push(&mut self, kind: Kind, value: Value) {
        self.values.push(value);
        if kind.slots() == 2 {
            self.values.push(Value::Padding);
        }
    }

    pub fn push_register(&mut self, kind: Kind, register: impl Into<AnyReg>) {
        match register.into() {
            AnyReg::General(register) => self.push(kind, Value::General(register)),
            AnyReg::Floating(register) => self.push(kind, Value::Floating(Width::of(kind), register)),
        }
    }

    pub fn source<M: MacroAssembler>(&self, index: usize) -> Source {
        match self.values[index] {
            Value::Saved | Value::Padding => Source::Memory(self.slot(index)),
            Value::Constant(bits) => Source::Constant(bits),
            Value::Local(_, local) => Source::Memory(M::local(local.into())),
            Value::General(register) => Source::General(register),
            Value::Floating(_, register) => Source::Floating(register),
        }
    }

    /// The registers that hold values.
    fn held(&self) -> u64 {
        self.values[self.saved..].iter().filter_map(|value| value.register()).fold(0, |set, r| set | bit(r))
    }

    /// Claims a register of the set `class`, if possible one that is not in `avoided`.
    fn claim(&mut self, class: u64, avoided: u64) -> u32 {
        let free = self.allocatable & class & !self.busy;
        let number = if free & !avoided != 0 { free & !avoided } else { free }.trailing_zeros();
        assert!(number < 64, "a template needs more registers than the window leaves");
        self.busy |= 1 << number;
        number
    }
}

impl<M: MacroAssembler> Emitter<M> {
    /// Frees the registers that the last instruction worked with.
    pub fn begin_instruction(&mut self) {
        self.save_all_but(WINDOW);
        self.stack.busy = self.stack.held();
    }

    /// A register for the rest of the instruction. Those of arguments come last, so that calls find them free.
    pub fn temp(&mut self) -> Reg {
        Reg(self.stack.claim(u32::MAX.into(), set_of(M::ARGUMENTS)) as u8)
    }

    pub fn float_temp(&mut self) -> FReg {
        FReg(self.stack.claim(u64::MAX << 32, 0) as u8 - 32)
    }

    /// A register for a result: the popped operand's own, unless the stack has a copy there.
    pub fn reuse(&mut self, operand: Reg) -> Reg {
        if self.stack.held() & bit(operand.into()) == 0 { operand } else { self.temp() }
    }

    pub fn reuse_float(&mut self, operand: FReg) -> FReg {
        if self.stack.held() & bit(operand.into()) == 0 { operand } else { self.float_temp() }
    }

    /// Stores to a slot or a local. A general register is stored whole, so that a load of any width can be
    /// served from the store buffer. Loses `SCRATCH`.
    pub fn store_source(&mut self, width: Width, mem: Mem, source: Source) {
        let operand = match source {
            Source::Floating(register) => return self.masm.float_store(width, mem, register),
            Source::General(register) => register.into(),
            Source::Constant(bits) if i32::try_from(bits).is_ok() => Operand::Imm(bits as i32),
            Source::Constant(_) | Source::Memory(_) => {
                self.load_source(width, M::SCRATCH.into(), source);
                M::SCRATCH.into()
            }
        };
        self.masm.store(Size::U64, mem, operand);
    }

    /// Loses `SCRATCH` if `dst` is a floating register.
    pub fn load_source(&mut self, width: Width, dst: AnyReg, source: Source) {
        let narrowed = |bits: i64| if width == W32 { i64::from(bits as u32) } else { bits };
        let masm = &mut self.masm;
        match (dst, source) {
            (AnyReg::General(dst), Source::Constant(bits)) => masm.constant(dst, narrowed(bits)),
            (AnyReg::General(dst), Source::Memory(mem)) => masm.load(width.into(), dst, mem),
            (AnyReg::General(dst), Source::General(src)) => masm.copy(width, dst, src),
            (AnyReg::General(dst), Source::Floating(src)) => masm.float_to_bits(width, dst, src),
            (AnyReg::Floating(dst), Source::Constant(bits)) => {
                masm.float_constant(width, dst, narrowed(bits) as u64)
            }
            (AnyReg::Floating(dst), Source::Memory(mem)) => masm.float_copy(width, dst, mem),
            (AnyReg::Floating(dst), Source::General(src)) => masm.float_from_bits(width, dst, src),
            (AnyReg::Floating(dst), Source::Floating(src)) => masm.float_copy(width, dst, src),
        }
    }

    fn save(&mut self, index: usize) {
        let source = self.stack.source::<M>(index);
        let width = match std::mem::replace(&mut self.stack.values[index], Value::Saved) {
            Value::Saved | Value::Padding => return,
            Value::Local(width, _) | Value::Floating(width, _) => width,
            Value::Constant(_) | Value::General(_) => W64,
        };
        self.store_source(width, self.stack.slot(index), source);
    }

    /// Loses `SCRATCH`, as do all that save.
    pub fn save_all_but(&mut self, top_slots: usize) {
        while self.stack.saved + top_slots < self.stack.depth() {
            self.save(self.stack.saved);
            self.stack.saved += 1;
        }
    }

    pub fn save_all(&mut self) {
        self.save_all_but(0);
    }

    /// Saves the values from slot `start` up that `is_affected` picks.
    fn save_where(&mut self, start: usize, is_affected: impl Fn(Value) -> bool) {
        for index in start.max(self.stack.saved)..self.stack.depth() {
            if is_affected(self.stack.values[index]) {
                self.save(index);
            }
        }
    }

    /// Precedes a change of the local.
    pub fn save_copies_of(&mut self, local: u16) {
        self.save_where(0, |value| matches!(value, Value::Local(_, own) if own == local));
    }

    /// Precedes a change of the register, for the slots from `start` up.
    pub fn vacate(&mut self, register: AnyReg, start: usize) {
        self.save_where(start, |value| value.register() == Some(register));
    }

    pub fn pop(&mut self, kind: Kind) -> Source {
        let source = self.stack.source::<M>(self.stack.depth() - kind.slots());
        self.stack.discard(kind.slots());
        source
    }

    /// The register may be that of other values too, and must not be changed.
    pub fn in_register(&mut self, kind: Kind, source: Source) -> Reg {
        if let Source::General(register) = source {
            return register;
        }
        let register = self.temp();
        self.load_source(Width::of(kind), register.into(), source);
        register
    }

    pub fn pop_register(&mut self, kind: Kind) -> Reg {
        let source = self.pop(kind);
        self.in_register(kind, source)
    }

    pub fn pop_float(&mut self, kind: Kind) -> FReg {
        match self.pop(kind) {
            Source::Floating(register) => register,
            source => {
                let register = self.float_temp();
                self.load_source(Width::of(kind), register.into(), source);
                register
            }
        }
    }

    /// Pops to a register, or as a constant that fits an instruction.
    pub fn pop_simple(&mut self, kind: Kind) -> Operand {
        match self.pop(kind) {
            Source::Constant(bits) if i32::try_from(bits).is_ok() => Operand::Imm(bits as i32),
            source => self.in_register(kind, source).into(),
        }
    }

    /// Like [`pop_simple`](Self::pop_simple), but leaves a value in memory there.
    pub fn pop_operand(&mut self, kind: Kind) -> Operand {
        let Source::Memory(mem) = self.stack.source::<M>(self.stack.depth() - kind.slots()) else {
            return self.pop_simple(kind);
        };
        self.stack.discard(kind.slots());
        mem.into()
    }

    pub fn shuffle(&mut self, shuffle: Shuffle) {
        let (popped, pushed) = shuffle.effect();
        let base = self.stack.depth() - popped;
        let mut values = [Value::Saved; 4];
        for (from, value) in values[..popped].iter_mut().enumerate() {
            *value = self.stack.values[base + from];
            let moves = pushed.iter().enumerate().any(|(to, &own)| own == from && to != from);
            if moves && *value == Value::Saved {
                *value = Value::General(self.in_register(Kind::Long, self.stack.source::<M>(base + from)));
            }
        }
        let staying = pushed.iter().enumerate().take_while(|&(to, &from)| to == from).count();
        self.stack.discard(popped - staying);
        self.stack.values.extend(pushed[staying..].iter().map(|&from| values[from]));
    }
}
