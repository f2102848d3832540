//! The JVMTI functions that `libinstrument` calls. All trust it to keep to their contracts.

use std::cell::RefCell;
use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use abi::BasicType;
use vm::{Class, ClassRef, KnownMethod, Loader, Scope, vm};

use super::environment::{Callbacks, Capabilities, Environment, Error, Event};
use super::{EARLY_BOOT_PATH, redefine};
use crate::boot::launch;
use crate::c::{Text, allocate_copy};
use crate::exception;
use crate::export::{ToC, enter_without_env};
use crate::jni::{Object, items};

const PHASE_ON_LOAD: i32 = 1;
const PHASE_LIVE: i32 = 4;

static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

thread_local! {
    /// What each environment has stored for this thread, by its address.
    static STORAGE: RefCell<Vec<(usize, usize)>> = const { RefCell::new(Vec::new()) };
}

/// A `jvmtiClassDefinition`.
#[repr(C)]
struct Definition {
    class: Object,
    length: i32,
    bytes: *const u8,
}

#[repr(C)]
pub struct Functions([*const (); 156]);

// SAFETY: they are addresses of code.
unsafe impl Sync for Functions {}

extern "C" fn unavailable() -> i32 {
    eprintln!("Scorch warning: libinstrument has called a JVMTI function that is not supported");
    Error::NotAvailable as i32
}

/// Defines the table from functions, each after its number in the specification.
macro_rules! functions {
    ($($number:literal fn $name:ident($($parameter:ident: $type:ty),*) $body:block)*) => {
        $(unsafe extern "C" fn $name($($parameter: $type),*) -> i32 {
            // SAFETY: the caller keeps to the function's contract, so its pointers and references are valid.
            #[allow(unused_unsafe, clippy::redundant_closure_call)]
            let outcome: Result<(), Error> = (|| unsafe { $body })();
            outcome.err().map_or(0, |error| error as i32)
        })*

        pub static FUNCTIONS: Functions = {
            let mut table = [unavailable as *const (); _];
            $(table[$number - 1] = $name as *const ();)*
            Functions(table)
        };
    };
}

fn in_vm(body: impl FnOnce(&Scope) -> Result<(), Error>) -> Result<(), Error> {
    enter_without_env(Err(Error::Internal), |cx| Ok(body(cx)))
}

/// # Safety
/// The reference must be valid.
unsafe fn class_of(cx: &Scope, mirror: Object) -> Result<ClassRef, Error> {
    // SAFETY: the caller's promise.
    unsafe { mirror.get(cx) }.and_then(Class::of_mirror).ok_or(Error::InvalidClass)
}

/// # Safety
/// `result` must be the caller's variable.
unsafe fn answer<T>(result: *mut T, value: T) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    unsafe { result.write_unaligned(value) };
    Ok(())
}

/// # Safety
/// `count` and `result` must be the caller's variables.
unsafe fn answer_classes(
    cx: &Scope,
    classes: &[ClassRef],
    count: *mut i32,
    result: *mut *mut usize,
) -> Result<(), Error> {
    let references: Vec<_> =
        classes.iter().map(|class| cx.nested(|cx| class.to_c(cx).0.expose_provenance())).collect();
    let copy = Some(allocate_copy(&references)).filter(|copy| !copy.is_null()).ok_or(Error::OutOfMemory)?;
    // SAFETY: the caller's promise.
    unsafe { answer(count, references.len() as i32).and(answer(result, copy)) }
}

/// With the arrays of them and of the primitive types, as far as those exist.
fn initiated_classes(loader: &Loader) -> Vec<ClassRef> {
    let primitives =
        BasicType::ALL.into_iter().map(|ty| Class::primitive(Some(ty))).filter(|class| class.is_primitive());
    let with_arrays =
        |class: ClassRef| std::iter::successors(Some(class), |class| class.existing_array_class());
    let elements = loader.initiated_classes().into_iter().chain(primitives);
    elements.flat_map(with_arrays).filter(|class| !class.is_primitive()).collect()
}

fn path_of(text: Text<'_>) -> &Path {
    Path::new(OsStr::from_bytes(text.bytes()))
}

fn append_to_system_loader(cx: &Scope, jar: Text<'_>) -> Result<(), Error> {
    if !launch().classes.is_jar(path_of(jar)) {
        return Err(Error::IllegalArgument);
    }
    let loader = exception::ignore(cx, SYSTEM_LOADER.call(cx, &[]))
        .and_then(vm::Value::reference)
        .ok_or(Error::Internal)?;
    let append =
        loader.class().lookup_method(b"appendToClassPathForInstrumentation", b"(Ljava/lang/String;)V");
    let append = append.filter(|method| !method.flags().is_static()).ok_or(Error::ClassLoaderUnsupported)?;
    let path = cx.new_string(&path_of(jar).to_string_lossy());
    let appended = path.and_then(|path| append.call(cx, &[loader.into(), path.into()]));
    exception::ignore(cx, appended).map(drop).ok_or(Error::Internal)
}

