//! Turns copies that happen at once into copies that happen in turn.

use super::{Machine, Move, Place};

/// Empties `pending`, whose targets all differ. A cycle is broken through a scratch register, or through
/// the `spare` slot if a copy between slots will need that register.
pub fn sequence(pending: &mut Vec<Move>, machine: &Machine, spare: Place, mut emit: impl FnMut(Move)) {
    pending.retain(|copy| copy.from != copy.to);
    while !pending.is_empty() {
        let before = pending.len();
        let mut index = 0;
        while let Some(&copy) = pending.get(index) {
            if pending.iter().any(|other| other.from == copy.to) {
                index += 1;
            } else {
                emit(pending.swap_remove(index));
            }
        }
        if pending.len() == before {
            // Only cycles are left, and opening one lets all of it go before the next is opened.
            let is_slot = |place| matches!(place, Place::Slot(_));
            let needs_scratch = pending.iter().any(|copy| is_slot(copy.from) && is_slot(copy.to));
            let Move { from, ty, .. } = pending[0];
            let to =
                if needs_scratch { spare } else { Place::Register(machine.scratch[ty.class() as usize]) };
            emit(Move { from, to, ty });
            pending[0].from = to;
        }
    }
}
