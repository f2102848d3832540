//! Loom over the product's own concurrent code.
//!
//! The product's source files are compiled here a second time, with loom behind `crate::sync`. No product
//! crate has a feature or a flag that could put loom into the VM.

#[path = "../../fast/control/src/dependents.rs"]
pub mod dependents;
#[path = "../../fast/vm/src/thread/handshake.rs"]
pub mod handshake;
#[path = "../../fast/vm/src/monitor/lock.rs"]
pub mod lock;
#[path = "../../fast/control/src/profile.rs"]
pub mod profile;
#[path = "../../fast/control/src/queue.rs"]
pub mod queue;

mod sync {
    pub use loom::sync::{Condvar, Mutex, MutexGuard, atomic};

    /// The kernel makes a full fence of each.
    pub mod barrier {
        pub use light as on_all_threads;

        pub fn light() {
            super::atomic::fence(super::atomic::Ordering::SeqCst);
        }
    }

    /// The kernel's part: comparing the word and going to sleep are one step, as against a wake.
    pub mod futex {
        use super::atomic::{AtomicU32, Ordering};
        use super::{Condvar, Mutex};

        loom::lazy_static!(static ref KERNEL: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new()););

        pub fn wait(word: &AtomicU32, expected: u32, _: Option<std::time::Duration>) {
            let asleep = KERNEL.0.lock().expect("no holder panics");
            if word.load(Ordering::Relaxed) == expected {
                drop(KERNEL.1.wait(asleep));
            }
        }

        /// Sleepers on other words wake too, which a futex allows.
        pub fn wake_all(_: &AtomicU32) {
            let _waking = KERNEL.0.lock();
            KERNEL.1.notify_all();
        }

        /// No test has sleepers on more than one word when it calls this.
        pub fn wake_one(_: &AtomicU32) {
            let _waking = KERNEL.0.lock();
            KERNEL.1.notify_one();
        }
    }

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
mod handshake_races;
#[cfg(test)]
mod installation_races;
#[cfg(test)]
mod monitor_races;
#[cfg(test)]
mod profile_races;
#[cfg(test)]
mod queue_races;
