//! The loops of strings and arrays, for code that is not optimized. The optimizer calls the same kernels itself.

use vm::runtime::kernels::{self, Boolean, Hashed};
use vm::{Local, Substitute};

use super::{Signature, Span, substitutes};

type Bytes<'s> = Span<'s, u8>;
type Chars<'s> = Span<'s, u16>;

pub fn find_latin1(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"equals", b"([B[B)Z" => |_, a: Bytes<'_>, b: Bytes<'_>| Some(a.read_with(b, |a, b| a == b));
        b"hashCode", b"([B)I" => |_, text: Bytes<'_>| Some(hash(text, 0));
        b"compareTo", b"([B[B)I" => |_, a: Bytes<'_>, b: Bytes<'_>| {
            Some(a.read_with(b, |a, b| compare(a, b, kernels::mismatch(a, b))))
        };
        b"compareToUTF16", b"([B[B)I" => |_, a: Bytes<'_>, b: Chars<'_>| {
            Some(a.read_with(b, |a, b| compare(a, b, kernels::mixed_mismatch(a, b))))
        };
        b"indexOfChar", b"([BIII)I" => |_, text: Bytes<'_>, wanted: i32, from: usize, end: usize| {
            Some(index(from, text.between(from, end)?.read(|text| kernels::find_byte(text, wanted as u8))))
        };
        b"indexOf", b"([BI[BII)I" => |_, text: Bytes<'_>, end: usize, wanted: Bytes<'_>, length: usize, from: usize| {
            search(text.between(from, end)?, from, wanted.part(0, length)?, kernels::find_text)
        };
        b"inflate", b"([BI[CII)V" | b"([BI[BII)V" => |_, source: Bytes<'_>, from: usize, target: Chars<'_>, to: usize, count: usize| {
            target.part(to, count)?.write_from(source.part(from, count)?, kernels::inflate)
        };
    }
}

pub fn find_utf16(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"hashCode", b"([B)I" => |_, text: Chars<'_>| Some(hash(text, 0));
        b"compareTo", b"([B[B)I" => |_, a: Bytes<'_>, b: Bytes<'_>| {
            let equal = a.read_with(b, kernels::mismatch) / 2;
            Some(Chars::of(Some(a.array()))?.read_with(Chars::of(Some(b.array()))?, |a, b| compare(a, b, equal)))
        };
        b"indexOfChar", b"([BIII)I" => |_, text: Chars<'_>, wanted: i32, from: usize, end: usize| {
            Some(index(from, text.between(from, end)?.read(|text| kernels::find_char(text, wanted))))
        };
        b"indexOfUnsafe", b"([BI[BII)I" => |_, text: Chars<'_>, end: usize, wanted: Chars<'_>, length: usize, from: usize| {
            search(text.between(from, end)?, from, wanted.part(0, length)?, kernels::find_text)
        };
        b"indexOfLatin1Unsafe", b"([BI[BII)I" => |_, text: Chars<'_>, end: usize, wanted: Bytes<'_>, length: usize, from: usize| {
            search(text.between(from, end)?, from, wanted.part(0, length)?, kernels::find_text)
        };
        b"compress", b"([CI[BII)I" | b"([BI[BII)I" => |_, source: Chars<'_>, from: usize, target: Bytes<'_>, to: usize, count: usize| {
            compress(source.part(from, count)?, target.part(to, count)?, 0xff)
        };
        b"getChars", b"([BII[CI)V" => |_, source: Chars<'_>, from: usize, end: usize, target: Chars<'_>, to: usize| {
            let source = source.between(from, end)?;
            target.part(to, source.len())?.write_from(source, <[u16]>::copy_from_slice)
        };
        b"toBytes", b"([CII)[B" => |cx, source: Chars<'_>, from: usize, count: usize| {
            let source = source.part(from, count).filter(|_| count < i32::MAX as usize / 2)?;
            let target = Chars::allocate(cx, abi::BasicType::Byte, 2 * count)?;
            target.write_from(source, <[u16]>::copy_from_slice).map(|()| target.array())
        };
    }
}

