//! The `JVM_*` functions that the JDK's native libraries import.

mod assertions;
mod libraries;
mod object;
pub mod old_verifier;
mod raw_monitor;
pub mod references;
mod sharing;
pub mod system;
mod thread;
