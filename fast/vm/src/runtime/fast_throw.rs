//! As in HotSpot, a method whose optimized code keeps failing its checks comes to throw shared exceptions, which
//! have neither a message nor a stack trace. Such a program is using them for control flow.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Once, OnceLock};

use abi::method::traits::SHARES_EXCEPTIONS;
use abi::runtime::RuntimeCall;
use heap::Strength;

use crate::frame::{FrameKind, Frames};
use crate::known::OBJECT;
use crate::{Global, KnownClass, Local, Result, Scope, error, vm};

/// How many full exceptions a method throws first.
const PATIENCE: u32 = 1 << 15;

/// Those of [`RuntimeCall::FAILED_CHECKS`].
static CLASSES: [KnownClass; RuntimeCall::FAILED_CHECKS.len()] = [
    KnownClass::new(error::NULL_POINTER),
    KnownClass::new(error::ARITHMETIC),
    KnownClass::new(error::ARRAY_INDEX),
    KnownClass::new(error::CLASS_CAST),
    KnownClass::new(error::ARRAY_STORE),
];

/// `Symbol::SharedExceptions`
pub(crate) fn shared_exceptions() -> &'static Global {
    static ROOT: OnceLock<Global> = OnceLock::new();
    ROOT.get_or_init(|| Global::new(Strength::Strong, None))
}

fn make_shared_exceptions(cx: &Scope) -> Result<()> {
    static MADE: Once = Once::new();
    if !MADE.is_completed() {
        // With no constructor run, their causes, traces and suppressed exceptions can never be set.
        let all = cx.array_with(OBJECT.get(cx)?, CLASSES.iter(), |cx, class| {
            cx.new_instance(class.get(cx)?).map(Some)
        })?;
        MADE.call_once(|| shared_exceptions().set(Some(*all)));
    }
    Ok(())
}

/// The shared exception for the current runtime call, if its caller has earned it.
pub(super) fn shared_exception(cx: &Scope, call: RuntimeCall) -> Result<Option<Local<'_>>> {
    let Some(index) = call.shared_exception() else { return Ok(None) };
    let frame = Frames::newest(cx);
    let FrameKind::Optimized(body) = frame.kind() else { return Ok(None) };
    let method = body.methods[body.tables.frames[frame.site(body).frame as usize].method.0 as usize];
    let traits = &method.header().traits;
    if traits.load(Acquire) & SHARES_EXCEPTIONS == 0 {
        if vm().options.keep_stack_traces || method.data().failed_checks.fetch_add(1, Relaxed) < PATIENCE {
            return Ok(None);
        }
        make_shared_exceptions(cx)?;
        traits.fetch_or(SHARES_EXCEPTIONS, Release);
    }
    Ok(shared_exceptions().get(cx).and_then(Local::as_array).and_then(|all| all.reference(cx, index)))
}
