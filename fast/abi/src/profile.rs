//! Profiles: the `u32` counters that code fills, and the form in which compilers get them.
//!
//! Counters are updated without synchronization and may wrap; readers must accept any values.

use serde::{Deserialize, Serialize};

use crate::ClassId;
use crate::body::Speculation;

/// Word 0 of every profile counts entries of the body. Sites follow.
pub const ENTRY_COUNT: u32 = 0;
pub const TYPE_ROWS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SiteKind {
    /// Words: taken, not taken.
    Branch,
    /// A word per case in the instruction's order, then the default.
    Switch { cases: u32 },
    /// For a dispatched call's receiver, and the operand of `checkcast`, `instanceof` and `aastore`.
    /// Words: nulls, other classes, then [`TYPE_ROWS`] pairs of a class word (0 if free) and its count.
    Types,
}

impl SiteKind {
    pub const fn words(self) -> u32 {
        match self {
            Self::Branch => 2,
            Self::Switch { cases } => cases + 1,
            Self::Types => 2 + 2 * TYPE_ROWS,
        }
    }
}

/// Where one instruction's counters are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProfileSite {
    pub bytecode_index: u32,
    pub kind: SiteKind,
    /// The first word's index.
    pub word: u32,
}

/// The sites of one method, built by the compiler that instruments it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProfileLayout {
    pub sites: Vec<ProfileSite>,
    pub words: u32,
}

impl Default for ProfileLayout {
    fn default() -> Self {
        Self { sites: Vec::new(), words: ENTRY_COUNT + 1 }
    }
}

impl ProfileLayout {
    /// Adds a site, and gives its byte offset from `Symbol::Profile`.
    pub fn add(&mut self, bytecode_index: u32, kind: SiteKind) -> i32 {
        let word = self.words;
        self.sites.push(ProfileSite { bytecode_index, kind, word });
        self.words += kind.words();
        4 * word as i32
    }
}

/// A snapshot of what one method has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodProfile {
    pub entries: u32,
    /// An optimized body has counted too, not only the cold one.
    pub from_optimized: bool,
    /// Ascending by bytecode index.
    pub sites: Vec<(u32, Observed)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Observed {
    Branch { taken: u32, not_taken: u32 },
    Switch(Vec<u32>),
    Types { classes: Vec<(ClassId, u32)>, others: u32, nulls: u32 },
}

impl MethodProfile {
    pub fn at(&self, bytecode_index: u32) -> Option<&Observed> {
        let index = self.sites.binary_search_by_key(&bytecode_index, |&(index, _)| index).ok()?;
        Some(&self.sites[index].1)
    }
}

/// A bet that was lost in a method, inlined or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    pub bytecode_index: u32,
    pub speculation: Speculation,
    pub count: u32,
}
