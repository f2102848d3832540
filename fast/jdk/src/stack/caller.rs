//! Who is calling.

use vm::frame::JavaFrames;
use vm::loader::LoaderKind;
use vm::object::Array;
use vm::{ClassRef, Local, Result, Scope, error};

use super::Role;
use crate::export::entry_points;
use crate::reflection::class_array;

/// `Reflection.getCallerClass`: the caller of the method that calls it.
pub fn caller_class(cx: &Scope) -> Result<Option<ClassRef>> {
    let mut methods = JavaFrames::of(cx).map(|at| at.method).skip(1);
    let asker = methods.next();
    if asker.is_some_and(|asker| !Role::CALLER_SENSITIVE.fits(asker)) {
        return Err(cx.throw(error::INTERNAL, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(methods.find(|&method| !Role::INTERMEDIARY.fits(method)).map(|method| method.class()))
}

entry_points! {
    fn JVM_GetCallerClass(cx) -> Option<ClassRef> {
        caller_class(cx)
    }

    fn JVM_GetClassContext(cx) -> Array<'s> {
        let methods = JavaFrames::of(cx).map(|at| at.method).filter(|&method| !Role::INTERMEDIARY.fits(method) && !method.flags().is_native());
        class_array(cx, methods.collect::<Vec<_>>(), |_, method| Ok(method.class()))
    }

    fn JVM_LatestUserDefinedLoader(cx) -> Option<Local<'s>> {
        let mut loaders = JavaFrames::of(cx).map(|at| at.method.class().loader());
        Ok(loaders.find(|loader| !loader.is_privileged() && loader.kind() != LoaderKind::Reflection).and_then(|loader| loader.object(cx)))
    }
}
