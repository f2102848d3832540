//! Annotations for reflection, which may parse them long after it has got their bytes.
//!
//! It looks their constants up in the class, which may have been redefined meanwhile. So it is shown one pool that
//! only grows: the first edition's constants, then those that the annotations of later editions need.

use std::borrow::Cow;

use classfile::annotations::{self, Form};
use classfile::{ClassImage, Constant};

use super::{Class, EditionRef};

/// The constants that follow the first edition's, each with its own edition and its index there.
pub(super) type AddedConstants = Vec<(EditionRef, u16)>;

/// Unlike `==`, it compares the bits of floating-point numbers.
fn is_same(first: Constant<'_>, second: Constant<'_>) -> bool {
    match (first, second) {
        (Constant::Utf8(first), Constant::Utf8(second)) => first == second,
        (Constant::Integer(first), Constant::Integer(second)) => first == second,
        (Constant::Long(first), Constant::Long(second)) => first == second,
        (Constant::Float(first), Constant::Float(second)) => first.to_bits() == second.to_bits(),
        (Constant::Double(first), Constant::Double(second)) => first.to_bits() == second.to_bits(),
        _ => false,
    }
}

fn constant(image: &ClassImage, index: u16) -> Constant<'_> {
    if index < image.constant_count() { image.constant(index) } else { Constant::Unusable }
}

impl super::Edition {
    /// The body of one of this edition's attributes, with indexes for [`Class::reflected_constant`].
    pub fn reflected_annotations<'a>(&'static self, form: Form, body: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_first() {
            return body.into();
        }
        let (first, mut added) = (self.class().declared_image(), self.class().added_constants.lock());
        let renumber = |index| {
            let wanted = constant(self.image(), index);
            // Reflection reports index 0 as malformed. That also stands for a constant that finds no room.
            if !is_same(wanted, wanted) {
                return 0;
            }
            if is_same(constant(first, index), wanted) {
                return index;
            }
            let known =
                added.iter().position(|&(edition, index)| is_same(edition.image().constant(index), wanted));
            let position = known.unwrap_or_else(|| {
                added.push((self, index));
                added.len() - 1
            });
            u16::try_from(usize::from(first.constant_count()) + position).unwrap_or(0)
        };
        annotations::renumbered(form, body, renumber).into()
    }
}

impl Class {
    /// The size of the constant pool that reflection sees.
    pub fn reflected_constant_count(&self) -> usize {
        usize::from(self.declared_image().constant_count()) + self.added_constants.lock().len()
    }

    pub fn reflected_constant(&self, index: usize) -> Option<(EditionRef, u16)> {
        match index.checked_sub(self.declared_image().constant_count().into()) {
            None => Some((self.first_edition(), index as u16)),
            Some(position) => self.added_constants.lock().get(position).copied(),
        }
    }
}
