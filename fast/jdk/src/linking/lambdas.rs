//! The classes of lambdas from the cache. The class library asks for one before it generates it.
//!
//! It asks with objects, and tells what it has generated only to a VM that never gives it any. But the call site
//! that is being linked says it all in names, and the class that is defined after a miss is the one to keep.

use std::cell::Cell;

use cache::{Key, Kind};
use classfile::Constant;
use vm::class::MirrorParts;
use vm::known::SERIALIZABLE;
use vm::loader::{Definition, Hidden};
use vm::{
    ClassRef, EditionRef, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, error, vm,
};

use super::member_name;
use crate::boot::launch;
use crate::release::{Release, release};

const FACTORY: &str = "java/lang/invoke/InnerClassLambdaMetafactory";
static FACTORY_CLASS: KnownClass = KnownClass::new(FACTORY);
/// In JDK 17: set if the user wants the generated classes written out.
static DUMPER: KnownField<Reference> = KnownField::new(FACTORY, "dumper");
static SWITCHED_DUMPER: KnownField<Reference> = KnownField::new(FACTORY, "lambdaProxyClassFileDumper");
static IS_DUMPING: KnownField<bool> = KnownField::new("jdk/internal/util/ClassFileDumper", "enabled");
static COUNTER: KnownField<Reference> = KnownField::new(FACTORY, "counter");
static COUNT: KnownField<i32> = KnownField::new("java/util/concurrent/atomic/AtomicInteger", "value");
static INTERNAL_ERROR: KnownMethod = KnownMethod::new(error::INTERNAL, "<init>", "(Ljava/lang/Throwable;)V");

/// How far this thread has come in linking a lambda of a class.
#[derive(Clone, Copy)]
enum Progress {
    /// With the index of the site's constant.
    Begun(EditionRef, u16),
    Generating(ClassRef, Key),
}

thread_local! {
    static PROGRESS: Cell<Option<Progress>> = const { Cell::new(None) };
}

/// Whether a site is a lambda, and its constants say all about it.
fn is_plain_lambda(caller: EditionRef, bootstrap: u16) -> bool {
    let image = caller.image();
    let bootstrap = image.bootstrap_method(bootstrap);
    let Constant::MethodHandle { reference, .. } = image.constant(bootstrap.handle) else { return false };
    image
        .member_ref(reference)
        .is_some_and(|method| method.class_name == b"java/lang/invoke/LambdaMetafactory")
        && !bootstrap.arguments().any(|index| matches!(image.constant(index), Constant::Dynamic(_)))
}

/// Runs `link`, which calls the bootstrap method of the call site with the constant `index`.
pub fn linking<T>(caller: EditionRef, index: u16, bootstrap: u16, link: impl FnOnce() -> T) -> T {
    // A hidden class's lambdas are named after its address, and a patch may have changed the generator.
    let is_kept = !caller.class().is_hidden()
        && launch().options.patches.is_empty()
        && is_plain_lambda(caller, bootstrap);
    let outer = PROGRESS.replace(is_kept.then_some(Progress::Begun(caller, index)));
    let result = link();
    PROGRESS.set(outer);
    result
}

fn name_stem(caller: ClassRef) -> Vec<u8> {
    [caller.name(), b"$$Lambda"].concat()
}

/// The name that the library would give. Only JDK 17 numbers them.
fn next_name(cx: &Scope, factory: ClassRef, caller: ClassRef) -> Vec<u8> {
    let counter = (release() == Release::Jdk17).then(|| COUNTER.get(cx, factory.mirror(cx))).flatten();
    let number = counter.map(|counter| format!("${}", COUNT.get(counter)));
    [name_stem(caller), number.unwrap_or_default().into()].concat()
}

fn is_dumping(cx: &Scope, factory: ClassRef) -> bool {
    match release() {
        Release::Jdk17 => DUMPER.get(cx, factory.mirror(cx)).is_some(),
        Release::Jdk21 | Release::Jdk25 => {
            SWITCHED_DUMPER.get(cx, factory.mirror(cx)).is_some_and(|dumper| IS_DUMPING.get(dumper))
        }
    }
}

/// The initialized class for the site that is being linked, if an earlier run has generated it.
pub fn find(
    cx: &Scope,
    caller: ClassRef,
    factory_type: Local<'_>,
    implementation: Local<'_>,
) -> Result<Option<ClassRef>> {
    let factory = FACTORY_CLASS.get(cx)?;
    let is_instrumented = factory.edition().is_some_and(|edition| edition.file().is_from_agent());
    let is_as_usual = !is_instrumented && !is_dumping(cx, factory);
    let (edition, index) = match PROGRESS.take() {
        Some(Progress::Begun(edition, index)) if edition.class() == caller && is_as_usual => (edition, index),
        _ => return Ok(None),
    };
    let (Some(cache), Some(interface), Some(holder)) =
        (&vm().cache, member_name::result_type(cx, factory_type), member_name::holder(cx, implementation))
    else {
        return Ok(None);
    };
    // What the generator reads beyond the caller's own constants.
    let flags = member_name::FLAGS.get(implementation).to_le_bytes();
    let traits = [SERIALIZABLE.is_supertype_of(interface).into(), (holder == caller).into()];
    let site = [caller.name(), edition.digest().as_bytes(), &index.to_le_bytes()].concat();
    let key = Key::new(Kind::Class, &[&site, holder.name(), &flags, &traits]);
    let Some(bytes) = cache.get(key) else {
        PROGRESS.set(Some(Progress::Generating(caller, key)));
        return Ok(None);
    };

    let definition = Definition {
        name: Some(&next_name(cx, factory, caller)),
        source: "shared objects file",
        parts: MirrorParts { protection_domain: caller.protection_domain(cx), class_data: None },
        hidden: Some(Hidden {
            nest_host: Some(caller.nest_host(cx)?),
            is_strong: true,
            is_privileged: false,
        }),
    };
    let class = caller.loader().define(cx, bytes, definition);
    class.and_then(|class| class.initialize(cx).map(|()| Some(class))).map_err(|thrown| {
        // As the library reports a class that it has generated and cannot define.
        let cause = cx.catch(thrown);
        cx.raise(|cx| INTERNAL_ERROR.construct(cx, &[cause.into()]))
    })
}

/// Notes that the library has defined `class` through a lookup on `caller`.
pub fn defined(caller: ClassRef, class: ClassRef) {
    if PROGRESS.get().is_some()
        && class.name().starts_with(&name_stem(caller))
        // The site is done with even if the library never asked for it: the class's initialization may link others.
        && let (Some(Progress::Generating(waiting, key)), Some(cache)) = (PROGRESS.take(), &vm().cache)
        && waiting == caller
    {
        cache.put(key, class.declared_image().class_file());
    }
}
