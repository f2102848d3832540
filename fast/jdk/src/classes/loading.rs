//! Finding and defining classes.

use std::ffi::CStr;

use abi::BasicType;
use classfile::{descriptor, mutf8};
use vm::class::MirrorParts;
use vm::loader::{Definition, Hidden};
use vm::{Class, ClassRef, Loader, Local, Result, Scope, Thrown, error, vm};

use crate::export::entry_points;
use crate::linking::lambdas;
use crate::security;

/// The flags of `ClassLoader.defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const PRIVILEGED: i32 = 8;

/// `ClassLoader.defineClass`. The name is in internal form.
pub fn define(
    cx: &Scope,
    name: Option<&[u8]>,
    loader: Option<Local<'_>>,
    bytes: &[u8],
    protection_domain: Option<Local<'_>>,
    source: &str,
) -> Result<ClassRef> {
    let parts = MirrorParts { protection_domain, class_data: None };
    Loader::of(cx, loader).define(cx, bytes, Definition { name, source, parts, hidden: None })
}

/// # Safety
/// `length` bytes must be at `start` for as long as the result is used.
unsafe fn buffer<'a>(start: *const u8, length: i32) -> &'a [u8] {
    match usize::try_from(length) {
        // SAFETY: the caller's promise.
        Ok(length @ 1..) => unsafe { std::slice::from_raw_parts(start, length) },
        _ => &[],
    }
}

fn not_found(cx: &Scope, name: &[u8]) -> Thrown {
    cx.throw(error::CLASS_NOT_FOUND, mutf8::to_string(name))
}

fn load(
    cx: &Scope,
    name: &[u8],
    initialize: bool,
    loader: Option<Local<'_>>,
    caller: Option<ClassRef>,
) -> Result<ClassRef> {
    let class = Loader::of(cx, loader).load(cx, name)?.ok_or_else(|| not_found(cx, name))?;
    if let Some(caller) = caller.filter(|_| loader.is_some() && security::has_manager(cx)) {
        security::check_package_access_by(cx, loader, caller, class.element())?;
    }
    if initialize {
        class.initialize(cx)?;
    }
    Ok(class)
}

/// `Class.forName`
pub fn for_name(
    cx: &Scope,
    string: Local<'_>,
    initialize: bool,
    loader: Option<Local<'_>>,
    caller: Option<ClassRef>,
) -> Result<ClassRef> {
    let given = cx.mutf8_of(string);
    if given.contains(&b'/') {
        return Err(not_found(cx, &given));
    }
    let name = super::with_slashes(given);
    if !descriptor::is_class_name(&name) {
        return Err(not_found(cx, &name));
    }
    load(cx, &name, initialize, loader, caller)
}

entry_points! {
    fn JVM_DefineClassWithSource(
        cx,
        name: Option<&'s CStr>,
        loader: Option<Local<'s>>,
        start: *const u8,
        length: i32,
        domain: Option<Local<'s>>,
        source: &'s [u8],
    ) -> ClassRef {
        // SAFETY: libjava passes its own copy of the class file.
        let bytes = unsafe { buffer(start, length) };
        define(cx, name.map(CStr::to_bytes), loader, bytes, domain, &mutf8::to_string(source))
    }

    fn JVM_LookupDefineClass(
        cx,
        lookup: ClassRef,
        name: Option<&'s CStr>,
        start: *const u8,
        length: i32,
        protection_domain: Option<Local<'s>>,
        initialize: bool,
        flags: i32,
        class_data: Option<Local<'s>>,
    ) -> ClassRef {
        if flags & HIDDEN == 0 && (flags & (NESTMATE | PRIVILEGED) != 0 || class_data.is_some()) {
            return Err(cx.throw(error::ILLEGAL_ARGUMENT, "only a hidden class can be a nestmate or have class data"));
        }
        let hidden = Hidden {
            nest_host: (flags & NESTMATE != 0).then(|| lookup.nest_host(cx)).transpose()?,
            is_strong: flags & STRONG != 0,
            is_privileged: flags & PRIVILEGED != 0,
        };
        let definition = Definition {
            name: name.map(CStr::to_bytes),
            source: &lookup.to_string(),
            parts: MirrorParts { protection_domain, class_data },
            hidden: (flags & HIDDEN != 0).then_some(hidden),
        };
        // SAFETY: libjava passes its own copy of the class file.
        let bytes = unsafe { buffer(start, length) };
        let class = lookup.loader().define(cx, bytes, definition)?;
        lambdas::defined(lookup, class);
        if initialize { class.initialize(cx) } else { class.link(cx) }.map(|()| class)
    }

    fn JVM_FindClassFromBootLoader(cx, name: &'s [u8]) -> Option<ClassRef> {
        vm().loaders.boot().load(cx, name)
    }

    fn JVM_FindClassFromCaller(cx, name: &'s [u8], initialize: bool, loader: Option<Local<'s>>, caller: Option<ClassRef>) -> ClassRef {
        load(cx, name, initialize, loader, caller)
    }

    fn JVM_FindLoadedClass(cx, loader: Option<Local<'s>>, name: Option<Local<'s>>) -> Option<ClassRef> {
        Ok(name.and_then(|name| Loader::of(cx, loader).find(&super::internal_name(cx, name))))
    }

    fn JVM_FindPrimitiveClass(cx, name: &'s [u8]) -> ClassRef {
        let mut classes = BasicType::ALL.map(Some).into_iter().chain([None]).map(Class::primitive);
        classes.find(|class| class.is_primitive() && class.name() == name).ok_or_else(|| not_found(cx, name))
    }
}
