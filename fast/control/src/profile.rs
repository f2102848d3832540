//! Profiles that bodies fill and compiles read: counted references, shared slots and the reclaiming list
//! (P1 to P19).

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};

use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
use crate::sync::yield_now;

/// P17, P18: who frees a profile that has no reference left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaiming {
    BySweep,
    ByLastOwner,
    Never,
}

struct Node<T> {
    count: AtomicUsize,
    active: AtomicBool,
    freed_by_last_owner: bool,
    next: AtomicPtr<Node<T>>,
    data: T,
}

/// P2: one counted reference to a profile.
pub struct Profile<T>(NonNull<Node<T>>);

// SAFETY: like an `Arc`, it shares `T` between threads, any of which may drop it.
unsafe impl<T: Send + Sync> Send for Profile<T> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync> Sync for Profile<T> {}

impl<T> Profile<T> {
    fn node(&self) -> &Node<T> {
        // SAFETY: a node is freed only at count 0, and this reference is counted.
        unsafe { self.0.as_ref() }
    }

    /// P4: a profile is active from its body's installation until that code is reclaimed.
    pub fn set_active(&self, active: bool) {
        self.node().active.store(active, Relaxed);
    }

    pub fn is(&self, other: &Profile<T>) -> bool {
        self.0 == other.0
    }

    /// The number of references, which other threads may change at any time.
    pub fn count(&self) -> usize {
        self.node().count.load(Relaxed)
    }
}

impl<T> Deref for Profile<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.node().data
    }
}

impl<T> Clone for Profile<T> {
    fn clone(&self) -> Self {
        let before = self.node().count.fetch_add(1, Relaxed);
        assert!(before != 0, "a profile's count rose from 0");
        Profile(self.0)
    }
}

impl<T> Drop for Profile<T> {
    fn drop(&mut self) {
        // P19: once the count is lowered, only the thread that frees the node may touch it.
        let freed_by_last_owner = self.node().freed_by_last_owner;
        let before = self.node().count.fetch_sub(1, Release);
        assert!(before != 0, "a profile's count fell below 0");
        if before == 1 && freed_by_last_owner {
            fence(Acquire);
            // SAFETY: this was the last reference, and such a node is on no list.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}

/// P1: a profile's address or null, with the low bit as a lock. The slot owns one reference.
pub struct Slot<T>(AtomicPtr<Node<T>>, PhantomData<Profile<T>>);

const LOCK: usize = 1;

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Slot(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }
}

impl<T> Slot<T> {
    /// P7 to P9. The lock keeps the slot's own reference alive until the count has been raised.
    pub fn get(&self) -> Option<Profile<T>> {
        loop {
            let seen = self.0.load(Relaxed);
            let node = NonNull::new(seen)?;
            let locked = seen.map_addr(|address| address | LOCK);
            if seen != locked && self.0.compare_exchange(seen, locked, Acquire, Relaxed).is_ok() {
                let profile = Profile::clone(&ManuallyDrop::new(Profile(node)));
                self.0.store(seen, Release);
                return Some(profile);
            }
            yield_now();
        }
    }

    /// P10.
    pub fn set(&self, profile: Option<&Profile<T>>) {
        let new = profile.map_or(ptr::null_mut(), |profile| ManuallyDrop::new(profile.clone()).0.as_ptr());
        loop {
            let old = self.0.load(Relaxed);
            if old.addr() & LOCK == 0 && self.0.compare_exchange(old, new, AcqRel, Relaxed).is_ok() {
                drop(NonNull::new(old).map(Profile));
                return;
            }
            yield_now();
        }
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        drop(NonNull::new(self.0.load(Acquire)).map(Profile));
    }
}

/// P1: the two slots of a method.
pub struct Slots<T> {
    recent: Slot<T>,
    best: Slot<T>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Slots { recent: Slot::default(), best: Slot::default() }
    }
}

impl<T> Slots<T> {
    /// P3: makes a new body's profile, and returns the body's reference.
    pub fn create(&self, data: T, reclaimer: &Reclaimer<T>) -> Profile<T> {
        let profile = reclaimer.create(data);
        self.recent.set(Some(&profile));
        profile
    }

    /// The profiles that a compile may yet read. One may come twice.
    pub fn both(&self) -> impl Iterator<Item = Profile<T>> {
        self.recent.get().into_iter().chain(self.best.get())
    }

    /// P13: the profile for a compile to use.
    pub fn choose(&self) -> Option<Profile<T>> {
        match (self.recent.get(), self.best.get()) {
            (Some(recent), best) if !best.as_ref().is_some_and(|best| best.is(&recent)) => {
                self.best.set(Some(&recent));
                Some(recent)
            }
            (_, best) => best,
        }
    }
}

/// P16: makes profiles, and keeps the list of those that a sweep has to free. A profile that is still
/// referenced when this is dropped is leaked.
pub struct Reclaimer<T> {
    mode: Reclaiming,
    head: AtomicPtr<Node<T>>,
    sweeping: AtomicBool,
    owns: PhantomData<Profile<T>>,
}

impl<T> Reclaimer<T> {
    pub fn new(mode: Reclaiming) -> Self {
        Reclaimer {
            mode,
            head: AtomicPtr::new(ptr::null_mut()),
            sweeping: AtomicBool::new(false),
            owns: PhantomData,
        }
    }

    pub fn create(&self, data: T) -> Profile<T> {
        let profile = Profile(NonNull::from(Box::leak(Box::new(Node {
            count: AtomicUsize::new(1),
            active: AtomicBool::new(false),
            freed_by_last_owner: self.mode == Reclaiming::ByLastOwner,
            next: AtomicPtr::new(ptr::null_mut()),
            data,
        }))));
        if self.mode == Reclaiming::BySweep {
            let mut head = self.head.load(Relaxed);
            loop {
                profile.node().next.store(head, Relaxed);
                match self.head.compare_exchange(head, profile.0.as_ptr(), Release, Relaxed) {
                    Ok(_) => break,
                    Err(newer) => head = newer,
                }
            }
        }
        profile
    }

    /// P17: frees each profile with no reference, and shows each active one to `tidy`. Returns how many it
    /// freed. A sweep that finds another under way does nothing.
    pub fn sweep(&self, mut tidy: impl FnMut(&T)) -> usize {
        if self.sweeping.swap(true, Acquire) {
            return 0;
        }
        let mut freed = 0;
        let mut link = &self.head;
        let mut current = link.load(Acquire);
        // SAFETY: nodes on the list are freed only by a sweep, and this is the only one.
        while let Some(node) = unsafe { current.as_ref() } {
            let next = node.next.load(Relaxed);
            // The exchange fails only at the head, when a push got there first.
            if node.count.load(Acquire) == 0 && link.compare_exchange(current, next, Relaxed, Relaxed).is_ok()
            {
                // SAFETY: it is off the list, and a count never rises from 0.
                drop(unsafe { Box::from_raw(current) });
                freed += 1;
            } else {
                if node.active.load(Relaxed) {
                    tidy(&node.data);
                }
                link = &node.next;
            }
            current = next;
        }
        self.sweeping.store(false, Release);
        freed
    }
}

impl<T> Drop for Reclaimer<T> {
    fn drop(&mut self) {
        self.sweep(|_| {});
    }
}
