//! The compile queue: the highest priority first, and of equals the oldest (R42).
//!
//! Priorities change far more often than jobs are taken, and a compile costs far more than a scan, so it
//! is a plain list.

use std::cmp::Reverse;
use std::sync::PoisonError;

use crate::sync::{Condvar, Mutex, MutexGuard};

pub struct Queue<J> {
    state: Mutex<State<J>>,
    changed: Condvar,
}

struct State<J> {
    waiting: Vec<(u64, J)>,
    closed: bool,
}

impl<J> Default for Queue<J> {
    fn default() -> Self {
        Queue { state: Mutex::new(State { waiting: Vec::new(), closed: false }), changed: Condvar::new() }
    }
}

impl<J> Queue<J> {
    fn lock(&self) -> MutexGuard<'_, State<J>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A closed queue drops the job.
    pub fn push(&self, job: J, priority: u64) {
        let mut state = self.lock();
        if !state.closed {
            state.waiting.push((priority, job));
            self.changed.notify_one();
        }
    }

    /// Does nothing if the job has been taken.
    pub fn reprioritize(&self, is_job: impl Fn(&J) -> bool, priority: u64) {
        if let Some(entry) = self.lock().waiting.iter_mut().find(|(_, job)| is_job(job)) {
            entry.0 = priority;
        }
    }

    /// Waits for a job. `None` once the queue is closed.
    pub fn take(&self) -> Option<J> {
        let mut state = self.lock();
        while !state.closed {
            let best = (0..state.waiting.len()).min_by_key(|&index| Reverse(state.waiting[index].0));
            if let Some(index) = best {
                return Some(state.waiting.remove(index).1);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// Drops the jobs that wait.
    pub fn close(&self) {
        *self.lock() = State { waiting: Vec::new(), closed: true };
        self.changed.notify_all();
    }
}
