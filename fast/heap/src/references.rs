//! Soft, weak, final and phantom references, for both kinds of collection.

use abi::class::Layout;
use abi::object::reference::{DISCOVERED, NEXT, REFERENT, TIMESTAMP};

use crate::Heap;
use crate::object::{Object, Slot};

/// Which referents a trace leaves alone for now.
#[derive(Clone, Copy)]
pub enum Discovery {
    /// A soft reference that was last used at this time or later counts as strong.
    On { soft_used_since: Option<i64> },
    /// What only a finalizer can reach keeps its referents until the next collection.
    Off,
}

impl Discovery {
    /// A soft referent lives for this long after its last use, for each free MiB of heap.
    const MILLISECONDS_PER_MIB: i64 = 1000;
    pub const CLEARING_SOFT: Self = Self::On { soft_used_since: None };

    pub fn keeping_recent_soft(clock: i64, free_bytes: usize) -> Self {
        let lifetime = (free_bytes >> 20) as i64 * Self::MILLISECONDS_PER_MIB;
        Self::On { soft_used_since: Some(clock.saturating_sub(lifetime)) }
    }

    /// Whether the referent of `reference`, which is not null, waits for [`process`].
    pub fn defers(self, reference: Object) -> bool {
        let Self::On { soft_used_since } = self else { return false };
        match reference.class().layout {
            Layout::SoftReference => {
                soft_used_since.is_none_or(|time| reference.read::<i64>(TIMESTAMP) < time)
            }
            // It keeps its referent while it waits for the finalizer, and a link to itself says so.
            Layout::FinalReference => reference.slot(NEXT).load().is_null(),
            _ => true,
        }
    }
}

/// A trace that has reached everything that is strongly reachable.
pub trait Trace {
    /// The references whose referents were deferred. Discovery is off afterwards.
    fn take_discovered(&mut self) -> Vec<Object>;

    /// What `object` has become, if the trace has reached it.
    fn survivor(&self, object: Object) -> Option<Object>;

    /// Traces on from these slots.
    fn revive(&mut self, slots: &[Slot]);
}

/// Settles the discovered references, strongest first, and adds those with dead referents to the pending list.
pub fn process(heap: &Heap, trace: &mut impl Trace) {
    let store = |slot, object| heap.space.store(heap.space.kinds(), slot, object);
    let make_pending = |reference: Object| {
        store(reference.slot(DISCOVERED), Object::at(heap.pending.get()));
        heap.pending.set(reference.address());
    };
    let (mut finalizable, mut phantoms) = (Vec::new(), Vec::new());
    let clear = |reference: Object| {
        reference.slot(REFERENT).store(Object::NULL);
        make_pending(reference);
    };
    for reference in trace.take_discovered() {
        let referent = reference.slot(REFERENT);
        match (trace.survivor(referent.load()), reference.class().layout) {
            (Some(survivor), _) => store(referent, survivor),
            (None, Layout::PhantomReference) => phantoms.push(reference),
            (None, Layout::FinalReference) => {
                finalizable.push(referent);
                store(reference.slot(NEXT), reference);
                make_pending(reference);
            }
            (None, _) => clear(reference),
        }
    }
    trace.revive(&finalizable);
    for reference in phantoms {
        match trace.survivor(reference.slot(REFERENT).load()) {
            Some(survivor) => store(reference.slot(REFERENT), survivor),
            None => clear(reference),
        }
    }
}
