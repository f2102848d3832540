//! Which targets a call site has, under which guard, and whether each of them fits.

pub mod pushes;
pub mod size;
pub mod targets;
