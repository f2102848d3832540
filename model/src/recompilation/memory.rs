//! The limits on the memory of one compile, and on that of all code.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Overflow {
    pub inlined: u64,
    pub retries: u64,
}

/// **R46** A compile that would need more than `scratchSpaceLimit` KiB starts again, and may then inline a quarter of
/// the bytes that it had. The second retry inlines nothing. If nothing was inlined, the compile fails (R35).
pub fn allowance(overflow: &Overflow) -> Option<u64> {
    match overflow {
        Overflow { inlined: 0, .. } => None,
        Overflow { retries: 0, inlined } => Some(inlined / 4),
        _ => Some(0),
    }
}

/// In bytes. `added` and `refusals` count from the last sweep, and `methods` is how many that looked at.
#[derive(Debug, Deserialize)]
pub struct Occupancy {
    pub limit: u64,
    pub used: u64,
    pub added: u64,
    pub refusals: u64,
    pub methods: u64,
}

/// **R47** A body that would take the code past its limit is refused, and its method asks again later. Once more than
/// half of the limit is used, a *sweep* is due whenever an eighth of it has been added, and after as many refusals as
/// pay for one: one for every four methods, and at least 16.
pub fn is_sweep_due(code: &Occupancy) -> bool {
    let is_filling = code.added >= code.limit / 8;
    let is_blocked = code.refusals >= 16 && code.refusals >= code.methods / 4;
    code.used > code.limit / 2 && (is_filling || is_blocked)
}

/// Code that no frame runs, and the number of sweeps since it was last called.
#[derive(Debug, Deserialize)]
pub struct Tenant {
    pub idle: u64,
    pub size: u64,
}

#[derive(Debug, Deserialize)]
pub struct Sweep {
    pub limit: u64,
    pub used: u64,
    pub tenants: Vec<Tenant>,
}

/// **R47** A sweep evicts until a quarter of the limit is free: first what has been idle longest, and of equals the
/// earliest. It never takes what has been called since the sweep before. An evicted method keeps its profile and its
/// lost bets, and starts again in the interpreter.
pub fn evicted(sweep: &Sweep) -> Vec<usize> {
    let mut ages: Vec<u64> =
        sweep.tenants.iter().map(|tenant| tenant.idle).filter(|&idle| idle > 0).collect();
    ages.sort_unstable();
    ages.dedup();
    let (mut chosen, mut freed) = (Vec::new(), 0);
    for &age in ages.iter().rev() {
        for (index, tenant) in sweep.tenants.iter().enumerate() {
            if tenant.idle == age && sweep.used + sweep.limit / 4 > sweep.limit + freed {
                chosen.push(index);
                freed += tenant.size;
            }
        }
    }
    chosen
}
