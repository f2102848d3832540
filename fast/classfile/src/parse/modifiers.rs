//! Which access flags mean something, and which may go together (JVMS 4.1, 4.5, 4.6).

use crate::AccessFlags as F;

const VISIBILITY: F = F::PUBLIC.union(F::PRIVATE).union(F::PROTECTED);

pub(super) fn of_class(bits: u16, major: u16) -> F {
    of_inner_class(bits, major) - (F::PRIVATE | F::PROTECTED | F::STATIC)
}

pub(crate) fn of_inner_class(bits: u16, major: u16) -> F {
    let mut flags = F::from_bits_retain(bits) - (F::VOLATILE | F::TRANSIENT | F::NATIVE | F::STRICT);
    if major < 53 {
        flags -= F::MODULE;
    }
    // Old compilers left it out.
    if major < 50 && flags.is_interface() {
        flags |= F::ABSTRACT;
    }
    flags
}

pub(super) fn of_field(bits: u16) -> F {
    F::from_bits_retain(bits)
        & (VISIBILITY | F::STATIC | F::FINAL | F::VOLATILE | F::TRANSIENT | F::SYNTHETIC | F::ENUM)
}

pub(super) fn of_method(bits: u16) -> F {
    F::from_bits_retain(bits) - (F::INTERFACE | F::ANNOTATION | F::ENUM | F::MODULE)
}

/// `flags` if `condition` holds, else none.
fn when(condition: bool, flags: F) -> F {
    if condition { flags } else { F::empty() }
}

fn has_one_visibility(flags: F) -> bool {
    (flags & VISIBILITY).bits().count_ones() <= 1
}

pub(super) fn suit_class(flags: F, major: u16) -> bool {
    let forbidden = if flags.is_interface() { F::SUPER | F::ENUM } else { F::ANNOTATION };
    !flags.contains(F::ABSTRACT | F::FINAL)
        && (flags.is_abstract() || !flags.is_interface())
        && !flags.intersects(when(major >= 49, forbidden))
}

pub(super) fn suit_field(flags: F, in_interface: bool, major: u16) -> bool {
    if in_interface {
        flags - F::SYNTHETIC - when(major < 49, F::ENUM) == F::PUBLIC | F::STATIC | F::FINAL
    } else {
        has_one_visibility(flags) && !flags.contains(F::FINAL | F::VOLATILE)
    }
}

pub(super) fn suit_method(flags: F, is_constructor: bool, in_interface: bool, major: u16) -> bool {
    let mut forbidden = when(
        flags.is_abstract(),
        F::FINAL
            | F::NATIVE
            | F::STATIC
            | when(major >= 49 || !in_interface, F::PRIVATE)
            | when(major >= 49, F::SYNCHRONIZED)
            | when((49..61).contains(&major), F::STRICT),
    );
    if is_constructor {
        forbidden |= F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT;
        forbidden |= when(major >= 49, F::BRIDGE);
    }
    if in_interface {
        forbidden |= when(major >= 49, F::PROTECTED | F::FINAL | F::SYNCHRONIZED | F::NATIVE);
    }
    !flags.intersects(forbidden)
        && match (in_interface, major) {
            (false, _) => has_one_visibility(flags),
            (true, ..52) => flags.contains(F::PUBLIC | F::ABSTRACT),
            (true, _) => flags.is_public() != flags.is_private(),
        }
}
