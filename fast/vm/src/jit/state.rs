//! What the JIT keeps with each method, class and thread.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use abi::ClassId;
use abi::body::Speculation;
use abi::call::EntryCall;
use abi::profile::{Failure, MethodProfile};
use control::profile::Slots;
use control::{Asker, Entry, Loss, MethodInfo};
use parking_lot::Mutex;

use super::assumption::Dependents;
use super::body::{ColdSlot, Optimized, OptimizedCode};
use super::bursts::Bursts;
use super::cached::{self, Shelf};
use super::counters::Counters;
use super::eviction::Sleep;
use super::report::Name;
use crate::{ClassRef, MethodRef, vm};

#[derive(Default)]
pub struct MethodState {
    /// Most methods that run never get this far.
    compiled: OnceLock<Box<Compiled>>,
}

/// The state of a method whose count has run out, that has lost a bet, or that has cached code.
#[derive(Default)]
pub(super) struct Compiled {
    pub cold: ColdSlot,
    /// Those of optimized bodies. The cold body's counters are its own.
    pub profiles: Slots<Counters>,
    /// Never held across a safepoint.
    pub tiers: Mutex<Tiers>,
    /// `invocations_left` at the last back-edge overflow. While it stays the same, one call is looping.
    pub calls_seen: AtomicU32,
    /// The back edges of that call.
    pub looped: AtomicU32,
    failures: Mutex<Vec<Failure>>,
}

#[derive(Default)]
pub(super) struct Tiers {
    pub info: MethodInfo,
    /// At most one for each entry, then perhaps its instrumented clone.
    pub bodies: Vec<Arc<OptimizedCode>>,
    pub shelf: Shelf,
    pub sleep: Option<Sleep>,
    /// Set if the code cache had no room for its last body.
    pub refused_size: Option<u32>,
}

impl Tiers {
    pub fn body(&self, entry: Entry) -> Option<&Arc<OptimizedCode>> {
        self.bodies.iter().find(|body| body.entry == entry)
    }

    pub fn bursts(&self) -> Option<&Bursts> {
        self.bodies.iter().find_map(|body| body.bursts.get())
    }

    /// Lets the interpreter and cold code take this many more calls. They stop on the way if the method waits
    /// for a cached body.
    pub fn count(&mut self, method: MethodRef, asker: Asker<'_>, calls: u32) {
        set_count(method, self.shelf.split(asker, calls));
        if self.sleep.take().is_some() {
            Compiled::update_entry(method, self);
        }
    }

    /// Lets no new frame go in by this entry.
    pub fn withdraw(&mut self, entry: Entry) {
        self.bodies.extract_if(.., |body| body.entry == entry).for_each(|body| vm().jit.bodies.retire(body));
    }
}

impl MethodState {
    pub(super) fn failures(&self) -> Vec<Failure> {
        self.compiled.get().map(|compiled| compiled.failures.lock().clone()).unwrap_or_default()
    }

    /// R5: gives what is known of this method to the one that has taken its place.
    pub(super) fn pass_on(&self, successor: MethodRef) {
        if let Some(compiled) = self.compiled.get().filter(|_| successor.runs_bytecode()) {
            Compiled::of(successor).tiers.lock().info = compiled.tiers.lock().info.for_successor();
        }
    }

    pub(super) fn has_code(&self) -> bool {
        self.compiled.get().is_some_and(|compiled| compiled.cold.get().is_some())
            || self.optimized_size().is_some()
    }

    pub(super) fn waits_for_cached_code(&self) -> bool {
        self.compiled.get().is_some_and(|compiled| compiled.tiers.lock().shelf.is_waiting(Entry::Call))
    }

    pub(super) fn optimized_size(&self) -> Option<u32> {
        Some(self.compiled.get()?.tiers.lock().body(Entry::Call)?.body().size())
    }

    /// Adds the cold body's counts and the best optimized body's, which lacks the paths that it bets against.
    pub(super) fn add_profile_to(
        &self,
        sum: &mut Option<MethodProfile>,
        name: &mut dyn FnMut(ClassRef) -> ClassId,
    ) {
        let Some(compiled) = self.compiled.get() else { return };
        let best = compiled.profiles.choose();
        for counters in compiled.cold.counters().as_deref().into_iter().chain(best.as_deref()) {
            counters.add_to(sum.get_or_insert_default(), name);
        }
        sum.iter_mut().for_each(|sum| sum.from_optimized |= best.is_some());
    }
}

