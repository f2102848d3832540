//! Which executions exist. x86-64 is total store order. POWER is the model of Alglave, Maranget and
//! Tautschnig, "Herding Cats" (2014), whose names for the relations are given in parentheses.
//!
//! The axioms agree with their authors' own statement of them in herdtools7 (github.com/herd/herdtools7, commit
//! 5feffe4): `x86tso.cat`, `ppc.cat`, `ppo.cat` and `ppc-checks.cat` in `herd/libdir`, and for `propagation` the
//! paper's form in `catalogue/herding-cats/ppc/cats/ppc.cat`. `eieio` is left out, since Scorch never emits it.

use super::execution::{Event, Execution};
use super::relation::Relation;
use super::{Architecture, Fence};

/// The relations that both architectures speak of.
struct Orders<'a> {
    execution: &'a Execution,
    /// (po)
    program: Relation,
    /// (po-loc)
    same_location: Relation,
    /// Between different threads.
    external: Relation,
    /// (rf)
    reads_from: Relation,
    /// (co)
    coherence: Relation,
    /// From a load to the stores that overwrite what it read (fr).
    overwritten: Relation,
    store_then_load: Relation,
}

pub fn allows(architecture: Architecture, execution: &Execution) -> bool {
    let &Execution { ref events, reads_from, coherence } = execution;
    let program = execution.relation(|a, b| a.thread == b.thread && a.position < b.position);
    let orders = Orders {
        execution,
        program,
        same_location: program & execution.relation(|a, b| a.location == b.location),
        external: execution.relation(|a, b| a.thread != b.thread),
        reads_from,
        coherence,
        overwritten: Relation::of(events.len(), |load, store| reads_from.relates(store, load)) * coherence,
        store_then_load: execution.relation(|a, b| a.is_store && !b.is_store),
    };
    orders.is_coherent()
        && orders.exchanges_are_atomic()
        && match architecture {
            Architecture::X64 => orders.has_total_store_order(),
            Architecture::Power => orders.obeys_power(),
        }
}

impl Orders<'_> {
    /// (com)
    fn communication(&self) -> Relation {
        self.reads_from | self.coherence | self.overwritten
    }

    /// The pairs of one thread's accesses that have this fence between them.
    fn fenced_by(&self, fence: Fence) -> Relation {
        let events = &self.execution.events;
        self.program
            & Relation::of(events.len(), |a, b| (a + 1..=b).any(|it| events[it].fences.contains(&fence)))
    }

    /// From a load to the accesses of its thread that name it in `loads`.
    fn dependency(&self, loads: fn(&Event) -> &std::collections::BTreeSet<usize>) -> Relation {
        self.program & self.execution.relation(|a, b| loads(b).contains(&a.position))
    }

    /// Each location on its own is sequentially consistent.
    fn is_coherent(&self) -> bool {
        (self.same_location | self.communication()).is_acyclic()
    }

    /// No other thread's store falls between an exchange's load and its store.
    fn exchanges_are_atomic(&self) -> bool {
        let is_exchange = |a: &Event, b: &Event| b.is_atomic && b.is_store && a.position + 1 == b.position;
        let interrupted = (self.overwritten & self.external) * (self.coherence & self.external);
        (self.program & self.execution.relation(is_exchange) & interrupted).is_empty()
    }

    /// Only a load may pass an earlier store, and not across a fence or a locked instruction. A thread may
    /// read its own store before others can.
    fn has_total_store_order(&self) -> bool {
        let locked = self.program & self.execution.relation(|a, b| a.is_atomic || b.is_atomic);
        let kept = (self.program - self.store_then_load) | self.fenced_by(Fence::Full) | locked;
        (kept | (self.reads_from & self.external) | self.coherence | self.overwritten).is_acyclic()
    }

    fn obeys_power(&self) -> bool {
        let seen = self.reads_from & self.external;
        let sync = self.fenced_by(Fence::Full);
        let fences = sync | (self.fenced_by(Fence::Light) - self.store_then_load);
        let happens_before = self.preserved_on_power() | fences | seen;
        let later = happens_before.star();
        // A fence also pushes out the stores that its thread has seen (prop-base).
        let pushed = (fences | (seen * fences)) * later;
        let stores = self.execution.relation(|a, b| a.is_store && b.is_store);
        let propagation = (pushed & stores) | (self.communication().star() * pushed.star() * sync * later);

        let no_thin_air = happens_before.is_acyclic();
        let observation = ((self.overwritten & self.external) * propagation * later).is_irreflexive();
        // A thread's reservations take effect in order (scXX).
        let reservations = self.program & self.execution.relation(|a, b| a.is_atomic && b.is_atomic);
        no_thin_air
            && observation
            && (self.coherence | propagation).is_acyclic()
            && (self.coherence | reservations).is_acyclic()
    }

    /// What a thread keeps in order without a fence (ppo). An access is first initiated (`i`) and then
    /// committed (`c`): `ic` relates `a` to `b` if `a` must be initiated before `b` is committed, and so on.
    fn preserved_on_power(&self) -> Relation {
        let (address, data) = (self.dependency(|it| &it.address), self.dependency(|it| &it.data));
        let seen = self.reads_from & self.external;
        let reads_newer = self.same_location & ((self.overwritten & self.external) * seen);
        let detour = self.same_location & ((self.coherence & self.external) * seen);

        let mut ii = address | data | reads_newer | (self.reads_from - self.external);
        let mut ic = Relation::default();
        let mut ci = self.dependency(|it| &it.control_fenced) | detour;
        let mut cc = address
            | data
            | self.same_location
            | self.dependency(|it| &it.control)
            | (address * self.program);
        loop {
            let before = [ii, ic, ci, cc];
            ii = ii | ci | (ic * ci) | (ii * ii);
            ic = ic | ii | cc | (ic * cc) | (ii * ic);
            ci = ci | (ci * ii) | (cc * ci);
            cc = cc | ci | (ci * ic) | (cc * cc);
            if before == [ii, ic, ci, cc] {
                let load_then =
                    |is_store| self.execution.relation(|a, b| !a.is_store && b.is_store == is_store);
                return (ii & load_then(false)) | (ic & load_then(true));
            }
        }
    }
}
