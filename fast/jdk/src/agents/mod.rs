//! Java agents. The JDK's own `libinstrument` runs them, on the part of JVMTI that it uses.

mod environment;
mod functions;
pub mod prefixes;
mod redefine;
mod transform;

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::ptr;

use environment::{Environment, Event};
use parking_lot::Mutex;
pub use transform::transform;
use vm::frame::JavaFrames;
use vm::{KnownMethod, Scope, Thread};

use crate::boot::launch;
use crate::export::ToC;
use crate::home::Jdk;
use crate::jni::{Env, JAVA_VM, JavaVm, OK};
use crate::options::{LIBRARY, Options, unsupported_library};
use crate::{Release, c, exception};

const MODULE: &str = "java.instrument";
const IMPLEMENTATION: &[u8] = b"sun/instrument/InstrumentationImpl";

pub static LOAD_MODULE: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

/// While the agents of the command line are being loaded: what they add to the boot class path.
static EARLY_BOOT_PATH: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

thread_local! {
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

type Start = unsafe extern "C" fn(*const JavaVm, *mut c_char, *mut c_void) -> i32;

crate::c_functions! {
    struct Instrument {
        Agent_OnLoad: fn(vm: *const JavaVm, options: *mut c_char, reserved: *mut c_void) -> i32;
        Agent_OnAttach: fn(vm: *const JavaVm, options: *mut c_char, reserved: *mut c_void) -> i32;
    }
}

/// `argument` is the agent's jar, and perhaps `=` and its options.
fn call(start: Start, argument: &[u8]) -> i32 {
    let mut argument = c::string(argument).into_bytes_with_nul();
    let outer = IS_LOADING.replace(true);
    // SAFETY: the function takes the VM and a C string, of which it keeps a copy.
    let status = unsafe { start(&JAVA_VM, argument.as_mut_ptr().cast(), ptr::null_mut()) };
    IS_LOADING.set(outer);
    status
}

/// Reads the manifests of the command line's agents, before there is a VM. The error is a message for the user.
pub fn prepare(jdk: &Jdk, options: &mut Options) -> Result<(), String> {
    if options.agents.jars.is_empty() {
        return Ok(());
    }
    let library = Instrument::load(&jdk.library(LIBRARY))?;
    *EARLY_BOOT_PATH.lock() = Some(Vec::new());
    let is_loaded = options.agents.jars.iter().all(|jar| call(library.Agent_OnLoad, jar) == OK);
    options.boot_class_path.extend(EARLY_BOOT_PATH.lock().take().unwrap_or_default());
    // Otherwise the module is a root anyway, and the boot layer can come from the cache.
    if ["jdk.module.main", "jdk.module.limitmods"].iter().any(|name| options.properties.get(name).is_some()) {
        options.properties.add_numbered("jdk.module.addmods", MODULE.as_bytes());
    }
    let step = if jdk.release() >= Release::Jdk21 { "Agent_OnLoad" } else { "to init" };
    is_loaded.then_some(()).ok_or_else(|| format!("agent library failed {step}: {LIBRARY}"))
}

/// Runs their `premain` methods. The library ends the process if one fails.
pub fn start(cx: &Scope) {
    for environment in Environment::all() {
        let Some(callback) = environment.callbacks(Event::VmInit).and_then(|all| all.vm_init) else {
            continue;
        };
        let env = Env::of(cx.thread());
        env.with_frame(cx, || {
            let thread = cx.current_thread().to_c(cx);
            // SAFETY: these are the event's parameters.
            unsafe { env.call_out(cx, || callback(environment, env, thread)) }
        });
    }
}

/// Loads an agent into the running VM, for a tool. Both outcomes are text for that.
pub fn load(cx: &Scope, library: &str, argument: &str) -> Result<String, String> {
    if launch().options.agents.refuse_dynamic {
        return Err(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM."
                .into(),
        );
    }
    if library != LIBRARY {
        return Err(unsupported_library(library));
    }
    let loaded = cx.new_string(MODULE).and_then(|name| LOAD_MODULE.call(cx, &[name.into()]));
    loaded.map_err(|thrown| exception::summary(cx, cx.catch(thrown)))?;
    let (library, env) = (Instrument::load(&launch().jdk.library(LIBRARY))?, Env::of(cx.thread()));
    // SAFETY: the library keeps to JNI.
    let status = env
        .with_frame(cx, || unsafe { env.call_out(cx, || call(library.Agent_OnAttach, argument.as_bytes())) });
    exception::take(cx);
    Ok(format!("return code: {status}\n"))
}

/// `GetEnv`: a new `jvmtiEnv`, if the version is one of JVMTI and `libinstrument` asks. Any other library is
/// better off knowing at once that JVMTI is not there.
pub fn new_environment(version: i32) -> Option<*const ()> {
    const INTERFACE_MASK: i32 = 0x7000_0000;
    const JVMTI: i32 = 0x3000_0000;
    let is_in_launcher_agent = || {
        let caller = |cx: &Scope| Some(JavaFrames::of(cx).next()?.method.class());
        let caller = Thread::current().and_then(|thread| thread.run(caller));
        caller.is_some_and(|class| class.loader().is_boot() && class.name() == IMPLEMENTATION)
    };
    (version & INTERFACE_MASK == JVMTI && (IS_LOADING.get() || is_in_launcher_agent()))
        .then(|| ptr::from_ref(Environment::create()).cast())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    let agents = &launch().options.agents;
    !agents.refuse_dynamic && !agents.expect_dynamic
}
