//! `-Xjit:optimizeOnly` and `lastCompilation`, with which `scorch-tool bisect` singles out one compilation.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use policy::{Policy, Settings};

use super::report::Name;
use crate::{MethodRef, vm};

#[derive(Default)]
pub(super) struct Bisection {
    started: AtomicU32,
    /// For the compilations before the last.
    with_all_passes: OnceLock<Box<Policy>>,
}

impl Bisection {
    /// Whether the optimizer takes up a request. One that it does not stays pending, so it is not made again.
    pub fn admits(&self, method: MethodRef) -> bool {
        let tiers = &vm().jit.policy.settings.tiers;
        let is_listed = tiers.optimize_only.is_empty() || {
            let name = Name(method).to_string();
            tiers.optimize_only.iter().any(|pattern| pattern.matches(&name))
        };
        let count = |last| {
            self.started
                .fetch_update(Relaxed, Relaxed, |started| (started < last).then(|| started + 1))
                .is_ok()
        };
        is_listed && tiers.last_compilation.is_none_or(count)
    }

    /// The policy of the compilation that was admitted last.
    pub fn policy(&self) -> &Policy {
        let policy: &Policy = &vm().jit.policy;
        if policy.settings.tiers.last_compilation.is_none_or(|last| self.started.load(Relaxed) == last) {
            return policy;
        }
        self.with_all_passes.get_or_init(|| {
            Box::new(Policy::new(Settings { passes: Default::default(), ..policy.settings.clone() }))
        })
    }
}
