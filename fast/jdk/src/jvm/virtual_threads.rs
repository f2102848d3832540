//! Virtual threads and scoped values.

use crate::export::entry_points;

macro_rules! unsupported {
    ($($name:ident)*) => {
        entry_points! {
            $(fn $name(cx) {
                Err(cx.throw("java/lang/UnsupportedOperationException", stringify!($name)))
            })*
        }
    };
}

unsupported!(JVM_RegisterContinuationMethods JVM_SetCurrentThread JVM_ScopedValueCache JVM_SetScopedValueCache
    JVM_FindScopedValueBindings JVM_SetStackWalkContinuation JVM_CreateThreadSnapshot
    JVM_TakeVirtualThreadListToUnblock JVM_VirtualThreadStart JVM_VirtualThreadEnd JVM_VirtualThreadMount
    JVM_VirtualThreadUnmount JVM_VirtualThreadHideFrames JVM_VirtualThreadDisableSuspend JVM_VirtualThreadPinnedEvent);

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContinuationsSupported() -> bool {
    false
}

/// Being called is all that it is for.
#[unsafe(no_mangle)]
extern "C" fn JVM_EnsureMaterializedForStackWalk_func() {}
