//! Format checking, against HotSpot.

use scorch_classfile::builder::{ClassBuilder, CodeBuilder, words};
use scorch_classfile::bytecode::opcode::*;
use scorch_classfile::{AccessFlags as F, ClassImage, ParseOptions, ReferenceKind};

use crate::world::Cases;

const INTERFACE: F = F::INTERFACE.union(F::ABSTRACT);

fn returns(code: &mut CodeBuilder<'_>) {
    code.op(RETURN);
}

#[test]
fn the_header_is_checked() {
    let mut cases = Cases::default();
    let good = ClassBuilder::new("T").build();
    cases.bytes("ok", good.clone());
    cases.bytes("Truncated class file", good[..good.len() - 1].into());
    cases.bytes("Extra bytes at the end of class file T", [&good[..], &[0]].concat());
    cases.bytes("Incompatible magic value", [&[0], &good[1..]].concat());
    cases.class("ok", |c| _ = c.version(45, 3));
    cases.class("ok", |c| _ = c.version(55, 7));
    cases.class("invalid major version", |c| _ = c.version(44, 0));
    cases.class("more recent version", |c| _ = c.version(62, 0));
    cases.class("non-zero minor version", |c| _ = c.version(56, 1));
    cases.class("features that are unsupported", |c| _ = c.version(60, 0xffff));
    cases.class("--enable-preview", |c| _ = c.version(61, 0xffff));
    cases.class("ACC_MODULE", |c| c.flags(F::MODULE).pool.raw(19, &[0, 1]));
    cases.class("Illegal class modifiers", |c| _ = c.flags(F::ABSTRACT | F::FINAL));
    cases.class("Illegal class modifiers", |c| _ = c.flags(F::INTERFACE));
    cases.class("ok", |c| _ = c.version(49, 0).flags(F::INTERFACE));
    cases.class("Illegal class modifiers", |c| _ = c.flags(F::ANNOTATION));
    cases.class("Bad superclass name", |c| _ = c.extends("[I"));
    cases.class("Interfaces must have", |c| _ = c.flags(INTERFACE).extends("java/lang/Number"));
    cases.class("Duplicate interface", |c| {
        _ = c.implements("java/lang/Runnable").implements("java/lang/Runnable")
    });
    cases.bytes("Bad class name", ClassBuilder::new("[I").build());
    cases.check("header");
}

#[test]
fn constants_are_checked() {
    let mut cases = Cases::default();
    cases.class("Unknown constant tag 2", |c| c.pool.raw(2, &[]));
    cases.class("Unknown constant tag 19", |c| c.pool.raw(19, &[0, 1]));
    cases.class("does not support constant tag 16", |c| c.version(50, 0).pool.method_type("()V"));
    for text in [
        &[0, 1, 0][..],
        &[0, 1, 0x80],
        &[0, 2, 0xc1, 0x81],
        &[0, 2, 0xe1, 0x80],
        &[0, 4, 0xf0, 0x9f, 0x98, 0x80],
    ] {
        cases.class("Illegal UTF8", |c| c.pool.raw(1, text));
    }
    cases.class("ok", |c| c.version(47, 0).pool.raw(1, &[0, 2, 0xc1, 0x81]));
    cases.class("ok", |c| c.pool.utf8("\0é€😀"));
    cases.class("Invalid constant pool index 999", |c| c.pool.raw(7, &words(&[999])));
    cases.class("Invalid constant pool index 2", |c| (c.pool.long(1), c.pool.raw(8, &[0, 2])));
    for name in ["", "a.b", "a//b", "a/", "a;", "[", "[V", "[La", "[L;", &format!("{}I", "[".repeat(256))] {
        cases.class("Illegal class name", |c| c.pool.class(name));
    }
    for descriptor in ["", "()", "(V)V", "(I", "()II", "(La)V", "()[V", "I"] {
        cases.class("illegal signature", |c| c.pool.method_ref("A", "m", descriptor));
    }
    cases.class("ok", |c| c.pool.method_ref("a)", "m)", "(La);)La);"));
    cases.class("illegal signature", |c| c.pool.field_ref("A", "f", "()V"));
    cases.class("illegal signature", |c| c.pool.method_ref("A", "<init>", "()I"));
    cases.class("illegal signature", |c| c.pool.method_type("I"));
    cases.class("Illegal field name", |c| c.pool.field_ref("A", "a/b", "I"));
    cases.class("Illegal method name", |c| c.pool.method_ref("A", "<m>", "()V"));
    cases.class("Bad method name", |c| c.pool.method_ref("A", "<clinit>", "()V"));
    cases.class("Bad method handle kind", |c| c.pool.raw(15, &[10, 0, 1]));
    for (expected, kind, name) in [
        ("ok", ReferenceKind::NewInvokeSpecial, "<init>"),
        ("Bad constructor name", ReferenceKind::NewInvokeSpecial, "m"),
        ("Bad method name", ReferenceKind::InvokeVirtual, "<init>"),
        ("Invalid constant pool index", ReferenceKind::GetField, "m"),
        ("Invalid constant pool index", ReferenceKind::InvokeInterface, "m"),
    ] {
        cases.class(expected, |c| {
            let method = c.pool.method_ref("A", name, "()V");
            c.pool.method_handle(kind, method)
        });
    }
    cases.class("Missing BootstrapMethods", |c| c.pool.invoke_dynamic(0, "m", "()V"));
    cases.class("Short length on BootstrapMethods", |c| {
        c.attribute("BootstrapMethods", &[0, 0]).pool.dynamic(0, "f", "I")
    });
    cases.class("bootstrap_method_index", |c| c.pool.bootstrap_method(1, &[]));
    cases.class("argument_index", |c| {
        let method = c.pool.method_ref("A", "m", "()V");
        let handle = c.pool.method_handle(ReferenceKind::InvokeStatic, method);
        c.pool.bootstrap_method(handle, &[method])
    });
    cases.check("constants");
}

