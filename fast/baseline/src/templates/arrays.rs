//! Array elements and lengths.

use abi::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, CLASS, size_shift};
use abi::runtime::RuntimeCall;
use abi::{BasicType, Kind, Symbol, class};
use masm::Width::{W32, W64};
use masm::{AnyReg, Cond, MacroAssembler, Mem, Operand, Order, Reg, Sequences, Size, Supertype};

use crate::emitter::Emitter;

impl<M: MacroAssembler> Emitter<M> {
    /// Pops and checks an index and an array. Gives the array and the element's address.
    fn pop_element(&mut self, element: BasicType) -> (Reg, Mem) {
        let (index, array) = (self.pop_simple(Kind::Int), self.pop_register(Kind::Reference));
        let (length, first, shift) =
            (Mem::at(array, ARRAY_LENGTH), Mem::at(array, ARRAY_ELEMENTS), size_shift(element));
        self.guard_access(array);
        let outside = self.throwing(RuntimeCall::ThrowArrayIndex, &[(W32, index), (W32, length.into())]);
        self.masm.branch(Cond::BelowEq, W32, length, index, outside);
        if let Operand::Imm(index @ 0..0x100_0000) = index {
            return (array, first.plus(index << shift));
        }
        let extended = self.temp();
        match index {
            Operand::Reg(index) => self.masm.extend(Size::U32, extended, index),
            _ => self.masm.copy(W64, extended, index),
        }
        (array, first.indexed(extended, shift))
    }

    /// A register for a value that is loaded through the popped `base`.
    pub(super) fn register_for(&mut self, kind: Kind, base: Reg) -> AnyReg {
        if kind.is_floating() && !self.is_interpreter() {
            self.float_temp().into()
        } else {
            self.reuse(base).into()
        }
    }

    pub(super) fn load_element(&mut self, element: BasicType) {
        let (array, mem) = self.pop_element(element);
        let dst = self.register_for(element.kind(), array);
        self.masm.load_value(element, dst, mem, Order::Plain);
        self.stack.push_register(element.kind(), dst);
    }

    /// `boolean_array` holds the class word of `boolean[]`, for code that cannot name it.
    pub fn store_element(&mut self, element: BasicType, boolean_array: Option<Mem>, site: Option<Mem>) {
        let value = self.pop_simple(element.kind());
        let (array, mem) = self.pop_element(element);
        match (element, value) {
            (BasicType::Reference, Operand::Reg(value)) => self.check_array_store(array, value, site),
            (BasicType::Reference, _) => site.into_iter().for_each(|site| self.masm.profile_null(site)),
            (BasicType::Byte, Operand::Imm(0 | 1)) => {}
            (BasicType::Byte, _) => {
                let (byte, store) = (self.temp(), self.masm.label());
                let booleans =
                    boolean_array.map_or(Symbol::PrimitiveArray(BasicType::Boolean).into(), Operand::Mem);
                self.masm.copy(W32, byte, value);
                self.masm.load(Size::U32, M::SCRATCH, Mem::at(array, CLASS));
                self.masm.branch(Cond::Ne, W32, M::SCRATCH, booleans, store);
                self.narrow(BasicType::Boolean, byte, byte);
                self.masm.bind(store);
                return self.masm.store(Size::U8, mem, byte);
            }
            _ => {}
        }
        self.masm.store_value(element, mem, value, Order::Plain);
    }

    fn check_array_store(&mut self, array: Reg, value: Reg, site: Option<Mem>) {
        let (component, fits) = (self.temp(), self.masm.label());
        let misfit = self.throwing(RuntimeCall::ThrowArrayStore, &[(W64, value.into())]);
        self.branch_if_null(value, site, fits);
        let class = self.profiled_class(value, site);
        self.masm.load_class(component, array);
        self.masm.load(Size::U32, component, Mem::at(component, class::COMPONENT));
        self.masm.check_subtype(class, Supertype::In(component), misfit);
        self.masm.bind(fits);
    }

    pub(super) fn array_length(&mut self) {
        let array = self.pop_register(Kind::Reference);
        let dst = self.reuse(array);
        self.guard_access(array);
        self.masm.load(Size::U32, dst, Mem::at(array, ARRAY_LENGTH));
        self.stack.push_register(Kind::Int, dst);
    }
}
