//! POWER8's AES instructions. Stable Rust has no type for its vectors, so blocks reach them through memory.

use std::arch::asm;

use super::modes::{Keys, Mode, Schedule, Text, Vector};

pub type Block = u128;

pub fn has_instructions() -> bool {
    true
}

/// # Safety
/// The addresses must have the blocks.
pub unsafe fn transform(text: Text, mode: &mut impl Mode, schedule: Schedule<'_>) {
    // SAFETY: the caller's promise.
    unsafe { text.transform::<Block, _>(mode, schedule) }
}

/// Repeats instructions for each block, which is in the vector register `\n`.
macro_rules! each {
    ($($instruction:literal),*) => {
        concat!(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n.if \\n < {count}\n", $($instruction, "\n",)* ".endif\n.endr")
    };
}

/// v8 is the key, v9 is zero, and v10 reverses a vector's bytes, since the instructions want the first on the left.
macro_rules! rounds {
    ($keys:ident, $blocks:ident, [$($round:literal),*], $last:literal) => {
        asm!(
            "vspltisb 8, 15",
            "li {at}, 0",
            "lvsl 10, 0, {at}",
            "vxor 10, 10, 8",
            "vxor 9, 9, 9",
            "lvx 8, 0, {key}",
            "vperm 8, 8, 8, 10",
            each!("li {at}, 16 * \\n", "lvx \\n, {blocks}, {at}", "vperm \\n, \\n, \\n, 10", "vxor \\n, \\n, 8"),
            "b 3f",
            "2:",
            each!($($round),*),
            "3:",
            "addi {key}, {key}, 16",
            "lvx 8, 0, {key}",
            "vperm 8, 8, 8, 10",
            "cmpld {key}, {last_key}",
            "bne 2b",
            each!($last, "vperm \\n, \\n, \\n, 10", "li {at}, 16 * \\n", "stvx \\n, {blocks}, {at}"),
            count = const N,
            at = out(reg_nonzero) _,
            key = inout(reg_nonzero) $keys.keys.as_ptr() => _,
            last_key = in(reg) &raw const $keys.keys[$keys.rounds],
            blocks = in(reg_nonzero) $blocks.as_mut_ptr(),
            out("v0") _, out("v1") _, out("v2") _, out("v3") _, out("v4") _, out("v5") _, out("v6") _, out("v7") _,
            out("v8") _, out("v9") _, out("v10") _, out("cr0") _,
            options(nostack),
        )
    };
}

// SAFETY: it is one block.
unsafe impl Vector for Block {
    #[inline(always)]
    unsafe fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    unsafe fn cipher<const DECRYPTS: bool, const N: usize>(keys: &Keys, mut blocks: [Self; N]) -> [Self; N] {
        const { assert!(N <= 8 && align_of::<Block>() == 16) };
        // SAFETY: it reads the keys and changes the blocks, which are aligned as `lvx` needs.
        unsafe {
            if DECRYPTS {
                // The library's keys are for adding after the columns are mixed, and `vncipher` adds before.
                rounds!(
                    keys,
                    blocks,
                    ["vncipher \\n, \\n, 9", "vxor \\n, \\n, 8"],
                    "vncipherlast \\n, \\n, 8"
                );
            } else {
                rounds!(keys, blocks, ["vcipher \\n, \\n, 8"], "vcipherlast \\n, \\n, 8");
            }
        }
        blocks
    }
}