#[test]
fn members_are_checked() {
    let mut cases = Cases::default();
    cases.class("Duplicate field name", |c| [0; 2].map(|_| c.field(F::STATIC, "f", "I")));
    cases.class("Duplicate method name", |c| [0; 2].map(|_| c.method(F::STATIC, "m", "()V", returns)));
    for (expected, flags, descriptor) in [
        ("ok", F::STATIC, "Z"),
        ("ok", F::PRIVATE, "J"),
        ("Inconsistent constant value type", F::STATIC, "J"),
        ("Bad string initial value", F::STATIC, "Ljava/lang/Object;"),
    ] {
        cases.class(expected, |c| {
            let value = words(&[c.pool.int(1)]);
            c.field_with(flags, "f", descriptor, &[("ConstantValue", &value)])
        });
    }
    cases.class("Absent Code", |c| c.method_with(F::STATIC, "m", "()V", &[]));
    cases.class("native or abstract methods", |c| c.method(F::NATIVE, "m", "()V", returns));
    cases.class("<clinit> is not static", |c| c.method(F::empty(), "<clinit>", "()V", returns));
    cases.class("ok", |c| c.version(50, 0).method(F::NATIVE, "<clinit>", "()V", returns));
    cases.class("illegal signature", |c| c.method(F::STATIC, "<clinit>", "(I)V", returns));
    cases.class("named <init>", |c| c.flags(INTERFACE).method(F::PUBLIC, "<init>", "()V", returns));
    let widest = format!("({}I)V", "J".repeat(127));
    cases.class("ok", |c| c.method_with(F::STATIC | F::NATIVE, "m", &widest, &[]));
    cases.class("Too many arguments", |c| c.method_with(F::NATIVE, "m", &widest, &[]));
    cases.check("members");
}

/// Every set of up to three flags, on each kind of member, in the versions where the rules change.
#[test]
fn modifiers_are_judged_as_by_hotspot() {
    let mut cases = Cases::default();
    let sets = (0..0x1000u16).filter(|bits| bits.count_ones() <= 3 && bits & 0x200 == 0);
    for flags in sets.map(F::from_bits_retain) {
        for (major, owner) in
            [48, 51, 52, 61].into_iter().flat_map(|major| [(major, F::ABSTRACT), (major, INTERFACE)])
        {
            cases.class("", |c| c.version(major, 0).flags(owner).field(flags, "f", "I"));
            for name in ["m", "<init>"] {
                cases.class("", |c| {
                    let code =
                        c.version(major, 0).flags(owner).code(|code| _ = code.ops(&[ACONST_NULL, ATHROW]));
                    let has_code = !flags.is_native() && !flags.is_abstract();
                    c.method_with(flags, name, "()V", &[("Code", &code[..])][..has_code.into()])
                });
            }
        }
    }
    cases.check("modifiers");
}

