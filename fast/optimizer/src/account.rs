//! What a compilation did, for `scorch-tool explain` and `bisect`. Only a replay keeps an account.

use abi::{ClassId, MethodId};
use policy::inlining::{Candidate, Site, Targets, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Account {
    /// In the order of parsing, so the calls in an inlined callee follow its own.
    pub calls: Vec<Call>,
    /// S9: how many changes the gate has allowed, up to the end of the passes.
    pub transformations: u32,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// How many inlined callees it is in.
    pub depth: usize,
    pub caller: MethodId,
    pub bytecode_index: u32,
    /// Its estimated runs for each entry of the body.
    pub frequency: f32,
    pub callee: MethodId,
    pub fate: Fate,
}

#[derive(Clone, Debug)]
pub enum Fate {
    /// A virtual or interface call. Each target follows as a call of its own.
    Dispatched(Box<Site<ClassId, MethodId>>, Targets<ClassId, MethodId>),
    Intrinsic,
    /// Or one for which the VM has a substitute.
    Native,
    Judged(Candidate, Verdict),
    /// The room for inlining was kept for calls with more runs for their size.
    Outranked(Candidate),
}
