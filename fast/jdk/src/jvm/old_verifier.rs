//! Class files without stack maps go to the JDK's `libverify`, which reads them through these queries.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use classfile::{ClassImage, Code, Constant, MemberRef, descriptor};
use vm::{ClassRef, Result, Scope, error};

use crate::boot::launch;
use crate::c::allocate_copy;
use crate::export::{ToC, entry_points};
use crate::jni::{Env, Object};

crate::c_functions! {
    struct Verifier {
        VerifyClassForMajorVersion:
            fn(env: *const Env, class: Object, message: *mut u8, room: i32, major_version: i32) -> u8;
    }
}

thread_local! {
    /// The class that this thread is verifying, and its class file, which is a new one in a redefinition.
    static VERIFYING: Cell<Option<(ClassRef, *const ClassImage)>> = const { Cell::new(None) };
}

/// Valid for the query.
fn image_of(class: ClassRef) -> &'static ClassImage {
    match VERIFYING.get() {
        // SAFETY: `verify` has the image for as long as it is noted.
        Some((verified, image)) if verified == class => unsafe { &*image },
        _ => class.declared_image(),
    }
}

pub fn verify(cx: &Scope, class: ClassRef, image: &ClassImage) -> Result<()> {
    let verifier = Verifier::shared(|| launch().jdk.library("verify"));
    let verify = verifier.map_err(|message| cx.throw(error::VERIFY, message))?.VerifyClassForMajorVersion;
    let (env, version) = (Env::of(cx.thread()), image.version().major.into());
    let mut message = vec![0; class.name().len() + 1024];
    let outer = VERIFYING.replace(Some((class, image)));
    let verdict = env.with_frame(cx, || {
        let class = class.to_c(cx);
        // SAFETY: the buffer has that much room.
        unsafe {
            env.call_out(cx, || verify(env, class, message.as_mut_ptr(), message.len() as i32, version))
        }
    });
    VERIFYING.set(outer);
    cx.check_exception()?;
    let thrown = match verdict {
        0 => error::VERIFY,
        1 => return Ok(()),
        2 => error::OUT_OF_MEMORY,
        3 => error::CLASS_FORMAT,
        _ => error::INTERNAL,
    };
    Err(cx.throw(thrown, CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy()))
}

fn method(class: ClassRef, index: i32) -> classfile::Method<'static> {
    image_of(class).method(index as u16)
}

fn code(class: ClassRef, index: i32) -> Option<Code<'static>> {
    method(class, index).code()
}

/// The verifier checks a constant's tag before it asks for more.
fn member(class: ClassRef, index: i32) -> MemberRef<'static> {
    image_of(class).member_ref(index as u16).expect("the constant refers to a member")
}

/// The tags of `classfile_constants.h`.
fn tag(constant: Constant<'_>) -> u8 {
    match constant {
        Constant::Unusable => 0,
        Constant::Utf8(_) => 1,
        Constant::Integer(_) => 3,
        Constant::Float(_) => 4,
        Constant::Long(_) => 5,
        Constant::Double(_) => 6,
        Constant::Class { .. } => 7,
        Constant::String(_) => 8,
        Constant::FieldRef(_) => 9,
        Constant::MethodRef(_) => 10,
        Constant::InterfaceMethodRef(_) => 11,
        Constant::NameAndType { .. } => 12,
        Constant::MethodHandle { .. } => 15,
        Constant::MethodType { .. } => 16,
        Constant::Dynamic(_) => 17,
        Constant::InvokeDynamic(_) => 18,
    }
}

/// Fills the caller's buffer.
///
/// # Safety
/// It must have room for all `items`.
unsafe fn fill<T>(buffer: *mut T, items: impl IntoIterator<Item = T>) -> Result<()> {
    // SAFETY: the caller's promise.
    items.into_iter().enumerate().for_each(|(index, item)| unsafe { buffer.add(index).write(item) });
    Ok(())
}

/// Defines queries for a text, which the verifier gives back to [`JVM_ReleaseUTF`].
macro_rules! texts {
    ($($name:ident($class:ident $(, $index:ident)?) = $text:expr;)*) => {
        entry_points! {
            $(fn $name(_, $class: ClassRef $(, $index: i32)?) -> *mut u8 { Ok(allocate_copy($text)) })*
        }
    };
}

