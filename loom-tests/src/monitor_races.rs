//! An inflated monitor between platform threads, which sleep on it, and virtual ones, which are queued. What it guards
//! is a loom cell, so loom itself reports two owners that are not ordered. A lost wake-up is a deadlock.

use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};
use loom::thread::{JoinHandle, spawn};

use crate::handshake_races::with_few_preemptions;
use crate::lock::{Lock, Ticket, Waiter};

/// The permit that the class library keeps for a virtual thread, or the VM for a platform thread.
#[derive(Clone)]
struct Thread {
    owner: u32,
    is_virtual: bool,
    permit: Arc<(Mutex<bool>, Condvar)>,
}

impl Waiter for Thread {
    fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    fn wake(self) {
        *self.permit.0.lock().unwrap() = true;
        self.permit.1.notify_one();
    }
}

#[derive(Default)]
struct Monitor {
    lock: Lock<Thread>,
    entries: UnsafeCell<u32>,
}

// SAFETY: loom checks every access to the cell.
unsafe impl Sync for Monitor {}

impl Thread {
    fn new(number: u32, is_virtual: bool) -> Self {
        Self { owner: number << 8, is_virtual, permit: Arc::new((Mutex::new(false), Condvar::new())) }
    }

    fn sleep(&self) {
        let mut permit = self.permit.0.lock().unwrap();
        while !std::mem::take(&mut *permit) {
            permit = self.permit.1.wait(permit).unwrap();
        }
    }

    /// The steps of `unmounting::enter` and of `Monitor::enter` in the VM. Gives the number of entries so far.
    fn enter(&self, Monitor { lock, entries }: &Monitor, mut ticket: Option<Ticket>) -> u32 {
        while !lock.try_enter(self.owner) {
            if !self.is_virtual {
                lock.enter_asleep(self.owner, |attempt| attempt());
                break;
            }
            let Err(place) = lock.enter_or_queue(self.owner, ticket, || self.clone()) else { break };
            ticket = Some(place);
            self.sleep();
        }
        ticket.inspect(|&ticket| lock.leave_queue(ticket));
        // SAFETY: see `Sync`.
        entries.with_mut(|entries| unsafe { entries.replace(*entries + 1) + 1 })
    }

    fn pass(&self, monitor: &Monitor) -> u32 {
        let entries = self.enter(monitor, None);
        assert!(monitor.lock.try_exit(self.owner));
        entries
    }

    fn start<T: 'static>(self, monitor: &Arc<Monitor>, body: fn(&Self, &Monitor) -> T) -> JoinHandle<T> {
        let monitor = monitor.clone();
        spawn(move || body(&self, &monitor))
    }
}

#[test]
fn each_thread_that_finds_the_lock_held_gets_it() {
    for kinds in [[true, true], [true, false]] {
        with_few_preemptions(move || {
            let (monitor, holder) = (Arc::new(Monitor::default()), Thread::new(1, false));
            holder.enter(&monitor, None);
            let others = [0, 1]
                .map(|index| Thread::new(2 + index, kinds[index as usize]).start(&monitor, Thread::pass));
            assert!(monitor.lock.try_exit(holder.owner));
            assert_eq!(others.map(|other| other.join().unwrap()).iter().sum::<u32>(), 2 + 3);
        });
    }
}

/// One waiter's time is up at once. The notification must reach it or the other, and must not hold up either.
#[test]
fn a_notification_that_races_with_a_timeout_is_not_lost() {
    with_few_preemptions(|| {
        let monitor = Arc::new(Monitor::default());
        let [hasty, patient, notifier] = [1, 2, 3].map(|number| Thread::new(number, true));
        let [first, second] = [&hasty, &patient].map(|thread| {
            thread.enter(&monitor, None);
            monitor.lock.begin_wait(thread.clone()).0
        });
        let shared = monitor.clone();
        let timing_out = spawn(move || {
            let was_notified = shared.lock.end_wait(first);
            hasty.enter(&shared, Some(first));
            assert!(shared.lock.try_exit(hasty.owner));
            was_notified
        });
        notifier.enter(&monitor, None);
        monitor.lock.notify(false, |_| ());
        assert!(monitor.lock.try_exit(notifier.owner));
        if !timing_out.join().unwrap() {
            patient.sleep();
            assert!(monitor.lock.end_wait(second));
        } else {
            assert!(!monitor.lock.is_notified(second));
        }
    });
}
