//! Recognizing a class of an earlier run.

use cache::Digest;
use classfile::ClassImage;

/// Stands for all that is in the class file, apart from the serial number in a generated class's name.
pub(crate) fn digest_of(image: &ClassImage, file_digest: Digest, is_hidden: bool) -> Digest {
    let (file, name) = (image.class_file(), image.name());
    let stem = &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    let is_generated =
        is_hidden || stem.ends_with(b"$Proxy") || stem.starts_with(b"jdk/internal/reflect/Generated");
    match name.first().and_then(|first| file.element_offset(first)).filter(|_| is_generated) {
        // The name's length comes before it.
        Some(start) => Digest::of_parts(&[&file[..start - 2], stem, &file[start + name.len()..]]),
        None => file_digest,
    }
}
