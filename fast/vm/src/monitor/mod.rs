//! Object monitors and identity hashes, which share the [lock word](abi::object::lock).

mod inflated;
mod lock;
mod owners;
mod table;
pub(crate) mod tracked;
mod unmounting;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use abi::object::lock::{HASHED, INFLATED, OWNER_SHIFT, REENTRY, REENTRY_MASK, TAG_BITS, TAG_MASK};
use inflated::Monitor;
pub(crate) use owners::OwnerId;
pub(crate) use table::Monitors;
pub(crate) use unmounting::{Pending, resume};

use crate::{Local, Result, Scope, Thread, Thrown, error, vm};

/// How long a thread pauses between its looks at a held lock, before it goes to sleep. Each look takes the
/// cache line from the owner, so they grow rarer.
const PAUSES: [u32; 9] = [0, 1, 2, 4, 8, 16, 32, 32, 32];

fn spin_until(mut is_done: impl FnMut() -> bool) -> bool {
    PAUSES.into_iter().any(|pauses| {
        (0..pauses).for_each(|_| std::hint::spin_loop());
        is_done()
    })
}

#[derive(Clone, Copy)]
enum Word {
    Free,
    Thin { owner: u32, reentries: u32 },
    Hashed(u32),
    Inflated(&'static Monitor),
}

impl Word {
    #[inline]
    fn decode(bits: u32) -> Self {
        match bits & TAG_MASK {
            _ if bits == 0 => Self::Free,
            HASHED => Self::Hashed(bits >> TAG_BITS),
            // SAFETY: the word holds the address of a monitor, and those are never freed.
            INFLATED => Self::Inflated(unsafe { &*((bits & !TAG_MASK) as usize as *const Monitor) }),
            _ => Self::Thin { owner: bits >> OWNER_SHIFT, reentries: (bits & REENTRY_MASK) / REENTRY },
        }
    }
}

/// Locks, if that takes neither blocking nor inflating.
#[inline]
fn try_enter(thread: &Thread, word: &AtomicU32) -> bool {
    let bits = word.load(Acquire);
    let locked = match Word::decode(bits) {
        Word::Free => thread.header().lock_word.get(),
        Word::Thin { owner, .. } if owner == thread.owner_id() && bits & REENTRY_MASK != REENTRY_MASK => {
            bits + REENTRY
        }
        Word::Inflated(monitor) => return monitor.lock.try_enter(thread.header().lock_word.get()),
        Word::Thin { .. } | Word::Hashed(_) => return false,
    };
    word.compare_exchange(bits, locked, Acquire, Relaxed).is_ok()
}

/// Unlocks, unless the thread is not the owner.
#[inline]
fn try_exit(thread: &Thread, word: &AtomicU32) -> bool {
    loop {
        let bits = word.load(Acquire);
        let unlocked = match Word::decode(bits) {
            Word::Thin { owner, reentries: 0 } if owner == thread.owner_id() => 0,
            Word::Thin { owner, .. } if owner == thread.owner_id() => bits - REENTRY,
            Word::Inflated(monitor) => return monitor.lock.try_exit(thread.header().lock_word.get()),
            _ => return false,
        };
        if word.compare_exchange(bits, unlocked, Release, Relaxed).is_ok() {
            return true;
        }
    }
}

impl Local<'_> {
    fn word(self) -> Word {
        Word::decode(self.lock_word(|word| word.load(Acquire)))
    }

    /// The object's monitor, which stays its own until the next safepoint, or while it is in use.
    fn inflate(self) -> &'static Monitor {
        loop {
            let bits = self.lock_word(|word| word.load(Acquire));
            let (owner, reentries, hash) = match Word::decode(bits) {
                Word::Inflated(monitor) => return monitor,
                Word::Free => (0, 0, 0),
                Word::Thin { owner, reentries } => (owner, reentries, 0),
                Word::Hashed(hash) => (0, 0, hash),
            };
            vm().monitors.attach(self, |monitor| {
                monitor.reset(owner, reentries, hash);
                let inflated = std::ptr::from_ref(monitor).expose_provenance() as u32 | INFLATED;
                self.lock_word(|word| word.compare_exchange(bits, inflated, Release, Relaxed).is_ok())
            });
        }
    }

    /// The identity hash, if one has been asked for.
    pub(crate) fn existing_hash(self) -> Option<u32> {
        match self.word() {
            Word::Hashed(hash) => Some(hash),
            Word::Inflated(monitor) => Some(monitor.hash(|| 0)).filter(|&hash| hash != 0),
            Word::Free | Word::Thin { .. } => None,
        }
    }

    /// Gives an unlocked object an identity hash, unless it has one. Tells whether it has this one now.
    pub(crate) fn adopt_hash(self, hash: u32) -> bool {
        self.lock_word(|word| word.compare_exchange(0, hash << TAG_BITS | HASHED, Relaxed, Relaxed).ok());
        self.existing_hash() == Some(hash)
    }

    /// The [id](Thread::owner_id) of the thread that has the object locked.
    pub fn lock_owner(self) -> Option<u32> {
        match self.word() {
            Word::Thin { owner, .. } => Some(owner),
            Word::Inflated(monitor) => monitor.owner(),
            Word::Free | Word::Hashed(_) => None,
        }
    }
}

impl Scope {
    /// `System.identityHashCode`
    pub fn identity_hash(&self, object: Local<'_>) -> i32 {
        loop {
            match object.word() {
                Word::Hashed(hash) => return hash as i32,
                Word::Inflated(_) | Word::Thin { .. } => {
                    return object.inflate().hash(|| self.next_hash()) as i32;
                }
                Word::Free => {
                    let hashed = self.next_hash() << TAG_BITS | HASHED;
                    object.lock_word(|word| word.compare_exchange(0, hashed, Relaxed, Relaxed).ok());
                }
            }
        }
    }

    /// Tells whether it has locked the object without blocking.
    fn lock_soon(&self, object: Local<'_>) -> bool {
        spin_until(|| {
            if matches!(object.word(), Word::Hashed(_)) {
                vm().monitors.make_room(self);
                object.inflate();
            }
            object.lock_word(|word| try_enter(self, word))
        })
    }

    /// A virtual thread keeps its carrier meanwhile.
    pub fn lock(&self, object: Local<'_>) {
        if !self.lock_soon(object) {
            self.awaiting(object, || object.inflate().enter(self));
        }
    }

    pub fn unlock(&self, object: Local<'_>) -> Result<()> {
        if object.lock_word(|word| try_exit(self, word)) { Ok(()) } else { Err(self.not_owner()) }
    }

    /// Runs `body` with the object locked.
    pub fn synchronized<T>(&self, object: Local<'_>, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lock(object);
        let result = body();
        self.unlock(object).and(result)
    }

    pub fn holds_lock(&self, object: Local<'_>) -> bool {
        object.lock_owner() == Some(self.owner_id())
    }

    fn not_owner(&self) -> Thrown {
        self.throw(error::ILLEGAL_MONITOR_STATE, "current thread is not owner")
    }

    fn check_owner(&self, object: Local<'_>) -> Result<()> {
        if self.holds_lock(object) { Ok(()) } else { Err(self.not_owner()) }
    }

    /// `Object.notify` and `notifyAll`.
    pub fn notify(&self, object: Local<'_>, all: bool) -> Result<()> {
        self.check_owner(object)?;
        // Waiting inflates, so a thin lock has no waiters.
        if let Word::Inflated(monitor) = object.word() {
            monitor.notify(self, all);
        }
        Ok(())
    }
}
