//! The instruction sequences that follow from the ABI, written once for all tiers and ISAs.

use abi::object::{self, lock};
use abi::profile::TYPE_ROWS;
use abi::runtime::RuntimeCall;
use abi::{BasicType, Isa, Symbol, class, method, thread};

use crate::BinaryOp::{Add, And, Shl, Ushr, Xor};
use crate::Width::{W32, W64};
use crate::{AnyReg, Cond, Fence, Label, MacroAssembler, Mem, Operand, Order, Reg, Size, Width};

/// The class that a subtype check is against.
#[derive(Clone, Copy, Debug)]
pub enum Supertype {
    /// With its `ClassHeader::display_offset`.
    Known { class: Symbol, display_offset: u8 },
    /// A class without subtypes.
    Exact(Symbol),
    /// The class word.
    In(Reg),
}

/// Unless it says otherwise, a sequence loses `SCRATCH`, which is then none of its operands.
pub trait Sequences: MacroAssembler {
    /// A field of the `ThreadHeader`.
    fn thread(offset: i32) -> Mem {
        Mem::at(Self::THREAD, offset)
    }

    /// Keeps `SCRATCH`.
    fn compress(&mut self, dst: Reg, src: Reg) {
        self.binary(Ushr, W64, dst, src, object::REFERENCE_SHIFT as i32);
    }

    /// `src` is zero-extended. Keeps `SCRATCH`.
    fn decompress(&mut self, dst: Reg, src: Reg) {
        self.binary(Shl, W64, dst, src, object::REFERENCE_SHIFT as i32);
    }

    /// Keeps `SCRATCH`.
    fn load_reference(&mut self, dst: Reg, mem: Mem) {
        self.load(Size::U32, dst, mem);
        self.decompress(dst, dst);
    }

    /// Keeps `SCRATCH`.
    fn load_class(&mut self, dst: Reg, object: Reg) {
        self.load(Size::U32, dst, Mem::at(object, object::CLASS));
    }

    /// Loads the `java.lang.Class` of a class word. Keeps `SCRATCH`.
    fn load_mirror(&mut self, dst: Reg, class: Reg) {
        self.load(Size::U32, dst, Mem::at(class, class::MIRROR));
        self.load(Size::U64, dst, Mem::at(dst, 0));
    }

    /// The write barrier, for a reference just stored at `mem`.
    fn mark_card(&mut self, mem: Mem) {
        self.load_address(Self::SCRATCH, mem);
        self.binary(Ushr, W64, Self::SCRATCH, Self::SCRATCH, object::CARD_SHIFT as i32);
        let card = Mem { base: Some(Self::SCRATCH), ..Mem::absolute(Symbol::CardTable, 0) };
        self.store(Size::U8, card, i32::from(object::CARD_DIRTY));
    }

    /// Surrounds a load with the fences of its order. Keeps `SCRATCH`.
    fn ordered_load(&mut self, order: Order, load: impl FnOnce(&mut Self)) {
        if order == Order::Volatile {
            self.fence(Fence::BeforeVolatileLoad);
        }
        load(self);
        if order != Order::Plain {
            self.fence(Fence::Acquire);
        }
    }

    /// Surrounds a store with the fences of its order. Keeps `SCRATCH`.
    fn ordered_store(&mut self, order: Order, store: impl FnOnce(&mut Self)) {
        if order != Order::Plain {
            self.fence(if order == Order::Volatile { Fence::BeforeVolatileStore } else { Fence::Release });
        }
        store(self);
        if order == Order::Volatile {
            self.fence(Fence::AfterVolatileStore);
        }
    }

    /// Loads a field or element. A general register gets a floating value's bits. Keeps `SCRATCH`.
    fn load_value(&mut self, ty: BasicType, dst: AnyReg, mem: Mem, order: Order) {
        self.ordered_load(order, |masm| match dst {
            AnyReg::Floating(dst) => masm.float_copy(Width::of(ty.kind()), dst, mem),
            AnyReg::General(dst) if ty == BasicType::Reference => masm.load_reference(dst, mem),
            AnyReg::General(dst) => masm.load(Size::of(ty), dst, mem),
        });
    }

    /// Stores a field or element, with the write barrier. `src` is a register or a constant, and a
    /// boolean is already 0 or 1.
    fn store_value(&mut self, ty: BasicType, mem: Mem, src: Operand, order: Order) {
        self.ordered_store(order, |masm| match src {
            Operand::Reg(src) if ty == BasicType::Reference => {
                masm.compress(Self::SCRATCH, src);
                masm.store(Size::U32, mem, Self::SCRATCH);
                masm.mark_card(mem);
            }
            _ => masm.store(Size::of(ty), mem, src),
        });
    }

