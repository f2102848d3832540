//! The invocation interface: making the VM, and attaching threads to it.

use std::ffi::{OsStr, c_int};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use vm::Thread;
use vm::frame::JavaFrames;

use super::{Env, FAILED, OK, Object, items, supports_version};
use crate::c::Text;
use crate::home::Jdk;
use crate::options::{DEFAULT_STACK_SIZE, Options, Refusal};
use crate::{boot, threads};

const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;
const EXISTS: i32 = -5;
const INVALID_ARGUMENTS: i32 = -6;
const VERSION_1_1: i32 = 0x1_0001;
const VERSION_1_2: i32 = 0x1_0002;

#[repr(C)]
struct VmOption {
    text: Text<'static>,
    /// Only a hook has this set.
    function: MaybeUninit<Option<extern "C" fn(c_int)>>,
}

impl VmOption {
    /// Whether this is one of the hooks that JNI defines. Only `exit` is ever called.
    fn take_hook(&self) -> bool {
        let name = self.text.bytes();
        if name == b"exit"
            // SAFETY: this option comes with a function of this type.
            && let Some(hook) = unsafe { self.function.assume_init() }
        {
            boot::shutdown::EXIT_HOOK.get_or_init(|| hook);
        }
        matches!(name, b"exit" | b"abort" | b"vfprintf")
    }
}

#[repr(C)]
struct InitArguments {
    version: i32,
    count: i32,
    options: *const VmOption,
    ignore_unrecognized: u8,
}

/// The start of JDK 1.1's arguments, by which the launcher asks for the default stack size.
#[repr(C)]
struct OldInitArguments {
    version: i32,
    properties: usize,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text<'static>,
    group: Object,
}

type Attach = unsafe extern "C" fn(&JavaVm, *mut &Env, Option<&AttachArguments>) -> i32;

#[repr(C)]
struct Interface {
    reserved: [usize; 3],
    destroy: extern "C" fn(&JavaVm) -> i32,
    attach: Attach,
    detach: unsafe extern "C" fn(&JavaVm) -> i32,
    get_env: unsafe extern "C" fn(&JavaVm, *mut Option<&Env>, i32) -> i32,
    attach_daemon: Attach,
}

