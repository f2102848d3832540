//! The whole groups of `java.util.Base64`. Padding, line ends and errors are left to the library.

use base64_simd::{AsOut, Base64, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use vm::runtime::kernels::passing_prefix;
use vm::{Scope, Substitute};

use super::{Signature, Span, substitutes};
use crate::export::Unused;

type Bytes<'s> = Span<'s, u8>;

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"encodeBlock", b"([BII[BIZ)V" =>
            |cx, _encoder: Unused, source: Bytes<'_>, start: usize, end: usize, target: Bytes<'_>, to: usize, is_url: bool| {
                let source = source.between(start, end).filter(|source| source.len() % 3 == 0)?;
                encode(cx, source, target.part(to, source.len() / 3 * 4)?, is_url)
            };
        b"decodeBlock", b"([BII[BIZZ)I" =>
            |cx, _decoder: Unused, source: Bytes<'_>, start: usize, end: usize, target: Bytes<'_>, to: usize, is_url: bool| {
                // The caller comes back for the rest.
                let (_, source) = source.between(start, end)?.pieces(cx, 4).next()?;
                target.between(to, target.len())?.write_from(source, |to, from| decode(to, from, is_url))?
            };
    }
}

fn alphabet(is_url: bool) -> Base64 {
    if is_url { URL_SAFE_NO_PAD } else { STANDARD_NO_PAD }
}

fn encode(cx: &Scope, source: Bytes<'_>, target: Bytes<'_>, is_url: bool) -> Option<()> {
    if target.overlaps(source) {
        return None;
    }
    source.pieces(cx, 3).try_for_each(|(start, piece)| {
        let target = target.part(start / 3 * 4, piece.len() / 3 * 4)?;
        target.write_from(piece, |to, from| _ = alphabet(is_url).encode(from, to.as_out()))
    })
}

/// Decodes the groups before the first character that is no digit, and tells how many bytes those make.
fn decode(target: &mut [u8], source: &[u8], is_url: bool) -> Option<i32> {
    let [.., last_but_one, last] = *alphabet(is_url).charset();
    let is_digit = move |character: u8| {
        let is_letter = (character | 0x20).wrapping_sub(b'a') < 26;
        is_letter | (character.wrapping_sub(b'0') < 10) | (character == last_but_one) | (character == last)
    };
    let groups = passing_prefix(source, is_digit) / 4;
    let target = target.get_mut(..3 * groups)?;
    alphabet(is_url).decode(&source[..4 * groups], target.as_out()).ok().map(|bytes| bytes.len() as i32)
}
