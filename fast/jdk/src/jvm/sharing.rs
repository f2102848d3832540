//! HotSpot's class-data sharing. No archive is in use, so the class library builds everything itself.

use vm::Local;

use crate::export::entry_points;

const UNSUPPORTED: &str = "java/lang/UnsupportedOperationException";

entry_points! {
    fn JVM_IsSharingEnabled(_) -> bool {
        Ok(false)
    }

    fn JVM_IsCDSDumpingEnabled(_) -> bool {
        Ok(false)
    }

    fn JVM_IsDumpingClassList(_) -> bool {
        Ok(false)
    }

    /// Leaves the class's archived fields null.
    fn JVM_InitializeFromArchive(_) {
        Ok(())
    }

    fn JVM_LookupLambdaProxyClassFromArchive(_) -> Option<Local<'s>> {
        Ok(None)
    }

    fn JVM_DumpClassListToFile(cx) {
        Err(cx.throw(UNSUPPORTED, "Scorch writes no class lists"))
    }

    fn JVM_DumpDynamicArchive(cx) {
        Err(cx.throw(UNSUPPORTED, "Scorch writes no CDS archives"))
    }

    /// This and the next two are called only if one of the first three answers yes.
    fn JVM_DefineArchivedModules(cx) {
        Err(cx.throw(UNSUPPORTED, "no modules are archived"))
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
