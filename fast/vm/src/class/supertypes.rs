//! Subtype tests in constant time, by the display and the table that [`ClassHeader`] describes.

use abi::class::{self, ClassHeader, DISPLAY_DEPTH, Supertype};
use rustc_hash::FxHashSet;

use super::{Class, ClassRef, LowArena};

const ENTRY: u32 = size_of::<Supertype>() as u32;

/// Each of `classes` that is not in a display, and their own such supertypes, once.
pub(super) fn secondaries(classes: impl Iterator<Item = ClassRef>) -> Box<[ClassRef]> {
    let mut seen = FxHashSet::default();
    let with_own = |class: ClassRef| {
        (!class.is_primary()).then_some(class).into_iter().chain(class.secondaries.iter().copied())
    };
    classes.flat_map(with_own).filter(|class| seen.insert(class.word())).collect()
}

/// Fills the display of the class at `word`. It goes in only if `may_be_primary` and there is room.
pub(super) fn fill_display(
    header: &mut ClassHeader,
    word: u32,
    parent: Option<ClassRef>,
    may_be_primary: bool,
) {
    header.display = parent.map_or([0; DISPLAY_DEPTH], |parent| parent.header.display);
    let is_primary = may_be_primary && parent.is_none_or(|parent| parent.is_primary());
    if let Some(depth) = header.display.iter().position(|&entry| entry == 0).filter(|_| is_primary) {
        header.display[depth] = word;
        header.display_offset = (class::DISPLAY as usize + 4 * depth) as u8;
    }
}

pub(super) fn fill_table(header: &mut ClassHeader, arena: &LowArena, entries: &[Supertype]) -> Option<()> {
    // A few larger sizes are tried for a table in which every first probe decides.
    let smallest = entries.len().next_power_of_two();
    let mut table = Vec::new();
    for size in [smallest, 2 * smallest, 4 * smallest] {
        header.supertype_mask = (size as u32 - 1) * ENTRY;
        table = vec![Supertype::default(); size + entries.len() + 1];
        let mut collided = false;
        for entry in entries {
            let first = ((entry.class & header.supertype_mask) / ENTRY) as usize;
            let free = first + table[first..].iter().position(|entry| entry.class == 0)?;
            collided |= free != first;
            table[free] = *entry;
        }
        table.truncate(table.iter().rposition(|entry| entry.class != 0).map_or(0, |last| last + 2).max(size));
        if !collided {
            break;
        }
    }
    header.supertypes = LowArena::address_of(arena.put_all(table.into_iter())?);
    Some(())
}

impl Class {
    pub(super) fn is_primary(&self) -> bool {
        self.header.display_offset != 0
    }

    #[inline]
    pub(super) fn supertype_entry(&self, sup: &Self) -> Option<Supertype> {
        let word = sup.word();
        let first =
            (self.header.supertypes + (word & self.header.supertype_mask)) as usize as *const Supertype;
        // SAFETY: an empty entry follows every run of full ones, and ends the search.
        let entries = (0..).map(|probe| unsafe { first.add(probe).read() });
        entries.take_while(|entry| entry.class != 0).find(|entry| entry.class == word)
    }

    /// Whether a value of this class is assignable to `sup`. A primitive type is so only to itself.
    #[inline]
    pub fn is_subtype_of(&self, sup: &Self) -> bool {
        match usize::from(sup.header.display_offset).checked_sub(class::DISPLAY as usize) {
            Some(offset) => self.header.display[offset / 4] == sup.word(),
            None => self.supertype_entry(sup).is_some(),
        }
    }
}
