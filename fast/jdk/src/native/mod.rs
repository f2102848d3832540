//! Finding the code of native methods.

mod foreign;
mod inflater;
pub mod linker;
mod mangle;
mod object;

use vm::{KnownMethod, MethodRef, Native, Result, Scope, error};

use crate::agents::prefixes;
use crate::boot::launch;
use crate::release::{Release, release};
use crate::{builtin, c};

const LOADER: &str = "java/lang/ClassLoader";

static FIND_NATIVE: KnownMethod =
    KnownMethod::new(LOADER, "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J");
/// JDK 25 also takes the method's class and name, and warns if its module has no native access.
static FIND_RESTRICTED_NATIVE: KnownMethod = KnownMethod::new(
    LOADER,
    "findNative",
    "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
);

pub fn link(cx: &Scope, method: MethodRef) -> Result<Native> {
    if let Some(own) = own_code(method) {
        return Ok(own);
    }
    let mut function = find_function(cx, method)?;
    if let Some(wrapper) = prefixes::wrapper_of(method).filter(|_| function.is_none()) {
        function = find_function(cx, wrapper)?;
    }
    function
        .map(|function| inflater::wrap(method, foreign::native(method, function)))
        .ok_or_else(|| cx.throw(error::UNSATISFIED_LINK, format!("'{method}'")))
}

/// `RegisterNatives`; a null `function` unbinds. What the VM implements itself stays, since it is faster
/// than the `JVM_*` function that libjava registers for it.
pub fn register(method: MethodRef, function: usize) {
    method
        .bind((function != 0).then(|| own_code(method).unwrap_or_else(|| foreign::native(method, function))));
}

fn own_code(method: MethodRef) -> Option<Native> {
    method.class().loader().is_boot().then(|| object::find(method).or_else(|| builtin::find(method)))?
}

fn find_function(cx: &Scope, method: MethodRef) -> Result<Option<usize>> {
    let loader = method.class().loader();
    let Some(names) = mangle::names(method.class().name(), method.name(), method.descriptor()) else {
        return Ok(None);
    };
    if loader.is_boot()
        && let Some(function) = names.iter().find_map(|name| launch().libjava.find(&c::string(name.as_str())))
    {
        return Ok(Some(function.as_ptr().expose_provenance()));
    }
    for name in names {
        let (loader, name) = (loader.object(cx).into(), cx.new_string(&name)?.into());
        let function = if release() >= Release::Jdk25 {
            let (class, own_name) = (method.class().mirror(cx), cx.string_from_mutf8(method.name())?);
            FIND_RESTRICTED_NATIVE.call(cx, &[loader, class.into(), name, own_name.into()])
        } else {
            FIND_NATIVE.call(cx, &[loader, name])
        };
        let function = function?.long();
        if function != 0 {
            return Ok(Some(function as usize));
        }
    }
    Ok(None)
}
