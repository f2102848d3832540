//! A limit on the lines that others can make a server log.

use std::time::{Duration, Instant};

/// Lets [`BURST`](Self::BURST) lines through at once, and then one in each [`PERIOD`](Self::PERIOD).
#[derive(Default)]
pub struct Throttle {
    /// When a whole burst will be allowed again.
    rested_at: Option<Instant>,
    left_out: u64,
}

impl Throttle {
    pub const BURST: u32 = 20;
    pub const PERIOD: Duration = Duration::from_secs(10);

    /// `None` if a line is to be left out. Otherwise, how many have been since the last one that was not.
    pub fn admit(&mut self, now: Instant) -> Option<u64> {
        let rested_at = self.rested_at.map_or(now, |time| time.max(now)) + Self::PERIOD;
        if rested_at > now + Self::BURST * Self::PERIOD {
            self.left_out += 1;
            return None;
        }
        self.rested_at = Some(rested_at);
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_a_burst_and_then_a_trickle_that_counts_the_rest() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        let mut flood = |periods: u32| {
            Vec::from_iter((0..100).filter_map(|_| throttle.admit(start + periods * Throttle::PERIOD)))
        };
        assert_eq!(flood(0), [0; 20]);
        assert_eq!(flood(1), [80]);
        assert_eq!(flood(3), [99, 0]);
        assert_eq!(flood(1000).len(), 20);
    }
}
