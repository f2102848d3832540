//! Keeping packs few, since a lookup may search them all.

use std::io;

use rustc_hash::FxHashSet;

use crate::folder::{Folder, Name, Unfinished};
use crate::pack::Pack;

const MOST_PACKS: usize = 6;
const MERGED_AT_ONCE: usize = 3;

/// The neighbours in time that are cheapest to merge, if there are too many packs. A short process finishes
/// such a merge, and no pack grows so large that evicting it would empty the cache.
pub(crate) fn candidates(packs: &[Name], largest: u64) -> Option<&[Name]> {
    let size = |run: &&[Name]| run.iter().fold(0u64, |sum, name| sum.saturating_add(name.size));
    let cheapest = packs.windows(MERGED_AT_ONCE).min_by_key(size);
    cheapest.filter(|run| packs.len() > MOST_PACKS && size(run) <= largest)
}

/// Replaces `packs`, which are the newest first, with one. `began` is told of the unfinished file.
pub(crate) fn merge(folder: &Folder, packs: &[Name], began: impl FnOnce(Unfinished)) -> io::Result<()> {
    let mut draft = folder.begin(packs[0].producer)?;
    began(draft.file.clone());
    let mut seen = FxHashSet::default();
    for map in packs.iter().filter_map(|&name| folder.map(name).ok()) {
        for (key, contents) in Pack::new(&map).into_iter().flat_map(Pack::entries) {
            if let Some(contents) = contents.filter(|_| seen.insert(key)) {
                draft.writer.add(key, contents)?;
            }
        }
    }
    let merged = draft.finish(packs[0].time)?;
    packs.iter().filter(|&&name| name != merged).try_for_each(|&name| folder.remove(name))
}
