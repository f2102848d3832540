//! `java.lang.invoke`: the library's part in linking, and the VM's part in the library's member names.

mod constants;
pub mod lambdas;
pub mod member_name;
pub mod natives;

use classfile::{Constant, ReferenceKind};
pub use constants::constant;
use constants::{Bootstrap, Linker, method_type};
use vm::known::OBJECT;
use vm::{Adapter, ClassRef, EditionRef, KnownMethod, Result, Scope, Value, error};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

static LINK_CALL_SITE: Linker = Linker {
    indexed: KnownMethod::new(
        NATIVES,
        "linkCallSite",
        "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
         [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
    ),
    plain: KnownMethod::new(
        NATIVES,
        "linkCallSite",
        "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
         [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
    ),
};
static LINK_METHOD: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
     Ljava/lang/invoke/MemberName;",
);

/// Calls a linker, which answers with a member name and leaves the appendix in an array, its last argument.
fn adapter<'s>(cx: &'s Scope, linker: &KnownMethod, arguments: &[Value<'s>]) -> Result<Adapter<'s>> {
    let appendix = cx.new_array_of(OBJECT.get(cx)?, 1)?;
    let member = linker.call(cx, &[arguments, &[appendix.into()]].concat())?.reference();
    let method = member.and_then(|member| member_name::method(cx, member));
    let method = method.ok_or_else(|| cx.throw(error::LINKAGE, "bad value from MethodHandleNatives"))?;
    // The adapter's callers make no check of their own.
    method.class().initialize(cx)?;
    Ok(Adapter { method, appendix: appendix.reference(cx, 0) })
}

/// See [`vm::Host::link_call_site`].
pub fn call_site(cx: &Scope, caller: EditionRef, index: u16) -> Result<Adapter<'_>> {
    let Constant::InvokeDynamic(site) = caller.image().constant(index) else {
        panic!("constant {index} of {} is no call site", caller.class());
    };
    let bootstrap =
        Bootstrap::resolve(cx, caller, index, site, || method_type(cx, caller.class(), site.descriptor));
    bootstrap
        .and_then(|arguments| {
            lambdas::linking(caller, index, site.bootstrap, || {
                adapter(cx, LINK_CALL_SITE.get(), &arguments.0)
            })
        })
        .map_err(|thrown| Bootstrap::fail(cx, thrown))
}

/// See [`vm::Host::link_polymorphic`].
pub fn polymorphic<'s>(
    cx: &'s Scope,
    caller: ClassRef,
    holder: ClassRef,
    name: &[u8],
    descriptor: &[u8],
) -> Result<Adapter<'s>> {
    let arguments = [
        caller.mirror(cx).into(),
        (ReferenceKind::InvokeVirtual as i32).into(),
        holder.mirror(cx).into(),
        cx.intern_mutf8(name)?.into(),
        method_type(cx, caller, descriptor)?.into(),
    ];
    adapter(cx, &LINK_METHOD, &arguments)
}
