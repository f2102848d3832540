//! As in HotSpot, optimized code that keeps failing its checks comes to throw shared exceptions, which have
//! neither a message nor a stack trace. Such a program is using them for control flow.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use abi::runtime::RuntimeCall;

use crate::frame::{FrameKind, Frames};
use crate::{Global, KnownClass, Local, Result, Scope, error, vm};

/// How many full exceptions a body throws first.
const PATIENCE: u32 = 1 << 15;

static SHARED: [(RuntimeCall, KnownClass, OnceLock<Global>); 5] = [
    (RuntimeCall::ThrowNullPointer, KnownClass::new(error::NULL_POINTER), OnceLock::new()),
    (RuntimeCall::ThrowDivisionByZero, KnownClass::new(error::ARITHMETIC), OnceLock::new()),
    (RuntimeCall::ThrowArrayIndex, KnownClass::new(error::ARRAY_INDEX), OnceLock::new()),
    (RuntimeCall::ThrowClassCast, KnownClass::new(error::CLASS_CAST), OnceLock::new()),
    (RuntimeCall::ThrowArrayStore, KnownClass::new(error::ARRAY_STORE), OnceLock::new()),
];

/// The shared exception for the current runtime call, if its caller has earned it.
pub(super) fn shared_exception(cx: &Scope, call: RuntimeCall) -> Option<Result<Local<'_>>> {
    let (_, class, shared) = SHARED.iter().find(|entry| entry.0 == call)?;
    let FrameKind::Optimized(body) = Frames::newest(cx).kind() else { return None };
    if vm().options.keep_stack_traces || body.failed_checks.load(Relaxed) < PATIENCE {
        body.failed_checks.fetch_add(1, Relaxed);
        return None;
    }
    if let Some(shared) = shared.get() {
        return shared.get(cx).map(Ok);
    }
    // With no constructor run, its cause, trace and suppressed exceptions can never be set.
    let made = class.get(cx).and_then(|class| cx.new_instance(class));
    Some(made.inspect(|&made| _ = shared.set(Global::strong(made))))
}
