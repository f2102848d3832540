//! From a [`Mem`] to POWER's two addressing modes. Only `ADDRESS` and `SPARE` are lost on the way.

use abi::RelocationKind;

use super::{ADDRESS, Assembler, SPARE, ZERO};
use crate::{MacroAssembler, Mem, Reg};

enum Mode {
    /// If the address has an anchor, the next instruction must be the one that takes this offset.
    Offset(i16, Reg),
    Indexed(Reg, Reg),
}

/// What an instruction's offset field can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Offsets {
    Any,
    /// Multiples of 4, with zeros in the two low bits.
    Aligned,
    /// Multiples of 4, with part of the opcode in the two low bits, which a relocation would overwrite.
    Unrelocatable,
}

type WithOffset<R> = fn(&mut Assembler, R, i16, Reg);
type WithIndex<R> = fn(&mut Assembler, R, Reg, Reg);

impl Assembler {
    fn mode(&mut self, mem: Mem, offsets: Offsets) -> Mode {
        let index = mem.index.map(|(index, shift)| {
            if shift == 0 {
                return index;
            }
            self.sldi(ADDRESS, index, shift);
            ADDRESS
        });
        let base = match (mem.base, index) {
            (Some(base), Some(index)) if mem.anchor.is_none() && mem.displacement == 0 => {
                return Mode::Indexed(base, index);
            }
            (Some(base), Some(index)) => {
                self.add(ADDRESS, base, index);
                ADDRESS
            }
            (base, index) => base.or(index).unwrap_or(ZERO),
        };
        let suits = offsets == Offsets::Any || mem.displacement % 4 == 0;
        if let Some(anchor) = mem.anchor {
            self.buffer.relocate(RelocationKind::PowerHighLow, anchor, mem.displacement);
            self.addis(ADDRESS, base, 0);
            if !suits || offsets == Offsets::Unrelocatable {
                self.addi(ADDRESS, ADDRESS, 0);
            }
            return Mode::Offset(0, ADDRESS);
        }
        let low = mem.displacement as i16;
        match mem.displacement.checked_sub(low.into()).filter(|_| suits) {
            Some(0) => Mode::Offset(low, base),
            Some(high) => {
                self.addis(ADDRESS, base, (high >> 16) as i16);
                Mode::Offset(low, ADDRESS)
            }
            None => {
                self.constant(SPARE, mem.displacement.into());
                Mode::Indexed(base, SPARE)
            }
        }
    }

    /// Ends with one of the two forms of an instruction.
    pub(super) fn access<R>(&mut self, forms: (WithOffset<R>, WithIndex<R>, Offsets), register: R, mem: Mem) {
        match self.mode(mem, forms.2) {
            Mode::Offset(offset, base) => forms.0(self, register, offset, base),
            Mode::Indexed(base, index) => forms.1(self, register, base, index),
        }
    }

    pub(super) fn compute_address(&mut self, dst: Reg, mem: Mem) {
        match self.mode(mem, Offsets::Any) {
            Mode::Offset(0, base) if base == dst && base != ZERO && mem.anchor.is_none() => {}
            Mode::Offset(offset, base) => self.addi(dst, base, offset),
            Mode::Indexed(ZERO, index) => self.mr(dst, index),
            Mode::Indexed(base, index) => self.add(dst, base, index),
        }
    }

    /// The two registers for an instruction that has only an indexed form. `SPARE` is neither.
    pub fn index_pair(&mut self, mem: Mem) -> (Reg, Reg) {
        match mem {
            Mem { anchor: None, base: Some(base), index: None, displacement: 0 } => (ZERO, base),
            Mem { anchor: None, base: Some(base), index: Some((index, 0)), displacement: 0 } => (base, index),
            _ => {
                self.compute_address(ADDRESS, mem);
                (ZERO, ADDRESS)
            }
        }
    }
}
