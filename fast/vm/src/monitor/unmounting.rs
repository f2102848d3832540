//! Virtual threads that give up their carriers while they enter a monitor or wait on one.
//!
//! Such a thread is frozen in its runtime call. When it is run again, [`resume`] goes on with that call.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use abi::thread::ThreadHeader;
use parking_lot::{Condvar, Mutex};

use super::inflated::{Monitor, Waiter};
use super::lock::Ticket;
use crate::continuation::Frozen;
use crate::frame::Origin;
use crate::{Global, Local, Result, Scheduler, Scope, Thread, vm};

/// What an unmounted thread has yet to do. All that time it counts as a user of the monitor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pending {
    stage: Stage,
    ticket: Option<Ticket>,
    reentries: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Entering,
    Waiting,
    /// After a wait that no notification has ended.
    Reentering,
}

/// The threads that may now get their monitors, for the class library to schedule.
#[derive(Default)]
pub(super) struct Unblocked {
    threads: Mutex<Vec<Global>>,
    added: Condvar,
}

impl Unblocked {
    pub fn add(&self, thread: Global) {
        self.threads.lock().push(thread);
        self.added.notify_one();
    }
}

/// The frames of the current virtual thread, if it can be unmounted now, and who must know of that.
fn unmountable(cx: &Scope) -> Option<(Frozen, Local<'_>, &'static dyn Scheduler)> {
    let thread = cx.passenger(cx)?;
    let scheduler = vm().host.scheduler().filter(|scheduler| scheduler.may_unmount(thread))?;
    Some((Frozen::for_monitor(cx)?, thread, scheduler))
}

/// For a user of the monitor: gets it and ends the operation, or else unmounts the thread.
fn enter(cx: &Scope, object: Local<'_>, monitor: &Monitor, pending: Pending) -> Result<()> {
    let (lock, owner) = (&monitor.lock, cx.header().lock_word.get());
    if !lock.try_enter(owner) {
        if let Some((frozen, thread, scheduler)) = unmountable(cx) {
            if let Err(ticket) =
                lock.enter_or_queue(owner, pending.ticket, || Waiter::Virtual(Global::strong(thread)))
            {
                scheduler.blocks(thread);
                frozen.leave(cx, Some((object, Pending { ticket: Some(ticket), ..pending })));
                return Ok(());
            }
        } else {
            cx.awaiting(object, || monitor.enter(cx));
        }
    }
    pending.ticket.inspect(|&ticket| lock.leave_queue(ticket));
    // The entry may itself have been a nested one.
    lock.reentries.store(lock.reentries.load(Relaxed) + pending.reentries, Relaxed);
    monitor.users.fetch_sub(1, Relaxed);
    if pending.stage == Stage::Reentering { cx.check_interrupt(None) } else { Ok(()) }
}

/// The handler that the mount stub calls from the thawed exit frame, with the object as its operand.
pub(crate) extern "C" fn resume(header: &ThreadHeader) {
    let go_on = |cx: &Scope| {
        let object = cx.hold(header.arguments[0].get() as usize);
        let (monitor, mut pending) =
            (object.inflate(), cx.carrier.pending.take().expect("thawing has left it"));
        if let (Stage::Waiting, Some(ticket)) = (pending.stage, pending.ticket) {
            pending.stage = if monitor.lock.end_wait(ticket) { Stage::Entering } else { Stage::Reentering };
        }
        super::spin_until(|| monitor.lock.owner() == 0);
        enter(cx, object, monitor, pending)
    };
    let body = |cx: &Scope| cx.guard(|| go_on(cx)).unwrap_or_else(|_| cx.unwind(Origin::Instruction));
    // SAFETY: generated code runs only on the current thread, in the running state.
    unsafe { Scope::open(Thread::of(header), body) }
}

impl Scope {
    /// [`lock`](Self::lock), as the last thing that a runtime call does.
    pub(crate) fn lock_or_unmount(&self, object: Local<'_>) -> Result<()> {
        if !self.is_carrying() {
            self.lock(object);
        } else if !self.lock_soon(object) {
            let monitor = object.inflate();
            monitor.users.fetch_add(1, Relaxed);
            return enter(self, object, monitor, Pending::default());
        }
        Ok(())
    }

    /// `Object.wait`, as the last thing that its native method does; `None` waits for ever.
    pub fn wait(&self, object: Local<'_>, timeout: Option<Duration>) -> Result<()> {
        self.check_owner(object)?;
        self.check_interrupt(None)?;
        let Some((frozen, thread, scheduler)) = unmountable(self) else {
            // A thread that was notified returns normally, so that the notification is not lost.
            let was_notified = self.awaiting(object, || object.inflate().wait(self, timeout));
            return if was_notified { Ok(()) } else { self.check_interrupt(None) };
        };
        let monitor = object.inflate();
        monitor.users.fetch_add(1, Relaxed);
        scheduler.waits(thread, timeout);
        let (ticket, reentries) = monitor.lock.begin_wait(Waiter::Virtual(Global::strong(thread)));
        frozen
            .leave(self, Some((object, Pending { stage: Stage::Waiting, ticket: Some(ticket), reentries })));
        Ok(())
    }

    /// Blocks until there are virtual threads that should try again to enter their monitors. One may come twice.
    pub fn take_unblocked(&self) -> Vec<Global> {
        let Unblocked { threads, added } = &vm().monitors.unblocked;
        self.safely(|| {
            let mut threads = threads.lock();
            added.wait_while(&mut threads, |threads| threads.is_empty());
            std::mem::take(&mut *threads)
        })
    }
}
