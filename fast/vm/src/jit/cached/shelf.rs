//! One method's cached bodies, and what this run has done with each.

use cache::{Key, Version};
use control::{Asker, Entry};
use policy::Level;
use policy::recompilation::{Recheck, Shortlist, Standing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// It has not been possible to use it yet.
    Waiting(Wait),
    Installed,
    /// It has been used, or never will be.
    Spent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Wait {
    /// How many of its needs are known to be met.
    pub met: u32,
    /// How often its checks have failed though its needs were met.
    pub failures: u8,
    /// The looks that pass it over before they try again.
    pub pause: u8,
}

#[derive(Default)]
pub(in crate::jit) struct Shelf {
    /// This run's come first, the latest first. Those of earlier runs follow, the best first.
    versions: Vec<(Version, Status)>,
    pub(super) is_changed: bool,
    /// The activity and the number of lost bets that this run has saved last.
    pub(super) saved: Option<(u32, usize)>,
    /// The calls that the method has had since it began to wait.
    waited: u32,
    /// The part of its count that is put off, to look at the waiting bodies sooner.
    owed: u32,
}

pub(super) fn entry_of(version: &Version) -> Entry {
    version.loop_header.map_or(Entry::Call, Entry::Loop)
}

impl Shelf {
    pub fn new(versions: Vec<Version>) -> Self {
        let versions = versions.into_iter().map(|version| (version, Status::Waiting(Wait::default())));
        Self { versions: versions.collect(), ..Self::default() }
    }

    /// Those that could yet be used for this entry, the best first.
    pub(super) fn waiting(&self, entry: Entry) -> impl Iterator<Item = (Version, Wait)> {
        self.versions.iter().filter_map(move |&(version, status)| match status {
            Status::Waiting(wait) if entry_of(&version) == entry => Some((version, wait)),
            _ => None,
        })
    }

    pub fn is_waiting(&self, entry: Entry) -> bool {
        self.waiting(entry).next().is_some()
    }

    /// Does nothing if another thread has used the body meanwhile.
    pub(super) fn update(&mut self, key: Key, new: Status) {
        for (_, status) in self.versions.iter_mut().filter(|(version, _)| version.key == key) {
            if matches!(status, Status::Waiting(_)) {
                *status = new;
            }
        }
    }

    /// A body has been installed, whose key this is if the cache has it.
    pub fn installed(&mut self, entry: Entry, level: Level, key: Option<Key>) {
        let mut is_worse = false;
        for (version, status) in self.versions.iter_mut().filter(|(version, _)| entry_of(version) == entry) {
            if Some(version.key) == key {
                (*status, is_worse) = (Status::Installed, true);
            } else if is_worse || *status == Status::Installed {
                *status = Status::Spent;
            }
        }
        if let Some(key) = key.filter(|_| !is_worse) {
            let loop_header = entry.loop_header();
            self.versions.insert(0, (Version { loop_header, level, is_lost: false, key }, Status::Installed));
            self.is_changed = true;
        }
    }

    /// The body that was entered by `entry` has been thrown away.
    pub fn lost(&mut self, entry: Entry) {
        self.waited = 0;
        for (version, status) in &mut self.versions {
            if *status == Status::Installed && entry_of(version) == entry {
                self.is_changed |= !version.is_lost;
                (version.is_lost, *status) = (true, Status::Spent);
            }
        }
    }

    /// R47: the bodies in use have been evicted. They are as right as ever.
    pub fn evicted(&mut self) {
        self.waited = 0;
        for (_, status) in self.versions.iter_mut().filter(|(_, status)| *status == Status::Installed) {
            *status = Status::Waiting(Wait::default());
        }
    }

    /// Gives the part of a count that is to pass before the next look at the waiting bodies.
    pub fn split(&mut self, asker: Asker<'_>, calls: u32) -> u32 {
        let interval = self.is_waiting(Entry::Call).then(|| asker.decide(Recheck { waited: self.waited }));
        let first = interval.map_or(calls, |interval| interval.min(calls));
        (self.waited, self.owed) = (self.waited.saturating_add(first).saturating_add(1), calls - first);
        first
    }

    /// What remains of the count, if only a part of it has run out.
    pub fn take_owed(&mut self) -> Option<u32> {
        std::mem::take(&mut self.owed).checked_sub(1)
    }

    /// Those that are worth keeping, the best first.
    pub(super) fn shortlist(&self, asker: Asker<'_>) -> Vec<Version> {
        let standing =
            |&(Version { loop_header, level, is_lost, .. }, _): &_| Standing { loop_header, level, is_lost };
        let bodies: Vec<_> = self.versions.iter().map(standing).collect();
        asker.decide(Shortlist { bodies: &bodies }).into_iter().map(|index| self.versions[index].0).collect()
    }
}
