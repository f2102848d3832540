//! Finding the loaded classes by their digests, whatever their loaders and names.

use std::sync::atomic::Ordering::Relaxed;

use cache::{ClassName, Need};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{ClassRef, EditionRef, LoaderRef};

/// A program may define any number of equal classes. Only so many of the latest are searched.
const SEARCHED: usize = 32;

/// A class that is found here is valid until the next safepoint.
#[derive(Default)]
pub(in crate::jit) struct Kin(RwLock<FxHashMap<u64, SmallVec<[ClassRef; 2]>>>);

fn latest(twins: &[ClassRef]) -> impl Iterator<Item = ClassRef> + Clone {
    twins.iter().copied().rev().take(SEARCHED)
}

pub(super) fn name_of(class: ClassRef) -> ClassName {
    ClassName { digest: class.digest().short(), twin: class.jit.twin.load(Relaxed) }
}

impl Kin {
    pub(super) fn add(&self, class: ClassRef) {
        let mut classes = self.0.write();
        let twins = classes.entry(class.digest().short()).or_default();
        if let Some(before) = latest(twins).find(|twin| twin.loader() == class.loader()) {
            class.jit.twin.store(name_of(before).twin.wrapping_add(1), Relaxed);
        }
        twins.push(class);
    }

    /// A class keeps its name when it is redefined, but code needs it by its new digest.
    pub fn add_edition(&self, edition: EditionRef) {
        let mut classes = self.0.write();
        let twins = classes.entry(edition.digest().short()).or_default();
        if !twins.contains(&edition.class()) {
            twins.push(edition.class());
        }
    }

    /// It prefers a class of the loader `near`.
    pub(super) fn find(&self, name: ClassName, near: LoaderRef) -> Option<ClassRef> {
        let classes = self.0.read();
        let mut named = latest(classes.get(&name.digest)?).filter(|&class| name_of(class) == name);
        named.clone().find(|class| class.loader() == near).or_else(|| named.next())
    }

    /// How many of the needs are met, from the first.
    pub(super) fn met(&self, needs: &[Need]) -> usize {
        let classes = self.0.read();
        let is_met = |need: &&Need| {
            let twins = classes.get(&need.digest().short());
            twins.is_some_and(|twins| {
                latest(twins).any(|class| !need.is_initialized() || class.is_initialized())
            })
        };
        needs.iter().take_while(is_met).count()
    }

    pub fn forget_dead_classes(&self) {
        self.0.write().retain(|_, twins| {
            twins.retain(|class| !class.is_dead());
            !twins.is_empty()
        });
    }
}
