//! The instructions that name something in the constant pool. What the VM can resolve by now goes into
//! the code; the rest goes through the link table, as in the interpreter.

use abi::call::Shape;
use abi::class::Layout;
use abi::link::{self, Dispatch, field};
use abi::profile::SiteKind;
use abi::question::CallFacts;
use abi::runtime::RuntimeCall;
use abi::{BasicType, ClassId, Kind, MethodId, Symbol, object};
use classfile::bytecode::{InvokeKind, Literal};
use classfile::{AccessFlags, Constant, descriptor};
use masm::BinaryOp::Add;
use masm::Width::{W32, W64};
use masm::{Label, MacroAssembler, Mem, Order, Sequences, Size, Supertype};

use super::Compiler;
use crate::emitter::Registers;
use crate::stubs::Routine;
use crate::templates::{ClassOperand, FieldAccess};

/// The classes that declare signature-polymorphic methods, whose calls may get an appendix.
const POLYMORPHIC: [&[u8]; 2] = [b"java/lang/invoke/MethodHandle", b"java/lang/invoke/VarHandle"];

impl<M: MacroAssembler> Compiler<'_, M> {
    pub(super) fn link_entry(&self, index: u16) -> Mem {
        Mem::absolute(Symbol::Links(self.facts.class), 8 * i32::from(index))
    }

    /// The root slot with a class's mirror.
    pub(super) fn mirror(&mut self, class: ClassId) -> Mem {
        Mem::absolute(Symbol::Object(self.oracle.mirror(class)), 0)
    }

    /// Whether this code may use a class's static members. Only the initializing thread gets into a static
    /// method before its class is initialized.
    fn is_usable(&mut self, class: ClassId) -> bool {
        class == self.facts.class && self.method.flags().is_static() || self.oracle.is_initialized(class)
    }

    fn descriptor_at(&self, index: u16) -> &[u8] {
        self.facts.image.descriptor_at(index).expect("verified code names a member")
    }

    pub(super) fn load_constant(&mut self, index: u16) {
        let literal = match self.facts.image.constant(index) {
            Constant::Integer(value) => Literal::Int(value),
            Constant::Long(value) => Literal::Long(value),
            Constant::Float(value) => Literal::Float(value),
            Constant::Double(value) => Literal::Double(value),
            other => {
                let kind = other.kind().expect("verified code loads only what is loadable");
                return self.emitter.load_constant(kind, self.link_entry(index));
            }
        };
        self.emitter.push_literal(literal);
    }

    pub(super) fn field(&mut self, access: FieldAccess, index: u16) {
        let field = self.oracle.resolve_field(MethodId::ROOT, self.pc);
        if let Some(field) = field.filter(|field| !field.is_static || self.is_usable(field.holder)) {
            let mirror = field.is_static.then(|| self.mirror(field.holder));
            let order = if field.is_volatile { Order::Volatile } else { Order::Plain };
            return self.emitter.known_field(access.is_store, field.ty, mirror, field.offset, order);
        }
        let mut permissions = access.permission();
        if permissions == field::PUT_FIELD && self.method.is_constructor() {
            permissions |= field::PUT_FINAL_FIELD;
        }
        let link =
            self.emitter.link_field(self.link_entry(index), access.is_static, (permissions as i32).into());
        self.emitter.linked_field(access, descriptor::field_type(self.descriptor_at(index)), link);
    }

    fn supertype(&mut self, class: ClassId) -> Supertype {
        let (facts, class) = (self.oracle.class(class), Symbol::Class(class));
        if facts.is_exact {
            Supertype::Exact(class)
        } else {
            Supertype::Known { class, display_offset: facts.display_offset }
        }
    }

    pub(super) fn checked_class(&mut self, index: u16) -> ClassOperand {
        match self.oracle.resolve_class(self.facts.class, index) {
            Some(class) => ClassOperand::Known(self.supertype(class)),
            None => ClassOperand::Linked(self.link_entry(index)),
        }
    }

    pub(super) fn new_instance(&mut self, index: u16) {
        let Some(class) = self.oracle.resolve_class(self.facts.class, index) else {
            let class = self.emitter.link_class(self.link_entry(index));
            return self.emitter.new_instance(class.into(), None);
        };
        let facts = self.oracle.class(class);
        let is_abstract = facts.access_flags & (AccessFlags::ABSTRACT | AccessFlags::INTERFACE).bits() != 0;
        let is_plain = facts.layout == Layout::Instance && !is_abstract && !facts.has_finalizer;
        let size = (is_plain && self.is_usable(class)).then_some(facts.instance_size);
        self.emitter.new_instance(Symbol::Class(class).into(), size);
    }

    pub(super) fn new_reference_array(&mut self, index: u16) {
        let component = self.oracle.resolve_class(self.facts.class, index);
        let class = match component.and_then(|component| self.oracle.array_class(component)) {
            Some(class) => Symbol::Class(class).into(),
            None => self.emitter.link_array_class(self.link_entry(index)).into(),
        };
        self.emitter.new_array(class, object::size_shift(BasicType::Reference));
    }

    /// `kind` is `None` for `invokedynamic`.
    pub(super) fn invoke(&mut self, kind: Option<InvokeKind>, index: u16) {
        let member = self.facts.image.member_ref(index);
        let has_receiver = kind.is_some_and(InvokeKind::has_receiver);
        let signature = member.map_or_else(|| self.descriptor_at(index), |member| member.descriptor);
        let declared = descriptor::parameters(signature).map(|parameter| parameter.basic_type.kind());
        let mut shape = Shape {
            parameters: has_receiver.then_some(Kind::Reference).into_iter().chain(declared).collect(),
            result: descriptor::result(signature).map(BasicType::kind),
        };
        let is_polymorphic = kind == Some(InvokeKind::Virtual)
            && self
                .facts
                .image
                .member_ref(index)
                .is_some_and(|member| POLYMORPHIC.contains(&member.class_name));
        // An appendix differs from run to run, and its adapter too, so such code always finds them by its link.
        let has_appendix = kind.is_none() || is_polymorphic;
        let known = if has_appendix { None } else { self.known_call(has_receiver) };
        if known.is_none() {
            self.link_call(kind, index);
        }
        if has_appendix {
            // A callee that wants no appendix ignores it.
            self.emitter.load_appendix(M::BOUND);
            self.emitter.stack.push_register(Kind::Reference, M::BOUND);
            shape.parameters.push(Kind::Reference);
        }
        let reserved = self.emitter.pass_arguments(&shape);
        if has_receiver {
            let may_dispatch = matches!(kind, Some(InvokeKind::Virtual | InvokeKind::Interface))
                && known.is_none_or(|call| call.dispatch != Dispatch::Direct);
            let site = may_dispatch.then(|| self.profile_site(SiteKind::Types));
            self.emitter.profiled_class(M::ARGUMENTS[0], site);
        }
        match known {
            Some(call) => self.select_known(call),
            None if has_receiver => self.masm().call(Routine::SelectMethod.symbol()),
            None => self.masm().load(Size::U32, M::METHOD, Mem::at(M::CALL_LINK, link::CALL_METHOD)),
        }
        self.masm().call(M::method_entry());
        if reserved != 0 {
            self.masm().binary(Add, W64, M::STACK, M::STACK, reserved);
        }
        if let Some(result) = shape.result {
            self.emitter.stack.push_register(result, M::result_register(result));
        }
    }

    fn known_call(&mut self, has_receiver: bool) -> Option<CallFacts> {
        let call = self.oracle.resolve_call(MethodId::ROOT, self.pc)?;
        if has_receiver {
            return Some(call);
        }
        let holder = self.oracle.method(call.method).class;
        self.is_usable(holder).then_some(call)
    }

    fn link_call(&mut self, kind: Option<InvokeKind>, index: u16) {
        if kind.is_some() {
            self.emitter.link_call(M::CALL_LINK, self.code.bytes()[self.pc as usize], self.link_entry(index));
        } else {
            let cell = Mem::absolute(Symbol::CallSite(MethodId::ROOT, self.pc), 0);
            self.emitter.link_call_site(M::CALL_LINK, Some(cell));
        }
    }

    fn incompatible_receiver(&mut self, wanted: ClassId) -> Label {
        let arguments = [(W64, M::ARGUMENTS[0].into()), (W32, Symbol::Class(wanted).into())];
        self.emitter.throwing(RuntimeCall::ThrowIncompatibleReceiver, &arguments)
    }

    /// Loads `METHOD`, given the receiver's `CLASS`.
    fn select_known(&mut self, call: CallFacts) {
        if let Some(bound) = call.receiver_bound {
            let (supertype, incompatible) = (self.supertype(bound), self.incompatible_receiver(bound));
            self.masm().check_subtype(M::CLASS, supertype, incompatible);
        }
        let offset = call.table_offset as i32;
        match call.dispatch {
            Dispatch::Direct => self.masm().copy(W32, M::METHOD, Symbol::Method(call.method)),
            Dispatch::Virtual => self.masm().load(Size::U32, M::METHOD, Mem::at(M::CLASS, offset)),
            Dispatch::Interface => {
                let interface = self.oracle.method(call.method).class;
                let (missing, interface) =
                    (self.incompatible_receiver(interface), Symbol::Class(interface).into());
                self.masm().select_interface_method(M::METHOD, M::CLASS, interface, offset.into(), missing);
            }
        }
    }
}
