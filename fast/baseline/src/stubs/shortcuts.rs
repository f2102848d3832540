//! Machine code for the usual case of small native methods of the class library. It needs no frame and no
//! call of the VM. Every other case, such as one that throws, goes on to the native method itself.

use abi::class::{self, Layout};
use abi::object::{self, lock};
use abi::runtime::LeafCall;
use abi::{BasicType, Kind, Symbol, thread};
use classfile::{AccessFlags, descriptor};
use masm::BinaryOp::{Ushr, Xor};
use masm::Width::{W32, W64};
use masm::{Cond, Fence, Label, MacroAssembler, Mem, Order, Sequences, Size, Supertype, Width};

use crate::emitter::Registers;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shortcut(Operation);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operation {
    /// `Object`'s constructor, for an object without a finalizer.
    Construct,
    GetClass,
    IdentityHash,
    Nothing,
    /// A field of the `ThreadHeader` that holds an object.
    ThreadField(i32),
    /// Such a field, and the argument to store there.
    SetThreadField(i32, usize),
    Pin,
    Unpin,
    ArrayCopy,
    ToBits(Width),
    FromBits(Width),
    SquareRoot,
    RefersTo,
    /// A field of the `ClassHeader`.
    ClassField(Size, i32),
    IsArray,
    IsInterface,
    IsInstance,
    IsAssignableFrom,
    Superclass,
    Get(BasicType, Order),
    Put(BasicType, Order),
    CompareAndSet(BasicType),
    Fence(Fence),
}

