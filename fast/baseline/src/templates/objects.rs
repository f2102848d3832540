//! Allocation, type checks and monitors.

use abi::runtime::RuntimeCall;
use abi::{Kind, Symbol, class};
use masm::Width::{W32, W64};
use masm::{Cond, Fence, Label, MacroAssembler, Mem, Operand, Reg, Sequences, Size, Supertype};

use super::load_link;
use crate::emitter::Emitter;
use crate::stubs::Routine;

/// The class that a type check names.
#[derive(Clone, Copy, Debug)]
pub enum ClassOperand {
    Known(Supertype),
    /// By its link entry.
    Linked(Mem),
}

const fn class_word(entry: Mem) -> Mem {
    entry.plus(4)
}

fn operand(class: Supertype) -> Operand {
    match class {
        Supertype::Known { class, .. } | Supertype::Exact(class) => class.into(),
        Supertype::In(register) => register.into(),
    }
}

impl<M: MacroAssembler> Emitter<M> {
    /// Loads the class word of a link entry.
    pub fn link_class(&mut self, entry: Mem) -> Reg {
        self.save_all();
        let class = self.temp();
        self.or_link(class, |masm, unlinked| {
            load_link(masm, Size::U32, class, class_word(entry), false);
            masm.branch(Cond::Eq, W32, class, 0, unlinked);
        });
        class
    }

    /// Loads the class word of the array of a link entry's class.
    pub fn link_array_class(&mut self, entry: Mem) -> Reg {
        self.save_all();
        let class = self.temp();
        self.or_link(class, |masm, unlinked| {
            for word in [class_word(entry), Mem::at(class, class::ARRAY_CLASS)] {
                load_link(masm, Size::U32, class, word, false);
                masm.branch(Cond::Eq, W32, class, 0, unlinked);
            }
        });
        class
    }

    fn push_allocated(&mut self, popped: usize, object: Reg) {
        self.masm.fence(Fence::AfterAllocation);
        self.stack.discard(popped);
        self.stack.push_register(Kind::Reference, object);
    }

    /// `size` is known only of a class that needs no help from the runtime.
    pub fn new_instance(&mut self, class: Operand, size: Option<u32>) {
        self.save_all();
        let object = self.temp();
        self.or_call(
            Symbol::Runtime(RuntimeCall::NewInstance),
            &[(W32, class)],
            Some(object),
            |masm, slow| {
                let size = size.map_or_else(
                    || {
                        masm.copy(W32, M::SCRATCH, class);
                        masm.load(Size::U32, M::SCRATCH, Mem::at(M::SCRATCH, class::ALLOCATION_SIZE));
                        M::SCRATCH.into()
                    },
                    |size| Operand::Imm(size as i32),
                );
                masm.allocate(object, class, size, slow);
            },
        );
        self.push_allocated(0, object);
    }

    pub fn new_array(&mut self, class: Operand, element_shift: u32) {
        let length = self.in_register(Kind::Int, self.stack.source::<M>(self.stack.depth() - 1));
        self.save_all();
        let (array, arguments) = (self.temp(), [(W32, class), (W32, length.into())]);
        self.or_call(Symbol::Runtime(RuntimeCall::NewArray), &arguments, Some(array), |masm, slow| {
            masm.allocate_array(array, class, length, element_shift, slow);
        });
        self.push_allocated(1, array);
    }

    /// Gives the array, and leaves the lengths for the caller to pop. `lengths` is the slot of the first.
    pub fn new_multi_array(&mut self, entry: Mem, dimensions: Operand, lengths: Mem) -> Reg {
        let (class, first) = (self.link_class(entry), self.temp());
        self.masm.load_address(first, lengths);
        let arguments = [(W32, class.into()), (W32, dimensions), (W64, first.into())];
        self.call(Symbol::Runtime(RuntimeCall::NewMultiArray), &arguments, Some(first));
        first
    }

    /// Begins a type check of the top value, whose class is linked only if that is not null.
    fn checked_object(&mut self, class: ClassOperand, site: Option<Mem>, null: Label) -> (Reg, Supertype) {
        let object = self.in_register(Kind::Reference, self.stack.source::<M>(self.stack.depth() - 1));
        let entry = match class {
            ClassOperand::Known(class) => {
                self.branch_if_null(object, site, null);
                return (object, class);
            }
            ClassOperand::Linked(entry) => entry,
        };
        self.save_all();
        self.branch_if_null(object, site, null);
        let class = self.link_class(entry);
        self.masm.load(Size::U64, object, self.stack.below_top(0));
        (object, Supertype::In(class))
    }

    pub fn check_cast(&mut self, class: ClassOperand, site: Option<Mem>) {
        let done = self.masm.label();
        let (object, wanted) = self.checked_object(class, site, done);
        let failed =
            self.throwing(RuntimeCall::ThrowClassCast, &[(W64, object.into()), (W32, operand(wanted))]);
        let actual = self.profiled_class(object, site);
        self.masm.check_subtype(actual, wanted, failed);
        self.masm.bind(done);
        if matches!(class, ClassOperand::Known(_)) {
            self.stack.discard(1);
            self.stack.push_register(Kind::Reference, object);
        }
    }

    pub fn instance_of(&mut self, class: ClassOperand, site: Option<Mem>) {
        let (answer, done) = (self.temp(), self.masm.label());
        self.masm.constant(answer, 0);
        let (object, wanted) = self.checked_object(class, site, done);
        let actual = self.profiled_class(object, site);
        self.masm.check_subtype(actual, wanted, done);
        self.masm.constant(answer, 1);
        self.masm.bind(done);
        self.stack.discard(1);
        self.stack.push_register(Kind::Int, answer);
    }

    pub(super) fn monitor(&mut self, is_entry: bool) {
        let object = self.in_register(Kind::Reference, self.stack.source::<M>(self.stack.depth() - 1));
        self.save_all();
        self.guard_access(object);
        self.change_lock(object, is_entry);
        self.stack.discard(1);
    }

    /// Locks or unlocks. Only the registers that C preserves survive.
    pub fn change_lock(&mut self, object: Reg, is_entry: bool) {
        let (temp, routine) = (self.temp(), if is_entry { Routine::Lock } else { Routine::Unlock });
        self.or_call(routine.symbol(), &[(W64, object.into())], None, |masm, slow| {
            if is_entry { masm.lock(object, temp, slow) } else { masm.unlock(object, temp, slow) }
        });
    }
}
