//! The global side of sampling: the count G and its peak rate (R25, R26), and the sampler's pace.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

/// What a sample's decision needs to know of the whole VM.
#[derive(Clone, Copy, Debug, Default)]
pub struct SampleContext {
    pub now: u64,
    pub peak_rate: u32,
    pub loaded_classes: u32,
    pub code_cache_nearly_full: bool,
}

#[derive(Debug, Default)]
pub struct SampleClock {
    samples: AtomicU64,
    peak_rate: AtomicU32,
}

impl SampleClock {
    /// An idle VM is woken no more often than this.
    const IDLE_PERIOD: Duration = Duration::from_millis(100);

    pub fn now(&self) -> u64 {
        self.samples.load(Relaxed)
    }

    pub fn peak_rate(&self) -> u32 {
        self.peak_rate.load(Relaxed)
    }

    pub fn count_sample(&self) {
        self.samples.fetch_add(1, Relaxed);
    }

    /// The sampler's work for a [`Ticker`](crate::Ticker). `arm` asks each thread that is running Java for a
    /// sample, and says whether there was any.
    pub fn ticks(&self, period: Duration, mut arm: impl FnMut() -> bool) -> impl FnMut() -> Duration {
        let mut second = (Instant::now(), self.now());
        let mut idle_ticks = 0u32;
        move || {
            if second.0.elapsed() >= Duration::from_secs(1) {
                self.peak_rate.fetch_max((self.now() - second.1) as u32, Relaxed);
                second = (Instant::now(), self.now());
            }
            idle_ticks = if arm() { 0 } else { idle_ticks.saturating_add(1) };
            period.max((period * (idle_ticks / 4)).min(Self::IDLE_PERIOD))
        }
    }
}
