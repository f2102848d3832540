//! The handlers of [`RuntimeCall`]s.

use abi::runtime::RuntimeCall;
use abi::thread::ThreadHeader;
use smallvec::SmallVec;

use crate::frame::Origin;
use crate::monitor::tracked;
use crate::{Class, ClassRef, Local, Method, Result, Scope, Thread, Thrown, error, jit, resolve};

/// The function behind `Symbol::RuntimeHandler`.
pub(crate) fn handler(call: RuntimeCall) -> extern "C" fn(&ThreadHeader) {
    macro_rules! handlers {
        ($($call:ident)*) => {
            match call {
                $(RuntimeCall::$call => {
                    extern "C" fn handle(header: &ThreadHeader) {
                        enter(header, RuntimeCall::$call);
                    }
                    handle
                })*
            }
        };
    }
    handlers!(EntryPoll LoopPoll InvocationOverflow BackEdgeOverflow Link Initialize NewInstance NewArray
        NewMultiArray MonitorEnter MonitorExit TrackedEnter TrackedExit Throw
        ThrowNullPointer ThrowDivisionByZero ThrowArrayIndex
        ThrowClassCast ThrowArrayStore ThrowIncompatibleReceiver ThrowStackOverflow Deoptimize LazyDeoptimize)
}

#[inline(always)]
fn enter(header: &ThreadHeader, call: RuntimeCall) {
    let body = |cx: &Scope| {
        if cx.guard(|| serve(Operands(cx), call)).is_err() {
            let is_early = matches!(call, RuntimeCall::EntryPoll | RuntimeCall::InvocationOverflow);
            cx.unwind(if is_early { Origin::Prologue } else { Origin::Instruction });
        }
    };
    // SAFETY: generated code runs only on the current thread, in the running state.
    unsafe { Scope::open(Thread::of(header), body) }
}

/// The operands are no roots, and the next call overwrites them, so each is read before any safepoint.
#[derive(Clone, Copy)]
struct Operands<'s>(&'s Scope);

impl<'s> Operands<'s> {
    fn word(self, index: usize) -> usize {
        self.0.header().arguments[index].get() as usize
    }

    fn int(self, index: usize) -> i32 {
        self.word(index) as i32
    }

    /// The class is the calling code's own, or one that it has resolved.
    fn class(self, index: usize) -> ClassRef {
        // SAFETY: the call's contract.
        unsafe { Class::from_word(self.word(index) as u32) }
    }

    fn object(self, index: usize) -> Result<Local<'s>> {
        // SAFETY: the call's contract.
        unsafe { self.0.adopt(self.word(index)) }.ok_or_else(|| self.0.throw_plain(error::NULL_POINTER))
    }
}

#[inline(always)]
fn serve(operands: Operands<'_>, call: RuntimeCall) -> Result<()> {
    let cx = operands.0;
    let answer = |result: u64| cx.header().result.set(result);
    let answer_object = |object: Local<'_>| answer(object.address() as u64);
    let in_jit = |event: fn(&Scope)| {
        event(cx);
        Ok(())
    };
    match call {
        RuntimeCall::EntryPoll => poll(cx).and_then(|()| cx.check_frame(cx.header().exit_frame.get())),
        RuntimeCall::LoopPoll => poll(cx),
        RuntimeCall::InvocationOverflow => in_jit(jit::invocation_overflow),
        RuntimeCall::BackEdgeOverflow => in_jit(jit::back_edge_overflow),
        RuntimeCall::Deoptimize => in_jit(|cx| jit::deoptimize(cx, false)),
        RuntimeCall::LazyDeoptimize => in_jit(|cx| jit::deoptimize(cx, true)),
        RuntimeCall::Link => {
            // SAFETY: the method is running.
            let method = unsafe { Method::from_address(operands.word(0) as u32) };
            resolve::link_instruction(cx, method, operands.int(1) as u32).map(answer)
        }
        RuntimeCall::Initialize => operands.class(0).initialize(cx),
        RuntimeCall::NewInstance => cx.new_instance(operands.class(0)).map(answer_object),
        RuntimeCall::NewArray => {
            cx.new_array(operands.class(0), operands.int(1)).map(|array| answer_object(*array))
        }
        RuntimeCall::NewMultiArray => {
            let first = operands.word(2) as *const u64;
            // SAFETY: the call's contract.
            let length = |index| unsafe { *first.sub(index) } as i32;
            let lengths: SmallVec<[i32; 4]> = (0..operands.int(1) as usize).map(length).collect();
            cx.new_multi_array(operands.class(0), &lengths).map(|array| answer_object(*array))
        }
        RuntimeCall::MonitorEnter => cx.lock_or_unmount(operands.object(0)?),
        RuntimeCall::TrackedEnter => tracked::enter(cx, operands.object(0)?),
        RuntimeCall::TrackedExit => tracked::exit(cx, operands.object(0)?),
        RuntimeCall::MonitorExit => cx.unlock(operands.object(0)?),
        _ => cx.throwing(|| cx.guard(|| Err(throw(operands, call)?))),
    }
}

fn poll(cx: &Scope) -> Result<()> {
    if cx.serve_poll()? {
        jit::sample(cx);
    }
    cx.check_accesses()
}

fn throw(operands: Operands<'_>, call: RuntimeCall) -> Result<Thrown> {
    let cx = operands.0;
    if let Some(shared) = super::fast_throw::shared_exception(cx, call)? {
        return Ok(cx.throw_object(shared));
    }
    Ok(match call {
        RuntimeCall::Throw => cx.throw_object(operands.object(0)?),
        RuntimeCall::ThrowNullPointer => cx.throw_plain(error::NULL_POINTER),
        RuntimeCall::ThrowDivisionByZero => cx.throw(error::ARITHMETIC, "/ by zero"),
        RuntimeCall::ThrowArrayIndex => {
            let (index, length) = (operands.int(0), operands.int(1));
            cx.throw(error::ARRAY_INDEX, format!("Index {index} out of bounds for length {length}"))
        }
        RuntimeCall::ThrowClassCast => {
            let (actual, wanted) = (operands.object(0)?.class(), operands.class(1));
            let places = actual.joint_whereabouts(wanted);
            cx.throw(error::CLASS_CAST, format!("class {actual} cannot be cast to class {wanted} ({places})"))
        }
        RuntimeCall::ThrowArrayStore => cx.throw(error::ARRAY_STORE, operands.object(0)?.class().to_string()),
        RuntimeCall::ThrowIncompatibleReceiver => {
            cx.throw_incompatible_receiver(operands.object(0)?.class(), operands.class(1))
        }
        RuntimeCall::ThrowStackOverflow => cx.stack_overflow(),
        other => unreachable!("{other:?} is served"),
    })
}
