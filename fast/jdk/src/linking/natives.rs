//! The natives of `MethodHandleNatives`.

use classfile::AccessFlags;
use vm::known::OBJECT;
use vm::object::Array;
use vm::{ClassRef, Field, KnownClass, KnownField, Local, Reference, Result, Scope, error};

use super::member_name::{self, FLAGS, INDEX, IS_FIELD, Request};
use crate::builtin::{Function, natives, nothing};
use crate::reflection::{boxing, field_of, method_of};

static REFLECTED_FIELD: KnownClass = KnownClass::new("java/lang/reflect/Field");
static CALL_SITE_TARGET: KnownField<Reference> = KnownField::new("java/lang/invoke/CallSite", "target");

/// The mode of `MethodHandles.publicLookup`, whose lookup class means nothing.
const UNCONDITIONAL: i32 = 32;

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"init" => init,
        b"expand" => member_name::expand,
        b"resolve" => resolve,
        b"objectFieldOffset" | b"staticFieldOffset" => field_offset,
        b"staticFieldBase" => field_base,
        b"getMemberVMInfo" => describe,
        b"setCallSiteTargetNormal" | b"setCallSiteTargetVolatile" => set_target,
        b"getNamedCon" => named_constant,
        // Nothing hangs on a call site's context.
        b"registerNatives" | b"clearCallSiteContext" => nothing,
    }
}

fn init(cx: &Scope, member: Local<'_>, reflected: Local<'_>) -> Result<()> {
    if REFLECTED_FIELD.is_supertype_of(reflected.class()) {
        member_name::set_field(cx, member, field_of(cx, reflected)?, false);
        return Ok(());
    }
    let method = method_of(cx, reflected)?;
    if member_name::needs_call_site(method.class(), method.name()) {
        return Ok(());
    }
    member_name::set_declared_method(cx, member, method)
}

fn resolve<'s>(
    cx: &'s Scope,
    member: Local<'s>,
    caller: Option<ClassRef>,
    modes: i32,
    is_speculative: bool,
) -> Result<Option<Local<'s>>> {
    if member_name::method(cx, member).is_some() {
        return Ok(Some(member));
    }
    let request = Request::of(cx, member)?;
    if is_speculative && request.is_hopeless() {
        return Ok(None);
    }
    // A public lookup adds no loader constraints, so its class serves only to refuse what is not public.
    let is_public = modes & UNCONDITIONAL != 0;
    let resolved = request.resolve(cx, member, caller.filter(|_| !is_public)).and_then(|()| {
        let is_doubtful = is_public && !AccessFlags::from_bits_retain(FLAGS.get(member) as u16).is_public();
        if is_doubtful { request.resolve(cx, member, caller) } else { Ok(()) }
    });
    match resolved {
        Err(thrown) if is_speculative => cx.catch_only(thrown, &error::LINKAGE_ERROR).map(|_| None),
        resolved => resolved.map(|()| Some(member)),
    }
}

fn resolved_field(cx: &Scope, member: Local<'_>) -> Result<Field> {
    member_name::field(cx, member)
        .ok_or_else(|| cx.throw(error::INTERNAL, "the member name is no resolved field"))
}

fn field_offset(cx: &Scope, member: Local<'_>) -> Result<i64> {
    resolved_field(cx, member).map(|field| field.offset.into())
}

fn field_base(cx: &Scope, member: Local<'_>) -> Result<ClassRef> {
    resolved_field(cx, member).map(|field| field.holder)
}

/// The index and target of a member name, for the library's assertions.
fn describe<'s>(cx: &'s Scope, member: Local<'s>) -> Result<Array<'s>> {
    let info = cx.new_array_of(OBJECT.get(cx)?, 2)?;
    info.set_reference(0, boxing::wrap(cx, Some(abi::BasicType::Long), INDEX.get(member).into())?);
    info.set_reference(
        1,
        if FLAGS.get(member) & IS_FIELD != 0 { member_name::HOLDER.get(cx, member) } else { Some(member) },
    );
    Ok(info)
}

fn set_target(cx: &Scope, site: Local<'_>, target: Option<Local<'_>>) -> Result<()> {
    CALL_SITE_TARGET.set(site, target);
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    vm::jit::call_site_changed(cx, site);
    Ok(())
}

/// Lists constants for the library to compare with its own, until a name is left null. The VM offers none.
fn named_constant(_: &Scope) -> Result<i32> {
    Ok(0)
}
