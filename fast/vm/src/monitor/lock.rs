//! The protocol of an inflated monitor. `loom-tests` compiles this file against loom, so it takes every primitive from
//! `crate::sync`.
//!
//! A platform thread that finds the lock held sleeps on its state. A virtual thread is queued instead. Either first
//! sets a flag in the state, which has the owner wake one of its kind. Unlocking clears the flags, so the thread that is
//! woken has to set its flag again for the others, whether or not it gets the lock.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use crate::sync::atomic::AtomicU32;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Mutex, futex};

/// Set in the state when a thread may be asleep on it.
const SLEEPERS: u32 = 1;
/// Set in the state when the queues may have a thread to wake.
const QUEUED: u32 = 2;
pub const FLAGS: u32 = SLEEPERS | QUEUED;

pub trait Waiter {
    /// Whether it is queued to enter, rather than asleep.
    fn is_virtual(&self) -> bool;

    /// It may be woken for no reason, too.
    fn wake(self);
}

/// A thread's place in the queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

struct Queues<W> {
    tickets: u64,
    waiting: BTreeMap<Ticket, W>,
    /// Platform threads, which are woken only at the next exit, when they have a chance of getting the lock.
    notified: Vec<W>,
    /// Virtual threads.
    entering: BTreeMap<Ticket, W>,
}

impl<W> Queues<W> {
    fn ticket(&mut self) -> Ticket {
        self.tickets += 1;
        Ticket(self.tickets)
    }
}

/// An owner is a number that is not 0, and has none of the [`FLAGS`].
#[repr(C)]
pub struct Lock<W> {
    pub state: AtomicU32,
    /// Only the owner touches it.
    pub reentries: AtomicU32,
    queues: Mutex<Option<Box<Queues<W>>>>,
}

impl<W> Default for Lock<W> {
    fn default() -> Self {
        Self { state: AtomicU32::new(0), reentries: AtomicU32::new(0), queues: Mutex::new(None) }
    }
}

impl<W: Waiter> Lock<W> {
    fn with_queues<T>(&self, body: impl FnOnce(&mut Queues<W>) -> T) -> T {
        body(self.queues.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(|| {
            Box::new(Queues {
                tickets: 0,
                waiting: BTreeMap::new(),
                notified: Vec::new(),
                entering: BTreeMap::new(),
            })
        }))
    }

    /// For a lock that nobody uses.
    pub fn reset(&self, owner: u32, reentries: u32) {
        self.state.store(owner, Relaxed);
        self.reentries.store(reentries, Relaxed);
        *self.queues.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// 0 if there is none.
    #[inline]
    pub fn owner(&self) -> u32 {
        self.state.load(Relaxed) & !FLAGS
    }

    #[inline]
    pub fn try_enter(&self, owner: u32) -> bool {
        match self.owner() {
            0 => self.state.compare_exchange(0, owner, Acquire, Relaxed).is_ok(),
            holder if holder == owner => {
                self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
                true
            }
            _ => false,
        }
    }

    /// Sleeps until it has the lock. After each sleep, `spin` may repeat an attempt, and tells whether one succeeded.
    pub fn enter_asleep(&self, owner: u32, spin: impl Fn(&dyn Fn() -> bool) -> bool) {
        // A thread that has slept cannot know whether others still do, so it keeps the mark.
        let take = || self.state.compare_exchange(0, owner | SLEEPERS, Acquire, Relaxed);
        while let Err(held) = take() {
            if self.state.compare_exchange(held, held | SLEEPERS, Relaxed, Relaxed).is_ok() {
                futex::wait(&self.state, held | SLEEPERS, None);
                // A running thread has usually taken the lock again by now. Until the mark is back, it unlocks
                // without a system call.
                if spin(&|| self.owner() == 0 && take().is_ok()) {
                    break;
                }
            }
        }
    }

    /// Takes the lock, or else gives the thread's place in the queue. One that has had a `ticket` keeps that.
    pub fn enter_or_queue(
        &self,
        owner: u32,
        ticket: Option<Ticket>,
        waiter: impl FnOnce() -> W,
    ) -> Result<(), Ticket> {
        self.with_queues(|queues| {
            while let Err(held) = self.state.compare_exchange(0, owner, Acquire, Relaxed) {
                if self.state.compare_exchange(held, held | QUEUED, Relaxed, Relaxed).is_ok() {
                    let ticket = ticket.unwrap_or_else(|| queues.ticket());
                    queues.entering.entry(ticket).or_insert_with(waiter);
                    return Err(ticket);
                }
            }
            Ok(())
        })
    }

    /// A virtual thread that has a ticket must call this once it has got the lock, in whichever way.
    pub fn leave_queue(&self, ticket: Ticket) {
        self.with_queues(|queues| {
            queues.entering.remove(&ticket);
            if !queues.entering.is_empty() {
                self.state.fetch_or(QUEUED, Relaxed);
            }
        });
    }

    #[inline]
    pub fn try_exit(&self, owner: u32) -> bool {
        if self.owner() != owner {
            return false;
        }
        match self.reentries.load(Relaxed) {
            0 => self.release(),
            reentries => self.reentries.store(reentries - 1, Relaxed),
        }
        true
    }

    #[inline]
    fn release(&self) {
        let flags = self.state.swap(0, Release);
        if flags & SLEEPERS != 0 {
            futex::wake_one(&self.state);
        }
        if flags & QUEUED != 0 {
            let (notified, next) = self
                .with_queues(|queues| (std::mem::take(&mut queues.notified), queues.entering.pop_first()));
            notified.into_iter().chain(next.map(|(_, waiter)| waiter)).for_each(W::wake);
        }
    }

    /// For the owner, which gives up the lock. Also tells the re-entries to put back when it has that again.
    pub fn begin_wait(&self, waiter: W) -> (Ticket, u32) {
        let ticket = self.with_queues(|queues| {
            let ticket = queues.ticket();
            queues.waiting.insert(ticket, waiter);
            ticket
        });
        let reentries = self.reentries.swap(0, Relaxed);
        self.release();
        (ticket, reentries)
    }

    pub fn is_notified(&self, ticket: Ticket) -> bool {
        self.with_queues(|queues| !queues.waiting.contains_key(&ticket))
    }

    /// Tells whether the thread was notified.
    pub fn end_wait(&self, ticket: Ticket) -> bool {
        self.with_queues(|queues| queues.waiting.remove(&ticket)).is_none()
    }

    /// For the owner. `announce` sees each thread that is notified.
    pub fn notify(&self, all: bool, announce: impl Fn(&W)) {
        self.with_queues(|queues| {
            let waiting = std::iter::from_fn(|| queues.waiting.pop_first());
            for (ticket, waiter) in waiting.take(if all { usize::MAX } else { 1 }) {
                announce(&waiter);
                if waiter.is_virtual() {
                    queues.entering.insert(ticket, waiter);
                } else {
                    queues.notified.push(waiter);
                }
                self.state.fetch_or(QUEUED, Relaxed);
            }
        });
    }
}
