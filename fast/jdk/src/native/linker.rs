//! The natives behind `java.lang.foreign.Linker`.

use std::sync::LazyLock;

use abi::{Isa, Kind};
use vm::method::shape_of;
use vm::object::Array;
use vm::runtime::{Signature, Storage};
use vm::{KnownField, Local, Reference, Result, Scope, Thread, error};

use crate::builtin::{Function, natives, nothing};
use crate::export::{Unused, array, non_null};
use crate::linking::member_name;
use crate::{boot, threads};

const STORAGE: &str = "jdk/internal/foreign/abi/VMStorage";
const CALL_REGISTERS: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";

static STORAGE_CLASS: KnownField<i8> = KnownField::new(STORAGE, "type");
static STORAGE_MASK: KnownField<i16> = KnownField::new(STORAGE, "segmentMaskOrSize");
static STORAGE_INDEX: KnownField<i32> = KnownField::new(STORAGE, "indexOrOffset");
static SHADOW_SPACE: KnownField<i32> =
    KnownField::new("jdk/internal/foreign/abi/ABIDescriptor", "shadowSpace");
static ARGUMENTS: KnownField<Reference> = KnownField::new(CALL_REGISTERS, "argRegs");
static RESULTS: KnownField<Reference> = KnownField::new(CALL_REGISTERS, "retRegs");
static HANDLE_TYPE: KnownField<Reference> = KnownField::new("java/lang/invoke/MethodHandle", "type");

pub fn find(name: &[u8]) -> Option<Function> {
    natives! { name;
        b"registerNatives" => nothing,
        b"makeDowncallStub" => make_downcall,
        // Entry points of one signature share their stub, which stays.
        b"freeDowncallStub0" => |_| Ok(true),
        b"makeUpcallStub" => make_upcall,
        b"freeUpcallStub0" => |_, address: i64| Ok(vm::runtime::free_upcall(address as usize)),
    }
}

/// Downcalls change their thread's state without a fence, which only this barrier makes sound.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsForeignLinkerSupported() -> bool {
    os::barrier::on_all_threads()
}

/// Gives the address of a method, which `linkToNative` calls.
#[expect(clippy::too_many_arguments, reason = "the Java method's")]
fn make_downcall(
    cx: &Scope,
    ty: Local<'_>,
    abi: Local<'_>,
    arguments: Array<'_>,
    results: Array<'_>,
    _needs_return_buffer: Unused,
    _captured_state: Unused,
    needs_transition: bool,
) -> Result<i64> {
    let signature = signature(cx, ty, abi, arguments, results)?;
    if needs_transition && signature.shape.parameters.contains(&Kind::Reference) {
        return Err(cx.throw(error::ILLEGAL_ARGUMENT, "only a critical function can be passed the heap"));
    }
    let method = vm::runtime::downcall(signature, !needs_transition);
    Ok(method
        .ok_or_else(|| cx.throw(error::OUT_OF_MEMORY, "Failed to allocate downcall stub"))?
        .address()
        .into())
}

fn make_upcall(cx: &Scope, handle: Local<'_>, abi: Local<'_>, registers: Local<'_>) -> Result<i64> {
    let [arguments, results] =
        [&ARGUMENTS, &RESULTS].map(|field| array(cx, non_null(cx, field.get(cx, registers))?));
    let signature = signature(cx, non_null(cx, HANDLE_TYPE.get(cx, handle))?, abi, arguments?, results?)?;
    let address = vm::runtime::upcall(cx, handle, signature)?;
    Ok(address.ok_or_else(|| cx.throw(error::OUT_OF_MEMORY, "Failed to allocate upcall stub"))? as i64)
}

fn signature(
    cx: &Scope,
    ty: Local<'_>,
    abi: Local<'_>,
    arguments: Array<'_>,
    results: Array<'_>,
) -> Result<Signature> {
    let shape = shape_of(&non_null(cx, member_name::descriptor(cx, ty))?, false);
    let storages = |array: Array<'_>| {
        let each = |index| cx.nested(|cx| storage(array.reference(cx, index), SHADOW_SPACE.get(abi)));
        let all = (0..array.len()).map(each).collect::<Option<Vec<_>>>();
        all.ok_or_else(|| cx.throw(error::ILLEGAL_ARGUMENT, "the call uses a register that C does not"))
    };
    let (parameters, results) = (storages(arguments)?, storages(results)?);
    let offsets = results.iter().scan(0, |next, &storage| {
        let is_vector = Isa::HOST == Isa::X64 && matches!(storage, Storage::Floating { .. });
        Some((storage, std::mem::replace(next, *next + if is_vector { 16 } else { 8 })))
    });
    // A single result is in the usual register.
    let buffered = if results.len() > 1 { offsets.collect() } else { Vec::new() };
    Ok(Signature { shape, parameters, buffered })
}

/// The classes are numbered by `X86_64Architecture` and `PPC64Architecture`.
fn storage(object: Option<Local<'_>>, shadow_space: i32) -> Option<Storage> {
    const POWER_SINGLE: i16 = 1;
    let Some(object) = object else { return Some(Storage::Offset) };
    let index = STORAGE_INDEX.get(object);
    match (Isa::HOST, STORAGE_CLASS.get(object)) {
        (_, 0) => Some(Storage::General(index as u8)),
        (isa, 1) => {
            let is_single = isa == Isa::Ppc64le && STORAGE_MASK.get(object) == POWER_SINGLE;
            Some(Storage::Floating { number: index as u8, is_single })
        }
        (Isa::X64, 3) | (Isa::Ppc64le, 2) => Some(Storage::Stack(shadow_space + index)),
        (Isa::X64, 4) | (Isa::Ppc64le, 3) => {
            [Storage::Function, Storage::ReturnBuffer, Storage::CallState].get(index as usize).copied()
        }
        _ => None,
    }
}

/// Makes a daemon of a thread that the VM first meets in an upcall, until that thread ends.
pub fn attach_caller() -> Option<&'static Thread> {
    extern "C" fn detach(_: *mut libc::c_void) {
        if let Some(thread) = Thread::current() {
            // SAFETY: the thread is ending.
            unsafe { threads::detach(thread) };
        }
    }
    // Unlike a thread-local's destructor, a key's also runs after an upcall from another destructor.
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: the call writes only the variable.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(detach)) } == 0).then_some(key)
    });
    // SAFETY: the key exists, and its value only has to be other than null.
    (unsafe { libc::pthread_setspecific((*KEY)?, std::ptr::dangling()) } == 0).then_some(())?;
    threads::attach(None, true, boot::main_group)
}
