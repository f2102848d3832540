//! Each rule of the verifier, against HotSpot.

use scorch_classfile::AccessFlags as F;
use scorch_classfile::builder::FrameType::{self, *};
use scorch_classfile::builder::{ClassBuilder, CodeBuilder, words};
use scorch_classfile::bytecode::opcode::*;
use scorch_classfile::verify::{Error, Verdict};

use crate::world::{Cases, World};

const OBJECT: &str = "java/lang/Object";
const STRING: &str = "java/lang/String";
const THROWABLE: FrameType<'_> = Object("java/lang/Throwable");
const BAD_OPERAND: &str = "Bad type on operand stack";

/// A step of a method's body.
trait Write: for<'a, 'b> FnOnce(&'a mut CodeBuilder<'b>) -> &'a mut CodeBuilder<'b> {}
impl<W: for<'a, 'b> FnOnce(&'a mut CodeBuilder<'b>) -> &'a mut CodeBuilder<'b>> Write for W {}

impl Cases {
    #[track_caller]
    fn method(&mut self, expected: &'static str, descriptor: &str, write: impl Write) {
        self.class(expected, |class| class.method(F::STATIC, "m", descriptor, |code| _ = write(code)));
    }

    /// A static method of these bytes and a `return`.
    #[track_caller]
    fn ops(&mut self, expected: &'static str, descriptor: &str, bytes: &[u8]) {
        self.method(expected, descriptor, |code| code.ops(bytes).op(RETURN));
    }

    /// An instance method of a class that has a field `int own`.
    #[track_caller]
    fn member(&mut self, expected: &'static str, [parent, name, descriptor]: [&str; 3], write: impl Write) {
        self.class(expected, |class| {
            class.extends(parent).field(F::PRIVATE, "own", "I");
            class.method(F::PUBLIC, name, descriptor, |code| _ = write(code).op(RETURN))
        });
    }
}

#[test]
fn operands_and_locals() {
    let mut cases = Cases::default();
    cases.ops("Operand stack underflow", "()V", &[POP]);
    cases.ops("Operand stack overflow", "()V", &[ICONST_0; 17]);
    cases.ops(BAD_OPERAND, "()V", &[ICONST_0, FCONST_0, IADD]);
    cases.ops(BAD_OPERAND, "()V", &[LCONST_0, LCONST_0, LSHL]);
    cases.ops(BAD_OPERAND, "()V", &[ICONST_0, ASTORE_0]);
    cases.ops(BAD_OPERAND, "()V", &[ICONST_0, MONITORENTER]);
    cases.ops("Bad local variable type", "()V", &[ILOAD_0]);
    cases.ops("Bad local variable type", "(F)V", &[IINC, 0, 1]);
    cases.ops("Bad local variable type", "(J)V", &[ICONST_0, ISTORE_1, LLOAD_0]);
    cases.ops("Bad local variable type", "(II)V", &[LCONST_0, LSTORE_0, ILOAD_1]);
    cases.ops("Illegal local variable number", "()V", &[ILOAD, 16]);
    cases.ops("Local variable table overflow", "()V", &[LCONST_0, LSTORE, 15]);
    cases.ops("Bad instruction", "()V", &[203]);
    cases.ops("Bad instruction", "()V", &[SIPUSH]);
    cases.ops("Bad instruction", "()V", &[WIDE, NOP, 0, 0]);
    cases.ops("Bad instruction", "()V", &[JSR, 0, 3]);
    cases.ops("Illegal constant pool index", "()V", &[LDC, 99]);
    cases.method("Illegal type at constant pool", "()V", |c| {
        c.constant(LDC_W, |pool| pool.long(1)).op(RETURN)
    });
    cases.method("Illegal type at constant pool", "()V", |c| {
        c.constant(LDC2_W, |pool| pool.int(1)).op(RETURN)
    });
    cases.ops("Method expects a return value", "()I", &[]);
    cases.method("does not expect a return value", "()V", |c| c.ops(&[ICONST_0, IRETURN]));
    cases.method("Bad return type", "()F", |c| c.ops(&[ICONST_0, IRETURN]));
    cases.method(BAD_OPERAND, "()V", |c| c.string("").op(ATHROW));
    // Every shuffle on every stack of up to four values, narrow or wide.
    for shuffle in POP..=SWAP {
        for shape in 1..32u8 {
            let values = (0..shape.ilog2()).map(|bit| [ICONST_0, LCONST_0][usize::from(shape >> bit & 1)]);
            cases.ops("", "()V", &values.chain([shuffle]).collect::<Vec<_>>());
        }
    }
    cases.check("operands");
}

