//! Compiling a method of a program that does not run, as it would be compiled once the program had.
//!
//! Each question is answered by the VM's own oracle, after whatever it names has been loaded and linked.
//! Classes of `java.base` are initialized. All others only count as initialized: no code of theirs runs.

use abi::ObjectId;
use abi::ids::{IdKind, Ids};
use abi::question::{Answer, Oracle, Question, Relay, Session};
use classfile::bytecode::{Instruction, InvokeKind};
use classfile::{Constant, descriptor};

use super::names::Names;
use super::oracle::VmOracle;
use crate::resolve::{Resolver, link_instruction};
use crate::{ClassRef, Local, MethodRef, Result, Scope, vm};

/// The classes whose bootstrap methods call nothing that they are given.
const INERT_BOOTSTRAPS: [&[u8]; 3] = [
    b"java/lang/invoke/LambdaMetafactory",
    b"java/lang/invoke/StringConcatFactory",
    b"java/lang/runtime/ObjectMethods",
];

type Settle = fn(&Scope, Local<'_>) -> Result<()>;

/// What a compiler made, and the things behind its ids.
pub struct Preview<'s, T> {
    pub outcome: T,
    pub transcript: Vec<(Question, Answer)>,
    pub classes: Vec<ClassRef>,
    pub methods: Vec<MethodRef>,
    pub objects: Vec<Local<'s>>,
}

/// Runs `compile` on `method`, which has bytecode, until that loads no more classes: one that is loaded
/// late may contradict an early answer about the hierarchy. `settle` is given each constant before its
/// fields are read, to fill in those that are computed at first use.
pub fn preview<'s, T>(
    cx: &'s Scope,
    method: MethodRef,
    settle: Settle,
    mut compile: impl FnMut(&mut dyn Oracle) -> T,
) -> Result<Preview<'s, T>> {
    ready(cx, method.class())?;
    loop {
        let (loaded, mut oracle) = (vm().loaders.loaded_count(), VmOracle::new(method));
        let mut relay = Relay(|question: Question| {
            // What does not link stays unlinked, as it would in a run.
            let is_prepared = cx.nested(|cx| {
                prepare(cx, &oracle.names, settle, &question).map_err(|thrown| _ = cx.catch(thrown))
            });
            match question {
                Question::IsInitialized { .. } => Answer::IsInitialized(is_prepared.is_ok()),
                _ => question.ask(&mut oracle),
            }
        });
        let mut session = Session::new(&mut relay);
        let outcome = compile(&mut session);
        let mut transcript = session.transcript();
        if vm().loaders.loaded_count() == loaded {
            let (names, mut objects) = (&oracle.names, 0);
            for (_, answer) in &mut transcript {
                answer.map_ids(&mut |kind, id| {
                    objects = objects.max(if kind == IdKind::Object { id + 1 } else { 0 });
                    id
                });
            }
            let objects = (0..objects).map(|id| names.object(cx, ObjectId(id))).collect();
            let (classes, methods) = (names.classes.clone(), names.methods.clone());
            return Ok(Preview { outcome, transcript, classes, methods, objects });
        }
    }
}

fn is_of_java_base(class: ClassRef) -> bool {
    std::ptr::eq(class.module(), vm().modules.java_base())
}

fn ready(cx: &Scope, class: ClassRef) -> Result<()> {
    if is_of_java_base(class) { class.initialize(cx) } else { class.link(cx) }
}

/// Does what the program would have done before the question came up.
fn prepare(cx: &Scope, names: &Names, settle: Settle, question: &Question) -> Result<()> {
    let resolver = Resolver::loading(cx);
    match *question {
        Question::BootClass { ref name } => vm().loaders.boot().load(cx, name).map(drop),
        Question::ArrayClass { component } => names.class(component).array_class(cx).map(drop),
        Question::IsInitialized { class } => ready(cx, names.class(class)),
        Question::ResolveClass { from, index } => resolver.class_at(names.edition(from), index)?.link(cx),
        Question::ResolveConstant { from, index } if !is_computed(names.class(from), index) => {
            resolver.constant(names.edition(from), index).map(drop)
        }
        Question::FieldValue { object, .. } => settle(cx, names.object(cx, object)),
        Question::SignatureClass { method, .. } => {
            let method = names.method(method);
            let parameters =
                descriptor::parameters(method.descriptor()).map(|parameter| parameter.descriptor);
            let mut types = parameters.chain([descriptor::result_descriptor(method.descriptor())]);
            types.try_for_each(|ty| load_type(cx, method.class(), ty))
        }
        Question::ResolveField { method, bytecode_index } => {
            let field = resolver.field_at(names.method(method), bytecode_index)?;
            ready(cx, field.holder)?;
            load_type(cx, field.holder, field.descriptor())
        }
        Question::ResolveCall { method, bytecode_index } => {
            let method = names.method(method);
            match method.instruction(bytecode_index).0 {
                Instruction::InvokeDynamic(index) if !links_inertly(cx, method.class(), index)? => {
                    return Ok(());
                }
                // Linking this one would initialize its class.
                Instruction::Invoke(InvokeKind::Static, _) => {}
                _ => _ = link_instruction(cx, method, bytecode_index)?,
            }
            let target = resolver.call_at(method, bytecode_index)?;
            target.named.link(cx)?;
            ready(cx, target.method.class())
        }
        _ => Ok(()),
    }
}

fn load_type(cx: &Scope, from: ClassRef, ty: &[u8]) -> Result<()> {
    descriptor::class_name(ty).map_or(Ok(()), |name| from.resolve_name(cx, name).map(drop))
}

/// Whether the constant is the result of a call.
fn is_computed(from: ClassRef, index: u16) -> bool {
    matches!(from.declared_image().constant(index), Constant::Dynamic(_))
}

/// Whether linking an `invokedynamic` runs none of the program.
fn links_inertly(cx: &Scope, from: ClassRef, index: u16) -> Result<bool> {
    let image = from.declared_image();
    let Constant::InvokeDynamic(site) = image.constant(index) else { return Ok(false) };
    let bootstrap = image.bootstrap_method(site.bootstrap);
    let Constant::MethodHandle { reference, .. } = image.constant(bootstrap.handle) else { return Ok(false) };
    if !image.member_ref(reference).is_some_and(|member| INERT_BOOTSTRAPS.contains(&member.class_name))
        || bootstrap.arguments().any(|argument| is_computed(from, argument))
    {
        return Ok(false);
    }
    // A lambda's class is initialized at once, and its interfaces may be with it.
    let result = descriptor::class_name(descriptor::result_descriptor(site.descriptor));
    for name in bootstrap.arguments().filter_map(|argument| image.class_name(argument)).chain(result) {
        let class = from.resolve_name(cx, name)?;
        let has_initializer =
            |class: ClassRef| !is_of_java_base(class) && class.find_method(b"<clinit>", b"()V").is_some();
        if class.is_interface() && class.all_interfaces().chain([class]).any(has_initializer) {
            return Ok(false);
        }
    }
    Ok(true)
}
