//! Calls of the signature-polymorphic methods of `MethodHandle` and `VarHandle` (JVMS 2.9.3).

use std::sync::LazyLock;

use abi::call::Shape;
use abi::method::{HandleLayout, HandlePrimitive};
use classfile::bytecode::InvokeKind;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Resolver, Target};
use crate::method::{Synthetic, describe, shape_of};
use crate::{ClassRef, KnownClass, MethodRef, Result, Scope, error, vm};

static PRIMITIVES: LazyLock<Mutex<FxHashMap<(HandlePrimitive, Shape), MethodRef>>> =
    LazyLock::new(Mutex::default);

/// The fields from a method handle to its method, with their classes.
static CHAIN: [(KnownClass, &str); 4] = [
    (KnownClass::new("java/lang/invoke/MethodHandle"), "form"),
    (KnownClass::new("java/lang/invoke/LambdaForm"), "vmentry"),
    (KnownClass::new("java/lang/invoke/MemberName"), "method"),
    (KnownClass::new("java/lang/invoke/ResolvedMethodName"), "vmTarget"),
];

/// `None` until a primitive has been linked.
pub fn handle_layout() -> Option<HandleLayout> {
    let offset =
        |step: usize| Some(CHAIN[step].0.loaded()?.field_named(CHAIN[step].1.as_bytes())?.offset as i32);
    Some(HandleLayout {
        form: offset(0)?,
        form_entry: offset(1)?,
        member_method: offset(2)?,
        method_target: offset(3)?,
    })
}

fn downcall_offset() -> Option<i32> {
    static ENTRY_POINT: KnownClass = KnownClass::new("jdk/internal/foreign/abi/NativeEntryPoint");
    Some(ENTRY_POINT.loaded()?.field_named(b"downcallStubAddress")?.offset as i32)
}

/// One of `MethodHandle`'s signature-polymorphic methods, once there are handles.
pub(crate) fn handle_method(name: &[u8]) -> MethodRef {
    CHAIN[0].0.loaded().and_then(|class| declaration(class, name)).expect("`MethodHandle` declares it")
}

/// The method that calls its first argument, a method handle whose type has this shape.
pub(crate) fn basic_invoker(cx: &Scope, shape: &Shape) -> Result<MethodRef> {
    let mut shape = shape.clone();
    shape.parameters.insert(0, abi::Kind::Reference);
    Resolver::loading(cx).primitive(handle_method(b"invokeBasic"), HandlePrimitive::InvokeBasic, shape)
}

fn declaration(class: ClassRef, name: &[u8]) -> Option<MethodRef> {
    let is_handle = class.loader().is_boot()
        && matches!(class.name(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle");
    let mut methods = class.methods().iter().take_while(|_| is_handle);
    methods.find(|method| {
        method.flags().is_native()
            && method.flags().is_varargs()
            && method.name() == name
            && method.descriptor().starts_with(b"([Ljava/lang/Object;)")
    })
}

/// A subclass's own method of the same name and descriptor comes first.
fn inherited_declaration(class: ClassRef, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
    let mut classes = class.superclasses().take_while(|class| class.loader().is_boot());
    let declared = classes.find_map(|class| declaration(class, name))?;
    class.lookup_method(name, descriptor).is_none_or(|found| found == declared).then_some(declared)
}

pub(super) fn is_polymorphic(class: ClassRef, name: &[u8], descriptor: &[u8]) -> bool {
    inherited_declaration(class, name, descriptor).is_some()
}

/// The one method for a primitive and a shape, which goes by the name of `declared`.
fn primitive_method(declared: MethodRef, primitive: HandlePrimitive, shape: Shape) -> Option<MethodRef> {
    let mut known = PRIMITIVES.lock();
    let key = (primitive, shape);
    if !known.contains_key(&key) {
        let method = declared.class().synthesize(declared, Synthetic::Primitive(primitive), key.1.clone())?;
        known.insert(key.clone(), method);
    }
    Some(known[&key])
}

impl<'s> Resolver<'s> {
    /// `None` if the method is not signature polymorphic.
    pub(super) fn polymorphic(
        self,
        from: Option<ClassRef>,
        kind: InvokeKind,
        named: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Option<Target<'s>>> {
        let Some(declared) = inherited_declaration(named, name, descriptor) else { return Ok(None) };
        let holder = declared.class();
        let call = || describe(named, name, descriptor);
        if let Some(from) = from
            && !self.may_access(from, named, holder, declared.flags())?
        {
            return Err(self.fail(error::ILLEGAL_ACCESS, || {
                format!("class {from} tried to access method '{}'", call())
            }));
        }
        let is_static = declared.flags().is_static();
        if is_static != (kind == InvokeKind::Static) {
            return Err(
                self.fail(error::INCOMPATIBLE_CLASS_CHANGE, || format!("Wrong kind of call of '{}'", call()))
            );
        }
        let primitive = match name {
            b"invokeBasic" => HandlePrimitive::InvokeBasic,
            b"linkToStatic" => HandlePrimitive::LinkToStatic,
            b"linkToSpecial" => HandlePrimitive::LinkToSpecial,
            b"linkToVirtual" => HandlePrimitive::LinkToVirtual,
            b"linkToInterface" => HandlePrimitive::LinkToInterface,
            b"linkToNative" if let Some(offset) = downcall_offset() => HandlePrimitive::LinkToNative(offset),
            // The incubating linker of JDK 17 is not supported.
            _ if !declared.flags().is_public() => {
                return Err(self.fail(error::UNSATISFIED_LINK, || format!("'{}'", call())));
            }
            _ => {
                self.require_loading()?;
                let adapter =
                    vm().host.link_polymorphic(self.cx, from.unwrap_or(holder), holder, name, descriptor)?;
                return Ok(Some(Target::adapted(adapter)));
            }
        };
        let method = self.primitive(declared, primitive, shape_of(descriptor, !is_static))?;
        Ok(Some(Target::direct(method, named)))
    }

    fn primitive(self, declared: MethodRef, primitive: HandlePrimitive, shape: Shape) -> Result<MethodRef> {
        if handle_layout().is_none() {
            self.require_loading()?;
            CHAIN.iter().try_for_each(|(class, _)| class.get(self.cx).map(drop))?;
        }
        primitive_method(declared, primitive, shape).ok_or_else(|| self.exhausted())
    }
}
