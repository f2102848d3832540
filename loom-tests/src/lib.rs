//! Loom over the product's own concurrent code.
//!
//! The product's source files are compiled here a second time, with loom behind `crate::sync`. No product
//! crate has a feature or a flag that could put loom into the VM.

#[path = "../../fast/control/src/profile.rs"]
pub mod profile;
#[path = "../../fast/control/src/queue.rs"]
pub mod queue;

mod sync {
    pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};

    /// P28 promises an end only if the lock holder is scheduled, but loom would let two waiters yield to each
    /// other for ever. So once a thread has spun twice, the rest of that schedule is left to loom's fair default.
    pub fn yield_now() {
        loom::thread_local!(static SPINS: std::cell::Cell<u32> = Default::default());
        if SPINS.with(|spins| spins.replace(spins.get() + 1)) >= 2 {
            loom::skip_branch();
        }
        loom::thread::yield_now();
    }
}

#[cfg(test)]
mod profile_races;
#[cfg(test)]
mod queue_races;
