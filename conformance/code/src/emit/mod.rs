//! A program's class files. Those with branches are of version 49, which needs no stack map frames.

mod body;

use classfile::builder::{ClassBuilder, CodeBuilder};
use classfile::bytecode::opcode::*;
use classfile::{AccessFlags, BasicType, Kind, ReferenceKind};

use crate::program::*;

/// The static method of `Case` that calls the last method on a new cell.
pub const ENTRY: (&str, &str) = ("run", "(IJ)J");
const STATIC: AccessFlags = AccessFlags::PUBLIC.union(AccessFlags::STATIC);
const OBJECT: &str = "java/lang/Object";
const UNSAFE: &str = "jdk/internal/misc/Unsafe";
const UNSAFE_TYPE: &str = "Ljdk/internal/misc/Unsafe;";
const ATOMIC_FIELDS: [BasicType; 3] = [BasicType::Int, BasicType::Long, BasicType::Reference];
const VIRTUAL: (&str, &str) = ("m", "(IJD)I");
const DEFAULT: &str = "d";

fn descriptor(ty: BasicType) -> String {
    if ty == BasicType::Reference { "LCell;".into() } else { char::from(ty.letter()).into() }
}

fn letters(kind: Kind) -> &'static str {
    ["I", "J", "F", "D", "LCell;"][kind as usize]
}

/// The Java method that a variant stands for.
fn method_name(variant: impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    name[..1].to_lowercase() + &name[1..]
}

/// The descriptor of a method, with any receiver as a parameter.
fn static_descriptor(method: &Method) -> String {
    format!("(LCell;IJD){}", letters(method.result.0))
}

/// The class, name and descriptor of a method.
fn reference(program: &Program, index: usize) -> [String; 3] {
    if index < VIRTUAL_METHODS {
        [Class::CONCRETE[index].name(), VIRTUAL.0.into(), VIRTUAL.1.into()]
    } else {
        ["Case".into(), format!("m{index}"), static_descriptor(&program.methods[index])]
    }
}

fn create(code: &mut CodeBuilder<'_>, class: &str) {
    code.class_op(NEW, class).op(DUP).invoke(INVOKESPECIAL, class, "<init>", "()V");
}

fn pass_parameters<'c, 'a>(code: &'c mut CodeBuilder<'a>) -> &'c mut CodeBuilder<'a> {
    code.ops(&[ALOAD_0, ILOAD_1, LLOAD_2]).load(Kind::Double, 4)
}

/// Each comes after its supertypes, and `Case` is the last.
pub fn classes(program: &Program) -> Vec<Vec<u8>> {
    let cells = Class::ALL.into_iter().map(|class| cell_class(program, class));
    cells.chain([call_sites(program), case(program)]).map(|class| class.build()).collect()
}

fn add_method(class: &mut ClassBuilder, program: &Program, index: usize) {
    let (method, [_, name, descriptor]) = (&program.methods[index], reference(program, index));
    let mut flags = if index < VIRTUAL_METHODS { AccessFlags::PUBLIC } else { STATIC };
    flags.set(AccessFlags::SYNCHRONIZED, method.is_synchronized);
    class.method(flags, &name, &descriptor, |code| body::emit(code, program, method));
}

fn add_fields(class: &mut ClassBuilder, program: &Program, mut flags: AccessFlags) {
    for ty in STORED {
        flags.set(AccessFlags::VOLATILE, program.volatile == Some(ty));
        class.field(flags, &format!("{ty:?}"), &descriptor(ty));
    }
}

fn cell_class(program: &Program, class: Class) -> ClassBuilder {
    const ABSTRACT: AccessFlags = AccessFlags::PUBLIC.union(AccessFlags::ABSTRACT);
    let (mut builder, [parent, interface]) = (ClassBuilder::new(&class.name()), class.supertypes());
    let parent = parent.map_or(OBJECT.into(), Class::name);
    builder.extends(&parent);
    interface.into_iter().for_each(|interface| _ = builder.implements(&interface.name()));
    if Class::CONCRETE.contains(&class) {
        builder.version(49, 0).method(AccessFlags::PUBLIC, "<init>", "()V", |code| {
            code.op(ALOAD_0).invoke(INVOKESPECIAL, &parent, "<init>", "()V").op(RETURN);
        });
    } else {
        builder.flags(ABSTRACT | AccessFlags::INTERFACE);
    }
    match class {
        Class::Face => _ = builder.method_with(ABSTRACT, VIRTUAL.0, VIRTUAL.1, &[]),
        Class::Mark => {
            builder.method(AccessFlags::PUBLIC, DEFAULT, VIRTUAL.1, |code| {
                pass_parameters(code).invoke(INVOKEINTERFACE, "Mark", VIRTUAL.0, VIRTUAL.1).op(IRETURN);
            });
        }
        Class::Leaf => _ = builder.flags(AccessFlags::PUBLIC | AccessFlags::SUPER | AccessFlags::FINAL),
        Class::Cell | Class::Sub | Class::Twin => add_method(&mut builder, program, class as usize),
    }
    if class == Class::Cell {
        add_fields(&mut builder, program, AccessFlags::PUBLIC);
    }
    builder
}

