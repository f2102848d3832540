//! The two ways for a VM to end.

use std::ffi::c_int;
use std::sync::OnceLock;

use vm::{KnownMethod, Scope, vm};

use crate::{exception, threads};

static RUN_HOOKS: KnownMethod = KnownMethod::new("java/lang/Shutdown", "shutdown", "()V");

/// What a program that embeds the VM wants called when Java code ends the process.
pub static EXIT_HOOK: OnceLock<extern "C" fn(c_int)> = OnceLock::new();

/// `DestroyJavaVM`: waits for the last thread that is no daemon, and runs the shutdown hooks.
pub fn destroy(cx: &Scope) {
    threads::await_user_threads(cx);
    exception::take(cx);
    exception::ignore(cx, RUN_HOOKS.call(cx, &[]));
    finish(cx);
}

/// `Runtime.halt`, with which `System.exit` ends too.
pub fn halt(cx: &Scope, code: i32) -> ! {
    finish(cx);
    EXIT_HOOK.get().inspect(|hook| hook(code));
    std::process::exit(code)
}

/// No Java code runs after this, so none sees native libraries being torn down.
fn finish(cx: &Scope) {
    crate::diagnostics::stop();
    crate::attach::stop();
    vm().jit.shut_down(cx);
    vm().cache.as_ref().inspect(|cache| cache.close());
    // Of two threads that get here at once, the first to stop the world suspends the other.
    cx.stop_the_world(|world| {
        world.threads().filter(|thread| thread.id() != cx.id()).for_each(|thread| thread.suspend())
    });
}
