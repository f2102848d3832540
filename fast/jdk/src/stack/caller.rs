//! Who is calling.

use classfile::KnownAnnotations;
use vm::frame::JavaFrames;
use vm::loader::LoaderKind;
use vm::object::Array;
use vm::{ClassRef, KnownClass, Local, MethodRef, Result, Scope, error};

use crate::export::entry_points;
use crate::reflection::class_array;

static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

/// Whether a method only passes a call on, for reflection or a method handle.
pub fn is_intermediary(method: MethodRef) -> bool {
    let class = method.class();
    class.is_magic() && METHOD_ACCESSOR.is_supertype_of(class)
        || class.name() == b"java/lang/reflect/Method" && method.name() == b"invoke"
        || method.synthetic().is_some()
        || method.annotations().contains(KnownAnnotations::LAMBDA_FORM_COMPILED)
}

/// `Reflection.getCallerClass`: the caller of the method that calls it.
pub fn caller_class(cx: &Scope) -> Result<Option<ClassRef>> {
    let mut methods = JavaFrames::of(cx).map(|at| at.method).skip(1);
    let asker = methods.next();
    if asker.is_some_and(|asker| !asker.annotations().contains(KnownAnnotations::CALLER_SENSITIVE)) {
        return Err(cx.throw(error::INTERNAL, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(methods.find(|&method| !is_intermediary(method)).map(|method| method.class()))
}

entry_points! {
    fn JVM_GetCallerClass(cx) -> Option<ClassRef> {
        caller_class(cx)
    }

    fn JVM_GetClassContext(cx) -> Array<'s> {
        let methods = JavaFrames::of(cx).map(|at| at.method).filter(|&method| !is_intermediary(method) && !method.flags().is_native());
        class_array(cx, methods.collect::<Vec<_>>(), |_, method| Ok(method.class()))
    }

    fn JVM_LatestUserDefinedLoader(cx) -> Option<Local<'s>> {
        let mut loaders = JavaFrames::of(cx).map(|at| at.method.class().loader());
        Ok(loaders.find(|loader| !loader.is_privileged() && loader.kind() != LoaderKind::Reflection).and_then(|loader| loader.object(cx)))
    }
}
