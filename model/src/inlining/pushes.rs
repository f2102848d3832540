//! What a caller keeps for deoptimization while its callee is inlined.
//!
//! A *pending push* is a value that waits on the caller's operand stack, under the call's arguments. Values
//! are only ever compared. A frame's *slots* are numbered through its locals and on through its stack.

use serde::{Deserialize, Serialize};

use super::targets::Id;
use crate::settings::Settings;

#[derive(Debug, Deserialize)]
pub struct Call {
    /// What each parameter and local was last given, if it is live.
    pub locals: Vec<Option<Id>>,
    /// The second slot of a long or double is `None`.
    pub pushes: Vec<Option<Id>>,
    /// The total of the call that the caller itself is inlined at.
    pub outer_total: u64,
    pub may_deoptimize: bool,
    pub gate_allows: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Kept {
    pub total: u64,
    /// A pending push's slot, and the slot from which it is rebuilt.
    pub table: Vec<(usize, usize)>,
}

/// **I40** The caller's pending pushes are added to a running total for as long as the callee is being parsed.
/// All count as live, and loop depth adds nothing.
///
/// **I41** A rematerialization table is built if the code may choose to deoptimize,
/// `disableOSRCallSiteRemat` is off and the gate (S9) agrees. An entry says that a pending push can be rebuilt
/// from another variable, and so needs no place of its own.
///
/// **I42** A pending push maps to the first parameter or local that was given its value, or else to an earlier
/// pending push that was. A variable that has been overwritten since does not qualify. Nor does a field or a
/// static, which the callee could change.
pub fn kept(settings: &Settings, call: &Call) -> Kept {
    let has_table = call.may_deoptimize && call.gate_allows && !settings.inlining.disable_osr_call_site_remat;
    let mut kept = Kept { total: call.outer_total, table: vec![] };
    let mut variables = call.locals.clone();
    for push in &call.pushes {
        if push.is_some() {
            kept.total += 1;
            if let (true, Some(source)) = (has_table, variables.iter().position(|held| held == push)) {
                kept.table.push((variables.len(), source));
            }
        }
        variables.push(push.clone());
    }
    kept
}
