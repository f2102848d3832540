//! What generated code calls.

mod bits;
mod calls;
mod contention;
mod downcall;
mod fast_throw;
pub(crate) mod fault;
mod foreign;
pub mod kernels;
mod leaf;
pub mod math;
pub mod native;
pub(crate) mod substitute;
mod upcall;

use std::panic::{self, AssertUnwindSafe};

pub use baseline::{Signature, Storage};
pub(crate) use calls::handler;
pub use downcall::downcall;
pub(crate) use fast_throw::shared_exceptions;
pub use foreign::ForeignCall;
pub(crate) use leaf::leaf_function;
pub use upcall::{free_upcall, upcall};

use crate::frame::{self, Origin};
use crate::{Result, Scope, error};

impl Scope {
    /// Turns a panic, which is a bug of ours and must not reach C or Java frames, into an `InternalError`.
    #[inline]
    pub fn guard<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(body));
        outcome.unwrap_or_else(|_| Err(self.throw(error::INTERNAL, "the VM panicked")))
    }

    /// Runs `body` while the operand stack of the frame that called the runtime counts as dead.
    pub(crate) fn throwing<T>(&self, body: impl FnOnce() -> T) -> T {
        self.throwing_exits.borrow_mut().push(self.header().exit_frame.get());
        let result = body();
        self.throwing_exits.borrow_mut().pop();
        result
    }

    #[cold]
    pub(crate) fn unwind(&self, origin: Origin) {
        self.throwing(|| frame::unwind(self, origin));
    }
}