#[repr(C)]
pub struct JavaVm(&'static Interface);

pub static JAVA_VM: JavaVm = JavaVm(&Interface {
    reserved: [0; 3],
    destroy,
    attach: attach::<false>,
    detach,
    get_env,
    attach_daemon: attach::<true>,
});

static DESTROYED: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut OldInitArguments) -> i32 {
    // SAFETY: every form of the arguments starts with the version, which tells the form.
    unsafe {
        match (*arguments).version {
            VERSION_1_1 => {
                (*arguments).version = VERSION_1_2;
                (*arguments).java_stack_size = DEFAULT_STACK_SIZE as i32;
                FAILED
            }
            version if supports_version(version) => OK,
            _ => FAILED,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetCreatedJavaVMs(buffer: *mut &JavaVm, room: i32, count: *mut i32) -> i32 {
    let exists = boot::is_started() && !DESTROYED.load(Ordering::Acquire);
    // SAFETY: the buffer has that much room, and `count` is null or a variable.
    unsafe {
        if exists && room > 0 {
            buffer.write(&JAVA_VM);
        }
        if !count.is_null() {
            count.write(exists.into());
        }
    }
    OK
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(vm: *mut &JavaVm, env: *mut &Env, arguments: &InitArguments) -> i32 {
    static CREATING: Mutex<()> = Mutex::new(());
    let Some(_alone) = CREATING.try_lock().filter(|_| !boot::is_started()) else {
        return if DESTROYED.load(Ordering::Acquire) { FAILED } else { EXISTS };
    };
    // SAFETY: both are the caller's variables.
    unsafe {
        vm.cast::<*const JavaVm>().write(ptr::null());
        env.cast::<*const Env>().write(ptr::null());
    }
    if arguments.version == VERSION_1_1 || !supports_version(arguments.version) {
        return WRONG_VERSION;
    }
    // SAFETY: the caller passes that many options.
    let given = unsafe { items(arguments.options, arguments.count) };
    let given = given.iter().filter(|option| !option.take_hook()).map(|option| option.text.bytes().into());
    let started =
        Options::with_environment(given.collect(), arguments.ignore_unrecognized != 0).and_then(|options| {
            let named = options.properties.get("java.home").map(|home| Path::new(OsStr::from_bytes(home)));
            let jdk = Jdk::selected().map_or_else(|| Jdk::of_embedder(named).map(Jdk::select), Ok);
            jdk.and_then(|jdk| boot::start(jdk, options)).map_err(Refusal::Initialization)
        });
    match started {
        // SAFETY: both are the caller's variables.
        Ok(thread) => unsafe {
            vm.write(&JAVA_VM);
            env.write(Env::of(thread));
            OK
        },
        Err(Refusal::Option(message)) => {
            eprintln!("{message}");
            INVALID_ARGUMENTS
        }
        Err(Refusal::Initialization(message)) => {
            println!("Error occurred during initialization of VM\n{message}");
            std::process::exit(1)
        }
    }
}

#[allow(non_snake_case)]
pub unsafe extern "C" fn GetJavaVM(_: &Env, vm: *mut &JavaVm) -> i32 {
    // SAFETY: it is the caller's variable.
    unsafe { vm.write(&JAVA_VM) };
    OK
}

extern "C" fn destroy(_: &JavaVm) -> i32 {
    let thread =
        Thread::current().or_else(|| threads::attach(Some(b"DestroyJavaVM"), false, boot::main_group));
    let Some(thread) = thread.filter(|_| !DESTROYED.load(Ordering::Acquire)) else { return FAILED };
    thread.run(boot::shutdown::destroy);
    DESTROYED.store(true, Ordering::Release);
    OK
}

unsafe extern "C" fn attach<const DAEMON: bool>(
    _: &JavaVm,
    env: *mut &Env,
    arguments: Option<&AttachArguments>,
) -> i32 {
    if DESTROYED.load(Ordering::Acquire) {
        return FAILED;
    }
    let arguments = arguments.filter(|arguments| supports_version(arguments.version));
    let name = arguments.and_then(|arguments| arguments.name.get()).map(|name| name.to_bytes());
    let group = arguments.map_or(Object::NULL, |arguments| arguments.group);
    let thread = Thread::current().or_else(|| {
        // SAFETY: the group is null or a global reference.
        threads::attach(name, DAEMON, |cx| unsafe { group.get(cx) }.or_else(|| boot::main_group(cx)))
    });
    let Some(thread) = thread else { return FAILED };
    // SAFETY: it is the caller's variable.
    unsafe { env.write(Env::of(thread)) };
    OK
}

unsafe extern "C" fn detach(_: &JavaVm) -> i32 {
    let Some(thread) = Thread::current() else { return OK };
    if DESTROYED.load(Ordering::Acquire) || thread.run(|cx| JavaFrames::of(cx).next().is_some()) {
        return FAILED;
    }
    // SAFETY: the caller gives up its `JNIEnv`, and no frame of ours is below it.
    unsafe { threads::detach(thread) };
    OK
}

unsafe extern "C" fn get_env(_: &JavaVm, env: *mut Option<&Env>, version: i32) -> i32 {
    if let Some(jvmti) = crate::agents::new_environment(version) {
        // SAFETY: it is the caller's variable.
        unsafe { env.cast::<*const ()>().write(jvmti) };
        return OK;
    }
    let found = match Thread::current().filter(|_| !DESTROYED.load(Ordering::Acquire)) {
        None => Err(DETACHED),
        Some(_) if !supports_version(version) => Err(WRONG_VERSION),
        Some(thread) => Ok(Env::of(thread)),
    };
    // SAFETY: it is the caller's variable.
    unsafe { ptr::write(env, found.ok()) };
    found.err().unwrap_or(OK)
}
