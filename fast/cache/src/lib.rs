//! Compiled code that is kept between runs.
//!
//! A compilation is a pure function of the answers that it got. So its code is right for any VM that gives
//! the same answers, and asking the questions again both proves that and finds the things behind its ids.

mod digest;
mod evidence;
mod identity;
mod store;

pub use digest::Digest;
pub use evidence::{Evidence, Mismatch, Witness};
pub use identity::this_build;
pub use store::{CachedMethod, Store};
