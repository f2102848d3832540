//! Modified UTF-8 (JVMS 4.4.7): each UTF-16 unit is encoded by itself, and zero takes two bytes.

use std::borrow::Cow;

/// The UTF-16 units of `bytes`. A byte that starts no well-formed sequence stands for itself.
pub fn units(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    std::iter::from_fn(move || {
        let (unit, length) = sequence(bytes).or_else(|| Some((u16::from(*bytes.first()?), 1)))?;
        bytes = &bytes[length..];
        Some(unit)
    })
}

/// The value and length of the sequence that `bytes` starts with.
#[inline]
fn sequence(bytes: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8, bits: u32| u16::from(byte) & ((1 << bits) - 1);
    match *bytes {
        [a @ 0x01..=0x7f, ..] => Some((a.into(), 1)),
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => Some((low(a, 5) << 6 | low(b, 6), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            Some((low(a, 4) << 12 | low(b, 6) << 6 | low(c, 6), 3))
        }
        _ => None,
    }
}

/// How many bytes encode `unit`.
pub const fn encoded_length(unit: u16) -> usize {
    match unit {
        0x01..=0x7f => 1,
        0 | 0x80..=0x7ff => 2,
        _ => 3,
    }
}

pub fn to_utf16(bytes: &[u8]) -> Vec<u16> {
    units(bytes).collect()
}

pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let units = units.into_iter();
    let mut bytes = Vec::with_capacity(units.size_hint().0);
    for unit in units {
        let tail = |shift: u32| 0x80 | (unit >> shift) as u8 & 0x3f;
        match encoded_length(unit) {
            1 => bytes.push(unit as u8),
            2 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    bytes
}

pub fn from_str(text: &str) -> Vec<u8> {
    from_utf16(text.encode_utf16())
}

/// The text of `bytes`, with U+FFFD for each unpaired surrogate.
pub fn to_string(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf16_lossy(&to_utf16(bytes)).into(), Cow::Borrowed)
}

/// Whether `bytes` is well formed. Compilers up to class version 47 wrote overlong sequences.
pub(crate) fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    // No early exit, so that the common case is vectorized.
    if bytes.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0)) {
        return true;
    }
    while let Some((unit, length)) = sequence(bytes) {
        if length != encoded_length(unit) && !allow_overlong {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}
