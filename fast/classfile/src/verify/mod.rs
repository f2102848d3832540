//! Verification by type checking (JVMS 4.9, 4.10.1).
//!
//! Programs can see which classes are loaded, so a class is asked for only where HotSpot would load it.

/// Returns a `VerifyError` unless `condition` holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::verify::fault::Fault::unverifiable(format_args!($($message)+)));
        }
    };
}

mod fault;
mod frame;
mod handlers;
mod hierarchy;
mod instructions;
mod members;
mod method;
mod stack_map;
mod types;

use fault::{Checked, Fault};
pub use fault::{Rejection, RejectionKind};
pub use hierarchy::{Classes, Premises};

use crate::{ClassImage, Method};

/// The first version whose methods have stack maps.
const TYPE_CHECKING_MAJOR: u16 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Verified,
    /// The class is not verified yet: it must go to verification by type inference (JVMS 4.10.2).
    NeedsOldVerifier,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error<E> {
    Rejected(Rejection),
    /// [`Classes::load`] failed.
    Load(E),
}

/// Verifies `image`, which is that of [`Classes::current`] before any inlining of subroutines.
pub fn verify<C: Classes>(image: &ClassImage, classes: &mut C) -> Result<Verdict, Error<C::Error>> {
    Ok(if prove(image, classes)?.is_some() { Verdict::Verified } else { Verdict::NeedsOldVerifier })
}

/// Like [`verify`], but gives the premises on which the class is verified. `None` is [`Verdict::NeedsOldVerifier`].
pub fn prove<'a, C: Classes>(
    image: &'a ClassImage,
    classes: &mut C,
) -> Result<Option<Premises<'a>>, Error<C::Error>> {
    let major = image.version().major;
    if major < TYPE_CHECKING_MAJOR {
        return Ok(None);
    }
    let mut hierarchy = hierarchy::Loaded::new(image, classes);
    let mut checker = method::Checker::new(image, &mut hierarchy);
    let mut methods = image.methods().filter_map(Method::code);
    let mut outcome = methods.try_for_each(|code| checker.check(code));
    if major == TYPE_CHECKING_MAJOR && matches!(outcome, Err(Fault::Rejected(_))) {
        // HotSpot takes the methods in no fixed order, so it may meet any of these tables first.
        let is_undecodable = |outcome: &Checked| matches!(outcome, Err(Fault::Undecodable(_)));
        outcome = methods.map(|code| checker.prepare(code)).find(is_undecodable).unwrap_or(outcome);
    }
    match outcome {
        Ok(()) => Ok(Some(hierarchy.premises)),
        Err(Fault::Rejected(_)) if major == TYPE_CHECKING_MAJOR => Ok(None),
        Err(Fault::Rejected(rejection) | Fault::Undecodable(rejection)) => Err(Error::Rejected(*rejection)),
        Err(Fault::Load) => Err(Error::Load(hierarchy.failure.expect("a failed load leaves its error"))),
    }
}