#[test]
fn code_attributes_are_checked() {
    let mut cases = Cases::default();
    let mut code = |expected, write: &dyn Fn(&mut CodeBuilder<'_>)| {
        cases.class(expected, |c| c.method(F::STATIC, "m", "(J)V", write));
    };
    code("Invalid method Code length 0", &|_| {});
    code("Invalid method Code length 65536", &|code| _ = code.ops(&[RETURN; 65536]));
    code("Arguments can't fit", &|code| returns(code.limits(0, 1)));
    code("Invalid pc in LineNumberTable", &|code| _ = code.op(RETURN).line(1));
    code("Multiple 'StackMapTable'", &|code| {
        returns(code.attribute("StackMapTable", &[0, 0]).attribute("StackMapTable", &[0, 0]))
    });
    for (expected, [start, end, handler]) in [("table range", [0, 0, 0]), ("table handler", [0, 1, 1])] {
        code(expected, &|code| {
            let labels = [code.here(), code.op(RETURN).here()];
            code.handler(labels[start], labels[end], labels[handler], None);
        });
    }
    for (expected, count, [start, length, slot]) in [
        ("ok", 1, [0, 1, 14]),
        ("Invalid pc 1", 1, [1, 0, 0]),
        ("Invalid length 2", 1, [0, 2, 0]),
        ("Invalid index 15", 1, [0, 1, 15]),
        ("Duplicated LocalVariableTable", 2, [0, 1, 0]),
    ] {
        code(expected, &|code| {
            let row = words(&[start, length, code.pool.utf8("v"), code.pool.utf8("J"), slot]);
            returns(
                code.attribute("LocalVariableTable", &[words(&[count]), row.repeat(count.into())].concat()),
            );
        });
    }
    cases.check("code");
}

#[test]
fn class_attributes_are_checked() {
    let mut cases = Cases::default();
    // Constant 1 is the text "A", and 2 the class.
    let mut with = |expected, flags, attributes: &[(&str, &[u16])]| {
        cases.class(expected, |c| {
            c.flags(flags).pool.class("A");
            attributes.iter().for_each(|(name, body)| _ = c.attribute(name, &words(body)));
        });
    };
    let none = F::empty();
    with("ok", none, &[("Unknown", &[9]), ("Code", &[9]), ("RuntimeVisibleAnnotations", &[9])]);
    with("Multiple 'SourceFile'", none, &[("SourceFile", &[1]), ("SourceFile", &[1])]);
    with("in SourceFile attribute", none, &[("SourceFile", &[2])]);
    with("Wrong Signature attribute length", none, &[("Signature", &[1, 1])]);
    with("Wrong Deprecated attribute length", none, &[("Deprecated", &[1])]);
    with("in NestHost attribute", none, &[("NestHost", &[1])]);
    with("Conflicting NestHost", none, &[("NestHost", &[2]), ("NestMembers", &[1, 2])]);
    with("in final class", F::FINAL, &[("PermittedSubclasses", &[1, 2])]);
    with("method index in EnclosingMethod", none, &[("EnclosingMethod", &[2, 1])]);
    with("both outer and inner", none, &[("InnerClasses", &[1, 2, 2, 0, 0])]);
    with("Duplicate entry in InnerClasses", none, &[("InnerClasses", &[2, 2, 0, 0, 0, 2, 0, 0, 0])]);
    with("illegal signature", none, &[("Record", &[1, 1, 1, 0])]);
    cases.check("attributes");
}

#[test]
fn options_relax_the_checks() {
    let mut class = ClassBuilder::new("T");
    class.version(61, 0xffff).pool.class("a.b");
    let parse = |trusted, enable_preview| {
        let options = ParseOptions { trusted, enable_preview, newest_major: Some(61), name: Some(b"Asked") };
        ClassImage::parse(&class.build(), options)
    };
    assert!(parse(true, true).is_ok());
    assert_eq!(parse(false, true).unwrap_err().message, "Illegal class name \"a.b\" in class file Asked");
    assert!(
        parse(true, false).unwrap_err().message.starts_with("Preview features are not enabled for Asked")
    );
}

#[test]
fn versions_and_previews_are_those_of_the_runtime() {
    let accepts = |newest_major, major, minor| {
        let options = ParseOptions { enable_preview: true, newest_major, ..Default::default() };
        ClassImage::parse(&ClassBuilder::new("T").version(major, minor).build(), options).is_ok()
    };
    for (runtime, newest) in [(Some(61), 61), (Some(65), 65), (None, 69)] {
        for major in 56..=71 {
            assert_eq!(accepts(runtime, major, 0), major <= newest, "{major} on {newest}");
            assert_eq!(accepts(runtime, major, 0xffff), major == newest, "a preview of {major} on {newest}");
        }
    }
}
