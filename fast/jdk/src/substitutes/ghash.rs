//! GHASH. Its numbers are big-endian blocks.

use ::ghash::GHash;
use ::ghash::universal_hash::UniversalHash;
use vm::Substitute;

use super::{Signature, Span, substitutes};

type Block = [u8; 16];

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"processBlocks", b"([BII[J[J)V" => |cx, bytes: Span<'_, u8>, start: usize, blocks: usize, state: Span<'_, u64>, key: Span<'_, u64>| {
            let (mut sum, key) = (number(state)?, number(key)?);
            for (_, piece) in bytes.part(start, 16 * blocks)?.pieces(cx, 16) {
                sum = piece.read(|piece| update(sum, key, piece.as_chunks().0));
            }
            state.store([(sum >> 64) as u64, sum as u64]);
            Some(())
        };
    }
}

fn number(halves: Span<'_, u64>) -> Option<u128> {
    halves.load().map(|[high, low]| u128::from(high) << 64 | u128::from(low))
}

fn update(sum: u128, key: u128, blocks: &[Block]) -> u128 {
    #[cfg(target_arch = "x86_64")]
    if vm::runtime::kernels::may_use(abi::X64Level::V4) && is_x86_feature_detected!("vpclmulqdq") {
        // SAFETY: the processor has the instructions.
        return unsafe { wide::update(sum, key, blocks) };
    }
    let Some((&first, rest)) = blocks.split_first() else { return sum };
    let mut hash = GHash::new(&key.to_be_bytes().into());
    // The hash starts from 0, so the earlier sum joins the first block, as it would have.
    hash.update(&[(u128::from_be_bytes(first) ^ sum).to_be_bytes().into()]);
    hash.update_padded(rest.as_flattened());
    u128::from_be_bytes(hash.finalize().into())
}

/// Four blocks to a vector, which the crate does not do. It computes in POLYVAL's field, as RFC 8452's appendix A says.
#[cfg(target_arch = "x86_64")]
mod wide {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::Block;

    /// The field's polynomial, without its highest term.
    const MODULUS: u128 = 0xc2 << 120 | 1;
    /// The vectors whose products are reduced together.
    const VECTORS: usize = 4;

    fn vector(numbers: [u128; 4]) -> __m512i {
        // SAFETY: any bits are either.
        unsafe { transmute(numbers) }
    }

    fn numbers(vector: __m512i) -> [u128; 4] {
        // SAFETY: as above.
        unsafe { transmute(vector) }
    }

    /// In each quarter, the sum of the products over x to the 128th.
    #[inline]
    #[target_feature(enable = "avx512f,vpclmulqdq")]
    fn dot<const N: usize>(a: [__m512i; N], b: [__m512i; N]) -> __m512i {
        let mut parts = [_mm512_setzero_si512(); 3];
        for index in 0..N {
            let (a, b) = (a[index], b[index]);
            let middle =
                _mm512_xor_si512(_mm512_clmulepi64_epi128::<1>(a, b), _mm512_clmulepi64_epi128::<0x10>(a, b));
            parts[0] = _mm512_xor_si512(parts[0], _mm512_clmulepi64_epi128::<0>(a, b));
            parts[1] = _mm512_xor_si512(parts[1], middle);
            parts[2] = _mm512_xor_si512(parts[2], _mm512_clmulepi64_epi128::<0x11>(a, b));
        }
        // Each step adds the multiple of the modulus that clears the lowest 64 bits, and drops those.
        for index in 0..2 {
            let multiple = _mm512_clmulepi64_epi128::<0x10>(parts[index], vector([MODULUS; 4]));
            let carried = _mm512_xor_si512(_mm512_shuffle_epi32::<0x4e>(parts[index]), multiple);
            parts[index + 1] = _mm512_xor_si512(parts[index + 1], carried);
        }
        parts[2]
    }

    #[target_feature(enable = "avx512bw,vpclmulqdq")]
    pub fn update(sum: u128, key: u128, blocks: &[Block]) -> u128 {
        let first = |number| vector([number, 0, 0, 0]);
        let (mut sum, key) = (first(sum), (key << 1) ^ ((key >> 127) * MODULUS));
        let (groups, rest) = blocks.as_chunks::<{ 4 * VECTORS }>();
        if !groups.is_empty() {
            let square = numbers(dot([first(key)], [first(key)]))[0];
            let [fourth, cube, ..] = numbers(dot([vector([square; 4])], [vector([square, key, 0, 0])]));
            // The powers of the key, from the sixteenth down.
            let mut powers = [vector([fourth, cube, square, key]); VECTORS];
            for index in (1..VECTORS).rev() {
                powers[index - 1] = dot([powers[index]], [vector([fourth; 4])]);
            }
            let reversal = vector([u128::from_be_bytes(std::array::from_fn(|index| index as u8)); 4]);
            for &group in groups {
                // SAFETY: any bits are either.
                let mut terms = unsafe { transmute::<[Block; 4 * VECTORS], [__m512i; VECTORS]>(group) };
                for term in &mut terms {
                    *term = _mm512_shuffle_epi8(*term, reversal);
                }
                terms[0] = _mm512_xor_si512(terms[0], sum);
                let quarters = dot(terms, powers);
                let halves = _mm512_xor_si512(quarters, _mm512_shuffle_i64x2::<0x4e>(quarters, quarters));
                sum = _mm512_maskz_xor_epi64(0b11, halves, _mm512_shuffle_i64x2::<0xb1>(halves, halves));
            }
        }
        for &block in rest {
            sum = dot([_mm512_xor_si512(sum, first(u128::from_be_bytes(block)))], [first(key)]);
        }
        numbers(sum)[0]
    }
}
