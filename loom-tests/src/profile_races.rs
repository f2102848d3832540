//! P20 to P29, in both reclaiming modes.
//!
//! A profile's data is a loom cell that every holder reads and that freeing writes, so loom itself reports
//! a use that is not ordered after the creation or before the free (P20, P26).

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use loom::cell::UnsafeCell;
use loom::thread::{JoinHandle, spawn};

use crate::profile::{Profile, Reclaimer, Reclaiming, Slot, Slots};

type Names = Arc<Mutex<Vec<char>>>;

struct Data {
    name: UnsafeCell<char>,
    freed: Names,
}

// SAFETY: the cell is written only in `drop`, and loom checks every access.
unsafe impl Sync for Data {}

impl Data {
    fn name(&self) -> char {
        // SAFETY: see `Sync`.
        self.name.with(|name| unsafe { *name })
    }
}

impl Drop for Data {
    fn drop(&mut self) {
        // SAFETY: see `Sync`.
        let name = self.name.with_mut(|name| unsafe { name.replace('?') });
        self.freed.lock().unwrap().push(name);
    }
}

struct World {
    slot: Slot<Data>,
    reclaimer: Reclaimer<Data>,
    created: Names,
    freed: Names,
}

impl World {
    fn data(&self, name: char) -> Data {
        self.created.lock().unwrap().push(name);
        Data { name: UnsafeCell::new(name), freed: self.freed.clone() }
    }

    fn create(&self, name: char) -> Profile<Data> {
        self.reclaimer.create(self.data(name))
    }

    fn spawn<T: 'static>(self: &Arc<Self>, work: impl FnOnce(&World) -> T + 'static) -> JoinHandle<T> {
        let world = self.clone();
        spawn(move || work(&world))
    }

    fn sweep(&self) {
        self.reclaimer.sweep(|data| assert!(data.name().is_alphabetic()));
    }
}

/// Asserts the exact set of a race's outcomes. The slot starts as A, with count 1.
fn race<T: Ord + Debug + Send + 'static, const N: usize>(scenario: fn(&Arc<World>) -> T, allowed: [T; N]) {
    let allowed = BTreeSet::from(allowed);
    for mode in [Reclaiming::BySweep, Reclaiming::ByLastOwner] {
        let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
        let seen = outcomes.clone();
        let mut model = loom::model::Builder::new();
        model.preemption_bound.get_or_insert(3);
        model.check(move || {
            let (created, freed) = Default::default();
            let world =
                Arc::new(World { slot: Slot::default(), reclaimer: Reclaimer::new(mode), created, freed });
            world.slot.set(Some(&world.create('A')));
            let outcome = scenario(&world);
            seen.lock().unwrap().insert(outcome);

            // P25, P27: with every reference dropped, one sweep leaves each profile freed exactly once.
            world.slot.set(None);
            world.sweep();
            let [created, freed] = [&world.created, &world.freed].map(|names| names.lock().unwrap().clone());
            assert_eq!(freed.len(), created.len());
            assert_eq!(BTreeSet::from_iter(freed), BTreeSet::from_iter(created));
        });
        assert_eq!(*outcomes.lock().unwrap(), allowed, "{mode:?}");
    }
}

fn describe(profile: &Profile<Data>) -> (char, usize) {
    (profile.name(), profile.count())
}

#[test]
fn get_against_set() {
    let scenario = |world: &Arc<World>| {
        let setter = world.spawn(|world| {
            let b = world.create('B');
            world.slot.set(Some(&b));
            b
        });
        let got = world.slot.get().expect("P22: the slot is never empty");
        got.name();
        let b = setter.join().unwrap();
        (describe(&got), b.count())
    };
    race(scenario, [(('A', 1), 2), (('B', 3), 3)]);
}

#[test]
fn get_against_emptying() {
    let scenario = |world: &Arc<World>| {
        let setter = world.spawn(|world| world.slot.set(None));
        let got = world.slot.get();
        setter.join().unwrap();
        got.as_ref().map(describe)
    };
    race(scenario, [Some(('A', 1)), None]);
}

#[test]
fn get_against_get() {
    let scenario = |world: &Arc<World>| {
        let other = world.spawn(|world| world.slot.get());
        [world.slot.get(), other.join().unwrap()].each_ref().map(|got| got.as_ref().map(describe))
    };
    race(scenario, [[Some(('A', 3)); 2]]);
}

#[test]
fn a_slot_that_has_been_filled_never_reads_as_empty() {
    let scenario = |world: &Arc<World>| {
        world.slot.set(None);
        let getter = world.spawn(|world| world.slot.get().is_some());
        world.slot.set(Some(&world.create('B')));
        (world.slot.get().is_some(), getter.join().unwrap())
    };
    race(scenario, [(true, false), (true, true)]);
}

#[test]
fn set_against_set() {
    let scenario = |world: &Arc<World>| {
        let (b, c) = (world.create('B'), world.create('C'));
        let other = world.spawn(move |world| {
            world.slot.set(Some(&c));
            c
        });
        world.slot.set(Some(&b));
        let c = other.join().unwrap();
        (b.count(), c.count(), world.slot.get().unwrap().name())
    };
    race(scenario, [(2, 1, 'B'), (1, 2, 'C')]);
}

#[test]
fn two_last_drops_against_a_sweep() {
    let scenario = |world: &Arc<World>| {
        let b = world.create('B');
        let owners = [b.clone(), b].map(|owned| spawn(move || owned.name()));
        world.sweep();
        owners.map(|owner| owner.join().unwrap())
    };
    race(scenario, [['B'; 2]]);
}

#[test]
fn get_against_set_against_a_sweep() {
    let scenario = |world: &Arc<World>| {
        let getter = world.spawn(|world| world.slot.get().map(|got| got.name()));
        let sweeper = world.spawn(World::sweep);
        world.slot.set(Some(&world.create('B')));
        sweeper.join().unwrap();
        getter.join().unwrap()
    };
    race(scenario, [Some('A'), Some('B')]);
}

#[test]
fn a_push_against_a_sweep_that_unlinks_the_head() {
    let scenario = |world: &Arc<World>| {
        world.slot.set(None);
        let pusher = world.spawn(|world| {
            let b = world.create('B');
            b.set_active(true);
            b
        });
        world.sweep();
        describe(&pusher.join().unwrap())
    };
    race(scenario, [('B', 1)]);
}

#[test]
fn two_choices_against_a_creation() {
    let scenario = |world: &Arc<World>| {
        let slots = Arc::new(Slots::default());
        slots.create(world.data('B'), &world.reclaimer);
        let choosers =
            [slots.clone(), slots.clone()].map(|slots| spawn(move || slots.choose().unwrap().name()));
        let body = slots.create(world.data('C'), &world.reclaimer);
        let chosen = choosers.map(|chooser| chooser.join().unwrap());
        // P15, P23: the next choice repairs `best`, and C's owners are then its body, both slots and that choice.
        assert_eq!((describe(&slots.choose().unwrap()), body.name()), (('C', 4), 'C'));
        chosen
    };
    race(scenario, [['B', 'B'], ['B', 'C'], ['C', 'B'], ['C', 'C']]);
}