    /// Goes on if the class word in `sub` is of a subtype of `sup`.
    fn check_subtype(&mut self, sub: Reg, sup: Supertype, no: Label) {
        match sup {
            Supertype::Exact(class) => self.branch(Cond::Ne, W32, sub, class, no),
            Supertype::Known { class, display_offset: 0 } => self.find_supertype(sub, class.into(), no),
            Supertype::Known { class, display_offset } => {
                self.branch(Cond::Ne, W32, Mem::at(sub, display_offset.into()), class, no);
            }
            Supertype::In(sup) => {
                let (probe, yes) = (self.label(), self.label());
                self.load(Size::U8, Self::SCRATCH, Mem::at(sup, class::DISPLAY_OFFSET));
                self.branch(Cond::Eq, W32, Self::SCRATCH, 0, probe);
                self.branch(Cond::Eq, W32, Mem::at(sub, 0).indexed(Self::SCRATCH, 0), sup, yes);
                self.jump(no);
                self.bind(probe);
                self.find_supertype(sub, sup.into(), no);
                self.bind(yes);
            }
        }
    }

    /// Leaves in `SCRATCH` the address of `sub`'s table entry for `sup`, a register or a symbol.
    fn find_supertype(&mut self, sub: Reg, sup: Operand, missing: Label) {
        let (entry, found) = (Self::SCRATCH, self.label());
        let class = Mem::at(entry, class::SUPERTYPE_CLASS);
        self.load(Size::U32, entry, Mem::at(sub, class::SUPERTYPE_MASK));
        self.binary(And, W32, entry, entry, sup);
        self.binary(Add, W32, entry, entry, Mem::at(sub, class::SUPERTYPES));
        let probe = self.here();
        self.branch(Cond::Eq, W32, class, sup, found);
        self.branch(Cond::Eq, W32, class, 0, missing);
        self.binary(Add, W32, entry, entry, size_of::<class::Supertype>() as i32);
        self.jump(probe);
        self.bind(found);
    }

    /// Loads the method that an interface call selects in `class`. `dst` is written last.
    fn select_interface_method(
        &mut self,
        dst: Reg,
        class: Reg,
        interface: Operand,
        offset: Operand,
        missing: Label,
    ) {
        self.find_supertype(class, interface, missing);
        self.load(Size::U32, Self::SCRATCH, Mem::at(Self::SCRATCH, class::SUPERTYPE_METHODS));
        if let Operand::Imm(offset) = offset {
            self.load(Size::U32, dst, Mem::at(Self::SCRATCH, offset));
        } else {
            self.binary(Add, W32, Self::SCRATCH, Self::SCRATCH, offset);
            self.load(Size::U32, dst, Mem::at(Self::SCRATCH, 0));
        }
    }

    /// Where a call of the method in `METHOD` leads.
    fn method_entry() -> Mem {
        Mem::at(Self::METHOD, method::ENTRY)
    }

    /// Takes `size` zeroed bytes from the thread's buffer and gives them their class word. `size` is a
    /// constant or a register, which may be `SCRATCH`; `dst` is no operand. The object is safe to
    /// publish only after an `AfterAllocation` fence.
    fn allocate(&mut self, dst: Reg, class: Operand, size: Operand, slow: Label) {
        let end = Self::SCRATCH;
        self.load(Size::U64, dst, Self::thread(thread::ALLOCATION_TOP));
        match size {
            Operand::Reg(size) => self.binary(Add, W64, end, size, dst),
            _ => self.binary(Add, W64, end, dst, size),
        }
        self.branch(Cond::Above, W64, end, Self::thread(thread::ALLOCATION_END), slow);
        self.store(Size::U64, Self::thread(thread::ALLOCATION_TOP), end);
        self.prefetch_for_zeroing(Mem::at(end, thread::ALLOCATION_STEP as i32));
        self.store(Size::U32, Mem::at(dst, object::CLASS), class);
    }

    /// Like [`allocate`](Self::allocate), for an array. A negative length, taken as unsigned, is too
    /// large for any buffer and goes to `slow`.
    fn allocate_array(&mut self, dst: Reg, class: Operand, length: Reg, element_shift: u32, slow: Label) {
        let (size, round) = (Self::SCRATCH, object::ALIGNMENT as i32 - 1);
        self.extend(Size::U32, size, length);
        self.load_address(size, Mem::scaled(size, element_shift, object::ARRAY_ELEMENTS + round));
        self.binary(And, W64, size, size, !round);
        self.allocate(dst, class, size.into(), slow);
        self.store(Size::U32, Mem::at(dst, object::ARRAY_LENGTH), length);
    }