#[test]
fn arrays() {
    let mut cases = Cases::default();
    for array in ["[Z", "[B", "[C", "[S", "[I", "[J", "[F", "[D", "[[I", "[LT;", "LT;"] {
        let values = [ICONST_0, LCONST_0, FCONST_0, DCONST_0, ACONST_NULL, ICONST_0, ICONST_0, ICONST_0];
        for (offset, value) in (0..).zip(values) {
            cases.ops("", &format!("({array})V"), &[ALOAD_0, ICONST_0, IALOAD + offset]);
            cases.ops("", &format!("({array})V"), &[ALOAD_0, ICONST_0, value, IASTORE + offset]);
        }
    }
    cases.ops("ok", "()V", &[ACONST_NULL, ICONST_0, AALOAD, ARRAYLENGTH]);
    cases.ops("in arraylength", "(LT;)V", &[ALOAD_0, ARRAYLENGTH]);
    cases.ops("Bad instruction", "()V", &[ICONST_0, NEWARRAY, 3]);
    cases.method("Illegal new instruction", "()V", |c| c.class_op(NEW, "[I").op(RETURN));
    let deepest = format!("{}I", "[".repeat(255));
    cases.method("255 dimensions", "()V", |c| c.int(0).class_op(ANEWARRAY, &deepest).op(RETURN));
    for (expected, class, dimensions) in [
        ("ok", "[[I", 2),
        ("Illegal dimension", "[I", 2),
        ("Illegal dimension", "[I", 0),
        ("in multianewarray", "T", 1),
    ] {
        cases.method(expected, "()V", |c| {
            c.int(1).int(1).class_op(MULTIANEWARRAY, class).ops(&[dimensions, RETURN])
        });
    }
    cases.check("arrays");
}

#[test]
fn assignability() {
    let classes =
        ["Object", "Number", "Integer", "Runnable", "Cloneable"].map(|name| format!("Ljava/lang/{name};"));
    let elements = classes.iter().map(String::as_str).chain(["Ljava/io/Serializable;", "LMissing;"]);
    let mut types: Vec<_> =
        elements.flat_map(|it| ["", "[", "[["].map(|prefix| format!("{prefix}{it}"))).collect();
    types.extend(["[I", "[[I", "[B", "[Z"].map(String::from));
    let mut cases = Cases::default();
    for from in &types {
        for to in &types {
            cases.method("", &format!("({from}){to}"), |c| c.ops(&[ALOAD_0, ARETURN]));
        }
    }
    cases.check("assignability");
}

#[test]
fn branches_and_stack_maps() {
    let mut cases = Cases::default();
    cases.method("falls through code end", "()V", |c| c.op(NOP));
    cases.ops("Expecting a stack map frame", "()V", &[RETURN]);
    cases.ops("Expecting a stackmap frame at branch target 3", "()V", &[GOTO, 0, 3]);
    cases.ops("Expecting a stackmap frame at branch target -1", "()V", &[GOTO, 255, 255]);
    let inconsistent = "Inconsistent stackmap frames";
    for (expected, locals, stack) in [
        ("ok", &[Int, Long][..], &[Null][..]),
        ("ok", &[Top, Top, Top, Top], &[Top]),
        (inconsistent, &[Float], &[Null]),
        (inconsistent, &[Int, Long, Int], &[Null]),
        (inconsistent, &[Int, Top, Long], &[Null]),
        (inconsistent, &[], &[]),
        (inconsistent, &[], &[Int]),
        ("bad type array size", &[Long; 9], &[Null]),
        ("bad type array size", &[], &[Long; 9]),
        ("bad offset for Uninitialized", &[], &[Uninitialized(0)]),
    ] {
        cases
            .method(expected, "(IJ)V", |c| c.ops(&[ACONST_NULL, GOTO, 0, 3]).frame(locals, stack).op(RETURN));
    }
    cases.method("does not match stack map", "(I)V", |c| c.frame(&[Float], &[]).op(RETURN));
    cases.method("Bad local variable type", "(I)V", |c| c.frame(&[], &[]).ops(&[ILOAD_0, RETURN]));
    cases.method(BAD_OPERAND, "()V", |c| c.int(0).frame(&[], &[Top]).ops(&[POP, RETURN]));
    for (expected, table) in [
        ("ok", &[0, 1, 250, 0, 0][..]),
        ("bad chop", &[0, 1, 249, 0, 0]),
        ("reserved frame type", &[0, 1, 128]),
        ("bad verification type", &[0, 1, 64, 9]),
        ("bad class index", &[0, 1, 64, 7, 0, 0]),
        ("bad offset for Uninitialized", &[0, 1, 64, 8, 0, 0]),
        ("bad offset", &[0, 1, 1]),
        ("beyond the end", &[0, 2, 0]),
        ("wrong attribute size", &[0, 0, 0]),
    ] {
        cases.method(expected, "(J)V", |c| c.attribute("StackMapTable", table).int(100).op(RETURN));
    }
    for (expected, keys) in [("ok", [1, 3]), ("Bad lookupswitch", [3, 1]), ("Bad lookupswitch", [1, 1])] {
        cases.method(expected, "()V", |c| {
            let end = c.label();
            c.int(0).switch(end, &keys.map(|key| (key, end))).bind(end).frame(&[], &[]).op(RETURN)
        });
    }
    cases.method("Illegal local variable table", "()V", |c| {
        let table = words(&[1, 1, 1, c.pool.utf8("v"), c.pool.utf8("I"), 0]);
        c.attribute("LocalVariableTable", &table).int(100).op(RETURN)
    });
    cases.check("branches");
}

