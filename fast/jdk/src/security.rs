//! The VM's part in access control and the security manager, which JDK 25 lacks.

use smallvec::SmallVec;
use vm::frame::JavaFrames;
use vm::{Class, ClassRef, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope};

use crate::export::entry_points;
use crate::release::{Release, release};
use crate::stack::Role;

const CONTEXT: &str = "java/security/AccessControlContext";

static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
static MANAGER: KnownField<Reference> = KnownField::new("java/lang/System", "security");
static CHECK_PACKAGE_ACCESS: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "checkPackageAccess",
    "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V",
);
static DOMAIN_CLASS: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static CONTEXT_CLASS: KnownClass = KnownClass::new(CONTEXT);
static DOMAINS: KnownField<Reference> = KnownField::new(CONTEXT, "context");
static PRIVILEGED_CONTEXT: KnownField<Reference> = KnownField::new(CONTEXT, "privilegedContext");
static IS_PRIVILEGED: KnownField<bool> = KnownField::new(CONTEXT, "isPrivileged");
static IS_AUTHORIZED: KnownField<bool> = KnownField::new(CONTEXT, "isAuthorized");
static INHERITED: KnownField<Reference> =
    KnownField::new("java/lang/Thread", "inheritedAccessControlContext");

/// See [`vm::Host::has_security_manager`].
pub fn has_manager(cx: &Scope) -> bool {
    release() < Release::Jdk25
        && cx.nested(|cx| SYSTEM.loaded().is_some_and(|system| MANAGER.get(cx, system.mirror(cx)).is_some()))
}

/// See [`vm::Host::check_package_access`].
pub fn check_package_access(cx: &Scope, from: ClassRef, class: ClassRef) -> Result<()> {
    check_package_access_by(cx, from.loader().object(cx), from, class)
}

/// Lets `loader`, through which `from` found `class`, consult the security manager.
pub fn check_package_access_by(
    cx: &Scope,
    loader: Option<Local<'_>>,
    from: ClassRef,
    class: ClassRef,
) -> Result<()> {
    let Some((loader, domain)) = loader.zip(from.protection_domain(cx)).filter(|_| !class.is_primitive())
    else {
        return Ok(());
    };
    CHECK_PACKAGE_ACCESS.call(cx, &[loader.into(), class.mirror(cx).into(), domain.into()]).map(drop)
}

/// The protection domains on the stack, down to the newest privileged action. Null if that action and all
/// above it are the system's own.
pub fn stack_context(cx: &Scope) -> Result<Option<Local<'_>>> {
    let (mut domains, mut privileged) = (SmallVec::<[Local<'_>; 4]>::new(), None);
    let mut previous = None;
    let mut frames = JavaFrames::of(cx);
    while let Some(frame) = frames.next() {
        let mut class = Some(frame.method.class());
        if Role::PRIVILEGE_BOUNDARY.fits(frame.method) {
            privileged = Some(frames.reference_local(cx, 1));
            class = frames.reference_local(cx, 2).and_then(Class::of_mirror);
        }
        if std::mem::replace(&mut previous, class) != class {
            let domain = class.and_then(|class| class.protection_domain(cx));
            domains.extend(domain.filter(|domain| !domains.contains(domain)));
        }
        if privileged.is_some() {
            break;
        }
    }
    if domains.is_empty() && privileged.is_some_and(|context| context.is_none()) {
        return Ok(None);
    }
    let context = cx.new_instance(CONTEXT_CLASS.get(cx)?)?;
    if !domains.is_empty() {
        let array =
            cx.array_with(DOMAIN_CLASS.get(cx)?, domains.iter(), |cx, &domain| Ok(Some(cx.keep(domain))))?;
        DOMAINS.set(context, Some(*array));
    }
    PRIVILEGED_CONTEXT.set(context, privileged.flatten());
    IS_PRIVILEGED.set(context, privileged.is_some());
    IS_AUTHORIZED.set(context, true);
    Ok(Some(context))
}

entry_points! {
    fn JVM_GetStackAccessControlContext(cx) -> Option<Local<'s>> {
        stack_context(cx)
    }

    fn JVM_GetInheritedAccessControlContext(cx) -> Option<Local<'s>> {
        Ok(cx.current_thread().and_then(|thread| INHERITED.get(cx, thread)))
    }
}
