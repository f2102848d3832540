//! The last resort against fragmentation: a full collection packs the large objects at the heap's top.

use std::sync::atomic::Ordering::Relaxed;

use crate::marks::Marks;
use crate::space::{Kind, REGION_SIZE, Region, Space};

/// Condemns the large objects that can move up and gives them their destinations. Answers the moves in the
/// order in which to make them, once the ordinary objects have slid into the regions `filled`.
pub fn plan(space: &Space, marks: &Marks, filled: &[(Region, usize)]) -> Vec<(Region, Region)> {
    let stays = |region: Region| match space.large_object_at(region.start()) {
        Some(object) => space.info(Region::of(object)).pins.load(Relaxed) != 0,
        None => {
            space.kind(region) == Kind::OLD || filled.binary_search_by_key(&region, |each| each.0).is_ok()
        }
    };
    let mut moves = Vec::new();
    let mut end = space.range().end;
    for from in space.used_regions().into_iter().rev().filter(|&it| space.info(it).is_large() && !stays(it)) {
        let size = space.contents(from).len().next_multiple_of(REGION_SIZE);
        // The object's own regions are no obstacle, so the search ends there at the latest.
        while let Some(obstacle) = Region::covering(end - size..end).find(|&region| stays(region)) {
            end = obstacle.start();
        }
        if end - size > from.start() && space.regions().commit(end - size..end).is_some() {
            end -= size;
            space.set_kind(from, Kind::CONDEMNED);
            marks.set_destination(from.start(), end);
            moves.push((from, Region::of(end)));
        } else {
            end = from.start();
        }
    }
    moves
}
