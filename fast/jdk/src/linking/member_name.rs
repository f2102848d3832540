//! `MemberName`: the library's name for a field or method, which the VM resolves.

use abi::link::Dispatch;
use classfile::bytecode::InvokeKind;
use classfile::{AccessFlags, KnownAnnotations, ReferenceKind};
use vm::known::STRING;
use vm::resolve::Resolver;
use vm::{
    Class, ClassRef, Field, KnownClass, KnownField, Local, Method, MethodRef, Reference, Result, Scope,
    error, vm,
};

use crate::export::non_null;

const MEMBER: &str = "java/lang/invoke/MemberName";
const RESOLVED: &str = "java/lang/invoke/ResolvedMethodName";
const TYPE: &str = "java/lang/invoke/MethodType";

pub static HOLDER: KnownField<Reference> = KnownField::new(MEMBER, "clazz");
pub static NAME: KnownField<Reference> = KnownField::new(MEMBER, "name");
pub static MEMBER_TYPE: KnownField<Reference> = KnownField::new(MEMBER, "type");
pub static FLAGS: KnownField<i32> = KnownField::new(MEMBER, "flags");
/// A field's offset; a method's table offset, or -1 if it is called directly.
pub static INDEX: KnownField<i64> = KnownField::new(MEMBER, "vmIndex");
static METHOD: KnownField<Reference> = KnownField::new(MEMBER, "method");
static RESOLVED_CLASS: KnownClass = KnownClass::new(RESOLVED);
static TARGET: KnownField<u32> = KnownField::new(RESOLVED, "vmTarget");
static TARGET_HOLDER: KnownField<Reference> = KnownField::new(RESOLVED, "vmholder");
static RESULT: KnownField<Reference> = KnownField::new(TYPE, "rtype");
static PARAMETERS: KnownField<Reference> = KnownField::new(TYPE, "ptypes");

pub const IS_METHOD: i32 = 1 << 16;
pub const IS_CONSTRUCTOR: i32 = 1 << 17;
pub const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: u32 = 24;

pub fn holder(cx: &Scope, member: Local<'_>) -> Option<ClassRef> {
    HOLDER.get(cx, member).and_then(Class::of_mirror)
}

/// What a `MethodType` returns.
pub fn result_type(cx: &Scope, ty: Local<'_>) -> Option<ClassRef> {
    RESULT.get(cx, ty).and_then(Class::of_mirror)
}

/// The method of a resolved member name.
pub fn method(cx: &Scope, member: Local<'_>) -> Option<MethodRef> {
    METHOD.get(cx, member).map(resolved_method)
}

/// A `ResolvedMethodName`.
pub fn new_resolved(cx: &Scope, method: MethodRef) -> Result<Local<'_>> {
    let resolved = cx.new_instance(RESOLVED_CLASS.get(cx)?)?;
    TARGET.set(resolved, method.address());
    TARGET_HOLDER.set(resolved, Some(method.class().mirror(cx)));
    Ok(resolved)
}

pub fn resolved_method(resolved: Local<'_>) -> MethodRef {
    // SAFETY: only `new_resolved` fills these objects in, and each keeps its method's class alive.
    unsafe { Method::from_address(TARGET.get(resolved)) }
}

