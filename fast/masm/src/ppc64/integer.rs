//! Short sequences for integers, conditions and reservations, which the back end uses too.

use super::{ADDRESS, Assembler, Cc, Cr, SPARE, VALUE, ZERO};
use crate::Width::{W32, W64};
use crate::{BinaryOp, Cond, FReg, Label, MacroAssembler, Mem, Operand, Order, Reg, Width};

const CR: Cr = Cr::RECORD;

/// The first and last bit, counted from the top, of a run of ones that may wrap around.
pub fn run_of_ones(mask: u32) -> Option<(u8, u8)> {
    let (starts, ends) = (mask & !mask.rotate_right(1), mask & !mask.rotate_left(1));
    starts.is_power_of_two().then(|| (starts.leading_zeros() as u8, ends.leading_zeros() as u8))
}

impl Assembler {
    /// The operand's own register, or else `temporary` with its value.
    pub fn in_register(&mut self, width: Width, operand: Operand, temporary: Reg) -> Reg {
        if let Operand::Reg(register) = operand {
            return register;
        }
        self.copy(width, temporary, operand);
        temporary
    }

    pub(super) fn materialize(&mut self, dst: Reg, value: i64) {
        let or_low = |masm: &mut Self| {
            if value as u16 != 0 {
                masm.ori(dst, dst, value as u16);
            }
        };
        let zeros = value.trailing_zeros();
        if let Ok(value) = i16::try_from(value) {
            self.li(dst, value);
        } else if self.generation >= 10 && (-1 << 33..1 << 33).contains(&value) {
            self.place_prefix();
            self.pla(dst, value, ZERO);
        } else if i32::try_from(value).is_ok() {
            self.addis(dst, ZERO, (value >> 16) as i16);
            or_low(self);
        } else if value.leading_zeros() + value.count_ones() + zeros == 64 {
            self.li(dst, -1);
            self.rldic(dst, dst, zeros as u8, value.leading_zeros() as u8);
        } else if i32::try_from(value >> zeros).is_ok() {
            self.materialize(dst, value >> zeros);
            self.sldi(dst, dst, zeros as u8);
        } else {
            self.materialize(dst, value >> 32);
            if value >> 32 != 0 {
                self.sldi(dst, dst, 32);
            }
            if (value >> 16) as u16 != 0 {
                self.oris(dst, dst, (value >> 16) as u16);
            }
            or_low(self);
        }
    }

    /// Emits nothing and answers `false` if the constant would be better in a register.
    pub(super) fn binary_constant(
        &mut self,
        op: BinaryOp,
        width: Width,
        dst: Reg,
        lhs: Reg,
        value: i32,
    ) -> bool {
        use BinaryOp::*;
        let count = (value & (width.bits() - 1)) as u8;
        let (low, high) = (value as u16, (value >> 16) as u16);
        let is_word = width == W32 || value >= 0;
        match (op, width) {
            (Add, _) => self.compute_address(dst, Mem::at(lhs, value)),
            (Sub, _) if value != i32::MIN => self.compute_address(dst, Mem::at(lhs, -value)),
            (Mul, _) if i16::try_from(value).is_ok() => self.mulli(dst, lhs, value as i16),
            (Shl, W32) => self.rlwinm(dst, lhs, count, 0, 31 - count),
            (Ushr, W32) => self.rlwinm(dst, lhs, (32 - count) % 32, count, 31),
            (Shr, W32) => self.srawi(dst, lhs, count),
            (Shl, W64) => self.sldi(dst, lhs, count),
            (Ushr, W64) => self.srdi(dst, lhs, count),
            (Shr, W64) => self.sradi(dst, lhs, count),
            (And, _) if value < 0 && value.wrapping_neg().count_ones() == 1 => {
                self.rldicr(dst, lhs, 0, 63 - value.trailing_zeros() as u8);
            }
            // A run that wraps around would set bits of the upper half.
            (And, _)
                if is_word
                    && let Some((first, last)) = run_of_ones(value as u32)
                    && first <= last =>
            {
                self.rlwinm(dst, lhs, 0, first, last);
            }
            (And, _) if high == 0 => self.andi_dot(dst, lhs, low),
            (And, _) if is_word && low == 0 => self.andis_dot(dst, lhs, high),
            (Xor, _) if value == -1 => self.nor(dst, lhs, lhs),
            (Or | Xor, _) if is_word => {
                let [with_low, with_high] =
                    if op == Or { [Self::ori, Self::oris] } else { [Self::xori, Self::xoris] };
                if high != 0 {
                    with_high(self, dst, lhs, high);
                }
                if high == 0 || low != 0 {
                    with_low(self, dst, if high == 0 { lhs } else { dst }, low);
                }
            }
            _ => return false,
        }
        true
    }

