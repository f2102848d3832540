//! The order in which the class library comes to life.

use std::sync::OnceLock;

use vm::{Global, KnownField, KnownMethod, Local, Result, Scope, Value, vm};

use crate::threads;

const SYSTEM: &str = "java/lang/System";
const GROUP: &str = "java/lang/ThreadGroup";
const CONSTANTS: &str = "jdk/internal/misc/UnsafeConstants";

static NEW_SYSTEM_GROUP: KnownMethod = KnownMethod::new(GROUP, "<init>", "()V");
static NEW_GROUP: KnownMethod =
    KnownMethod::new(GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static PHASE_1: KnownMethod = KnownMethod::new(SYSTEM, "initPhase1", "()V");
static PHASE_2: KnownMethod = KnownMethod::new(SYSTEM, "initPhase2", "(ZZ)I");
static PHASE_3: KnownMethod = KnownMethod::new(SYSTEM, "initPhase3", "()V");
static ADDRESS_SIZE: KnownField<i32> = KnownField::new(CONSTANTS, "ADDRESS_SIZE0");
static PAGE_SIZE: KnownField<i32> = KnownField::new(CONSTANTS, "PAGE_SIZE");
static UNALIGNED_ACCESS: KnownField<bool> = KnownField::new(CONSTANTS, "UNALIGNED_ACCESS");

static SYSTEM_GROUP: OnceLock<Global> = OnceLock::new();
static MAIN_GROUP: OnceLock<Global> = OnceLock::new();

/// The root thread group, for the VM's own threads.
pub fn system_group(cx: &Scope) -> Option<Local<'_>> {
    SYSTEM_GROUP.get()?.get(cx)
}

pub fn main_group(cx: &Scope) -> Option<Local<'_>> {
    MAIN_GROUP.get()?.get(cx)
}

pub fn run(cx: &Scope) -> Result<()> {
    let initialize = |name: &str| {
        let class = vm().loaders.boot().resolve(cx, name.as_bytes())?;
        class.initialize(cx).map(|()| class)
    };
    let initialize_all = |names: &[&str]| names.iter().try_for_each(|name| initialize(name).map(drop));

    initialize_all(&["java/lang/String", SYSTEM, "java/lang/Class"])?;
    // The class's initializer stores placeholders.
    let constants = initialize(CONSTANTS)?.mirror(cx);
    ADDRESS_SIZE.set(constants, size_of::<usize>() as i32);
    PAGE_SIZE.set(constants, os::page_size() as i32);
    UNALIGNED_ACCESS.set(constants, true);

    let system = NEW_SYSTEM_GROUP.construct(cx, &[])?;
    let main = NEW_GROUP.construct(cx, &[system.into(), cx.new_string("main")?.into()])?;
    SYSTEM_GROUP.get_or_init(|| Global::strong(system));
    MAIN_GROUP.get_or_init(|| Global::strong(main));
    // Where groups list their threads, the first phase adds this one.
    threads::adopt(cx, main, Some(b"main"), false)?;
    cx.prepare_errors()?;

    initialize_all(&["java/lang/Module", "java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
    PHASE_1.call(cx, &[])?;
    // Their initializers depend on each other, and would deadlock if two threads began them.
    initialize_all(&["java/lang/invoke/MethodHandle", "java/lang/invoke/MemberName"])?;
    initialize_all(&["java/lang/invoke/MethodHandleNatives"])?;
    if PHASE_2.call(cx, &[false.into(), false.into()])? != Value::Int(0) {
        // It has printed why the boot layer could not be made.
        super::shutdown::halt(cx, 1);
    }
    super::module_graph::archive(cx);
    // How many hashes booting took depends on the cache, which the program's own must not.
    cx.reseed_hashes();
    PHASE_3.call(cx, &[])?;
    crate::management::agent::start_if_wanted(cx)
}
