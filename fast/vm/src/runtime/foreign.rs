//! The stub through which a native method that has become hot calls its JNI function.

use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use abi::thread::ThreadHeader;
pub use baseline::ForeignCall;
use baseline::ForeignRuntime;

use crate::code::Body;
use crate::frame::Origin;
use crate::{Method, Scope, Thread, vm};

/// Making a stub takes about as long as it saves in so many calls.
const HOT: u32 = 200;

pub(super) struct Foreign {
    call: ForeignCall,
    calls: AtomicU32,
    stub: OnceLock<Option<Box<Body>>>,
}

impl Foreign {
    pub(super) fn new(call: ForeignCall) -> Box<Self> {
        Box::new(Self { call, calls: AtomicU32::new(0), stub: OnceLock::new() })
    }

    /// Counts a call.
    #[inline]
    pub(super) fn has_become_hot(&self) -> bool {
        self.calls.load(Relaxed) <= HOT && self.calls.fetch_add(1, Relaxed) == HOT
    }

    /// That of the stub, if it has been made.
    pub(super) fn entry(&self) -> Option<u32> {
        self.stub.get()?.as_ref().map(|body| body.start())
    }

    /// Gives its entry, unless code memory is full, or the kernel lacks the barrier that the stub leans on.
    pub(super) fn make_stub(&self, method: &Method) -> Option<u32> {
        self.stub.get_or_init(|| {
            os::barrier::on_all_threads().then_some(())?;
            let runtime = ForeignRuntime {
                transition: (Thread::transition(finish as *const ()), Thread::IN_NATIVE_METHOD),
                environment: offset_of!(Thread, environment) as i32,
                pending_exception: offset_of!(Thread, pending_exception) as i32,
            };
            let stubs = &vm().stubs;
            let code = baseline::foreign_entry(stubs.target, method.shape(), &self.call, runtime);
            stubs.install(&code, "JNI stub")
        });
        self.entry()
    }
}

pub(super) extern "C" fn finish(header: &ThreadHeader, result: u64, is_object: bool) -> u64 {
    let body = |cx: &Scope| {
        let has_thrown = cx.check_exception().is_err();
        let is_handle = is_object && result != 0 && !has_thrown;
        // SAFETY: a `jobject` is the address of a root, until the local references are freed.
        let bits = if is_handle { unsafe { *(result as *const u64) } } else { result };
        vm().host.end_foreign_call(cx);
        if has_thrown {
            cx.unwind(Origin::Instruction);
        }
        bits
    };
    let thread = Thread::of(header);
    thread.return_from_foreign_code();
    // SAFETY: generated code runs only on the current thread, which is running again.
    unsafe { Scope::open(thread, body) }
}