    pub(super) fn binary_registers(&mut self, op: BinaryOp, width: Width, dst: Reg, lhs: Reg, mut rhs: Reg) {
        use BinaryOp::*;
        if matches!(op, Shl | Shr | Ushr) {
            // The instructions take one more bit of the count than Java does.
            self.binary_constant(And, W32, SPARE, rhs, width.bits() - 1);
            rhs = SPARE;
        }
        match (op, width) {
            (Add, _) => self.add(dst, lhs, rhs),
            (Sub, _) => self.subf(dst, rhs, lhs),
            (Mul, W32) => self.mullw(dst, lhs, rhs),
            (Mul, W64) => self.mulld(dst, lhs, rhs),
            (Div, _) => self.divide(width, dst, lhs, rhs),
            (Rem, _) => self.remainder(width, dst, lhs, rhs),
            (And, _) => self.and(dst, lhs, rhs),
            (Or, _) => self.or(dst, lhs, rhs),
            (Xor, _) => self.xor(dst, lhs, rhs),
            (Shl, W32) => self.slw(dst, lhs, rhs),
            (Shr, W32) => self.sraw(dst, lhs, rhs),
            (Ushr, W32) => self.srw(dst, lhs, rhs),
            (Shl, W64) => self.sld(dst, lhs, rhs),
            (Shr, W64) => self.srad(dst, lhs, rhs),
            (Ushr, W64) => self.srd(dst, lhs, rhs),
        }
    }

    /// The quotient of the least value and -1 is undefined, so that divisor negates instead.
    fn divide(&mut self, width: Width, dst: Reg, lhs: Reg, rhs: Reg) {
        let is_negation = self.compare(Cond::Eq, width, rhs.into(), Operand::Imm(-1));
        if width == W32 {
            self.divw(VALUE, lhs, rhs)
        } else {
            self.divd(VALUE, lhs, rhs)
        }
        self.neg(ADDRESS, lhs);
        self.select(is_negation, dst, ADDRESS, VALUE);
    }

    /// The remainder of the least value and -1 is undefined too, so that divisor gives 0 at once.
    fn remainder(&mut self, width: Width, dst: Reg, lhs: Reg, rhs: Reg) {
        let is_zero = self.compare(Cond::Eq, width, rhs.into(), Operand::Imm(-1));
        let [modulo, divide, multiply] = match width {
            W32 => [Self::modsw, Self::divw, Self::mullw],
            W64 => [Self::modsd, Self::divd, Self::mulld],
        };
        if self.generation >= 9 {
            modulo(self, VALUE, lhs, rhs);
        } else {
            divide(self, VALUE, lhs, rhs);
            multiply(self, VALUE, VALUE, rhs);
            self.subf(VALUE, VALUE, lhs);
        }
        self.select(is_zero, dst, ZERO, VALUE);
    }

    /// Compares, and answers the test for `cond`. With two registers, or a small constant, it loses none.
    pub fn compare(&mut self, cond: Cond, width: Width, lhs: Operand, rhs: Operand) -> Cc {
        self.compare_into(CR, cond, width, lhs, rhs)
    }

    /// For an equality, the comparison may be signed or not.
    pub fn compare_into(&mut self, field: Cr, cond: Cond, width: Width, lhs: Operand, rhs: Operand) -> Cc {
        let lhs = self.in_register(width, lhs, VALUE);
        let is_unsigned = matches!(cond, Cond::Below | Cond::AboveEq | Cond::Above | Cond::BelowEq);
        let constant = if let Operand::Imm(value) = rhs { Some(value) } else { None };
        let is_equality = matches!(cond, Cond::Eq | Cond::Ne);
        if !is_unsigned && let Some(Ok(value)) = constant.map(i16::try_from) {
            if width == W32 { self.cmpwi(field, lhs, value) } else { self.cmpdi(field, lhs, value) }
        } else if (is_unsigned || is_equality)
            && let Some(Ok(value)) = constant.map(u16::try_from)
        {
            if width == W32 { self.cmplwi(field, lhs, value) } else { self.cmpldi(field, lhs, value) }
        } else {
            let rhs = self.in_register(width, rhs, SPARE);
            match (is_unsigned, width) {
                (false, W32) => self.cmpw(field, lhs, rhs),
                (false, W64) => self.cmpd(field, lhs, rhs),
                (true, W32) => self.cmplw(field, lhs, rhs),
                (true, W64) => self.cmpld(field, lhs, rhs),
            }
        }
        field.holds(cond)
    }

    /// Compares ints and traps if `cond` holds, in one instruction. Answers where that is.
    pub fn trap_if(&mut self, cond: Cond, lhs: Operand, rhs: Operand) -> Label {
        let [less, greater, equal, below, above] = [16, 8, 4, 2, 1];
        let conditions = match cond {
            Cond::Eq => equal,
            Cond::Ne => less | greater,
            Cond::Lt => less,
            Cond::Ge => greater | equal,
            Cond::Gt => greater,
            Cond::Le => less | equal,
            Cond::Below => below,
            Cond::AboveEq => above | equal,
            Cond::Above => above,
            Cond::BelowEq => below | equal,
        };
        let (lhs, trap) = (self.in_register(W32, lhs, VALUE), self.label());
        if let Operand::Imm(value @ -0x8000..0x8000) = rhs {
            self.bind(trap);
            self.twi(conditions, lhs, value as i16);
        } else {
            let rhs = self.in_register(W32, rhs, SPARE);
            self.bind(trap);
            self.tw(conditions, lhs, rhs);
        }
        trap
    }

