//! Finding the entries of an exception table that cover an instruction. Generated methods have thousands.

use std::ops::Range;

use crate::{Code, Handler};

const SECTION: usize = 32;

/// Lists for each instruction or block could take space quadratic in the size of the class file.
#[derive(Clone, Debug)]
pub(super) struct Coverage {
    entries: Vec<Handler>,
    /// For each [`SECTION`] of those, the code that its entries span.
    spans: Vec<Range<u32>>,
}

impl Coverage {
    pub fn of(code: Code<'_>) -> Self {
        let entries: Vec<_> = code.handlers().collect();
        let span = |section: &[Handler]| {
            let (starts, ends) =
                (section.iter().map(|entry| entry.start), section.iter().map(|entry| entry.end));
            starts.min().unwrap_or(0)..ends.max().unwrap_or(0)
        };
        Self { spans: entries.chunks(SECTION).map(span).collect(), entries }
    }

    /// In the table's order, each with its index.
    pub fn at(&self, pc: u32) -> impl Iterator<Item = (usize, Handler)> + Clone {
        let sections = self.spans.iter().enumerate().filter(move |(_, span)| span.contains(&pc));
        let indexes = sections
            .flat_map(|(section, _)| section * SECTION..self.entries.len().min((section + 1) * SECTION));
        indexes.map(|index| (index, self.entries[index])).filter(move |(_, entry)| entry.covers(pc))
    }
}