texts! {
    JVM_GetClassNameUTF(class) = class.name();
    JVM_GetCPClassNameUTF(class, index) = meant(class, image_of(class).class_name(index as u16).unwrap_or_default());
    JVM_GetCPFieldClassNameUTF(class, index) = meant(class, member(class, index).class_name);
    JVM_GetCPFieldSignatureUTF(class, index) = member(class, index).descriptor;
    JVM_GetCPMethodClassNameUTF(class, index) = meant(class, member(class, index).class_name);
    JVM_GetCPMethodNameUTF(class, index) = member(class, index).name;
    JVM_GetCPMethodSignatureUTF(class, index) = member(class, index).descriptor;
    JVM_GetMethodIxNameUTF(class, index) = method(class, index).name();
    JVM_GetMethodIxSignatureUTF(class, index) = method(class, index).descriptor();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_ReleaseUTF(text: *mut c_char) {
    // SAFETY: the text is one that a query allocated.
    unsafe { libc::free(text.cast()) }
}

/// Defines queries for a number.
macro_rules! numbers {
    ($($name:ident($class:ident $(, $parameter:ident: $type:ty)*) = $number:expr;)*) => {
        entry_points! {
            $(fn $name(_, $class: ClassRef $(, $parameter: $type)*) -> i32 { Ok($number as i32) })*
        }
    };
}

numbers! {
    JVM_GetClassCPEntriesCount(class) = image_of(class).constant_count();
    JVM_GetClassFieldsCount(class) = image_of(class).field_count();
    JVM_GetClassMethodsCount(class) = image_of(class).method_count();
    JVM_GetFieldIxModifiers(class, index: i32) = image_of(class).field(index as u16).flags().bits();
    JVM_GetMethodIxModifiers(class, index: i32) = method(class, index).flags().bits();
    JVM_GetMethodIxArgsSize(class, index: i32) = method(class, index).argument_slots();
    JVM_GetMethodIxExceptionsCount(class, index: i32) = method(class, index).exceptions().len();
    JVM_GetMethodIxByteCodeLength(class, index: i32) = code(class, index).map_or(0, |code| code.bytes().len());
    JVM_GetMethodIxExceptionTableLength(class, index: i32) = code(class, index).map_or(0, |code| code.handlers().len());
    JVM_GetMethodIxLocalsCount(class, index: i32) = code(class, index).map_or(0, Code::max_locals);
    JVM_GetMethodIxMaxStack(class, index: i32) = code(class, index).map_or(0, Code::max_stack);
    JVM_IsConstructorIx(class, index: i32) = method(class, index).is_constructor();
    JVM_IsVMGeneratedMethodIx(_class) = false;
    JVM_IsSameClassPackage(class, other: ClassRef) = class.is_in_package_of(other);
}

entry_points! {
    /// The flags of the member that a constant names, if `holder` itself declares it; else -1.
    fn JVM_GetCPFieldModifiers(_, class: ClassRef, index: i32, holder: ClassRef) -> i32 {
        let MemberRef { name, descriptor, .. } = member(class, index);
        Ok(holder.find_field(name, descriptor).map_or(-1, |field| field.flags.bits().into()))
    }

    fn JVM_GetCPMethodModifiers(_, class: ClassRef, index: i32, holder: ClassRef) -> i32 {
        let MemberRef { name, descriptor, .. } = member(class, index);
        Ok(holder.find_method(name, descriptor).map_or(-1, |method| method.flags().bits().into()))
    }

    fn JVM_GetClassCPTypes(_, class: ClassRef, tags: *mut u8) {
        let image = image_of(class);
        // SAFETY: the caller has asked how many there are; so too below.
        unsafe { fill(tags, (0..image.constant_count()).map(|index| tag(image.constant(index)))) }
    }

    fn JVM_GetMethodIxByteCode(_, class: ClassRef, index: i32, bytes: *mut u8) {
        // SAFETY: as above.
        unsafe { fill(bytes, code(class, index).map_or(&[][..], Code::bytes).iter().copied()) }
    }

    fn JVM_GetMethodIxExceptionIndexes(_, class: ClassRef, index: i32, constants: *mut u16) {
        // SAFETY: as above.
        unsafe { fill(constants, method(class, index).exceptions()) }
    }

    fn JVM_GetMethodIxExceptionTableEntry(_, class: ClassRef, index: i32, number: i32, entry: *mut u32) {
        let handler = code(class, index).expect("a method with handlers has code").handler(number as usize);
        // SAFETY: the entry is four ints.
        unsafe { fill(entry, [handler.start, handler.end, handler.handler, handler.catch_type.unwrap_or(0).into()]) }
    }

    fn JVM_FindClassFromClass(cx, name: &'s [u8], initialize: bool, from: ClassRef) -> ClassRef {
        if !descriptor::is_class_name(name) {
            return Err(cx.throw(error::NO_CLASS_DEF_FOUND, classfile::mutf8::to_string(name)));
        }
        let class = if name == from.name() { from } else { from.loader().resolve(cx, name)? };
        if initialize { class.initialize(cx).map(|()| class) } else { Ok(class) }
    }
}

/// A hidden class means itself by its class file's name, but only in a `Class` constant.
fn meant(class: ClassRef, name: &'static [u8]) -> &'static [u8] {
    if name == image_of(class).name() { class.name() } else { name }
}
