//! MD5, whose speed is that of one chain of dependent instructions.

use std::sync::LazyLock;

/// RFC 1321's table.
static SINES: LazyLock<[u32; 64]> = LazyLock::new(|| {
    std::array::from_fn(|step| (libm::sin(step as f64 + 1.0).abs() * 4_294_967_296.0) as u32)
});

pub fn compress(state: &mut [u32; 4], blocks: &[[u8; 64]]) {
    let sines = SINES.as_chunks().0;
    for block in blocks {
        let (words, mut next) = (block.as_chunks().0, *state);
        let word = |first: usize, stride: usize| {
            move |step: usize| u32::from_le_bytes(words[(first + stride * step) % 16])
        };
        // Each function comes in two terms, and only the second needs the last step's result.
        round(&mut next, &sines[0], word(0, 1), [7, 12, 17, 22], |b, c, d| [0, d ^ b & (c ^ d)]);
        round(&mut next, &sines[1], word(1, 5), [5, 9, 14, 20], |b, c, d| [c & !d, b & d]);
        round(&mut next, &sines[2], word(5, 3), [4, 11, 16, 23], |b, c, d| [0, b ^ (c ^ d)]);
        round(&mut next, &sines[3], word(0, 7), [6, 10, 15, 21], |b, c, d| [0, c ^ (b | !d)]);
        *state = std::array::from_fn(|index| state[index].wrapping_add(next[index]));
    }
}

#[inline(always)]
fn round(
    state: &mut [u32; 4],
    sines: &[u32; 16],
    word: impl Fn(usize) -> u32,
    rotations: [u32; 4],
    function: impl Fn(u32, u32, u32) -> [u32; 2],
) {
    macro_rules! steps {
        ($($step:literal)*) => {$(
            let [a, b, c, d] = *state;
            let [early, late] = function(b, c, d);
            let sum = settled(a.wrapping_add(sines[$step]).wrapping_add(word($step)).wrapping_add(early));
            *state = [d, sum.wrapping_add(late).rotate_left(rotations[$step % 4]).wrapping_add(b), b, c];
        )*};
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

/// Keeps the compiler from reordering the terms of a sum across this one.
#[inline(always)]
fn settled(sum: u32) -> u32 {
    let mut word = sum as usize;
    // SAFETY: it has no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags)) };
    word as u32
}