    /// Locks an object that is unlocked and not hashed. Loses `temp`.
    fn lock(&mut self, object: Reg, temp: Reg, slow: Label) {
        self.load(Size::U32, temp, Self::thread(thread::LOCK_WORD));
        // On x86-64 a compare-and-set costs as much when it fails, as it does for nested and inflated locks.
        if Self::ISA == Isa::X64 {
            self.branch(Cond::Ne, W32, Mem::at(object, object::LOCK), 0, slow);
        }
        self.compare_and_set(W32, Mem::at(object, object::LOCK), 0, temp, Order::Acquire, slow);
    }

    /// Unlocks a thin lock that this thread holds once. Loses `temp`.
    fn unlock(&mut self, object: Reg, temp: Reg, slow: Label) {
        let held = Self::thread(thread::LOCK_WORD);
        if Self::ISA == Isa::X64 {
            self.load(Size::U32, temp, held);
            self.branch(Cond::Ne, W32, Mem::at(object, object::LOCK), temp, slow);
        }
        self.constant(temp, 0);
        self.compare_and_set(W32, Mem::at(object, object::LOCK), held, temp, Order::Release, slow);
    }

    /// Enters once more, or leaves but not for the last time, a thin lock that this thread holds.
    fn recount_lock(&mut self, object: Reg, is_entry: bool, [old, new]: [Reg; 2], slow: Label) {
        let word = Mem::at(object, object::LOCK);
        let (step, count) = (lock::REENTRY as i32, lock::REENTRY_MASK as i32);
        self.load(Size::U32, old, word);
        self.binary(Add, W32, new, old, if is_entry { step } else { -step });
        // Of the two words, the one with the higher count must be this thread's, with a count above 0.
        let higher = if is_entry { new } else { old };
        self.branch_bits(Cond::Eq, W32, higher, count, slow);
        self.binary(Xor, W32, Self::SCRATCH, higher, Self::thread(thread::LOCK_WORD));
        self.branch_bits(Cond::Ne, W32, Self::SCRATCH, !count, slow);
        self.compare_and_set(W32, word, old, new, Order::Plain, slow);
    }

    /// Branches if the thread has to call the runtime. Keeps `SCRATCH`.
    fn poll(&mut self, slow: Label) {
        self.branch(Cond::BelowEq, W64, Self::STACK, Self::thread(thread::STACK_LIMIT), slow);
    }

    /// Stores the operands of a runtime call.
    fn runtime_arguments(&mut self, arguments: &[(Width, Operand)]) {
        for (index, &(width, argument)) in arguments.iter().enumerate() {
            self.store(width.into(), Self::thread(thread::ARGUMENTS + 8 * index as i32), argument);
        }
    }

    /// Ends with the call instruction.
    fn call_runtime(&mut self, call: RuntimeCall, arguments: &[(Width, Operand)]) {
        self.runtime_arguments(arguments);
        self.call(Symbol::Runtime(call));
    }

    /// Keeps `SCRATCH`.
    fn load_runtime_result(&mut self, dst: Reg) {
        self.load(Size::U64, dst, Self::thread(thread::RESULT));
    }

    /// Counts a null at a `SiteKind::Types` site. Keeps `SCRATCH`.
    fn profile_null(&mut self, site: Mem) {
        self.add_to_memory(W32, site, 1);
    }

    /// Counts the class word in `class` if it is that of the site's row. Keeps `SCRATCH`.
    fn profile_row(&mut self, site: Mem, row: u32, class: Reg, other: Label) {
        self.branch(Cond::Ne, W32, type_row(site, row), class, other);
        self.add_to_memory(W32, type_row(site, row).plus(4), 1);
    }

    /// Counts the class word in `class`, in a free row if it has none. Keeps `SCRATCH`.
    fn profile_class(&mut self, site: Mem, class: Reg) {
        let done = self.label();
        for row in 0..TYPE_ROWS {
            let (taken, next) = (self.label(), self.label());
            self.branch(Cond::Ne, W32, type_row(site, row), 0, taken);
            self.store(Size::U32, type_row(site, row), class);
            self.bind(taken);
            self.profile_row(site, row, class, next);
            self.jump(done);
            self.bind(next);
        }
        self.add_to_memory(W32, site.plus(4), 1);
        self.bind(done);
    }

    /// Jumps to the entry at `index` of a [`jump_table`](Self::jump_table). `index` may be `SCRATCH`.
    fn jump_through(&mut self, table: Mem, index: Reg) {
        self.load(Size::U32, Self::SCRATCH, table.indexed(index, 2));
        self.jump(Self::SCRATCH);
    }

    /// Emits the addresses of `targets` as data, at `table`.
    fn jump_table(&mut self, table: Label, targets: impl IntoIterator<Item = Label>) {
        self.buffer().align(4);
        self.bind(table);
        for target in targets {
            self.buffer().address(target.into(), 0);
        }
    }
}

impl<M: MacroAssembler> Sequences for M {}

const fn type_row(site: Mem, row: u32) -> Mem {
    site.plus(8 + 8 * row as i32)
}
