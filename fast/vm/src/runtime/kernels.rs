//! Loops over primitive arrays, which run in place of the class library's.
//!
//! Other threads may write the arrays meanwhile. No bound or address here depends on their contents, so
//! that can only change which of the values is seen.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use abi::{Target, X64Level};

static LEVEL: AtomicU8 = AtomicU8::new(X64Level::V2 as u8);

/// Has the kernels follow the choice that was made for generated code.
///
/// # Panics
/// If this processor lacks the instructions.
pub(crate) fn use_instructions_of(target: Target) {
    assert!(Target::host().and_older().contains(&target));
    if let Target::X64(level) = target {
        LEVEL.store(level as u8, Relaxed);
    }
}

/// Whether kernels may use the instructions of this level. If so, the processor has them.
#[inline(always)]
pub fn may_use(level: X64Level) -> bool {
    LEVEL.load(Relaxed) >= level as u8
}

/// Runs `body`, which must be inlined, as code for AVX2 if that may be used.
#[inline(always)]
pub fn vectorized<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if may_use(X64Level::V3) {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn wide<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has those instructions.
        return unsafe { wide(body) };
    }
    body()
}

/// How many pairs pass before the first that does not, in whole strides. There is no early exit within a
/// stride, so that vectors can test it.
#[inline(always)]
fn passing_strides<const STRIDE: usize, A: Copy, B: Copy>(
    a: &[A],
    b: &[B],
    passes: impl Fn(A, B) -> bool,
) -> usize {
    let mut count = 0;
    for (a, b) in a.as_chunks::<STRIDE>().0.iter().zip(b.as_chunks::<STRIDE>().0) {
        let mut all = true;
        for index in 0..STRIDE {
            all &= passes(a[index], b[index]);
        }
        if !all {
            break;
        }
        count += STRIDE;
    }
    count
}

#[inline(always)]
fn passing_pairs<A: Copy, B: Copy>(a: &[A], b: &[B], passes: impl Fn(A, B) -> bool + Copy) -> usize {
    let mut count = passing_strides::<32, _, _>(a, b, passes);
    count += passing_strides::<8, _, _>(&a[count..], &b[count..], passes);
    count + passing_strides::<1, _, _>(&a[count..], &b[count..], passes)
}

/// How many elements pass before the first that does not.
#[inline(always)]
pub fn passing_prefix<T: Copy>(elements: &[T], passes: impl Fn(T) -> bool + Copy) -> usize {
    vectorized(
        #[inline(always)]
        || passing_pairs(elements, elements, |element, _| passes(element)),
    )
}

/// How many leading bytes are equal.
#[inline]
pub fn mismatch(a: &[u8], b: &[u8]) -> usize {
    let mut at = 0;
    // Most strings differ early, or are short.
    if a.len() >= 64 && a.first_chunk::<8>() == b.first_chunk() {
        at = vectorized(
            #[inline(always)]
            || passing_strides::<64, _, _>(a, b, |a, b| a == b),
        );
    }
    for (a, b) in a[at..].as_chunks().0.iter().zip(b[at..].as_chunks().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return at + difference.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + passing_strides::<1, _, _>(&a[at..], &b[at..], |a, b| a == b)
}

pub fn mixed_mismatch(latin1: &[u8], chars: &[u16]) -> usize {
    vectorized(
        #[inline(always)]
        || passing_pairs(latin1, chars, |a, b| u16::from(a) == b),
    )
}

#[inline]
pub fn find_byte(bytes: &[u8], wanted: u8) -> Option<usize> {
    // SAFETY: it reads the slice.
    let found = unsafe { libc::memchr(bytes.as_ptr().cast(), wanted.into(), bytes.len()) };
    (!found.is_null()).then(|| found.addr() - bytes.as_ptr().addr())
}

pub fn find_char(chars: &[u16], wanted: i32) -> Option<usize> {
    let wanted = u16::try_from(wanted).ok()?;
    Some(passing_prefix(chars, move |other| other != wanted)).filter(|&index| index < chars.len())
}

/// Looks first for the places where both ends fit. Nothing is found if nothing is wanted.
pub fn find_text<C: Copy + Eq, T: Copy + Into<C>>(chars: &[C], wanted: &[T]) -> Option<usize> {
    let (first, last): (C, C) = ((*wanted.first()?).into(), (*wanted.last()?).into());
    let ends = chars.get(wanted.len() - 1..)?;
    vectorized(
        #[inline(always)]
        || {
            let mut at = 0;
            loop {
                at += passing_pairs(&chars[at..], &ends[at..], |start, end| (start != first) | (end != last));
                if at == ends.len() {
                    return None;
                }
                if passing_pairs(&chars[at..], wanted, |a, b| a == b.into()) == wanted.len() {
                    return Some(at);
                }
                at += 1;
            }
        },
    )
}

#[inline]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    passing_prefix(bytes, |byte| byte.is_ascii())
}

