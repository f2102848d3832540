//! Tidying up when the process exits, whoever makes it do so.

use std::sync::OnceLock;

use parking_lot::Mutex;

static ACTIONS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());
static OWNER: OnceLock<u32> = OnceLock::new();

/// Runs `action` at this process's exit, on any thread. A child that native code has forked leaves it alone.
pub fn at_own_exit(action: fn()) {
    extern "C" fn run() {
        if OWNER.get() == Some(&std::process::id()) {
            let actions = std::mem::take(&mut *ACTIONS.lock());
            actions.into_iter().for_each(|action| action());
        }
    }
    ACTIONS.lock().push(action);
    OWNER.get_or_init(|| {
        // SAFETY: the function may run at any time.
        unsafe { libc::atexit(run) };
        std::process::id()
    });
}
