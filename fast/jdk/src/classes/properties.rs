//! What a class says of itself.

use classfile::AccessFlags;
use classfile::annotations::Form;
use vm::object::Array;
use vm::{ClassRef, KnownField, Local, Reference, Result, Scope};

use crate::export::entry_points;
use crate::reflection::{annotations, class_array, optional_string};
use crate::release::release;

static NAME: KnownField<Reference> = KnownField::new("java/lang/Class", "name");
static SIGNERS: KnownField<Reference> = KnownField::new("java/lang/Class", "signers");

/// `Class.getName`
pub fn name(cx: &Scope, class: ClassRef) -> Result<Local<'_>> {
    let mirror = class.mirror(cx);
    if let Some(name) = NAME.get(cx, mirror) {
        return Ok(name);
    }
    // Not through `Display`, which would lose unpaired surrogates.
    let mut text: Vec<_> = class.name().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
    if let Some(plus) = text.iter_mut().rfind(|byte| **byte == b'+').filter(|_| class.element().is_hidden()) {
        *plus = b'/';
    }
    let name = cx.intern_mutf8(&text)?;
    NAME.set(mirror, Some(name));
    Ok(name)
}

/// The class file's own flags.
pub fn access_flags(class: ClassRef) -> i32 {
    class.flags().difference(AccessFlags::MODULE).bits().into()
}

entry_points! {
    fn JVM_InitClassName(cx, class: ClassRef) -> Local<'s> {
        name(cx, class)
    }

    fn JVM_IsArrayClass(_, class: ClassRef) -> bool {
        Ok(class.is_array())
    }

    fn JVM_IsHiddenClass(_, class: ClassRef) -> bool {
        Ok(class.is_hidden())
    }

    fn JVM_IsInterface(_, class: ClassRef) -> bool {
        Ok(class.is_interface())
    }

    fn JVM_IsPrimitiveClass(_, class: ClassRef) -> bool {
        Ok(class.is_primitive())
    }

    fn JVM_IsRecord(_, class: ClassRef) -> bool {
        Ok(class.is_record())
    }

    fn JVM_GetClassAccessFlags(_, class: ClassRef) -> i32 {
        Ok(access_flags(class))
    }

    /// The minor version is in the upper half.
    fn JVM_GetClassFileVersion(_, class: ClassRef) -> i32 {
        let version = class.image().map(|image| image.version());
        Ok(version.map_or(release().class_version().into(), |version| i32::from(version.minor) << 16 | i32::from(version.major)))
    }

    fn JVM_GetClassInterfaces(cx, class: ClassRef) -> Array<'s> {
        class_array(cx, class.interfaces(), |_, &interface| Ok(interface))
    }

    fn JVM_GetClassSignature(cx, class: ClassRef) -> Option<Local<'s>> {
        optional_string(cx, class.edition().and_then(|edition| edition.image().attributes().signature()))
    }

    fn JVM_GetClassAnnotations(cx, class: ClassRef) -> Option<Local<'s>> {
        class.edition().map_or(Ok(None), |edition| annotations(cx, edition, Form::Plain, edition.image().attributes().annotations()))
    }

    fn JVM_GetClassTypeAnnotations(cx, class: ClassRef) -> Option<Local<'s>> {
        class.edition().map_or(Ok(None), |edition| annotations(cx, edition, Form::OfTypes, edition.image().attributes().type_annotations()))
    }

    fn JVM_GetProtectionDomain(cx, class: ClassRef) -> Option<Local<'s>> {
        Ok(class.protection_domain(cx))
    }

    fn JVM_GetClassSigners(cx, mirror: Local<'s>) -> Option<Local<'s>> {
        SIGNERS.get(cx, mirror).map(|signers| cx.clone_object(signers)).transpose()
    }

    fn JVM_SetClassSigners(cx, class: ClassRef, signers: Option<Local<'s>>) {
        if class.image().is_some() {
            SIGNERS.set(class.mirror(cx), signers);
        }
        Ok(())
    }
}
