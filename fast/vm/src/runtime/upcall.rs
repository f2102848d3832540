//! Method handles as C functions, for `java.lang.foreign.Linker`.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};

use abi::call::EntryCall;
use baseline::Signature;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::code::Body;
use crate::handle::address_of;
use crate::{Global, KnownMethod, Local, MethodRef, Scope, Thread, Vm, resolve, vm};

/// Gives a handle code of its own, in which it is a constant. That takes a class, so it waits for so many calls.
static CUSTOMIZE: KnownMethod = KnownMethod::new("java/lang/invoke/MethodHandle", "customize", "()V");
const CALLS_BEFORE_CUSTOMIZING: u32 = 1000;

#[repr(C)]
struct Upcall {
    /// Where the entry jumps.
    adapter: usize,
    handle: Global,
    invoker: MethodRef,
    /// Until the handle is customized.
    calls_left: AtomicU32,
    entry: OnceLock<Box<Body>>,
}

#[derive(Default)]
struct Upcalls {
    /// None is ever freed, since calls return to them.
    adapters: FxHashMap<Signature, Box<Body>>,
    by_entry: FxHashMap<usize, Box<Upcall>>,
}

static UPCALLS: LazyLock<Mutex<Upcalls>> = LazyLock::new(Mutex::default);

/// The address of a C function that calls `handle`, whose type has the signature's shape. `None` if memory is
/// exhausted.
pub fn upcall(cx: &Scope, handle: Local<'_>, signature: Signature) -> crate::Result<Option<usize>> {
    let (invoker, handle) = (resolve::basic_invoker(cx, &signature.shape)?, Global::strong(handle));
    let (mut upcalls, stubs) = (UPCALLS.lock(), &vm().stubs);
    let make = || {
        if !upcalls.adapters.contains_key(&signature) {
            let code =
                baseline::upcall_adapter(stubs.target, &signature, (run as *const ()).expose_provenance());
            upcalls.adapters.insert(signature.clone(), stubs.install(&code, "upcall adapter")?);
        }
        let adapter = upcalls.adapters[&signature].address_at(0);
        let calls_left = AtomicU32::new(CALLS_BEFORE_CUSTOMIZING);
        let upcall = Box::new(Upcall { adapter, handle, invoker, calls_left, entry: OnceLock::new() });
        let code = baseline::upcall_entry(stubs.target, (&raw const *upcall).expose_provenance());
        let entry = stubs.install(&code, "upcall")?;
        let address = upcall.entry.get_or_init(|| entry).address_at(0);
        upcalls.by_entry.insert(address, upcall);
        Some(address)
    };
    Ok(make())
}

/// Tells whether [`upcall`] gave that address. Calls that have begun go on.
pub fn free_upcall(address: usize) -> bool {
    UPCALLS.lock().by_entry.remove(&address).is_some()
}

/// Without the memory or the stack for it, the handle stays as it is.
#[cold]
fn customize(cx: &Scope, handle: Option<Local<'_>>) {
    _ = CUSTOMIZE.call(cx, &[handle.into()]).map_err(|thrown| cx.catch(thrown));
}

unsafe extern "C" fn run(upcall: *const Upcall, call: &mut EntryCall) {
    let body = |cx: &Scope| {
        // SAFETY: C calls no function that has been freed. The record is not used once Java code runs.
        let Upcall { handle, invoker, calls_left, .. } = unsafe { &*upcall };
        let handle = handle.get(cx);
        call.method = invoker.address().into();
        // The caller may have one from JNI, which is not this call's.
        let earlier = cx.check_exception().err().map(|thrown| cx.catch(thrown));
        if calls_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
            customize(cx, handle);
        }
        call.general[0] = address_of(handle) as u64;
        // SAFETY: the adapter has passed the other arguments as the invoker's shape wants them.
        unsafe { vm().stubs.enter_java(cx.header(), call) };
        if let Err(thrown) = cx.check_exception() {
            vm().host.print_exception(cx, cx.catch(thrown));
            Vm::abort("An upcall has thrown an exception, which cannot pass through C code");
        }
        cx.pending_exception.set(address_of(earlier));
    };
    os::float::in_standard_mode(|| {
        let thread = Thread::current().or_else(|| vm().host.attach_caller());
        let thread = thread.unwrap_or_else(|| Vm::abort("There is no memory for the thread of an upcall"));
        if thread.is_running() {
            Vm::abort("A critical function has made an upcall");
        }
        thread.run_upcall(body)
    })
}
