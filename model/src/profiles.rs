//! Who owns a method's profiles, one step at a time. The loom tests cover the steps that race.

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
