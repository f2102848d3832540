//! Recognizing a class of an earlier run.

use cache::Digest;
use classfile::ClassImage;

/// Stands for all that is in the class file, apart from the serial number in a generated class's name.
/// The cache belongs to one JDK, so a class of its image needs only its name.
pub(crate) fn digest_of(image: &ClassImage, is_of_the_image: bool, is_hidden: bool) -> Digest {
    let (file, name) = (image.class_file(), image.name());
    if is_of_the_image {
        return Digest::of_parts(&[name]);
    }
    let stem = &name[..name.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    let is_generated =
        is_hidden || stem.ends_with(b"$Proxy") || stem.starts_with(b"jdk/internal/reflect/Generated");
    match name.first().and_then(|first| file.element_offset(first)).filter(|_| is_generated) {
        // The name's length comes before it.
        Some(start) => Digest::of_parts(&[&file[..start - 2], stem, &file[start + name.len()..]]),
        None => Digest::of_bytes(file),
    }
}
