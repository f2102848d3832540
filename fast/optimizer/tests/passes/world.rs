//! A small VM for the passes to ask about.
//!
//! `c0` is `Object`, `c1` a class with two int fields and a reference field, `c2` its final subclass, `c3` is
//! `int[]` and `c4` an interface. `c6` is a box of an int. The object `o0` is a `c1`, and `o1` the shared box of 0.

use std::sync::Arc;

use abi::class::Layout;
use abi::profile::{Failure, MethodProfile};
use abi::question::{CallFacts, ClassFacts, Constant, FieldFacts, MethodFacts, Oracle};
use abi::{BasicType, ClassId, MethodId, ObjectId};

pub const BASE: ClassId = ClassId(1);
pub const DERIVED: ClassId = ClassId(2);
pub const INTS: ClassId = ClassId(3);
pub const BOX: ClassId = ClassId(6);
pub const SHARED_BOX: ObjectId = ObjectId(1);

pub struct World;

macro_rules! unknown {
    ($($name:ident($($ty:ty),*) -> $answer:ty;)*) => {
        $(fn $name(&mut self, $(_: $ty),*) -> $answer { Default::default() })*
    };
}

impl Oracle for World {
    fn class(&mut self, class: ClassId) -> Arc<ClassFacts> {
        let name = ["java/lang/Object", "Base", "Derived", "[I", "Face", "int", "Box"][class.0 as usize];
        Arc::new(ClassFacts {
            name: name.as_bytes().into(),
            layout: if class == INTS { Layout::PrimitiveArray } else { Layout::Instance },
            access_flags: if name == "Face" { 0x600 } else { 0 },
            superclass: None,
            component: (class == INTS).then_some((BasicType::Int, ClassId(5))),
            instance_size: 24,
            display_offset: if name == "Face" { 0 } else { 36 },
            is_exact: class == DERIVED || class == INTS || class == BOX,
            is_primitive: name == "int",
            has_finalizer: false,
            is_boot: true,
        })
    }

    fn is_subtype(&mut self, sub: ClassId, sup: ClassId) -> bool {
        sub == sup || sup == ClassId(0) || (sub, sup) == (DERIVED, BASE)
    }

    fn object_class(&mut self, object: ObjectId) -> ClassId {
        if object == SHARED_BOX { BOX } else { BASE }
    }

    fn field_at(&mut self, holder: ClassId, offset: i32, is_static: bool) -> Option<FieldFacts> {
        (holder == BOX).then_some(FieldFacts {
            holder,
            offset,
            ty: BasicType::Int,
            is_static,
            is_volatile: false,
            is_final: true,
            is_constant: false,
            is_stable: false,
        })
    }

    fn mirror(&mut self, class: ClassId) -> ObjectId {
        ObjectId(100 + class.0)
    }

    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId> {
        object.0.checked_sub(100).map(ClassId)
    }

    fn method(&mut self, _: MethodId) -> Arc<MethodFacts> {
        unreachable!("no pass reads bytecode")
    }

    unknown! {
        boot_class(Box<[u8]>) -> Option<ClassId>;
        array_class(ClassId) -> Option<ClassId>;
        is_initialized(ClassId) -> bool;
        resolve_class(ClassId, u16) -> Option<ClassId>;
        field_class(FieldFacts) -> Option<ClassId>;
        signature_class(MethodId, Option<u8>) -> Option<ClassId>;
        resolve_field(MethodId, u32) -> Option<FieldFacts>;
        resolve_call(MethodId, u32) -> Option<CallFacts>;
        resolve_constant(ClassId, u16) -> Option<Constant>;
        select(ClassId, MethodId) -> Option<MethodId>;
        field_named(ClassId, Box<[u8]>) -> Option<FieldFacts>;
        array_length(ObjectId) -> Option<i32>;
        field_value(ObjectId, FieldFacts) -> Option<Constant>;
        stable_element(ObjectId, i32) -> Option<Constant>;
        handle_target(ObjectId) -> Option<MethodId>;
        member_target(ObjectId) -> Option<MethodId>;
        unique_target(ClassId, MethodId) -> Option<MethodId>;
        unique_concrete(ClassId) -> Option<ClassId>;
        call_site_target(ObjectId) -> Option<ObjectId>;
        profile(MethodId) -> Option<Arc<MethodProfile>>;
        failures(MethodId) -> Arc<[Failure]>;
        optimized_size(MethodId) -> Option<u32>;
        test_counts(ObjectId) -> Option<[u32; 2]>;
        is_overridden(MethodId) -> bool;
        only_compiled(ClassId, MethodId) -> Option<ClassId>;
        has_subtypes(ClassId) -> bool;
        is_starting_up() -> bool;
    }
}
