//! Finding a return address in its body's table, which walks do for the same few addresses again and again.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

/// Where a search for an address last ended. A hint is checked before use, so none is ever withdrawn.
static HINTS: [AtomicU16; 4096] = [const { AtomicU16::new(0) }; _];

/// The last row that `is_reached`, in a table that starts with all those.
#[inline]
pub(super) fn last_reached<T>(pc: usize, table: &[T], is_reached: impl Fn(&T) -> bool) -> Option<&T> {
    let hint = &HINTS[(pc >> 2 ^ pc >> 14) % HINTS.len()];
    let guess = usize::from(hint.load(Relaxed));
    if table.get(guess).is_some_and(&is_reached) && !table.get(guess + 1).is_some_and(&is_reached) {
        return table.get(guess);
    }
    let index = table.partition_point(is_reached).checked_sub(1)?;
    hint.store(index as u16, Relaxed);
    table.get(index)
}
