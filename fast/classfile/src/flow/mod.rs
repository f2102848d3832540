//! Analyses of one method's code. They load no classes and read no `StackMapTable`.
//!
//! The code must be verified or trusted, and free of `jsr` and `ret`; on other code they may panic. Every
//! instruction in a handler's range is taken to be able to throw, before it has had any effect.

mod coverage;
mod depths;
mod effect;
mod graph;
mod kinds;
mod liveness;
mod monitors;
mod snapshot;

pub use depths::Depths;
pub use effect::StackEffect;
pub use graph::{Block, BlockId, Graph};
pub use kinds::{FrameKinds, Kinds};
pub use liveness::{Liveness, LocalSet};
pub use monitors::{open_monitors, pairs_monitors};
