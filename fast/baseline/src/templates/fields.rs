//! Instance and static fields.

use abi::link::field;
use abi::object::NULL_GUARD_SIZE;
use abi::{BasicType, Kind};
use masm::BinaryOp::Ushr;
use masm::Width::{W32, W64};
use masm::{Cond, Fence, MacroAssembler, Mem, Operand, Order, Reg, Sequences, Size};

use super::load_link;
use crate::emitter::Emitter;

#[derive(Clone, Copy, Debug)]
pub struct FieldAccess {
    pub is_static: bool,
    pub is_store: bool,
}

impl FieldAccess {
    /// The bit of a link entry that allows this in any method.
    pub const fn permission(self) -> u32 {
        match (self.is_static, self.is_store) {
            (false, false) => field::GET_FIELD,
            (false, true) => field::PUT_FIELD,
            (true, false) => field::GET_STATIC,
            (true, true) => field::PUT_STATIC,
        }
    }
}

impl<M: MacroAssembler> Emitter<M> {
    /// Loads a field's link entry, which must have a bit of `permissions`.
    pub fn link_field(&mut self, entry: Mem, is_static: bool, permissions: Operand) -> Reg {
        self.save_all();
        let link = self.temp();
        self.or_link(link, |masm, unlinked| {
            load_link(masm, Size::U64, link, entry, is_static);
            masm.branch_bits(Cond::Eq, W32, link, permissions, unlinked);
        });
        link
    }

    /// Accesses the field of the entry in `link`.
    pub fn linked_field(&mut self, access: FieldAccess, ty: BasicType, link: Reg) {
        let value = access.is_store.then(|| self.pop_stored(ty));
        let base = if access.is_static {
            let mirror = self.temp();
            self.masm.binary(Ushr, W64, mirror, link, 32);
            self.masm.load(Size::U64, mirror, Mem::at(mirror, 0));
            mirror
        } else {
            let object = self.pop_register(Kind::Reference);
            self.check_null(object);
            object
        };
        let offset = self.temp();
        self.masm.binary(Ushr, W32, offset, link, field::OFFSET_SHIFT as i32);
        let [before, after] = match access.is_store {
            true => [Fence::BeforeVolatileStore, Fence::AfterVolatileStore],
            false => [Fence::BeforeVolatileLoad, Fence::Acquire],
        };
        self.fence_if_volatile(link, before);
        self.transfer(ty, base, Mem::at(base, 0).indexed(offset, 0), value, Order::Plain);
        self.fence_if_volatile(link, after);
    }

    fn fence_if_volatile(&mut self, link: Reg, fence: Fence) {
        if !M::FREE_FENCES.contains(&fence) {
            let done = self.masm.label();
            self.masm.branch_bits(Cond::Eq, W32, link, field::VOLATILE as i32, done);
            self.masm.fence(fence);
            self.masm.bind(done);
        }
    }

    /// Accesses a field at a known offset. A static one is in the object that the root slot `mirror` holds.
    pub fn known_field(
        &mut self,
        is_store: bool,
        ty: BasicType,
        mirror: Option<Mem>,
        offset: i32,
        order: Order,
    ) {
        let value = is_store.then(|| self.pop_stored(ty));
        let base = if let Some(mirror) = mirror {
            let base = self.temp();
            self.masm.load(Size::U64, base, mirror);
            base
        } else {
            let object = self.pop_register(Kind::Reference);
            if offset >= NULL_GUARD_SIZE {
                self.check_null(object)
            } else {
                self.guard_access(object)
            }
            object
        };
        self.transfer(ty, base, Mem::at(base, offset), value, order);
    }

    fn pop_stored(&mut self, ty: BasicType) -> Operand {
        match (ty, self.pop_simple(ty.kind())) {
            (BasicType::Boolean, Operand::Imm(value)) => Operand::Imm(value & 1),
            (BasicType::Boolean, Operand::Reg(value)) => {
                let narrowed = self.temp();
                self.narrow(ty, narrowed, value);
                narrowed.into()
            }
            (_, value) => value,
        }
    }

    /// Stores `value`, or without one loads and pushes.
    fn transfer(&mut self, ty: BasicType, base: Reg, mem: Mem, value: Option<Operand>, order: Order) {
        if let Some(value) = value {
            return self.masm.store_value(ty, mem, value, order);
        }
        let dst = self.register_for(ty.kind(), base);
        self.masm.load_value(ty, dst, mem, order);
        self.stack.push_register(ty.kind(), dst);
    }
}
