//! Method types, method handles and dynamic constants (JVMS 5.4.3.5, 5.4.3.6).

use abi::BasicType;
use classfile::{Constant, DynamicRef, ReferenceKind, descriptor};
use vm::known::OBJECT;
use vm::resolve::Resolver;
use vm::{ClassRef, EditionRef, KnownClass, KnownMethod, Local, Result, Scope, Thrown, Value, error};

use super::NATIVES;
use crate::export::non_null;
use crate::reflection::{boxing, class_array};
use crate::release::{Release, release};

static ERROR: KnownClass = KnownClass::new("java/lang/Error");
static FIND_TYPE: KnownMethod = KnownMethod::new(
    NATIVES,
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);
static LINK_HANDLE: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_DYNAMIC: Linker = Linker {
    indexed: KnownMethod::new(
        NATIVES,
        "linkDynamicConstant",
        "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
    ),
    plain: KnownMethod::new(
        NATIVES,
        "linkDynamicConstant",
        "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
    ),
};

/// A method of the library that takes a [`Bootstrap`], with the constant's index and without.
pub struct Linker {
    pub indexed: KnownMethod,
    pub plain: KnownMethod,
}

impl Linker {
    fn takes_index() -> bool {
        release() == Release::Jdk17
    }

    pub fn get(&self) -> &KnownMethod {
        if Self::takes_index() { &self.indexed } else { &self.plain }
    }
}

/// The class of a field descriptor or `V`, which `caller` must have access to.
fn accessible_type(cx: &Scope, caller: ClassRef, field: &[u8]) -> Result<ClassRef> {
    match descriptor::class_name(field) {
        Some(name) => Resolver::loading(cx).class_named(caller, name),
        None => caller.resolve_descriptor(cx, field),
    }
}

pub fn method_type<'s>(cx: &'s Scope, caller: ClassRef, method: &[u8]) -> Result<Local<'s>> {
    let parameters = descriptor::parameters(method);
    let parameters =
        class_array(cx, parameters, |cx, parameter| accessible_type(cx, caller, parameter.descriptor))?;
    let result = accessible_type(cx, caller, descriptor::result_descriptor(method))?;
    non_null(cx, FIND_TYPE.call(cx, &[result.mirror(cx).into(), parameters.into()])?.reference())
}

fn method_handle(cx: &Scope, edition: EditionRef, kind: ReferenceKind, reference: u16) -> Result<Value<'_>> {
    let (caller, constant) = (edition.class(), edition.image().constant(reference));
    let member = edition.image().member_ref(reference).expect("the parser has checked the reference");
    let named = Resolver::loading(cx).class_at(edition, member.class)?;
    let ty = match constant {
        Constant::FieldRef(_) => accessible_type(cx, caller, member.descriptor)?.mirror(cx),
        _ if named.is_interface() != matches!(constant, Constant::InterfaceMethodRef(_)) => {
            let method = vm::method::describe(named, member.name, member.descriptor);
            let message =
                format!("Inconsistent constant pool data in classfile for class {caller}. Method '{method}'");
            return Err(cx.throw(error::INCOMPATIBLE_CLASS_CHANGE, message));
        }
        _ => method_type(cx, caller, member.descriptor)?,
    };
    let name = cx.intern_mutf8(member.name)?;
    LINK_HANDLE.call(
        cx,
        &[caller.mirror(cx).into(), (kind as i32).into(), named.mirror(cx).into(), name.into(), ty.into()],
    )
}

/// A loadable constant as an object.
pub fn boxed_constant(cx: &Scope, edition: EditionRef, index: u16) -> Result<Option<Local<'_>>> {
    let ty = match edition.image().constant(index) {
        Constant::Integer(_) => BasicType::Int,
        Constant::Long(_) => BasicType::Long,
        Constant::Float(_) => BasicType::Float,
        Constant::Double(_) => BasicType::Double,
        Constant::Dynamic(dynamic) => descriptor::field_type(dynamic.descriptor),
        _ => BasicType::Reference,
    };
    boxing::wrap(cx, Some(ty), Resolver::loading(cx).constant(edition, index)?)
}

/// What the library needs to run a bootstrap method: caller, perhaps index, handle, name, type and static arguments.
pub struct Bootstrap<'s>(pub Vec<Value<'s>>);

impl<'s> Bootstrap<'s> {
    pub fn resolve(
        cx: &'s Scope,
        edition: EditionRef,
        index: u16,
        dynamic: DynamicRef<'_>,
        resolve_type: impl FnOnce() -> Result<Local<'s>>,
    ) -> Result<Self> {
        let method = edition.image().bootstrap_method(dynamic.bootstrap);
        let handle = Resolver::loading(cx).constant(edition, method.handle)?;
        let (name, ty) = (cx.intern_mutf8(dynamic.name)?, resolve_type()?);
        let all = cx.array_with(OBJECT.get(cx)?, method.arguments(), |cx, index| {
            boxed_constant(cx, edition, index)
        })?;
        // The library takes a lone argument bare, unless it could be mistaken for none or for several.
        let arguments = match all.len() {
            0 => None,
            1 => all.reference(cx, 0).filter(|only| !only.class().is_array()).or(Some(*all)),
            _ => Some(*all),
        };
        let mut all = vec![edition.class().mirror(cx).into()];
        all.extend(Linker::takes_index().then_some(Value::from(index)));
        all.extend([handle, name.into(), ty.into(), arguments.into()]);
        Ok(Self(all))
    }

    /// Wraps what is not an `Error` in one.
    pub fn fail(cx: &Scope, thrown: Thrown) -> Thrown {
        let cause = cx.catch(thrown);
        if ERROR.is_supertype_of(cause.class()) {
            return cx.throw_object(cause);
        }
        cx.throw_named(
            "java/lang/BootstrapMethodError",
            Some("bootstrap method initialization exception"),
            Some(cause),
        )
    }
}

/// See [`vm::Host::link_constant`].
pub fn constant(cx: &Scope, edition: EditionRef, index: u16) -> Result<Option<Local<'_>>> {
    let caller = edition.class();
    match edition.image().constant(index) {
        Constant::MethodType { descriptor } => method_type(cx, caller, descriptor).map(Some),
        Constant::MethodHandle { kind, reference } => {
            method_handle(cx, edition, kind, reference).map(Value::reference)
        }
        Constant::Dynamic(dynamic) => {
            let ty = || accessible_type(cx, caller, dynamic.descriptor).map(|class| class.mirror(cx));
            let value = Bootstrap::resolve(cx, edition, index, dynamic, ty)
                .and_then(|all| LINK_DYNAMIC.get().call(cx, &all.0));
            value.map(Value::reference).map_err(|thrown| Bootstrap::fail(cx, thrown))
        }
        other => panic!("the library has no part in resolving {other:?}"),
    }
}