impl Shortcut {
    /// For a method of the boot loader that runs no bytecode.
    pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Self> {
        use Operation::*;
        Some(Self(match (class, name) {
            (b"java/lang/Object", b"<init>") => Construct,
            (b"java/lang/Object", b"getClass") => GetClass,
            (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => IdentityHash,
            (b"java/lang/System", b"arraycopy") => ArrayCopy,
            (b"java/lang/Thread", b"currentThread") => ThreadField(thread::OBJECT),
            (b"java/lang/Thread", b"currentCarrierThread") => ThreadField(thread::CARRIER),
            (b"java/lang/Thread", b"setCurrentThread") => SetThreadField(thread::OBJECT, 1),
            (b"java/lang/Thread", b"scopedValueCache") => ThreadField(thread::SCOPED_VALUES),
            (b"java/lang/Thread", b"setScopedValueCache") => SetThreadField(thread::SCOPED_VALUES, 0),
            (b"java/lang/Thread", b"ensureMaterializedForStackWalk") => Nothing,
            (b"java/lang/VirtualThread", _) if name.starts_with(b"notifyJvmti") => Nothing,
            (b"jdk/internal/vm/Continuation", b"pin") => Pin,
            (b"jdk/internal/vm/Continuation", b"unpin") => Unpin,
            (b"java/lang/Float", b"floatToRawIntBits") => ToBits(W32),
            (b"java/lang/Float", b"intBitsToFloat") => FromBits(W32),
            (b"java/lang/Double", b"doubleToRawLongBits") => ToBits(W64),
            (b"java/lang/Double", b"longBitsToDouble") => FromBits(W64),
            (b"java/lang/StrictMath", b"sqrt") => SquareRoot,
            (b"java/lang/ref/Reference", b"refersTo0") => RefersTo,
            (b"java/lang/Class", b"isPrimitive") => ClassField(Size::U8, class::IS_PRIMITIVE),
            (b"java/lang/Class", b"isHidden") => ClassField(Size::U8, class::IS_HIDDEN),
            (b"java/lang/Class", b"getModifiers") => ClassField(Size::U16, class::MODIFIERS),
            (b"java/lang/Class", b"isArray") => IsArray,
            (b"java/lang/Class", b"isInterface") => IsInterface,
            (b"java/lang/Class", b"isInstance") => IsInstance,
            (b"java/lang/Class", b"isAssignableFrom") => IsAssignableFrom,
            (b"java/lang/Class", b"getSuperclass") => Superclass,
            (b"jdk/internal/misc/Unsafe", _) => unsafe_operation(name, descriptor)?,
            _ => return None,
        }))
    }

    /// Returns to the caller, or branches to `general` with the arguments and `METHOD` as they were.
    pub(super) fn emit<M: MacroAssembler>(self, masm: &mut M, general: Label) {
        let [first, second] = [M::ARGUMENTS[0], M::ARGUMENTS[1]];
        let [own, other] = [M::CLASS, M::BOUND];
        let mirrored =
            |masm: &mut M, dst, mirror| masm.load(Size::U32, dst, Mem::at(mirror, object::mirror::CLASS));
        match self.0 {
            Operation::Construct => {
                masm.load_class(own, first);
                masm.load(Size::U8, own, Mem::at(own, class::HAS_FINALIZER));
                masm.branch(Cond::Ne, W32, own, 0, general);
            }
            Operation::GetClass => {
                masm.load_class(own, first);
                masm.load_mirror(M::RESULT, own);
            }
            Operation::IdentityHash => {
                masm.branch(Cond::Eq, W64, first, 0, general);
                masm.load(Size::U32, own, Mem::at(first, object::LOCK));
                masm.binary(Xor, W32, other, own, lock::HASHED as i32);
                masm.branch_bits(Cond::Ne, W32, other, lock::TAG_MASK as i32, general);
                masm.binary(Ushr, W32, M::RESULT, own, lock::TAG_BITS as i32);
            }
            Operation::Nothing => {}
            Operation::ThreadField(offset) => masm.load(Size::U64, M::RESULT, M::thread(offset)),
            Operation::SetThreadField(offset, index) => {
                masm.store(Size::U64, M::thread(offset), M::ARGUMENTS[index])
            }
            Operation::Pin => masm.add_to_memory(W32, M::thread(thread::PINS), 1),
            Operation::Unpin => {
                masm.branch(Cond::Eq, W32, M::thread(thread::PINS), 0, general);
                masm.add_to_memory(W32, M::thread(thread::PINS), -1);
            }
            Operation::ArrayCopy => array_copy(masm, general),
            Operation::ToBits(width) => masm.float_to_bits(width, M::RESULT, M::FLOAT_ARGUMENTS[0]),
            Operation::FromBits(width) => masm.float_from_bits(width, M::FLOAT_RESULT, first),
            Operation::SquareRoot => masm.square_root(M::FLOAT_RESULT, M::FLOAT_ARGUMENTS[0]),
            Operation::RefersTo => answer(masm, |masm, no| {
                masm.load_reference(own, Mem::at(first, object::reference::REFERENT));
                masm.branch(Cond::Ne, W64, own, second, no);
            }),
            Operation::ClassField(size, offset) => {
                mirrored(masm, own, first);
                masm.load(size, M::RESULT, Mem::at(own, offset));
            }
            Operation::IsArray => answer(masm, |masm, no| {
                mirrored(masm, own, first);
                masm.load(Size::U8, own, Mem::at(own, class::LAYOUT));
                masm.branch(Cond::Lt, W32, own, Layout::ReferenceArray as i32, no);
            }),
            Operation::IsInterface => answer(masm, |masm, no| {
                mirrored(masm, own, first);
                masm.load(Size::U16, own, Mem::at(own, class::ACCESS_FLAGS));
                masm.branch_bits(Cond::Eq, W32, own, i32::from(AccessFlags::INTERFACE.bits()), no);
            }),
            Operation::IsInstance => answer(masm, |masm, no| {
                masm.branch(Cond::Eq, W64, second, 0, no);
                mirrored(masm, own, first);
                masm.load_class(other, second);
                masm.check_subtype(other, Supertype::In(own), no);
            }),
            Operation::IsAssignableFrom => answer(masm, |masm, no| {
                masm.branch(Cond::Eq, W64, second, 0, general);
                mirrored(masm, own, first);
                mirrored(masm, other, second);
                masm.check_subtype(other, Supertype::In(own), no);
            }),
            Operation::Superclass => {
                mirrored(masm, own, first);
                masm.load(Size::U32, own, Mem::at(own, class::SUPERCLASS));
                masm.branch(Cond::Eq, W32, own, 0, general);
                masm.load_mirror(M::RESULT, own);
            }
            Operation::Get(ty, order) => {
                let mem = unsafe_address(masm, general);
                masm.load_value(ty, M::result_register(ty.kind()), mem, order);
            }
            Operation::Put(ty, order) => {
                let (mem, value) = (unsafe_address(masm, general), M::ARGUMENTS[3]);
                if ty.kind().is_floating() {
                    masm.float_to_bits(Width::of(ty.kind()), value, M::FLOAT_ARGUMENTS[0]);
                }
                masm.store_value(ty, mem, value.into(), order);
            }
            Operation::CompareAndSet(ty) => compare_and_set(masm, ty, general),
            Operation::Fence(fence) => masm.fence(fence),
        }
        masm.ret();
    }
}

fn unsafe_operation(name: &[u8], descriptor: &[u8]) -> Option<Operation> {
    let accessed = || descriptor::parameters(descriptor).nth(2).map(|parameter| parameter.basic_type);
    let order = if name.ends_with(b"Volatile") { Order::Volatile } else { Order::Plain };
    let has_address = descriptor.starts_with(b"(Ljava/lang/Object;J");
    match name {
        b"loadFence" => Some(Operation::Fence(Fence::Acquire)),
        b"storeFence" => Some(Operation::Fence(Fence::Release)),
        b"fullFence" => Some(Operation::Fence(Fence::Full)),
        // Any byte but 0 counts as true, which a plain load does not see to.
        b"getBoolean" | b"getBooleanVolatile" => None,
        _ if has_address && name.starts_with(b"get") => {
            Some(Operation::Get(descriptor::result(descriptor)?, order))
        }
        _ if has_address && name.starts_with(b"put") => Some(Operation::Put(accessed()?, order)),
        _ if has_address && name.starts_with(b"compareAndSet") => accessed().map(Operation::CompareAndSet),
        _ => None,
    }
}

/// The result is whether `test` goes on, rather than branch.
fn answer<M: MacroAssembler>(masm: &mut M, test: impl FnOnce(&mut M, Label)) {
    let no = masm.label();
    test(masm, no);
    masm.constant(M::RESULT, 1);
    masm.ret();
    masm.bind(no);
    masm.constant(M::RESULT, 0);
}

/// Memory outside the heap is left to the native method, where a fault is not taken for a null check.
fn unsafe_address<M: MacroAssembler>(masm: &mut M, general: Label) -> Mem {
    let [base, offset] = [M::ARGUMENTS[1], M::ARGUMENTS[2]];
    masm.branch(Cond::Eq, W64, base, 0, general);
    Mem::at(base, 0).indexed(offset, 0)
}

fn compare_and_set<M: MacroAssembler>(masm: &mut M, ty: BasicType, general: Label) {
    let (mem, [expected, new]) = (unsafe_address(masm, general), [M::ARGUMENTS[3], M::ARGUMENTS[4]]);
    let is_reference = ty == BasicType::Reference;
    answer(masm, |masm, failed| {
        if is_reference {
            masm.compress(expected, expected);
            masm.compress(new, new);
        }
        let width = if ty.kind() == Kind::Long { W64 } else { W32 };
        masm.compare_and_set(width, mem, expected, new, Order::Volatile, failed);
        if is_reference {
            masm.mark_card(mem);
        }
    });
}

fn array_copy<M: MacroAssembler>(masm: &mut M, general: Label) {
    let kept =
        || M::ARGUMENTS[..5].iter().copied().chain([M::METHOD]).zip((1..).map(|word| M::frame(-8 * word)));
    let refused = masm.label();
    masm.enter_frame();
    masm.load_address(M::STACK, M::frame(-48));
    kept().for_each(|(register, slot)| masm.store(Size::U64, slot, register));
    // C may expect an int to fill its register.
    for int in [1, 3, 4].map(|index| M::ARGUMENTS[index]) {
        masm.extend(Size::I32, int, int);
    }
    masm.call_c(Symbol::Leaf(LeafCall::TryArrayCopy));
    masm.branch(Cond::Eq, W32, M::C_RESULT, 0, refused);
    masm.leave_frame();
    masm.ret();
    masm.bind(refused);
    kept().for_each(|(register, slot)| masm.load(Size::U64, register, slot));
    masm.leave_frame();
    masm.jump(general);
}
