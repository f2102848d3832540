//! Loops over primitive arrays, which compiled code calls in place of the class library's.
//!
//! Other threads may write the arrays meanwhile. No bound or address here depends on their contents, so
//! that can only change which of the values is seen.

use std::slice::{from_raw_parts, from_raw_parts_mut};

/// How many elements are tested at a time, with no early exit between them, so that vectors can do it.
const STRIDE: usize = 16;

/// How many elements pass before the first that does not.
fn passing_prefix<T: Copy>(elements: &[T], passes: impl Fn(T) -> bool) -> usize {
    let all_pass = |chunk: &&[T; STRIDE]| chunk.iter().fold(true, |all, &element| all & passes(element));
    let whole = STRIDE * elements.as_chunks().0.iter().take_while(all_pass).count();
    whole + elements[whole..].iter().take_while(|&&element| passes(element)).count()
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let equal = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0).take_while(|(a, b)| a == b);
    let mut at = 32 * equal.count();
    for (a, b) in a[at..].as_chunks().0.iter().zip(b[at..].as_chunks().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + a[at..].iter().zip(&b[at..]).take_while(|(a, b)| a == b).count()
}

/// `String.hashCode`, eight independent products at a time.
fn hash(bytes: &[u8]) -> u32 {
    let step = |hash: u32, &byte: &u8| hash.wrapping_mul(31).wrapping_add(byte.into());
    let (words, rest) = bytes.as_chunks::<8>();
    let hash = words.iter().fold(0u32, |hash, word| {
        let terms = word
            .iter()
            .zip((0..8).rev())
            .map(|(&byte, power)| u32::from(byte).wrapping_mul(31u32.wrapping_pow(power)));
        terms.fold(0, u32::wrapping_add).wrapping_add(hash.wrapping_mul(31u32.wrapping_pow(8)))
    });
    rest.iter().fold(hash, step)
}

fn offset_of(found: *mut libc::c_void, start: *const u8) -> i32 {
    if found.is_null() { -1 } else { (found.addr() - start.addr()) as i32 }
}

/// # Safety
/// For this and the rest, each address must have the given number of elements.
pub(super) unsafe extern "C" fn mismatch(a: *const u8, b: *const u8, bytes: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { common_prefix(from_raw_parts(a, bytes), from_raw_parts(b, bytes)) }
}

pub(super) unsafe extern "C" fn find_byte(bytes: *const u8, count: u32, byte: i32) -> i32 {
    // SAFETY: the caller's promise.
    offset_of(unsafe { libc::memchr(bytes.cast(), byte, count as usize) }, bytes)
}

pub(super) unsafe extern "C" fn find_bytes(
    bytes: *const u8,
    count: u32,
    wanted: *const u8,
    length: u32,
) -> i32 {
    // SAFETY: the caller's promise.
    offset_of(unsafe { libc::memmem(bytes.cast(), count as usize, wanted.cast(), length as usize) }, bytes)
}

pub(super) unsafe extern "C" fn ascii_prefix(bytes: *const u8, count: u32) -> u32 {
    // SAFETY: the caller's promise.
    passing_prefix(unsafe { from_raw_parts(bytes, count as usize) }, |byte| byte.is_ascii()) as u32
}

pub(super) unsafe extern "C" fn hash_bytes(bytes: *const u8, count: u32) -> u32 {
    // SAFETY: the caller's promise.
    hash(unsafe { from_raw_parts(bytes, count as usize) })
}

pub(super) unsafe extern "C" fn inflate(to: *mut u16, from: *const u8, count: u32) {
    // SAFETY: the caller's promise, by which the ranges are apart too.
    let (to, from) =
        unsafe { (from_raw_parts_mut(to, count as usize), from_raw_parts(from, count as usize)) };
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
}

pub(super) unsafe extern "C" fn compress(to: *mut u8, from: *const u16, count: u32, greatest: u32) -> u32 {
    // SAFETY: the caller's promise, by which the ranges are apart too.
    let (to, from) =
        unsafe { (from_raw_parts_mut(to, count as usize), from_raw_parts(from, count as usize)) };
    let fitting = passing_prefix(from, |character| character <= greatest as u16);
    to.iter_mut().zip(&from[..fitting]).for_each(|(to, &from)| *to = from as u8);
    fitting as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_at_every_position_of_every_length() {
        for length in 0..80 {
            let same = vec![7u8; length];
            assert_eq!(
                (common_prefix(&same, &same), passing_prefix(&same, |byte| byte == 7)),
                (length, length)
            );
            for position in 0..length {
                let mut other = same.clone();
                other[position..].fill(0x87);
                assert_eq!(common_prefix(&same, &other), position);
                assert_eq!(passing_prefix(&other, |byte| byte == 7), position);
            }
        }
    }

    #[test]
    fn the_hash_is_javas() {
        assert_eq!(hash(b"polygenelubricants") as i32, i32::MIN);
        assert_eq!(hash(&[0xff, 1]), 255 * 31 + 1);
    }
}
