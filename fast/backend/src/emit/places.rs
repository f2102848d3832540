//! Where operands are, and the copies between places.

use abi::{Symbol, frame};
use masm::Width::{W32, W64};
use masm::{AnyReg, FReg, FloatOperand, MacroAssembler, Mem, Operand, Reg, Size};

use super::Emitter;
use crate::isa::{Isa, width};
use crate::lower::{Address, Constant, Source, Use};
use crate::regalloc::{Class, Move, Place, Register, Type};

/// From the frame pointer.
pub const fn slot_offset(slot: u32) -> i32 {
    frame::optimized::ORIGINAL_PC - 8 - 8 * slot as i32
}

fn hardware(register: Register) -> AnyReg {
    match register.class() {
        Class::General => Reg(register.number()).into(),
        Class::Floating => FReg(register.number()).into(),
    }
}

/// What a store writes.
#[derive(Clone, Copy)]
pub enum Stored {
    General(Operand),
    Floating(FReg),
}

impl Stored {
    pub fn store(self, masm: &mut impl MacroAssembler, size: Size, mem: Mem) {
        match self {
            Self::General(src) => masm.store(size, mem, src),
            Self::Floating(src) => masm.float_store(if size == Size::U64 { W64 } else { W32 }, mem, src),
        }
    }
}

impl From<AnyReg> for Stored {
    fn from(register: AnyReg) -> Self {
        match register {
            AnyReg::General(register) => Self::General(register.into()),
            AnyReg::Floating(register) => Self::Floating(register),
        }
    }
}

impl<M: Isa> Emitter<'_, M> {
    fn slot(slot: u32) -> Mem {
        Mem::at(M::FRAME, slot_offset(slot))
    }

    fn place(&self, operand: Use) -> Place {
        self.places[usize::from(operand.position)]
    }

    pub fn any(&self, operand: Use) -> AnyReg {
        let Place::Register(register) = self.place(operand) else { unreachable!("it asked for a register") };
        hardware(register)
    }

    pub fn reg(&self, operand: Use) -> Reg {
        let AnyReg::General(register) = self.any(operand) else { unreachable!("it is no float") };
        register
    }

    pub fn freg(&self, operand: Use) -> FReg {
        let AnyReg::Floating(register) = self.any(operand) else { unreachable!("it is a float") };
        register
    }

    pub fn mem(&self, address: Address) -> Mem {
        let Address { symbol, is_in_thread, base, index, displacement } = address.map(|it| self.reg(it));
        Mem {
            anchor: symbol.map(Into::into),
            base: if is_in_thread { Some(M::THREAD) } else { base },
            index,
            displacement,
        }
    }

    /// A field of the record in low memory that a symbol or a register names.
    pub fn field_of(&self, record: Source, offset: i32) -> Mem {
        match record {
            Source::Symbol(symbol) => Mem::absolute(symbol, offset),
            Source::Use(record) => Mem::at(self.reg(record), offset),
            _ => unreachable!("{record:?} is no address"),
        }
    }

    pub fn source(&mut self, source: Source) -> Operand {
        match source {
            Source::Use(operand) => match self.place(operand) {
                Place::Slot(slot) => Self::slot(slot).into(),
                _ => self.reg(operand).into(),
            },
            Source::Immediate(value) => value.into(),
            Source::Symbol(symbol) => symbol.into(),
            Source::Memory(address) => self.mem(address).into(),
            Source::Pool(bits) => self.pooled(bits).into(),
        }
    }

    pub fn float_source(&mut self, source: Source) -> FloatOperand {
        match self.stored(source) {
            Stored::Floating(register) => register.into(),
            Stored::General(Operand::Mem(mem)) => mem.into(),
            Stored::General(operand) => unreachable!("{operand:?} is no float"),
        }
    }

    pub fn stored(&mut self, source: Source) -> Stored {
        match source {
            Source::Use(operand) if let Place::Register(register) = self.place(operand) => {
                hardware(register).into()
            }
            _ => Stored::General(self.source(source)),
        }
    }

    fn pooled(&mut self, bits: u64) -> Mem {
        let label = self.pool.iter().find(|it| it.0 == bits).map(|it| it.1).unwrap_or_else(|| {
            let label = self.masm.label();
            self.pool.push((bits, label));
            label
        });
        Mem::absolute(label, 0)
    }

    /// Loads a whole value.
    pub fn load(&mut self, dst: Use, mem: Mem) {
        self.load_register(self.lowered.program.ty(dst.value), self.any(dst), mem);
    }

    pub(super) fn load_register(&mut self, ty: Type, dst: AnyReg, mem: Mem) {
        match dst {
            AnyReg::General(dst) => self.masm.load(width(ty).into(), dst, mem),
            AnyReg::Floating(dst) => self.masm.float_copy(width(ty), dst, mem),
        }
    }

    pub(super) fn copy(&mut self, Move { from, to, ty }: Move) {
        let size = Size::from(width(ty));
        match (from, to) {
            (Place::Register(from), Place::Register(to)) => match (hardware(from), hardware(to)) {
                (AnyReg::General(from), AnyReg::General(to)) => self.masm.copy(width(ty), to, from),
                (AnyReg::Floating(from), AnyReg::Floating(to)) => self.masm.float_copy(width(ty), to, from),
                _ => unreachable!("a value keeps its register class"),
            },
            (Place::Register(from), Place::Slot(to)) => {
                Stored::from(hardware(from)).store(&mut self.masm, size, Self::slot(to));
            }
            (Place::Slot(from), Place::Register(to)) => {
                self.load_register(ty, hardware(to), Self::slot(from))
            }
            (Place::Slot(from), Place::Slot(to)) => self.masm.store(size, Self::slot(to), Self::slot(from)),
            (Place::Constant(from), Place::Register(to)) => {
                self.make(ty, hardware(to), self.lowered.constants[&from])
            }
            (Place::Constant(from), Place::Slot(to)) => {
                let src = match self.lowered.constants[&from] {
                    Constant::Bits(bits) if size == Size::U32 || bits as i32 as u64 == bits => {
                        (bits as i32).into()
                    }
                    constant => {
                        self.make(ty, M::SCRATCH.into(), constant);
                        Operand::from(M::SCRATCH)
                    }
                };
                self.masm.store(size, Self::slot(to), src);
            }
            (_, Place::Constant(_)) => unreachable!("a constant is never written"),
        }
    }

    fn make(&mut self, ty: Type, dst: AnyReg, constant: Constant) {
        match (dst, constant) {
            (AnyReg::General(dst), Constant::Bits(bits)) if ty == Type::Int => {
                self.masm.copy(W32, dst, bits as i32);
            }
            (AnyReg::General(dst), Constant::Bits(bits)) if !M::pools(bits) => {
                self.masm.constant(dst, bits as i64)
            }
            (AnyReg::General(dst), Constant::Symbol(symbol)) => self.masm.copy(W32, dst, symbol),
            (AnyReg::General(dst), Constant::Thread) => self.masm.copy(W64, dst, M::THREAD),
            (_, Constant::Object(object)) => {
                self.load_register(ty, dst, Mem::absolute(Symbol::Object(object), 0))
            }
            (AnyReg::Floating(dst), Constant::Bits(0)) => self.masm.float_constant(width(ty), dst, 0),
            (_, Constant::Bits(bits)) => {
                let mem = self.pooled(bits);
                self.load_register(ty, dst, mem);
            }
            (AnyReg::Floating(_), _) => unreachable!("{constant:?} is no float"),
        }
    }
}
