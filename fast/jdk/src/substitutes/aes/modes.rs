//! AES's modes, on whatever vectors a processor has.

use bytemuck::cast;

use super::processor::Block;

pub const BLOCK: usize = 16;
/// So many independent vectors keep the processor's AES units busy.
const LANES: usize = 8;

/// The library's round keys. Their bytes are in big-endian ints, and for decrypting the last key comes first.
pub type Schedule<'a> = &'a [[u32; 4]];

/// The keys of the rounds, in the order of their use.
pub struct Keys {
    pub keys: [Block; 15],
    pub rounds: usize,
}

impl Keys {
    #[inline(always)]
    fn new(schedule: Schedule<'_>, decrypts: bool) -> Self {
        let mut keys = [cast([0u8; BLOCK]); 15];
        let (later, earlier) = schedule.split_at(decrypts.into());
        for (key, &[a, b, c, d]) in keys.iter_mut().zip(earlier.iter().chain(later)) {
            *key = cast([a.to_be(), b.to_be(), c.to_be(), d.to_be()]);
        }
        Self { keys, rounds: schedule.len() - 1 }
    }
}

/// One block or more, in a register. The methods need the processor to have their instructions, and must be inlined
/// into a function that enables those.
///
/// # Safety
/// It must be laid out as an array of blocks.
pub unsafe trait Vector: Copy {
    unsafe fn xor(self, other: Self) -> Self;

    unsafe fn cipher<const DECRYPTS: bool, const N: usize>(keys: &Keys, vectors: [Self; N]) -> [Self; N];

    /// Consecutive big-endian numbers, from one whose low half does not wrap around meanwhile.
    #[inline(always)]
    unsafe fn count<const N: usize>(first: u128) -> [Self; N] {
        count_singly(first)
    }
}

#[inline(always)]
fn blocks_of<V: Vector>(vectors: &mut [V]) -> &mut [Block] {
    // SAFETY: the trait's promise.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), size_of_val(vectors) / BLOCK) }
}

#[inline(always)]
fn count_singly<V: Vector, const N: usize>(first: u128) -> [V; N] {
    // SAFETY: any bits are blocks.
    let mut vectors: [V; N] = unsafe { std::mem::zeroed() };
    for (block, step) in blocks_of(&mut vectors).iter_mut().zip(0..) {
        *block = cast(first.wrapping_add(step).to_be_bytes());
    }
    vectors
}

pub trait Mode {
    const DECRYPTS: bool;
    /// Whether vectors of several blocks help.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const IS_PARALLEL: bool = true;

    /// # Safety
    /// See [`Vector`].
    unsafe fn next<V: Vector, const N: usize>(&mut self, keys: &Keys, vectors: [V; N]) -> [V; N];
}

pub struct Codebook<const DECRYPTS: bool>;

impl<const DECRYPTS: bool> Mode for Codebook<DECRYPTS> {
    const DECRYPTS: bool = DECRYPTS;

    #[inline(always)]
    unsafe fn next<V: Vector, const N: usize>(&mut self, keys: &Keys, vectors: [V; N]) -> [V; N] {
        // SAFETY: the caller's promise.
        unsafe { V::cipher::<DECRYPTS, N>(keys, vectors) }
    }
}

/// With the last block of cipher text.
pub struct Chaining<const DECRYPTS: bool>(pub Block);

impl<const DECRYPTS: bool> Mode for Chaining<DECRYPTS> {
    const DECRYPTS: bool = DECRYPTS;
    const IS_PARALLEL: bool = false;

    #[inline(always)]
    unsafe fn next<V: Vector, const N: usize>(&mut self, keys: &Keys, vectors: [V; N]) -> [V; N] {
        // SAFETY: the caller's promise.
        unsafe {
            let mut results = if DECRYPTS { V::cipher::<true, N>(keys, vectors) } else { vectors };
            for (result, &mut block) in blocks_of(&mut results).iter_mut().zip(blocks_of(&mut { vectors })) {
                *result = result.xor(self.0);
                if !DECRYPTS {
                    [*result] = Block::cipher::<false, 1>(keys, [*result]);
                }
                self.0 = if DECRYPTS { block } else { *result };
            }
            results
        }
    }
}

pub struct Counter(pub u128);

impl Mode for Counter {
    const DECRYPTS: bool = false;

    #[inline(always)]
    unsafe fn next<V: Vector, const N: usize>(&mut self, keys: &Keys, vectors: [V; N]) -> [V; N] {
        let (first, blocks) = (self.0, (size_of::<[V; N]>() / BLOCK) as u64);
        self.0 = first.wrapping_add(blocks.into());
        // SAFETY: the caller's promise.
        unsafe {
            let counters =
                if first as u64 > u64::MAX - blocks { count_singly(first) } else { V::count(first) };
            let mut stream = V::cipher::<false, N>(keys, counters);
            for index in 0..N {
                stream[index] = stream[index].xor(vectors[index]);
            }
            stream
        }
    }
}

/// Blocks to read, and room for as many. The target may start where the source does, or before.
pub struct Text {
    pub from: *const Block,
    pub to: *mut Block,
    pub blocks: usize,
}

impl Text {
    /// # Safety
    /// The addresses must have the blocks, and the processor the instructions of `V`.
    #[inline(always)]
    pub unsafe fn transform<V: Vector, M: Mode>(mut self, mode: &mut M, schedule: Schedule<'_>) {
        let keys = Keys::new(schedule, M::DECRYPTS);
        // SAFETY: the caller's promise.
        unsafe {
            self.take::<V, LANES>(mode, &keys);
            self.take::<V, 2>(mode, &keys);
            self.take::<Block, 1>(mode, &keys);
        }
    }

    #[inline(always)]
    unsafe fn take<V: Vector, const N: usize>(&mut self, mode: &mut impl Mode, keys: &Keys) {
        let step = size_of::<[V; N]>() / BLOCK;
        while self.blocks >= step {
            // SAFETY: as for `transform`.
            unsafe {
                self.to
                    .cast::<[V; N]>()
                    .write_unaligned(mode.next(keys, self.from.cast::<[V; N]>().read_unaligned()));
                *self = Self { from: self.from.add(step), to: self.to.add(step), blocks: self.blocks - step };
            }
        }
    }
}
