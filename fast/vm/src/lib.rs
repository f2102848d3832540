//! The virtual machine, apart from what depends on the JDK's version (see [`Host`]).
//!
//! Rust code runs in a [`Scope`], on a thread that collections wait for, and holds objects as
//! [`Local`]s of that scope. Any function that takes a scope may reach a safepoint, so no lock is held
//! across one. A Java exception is an `Err(`[`Thrown`]`)`, with the object pending in the thread.

pub mod class;
pub mod code;
pub mod collect;
pub mod continuation;
pub mod crash;
pub mod error;
pub mod field;
pub mod frame;
pub mod handle;
mod host;
mod invoke;
pub mod jit;
pub mod known;
pub mod loader;
pub mod log;
mod machine;
pub mod method;
pub mod module;
pub mod monitor;
pub mod object;
mod options;
pub mod resolve;
pub mod runtime;
pub mod thread;
mod value;

pub use class::{Class, ClassRef, EditionRef};
pub use error::{Result, Thrown};
pub use field::Field;
pub use handle::{Global, Local, Scope};
pub use host::{Adapter, BootClass, Host, Mismatch, Scheduler};
pub use known::{KnownClass, KnownField, KnownMethod, Reference};
pub use loader::{Loader, LoaderRef};
pub use machine::{Vm, vm};
pub use method::{Method, MethodRef};
pub use options::{Options, Verification};
use os::sync;
pub use runtime::native::{Arguments, Native};
pub use runtime::substitute::Substitute;
pub use thread::{Thread, World};
pub use value::Value;
