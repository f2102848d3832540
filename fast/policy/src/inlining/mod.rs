//! Inlining. A [`Site`] decides which targets a call has and how each is guarded; a [`Candidate`] decides
//! whether one target fits; [`Callee`] says which methods are exempt from the size limits; [`PendingPushes`]
//! says what the caller keeps meanwhile.

mod pushes;
mod size;
mod targets;
mod worth;

pub use pushes::{Kept, PendingPushes};
pub use size::{Candidate, Fit, Verdict, block_frequency, scale};
pub use targets::{
    Guard, Implementation, Miss, Reason, Receiver, ReceiverProfile, Site, SiteClass, SiteKind, Target,
    Targets,
};
pub use worth::Callee;