impl Compiled {
    pub fn of(method: MethodRef) -> &'static Self {
        Self::with_versions(method, || {
            cached::history(method).map(|history| history.versions).unwrap_or_default()
        })
    }

    /// The same, for a caller that has the method's history at hand.
    pub fn with_versions(method: MethodRef, versions: impl FnOnce() -> Vec<cache::Version>) -> &'static Self {
        method.data().jit.compiled.get_or_init(|| {
            vm().jit.bodies.add_method(method);
            let shelf = Shelf::new(versions());
            Box::new(Self { tiers: Mutex::new(Tiers { shelf, ..Tiers::default() }), ..Self::default() })
        })
    }

    /// Takes decisions about the method, with its bodies locked.
    pub fn decide<T>(method: MethodRef, decide: impl FnOnce(&mut Tiers, Asker<'_>) -> T) -> T {
        let size = method.code().map_or(0, |code| code.bytes().len() as u32);
        decide(
            &mut Self::of(method).tiers.lock(),
            Asker { policy: &vm().jit.policy, name: &Name(method), size },
        )
    }

    pub fn record_failure(method: MethodRef, bytecode_index: u32, speculation: Speculation) {
        let mut failures = Self::of(method).failures.lock();
        match failures
            .iter_mut()
            .find(|known| (known.bytecode_index, known.speculation) == (bytecode_index, speculation))
        {
            Some(known) => known.count = known.count.saturating_add(1),
            None => failures.push(Failure { bytecode_index, speculation, count: 1 }),
        }
    }

    /// Sends calls to the best body there is. `tiers` is this method's.
    pub fn update_entry(method: MethodRef, tiers: &Tiers) {
        if method.is_obsolete() {
            return;
        }
        let optimized = tiers.bursts().map(Bursts::entry).or_else(|| Some(tiers.body(Entry::Call)?.body()));
        let cold = || Some(Self::of(method).cold.get()?.body().start());
        let compiled = optimized.map(|body| body.start()).or_else(cold).filter(|_| tiers.sleep.is_none());
        let entry = compiled.or_else(|| vm().stubs.interpreter_entry(method.shape()));
        method.set_entry(entry.expect("the method has been interpreted"));
    }

    /// Sends the method back to its lower tier, to count again, unless `body` has been replaced already.
    pub fn discard(body: &Optimized, loss: Loss) {
        let method = body.method();
        Self::decide(method, |tiers, asker| {
            if !tiers.bodies.iter().any(|known| known.is(body)) {
                return;
            }
            let (compiled, settings) = (Self::of(method), &asker.policy.settings.tiers);
            tiers.withdraw(body.entry);
            tiers.info.lost(body.entry, loss);
            // The next run has the old classes again, at least for a while.
            if loss != Loss::Redefinition {
                tiers.shelf.lost(body.entry);
            }
            compiled.looped.store(0, Relaxed);
            if body.entry == Entry::Call {
                let needs_cold_code = asker.starts_cold() && compiled.cold.get().is_none();
                tiers.count(
                    method,
                    asker,
                    if needs_cold_code { settings.count } else { settings.reprofile_count },
                );
                Self::update_entry(method, tiers);
            }
        });
    }
}

/// Lets the interpreter and cold code take this many more calls before they ask again.
pub(super) fn set_count(method: MethodRef, calls: u32) {
    method.header().invocations_left.store(calls.try_into().unwrap_or(i32::MAX), Relaxed);
}

#[derive(Default)]
pub struct ClassState {
    pub(super) dependents: Dependents,
    /// See [`cache::ClassName::twin`].
    pub(super) twin: AtomicU32,
}

#[derive(Default)]
pub struct ThreadState {
    pub(super) is_compiler: AtomicBool,
    pub(super) task: Mutex<Option<super::Task>>,
    /// What a transfer hands over: interpreter frames, or a frame's values for a loop.
    handover: RefCell<Vec<u64>>,
    pub(super) repeated_call: RefCell<EntryCall>,
}

impl ThreadState {
    /// Keeps `words` until the next transfer, and tells their address.
    pub(super) fn hand_over(&self, words: Vec<u64>) -> usize {
        let address = words.as_ptr().expose_provenance();
        self.handover.replace(words);
        address
    }
}
