//! A method's profile and lost bets, with those of earlier runs added in.

use std::sync::Arc;

use abi::ClassId;
use abi::profile::{Failure, MethodProfile, Observed};
use cache::{History, SavedProfile};

use super::kin::name_of;
use crate::{ClassRef, MethodRef, vm};

/// Counts above this are halved when they are saved, so that a program's past cannot outweigh its present.
const HEAVIEST: u32 = 1 << 16;
/// The classes that are saved for one instruction.
const MOST_ROWS: usize = 6;

/// A class that is not loaded has no instances, so its counts are left out.
fn inherited(
    method: MethodRef,
    history: &History,
    name: &mut dyn FnMut(ClassRef) -> ClassId,
) -> Option<MethodProfile> {
    let SavedProfile { classes, mut profile } = cache::decode(history.profile)?;
    let mut find = |saved: ClassId| {
        vm().jit.heritage.kin.find(*classes.get(saved.0 as usize)?, method.class().loader()).map(&mut *name)
    };
    for (_, observed) in &mut profile.sites {
        if let Observed::Types { classes, .. } = observed {
            classes.retain_mut(|row| find(row.0).map(|class| row.0 = class).is_some());
        }
    }
    Some(profile)
}

pub(in crate::jit) fn profile(
    method: MethodRef,
    name: impl FnMut(ClassRef) -> ClassId,
) -> Option<MethodProfile> {
    profile_since(method, &super::history(method).unwrap_or_default(), name)
}

fn profile_since(
    method: MethodRef,
    history: &History,
    mut name: impl FnMut(ClassRef) -> ClassId,
) -> Option<MethodProfile> {
    let mut sum = inherited(method, history, &mut name);
    if let Some(data) = method.existing_data() {
        data.jit.add_profile_to(&mut sum, &mut name);
    }
    sum
}

pub(in crate::jit) fn failures(method: MethodRef) -> Arc<[Failure]> {
    failures_since(method, super::history(method).unwrap_or_default().failures).into()
}

/// A body of an earlier run loses the same bets again, so counts are not added up.
pub(super) fn failures_since(method: MethodRef, mut failures: Vec<Failure>) -> Vec<Failure> {
    for new in method.existing_data().map(|data| data.jit.failures()).unwrap_or_default() {
        let bet = |failure: &Failure| (failure.bytecode_index, failure.speculation);
        match failures.iter_mut().find(|known| bet(known) == bet(&new)) {
            Some(known) => known.count = known.count.max(new.count),
            None => failures.push(new),
        }
    }
    failures
}

fn for_each_count(profile: &mut MethodProfile, mut visit: impl FnMut(&mut u32)) {
    visit(&mut profile.entries);
    for (_, observed) in &mut profile.sites {
        match observed {
            Observed::Branch { taken, not_taken } => [taken, not_taken].into_iter().for_each(&mut visit),
            Observed::Switch(cases) => cases.iter_mut().for_each(&mut visit),
            Observed::Types { classes, others, nulls } => {
                classes.iter_mut().map(|row| &mut row.1).chain([others, nulls]).for_each(&mut visit);
            }
        }
    }
}

/// The profile for the next run.
pub(super) fn saved(method: MethodRef, before: &History) -> Option<SavedProfile> {
    let mut classes = Vec::new();
    let mut profile = profile_since(method, before, |class| {
        let name = name_of(class);
        let index = classes.iter().position(|&known| known == name).unwrap_or(classes.len());
        classes.extend((index == classes.len()).then_some(name));
        ClassId(index as u32)
    })?;
    if profile.entries > HEAVIEST {
        for_each_count(&mut profile, |count| *count = count.div_ceil(2));
    }
    for (_, observed) in &mut profile.sites {
        if let Observed::Types { classes, others, .. } = observed {
            classes.sort_by_key(|row| std::cmp::Reverse(row.1));
            let rare = classes.drain(MOST_ROWS.min(classes.len())..);
            *others = rare.fold(*others, |others, row| others.saturating_add(row.1));
        }
    }
    Some(SavedProfile { classes, profile })
}
