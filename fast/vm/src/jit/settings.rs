//! The policy in force. A test may replace it, so that one VM runs its cases in every tier.

use std::ops::Deref;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use policy::{Policy, Settings};
use rustc_hash::FxHashMap;

pub(super) struct CurrentPolicy {
    current: AtomicPtr<Policy>,
    /// By their options. None is ever freed, since a compilation may still use it.
    known: Mutex<FxHashMap<String, &'static Policy>>,
}

impl From<Policy> for CurrentPolicy {
    fn from(policy: Policy) -> Self {
        Self { current: Box::into_raw(Box::new(policy)).into(), known: Mutex::default() }
    }
}

impl Deref for CurrentPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        // SAFETY: it points to a leaked policy, which nothing changes.
        unsafe { &*self.current.load(Acquire) }
    }
}

impl super::Jit {
    /// Takes all later decisions under these `-Xjit:` options. Methods that have run keep their counts and
    /// code, and the threads and reports stay as they were started.
    pub fn configure(&self, options: &str) -> Result<(), String> {
        if self.policy.is_logging() {
            return Err("-Xjit:vlog: a log has one set of settings".to_owned());
        }
        let mut known = self.policy.known.lock();
        if !known.contains_key(options) {
            let settings = Settings::parse(options).map_err(|error| error.to_string())?;
            known.insert(options.to_owned(), Box::leak(Box::new(Policy::new(settings))));
        }
        self.policy.current.store(std::ptr::from_ref(known[options]).cast_mut(), Release);
        Ok(())
    }
}
