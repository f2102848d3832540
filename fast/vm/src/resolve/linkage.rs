//! What a class has resolved, beyond the entries that generated code reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use heap::Strength;
use rustc_hash::FxHashMap;

use crate::class::LowArena;
use crate::error::Remembered;
use crate::{ClassRef, Global, Local, MethodRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Constant(u16),
    /// A method's index, and a bytecode index in it.
    CallSite(u16, u32),
}

/// Where generated code finds what a [`Subject`] has been resolved to. It is 0 until then.
pub(super) trait Entry {
    fn get(&self) -> Option<u64>;
    fn set(&self, word: u64);
}

impl Entry for AtomicU64 {
    fn get(&self) -> Option<u64> {
        Some(self.load(Ordering::Acquire)).filter(|&word| word != 0)
    }

    fn set(&self, word: u64) {
        self.store(word, Ordering::Release);
    }
}

impl Entry for AtomicU32 {
    fn get(&self) -> Option<u64> {
        Some(self.load(Ordering::Acquire).into()).filter(|&word| word != 0)
    }

    fn set(&self, word: u64) {
        self.store(word as u32, Ordering::Release);
    }
}

#[derive(Default)]
pub(crate) struct Linkage {
    roots: Vec<Global>,
    failures: FxHashMap<Subject, Arc<Remembered>>,
    /// By constant and opcode: links to static members, held back while their class is being initialized.
    pub(super) withheld: FxHashMap<(u16, u8), (ClassRef, u64)>,
    synthetic_methods: Vec<MethodRef>,
    pub(crate) is_in_hierarchy: bool,
}

impl Linkage {
    /// The address of a root slot that holds `object` for as long as the class lives.
    pub(super) fn hold(&mut self, object: Option<Local<'_>>) -> u32 {
        self.roots.push_mut(Global::new(Strength::Owned, object)).slot()
    }

    pub(super) fn failure(&self, subject: Subject) -> Option<Arc<Remembered>> {
        self.failures.get(&subject).cloned()
    }

    pub(super) fn remember(&mut self, subject: Subject, failure: Remembered) {
        self.failures.entry(subject).or_insert_with(|| Arc::new(failure));
    }

    pub(crate) fn own(&mut self, method: MethodRef) {
        self.synthetic_methods.push(method);
    }

    pub(crate) fn trace(&self, visit: &mut dyn FnMut(u32)) {
        self.roots.iter().for_each(|root| visit(root.slot()));
    }
}

impl Drop for Linkage {
    fn drop(&mut self) {
        // SAFETY: the methods are this class's, which is being unloaded, and its arena is still there.
        self.synthetic_methods
            .iter()
            .for_each(|&method| unsafe { LowArena::destroy(std::slice::from_ref(method)) });
    }
}
