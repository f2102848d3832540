//! What happens when one compile (R46), or all code (R47), reaches its limit of memory.

use std::cmp::Reverse;

use serde::Serialize;

use crate::{Decision, Settings};

/// R46: an attempt has passed `scratchSpaceLimit`. The outcome is the bytes that the next may inline, if there is one.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Overflow {
    /// The bytes of bytecode that it had inlined.
    pub inlined: u32,
    pub retries: u32,
}

impl Decision for Overflow {
    const NAME: &'static str = "overflow";
    type Outcome = Option<u32>;

    fn decide(&self, _: &Settings) -> Option<u32> {
        (self.inlined != 0).then_some(if self.retries == 0 { self.inlined / 4 } else { 0 })
    }
}

/// R47: a body has been added or refused. The outcome is whether a sweep is due.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Occupancy {
    pub limit: u32,
    pub used: u32,
    /// The bytes added since the last sweep.
    pub added: u32,
    /// The bodies refused since then.
    pub refusals: u32,
    /// How many methods the last sweep looked at.
    pub methods: u32,
}

impl Decision for Occupancy {
    const NAME: &'static str = "occupancy";
    type Outcome = bool;

    fn decide(&self, _: &Settings) -> bool {
        self.used > self.limit / 2
            && (self.added >= self.limit / 8 || self.refusals >= (self.methods / 4).max(16))
    }
}

/// Code that no frame runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tenant {
    /// The sweeps since it was last called.
    pub idle: u32,
    pub size: u32,
}

/// R47: the outcome is the indexes of the tenants to evict.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sweep<'a> {
    pub limit: u32,
    pub used: u32,
    pub tenants: &'a [Tenant],
}

impl Decision for Sweep<'_> {
    const NAME: &'static str = "sweep";
    type Outcome = Vec<usize>;

    fn decide(&self, _: &Settings) -> Vec<usize> {
        let mut idle: Vec<_> =
            (0..self.tenants.len()).filter(|&index| self.tenants[index].idle != 0).collect();
        idle.sort_by_key(|&index| Reverse(self.tenants[index].idle));
        let mut excess = self.used.saturating_sub(self.limit - self.limit / 4);
        idle.retain(|&index| {
            let is_needed = excess != 0;
            excess = excess.saturating_sub(self.tenants[index].size);
            is_needed
        });
        idle
    }
}