/// The flags of a method's member name, without the kind of reference.
pub fn flags_of(method: MethodRef) -> i32 {
    let sort = if method.info().is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive =
        if method.annotations().contains(KnownAnnotations::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    i32::from(method.flags().bits()) | sort | sensitive
}

/// The field of a resolved member name.
pub fn field(cx: &Scope, member: Local<'_>) -> Option<Field> {
    let flags = FLAGS.get(member);
    let is_static = AccessFlags::from_bits_retain(flags as u16).is_static();
    holder(cx, member).filter(|_| flags & IS_FIELD != 0)?.field_at(INDEX.get(member) as u32, is_static)
}

/// Resolves a member name to a method that was found through `named`, and is called by `dispatch`.
pub fn set_method(
    cx: &Scope,
    member: Local<'_>,
    method: MethodRef,
    named: ClassRef,
    dispatch: Dispatch,
) -> Result<()> {
    let resolved = new_resolved(cx, method)?;
    let (kind, holder) = match dispatch {
        _ if method.flags().is_static() => (ReferenceKind::InvokeStatic, method.class()),
        Dispatch::Direct => (ReferenceKind::InvokeSpecial, method.class()),
        Dispatch::Virtual => (ReferenceKind::InvokeVirtual, method.class()),
        Dispatch::Interface if named.is_interface() => (ReferenceKind::InvokeInterface, method.class()),
        // To the library, a class declares the interface methods that it inherits.
        Dispatch::Interface => (ReferenceKind::InvokeVirtual, named),
    };
    FLAGS.set(member, flags_of(method) | (kind as i32) << KIND_SHIFT);
    INDEX.set(member, if dispatch == Dispatch::Direct { -1 } else { method.header().table_offset.into() });
    METHOD.set(member, Some(resolved));
    HOLDER.set(member, Some(holder.mirror(cx)));
    Ok(())
}

/// Resolves a member name to a method as its own class declares it.
pub fn set_declared_method(cx: &Scope, member: Local<'_>, method: MethodRef) -> Result<()> {
    let is_final = method.flags().is_final() || method.class().flags().is_final();
    set_method(
        cx,
        member,
        method,
        method.class(),
        if is_final { Dispatch::Direct } else { method.dispatch() },
    )
}

pub fn set_field(cx: &Scope, member: Local<'_>, field: Field, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => ReferenceKind::GetField,
        (true, false) => ReferenceKind::GetStatic,
        (false, true) => ReferenceKind::PutField,
        (true, true) => ReferenceKind::PutStatic,
    };
    let trusted = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    FLAGS.set(member, i32::from(field.flags.bits()) | IS_FIELD | trusted | (kind as i32) << KIND_SHIFT);
    INDEX.set(member, field.offset.into());
    HOLDER.set(member, Some(field.holder.mirror(cx)));
}

