//! The stubs that depend on a signature's shape.

use abi::body::MachineCode;
use abi::call::{Place, Shape};
use abi::frame::{STACK_ARGUMENTS, baseline};
use abi::method::{self, HandleLayout, HandlePrimitive};
use abi::runtime::RuntimeCall;
use abi::{Symbol, Target, class};
use classfile::AccessFlags;
use masm::Width::{W32, W64};
use masm::{Cond, MacroAssembler, Mem, Sequences, Size};

use super::routines::throw_incompatible_receiver;
use super::{Routine, Shortcut};
use crate::emitter::{Emitter, Registers, Tier};
use crate::stack::Stack;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShapeStub {
    /// The entry of an interpreted method.
    InterpreterEntry,
    /// The entry of a native method.
    NativeEntry(Option<Shortcut>),
    /// The entry of a method that has bytecode, and a substitute that the function at this address runs. That
    /// is a `NativeFunction` which leaves in the thread's result 0, or else the entry that is to take the call.
    SubstituteEntry(usize),
    /// `CallLink::call_stub`, for the callee's shape.
    InterpreterCall,
    /// The entry of a method handle's primitive.
    Handle(HandlePrimitive, HandleLayout),
    /// The entry of a method that has a successor. It suits every shape.
    Forward,
}

pub fn shape_stub<M: MacroAssembler>(target: Target, shape: &Shape, stub: ShapeStub) -> MachineCode {
    let mut emitter = Emitter::<M>::new(target, Tier::Interpreter, Stack::new::<M>(Mem::at(M::TOP, 0), &[]));
    if let ShapeStub::NativeEntry(Some(shortcut)) = stub {
        let general = emitter.masm.label();
        shortcut.emit(&mut emitter.masm, general);
        emitter.masm.bind(general);
    }
    let mut enter = |routine: Routine| {
        emitter.receive_arguments(shape, baseline::size(shape.slots() as u16, 0));
        emitter.masm.jump(routine.symbol());
    };
    match stub {
        ShapeStub::InterpreterEntry => enter(Routine::Interpret),
        ShapeStub::NativeEntry(_) => enter(Routine::CallNative(shape.result)),
        ShapeStub::SubstituteEntry(function) => {
            super::direct::substitute_entry(&mut emitter, shape, function)
        }
        ShapeStub::InterpreterCall => {
            // The interpreter has popped the arguments, so they start at its top.
            emitter.stack.reset(shape.slots());
            emitter.pass_arguments(shape);
            emitter.masm.jump(Routine::Invoke(shape.result).symbol());
        }
        ShapeStub::Forward => {
            emitter.masm.load(Size::U32, M::METHOD, Mem::at(M::METHOD, method::SUCCESSOR));
            emitter.masm.jump(M::method_entry());
        }
        ShapeStub::Handle(primitive, layout) => handle_primitive(&mut emitter.masm, shape, primitive, layout),
    }
    emitter.masm.finish().code
}

fn handle_primitive<M: MacroAssembler>(
    masm: &mut M,
    shape: &Shape,
    primitive: HandlePrimitive,
    layout: HandleLayout,
) {
    let (receiver, member, null, incompatible) = (M::ARGUMENTS[0], M::METHOD, masm.label(), masm.label());
    if !matches!(primitive, HandlePrimitive::LinkToStatic | HandlePrimitive::LinkToNative(_)) {
        masm.branch(Cond::Eq, W64, receiver, 0, null);
    }
    match (primitive, shape.places(M::ISA).last()) {
        (HandlePrimitive::InvokeBasic, _) => {
            masm.load_reference(member, Mem::at(receiver, layout.form));
            masm.load_reference(member, Mem::at(member, layout.form_entry));
        }
        (_, Some((_, Place::General(index)))) => masm.copy(W64, member, M::ARGUMENTS[index]),
        (_, Some((_, Place::Stack(word)))) => {
            masm.enter_frame();
            masm.load(Size::U64, member, M::frame(STACK_ARGUMENTS + 8 * word as i32));
            masm.leave_frame();
        }
        _ => masm.jump(null),
    }
    masm.branch(Cond::Eq, W64, member, 0, null);
    let target = if let HandlePrimitive::LinkToNative(offset) = primitive {
        offset
    } else {
        masm.load_reference(member, Mem::at(member, layout.member_method));
        masm.branch(Cond::Eq, W64, member, 0, null);
        layout.method_target
    };
    masm.load(Size::U32, M::METHOD, Mem::at(member, target));

    let table_offset = Mem::at(M::METHOD, method::TABLE_OFFSET);
    if matches!(primitive, HandlePrimitive::LinkToVirtual | HandlePrimitive::LinkToInterface) {
        // Either may be given the other's kind of method, such as a default method found through a class.
        let (of_interface, interface_flag) = (masm.label(), i32::from(AccessFlags::INTERFACE.bits()));
        masm.load_class(M::CLASS, receiver);
        masm.load(Size::U32, M::BOUND, Mem::at(M::METHOD, method::CLASS));
        masm.load(Size::U32, M::METHOD, table_offset);
        masm.load(Size::U16, M::SCRATCH, Mem::at(M::BOUND, class::ACCESS_FLAGS));
        masm.branch_bits(Cond::Ne, W32, M::SCRATCH, interface_flag, of_interface);
        masm.load(Size::U32, M::METHOD, Mem::at(M::CLASS, 0).indexed(M::METHOD, 0));
        masm.jump(M::method_entry());
        masm.bind(of_interface);
        masm.select_interface_method(M::METHOD, M::CLASS, M::BOUND.into(), M::METHOD.into(), incompatible);
    }
    masm.jump(M::method_entry());

    masm.bind(null);
    masm.jump(Symbol::Runtime(RuntimeCall::ThrowNullPointer));
    masm.bind(incompatible);
    throw_incompatible_receiver(masm);
}
