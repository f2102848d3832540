//! The interpreter's branches and switches.

use abi::Kind;
use classfile::bytecode::{Comparands, Condition};
use masm::BinaryOp::{Add, And, Sub, Ushr};
use masm::Width::{W32, W64};
use masm::{Cond, MacroAssembler, Mem, Reg, Size};

use super::Interpreter;
use crate::emitter::Registers;

impl<M: MacroAssembler> Interpreter<M> {
    pub(super) fn take_back_edge(&mut self) {
        self.start_handler();
        self.emitter.masm.bind(self.back_edge);
        let method = self.load_method();
        self.record_depth(method);
        self.emitter.count_back_edge(Mem::at(method, 0));
        self.dispatch(0);
    }

    /// Branches by the offset at `mem`.
    pub(super) fn go_to(&mut self, size: Size, mem: Mem) {
        let offset = self.emitter.temp();
        self.masm().load_big_endian(size, offset, mem);
        self.commit();
        self.masm().binary(Add, W64, M::PC, M::PC, offset);
        self.emitter.masm.branch(Cond::Le, W64, offset, 0, self.back_edge);
        self.dispatch(0);
    }

    pub(super) fn branch(&mut self, comparands: Comparands, condition: Condition) {
        let taken = self.masm().label();
        self.emitter.pop_test(comparands, condition).branch(self.masm(), taken);
        let after = self.emitter.stack.clone();
        self.dispatch(3);
        self.emitter.stack = after;
        self.masm().bind(taken);
        self.go_to(Size::I16, Mem::at(M::PC, 1));
    }

    /// Pops the key, and finds the words that follow the padding. The first is the default's offset.
    fn switch_operands(&mut self) -> (Reg, Reg) {
        let (key, words) = (self.emitter.pop_register(Kind::Int), self.emitter.temp());
        let masm = self.masm();
        masm.binary(Sub, W64, words, M::PC, M::CODE);
        masm.binary(And, W64, words, words, -4);
        masm.load_address(words, Mem::at(M::CODE, 4).indexed(words, 0));
        (key, words)
    }

    pub(super) fn table_switch(&mut self) {
        let (key, words) = self.switch_operands();
        let (low, high, masm) = (self.emitter.temp(), self.emitter.temp(), self.masm());
        let chosen = masm.label();
        masm.load_big_endian(Size::I32, low, Mem::at(words, 4));
        masm.load_big_endian(Size::I32, high, Mem::at(words, 8));
        masm.extend(Size::I32, key, key);
        masm.binary(Sub, W64, key, key, low);
        masm.binary(Sub, W64, high, high, low);
        masm.branch(Cond::Above, W64, key, high, chosen);
        masm.load_address(words, Mem::at(words, 12).indexed(key, 2));
        masm.bind(chosen);
        self.go_to(Size::I32, Mem::at(words, 0));
    }

    /// A binary search of the `count` pairs from `first` on.
    pub(super) fn lookup_switch(&mut self) {
        let (key, words) = self.switch_operands();
        let [first, count, half, middle, probed] = std::array::from_fn(|_| self.emitter.temp());
        let masm = self.masm();
        let [lower, found, chosen] = std::array::from_fn(|_| masm.label());
        masm.load_big_endian(Size::I32, count, Mem::at(words, 4));
        masm.binary(Add, W64, first, words, 8);
        let search = masm.here();
        masm.branch(Cond::Eq, W64, count, 0, chosen);
        masm.binary(Ushr, W64, half, count, 1);
        masm.load_address(middle, Mem::at(first, 0).indexed(half, 3));
        masm.load_big_endian(Size::I32, probed, Mem::at(middle, 0));
        masm.branch(Cond::Eq, W32, key, probed, found);
        masm.branch(Cond::Lt, W32, key, probed, lower);
        masm.binary(Add, W64, first, middle, 8);
        masm.binary(Sub, W64, count, count, half);
        masm.binary(Sub, W64, half, count, 1);
        masm.bind(lower);
        masm.copy(W64, count, half);
        masm.jump(search);
        masm.bind(found);
        masm.binary(Add, W64, words, middle, 4);
        masm.bind(chosen);
        self.go_to(Size::I32, Mem::at(words, 0));
    }
}
