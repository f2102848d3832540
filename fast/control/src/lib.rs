//! Recompilation control: the state and the threads behind `policy`'s decisions. It knows nothing of the VM.
//!
//! `loom-tests` compiles `dependents.rs`, `profile.rs` and `queue.rs` against loom, so they take every
//! primitive from `crate::sync`.

mod career;
pub mod dependents;
mod method;
pub mod profile;
pub mod queue;
mod sampler;
pub mod stats;
mod ticker;
mod vlog;

pub use career::Career;
pub use method::{Asker, Entry, Loss, MethodInfo, Request};
use os::sync;
pub use sampler::{SampleClock, SampleContext};
pub use ticker::Ticker;
pub use vlog::LogFile;
