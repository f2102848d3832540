//! Classes, and the binding of their native methods.

use std::ffi::CStr;

use classfile::{descriptor, mutf8};
use vm::frame::JavaFrames;
use vm::method::describe;
use vm::{Class, ClassRef, KnownMethod, Loader, Local, Result, Scope, error, vm};

use super::{Done, functions, items};
use crate::agents::prefixes;
use crate::c::Text;
use crate::native;

const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";
static LIBRARY_OWNER: KnownMethod = KnownMethod::new(LIBRARIES, "getFromClass", "()Ljava/lang/Class;");
static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// A `JNINativeMethod`.
#[repr(C)]
pub struct Registration {
    name: Text<'static>,
    descriptor: Text<'static>,
    function: usize,
}

/// The class on whose behalf C code runs: that of the native method, or the one that loads the library.
fn calling_class(cx: &Scope) -> Result<Option<ClassRef>> {
    let caller = JavaFrames::of(cx).next().map(|frame| frame.method.class());
    if caller.is_some_and(|class| class.loader().is_boot() && class.name() == LIBRARIES.as_bytes()) {
        return Ok(LIBRARY_OWNER.call(cx, &[])?.reference().and_then(Class::of_mirror));
    }
    Ok(caller)
}

fn register(cx: &Scope, class: ClassRef, registration: &Registration) -> Result<()> {
    let (name, descriptor) = (registration.name.bytes(), registration.descriptor.bytes());
    let refuse = |fault: &str| {
        let method = match descriptor::is_method_descriptor(descriptor) {
            true => describe(class, name, descriptor),
            false => format!("{class}.{}{}", mutf8::to_string(name), mutf8::to_string(descriptor)),
        };
        cx.throw(error::NO_SUCH_METHOD, format!("Method '{method}' {fault}"))
    };
    let named = class.superclasses().find_map(|class| class.find_method(name, descriptor));
    match named.map(|method| prefixes::wrapped_by(method).unwrap_or(method)) {
        None => Err(refuse("name or signature does not match")),
        Some(method) if !method.flags().is_native() => Err(refuse("is not declared as native")),
        Some(method) => {
            native::register(method, registration.function);
            Ok(())
        }
    }
}

functions! {
    pub fn DefineClass(cx, name: Option<&'s CStr>, loader: Option<Local<'s>>, bytes: *const u8, length: i32) -> ClassRef {
        // SAFETY: the caller passes that many bytes.
        crate::classes::define(cx, name.map(CStr::to_bytes), loader, unsafe { items(bytes, length) }, None, "")
    }

    pub fn FindClass(cx, name: Option<&'s CStr>) -> ClassRef {
        let name = name.ok_or_else(|| cx.throw(error::NO_CLASS_DEF_FOUND, "No class name given"))?.to_bytes();
        let loader = match calling_class(cx)? {
            Some(caller) => caller.loader(),
            None if vm().modules.is_base_defined() => Loader::of(cx, SYSTEM_LOADER.call(cx, &[])?.reference()),
            None => vm().loaders.boot(),
        };
        // HotSpot takes a descriptor too, and libraries have come to rely on that.
        let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
        let class = loader.resolve(cx, name)?;
        class.initialize(cx).map(|()| class)
    }

    pub fn GetSuperclass(_, class: ClassRef) -> Option<ClassRef> {
        Ok(class.superclass().filter(|_| !class.is_interface()))
    }

    pub fn IsAssignableFrom(_, class: ClassRef, supertype: ClassRef) -> bool {
        Ok(class.is_subtype_of(supertype))
    }

    pub fn GetModule(cx, class: ClassRef) -> Option<Local<'s>> {
        Ok(class.module().object(cx))
    }

    pub fn RegisterNatives(cx, class: ClassRef, registrations: *const Registration, count: i32) -> Done {
        // SAFETY: the caller passes that many.
        unsafe { items(registrations, count) }.iter().try_for_each(|one| register(cx, class, one)).map(|()| Done)
    }

    pub fn UnregisterNatives(_, class: ClassRef) -> Done {
        class.methods().iter().filter(|method| method.flags().is_native()).for_each(|method| native::register(method, 0));
        Ok(Done)
    }
}
