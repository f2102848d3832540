//! What is kept between runs: a store of entries that are keyed by content, and the forms that profiles and
//! code take in it.

mod code;
mod digest;
mod evidence;
mod folder;
pub mod guard;
mod history;
mod identity;
pub mod inspect;
mod merge;
pub mod pack;
mod store;
mod tables;

pub use code::CachedBody;
pub use digest::{Digest, Key, Kind, decode, encode};
pub use evidence::{Evidence, Mismatch, Need, Proof, Witness};
pub use folder::default_directory;
pub use history::{ClassName, Histories, History, SavedProfile, Version};
pub use identity::{this_build, this_file};
pub use store::{Config, Loan, Store};
pub use tables::PackedTables;