/// `Link`, which has an `invokedynamic` for each callee and each kind of call site.
fn call_sites(program: &Program) -> ClassBuilder {
    const BOOTSTRAP: &str = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
        Ljava/lang/invoke/MethodHandle;)Ljava/lang/invoke/CallSite;";
    let mut class = ClassBuilder::new("Link");
    for route in [Route::ConstantCallSite, Route::MutableCallSite] {
        let site = format!("java/lang/invoke/{route:?}");
        class.method(STATIC, &method_name(route), BOOTSTRAP, |code| {
            code.class_op(NEW, &site).ops(&[DUP, ALOAD_3]);
            code.invoke(INVOKESPECIAL, &site, "<init>", "(Ljava/lang/invoke/MethodHandle;)V").op(ARETURN);
        });
        let bootstrap = class.pool.method_ref("Link", &method_name(route), BOOTSTRAP);
        let bootstrap = class.pool.method_handle(ReferenceKind::InvokeStatic, bootstrap);
        for callee in [0].into_iter().chain(VIRTUAL_METHODS..program.methods.len() - 1) {
            let (method, [holder, name, descriptor]) = (&program.methods[callee], reference(program, callee));
            let kind = if callee == 0 { ReferenceKind::InvokeVirtual } else { ReferenceKind::InvokeStatic };
            let target = class.pool.method_ref(&holder, &name, &descriptor);
            let target = class.pool.method_handle(kind, target);
            let (bootstrap, descriptor) =
                (class.pool.bootstrap_method(bootstrap, &[target]), static_descriptor(method));
            class.method(STATIC, &format!("{name}{route:?}"), &descriptor, |code| {
                pass_parameters(code)
                    .invoke_dynamic(bootstrap, &name, &descriptor)
                    .op(IRETURN + method.result.0 as u8);
            });
        }
    }
    class
}

fn case(program: &Program) -> ClassBuilder {
    let mut case = ClassBuilder::new("Case");
    add_fields(case.version(49, 0), program, STATIC);
    (VIRTUAL_METHODS..program.methods.len()).for_each(|index| add_method(&mut case, program, index));
    case.field(STATIC | AccessFlags::FINAL, "unsafe", UNSAFE_TYPE);
    for ty in ATOMIC_FIELDS {
        case.field(STATIC | AccessFlags::FINAL, &format!("offsetOf{ty:?}"), "J");
    }
    case.method(STATIC, "<clinit>", "()V", |code| {
        code.invoke(INVOKESTATIC, UNSAFE, "getUnsafe", &format!("(){UNSAFE_TYPE}"));
        for ty in ATOMIC_FIELDS {
            code.op(DUP).class_op(LDC_W, "Cell").string(&format!("{ty:?}"));
            code.invoke(INVOKEVIRTUAL, UNSAFE, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J");
            code.field(PUTSTATIC, "Case", &format!("offsetOf{ty:?}"), "J");
        }
        code.field(PUTSTATIC, "Case", "unsafe", UNSAFE_TYPE).op(RETURN);
    });
    case.method(STATIC, ENTRY.0, ENTRY.1, |code| {
        let [even, odd, negative, created] = [(); 4].map(|()| code.label());
        code.op(ILOAD_0).branch(IFLT, negative).ops(&[ILOAD_0, ICONST_1, IAND]).branch(IFNE, odd);
        for (label, class) in [even, odd, negative].into_iter().zip(program.receivers) {
            create(code.bind(label), &class.name());
            code.branch(GOTO, created);
        }
        let [holder, name, descriptor] = reference(program, program.methods.len() - 1);
        code.bind(created).ops(&[ILOAD_0, LLOAD_1, LLOAD_1, L2D]);
        code.invoke(INVOKESTATIC, &holder, &name, &descriptor).op(LRETURN);
    });
    case
}