/// Code that a handler with this frame covers, and that then returns.
fn guarded<'a, 'b>(
    code: &'a mut CodeBuilder<'b>,
    catch_type: Option<&str>,
    locals: &[FrameType<'_>],
    body: impl Write,
) -> &'a mut CodeBuilder<'b> {
    let (start, end, handler) = (code.here(), body(code).here(), code.op(RETURN).here());
    code.handler(start, end, handler, catch_type).frame(locals, &[THROWABLE])
}

#[test]
fn handlers() {
    let mut cases = Cases::default();
    let mismatch = "does not match the one at exception handler";
    for (expected, catch_type, body) in [
        ("ok", Some("java/lang/Error"), &[FCONST_0, FSTORE_0][..]),
        (mismatch, None, &[FCONST_0, FSTORE_0, NOP]),
        ("Catch type is not a subclass of Throwable", Some(STRING), &[NOP]),
        ("NoClassDefFoundError", Some("Missing"), &[NOP]),
    ] {
        cases.method(expected, "(I)V", |c| guarded(c, catch_type, &[Int], |c| c.ops(body)).op(ATHROW));
    }
    cases.method(mismatch, "()V", |c| {
        guarded(c.op(NOP), None, &[Int], |c| c.ops(&[ICONST_0, ISTORE_0])).op(ATHROW)
    });
    cases.method("Illegal exception table range", "()V", |c| {
        guarded(c.op(BIPUSH), None, &[], |c| c.op(1)).op(ATHROW)
    });
    // An entry counts only within its range, wherever it stands in the table.
    for (expected, range) in [("ok", [0, 2]), (mismatch, [0, 3]), (mismatch, [3, 4]), ("ok", [5, 6])] {
        cases.method(expected, "(I)V", |c| {
            let pcs = [FCONST_0, FSTORE_0, ICONST_0, NOP, ISTORE_0, RETURN].map(|op| (c.here(), c.op(op)).0);
            let handler = c.here();
            let [start, end] = range.map(|index: usize| pcs.get(index).copied().unwrap_or(handler));
            c.handler(pcs[5], handler, handler, None).handler(start, end, handler, None);
            c.handler(pcs[0], pcs[1], handler, None).frame(&[Int], &[THROWABLE]).op(ATHROW)
        });
    }
    // No handler may use an object whose constructor failed.
    for (expected, local) in [("ok", Top), (mismatch, Uninitialized(0)), (mismatch, Object(OBJECT))] {
        cases.method(expected, "()V", |c| {
            c.class_op(NEW, OBJECT).ops(&[DUP, ASTORE_0]);
            guarded(c, None, &[local], |c| c.invoke(INVOKESPECIAL, OBJECT, "<init>", "()V")).op(ATHROW)
        });
    }
    for local in [Top, UninitializedThis, Object("T")] {
        cases.member(mismatch, [OBJECT, "<init>", "()V"], |c| {
            guarded(c.op(ALOAD_0), None, &[local], |c| c.invoke(INVOKESPECIAL, OBJECT, "<init>", "()V"))
        });
    }
    cases.check("handlers");
}

#[test]
fn initialization() {
    let mut cases = Cases::default();
    let constructor = ["java/lang/Number", "<init>", "()V"];
    cases.member("must call super() or this()", constructor, |c| c);
    cases.member("does not match stack map", constructor, |c| c.frame(&[Top], &[]));
    cases.member(BAD_OPERAND, constructor, |c| c.op(ALOAD_0).field(GETFIELD, "T", "own", "I"));
    for (expected, class) in [("ok", "T"), ("ok", constructor[0]), ("Bad <init> method call", OBJECT)] {
        cases.member(expected, constructor, |c| c.op(ALOAD_0).invoke(INVOKESPECIAL, class, "<init>", "()V"));
    }
    for (expected, field) in [("ok", "own"), ("in putfield", "inherited")] {
        cases.member(expected, constructor, |c| {
            c.ops(&[ALOAD_0, DUP, ICONST_0]).field(PUTFIELD, "T", field, "I").invoke(
                INVOKESPECIAL,
                "T",
                "<init>",
                "()V",
            )
        });
    }
    let mut after_new = |expected, write: fn(&mut CodeBuilder<'_>)| {
        cases.method(expected, "()V", |c| {
            write(c.class_op(NEW, STRING).op(DUP));
            c.op(RETURN)
        });
    };
    after_new("ok", |c| _ = c.invoke(INVOKESPECIAL, STRING, "<init>", "()V").class_op(CHECKCAST, "T"));
    after_new(BAD_OPERAND, |c| _ = c.class_op(CHECKCAST, "T"));
    after_new("Call to wrong <init>", |c| _ = c.invoke(INVOKESPECIAL, OBJECT, "<init>", "()V"));
    after_new("Illegal call to internal method", |c| _ = c.invoke(INVOKEVIRTUAL, STRING, "<init>", "()V"));
    after_new("when invoking <init>", |c| {
        (0..2).for_each(|_| _ = c.invoke(INVOKESPECIAL, STRING, "<init>", "()V"))
    });
    cases.check("initialization");
}

#[test]
fn calls_and_protected_members() {
    let mut cases = Cases::default();
    let (list, runnable) = ("java/util/AbstractList", "java/lang/Runnable");
    cases.method(BAD_OPERAND, "()V", |c| {
        c.int(0).float(0.).invoke(INVOKESTATIC, "T", "m", "(FI)V").op(RETURN)
    });
    cases.method(BAD_OPERAND, "()V", |c| c.string("").invoke(INVOKEVIRTUAL, "T", "m", "()V").op(RETURN));
    cases.method(BAD_OPERAND, "()V", |c| c.int(0).field(PUTSTATIC, "T", "f", "F").op(RETURN));
    cases.method("reference to class", "()V", |c| {
        c.op(ACONST_NULL).field(GETFIELD, "[I", "f", "I").op(RETURN)
    });
    for (expected, opcode, operands) in [
        ("ok", INVOKEINTERFACE, [1, 0]),
        ("Inconsistent args count", INVOKEINTERFACE, [2, 0]),
        ("Fourth operand byte", INVOKEINTERFACE, [1, 1]),
        ("ok", INVOKESTATIC, [NOP; 2]),
        ("indirect superinterface", INVOKESPECIAL, [NOP; 2]),
        ("Illegal type at constant pool", INVOKEVIRTUAL, [NOP; 2]),
        ("Illegal type at constant pool", INVOKEDYNAMIC, [0; 2]),
        ("Illegal type at constant pool", GETFIELD, [NOP; 2]),
    ] {
        cases.member(expected, [OBJECT, "m", "()V"], |c| {
            c.op(ALOAD_0)
                .constant(opcode, |pool| pool.interface_method_ref(runnable, "run", "()V"))
                .ops(&operands)
        });
    }
    let method = [list, "m", "(Ljava/util/AbstractList;[I)V"];
    cases.member("isn't assignable", method, |c| c.op(ALOAD_0).invoke(INVOKESPECIAL, STRING, "m", "()V"));
    cases.member(BAD_OPERAND, method, |c| c.op(ALOAD_1).invoke(INVOKESPECIAL, list, "clear", "()V"));
    let (denied, clone) = ("Bad access to protected", "()Ljava/lang/Object;");
    for (expected, load) in [("ok", ALOAD_0), ("ok", ACONST_NULL), (denied, ALOAD_1)] {
        cases.member(expected, method, |c| c.op(load).field(GETFIELD, list, "modCount", "I"));
        cases.member(expected, method, |c| c.op(load).int(0).field(PUTFIELD, list, "modCount", "I"));
        cases.member(expected, method, |c| c.op(load).invoke(INVOKEVIRTUAL, list, "clone", clone));
    }
    cases.member("ok", method, |c| c.op(ALOAD_2).invoke(INVOKEVIRTUAL, OBJECT, "clone", clone));
    cases.member(denied, method, |c| c.op(ALOAD_2).invoke(INVOKEVIRTUAL, OBJECT, "finalize", "()V"));
    cases.member(denied, method, |c| c.class_op(NEW, list).invoke(INVOKESPECIAL, list, "<init>", "()V"));
    cases.class(denied, |class| {
        class.flags(F::INTERFACE | F::ABSTRACT).method(
            F::PUBLIC | F::STATIC,
            "m",
            "(Ljava/lang/Object;)V",
            |c| {
                c.op(ALOAD_0).invoke(INVOKEVIRTUAL, OBJECT, "clone", clone).op(RETURN);
            },
        )
    });
    cases.check("calls");
}

fn verdict(major: u16, descriptor: &str, write: impl Write) -> (Result<Verdict, Error<String>>, Vec<String>) {
    let (mut class, mut world) = (ClassBuilder::new("T"), World::new(None));
    class.version(major, 0).method(F::STATIC, "m", descriptor, |code| _ = write(code));
    (world.verify(&class.image()), world.requests)
}

#[test]
fn old_classes_go_to_the_old_verifier() {
    assert_eq!(verdict(49, "()V", |c| c.op(RETURN)).0, Ok(Verdict::NeedsOldVerifier));
    assert_eq!(verdict(50, "()V", |c| c.op(RETURN)).0, Ok(Verdict::Verified));
    assert_eq!(verdict(50, "()V", |c| c.ops(&[GOTO, 0, 0])).0, Ok(Verdict::NeedsOldVerifier));
    assert_eq!(verdict(50, "(LA;)LB;", |c| c.ops(&[ALOAD_0, ARETURN])).0, Err(Error::Load("B".into())));
}

#[test]
fn an_undecodable_table_in_any_method_keeps_a_class_from_the_old_verifier() {
    let mut class = ClassBuilder::new("T");
    class.version(50, 0).method(F::STATIC, "frameless", "()V", |c| _ = c.ops(&[GOTO, 0, 0]));
    class.method(F::STATIC, "garbled", "()V", |c| _ = c.attribute("StackMapTable", &[0, 1, 128]).op(RETURN));
    let verdict = World::new(None).verify(&class.image());
    assert!(
        matches!(&verdict, Err(Error::Rejected(why)) if why.message.contains("reserved frame type")),
        "{verdict:?}"
    );
}

#[test]
fn classes_are_loaded_only_when_needed() {
    let requests = |descriptor| verdict(61, descriptor, |c| c.ops(&[ALOAD_0, ARETURN])).1;
    assert!(requests("(LA;)LA;").is_empty());
    assert!(requests("(LA;)Ljava/lang/Object;").is_empty());
    assert_eq!(requests("(LA;)Ljava/lang/Runnable;"), ["java/lang/Runnable"]);
    assert_eq!(requests("([Ljava/lang/Long;)[Ljava/lang/Number;"), ["java/lang/Number", "java/lang/Long"]);
}

/// HotSpot refuses every uninitialized object at a backward branch; JVMS 4.10.1.9 has these rules for `new`.
#[test]
fn an_object_from_an_earlier_pass_is_lost() {
    let message = |locals: &[FrameType<'_>], stack: &[FrameType<'_>]| match verdict(61, "()V", |c| {
        c.op(RETURN).frame(locals, stack).class_op(NEW, "T").ops(&[ALOAD_0, RETURN])
    })
    .0
    {
        Err(Error::Rejected(rejection)) => rejection.message,
        other => panic!("{other:?}"),
    };
    assert!(message(&[Null], &[Uninitialized(1)]).starts_with("Uninitialized object exists"));
    assert_eq!(
        message(&[Uninitialized(1)], &[]),
        "Bad local variable type\nException Details:\n  Location:\n    T.m()V @4: aload_0\n  Reason:\n    \
         Type top is not assignable to reference type\n"
    );
}
