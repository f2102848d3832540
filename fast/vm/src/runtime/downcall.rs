//! Calls of C through `java.lang.foreign.Linker`.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Release;

use abi::thread::ThreadHeader;
use baseline::Signature;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::code::Body;
use crate::method::Synthetic;
use crate::{MethodRef, Thread, resolve, vm};

type Downcalls = FxHashMap<(Signature, bool), (MethodRef, Box<Body>)>;

/// None is ever freed: the library may drop its entry point while a thread is still in the call.
static DOWNCALLS: LazyLock<Mutex<Downcalls>> = LazyLock::new(Mutex::default);

/// The method that makes all calls of this signature. The world cannot be stopped during a critical one.
/// `None` if memory is exhausted.
pub fn downcall(signature: Signature, is_critical: bool) -> Option<MethodRef> {
    let (mut known, key) = (DOWNCALLS.lock(), (signature, is_critical));
    if let Some(&(method, _)) = known.get(&key) {
        return Some(method);
    }
    let transition = (!is_critical).then(|| Thread::transition(finish as *const ()));
    let errno_location = (libc::__errno_location as *const ()).expose_provenance();
    let stubs = &vm().stubs;
    let body =
        stubs.install(&baseline::downcall(stubs.target, &key.0, transition, errno_location), "downcall")?;
    let model = resolve::handle_method(b"linkToNative");
    let method = model.class().synthesize(model, Synthetic::Downcall, Default::default())?;
    method.header().entry.store(body.start().into(), Release);
    known.insert(key, (method, body));
    Some(method)
}

/// Ends a call during which the world was stopped, or the function used JNI.
extern "C" fn finish(header: &ThreadHeader, result: u64) -> u64 {
    Thread::of(header).settle_downcall();
    super::foreign::finish(header, result, false)
}
