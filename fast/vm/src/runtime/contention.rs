//! What a thread does when the compare-and-set that it retries keeps failing.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// So many failures within the window show a fight for a cache line. One right after a pause shows nothing.
const FAILURES: u32 = 3;
const WINDOW: Duration = Duration::from_micros(2);
/// Long beside the passing of a line between processors, and short beside the waking of a thread.
const PAUSE: Duration = Duration::from_micros(4);

thread_local! {
    /// The time of the first of the latest failures, and their number.
    static STREAK: Cell<Option<(Instant, u32)>> = const { Cell::new(None) };
}

pub(super) extern "C" fn back_off() {
    let now = Instant::now();
    let (start, count) = STREAK.get().filter(|&(start, _)| now - start < WINDOW).unwrap_or((now, 0));
    if count + 1 < FAILURES {
        return STREAK.set(Some((start, count + 1)));
    }
    while now.elapsed() < PAUSE {
        std::hint::spin_loop();
    }
}
