//! A world of one class, which stands in for `Unsafe` and whose first method is the one to compile.

use std::sync::Arc;

use abi::body::OptimizedBody;
use abi::call::Shape;
use abi::class::Layout;
use abi::link::Dispatch;
use abi::question::{CallFacts, ClassFacts, Constant, FieldFacts, MethodFacts, Oracle};
use abi::{ClassId, Kind, MethodId, ObjectId, Target};
use classfile::builder::ClassBuilder;
use classfile::bytecode::{Instruction, decode};
use classfile::{ClassImage, descriptor};
use policy::{Level, Policy};

pub const UNSAFE: &str = "jdk/internal/misc/Unsafe";
/// Of every field. One that is named `volatile` or `final` is that.
pub const FIELD_OFFSET: i32 = 16;

/// How much a compiler is told about what the instructions name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Knowledge {
    Nothing,
    Uninitialized,
    All,
}

pub struct World(ClassImage, Knowledge);

impl World {
    pub fn new(class: &ClassBuilder, knowledge: Knowledge) -> Self {
        Self(class.image(), knowledge)
    }

    pub fn optimize(&mut self, target: Target) -> OptimizedBody {
        let request =
            optimizer::Request { level: Level::Hot, check: true, may_speculate: true, ..Default::default() };
        optimizer::compile(target, self, &Policy::default(), &request).unwrap().body
    }

    fn instruction(&self, MethodId(index): MethodId, bytecode_index: u32) -> Option<Instruction<'_>> {
        let code = self.0.method(index as u16).code().filter(|_| self.1 != Knowledge::Nothing)?;
        Some(decode(code.bytes(), bytecode_index).0)
    }
}

/// Questions to which the answer is "not known".
macro_rules! unknown {
    ($($name:ident($($argument:ty),*) -> $answer:ty;)*) => {
        $(fn $name(&mut self, $(_: $argument),*) -> $answer { Default::default() })*
    };
}

impl Oracle for World {
    fn method(&mut self, MethodId(index): MethodId) -> Arc<MethodFacts> {
        let signature = self.0.method(index as u16).descriptor();
        let parameters = descriptor::parameters(signature).map(|parameter| parameter.basic_type.kind());
        let parameters = [Kind::Reference].into_iter().chain(parameters).collect();
        Arc::new(MethodFacts {
            class: ClassId(0),
            image: self.0.clone(),
            index: index as u16,
            shape: Shape { parameters, result: descriptor::result(signature).map(|ty| ty.kind()) },
            is_privileged: true,
            is_substituted: false,
            primitive: None,
            dispatch: Dispatch::Direct,
            table_offset: 0,
        })
    }

    fn class(&mut self, _: ClassId) -> Arc<ClassFacts> {
        Arc::new(ClassFacts {
            name: UNSAFE.as_bytes().into(),
            layout: Layout::Instance,
            access_flags: 0,
            superclass: None,
            component: None,
            instance_size: 32,
            display_offset: 0,
            is_exact: true,
            is_primitive: false,
            has_finalizer: false,
            is_boot: true,
        })
    }

    fn resolve_call(&mut self, caller: MethodId, bytecode_index: u32) -> Option<CallFacts> {
        let Instruction::Invoke(_, index) = self.instruction(caller, bytecode_index)? else { return None };
        let name = self.0.member_ref(index)?.name;
        let method = MethodId(self.0.methods().position(|method| method.name() == name)? as u32);
        let (named_class, dispatch) = (ClassId(0), Dispatch::Direct);
        Some(CallFacts {
            method,
            named_class,
            dispatch,
            table_offset: 0,
            receiver_bound: None,
            appendix: None,
        })
    }

    fn is_subtype(&mut self, _: ClassId, _: ClassId) -> bool {
        true
    }

    fn is_initialized(&mut self, _: ClassId) -> bool {
        self.1 == Knowledge::All
    }

    fn mirror(&mut self, _: ClassId) -> ObjectId {
        ObjectId(0)
    }

    fn object_class(&mut self, _: ObjectId) -> ClassId {
        ClassId(0)
    }

    fn resolve_class(&mut self, class: ClassId, _: u16) -> Option<ClassId> {
        (self.1 != Knowledge::Nothing).then_some(class)
    }

    fn resolve_field(&mut self, method: MethodId, bytecode_index: u32) -> Option<FieldFacts> {
        let (index, is_static) = match self.instruction(method, bytecode_index)? {
            Instruction::GetField(index) | Instruction::PutField(index) => (index, false),
            Instruction::GetStatic(index) | Instruction::PutStatic(index) => (index, true),
            _ => return None,
        };
        let member = self.0.member_ref(index)?;
        Some(FieldFacts {
            holder: ClassId(0),
            offset: FIELD_OFFSET,
            ty: descriptor::field_type(member.descriptor),
            is_static,
            is_volatile: member.name == b"volatile",
            is_final: member.name == b"final",
            is_constant: false,
            is_stable: false,
        })
    }

    unknown! {
        array_class(ClassId) -> Option<ClassId>;
        boot_class(Box<[u8]>) -> Option<ClassId>;
        field_class(FieldFacts) -> Option<ClassId>;
        signature_class(MethodId, Option<u8>) -> Option<ClassId>;
        resolve_constant(ClassId, u16) -> Option<Constant>;
        select(ClassId, MethodId) -> Option<MethodId>;
        field_named(ClassId, Box<[u8]>) -> Option<FieldFacts>;
        field_at(ClassId, i32, bool) -> Option<FieldFacts>;
        mirrored(ObjectId) -> Option<ClassId>;
        array_length(ObjectId) -> Option<i32>;
        field_value(ObjectId, FieldFacts) -> Option<Constant>;
        stable_element(ObjectId, i32) -> Option<Constant>;
        handle_target(ObjectId) -> Option<MethodId>;
        member_target(ObjectId) -> Option<MethodId>;
        unique_target(ClassId, MethodId) -> Option<MethodId>;
        unique_concrete(ClassId) -> Option<ClassId>;
        call_site_target(ObjectId) -> Option<ObjectId>;
        profile(MethodId) -> Option<Arc<abi::profile::MethodProfile>>;
        failures(MethodId) -> Arc<[abi::profile::Failure]>;
        optimized_size(MethodId) -> Option<u32>;
        test_counts(ObjectId) -> Option<[u32; 2]>;
        is_overridden(MethodId) -> bool;
        only_compiled(ClassId, MethodId) -> Option<ClassId>;
        has_subtypes(ClassId) -> bool;
        is_starting_up() -> bool;
    }
}