    /// Answers the test for `value & mask` being zero (`Eq`) or not (`Ne`).
    pub fn test_bits(&mut self, cond: Cond, width: Width, value: Operand, mask: Operand) -> Cc {
        let value = self.in_register(width, value, VALUE);
        match mask {
            Operand::Imm(mask @ 0..=0xffff) => self.andi_dot(SPARE, value, mask as u16),
            Operand::Imm(mask)
                if (width == W32 || mask > 0)
                    && let Some((_, last)) = run_of_ones(mask as u32) =>
            {
                // With the run rotated to the bottom, the mask does not wrap around.
                let (shift, length) = ((last + 1) % 32, mask.count_ones() as u8);
                self.rlwinm_dot(SPARE, value, shift, 32 - length, 31);
            }
            _ => {
                let mask = self.in_register(width, mask, SPARE);
                self.and_dot(SPARE, value, mask);
                if width == W32 {
                    self.cmpwi(CR, SPARE, 0);
                }
            }
        }
        CR.holds(cond)
    }

    /// Answers a test for `cond` that holds for a NaN exactly when `if_unordered`.
    pub fn compare_float(&mut self, cond: Cond, if_unordered: bool, lhs: FReg, rhs: FReg) -> Cc {
        self.fcmpu(CR, lhs, rhs);
        let cc = CR.holds(cond);
        if cc.is_set == if_unordered {
            self.cror(cc.bit, cc.bit, CR.unordered());
        }
        cc
    }

    /// `ZERO` as the value for the set bit stands for 0.
    pub fn select(&mut self, cc: Cc, dst: Reg, if_true: Reg, if_false: Reg) {
        let (set, clear) = if cc.is_set { (if_true, if_false) } else { (if_false, if_true) };
        self.isel(dst, set, clear, cc.bit);
    }

    /// 1 if the test holds, else 0.
    pub fn set_if(&mut self, cc: Cc, dst: Reg) {
        if self.generation >= 10 {
            return if cc.is_set { self.setbc(dst, cc.bit) } else { self.setbcr(dst, cc.bit) };
        }
        self.li(VALUE, 1);
        if cc.is_set {
            self.li(SPARE, 0);
            self.isel(dst, VALUE, SPARE, cc.bit);
        } else {
            self.isel(dst, ZERO, VALUE, cc.bit);
        }
    }

    /// -1, 0 or 1 by the last comparison; `otherwise` if it was unordered.
    pub(super) fn three_way(&mut self, dst: Reg, otherwise: i16) {
        self.li(SPARE, otherwise);
        self.li(VALUE, -otherwise);
        self.isel(SPARE, VALUE, SPARE, if otherwise < 0 { CR.greater() } else { CR.less() });
        self.isel(dst, ZERO, SPARE, CR.equal());
    }

    /// Loads `mem` into `old` with a reservation, and stores the register that `update` answers, until that
    /// succeeds. Afterwards the record field says "equal". The fences of `order` surround it (A25).
    ///
    /// `update` touches no memory and keeps `ADDRESS`. It may branch to the label that it is given, which
    /// skips the store but not the last fence (A26). `old` is no part of the address.
    pub fn update_atomically(
        &mut self,
        width: Width,
        mem: Mem,
        old: Reg,
        order: Order,
        update: impl FnOnce(&mut Self, Label) -> Reg,
    ) {
        let (base, index) = self.index_pair(mem);
        match order {
            Order::Volatile => self.sync(),
            Order::Release => self.lwsync(),
            Order::Plain | Order::Acquire => {}
        }
        let (retry, done) = (self.here(), self.label());
        if width == W32 {
            self.lwarx(old, base, index)
        } else {
            self.ldarx(old, base, index)
        }
        let new = update(self, done);
        if width == W32 {
            self.stwcx_dot(new, base, index)
        } else {
            self.stdcx_dot(new, base, index)
        }
        self.bc(CR.holds(Cond::Ne), retry);
        self.bind(done);
        if matches!(order, Order::Acquire | Order::Volatile) {
            self.isync();
        }
    }

    /// Leaves the witness, zero-extended, in a register that is no operand, and answers the test for success.
    pub fn compare_and_exchange(
        &mut self,
        width: Width,
        mem: Mem,
        expected: Operand,
        new: Reg,
        witness: Reg,
        order: Order,
    ) -> Cc {
        let expected = match expected {
            Operand::Imm(-0x8000..0x8000) => expected,
            _ => self.in_register(width, expected, VALUE).into(),
        };
        self.update_atomically(width, mem, witness, order, |masm, failed| {
            let differs = masm.compare(Cond::Ne, width, witness.into(), expected);
            masm.bc(differs, failed);
            new
        });
        CR.holds(Cond::Eq)
    }
}
