//! Scoped values. The library keeps a thread's bindings in a field, which it restores in `finally` blocks. Once the
//! stack or the heap has run out those cannot be trusted, so the bindings are found again in the frames.

use vm::frame::JavaFrames;
use vm::{KnownField, Local, Reference, Result, Scope};

use crate::release::{Release, release};

static BINDINGS: KnownField<Reference> = KnownField::new("java/lang/Thread", "scopedValueBindings");

pub fn forget(cx: &Scope) {
    if release() >= Release::Jdk21 {
        cx.header().scoped_values.set(0);
        cx.nested(|cx| _ = cx.current_thread().map(|thread| BINDINGS.set(thread, None)));
    }
}

/// The first argument of the newest `runWith`.
pub(super) fn find_bindings(cx: &Scope) -> Result<Option<Local<'_>>> {
    let mut frames = JavaFrames::of(cx);
    let found = frames.any(|at| {
        let holder = at.method.class().name();
        at.method.name() == b"runWith"
            && matches!(holder, b"java/lang/Thread" | b"java/lang/ScopedValue$Carrier")
    });
    Ok(found.then(|| frames.reference_local(cx, 1)).flatten())
}
