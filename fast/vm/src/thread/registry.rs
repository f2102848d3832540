//! The attached threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::Thread;

#[derive(Default)]
pub struct Threads {
    /// Held by whoever has the world stopped, and to change `list`. Only safe threads wait for it.
    pub(super) world: Mutex<()>,
    list: Mutex<List>,
    /// How many threads have yet to stop.
    pub(super) stopping: AtomicU32,
    attachments: AtomicU32,
}

/// Indexed by id less one. Ids are reused, so they stay small enough for a lock word.
#[derive(Default)]
struct List {
    threads: Vec<Option<Arc<Thread>>>,
    free: Vec<usize>,
}

impl Threads {
    pub(super) fn add(&self, make: impl FnOnce(u32) -> Thread) -> Arc<Thread> {
        let _world = self.world.lock();
        let mut list = self.list.lock();
        let index = list.free.pop().unwrap_or(list.threads.len());
        if index == list.threads.len() {
            list.threads.push(None);
        }
        list.threads[index].insert(Arc::new(make(index as u32 + 1))).clone()
    }

    pub(super) fn remove(&self, thread: &Thread) {
        let _world = self.world.lock();
        let mut list = self.list.lock();
        let index = thread.id as usize - 1;
        list.free.push(index);
        list.threads[index] = None;
    }

    /// Not 0, and the same from run to run.
    pub(super) fn next_hash_seed(&self) -> u32 {
        (self.attachments.fetch_add(1, Ordering::Relaxed).wrapping_mul(2) | 1).wrapping_mul(0x9e37_79b9)
    }

    /// Every attached thread, the VM's own included.
    pub fn all(&self) -> Vec<Arc<Thread>> {
        self.list.lock().threads.iter().flatten().cloned().collect()
    }

    /// How many satisfy `test`, which must not wait. With thousands, it is much cheaper than [`all`](Self::all).
    pub fn count(&self, test: impl Fn(&Thread) -> bool) -> usize {
        self.list.lock().threads.iter().flatten().filter(|thread| test(thread)).count()
    }

    pub fn by_id(&self, id: u32) -> Option<Arc<Thread>> {
        self.list.lock().threads.get((id as usize).checked_sub(1)?)?.clone()
    }
}