/// Converts 4 to 32 elements, as most strings have, if all pass. Two blocks that overlap take the place of a loop,
/// whose end the processor would mispredict.
#[inline(always)]
fn convert_short<A: Copy, B>(
    to: &mut [B],
    from: &[A],
    passes: impl Fn(A) -> bool + Copy,
    convert: impl Fn(A) -> B + Copy,
) -> Option<()> {
    macro_rules! both_ends {
        ($block:literal) => {{
            let ends: [[A; $block]; 2] = [*from.first_chunk()?, *from.last_chunk()?];
            ends.as_flattened().iter().fold(true, |all, &element| all & passes(element)).then_some(())?;
            let to = to.get_mut(..from.len())?;
            *to.first_chunk_mut()? = ends[0].map(convert);
            *to.last_chunk_mut()? = ends[1].map(convert);
        }};
    }
    match from.len() {
        4..8 => both_ends!(4),
        8..16 => both_ends!(8),
        16..=32 => both_ends!(16),
        _ => return None,
    }
    Some(())
}

#[inline]
pub fn inflate(to: &mut [u16], from: &[u8]) {
    if convert_short(to, from, |_| true, u16::from).is_some() {
        return;
    }
    vectorized(
        #[inline(always)]
        || to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into()),
    )
}

/// Narrows the chars before the first that is above `greatest`, and tells how many those are.
#[inline]
pub fn compress(to: &mut [u8], from: &[u16], greatest: u16) -> usize {
    if convert_short(to, from, |character| character <= greatest, |character| character as u8).is_some() {
        return from.len();
    }
    vectorized(
        #[inline(always)]
        || {
            let fitting = passing_pairs(from, from, |character, _| character <= greatest);
            to.iter_mut().zip(&from[..fitting]).for_each(|(to, &from)| *to = from as u8);
            fitting
        },
    )
}

/// An element of a `boolean[]`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Boolean(u8);

/// An element with the hash code of its box. A `u8` is a Latin-1 character.
pub trait Hashed: Copy {
    fn code(self) -> i32;
}

macro_rules! hash_codes {
    ($($($type:ty),+ => |$element:ident| $code:expr;)*) => {
        $($(impl Hashed for $type {
            #[inline(always)]
            fn code(self) -> i32 {
                let $element = self;
                $code
            }
        })+)*
    };
}

hash_codes! {
    u8, i8, u16, i16 => |element| element.into();
    i32 => |element| element;
    i64 => |element| (element ^ element >> 32) as i32;
    f32 => |element| if element.is_nan() { 0x7fc0_0000 } else { element.to_bits() as i32 };
    f64 => |element| if element.is_nan() { 0x7ff8_0000 } else { (element.to_bits() as i64).code() };
    Boolean => |element| if element.0 != 0 { 1231 } else { 1237 };
}

/// Takes `N` elements at a time, each times the power of 31 that it has among them. Gives the rest too.
#[inline(always)]
fn hash_blocks<const N: usize, T: Hashed>((mut hash, elements): (i32, &[T])) -> (i32, &[T]) {
    let powers = &const {
        let (mut powers, mut index) = ([0; N], 0);
        while index < N {
            powers[index] = 31i32.wrapping_pow((N - 1 - index) as u32);
            index += 1;
        }
        powers
    };
    let (blocks, rest) = elements.as_chunks::<N>();
    for block in blocks {
        let mut sum = 0i32;
        for index in 0..N {
            sum = sum.wrapping_add(block[index].code().wrapping_mul(powers[index]));
        }
        hash = hash.wrapping_mul(const { 31i32.wrapping_pow(N as u32) }).wrapping_add(sum);
    }
    (hash, rest)
}

/// Goes on from `first` as `String.hashCode` and `Arrays.hashCode` do, in many independent products.
#[inline]
pub fn hash<T: Hashed>(elements: &[T], first: i32) -> i32 {
    vectorized(
        #[inline(always)]
        move || hash_blocks::<1, T>(hash_blocks::<8, T>(hash_blocks::<128, T>((first, elements)))).0,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_at_every_position_of_every_length() {
        use_instructions_of(Target::host());
        for length in 0..150 {
            let same = vec![7u8; length];
            assert_eq!((mismatch(&same, &same), ascii_prefix(&same)), (length, length));
            for position in 0..length {
                let mut other = same.clone();
                other[position..].fill(0x87);
                assert_eq!((mismatch(&same, &other), ascii_prefix(&other)), (position, position));
            }
        }
    }

    #[test]
    fn text_of_every_length_is_widened_and_narrowed_up_to_its_first_wide_char() {
        for length in 0..70 {
            let bytes = Vec::from_iter((0..length).map(|index| 255 - index as u8));
            let mut chars = vec![0; length];
            inflate(&mut chars, &bytes);
            assert!(chars.iter().copied().eq(bytes.iter().map(|&byte| u16::from(byte))));
            for fitting in (0..=length).rev() {
                let (mut narrowed, mut chars) = (vec![0; length], chars.clone());
                chars.get_mut(fitting).into_iter().for_each(|character| *character = 256);
                assert_eq!(compress(&mut narrowed, &chars, 255), fitting);
                assert_eq!(narrowed[..fitting], bytes[..fitting]);
            }
        }
    }

    #[test]
    fn the_hash_is_javas() {
        assert_eq!(hash(b"polygenelubricants", 0), i32::MIN);
        let bytes: Vec<u8> = (0..=255).chain(0..30).collect();
        for length in 0..bytes.len() {
            let step = |hash: i32, &byte| hash.wrapping_mul(31).wrapping_add(i32::from(byte));
            assert_eq!(hash(&bytes[..length], 1), bytes[..length].iter().fold(1, step));
        }
    }
}
