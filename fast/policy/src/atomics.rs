//! A16: the one place that decides whether an atomic operation is a call or inline code.
//!
//! The optimizer turns an [`Atomic::Inline`] answer into an IR operation. Every target encodes all six of
//! them, so lowering, the allocator and the back ends have nothing left to decide.

use serde::{Deserialize, Serialize};

use crate::{Decision, Settings};

/// A method that is about to be called.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AtomicCall<'a> {
    /// The internal name of its class.
    pub class: &'a str,
    pub name: &'a str,
    pub native: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Operation {
    CompareAndSet,
    CompareAndExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Width {
    Int,
    Long,
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Atomic {
    Inline(Operation, Width),
    /// A21: one of the six native operations, with its intrinsic switched off.
    Call,
    /// A11: any other method, the Java wrappers of the six included.
    Other,
}

impl Decision for AtomicCall<'_> {
    const NAME: &'static str = "atomic";
    type Outcome = Atomic;

    fn decide(&self, settings: &Settings) -> Atomic {
        if !self.native || self.class != "jdk/internal/misc/Unsafe" {
            return Atomic::Other;
        }
        let (operation, off, suffix) = if let Some(suffix) = self.name.strip_prefix("compareAndSet") {
            (Operation::CompareAndSet, settings.atomics.disable_cas_inlining, suffix)
        } else if let Some(suffix) = self.name.strip_prefix("compareAndExchange") {
            (Operation::CompareAndExchange, settings.atomics.disable_cae_inlining, suffix)
        } else {
            return Atomic::Other;
        };
        let width = match suffix {
            "Int" => Width::Int,
            "Long" => Width::Long,
            "Reference" => Width::Reference,
            _ => return Atomic::Other,
        };
        if off { Atomic::Call } else { Atomic::Inline(operation, width) }
    }
}
