//! Finds the annotations that the VM knows. Malformed annotations are no format error (JVMS 4.8).

use crate::KnownAnnotations;
use crate::annotations::Walk;
use crate::image::constant::Pool;
use crate::reader::Reader;

/// The known annotations in the body of a `RuntimeVisibleAnnotations`, up to its first fault.
pub(super) fn known(pool: Pool<'_>, input: Reader<'_>) -> KnownAnnotations {
    let mut known = KnownAnnotations::empty();
    let mut walk = Walk { input, visit: |_: usize, _: u16| () };
    for _ in 0..walk.input.u16().unwrap_or(0) {
        let Ok(type_index) = walk.annotation(0) else { break };
        known |= KnownAnnotations::from_descriptor(pool.utf8(type_index).unwrap_or_default());
    }
    known
}
