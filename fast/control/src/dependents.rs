//! The bodies that rely on one changeable thing, such as the subtypes of a class.
//!
//! A compiler checks its assumption and registers under the list's lock, and starts to use the body before
//! its next safepoint. Whoever changes the thing then looks at the list, and invalidates at a safepoint. So
//! either the check sees the change, or the change finds the body in use.

use std::sync::{Arc, PoisonError, Weak};

use crate::sync::{Mutex, MutexGuard};

pub trait Dependent {
    fn is_valid(&self) -> bool;
}

/// Bodies `B`, each with what it expects.
///
/// An expectation is read only while its body is valid, which keeps what it names from being unloaded. It
/// stays until the invalidation is complete, so that a second thread that makes a like change waits too.
pub struct Dependents<B, E>(Mutex<Vec<(Weak<B>, E)>>);

impl<B, E> Default for Dependents<B, E> {
    fn default() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

impl<B: Dependent, E> Dependents<B, E> {
    /// Registers `body` if its expectation still `holds`, and tells whether it does.
    pub fn add_if(&self, body: &Arc<B>, expectation: E, holds: impl FnOnce() -> bool) -> bool {
        let mut entries = self.entries();
        // Where nothing ever changes, no look at the list would drop the entries of freed bodies.
        if entries.len() == entries.capacity() {
            entries.retain(|(known, _)| known.strong_count() != 0);
        }
        holds().then(|| entries.push((Arc::downgrade(body), expectation))).is_some()
    }

    /// The valid bodies that a change, which the caller has made already, `breaks`.
    pub fn broken(&self, breaks: impl Fn(&E) -> bool) -> Vec<Arc<B>> {
        let mut broken = Vec::new();
        self.entries().retain(|(body, expectation)| {
            let Some(body) = body.upgrade().filter(|body| body.is_valid()) else { return false };
            broken.extend(breaks(expectation).then_some(body));
            true
        });
        broken
    }

    fn entries(&self) -> MutexGuard<'_, Vec<(Weak<B>, E)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
