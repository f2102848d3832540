//! Leaving code and histories for later runs.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cache::{CachedBody, Digest, History, Key, Kind, Store};
use control::Entry;
use policy::Level;

use super::{histories, profiles};
use crate::jit::names::in_vm;
use crate::jit::optimize::Product;
use crate::jit::oracle::VmOracle;
use crate::jit::remote;
use crate::jit::state::{Compiled, Tiers};
use crate::{MethodRef, Thread, vm};

/// A process may be killed, so a long one saves what it has after this, and then ever more rarely.
const FIRST_CHECKPOINT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

fn writable_store() -> Option<&'static Store> {
    vm().cache.as_ref().filter(|store| store.is_writable())
}

/// Puts a body in the cache and on the server, and notes its key in the cache.
pub(in crate::jit) fn keep_body(product: Product, entry: Entry, level: Level) -> Product {
    if writable_store().is_none() && !remote::is_named() {
        return product;
    }
    let method = product.names.methods[0];
    let mut witness = VmOracle { names: product.names };
    let encoded = CachedBody::encode(
        (&product.code, &product.tables),
        &product.field_uses,
        &product.transcript,
        &mut witness,
    );
    encoded.as_ref().inspect(|bytes| remote::share(method, entry, level, bytes));
    vm().jit
        .report
        .count(if encoded.is_some() { "bodies cached" } else { "bodies that cannot be cached" }, 1);
    Product { key: encoded.and_then(|bytes| keep_encoded(&bytes)), names: witness.names, ..product }
}

pub(in crate::jit) fn keep_encoded(body: &[u8]) -> Option<Key> {
    let store = writable_store()?;
    let key = Key::of(Kind::Code, Digest::of_bytes(body));
    store.put(key, body);
    vm().jit.heritage.run.lock().bodies_added += 1;
    Some(key)
}

/// A method that has nothing new but higher counts is left as it is, so a settled program writes nothing.
fn keep_history(method: MethodRef) -> Option<()> {
    let (histories, compiled) = (histories()?, Compiled::of(method));
    let before = super::history(method).unwrap_or_default();
    let failures = profiles::failures_since(method, before.failures.clone());
    let tiers = &vm().jit.policy.settings.tiers;
    let counted = compiled.cold.counters().map_or(0, |counters| counters.activity(tiers.back_edges_per_call));
    let activity = before.activity.saturating_add(counted.try_into().unwrap_or(u32::MAX));
    let warm_count = tiers.warm_count;
    let versions = Compiled::decide(method, |Tiers { shelf, .. }, asker| {
        let (old_activity, old_failures) = shelf
            .saved
            .replace((activity, failures.len()))
            .unwrap_or((before.activity, before.failures.len()));
        let is_warming = activity != old_activity && old_activity < warm_count;
        let is_news = std::mem::take(&mut shelf.is_changed) || is_warming || failures.len() != old_failures;
        is_news.then(|| shelf.shortlist(asker))
    })?;
    let history = History {
        activity,
        versions,
        failures,
        profile: &profiles::saved(method, &before).map(|saved| cache::encode(&saved)).unwrap_or_default(),
    };
    histories.save(method.identity(), &history);
    Some(())
}

/// The caller keeps collections from starting, or is one.
pub(in crate::jit) fn keep_histories(is_wanted: impl Fn(MethodRef) -> bool) {
    if writable_store().is_some() {
        let methods = vm().jit.bodies.methods().into_iter().filter(|&method| is_wanted(method));
        vm().jit.report.count("histories cached", methods.filter_map(keep_history).count());
    }
}

pub(in crate::jit) fn run_key(program: &str) -> Key {
    Key::new(Kind::Run, &[program.as_bytes()])
}

/// Has [`keep_run`] leave a record that the program has run here, even if it adds no body.
pub(in crate::jit) fn note_run() {
    vm().jit.heritage.bodies_reported.store(u32::MAX, Relaxed);
}

/// Leaves the figures and reasons that `scorch-tool cache` shows.
pub(in crate::jit) fn keep_run() {
    let run = vm().jit.heritage.run.lock();
    let is_news = vm().jit.heritage.bodies_reported.swap(run.bodies_added, Relaxed) != run.bodies_added;
    if let Some(store) = vm().cache.as_ref().filter(|_| is_news) {
        store.put(run_key(&run.program), &cache::encode(&*run));
    }
}

pub(in crate::jit) fn start_checkpoints() {
    let Some(store) = writable_store() else { return };
    let save_now_and_then = || {
        std::thread::sleep(FIRST_CHECKPOINT);
        Thread::attach().jit.is_compiler.store(true, Relaxed);
        let mut pause = FIRST_CHECKPOINT;
        loop {
            in_vm(|_| keep_histories(|_| true));
            keep_run();
            store.seal();
            pause = LONGEST_PAUSE.min(4 * pause);
            std::thread::sleep(pause);
        }
    };
    let thread = std::thread::Builder::new().name("Cache writer".to_owned());
    vm().jit.heritage.has_checkpoints.call_once(|| _ = thread.spawn(save_now_and_then));
}
