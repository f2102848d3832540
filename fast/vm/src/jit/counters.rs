//! The memory that a profiling body fills, and its translation for the optimizer.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use abi::ClassId;
use abi::profile::{ENTRY_COUNT, MethodProfile, Observed, ProfileLayout, ProfileSite, SiteKind};
use os::low::Block;

use crate::{Class, ClassRef};

pub(super) struct Counters {
    layout: ProfileLayout,
    block: Block,
}

impl Counters {
    /// `None` if low memory is exhausted.
    pub fn new(layout: ProfileLayout) -> Option<Self> {
        Some(Self { block: Block::new(4 * layout.words as usize)?, layout })
    }

    pub fn has_layout(&self, layout: &ProfileLayout) -> bool {
        self.layout == *layout
    }

    pub fn address(&self) -> u32 {
        self.block.address()
    }

    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the block has this many words, which generated code accesses whole.
        unsafe { std::slice::from_raw_parts(self.block.as_ptr(), self.layout.words as usize) }
    }

    fn site(&self, site: &ProfileSite) -> &[AtomicU32] {
        &self.words()[site.word as usize..][..site.kind.words() as usize]
    }

    /// The entries of the body, or the executions of its busiest branch if those are more.
    pub fn activity(&self, back_edges_per_call: u32) -> u64 {
        let branches = self.layout.sites.iter().filter(|site| site.kind == SiteKind::Branch);
        let busiest = branches.flat_map(|site| self.site(site)).map(|word| word.load(Relaxed)).max();
        let entries = self.words()[ENTRY_COUNT as usize].load(Relaxed);
        entries.max(busiest.unwrap_or(0) / back_edges_per_call.max(1)).into()
    }

    /// Frees the rows for which `is_unwanted` holds, given a row and the count of other classes.
    fn clear_rows(&self, is_unwanted: impl Fn(&[AtomicU32], u32) -> bool) {
        for site in self.layout.sites.iter().filter(|site| site.kind == SiteKind::Types) {
            let words = self.site(site);
            for row in words[2..].chunks(2).filter(|row| is_unwanted(row, words[1].load(Relaxed))) {
                row[0].store(0, Relaxed);
                words[1].fetch_add(row[1].swap(0, Relaxed), Relaxed);
            }
        }
    }

    /// P17: makes room for frequent classes that came after rare ones had taken the rows.
    pub fn forget_rare_classes(&self) {
        const RARITY: u32 = 16;
        self.clear_rows(|row, others| row[1].load(Relaxed) < others / RARITY);
    }

    /// Counts the instances of classes that are being unloaded as those of others.
    pub fn forget_dead_classes(&self) {
        self.clear_rows(|row, _| class_in(row).is_some_and(Class::is_dead));
    }

    /// Adds these counts to `profile`.
    pub fn add_to(&self, profile: &mut MethodProfile, name: &mut dyn FnMut(ClassRef) -> ClassId) {
        add(&mut profile.entries, &self.words()[ENTRY_COUNT as usize]);
        for site in &self.layout.sites {
            let place = profile.sites.binary_search_by_key(&site.bytecode_index, |known| known.0);
            let index = place.unwrap_or_else(|index| {
                profile.sites.insert(index, (site.bytecode_index, unobserved(site.kind)));
                index
            });
            match (&mut profile.sites[index].1, site.kind, self.site(site)) {
                (Observed::Branch { taken, not_taken }, SiteKind::Branch, words) => {
                    add(taken, &words[0]);
                    add(not_taken, &words[1]);
                }
                (Observed::Switch(cases), SiteKind::Switch { .. }, words) => {
                    cases.iter_mut().zip(words).for_each(|(case, word)| add(case, word));
                }
                (Observed::Types { classes, others, nulls }, SiteKind::Types, words) => {
                    add(nulls, &words[0]);
                    add(others, &words[1]);
                    for row in words[2..].chunks(2) {
                        let Some(class) = class_in(row).map(&mut *name) else { continue };
                        match classes.iter_mut().find(|known| known.0 == class) {
                            Some(known) => add(&mut known.1, &row[1]),
                            None => classes.push((class, row[1].load(Relaxed).max(1))),
                        }
                    }
                }
                _ => unreachable!("an instruction has one kind of site"),
            }
        }
    }
}

fn unobserved(kind: SiteKind) -> Observed {
    match kind {
        SiteKind::Branch => Observed::Branch { taken: 0, not_taken: 0 },
        SiteKind::Switch { .. } => Observed::Switch(vec![0; kind.words() as usize]),
        SiteKind::Types => Observed::Types { classes: Vec::new(), others: 0, nulls: 0 },
    }
}

fn add(total: &mut u32, word: &AtomicU32) {
    *total = total.saturating_add(word.load(Relaxed));
}

fn class_in(row: &[AtomicU32]) -> Option<ClassRef> {
    let word = row[0].load(Relaxed);
    // SAFETY: code stores only the class words of live objects, and unloading clears them.
    (word != 0).then(|| unsafe { Class::from_word(word) })
}
