//! The class library's hooks for HotSpot's class-data sharing, which the cache serves.

use vm::{ClassRef, Local, vm};

use crate::boot::module_graph;
use crate::export::{Unused, entry_points};
use crate::linking::lambdas;

const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

entry_points! {
    fn JVM_IsSharingEnabled(_) -> bool {
        Ok(vm().cache.is_some())
    }

    fn JVM_IsCDSDumpingEnabled(_) -> bool {
        Ok(false)
    }

    fn JVM_IsDumpingClassList(_) -> bool {
        Ok(false)
    }

    fn JVM_InitializeFromArchive(cx, class: ClassRef) {
        module_graph::restore(cx, class)
    }

    /// They were defined along with their objects.
    fn JVM_DefineArchivedModules(_) {
        Ok(())
    }

    fn JVM_LookupLambdaProxyClassFromArchive(
        cx,
        caller: ClassRef,
        _name: Unused,
        factory_type: Local<'s>,
        _interface_method_type: Unused,
        implementation: Local<'s>,
    ) -> Option<ClassRef> {
        lambdas::find(cx, caller, factory_type, implementation)
    }

    fn JVM_DumpClassListToFile(cx) {
        Err(cx.throw(UNSUPPORTED, "Scorch writes no class lists"))
    }

    fn JVM_DumpDynamicArchive(cx) {
        Err(cx.throw(UNSUPPORTED, "Scorch writes no CDS archives"))
    }

    /// This and the following are called only in a VM that is dumping.
    fn JVM_NeedsClassInitBarrierForCDS(cx) {
        Err(cx.throw(UNSUPPORTED, "no archive is being written"))
    }

    fn JVM_LogLambdaFormInvoker(cx) {
        Err(cx.throw(UNSUPPORTED, "no class list is being written"))
    }

    fn JVM_RegisterLambdaProxyClassForArchiving(cx) {
        Err(cx.throw(UNSUPPORTED, "no archive is being written"))
    }
}

/// Zero says that nothing is being dumped.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetRandomSeedForDumping() -> i64 {
    0
}

/// What JDK 25 asks in place of the first three above.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetCDSConfigStatus() -> i32 {
    const IS_USING_ARCHIVE: i32 = 1 << 4;
    if vm().cache.is_some() { IS_USING_ARCHIVE } else { 0 }
}
