//! Profiles and code that outlive the process.

mod cold;
mod keep;
mod kin;
mod privacy;
mod profiles;
mod reuse;
mod shelf;

use std::sync::Once;
use std::sync::atomic::AtomicU32;

use abi::Target;
use cache::inspect::Run;
use cache::{Digest, Histories, History, Key};
pub(super) use cold::{ColdProduct, cold_body};
pub(super) use keep::{
    keep_body, keep_encoded, keep_histories, keep_run, note_run, run_key, start_checkpoints,
};
use parking_lot::Mutex;
use policy::Settings;
pub(super) use privacy::{may_fold_computed, may_fold_element, may_fold_field};
pub(super) use profiles::{failures, profile};
pub(super) use reuse::{instead_of_compiling, reuse, validate};
use rustc_hash::FxHashSet;
pub(super) use shelf::Shelf;

use crate::{ClassRef, Field, MethodRef, Options, vm};

pub(super) struct Heritage {
    pub environment: u64,
    program: u64,
    pub kin: kin::Kin,
    /// The static fields that this run has found to differ from an earlier one's.
    varying: Mutex<FxHashSet<Key>>,
    run: Mutex<Run>,
    /// How many bodies `run` had added when it was last saved.
    bodies_reported: AtomicU32,
    cold_bodies_added: AtomicU32,
    has_checkpoints: Once,
}

impl Heritage {
    pub fn new(options: &Options, target: Target) -> Self {
        let settings =
            Settings { server: Default::default(), diagnostics: Default::default(), ..options.jit.clone() };
        Self {
            environment: Digest::of(&(target, settings, options.check_jit)).short(),
            program: Digest::of(&options.program).short() | 1,
            kin: kin::Kin::default(),
            varying: Mutex::default(),
            run: Mutex::new(Run { program: options.program.clone(), ..Run::default() }),
            bodies_reported: AtomicU32::new(0),
            cold_bodies_added: AtomicU32::new(0),
            has_checkpoints: Once::new(),
        }
    }
}

/// Whether code may outlive this process.
pub(super) fn is_keeping() -> bool {
    vm().cache.is_some() || super::remote::is_named()
}

/// `None` if there is no cache.
fn histories() -> Option<Histories<'static>> {
    let Heritage { environment, program, .. } = vm().jit.heritage;
    Some(Histories { store: vm().cache.as_ref()?, environment, program })
}

pub(super) fn history(method: MethodRef) -> Option<History<'static>> {
    histories().filter(|_| method.runs_bytecode())?.load(method.identity())
}

/// The class has become one of its loader's.
pub(crate) fn class_published(class: ClassRef) {
    vm().jit.heritage.kin.add(class);
}

/// Whether a constant has had another value in another run, so that code which folds it would be of no use.
fn varies(field: Field) -> bool {
    histories().is_some_and(|histories| {
        let key = histories.varying_field(field.holder.digest(), field.offset);
        histories.store.get(key).is_some() || vm().jit.heritage.varying.lock().contains(&key)
    })
}

/// The program may be about to change a static field by a back door. If that is final, cached code would fold
/// its value at a method's first call, long before a compilation does.
pub fn static_field_exposed(field: Field) {
    if field.is_static() && field.flags.is_final() && !varies(field) {
        note_varying(field.holder, field.offset);
    }
}

fn note_varying(holder: ClassRef, offset: u32) {
    if let Some(histories) = histories() {
        let key = histories.varying_field(holder.digest(), offset);
        vm().jit.heritage.varying.lock().insert(key);
        histories.store.put(key, &[]);
    }
}
