//! Virtual threads: the natives of continuations and of the threads that run on them.

mod scheduler;
pub mod scoped_values;
pub mod stacks;

pub use scheduler::{scheduler, status};
use vm::{KnownClass, KnownField, Local, Reference, Result, Scope};

use crate::builtin::{Function, natives, nothing};
use crate::export::bound_by_the_vm;

const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";
const CONTINUATION: &str = "jdk/internal/vm/Continuation";

static VIRTUAL_THREAD_CLASS: KnownClass = KnownClass::new(VIRTUAL_THREAD);
static THREAD_SCOPE: KnownField<Reference> = KnownField::new(VIRTUAL_THREAD, "VTHREAD_SCOPE");
static SCOPE: KnownField<Reference> = KnownField::new(CONTINUATION, "scope");

bound_by_the_vm!(JVM_RegisterContinuationMethods JVM_CurrentCarrierThread JVM_SetCurrentThread JVM_ScopedValueCache
    JVM_SetScopedValueCache JVM_FindScopedValueBindings JVM_EnsureMaterializedForStackWalk_func
    JVM_TakeVirtualThreadListToUnblock JVM_VirtualThreadStart JVM_VirtualThreadEnd JVM_VirtualThreadMount
    JVM_VirtualThreadUnmount JVM_VirtualThreadHideFrames JVM_VirtualThreadDisableSuspend JVM_VirtualThreadPinnedEvent);

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContinuationsSupported() -> bool {
    true
}

/// The natives that are left out have no code but the VM's stubs.
pub fn find(class: &[u8], name: &[u8]) -> Option<Function> {
    match class {
        b"jdk/internal/vm/Continuation" => natives! { name;
            b"registerNatives" => nothing,
            b"doYield" => |cx: &Scope| Ok(cx.yield_continuation()?.map_or(0, |pinned| pinned as i32)),
            b"isPinned0" => is_pinned,
            b"unpin" => unpin,
        },
        b"java/lang/VirtualThread" => natives! { name;
            b"registerNatives" | b"postPinnedEvent" => nothing,
            b"takeVirtualThreadListToUnblock" => scheduler::take_unblocked,
        },
        b"java/lang/Thread" => natives! { name; b"findScopedValueBindings" => scoped_values::find_bindings, },
        _ => None,
    }
}

pub fn is_virtual(thread: Local<'_>) -> bool {
    VIRTUAL_THREAD_CLASS.is_supertype_of(thread.class())
}

/// Whether the continuation belongs to this `ContinuationScope`.
pub fn is_in_scope(cx: &Scope, continuation: Local<'_>, scope: Option<Local<'_>>) -> bool {
    cx.nested(|cx| SCOPE.get(cx, continuation) == scope)
}

/// Whether a walk within this scope takes the current thread's frames, as a walk without one does.
pub fn is_scope_of_threads(cx: &Scope, scope: Option<Local<'_>>) -> bool {
    scope.is_none()
        || VIRTUAL_THREAD_CLASS.loaded().is_some_and(|class| THREAD_SCOPE.get(cx, class.mirror(cx)) == scope)
}

fn is_pinned(cx: &Scope, scope: Option<Local<'_>>) -> Result<i32> {
    Ok(cx
        .pinned_within(|continuation| is_in_scope(cx, continuation, scope))
        .map_or(0, |pinned| pinned as i32))
}

fn unpin(cx: &Scope) -> Result<()> {
    if cx.unpin() || !cx.is_in_continuation() {
        Ok(())
    } else {
        Err(cx.throw("java/lang/IllegalStateException", "Not pinned"))
    }
}
