//! I40 to I42: what a caller keeps for deoptimization while its callee is inlined.

use serde::Serialize;

use crate::{Decision, Settings};

/// A caller's frame without the call's arguments. `V` is the compiler's id of a value, and `None` a slot that
/// holds nothing live.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PendingPushes<'a, V> {
    pub locals: &'a [Option<V>],
    pub pushes: &'a [Option<V>],
    /// [`Kept::total`] of the call that the caller itself is inlined at.
    pub outer_total: u32,
    pub may_deoptimize: bool,
    pub gate_allows: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Kept {
    /// I40: the pending pushes of all the frames under the callee.
    pub total: u32,
    /// I42: a pending push's slot, and the slot from which it is rebuilt. The locals come first.
    pub table: Vec<(usize, usize)>,
}

impl<V: Eq + Serialize> Decision for PendingPushes<'_, V> {
    const NAME: &'static str = "pendingPushes";
    type Outcome = Kept;

    fn decide(&self, settings: &Settings) -> Kept {
        let live = (self.locals.len()..).zip(self.pushes).filter(|(_, push)| push.is_some());
        let total = self.outer_total + live.clone().count() as u32;
        if !self.may_deoptimize || !self.gate_allows || settings.inlining.disable_osr_call_site_remat {
            return Kept { total, table: Vec::new() };
        }
        let entry = |(slot, push)| {
            Some((slot, self.locals.iter().chain(self.pushes).take(slot).position(|held| held == push)?))
        };
        Kept { total, table: live.filter_map(entry).collect() }
    }
}
