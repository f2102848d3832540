//! Who owns a method's profiles, one step at a time. The loom tests cover the steps that race:
//!
//! - **P7** *Get* answers "none" at once for an empty slot. Otherwise it locks the slot by its low bit, raises
//!   the profile's count, and unlocks. **P8** It returns exactly the address that it locked, and (**P9**) each
//!   attempt takes the expected and the locked value from one load.
//! - **P10** *Set* raises the new profile's count, swaps it in once the slot is unlocked, and only then lowers
//!   the old one's.
//! - **P11** Only the holder writes a locked slot. Nothing takes a second lock, blocks, allocates or frees
//!   while it holds one.
//! - **P12** Locking acquires, unlocking releases, and the swap does both. Raising a count is relaxed, lowering
//!   it releases, and whoever frees first sees 0 with acquire order. Spinning yields.
//! - **P15** The two slots are not updated together, so racing compiles may leave an older profile in `best`
//!   until the next choice. A reader accepts an empty profile.
//! - **P16** Any thread may push a new profile on the reclaiming list; only a sweep walks or unlinks.
//! - **P19** "Last reference" is decided by what the decrement returns.
//!
//! In every interleaving:
//!
//! - **P20** No profile is touched after it is freed.
//! - **P21** Get returns none, or an untagged address whose count it raised by exactly 1.
//! - **P22** Each slot is linearizable.
//! - **P24** No count rises from 0 or falls below it.
//! - **P25** Once all references are dropped and a sweep has run, each profile has been freed exactly once.
//! - **P26** Writes before a Set are visible after its Get, and every access happens before the free.
//! - **P27** A push that races with a sweep is not lost, and no referenced profile is unlinked.
//! - **P28** Every operation ends if the lock's holder runs.
//!
//! **P29** Putting back the defect that P8, P9 or P19 rules out, or relaxing the unlock, fails a loom test.

/// A profile's number, in order of creation.
pub type Profile = usize;

/// One method's profiles and their owners.
#[derive(Debug, Default)]
pub struct Method {
    /// **P1** A method has two slots, both empty at first.
    pub recent: Option<Profile>,
    pub best: Option<Profile>,
    /// The profile of each living body.
    pub bodies: Vec<Profile>,
    /// The profile that each running compile has chosen.
    pub compiles: Vec<Profile>,
    created: usize,
}

impl Method {
    /// **P2, P23** A profile's count is the number of its owners: its body, each slot that holds it, and
    /// each compile that has read it. **P17, P18** It can be freed when, and only when, that is 0.
    pub fn count(&self, profile: Profile) -> usize {
        let owners = self.recent.iter().chain(&self.best).chain(&self.bodies).chain(&self.compiles);
        owners.filter(|&&owned| owned == profile).count()
    }

    /// **P3** A new body creates a profile, which goes into `recent`.
    pub fn create(&mut self) -> Profile {
        let profile = self.created;
        self.created += 1;
        self.bodies.push(profile);
        self.recent = Some(profile);
        profile
    }

    /// **P4, P5** A body lets go when its code is reclaimed, or when its compile fails.
    pub fn drop_body(&mut self, profile: Profile) {
        self.bodies.retain(|&owned| owned != profile);
    }

    /// **P13** A compile promotes `recent`, if there is one, to `best`, and uses `best`. **P14** It holds
    /// that until it ends.
    pub fn choose(&mut self) -> Option<Profile> {
        if self.recent.is_some() {
            self.best = self.recent;
        }
        self.compiles.extend(self.best);
        self.best
    }

    /// The compile at `position` in `compiles` ends.
    pub fn end_compile(&mut self, position: usize) {
        self.compiles.remove(position);
    }

    /// **P4** Freeing the method info empties both slots.
    pub fn free_method_info(&mut self) {
        self.recent = None;
        self.best = None;
    }
}