/// Whether only a call site, and no member name, can be linked to a method of this name.
pub fn needs_call_site(class: ClassRef, name: &[u8]) -> bool {
    let is_handle = matches!(class.name(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle");
    let is_generic = |method: &Method| {
        let polymorphic = AccessFlags::PUBLIC | AccessFlags::NATIVE | AccessFlags::VARARGS;
        method.flags().contains(polymorphic) && method.name() == name
    };
    is_handle && class.methods().iter().any(is_generic)
}

/// The descriptor of a member's type, which is a `Class`, a `MethodType` or a descriptor already.
pub fn descriptor(cx: &Scope, ty: Local<'_>) -> Option<Vec<u8>> {
    let of_class = |mirror: Option<Local<'_>>| Some(Class::of_mirror(mirror?)?.descriptor());
    if STRING.is_supertype_of(ty.class()) {
        return Some(cx.mutf8_of(ty));
    }
    if ty.class().name() != TYPE.as_bytes() {
        return of_class(Some(ty));
    }
    let parameters = PARAMETERS.get(cx, ty)?.as_array()?;
    let mut text = vec![b'('];
    for index in 0..parameters.len() {
        text.extend(cx.nested(|cx| of_class(parameters.reference(cx, index)))?);
    }
    text.push(b')');
    text.extend(of_class(RESULT.get(cx, ty))?);
    Some(text)
}

/// What an unresolved member name asks for.
pub struct Request {
    named: ClassRef,
    name: Vec<u8>,
    descriptor: Vec<u8>,
    kind: ReferenceKind,
}

impl Request {
    pub fn of(cx: &Scope, member: Local<'_>) -> Result<Self> {
        let request = || {
            Some(Self {
                named: holder(cx, member)?,
                name: cx.mutf8_of(NAME.get(cx, member)?),
                descriptor: descriptor(cx, MEMBER_TYPE.get(cx, member)?)?,
                kind: ReferenceKind::from_number((FLAGS.get(member) >> KIND_SHIFT) as u8 & 0xf)?,
            })
        };
        request().ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "nothing to resolve"))
    }

    /// Whether resolving is sure to fail for want of such a method, which is cheaper to learn than to throw.
    pub fn is_hopeless(&self) -> bool {
        let is_polymorphic = self.named.name().ends_with(b"Handle");
        self.descriptor.starts_with(b"(")
            && !is_polymorphic
            && self.named.lookup_method(&self.name, &self.descriptor).is_none()
    }

    /// With a `caller`, checks its access and loader constraints.
    pub fn resolve(&self, cx: &Scope, member: Local<'_>, caller: Option<ClassRef>) -> Result<()> {
        let resolver = Resolver::loading(cx);
        caller.map(|caller| resolver.check_class(caller, self.named)).transpose()?;
        self.named.link(cx)?;
        let kind = match self.kind {
            ReferenceKind::GetField | ReferenceKind::GetStatic => {
                return self.resolve_field(cx, member, caller, false);
            }
            ReferenceKind::PutField | ReferenceKind::PutStatic => {
                return self.resolve_field(cx, member, caller, true);
            }
            ReferenceKind::InvokeVirtual => InvokeKind::Virtual,
            ReferenceKind::InvokeStatic => InvokeKind::Static,
            ReferenceKind::InvokeSpecial | ReferenceKind::NewInvokeSpecial => InvokeKind::Special,
            ReferenceKind::InvokeInterface => InvokeKind::Interface,
        };
        let is_constructor = FLAGS.get(member) & IS_CONSTRUCTOR != 0;
        if self.name.starts_with(b"<") && !(is_constructor && self.name == b"<init>")
            || needs_call_site(self.named, &self.name)
        {
            return Err(cx.throw(error::NO_SUCH_METHOD, "method resolution failed"));
        }
        if kind == if self.named.is_interface() { InvokeKind::Virtual } else { InvokeKind::Interface } {
            let (found, expected) =
                if self.named.is_interface() { ("interface", "class") } else { ("class", "interface") };
            let message = format!("Found {found} {}, but {expected} was expected", self.named);
            return Err(cx.throw(error::INCOMPATIBLE_CLASS_CHANGE, message));
        }
        let target = resolver.method(caller, kind, self.named, &self.name, &self.descriptor)?;
        if kind == InvokeKind::Special && target.method.flags().is_abstract() {
            return Err(cx.throw(error::ABSTRACT_METHOD, format!("'{}'", target.method)));
        }
        let dispatch = if target.method.flags().is_final() { Dispatch::Direct } else { target.dispatch };
        set_method(cx, member, target.method, self.named, dispatch)
    }

    /// The library checks access to fields itself.
    fn resolve_field(
        &self,
        cx: &Scope,
        member: Local<'_>,
        caller: Option<ClassRef>,
        is_setter: bool,
    ) -> Result<()> {
        let field = Resolver::loading(cx).field(None, self.named, &self.name, &self.descriptor)?;
        if let Some(caller) = caller
            && let Err(name) =
                vm().loaders.constrain(&self.descriptor, caller.loader(), field.holder.loader())
        {
            let message = format!(
                "loader constraint violation: {caller} and {field} have different Class objects for {name}"
            );
            return Err(cx.throw(error::LINKAGE, message));
        }
        set_field(cx, member, field, is_setter);
        Ok(())
    }
}

/// Gives a resolved member name the name and type that it lacks.
pub fn expand(cx: &Scope, member: Local<'_>) -> Result<()> {
    let of_method = method(cx, member).map(|method| (method.name(), method.descriptor()));
    let of_field = || field(cx, member).map(|field| (field.name(), field.descriptor()));
    let (name, descriptor) = non_null(cx, of_method.or_else(of_field))?;
    fill_in(cx, member, [(&NAME, name), (&MEMBER_TYPE, descriptor)])
}

/// Gives each of these fields its text, if it is null.
pub fn fill_in(cx: &Scope, object: Local<'_>, texts: [(&KnownField<Reference>, &[u8]); 2]) -> Result<()> {
    for (slot, text) in texts {
        if slot.get(cx, object).is_none() {
            slot.set(object, Some(cx.intern_mutf8(text)?));
        }
    }
    Ok(())
}
