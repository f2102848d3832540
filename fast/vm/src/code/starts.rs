//! A bit for each address in low memory at which a body may start.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use os::code::ALIGNMENT;

/// Only the pages for code in use are ever touched.
static STARTS: [AtomicU64; os::low::LIMIT / ALIGNMENT / 64] = [const { AtomicU64::new(0) }; _];

pub(super) fn mark(address: u32, is_start: bool) {
    let unit = address as usize / ALIGNMENT;
    let (word, bit) = (&STARTS[unit / 64], 1 << (unit % 64));
    if is_start {
        word.fetch_or(bit, Release)
    } else {
        word.fetch_and(!bit, Release)
    };
}

/// # Panics
/// If there is none.
#[inline]
pub(super) fn last_at_or_before(address: u32) -> u32 {
    let unit = address as usize / ALIGNMENT;
    let mut index = unit / 64;
    let mut bits = STARTS[index].load(Acquire) & u64::MAX >> (63 - unit % 64);
    while bits == 0 {
        index -= 1;
        bits = STARTS[index].load(Acquire);
    }
    ((index * 64 + bits.ilog2() as usize) * ALIGNMENT) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_start_is_found_across_words() {
        let (first, second) = (4096, 4096 + 200 * ALIGNMENT as u32);
        [first, second].into_iter().for_each(|start| mark(start, true));
        assert_eq!(
            [first, second - 1, second, second + 9000].map(last_at_or_before),
            [first, first, second, second]
        );
        mark(second, false);
        assert_eq!(last_at_or_before(second), first);
    }
}
