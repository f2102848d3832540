//! Safepoints. What a running thread owns is a loom cell that the stopper writes too, so loom itself reports
//! a stop that does not order the two. A lost wake-up is a deadlock.

use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{AtomicU32, AtomicUsize};
use loom::thread::{JoinHandle, spawn};

use crate::handshake::{ALERT, Participant, SAFE, SAMPLE, SUSPEND, THROW};

const TRUE_LIMIT: usize = 4096;

pub struct Thread {
    state: AtomicU32,
    in_downcall: AtomicU32,
    stack_limit: AtomicUsize,
    stopping: Arc<AtomicU32>,
    /// Stands for the thread's frames and objects.
    touches: UnsafeCell<u32>,
}

// SAFETY: loom checks every access to the cell.
unsafe impl Sync for Thread {}

impl Participant for Thread {
    fn state(&self) -> &AtomicU32 {
        &self.state
    }

    fn stack_limit(&self) -> &AtomicUsize {
        &self.stack_limit
    }

    fn in_downcall(&self) -> &AtomicU32 {
        &self.in_downcall
    }

    fn stopping(&self) -> &AtomicU32 {
        &self.stopping
    }
}

impl Thread {
    /// The threads of one VM, all safe.
    pub fn all<const N: usize>() -> [Arc<Self>; N] {
        let stopping = Arc::new(AtomicU32::new(0));
        std::array::from_fn(|_| {
            let (state, stack_limit) = (AtomicU32::new(SAFE), AtomicUsize::new(TRUE_LIMIT));
            let (in_downcall, touches) = (AtomicU32::new(0), UnsafeCell::new(0));
            Arc::new(Self { state, in_downcall, stack_limit, stopping: stopping.clone(), touches })
        })
    }

    /// Comes from native code to run `body`, and goes back.
    pub fn run<T>(&self, body: impl FnOnce(&Self) -> T) -> T {
        self.become_running();
        let result = body(self);
        self.become_safe();
        result
    }

    pub fn start<T: 'static>(self: &Arc<Self>, body: impl FnOnce(&Self) -> T + 'static) -> JoinHandle<T> {
        let thread = self.clone();
        spawn(move || thread.run(body))
    }

    /// What generated code does.
    pub fn poll(&self) -> u32 {
        if self.stack_limit.load(Relaxed) == ALERT { self.take_requests(TRUE_LIMIT) } else { 0 }
    }

    fn touch(&self) -> u32 {
        // SAFETY: see `Sync`.
        self.touches.with_mut(|touches| unsafe { touches.replace(*touches + 1) + 1 })
    }

    fn collect(&self, others: &[Arc<Self>]) {
        self.with_stopped(others.iter().map(|other| &**other), || {
            others.iter().for_each(|other| _ = other.touch())
        });
    }

    fn work(&self) {
        self.touch();
        self.poll();
        self.touch();
    }
}

/// All schedules would take minutes. `LOOM_MAX_PREEMPTIONS` raises the bound.
pub fn with_few_preemptions(test: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.check(test);
}

#[test]
fn a_stopped_thread_touches_nothing_through_two_stops() {
    with_few_preemptions(|| {
        let [stopper, others @ ..] = Thread::all::<2>();
        let worker = others[0].start(Thread::work);
        stopper.collect(&others);
        stopper.collect(&others);
        worker.join().unwrap();
        assert_eq!(others[0].touch(), 5);
    });
}

#[test]
fn a_thread_that_returns_from_a_downcall_touches_nothing_during_a_stop() {
    with_few_preemptions(|| {
        let [stopper, others @ ..] = Thread::all::<2>();
        let worker = others[0].start(|thread| {
            thread.touch();
            thread.begin_downcall();
            thread.end_downcall();
            thread.touch();
        });
        stopper.collect(&others);
        stopper.collect(&others);
        worker.join().unwrap();
        assert_eq!(others[0].touch(), 5);
    });
}

#[test]
fn a_stop_does_not_wait_for_a_downcall() {
    with_few_preemptions(|| {
        let [stopper, others @ ..] = Thread::all::<2>();
        others[0].become_running();
        others[0].begin_downcall();
        stopper.collect(&others);
        others[0].end_downcall();
        assert_eq!((others[0].touch(), others[0].state.load(Relaxed)), (2, 0));
    });
}

#[test]
fn a_stop_waits_for_every_running_thread() {
    with_few_preemptions(|| {
        let [stopper, others @ ..] = Thread::all::<3>();
        let workers = others.each_ref().map(|other| other.start(Thread::work));
        stopper.collect(&others);
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        assert_eq!(others.map(|other| other.touch()), [4, 4]);
    });
}

#[test]
fn a_request_that_races_with_a_poll_is_served_by_it_or_the_next() {
    with_few_preemptions(|| {
        let [thread] = Thread::all();
        thread.request(SAMPLE);
        let worker = thread.start(Thread::poll);
        thread.request(THROW);
        let first = worker.join().unwrap();
        let second = thread.run(Thread::poll);
        assert_eq!([first & SAMPLE, (first | second) & THROW, first & second], [SAMPLE, THROW, 0]);
    });
}

#[test]
fn a_suspended_thread_stays_stopped_until_it_is_resumed() {
    with_few_preemptions(|| {
        let [stopper, others @ ..] = Thread::all::<2>();
        let worker = others[0].start(Thread::work);
        others[0].request(SUSPEND);
        stopper.collect(&others);
        others[0].touch();
        others[0].release(SUSPEND);
        worker.join().unwrap();
        assert_eq!(others[0].touch(), 5);
    });
}
