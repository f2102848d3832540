//! From a [`Mem`] to POWER's addressing modes. Only `ADDRESS` and `SPARE` are lost on the way.

use abi::RelocationKind;

use super::{ADDRESS, Assembler, SPARE, ZERO};
use crate::{AnyReg, FReg, MacroAssembler, Mem, Reg, Size, Width};

enum Mode {
    /// If the address has an anchor, the next instruction must be the one that takes this offset.
    Offset(i16, Reg),
    Indexed(Reg, Reg),
    /// The next instruction must be a prefixed one with this base and an offset of 0, which is relocated.
    Prefixed(Reg),
}

/// What an instruction's offset field can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Offsets {
    Any,
    /// Multiples of 4, with zeros in the two low bits.
    Aligned,
    /// Multiples of 4, with part of the opcode in the two low bits, which a relocation would overwrite.
    Unrelocatable,
}

type WithOffset<R> = fn(&mut Assembler, R, i16, Reg);

/// The instructions for one load or store.
#[derive(Clone, Copy)]
pub(super) struct Forms<R> {
    with_offset: WithOffset<R>,
    offsets: Offsets,
    indexed: fn(&mut Assembler, R, Reg, Reg),
    prefixed: fn(&mut Assembler, R, i64, Reg),
    with_update: Option<WithOffset<R>>,
}

macro_rules! forms {
    ($with_offset:ident $indexed:ident $prefixed:ident $($with_update:ident)?, $offsets:ident) => {
        Forms {
            with_offset: Assembler::$with_offset,
            offsets: Offsets::$offsets,
            indexed: Assembler::$indexed,
            prefixed: Assembler::$prefixed,
            with_update: None$(.or(Some(Assembler::$with_update as WithOffset<_>)))?,
        }
    };
}

impl Forms<Reg> {
    /// No load extends a byte's sign.
    #[inline]
    pub(super) fn load(size: Size) -> Self {
        match size {
            Size::I8 | Size::U8 => forms!(lbz lbzx plbz lbzu, Any),
            Size::I16 => forms!(lha lhax plha lhau, Any),
            Size::U16 => forms!(lhz lhzx plhz lhzu, Any),
            Size::I32 => forms!(lwa lwax plwa, Unrelocatable),
            Size::U32 => forms!(lwz lwzx plwz lwzu, Any),
            Size::U64 => forms!(ld ldx pld ldu, Aligned),
        }
    }

    #[inline]
    pub(super) fn store(size: Size) -> Self {
        match size {
            Size::I8 | Size::U8 => forms!(stb stbx pstb stbu, Any),
            Size::I16 | Size::U16 => forms!(sth sthx psth sthu, Any),
            Size::I32 | Size::U32 => forms!(stw stwx pstw stwu, Any),
            Size::U64 => forms!(std stdx pstd stdu, Aligned),
        }
    }
}

impl Forms<FReg> {
    #[inline]
    pub(super) fn float_load(width: Width) -> Self {
        match width {
            Width::W32 => forms!(lfs lfsx plfs lfsu, Any),
            Width::W64 => forms!(lfd lfdx plfd lfdu, Any),
        }
    }

    #[inline]
    pub(super) fn float_store(width: Width) -> Self {
        match width {
            Width::W32 => forms!(stfs stfsx pstfs stfsu, Any),
            Width::W64 => forms!(stfd stfdx pstfd stfdu, Any),
        }
    }
}

const fn float_width(size: Size) -> Width {
    if matches!(size, Size::U64) { Width::W64 } else { Width::W32 }
}

impl Assembler {
    /// A prefixed instruction must not cross a multiple of 64, and code is installed 32-aligned.
    pub(super) fn place_prefix(&mut self) {
        self.buffer.keep_together(8, 32);
    }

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
            if self.generation >= 10 {
                self.place_prefix();
                self.buffer.relocate(RelocationKind::PowerPrefixed, anchor, mem.displacement);
                return Mode::Prefixed(base);
            }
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

    /// Ends with one of the forms. That is prefixed only for an address in low memory.
    pub(super) fn access<R>(&mut self, forms: Forms<R>, register: R, mem: Mem) {
        match self.mode(mem, forms.offsets) {
            Mode::Offset(offset, base) => (forms.with_offset)(self, register, offset, base),
            Mode::Indexed(base, index) => (forms.indexed)(self, register, base, index),
            Mode::Prefixed(base) => (forms.prefixed)(self, register, 0, base),
        }
    }

    /// Loads from `base + step`, and leaves that address in `stepped`, which is not `dst`.
    pub fn load_and_step(&mut self, size: Size, dst: AnyReg, stepped: Reg, base: Reg, step: i16) {
        let [at_once, afterwards] =
            [(base, step), (stepped, 0)].map(|(base, step)| Mem::at(base, step.into()));
        let is_done = stepped == base
            && match dst {
                AnyReg::General(dst) => self.update(Forms::load(size), dst, base, step),
                AnyReg::Floating(dst) => self.update(Forms::float_load(float_width(size)), dst, base, step),
            };
        if !is_done {
            self.compute_address(stepped, at_once);
        }
        match dst {
            AnyReg::General(dst) if !is_done => self.load(size, dst, afterwards),
            AnyReg::Floating(dst) if !is_done => self.float_copy(float_width(size), dst, afterwards),
            AnyReg::General(dst) if size == Size::I8 => self.extsb(dst, dst),
            _ => {}
        }
    }

    /// Stores at `base + step`, and leaves that address in `stepped`.
    pub fn store_and_step(&mut self, size: Size, src: AnyReg, stepped: Reg, base: Reg, step: i16) {
        match src {
            AnyReg::General(src) => self.store_then_step(Forms::store(size), src, stepped, base, step),
            AnyReg::Floating(src) => {
                self.store_then_step(Forms::float_store(float_width(size)), src, stepped, base, step);
            }
        }
    }

    fn store_then_step<R: Copy>(&mut self, forms: Forms<R>, src: R, stepped: Reg, base: Reg, step: i16) {
        if stepped != base || !self.update(forms, src, base, step) {
            self.access(forms, src, Mem::at(base, step.into()));
            self.addi(stepped, base, step);
        }
    }

    /// Emits the update form, if there is one for this step.
    fn update<R>(&mut self, forms: Forms<R>, register: R, base: Reg, step: i16) -> bool {
        let form = forms.with_update.filter(|_| forms.offsets == Offsets::Any || step % 4 == 0);
        form.map(|form| form(self, register, step, base)).is_some()
    }

    pub(super) fn compute_address(&mut self, dst: Reg, mem: Mem) {
        if let Mem { anchor: None, base: Some(base), index: None, displacement } = mem
            && self.generation >= 10
            && i16::try_from(displacement).is_err()
        {
            self.place_prefix();
            return self.pla(dst, displacement.into(), base);
        }
        match self.mode(mem, Offsets::Any) {
            Mode::Offset(0, base) if base == dst && base != ZERO && mem.anchor.is_none() => {}
            Mode::Offset(offset, base) => self.addi(dst, base, offset),
            Mode::Prefixed(base) => self.pla(dst, 0, base),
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
