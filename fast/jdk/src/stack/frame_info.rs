//! The objects in which a `StackWalker` gets its frames. Up to JDK 21 each has a `MemberName`, and a walk for
//! classes has plain mirrors. In JDK 25 each holds the parts of a member name itself.

use vm::frame::JavaFrame;
use vm::object::Array;
use vm::{KnownField, Local, MethodRef, Reference, Result, Scope};

use crate::export::{entry_points, non_null};
use crate::linking::member_name;
use crate::release::{Release, release};

const INFO: &str = "java/lang/StackFrameInfo";
const CLASS_INFO: &str = "java/lang/ClassFrameInfo";
/// The flags above these are the library's own.
const MEMBER_FLAGS: i32 = 0x00ff_ffff;
const HIDDEN_MEMBER: i32 = 1 << 22;

static MEMBER: KnownField<Reference> = KnownField::new(INFO, "memberName");
static BYTECODE_INDEX: KnownField<i32> = KnownField::new(INFO, "bci");
static NAME: KnownField<Reference> = KnownField::new(INFO, "name");
static TYPE: KnownField<Reference> = KnownField::new(INFO, "type");
/// A mirror or a `ResolvedMethodName`.
static SUBJECT: KnownField<Reference> = KnownField::new(CLASS_INFO, "classOrMemberName");
static FLAGS: KnownField<i32> = KnownField::new(CLASS_INFO, "flags");

fn set_subject(info: Local<'_>, subject: Local<'_>, method: MethodRef) {
    let hidden = if method.is_hidden() { HIDDEN_MEMBER } else { 0 };
    SUBJECT.set(info, Some(subject));
    FLAGS.set(info, FLAGS.get(info) & !MEMBER_FLAGS | member_name::flags_of(method) | hidden);
}

pub fn set_class(cx: &Scope, buffer: Array<'_>, index: usize, method: MethodRef) -> Result<()> {
    let mirror = method.class().mirror(cx);
    if release() >= Release::Jdk25 {
        set_subject(non_null(cx, buffer.reference(cx, index))?, mirror, method);
    } else {
        buffer.set_reference(index, Some(mirror));
    }
    Ok(())
}

pub fn set_frame(cx: &Scope, info: Local<'_>, JavaFrame { method, bytecode_index }: JavaFrame) -> Result<()> {
    BYTECODE_INDEX.set(info, method.code().map_or(0, |code| code.original_pc(bytecode_index)) as i32);
    if release() >= Release::Jdk25 {
        member_name::new_resolved(cx, method).map(|resolved| set_subject(info, resolved, method))
    } else {
        member_name::set_declared_method(cx, non_null(cx, MEMBER.get(cx, info))?, method)
    }
}

fn method_of(cx: &Scope, info: Local<'_>) -> Result<MethodRef> {
    let method = if release() >= Release::Jdk25 {
        SUBJECT.get(cx, info).map(member_name::resolved_method)
    } else {
        MEMBER.get(cx, info).and_then(|member| member_name::method(cx, member))
    };
    non_null(cx, method)
}

entry_points! {
    fn JVM_ExpandStackFrameInfo(cx, info: Local<'s>) {
        let method = method_of(cx, info)?;
        member_name::fill_in(cx, info, [(&NAME, method.name()), (&TYPE, method.descriptor())])
    }

    fn JVM_InitStackTraceElement(cx, element: Local<'s>, info: Local<'s>) {
        let method = method_of(cx, info)?;
        // The frame has the class file's index, which differs once subroutines have been inlined.
        let original = BYTECODE_INDEX.get(info) as u32;
        let copy = method.code().and_then(|code| {
            classfile::bytecode::instructions(code.bytes()).map(|(index, _)| index).find(|&index| code.original_pc(index) == original)
        });
        super::trace::describe(cx, element, JavaFrame { method, bytecode_index: copy.unwrap_or(original) }, None)
    }
}
