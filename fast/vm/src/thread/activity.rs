//! What a thread is waiting for and has done, for those who monitor it or handle its faults.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::{Status, Thread, World};
use crate::{Local, Result, Scope, error, vm};

static MEASURES_WAITS: AtomicBool = AtomicBool::new(false);

/// Sets whether [`Waits::time`] is measured.
pub fn measure_waits(is_on: bool) {
    MEASURES_WAITS.store(is_on, Relaxed);
}

/// How often and how long a thread has stood still in one way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    pub count: u64,
    pub time: Duration,
}

pub(super) struct Activity {
    system_id: i32,
    /// The slot of a handle to the object whose monitor the thread is entering or waiting on; else null.
    awaited: Cell<*mut usize>,
    started: Instant,
    /// On a monitor's entry; then in `wait`, `sleep` and `park`.
    waits: [Cell<Waits>; 2],
    /// Which of those is being timed, and since when.
    timed: Cell<Option<(usize, Instant)>>,
    /// The bytes that the thread has allocated, and those left in its buffer.
    granted: Cell<usize>,
    /// Whether an access to a mapped file has been skipped, and not reported yet.
    has_bad_access: AtomicBool,
}

impl Activity {
    pub(super) fn of_current_thread() -> Self {
        Self {
            // SAFETY: the call has no preconditions.
            system_id: unsafe { libc::gettid() },
            awaited: Cell::new(ptr::null_mut()),
            started: Instant::now(),
            waits: Default::default(),
            timed: Cell::new(None),
            granted: Cell::new(0),
            has_bad_access: AtomicBool::new(false),
        }
    }

    pub(super) fn count(&self, status: Status) {
        if let Some((kind, since)) = self.timed.take() {
            self.waits[kind].update(|waits| Waits { time: waits.time + since.elapsed(), ..waits });
        }
        if !matches!(status, Status::Runnable | Status::Terminated) {
            let kind = usize::from(status != Status::Blocked);
            self.waits[kind].update(|waits| Waits { count: waits.count + 1, ..waits });
            self.timed.set(MEASURES_WAITS.load(Relaxed).then(|| (kind, Instant::now())));
        }
    }
}

impl Thread {
    /// Has the thread throw at its next poll. A signal handler may call this.
    pub(crate) fn note_bad_access(&self) {
        self.activity.has_bad_access.store(true, SeqCst);
        self.request_sample();
    }

    /// The kernel's number for the thread.
    pub fn system_id(&self) -> i32 {
        self.activity.system_id
    }

    /// The time since the thread attached.
    pub fn age(&self) -> Duration {
        self.activity.started.elapsed()
    }

    /// Its blocking on monitors, and its waiting, sleeping and parking.
    pub fn waits(&self, _: &World<'_>) -> [Waits; 2] {
        let mut waits = self.activity.waits.each_ref().map(Cell::get);
        self.activity.timed.get().inspect(|&(kind, since)| waits[kind].time += since.elapsed());
        waits
    }

    pub fn reset_wait_times(&self, _: &World<'_>) {
        self.activity.timed.set(None);
        self.activity
            .waits
            .iter()
            .for_each(|waits| waits.update(|waits| Waits { time: Duration::ZERO, ..waits }));
    }

    #[inline]
    fn buffer_room(&self) -> usize {
        self.header.allocation_end.get() - self.header.allocation_top.get()
    }

    /// Of the current thread, or of a stopped one.
    pub fn allocated_bytes(&self) -> usize {
        self.activity.granted.get().saturating_sub(self.buffer_room())
    }

    /// For memory that did not come from [`Scope::allocate_memory`].
    pub(crate) fn count_allocation(&self, size: usize) {
        self.activity.granted.update(|granted| granted + size);
    }

    /// Of the current thread, or of a stopped one.
    pub(crate) fn retire_buffer(&self) {
        self.activity.granted.set(self.allocated_bytes());
        vm().heap.retire(&self.header);
    }

    /// The object whose monitor the thread is entering or waiting on.
    pub fn awaited<'s>(&self, world: &World<'s>) -> Option<Local<'s>> {
        // SAFETY: the slot is null, or a handle that the stopped thread is still using.
        unsafe { Local::from_slot(self.activity.awaited.get()) }.map(|object| world.scope().keep(object))
    }
}

impl Scope {
    /// Gives [`Thread::allocated_bytes`], which then starts again from 0.
    pub fn take_allocated_bytes(&self) -> usize {
        self.retire_buffer();
        self.activity.granted.take()
    }

    /// [`Heap::allocate`](heap::Heap::allocate), for this thread's account.
    #[inline]
    pub(crate) fn allocate_memory(&self, size: usize) -> Option<usize> {
        let room = self.buffer_room();
        let memory = vm().heap.allocate(&self.header, size)?;
        if size > room {
            self.activity.granted.update(|granted| granted + size + self.buffer_room() - room);
        }
        Some(memory)
    }

    /// Throws if this thread has touched a part of a mapped file that is gone.
    #[inline]
    pub fn check_accesses(&self) -> Result<()> {
        if !self.activity.has_bad_access.load(SeqCst) {
            return Ok(());
        }
        self.activity.has_bad_access.store(false, SeqCst);
        Err(self.throw(error::INTERNAL, "a fault occurred in a recent unsafe memory access operation"))
    }

    /// Runs `body`, which blocks on the monitor of `object`.
    pub(crate) fn awaiting<T>(&self, object: Local<'_>, body: impl FnOnce() -> T) -> T {
        self.activity.awaited.set(object.slot());
        let result = body();
        self.activity.awaited.set(ptr::null_mut());
        result
    }
}
