//! What `-Xjit:vlog` holds besides decisions: what happened when, and each compilation with all its answers.
//!
//! A log is JSON lines: the settings, then `policy`'s decisions and this crate's [`Line`]s as they come. A
//! replay file is a log with one compilation in it.

#![forbid(unsafe_code)]

mod event;
mod names;
mod reader;
mod recording;
mod writer;

pub use event::{Blob, BodyName, Event, Installation, Line, MethodNumber, Position, Setback, SetbackKind};
pub use names::{JavaMethod, Legend, plain};
pub use reader::Catalog;
pub use recording::{Code, Origin, Recording, Replay};
pub use writer::{Journal, replay_file};

/// Builds that differ in this may compile differently from the same answers.
pub const BUILD: &str = remote::PROTOCOL;

/// How many of the hottest methods a page shows by default, and so how many cached bodies a log must account for.
pub const HOTTEST: usize = 60;
