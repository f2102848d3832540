//! `java.lang.ref`, and what the library asks about collections.

use vm::{KnownField, Local, Reference, Result, Scope, vm};

use crate::export::entry_points;

static REFERENT: KnownField<Reference> = KnownField::new("java/lang/ref/Reference", "referent");

pub fn refers_to(cx: &Scope, reference: Local<'_>, object: Option<Local<'_>>) -> Result<bool> {
    Ok(REFERENT.get(cx, reference) == object)
}

pub fn clear(_: &Scope, reference: Local<'_>) -> Result<()> {
    REFERENT.set(reference, None);
    Ok(())
}

entry_points! {
    fn JVM_ReferenceRefersTo(cx, reference: Local<'s>, object: Option<Local<'s>>) -> bool {
        refers_to(cx, reference, object)
    }

    fn JVM_PhantomReferenceRefersTo(cx, reference: Local<'s>, object: Option<Local<'s>>) -> bool {
        refers_to(cx, reference, object)
    }

    fn JVM_ReferenceClear(cx, reference: Local<'s>) {
        clear(cx, reference)
    }

    fn JVM_GetAndClearReferencePendingList(cx) -> Option<Local<'s>> {
        Ok(cx.take_pending_references())
    }

    fn JVM_HasReferencePendingList(_) -> bool {
        Ok(vm().heap.has_pending_references())
    }

    fn JVM_IsFinalizationEnabled(_) -> bool {
        Ok(!vm().options.ignore_finalizers)
    }

    /// Only the Flight Recorder wants to know.
    fn JVM_ReportFinalizationComplete(_) {
        Ok(())
    }

    fn JVM_WaitForReferencePendingList(cx) {
        cx.wait_for_pending_references();
        Ok(())
    }
}

/// The milliseconds since the whole heap was last collected.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    vm().collections.time_since_full().as_millis() as i64
}
