//! What is kept between runs: a store of entries that are keyed by content, and the forms that profiles and
//! code take in it.

mod digest;
mod folder;
mod identity;
pub mod inspect;
mod merge;
pub mod pack;
mod store;

pub use digest::{Digest, Key, Kind, decode, encode};
pub use folder::default_directory;
pub use identity::{this_build, this_file};
pub use store::{Config, Store};
