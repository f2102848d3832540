//! Which entries of the exception table need checking, as the walk moves through a method.

use std::cmp::Reverse;

use super::types::Type;
use crate::Handler;

/// An entry, with the type that it catches.
#[derive(Clone, Copy)]
pub(super) struct Catcher<'a> {
    index: usize,
    pub entry: Handler,
    pub caught: Type<'a>,
}

/// Generated methods have thousands of entries, of which few cover any one instruction.
#[derive(Default)]
pub(super) struct Handlers<'a> {
    /// Those whose range is still to come, the nearest last.
    ahead: Vec<Catcher<'a>>,
    /// Those whose range has begun, and may have ended.
    entered: Vec<Catcher<'a>>,
    /// How many of these have accepted the present locals.
    checked: usize,
}

impl<'a> Handlers<'a> {
    pub fn start(&mut self, table: Vec<(Handler, Type<'a>)>) {
        self.entered.clear();
        self.checked = 0;
        self.ahead.clear();
        self.ahead.extend((0..).zip(table).map(|(index, (entry, caught))| Catcher { index, entry, caught }));
        self.ahead.sort_unstable_by_key(|catcher| Reverse((catcher.entry.start, catcher.index)));
    }

    /// Moves on to the next instruction, or stays at the present one.
    #[inline]
    pub fn reach(&mut self, pc: u32, has_new_locals: bool) {
        while let Some(catcher) = self.ahead.pop_if(|catcher| catcher.entry.start <= pc) {
            self.entered.push(catcher);
        }
        if has_new_locals && !self.entered.is_empty() {
            self.entered.retain(|catcher| catcher.entry.covers(pc));
            // A check may load classes, which programs see in the table's order.
            self.entered.sort_by_key(|catcher| catcher.index);
            self.checked = 0;
        }
    }

    /// The next entry that covers this instruction, and has not seen its locals.
    #[inline]
    pub fn next_unchecked(&mut self) -> Option<Catcher<'a>> {
        self.entered.get(self.checked).copied().inspect(|_| self.checked += 1)
    }
}
