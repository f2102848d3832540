//! The ids under which virtual threads own monitors. They lie above those of platform threads.

use std::num::NonZeroU32;

use abi::object::lock::OWNER_SHIFT;
use parking_lot::Mutex;

/// Linux runs no more threads than this.
const PLATFORM_THREADS: u32 = 1 << 22;
const END: u32 = 1 << (u32::BITS - OWNER_SHIFT);

struct Ids {
    free: Vec<OwnerId>,
    next: u32,
}

static IDS: Mutex<Ids> = Mutex::new(Ids { free: Vec::new(), next: PLATFORM_THREADS + 1 });

#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnerId(NonZeroU32);

impl OwnerId {
    fn below(end: u32) -> Option<Self> {
        let Ids { free, next } = &mut *IDS.lock();
        free.pop()
            .or_else(|| (*next < end).then(|| NonZeroU32::new(std::mem::replace(next, *next + 1)))?.map(Self))
    }

    #[cold]
    pub fn for_carrier() -> Self {
        Self::below(END).expect("one is left for each carrier")
    }

    /// `None` if too many unmounted threads own monitors.
    pub fn for_unmounted() -> Option<Self> {
        Self::below(END - PLATFORM_THREADS)
    }

    #[inline]
    pub fn get(self) -> u32 {
        self.0.get()
    }

    /// It must own no monitor.
    pub fn free(self) {
        IDS.lock().free.push(self);
    }
}
