//! The cache keeps code, but not the reasons for it. So that a log can still show the inlining of a body from the
//! cache, the hottest are compiled once more when the run ends. Nothing is installed.

use std::cmp::Reverse;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::events;
use super::state::Compiled;
use crate::code::Body;
use crate::{Scope, vm};

/// The samples in each body from the cache and at its callees' entries, by its address. Only a log fills it.
#[derive(Default)]
pub(super) struct Retracer(Mutex<FxHashMap<u32, u32>>);

impl Retracer {
    pub fn installed(&self, body: &Body, is_from_cache: bool) {
        let samples = &mut *self.0.lock();
        _ = if is_from_cache { samples.insert(body.start(), 0) } else { samples.remove(&body.start()) };
    }

    pub fn sampled(&self, body: &Body) {
        self.0.lock().entry(body.start()).and_modify(|samples| *samples += 1);
    }

    pub fn finish(&self, cx: &Scope) {
        let samples = std::mem::take(&mut *self.0.lock());
        if samples.is_empty() {
            return;
        }
        let methods = vm().jit.bodies.methods().into_iter();
        let bodies = methods.flat_map(|method| Compiled::of(method).tiers.lock().bodies.clone());
        let mut bodies: Vec<_> =
            bodies.filter_map(|body| Some((*samples.get(&body.body().start())?, body))).collect();
        bodies.sort_by_key(|(samples, body)| Reverse((*samples, body.level)));
        let mut tasks = Vec::new();
        for (_, body) in bodies.into_iter().take(journal::HOTTEST) {
            let _keeps_the_class = body.method().class().mirror(cx);
            tasks.push(events::task_of(&body));
        }
        let done = events::on_own_thread(|| tasks.into_iter().for_each(events::retraced));
        cx.safely(move || done.map(|done| done.recv()));
    }
}
