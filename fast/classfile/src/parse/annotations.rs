//! Finds the annotations that the VM knows. Malformed annotations are no format error (JVMS 4.8).

use crate::KnownAnnotations;
use crate::image::constant::Pool;
use crate::reader::{Reader, Truncated};

/// Deeper element values end the search, which bounds the recursion. The JDK's own are far shallower.
const MAX_NESTING: u32 = 32;

/// The known annotations in the body of a `RuntimeVisibleAnnotations`, up to its first fault.
pub(super) fn known(pool: Pool<'_>, mut body: Reader<'_>) -> KnownAnnotations {
    let mut known = KnownAnnotations::empty();
    for _ in 0..body.u16().unwrap_or(0) {
        let Ok(type_index) = annotation(&mut body, 0) else { break };
        known |= KnownAnnotations::from_descriptor(pool.utf8(type_index).unwrap_or_default());
    }
    known
}

/// Reads past an annotation and returns its `type_index`.
fn annotation(input: &mut Reader<'_>, depth: u32) -> Result<u16, Truncated> {
    let type_index = input.u16()?;
    for _ in 0..input.u16()? {
        input.u16()?;
        element_value(input, depth + 1)?;
    }
    Ok(type_index)
}

fn element_value(input: &mut Reader<'_>, depth: u32) -> Result<(), Truncated> {
    match input.u8()? {
        _ if depth > MAX_NESTING => Err(Truncated),
        b'@' => annotation(input, depth).map(drop),
        b'[' => (0..input.u16()?).try_for_each(|_| element_value(input, depth + 1)),
        b'e' => input.take(4).map(drop),
        _ => input.take(2).map(drop),
    }
}
