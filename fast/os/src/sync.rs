//! The primitives that loom replaces under `--cfg loom`. Code with a loom test takes them from here.

#[cfg(not(loom))]
use std as provider;

#[cfg(loom)]
use loom as provider;
pub use provider::hint::spin_loop;
pub use provider::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock, atomic};
pub use provider::thread::yield_now;

pub use crate::{barrier, futex};
