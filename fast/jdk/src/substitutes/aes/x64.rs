//! AES-NI, and VAES, which does the same to two or four blocks.

use std::arch::x86_64::*;

use abi::X64Level;
use bytemuck::cast;
use vm::runtime::kernels::may_use;

use super::modes::{BLOCK, Keys, Mode, Schedule, Text, Vector};

pub type Block = __m128i;

pub fn has_instructions() -> bool {
    is_x86_feature_detected!("aes")
}

/// # Safety
/// The addresses must have the blocks, and [`has_instructions`] must hold.
pub unsafe fn transform<M: Mode>(text: Text, mode: &mut M, schedule: Schedule<'_>) {
    macro_rules! with {
        ($vector:ty, $features:literal) => {{
            #[target_feature(enable = $features)]
            unsafe fn run(text: Text, mode: &mut impl Mode, schedule: Schedule<'_>) {
                // SAFETY: the caller's promise.
                unsafe { text.transform::<$vector, _>(mode, schedule) }
            }
            // SAFETY: the caller's promise, and the features have been seen.
            unsafe { run(text, mode, schedule) }
        }};
    }
    let is_wide = M::IS_PARALLEL && text.blocks >= 8 && is_x86_feature_detected!("vaes");
    if is_wide && may_use(X64Level::V4) {
        with!(__m512i, "aes,vaes,avx512bw")
    } else if is_wide && may_use(X64Level::V3) {
        with!(__m256i, "aes,vaes,avx2")
    } else {
        with!(__m128i, "aes,ssse3")
    }
}

macro_rules! vectors {
    ($($vector:ty: $splat:path, $xor:ident, $add:ident, $shuffle:ident,
        $encrypt:ident, $encrypt_last:ident, $decrypt:ident, $decrypt_last:ident;)*) => {$(
        // SAFETY: a register is its blocks, one after the other.
        unsafe impl Vector for $vector {
            #[inline(always)]
            unsafe fn xor(self, other: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $xor(self, other) }
            }

            #[inline(always)]
            unsafe fn cipher<const DECRYPTS: bool, const N: usize>(keys: &Keys, mut vectors: [Self; N]) -> [Self; N] {
                // SAFETY: the caller's promise.
                unsafe {
                    for vector in &mut vectors {
                        *vector = $xor(*vector, $splat(keys.keys[0]));
                    }
                    for &key in &keys.keys[1..keys.rounds] {
                        for vector in &mut vectors {
                            *vector = if DECRYPTS { $decrypt(*vector, $splat(key)) } else { $encrypt(*vector, $splat(key)) };
                        }
                    }
                    let key = $splat(keys.keys[keys.rounds]);
                    for vector in &mut vectors {
                        *vector = if DECRYPTS { $decrypt_last(*vector, key) } else { $encrypt_last(*vector, key) };
                    }
                }
                vectors
            }

            #[inline(always)]
            unsafe fn count<const N: usize>(first: u128) -> [Self; N] {
                const BLOCKS: usize = size_of::<$vector>() / BLOCK;
                let offsets: [u128; BLOCKS] = std::array::from_fn(|index| index as u128);
                let reversal = 0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f_u128;
                // SAFETY: the caller's promise.
                unsafe {
                    let vector = std::mem::transmute::<[u128; BLOCKS], Self>;
                    let mut next = $add($splat(cast(first)), vector(offsets));
                    let mut vectors = [next; N];
                    for counters in &mut vectors {
                        *counters = $shuffle(next, vector([reversal; BLOCKS]));
                        next = $add(next, vector([BLOCKS as u128; BLOCKS]));
                    }
                    vectors
                }
            }
        }
    )*};
}

vectors! {
    __m128i: std::convert::identity::<Block>, _mm_xor_si128, _mm_add_epi64, _mm_shuffle_epi8,
        _mm_aesenc_si128, _mm_aesenclast_si128, _mm_aesdec_si128, _mm_aesdeclast_si128;
    __m256i: _mm256_broadcastsi128_si256, _mm256_xor_si256, _mm256_add_epi64, _mm256_shuffle_epi8,
        _mm256_aesenc_epi128, _mm256_aesenclast_epi128, _mm256_aesdec_epi128, _mm256_aesdeclast_epi128;
    __m512i: _mm512_broadcast_i32x4, _mm512_xor_si512, _mm512_add_epi64, _mm512_shuffle_epi8,
        _mm512_aesenc_epi128, _mm512_aesenclast_epi128, _mm512_aesdec_epi128, _mm512_aesdeclast_epi128;
}