functions! {
    2 fn set_event_notification_mode(environment: &Environment, mode: i32, number: i32) {
        let event = [Event::VmInit, Event::ClassFileLoad].into_iter().find(|&event| event as i32 == number);
        let (event, enabled) = (event.ok_or(Error::NotAvailable)?, &mut environment.state.lock().enabled);
        enabled.retain(|&known| known != event);
        enabled.extend((mode != 0).then_some(event));
        Ok(())
    }

    40 fn get_named_module(_environment: &Environment, loader: Object, package: Text<'_>, result: *mut Object) {
        in_vm(|cx| {
            let module = Loader::of(cx, loader.get(cx)).named_module_of_package(package.bytes());
            answer(result, module.and_then(|module| module.object(cx)).to_c(cx))
        })
    }

    45 fn is_modifiable_class(_environment: &Environment, class: Object, result: *mut bool) {
        in_vm(|cx| answer(result, class_of(cx, class)?.is_modifiable()))
    }

    46 fn allocate(_environment: &Environment, size: i64, result: *mut *mut c_void) {
        let memory = libc::malloc(usize::try_from(size).map_err(|_| Error::IllegalArgument)?.max(1));
        if memory.is_null() { Err(Error::OutOfMemory) } else { answer(result, memory) }
    }

    47 fn deallocate(_environment: &Environment, memory: *mut c_void) {
        libc::free(memory);
        Ok(())
    }

    74 fn set_native_method_prefixes(environment: &Environment, count: i32, prefixes: *const Text<'_>) {
        environment.state.lock().prefixes = items(prefixes, count).iter().map(|prefix| prefix.bytes().into()).collect();
        Ok(())
    }

    78 fn get_loaded_classes(_environment: &Environment, count: *mut i32, result: *mut *mut usize) {
        in_vm(|cx| {
            let classes = vm().loaders.all().into_iter().flat_map(|loader| loader.defined_classes());
            answer_classes(cx, &Vec::from_iter(classes.filter(|class| !class.is_primitive())), count, result)
        })
    }

    79 fn get_class_loader_classes(_environment: &Environment, loader: Object, count: *mut i32, result: *mut *mut usize) {
        in_vm(|cx| answer_classes(cx, &initiated_classes(Loader::of(cx, loader.get(cx))), count, result))
    }

    87 fn redefine_classes(_environment: &Environment, count: i32, definitions: *const Definition) {
        in_vm(|cx| {
            let read = |one: &Definition| {
                let bytes = (!one.bytes.is_null()).then(|| items(one.bytes, one.length));
                Ok((class_of(cx, one.class)?, Some(bytes.ok_or(Error::NullPointer)?)))
            };
            redefine::classes(cx, &items(definitions, count).iter().map(read).collect::<Result<Vec<_>, Error>>()?)
        })
    }

    89 fn get_capabilities(environment: &Environment, result: *mut u128) {
        answer(result, environment.state.lock().capabilities.bits().into())
    }

    102 fn get_thread_local_storage(environment: &Environment, _current: Object, result: *mut usize) {
        let key = std::ptr::from_ref(environment).addr();
        answer(result, STORAGE.with_borrow(|all| all.iter().find(|entry| entry.0 == key).map_or(0, |entry| entry.1)))
    }

    103 fn set_thread_local_storage(environment: &Environment, _current: Object, value: usize) {
        let key = std::ptr::from_ref(environment).addr();
        STORAGE.with_borrow_mut(|all| {
            all.retain(|entry| entry.0 != key);
            all.push((key, value));
        });
        Ok(())
    }

    122 fn set_event_callbacks(environment: &Environment, callbacks: Option<&Callbacks>) {
        environment.state.lock().callbacks = callbacks.copied().unwrap_or_default();
        Ok(())
    }

    127 fn dispose_environment(environment: &Environment) {
        environment.dispose();
        Ok(())
    }

    133 fn get_phase(_environment: &Environment, result: *mut i32) {
        answer(result, if EARLY_BOOT_PATH.lock().is_some() { PHASE_ON_LOAD } else { PHASE_LIVE })
    }

    140 fn get_potential_capabilities(_environment: &Environment, result: *mut u128) {
        answer(result, Capabilities::all().bits().into())
    }

    142 fn add_capabilities(environment: &Environment, wanted: *const u128) {
        let wanted = u64::try_from(wanted.read_unaligned()).ok().and_then(Capabilities::from_bits);
        environment.state.lock().capabilities |= wanted.ok_or(Error::NotAvailable)?;
        Ok(())
    }

    147 fn get_environment_local_storage(environment: &Environment, result: *mut usize) {
        answer(result, environment.state.lock().storage)
    }

    148 fn set_environment_local_storage(environment: &Environment, value: usize) {
        environment.state.lock().storage = value;
        Ok(())
    }

    149 fn add_to_bootstrap_class_loader_search(_environment: &Environment, jar: Text<'_>) {
        match &mut *EARLY_BOOT_PATH.lock() {
            Some(early) => early.push(path_of(jar).into()),
            None if launch().classes.is_jar(path_of(jar)) => launch().classes.append(path_of(jar)),
            None => return Err(Error::IllegalArgument),
        }
        Ok(())
    }

    151 fn add_to_system_class_loader_search(_environment: &Environment, jar: Text<'_>) {
        in_vm(|cx| append_to_system_loader(cx, jar))
    }

    152 fn retransform_classes(_environment: &Environment, count: i32, classes: *const Object) {
        in_vm(|cx| {
            let classes = items(classes, count).iter().map(|&class| Ok((class_of(cx, class)?, None)));
            redefine::classes(cx, &classes.collect::<Result<Vec<_>, Error>>()?)
        })
    }

    154 fn get_object_size(_environment: &Environment, object: Object, result: *mut i64) {
        in_vm(|cx| answer(result, object.get(cx).ok_or(Error::NullPointer)?.size() as i64))
    }
}
