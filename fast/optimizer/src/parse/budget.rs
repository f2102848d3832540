//! The room that inlining has, and who gets it.
//!
//! Calls are met in the order of the code, not of their importance. If that gave room to a call that a
//! better one then lacked, the calls are ranked by runs per byte, and the method is parsed again with a
//! cutoff. Most methods never run out of room, and are parsed once.

use abi::MethodId;
use policy::inlining::{Candidate, Verdict};
use policy::{Decision, Level, Policy};

/// How much more important a refused call must be than an inlined one, to be worth another round.
const WORTHWHILE_RATIO: f32 = 3.0;

/// A call whose fate depends on the room that is left.
struct Contender {
    priority: f32,
    candidate: Candidate,
    verdict: Verdict,
}

#[derive(Default)]
pub struct Budget {
    pub growth: u32,
    pub yield_points: u32,
    pub inlined: Vec<MethodId>,
    contenders: Vec<Contender>,
}

impl Budget {
    pub fn note_contender(&mut self, priority: f32, candidate: Candidate, verdict: Verdict) {
        self.contenders.push(Contender { priority, candidate, verdict });
    }

    /// The least priority that should be inlined in another round, if one is worth making after `rounds`.
    pub fn better_cutoff(&self, policy: &Policy, level: Level, rounds: u32) -> Option<f32> {
        let of =
            |inlined| self.contenders.iter().filter(move |contender| contender.verdict.inline() == inlined);
        let best_refused = of(false).map(|contender| contender.priority).reduce(f32::max)?;
        let worst_inlined = of(true).map(|contender| contender.priority).reduce(f32::min)?;
        let max_rounds = if level >= Level::Hot { 4 } else { 2 };
        if rounds >= max_rounds || best_refused <= WORTHWHILE_RATIO * worst_inlined {
            return None;
        }
        let mut ranked: Vec<_> = self.contenders.iter().collect();
        ranked.sort_by(|a, b| b.priority.total_cmp(&a.priority));
        // Small callees are inlined wherever their callers are, so each caller is charged its share of them.
        let charged: u32 = of(true).map(|contender| contender.verdict.size).sum();
        let overhead = (self.growth as f32 / charged.max(1) as f32).min(2.0);
        let (mut growth, mut cutoff) = (0, ranked[0].priority);
        for contender in ranked {
            if !(Candidate { growth, ..contender.candidate }).decide(&policy.settings).inline() {
                break;
            }
            growth += (contender.verdict.size as f32 * overhead) as u32;
            cutoff = contender.priority;
        }
        (cutoff > worst_inlined).then_some(cutoff)
    }
}