pub fn find_coding(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"hasNegatives", b"([BII)Z" => |_, bytes: Bytes<'_>, from: usize, count: usize| {
            Some(bytes.part(from, count)?.read(kernels::ascii_prefix) != count)
        };
        b"countPositives", b"([BII)I" => |_, bytes: Bytes<'_>, from: usize, count: usize| {
            Some(bytes.part(from, count)?.read(kernels::ascii_prefix) as i32)
        };
        b"implEncodeISOArray", b"([BI[BII)I" | b"([CI[BII)I" => |_, source: Chars<'_>, from: usize, target: Bytes<'_>, to: usize, count: usize| {
            compress(source.part(from, count)?, target.part(to, count)?, 0xff)
        };
        b"implEncodeAsciiArray", b"([CI[BII)I" => |_, source: Chars<'_>, from: usize, target: Bytes<'_>, to: usize, count: usize| {
            compress(source.part(from, count)?, target.part(to, count)?, 0x7f)
        };
    }
}

pub fn find_arrays(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"hashCode", b"([Z)I" => |_, array: Span<'_, Boolean>| Some(hash(array, 1));
        b"hashCode", b"([B)I" => |_, array: Span<'_, i8>| Some(hash(array, 1));
        b"hashCode", b"([C)I" => |_, array: Span<'_, u16>| Some(hash(array, 1));
        b"hashCode", b"([S)I" => |_, array: Span<'_, i16>| Some(hash(array, 1));
        b"hashCode", b"([I)I" => |_, array: Span<'_, i32>| Some(hash(array, 1));
        b"hashCode", b"([J)I" => |_, array: Span<'_, i64>| Some(hash(array, 1));
        b"hashCode", b"([F)I" => |_, array: Span<'_, f32>| Some(hash(array, 1));
        b"hashCode", b"([D)I" => |_, array: Span<'_, f64>| Some(hash(array, 1));
        b"vectorizedHashCode", b"(Ljava/lang/Object;IIII)I" => |_, array: Local<'_>, from: usize, count: usize, first: i32, code: i32| {
            // The codes are those of `newarray`, but boolean stands for unsigned bytes.
            let hash_part = match code {
                4 => hash_part::<u8>,
                5 => hash_part::<u16>,
                8 => hash_part::<i8>,
                9 => hash_part::<i16>,
                10 => hash_part::<i32>,
                _ => return None,
            };
            hash_part(array, from, count, first)
        };
        b"vectorizedMismatch", b"(Ljava/lang/Object;JLjava/lang/Object;JII)I" =>
            |_, a: Local<'_>, a_offset: i64, b: Local<'_>, b_offset: i64, count: usize, shift: usize| {
                let size = count << Some(shift).filter(|&shift| shift <= 3)?;
                let equal = bytes_at(a, a_offset, size)?.read_with(bytes_at(b, b_offset, size)?, kernels::mismatch);
                // The complement of 0 says that no elements are left to compare.
                Some(if equal == size { !0 } else { (equal >> shift) as i32 })
            };
    }
}

fn bytes_at(array: Local<'_>, offset: i64, size: usize) -> Option<Bytes<'_>> {
    Span::of(Some(array))?
        .part(offset.checked_sub(abi::object::ARRAY_ELEMENTS.into())?.try_into().ok()?, size)
}

#[inline]
fn hash<T: Hashed>(elements: Span<'_, T>, first: i32) -> i32 {
    elements.read(|elements| kernels::hash(elements, first))
}

fn hash_part<T: Hashed>(array: Local<'_>, from: usize, count: usize, first: i32) -> Option<i32> {
    Some(hash(Span::<T>::of(Some(array))?.part(from, count)?, first))
}

/// The order of two strings whose first `equal` characters are.
fn compare<A: Copy + Into<i32>, B: Copy + Into<i32>>(a: &[A], b: &[B], equal: usize) -> i32 {
    a.get(equal).zip(b.get(equal)).map_or(a.len() as i32 - b.len() as i32, |(&a, &b)| a.into() - b.into())
}

fn index(from: usize, found: Option<usize>) -> i32 {
    found.map_or(-1, |index| (from + index) as i32)
}

fn search<A: Copy, B: Copy>(
    text: Span<'_, A>,
    from: usize,
    wanted: Span<'_, B>,
    find: fn(&[A], &[B]) -> Option<usize>,
) -> Option<i32> {
    (wanted.len() != 0).then(|| index(from, text.read_with(wanted, find)))
}

fn compress(source: Chars<'_>, target: Bytes<'_>, greatest: u16) -> Option<i32> {
    target.write_from(source, |to, from| kernels::compress(to, from, greatest) as i32)
}
