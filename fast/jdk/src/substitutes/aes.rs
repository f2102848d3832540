//! AES and its modes, by x86-64's instructions. The library has expanded the key already, which no crate would take.

use std::arch::x86_64::{
    __m128i, _mm_aesdec_si128, _mm_aesdeclast_si128, _mm_aesenc_si128, _mm_aesenclast_si128, _mm_set_epi64x,
    _mm_setzero_si128, _mm_shuffle_epi8, _mm_xor_si128,
};

use bytemuck::cast;
use vm::{KnownField, Local, Reference, Scope, Substitute};

use super::{Signature, Span, substitutes};

const AES: &str = "com/sun/crypto/provider/AESCrypt";
const COUNTER_MODE: &str = "com/sun/crypto/provider/CounterMode";

static ROUND_KEYS: KnownField<Reference> = KnownField::new(AES, "K");
static CIPHER: KnownField<Reference> =
    KnownField::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static CHAINED: KnownField<Reference> = KnownField::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static COUNTER: KnownField<Reference> = KnownField::new(COUNTER_MODE, "counter");
/// The last block of the key stream, and how many of its bytes have been used.
static STREAM: KnownField<Reference> = KnownField::new(COUNTER_MODE, "encryptedCounter");
static USED: KnownField<i32> = KnownField::new(COUNTER_MODE, "used");

const BLOCK: usize = 16;
/// So many independent blocks keep the processor's AES units busy.
const LANES: usize = 8;

type Bytes<'s> = Span<'s, u8>;
type Block = __m128i;

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    if !is_x86_feature_detected!("aes") {
        return None;
    }
    substitutes! { signature;
        b"implEncryptBlock", b"([BI[BI)V" => |cx, aes: Local<'_>, source: Bytes<'_>, from: usize, target: Bytes<'_>, to: usize| {
            Job::new(cx, aes, (source, from), (target, to), BLOCK)?.run(Codebook::<false>).map(drop)
        };
        b"implDecryptBlock", b"([BI[BI)V" => |cx, aes: Local<'_>, source: Bytes<'_>, from: usize, target: Bytes<'_>, to: usize| {
            Job::new(cx, aes, (source, from), (target, to), BLOCK)?.run(Codebook::<true>).map(drop)
        };
        b"implECBEncrypt", b"([BII[BI)I" => |cx, mode: Local<'_>, source: Bytes<'_>, from: usize, size: usize, target: Bytes<'_>, to: usize| {
            Job::of_mode(cx, mode, (source, from), (target, to), size)?.run(Codebook::<false>).map(|_| size as i32)
        };
        b"implECBDecrypt", b"([BII[BI)I" => |cx, mode: Local<'_>, source: Bytes<'_>, from: usize, size: usize, target: Bytes<'_>, to: usize| {
            Job::of_mode(cx, mode, (source, from), (target, to), size)?.run(Codebook::<true>).map(|_| size as i32)
        };
        b"implEncrypt", b"([BII[BI)I" => |cx, mode: Local<'_>, source: Bytes<'_>, from: usize, size: usize, target: Bytes<'_>, to: usize| {
            Job::of_mode(cx, mode, (source, from), (target, to), size)?.chain::<false>(mode)
        };
        b"implDecrypt", b"([BII[BI)I" => |cx, mode: Local<'_>, source: Bytes<'_>, from: usize, size: usize, target: Bytes<'_>, to: usize| {
            Job::of_mode(cx, mode, (source, from), (target, to), size)?.chain::<true>(mode)
        };
        b"implCrypt", b"([BII[BI)I" => |cx, mode: Local<'_>, source: Bytes<'_>, from: usize, size: usize, target: Bytes<'_>, to: usize| {
            Job::of_mode(cx, mode, (source, from), (target, to), size)?.count(mode)
        };
    }
}

/// The keys of the rounds, in the order of their use.
struct Keys {
    keys: [Block; 15],
    rounds: usize,
}

impl Keys {
    /// The library has them as big-endian ints, and for decrypting it has the last one first.
    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn new(ints: &[[u32; 4]], decrypts: bool) -> Self {
        let swap = _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203);
        let mut keys = [_mm_setzero_si128(); 15];
        let (later, earlier) = ints.split_at(decrypts.into());
        for (key, &ints) in keys.iter_mut().zip(earlier) {
            *key = _mm_shuffle_epi8(cast(ints), swap);
        }
        if let &[last] = later {
            keys[earlier.len()] = _mm_shuffle_epi8(cast(last), swap);
        }
        Self { keys, rounds: ints.len() - 1 }
    }

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn apply<const DECRYPTS: bool, const N: usize>(&self, mut blocks: [Block; N]) -> [Block; N] {
        for block in &mut blocks {
            *block = _mm_xor_si128(*block, self.keys[0]);
        }
        for &key in &self.keys[1..self.rounds] {
            for block in &mut blocks {
                *block = if DECRYPTS { _mm_aesdec_si128(*block, key) } else { _mm_aesenc_si128(*block, key) };
            }
        }
        let key = self.keys[self.rounds];
        for block in &mut blocks {
            *block =
                if DECRYPTS { _mm_aesdeclast_si128(*block, key) } else { _mm_aesenclast_si128(*block, key) };
        }
        blocks
    }
}

trait Mode {
    const DECRYPTS: bool;

    /// # Safety
    /// The processor must have the instructions.
    unsafe fn next<const N: usize>(&mut self, keys: &Keys, blocks: [Block; N]) -> [Block; N];
}

struct Codebook<const DECRYPTS: bool>;

impl<const DECRYPTS: bool> Mode for Codebook<DECRYPTS> {
    const DECRYPTS: bool = DECRYPTS;

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    unsafe fn next<const N: usize>(&mut self, keys: &Keys, blocks: [Block; N]) -> [Block; N] {
        keys.apply::<DECRYPTS, N>(blocks)
    }
}

/// With the last block of cipher text.
struct Chaining<const DECRYPTS: bool>(Block);

impl<const DECRYPTS: bool> Mode for Chaining<DECRYPTS> {
    const DECRYPTS: bool = DECRYPTS;

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    unsafe fn next<const N: usize>(&mut self, keys: &Keys, blocks: [Block; N]) -> [Block; N] {
        let mut results = if DECRYPTS { keys.apply::<true, N>(blocks) } else { blocks };
        for index in 0..N {
            results[index] = _mm_xor_si128(results[index], self.0);
            if !DECRYPTS {
                [results[index]] = keys.apply::<false, 1>([results[index]]);
            }
            self.0 = if DECRYPTS { blocks[index] } else { results[index] };
        }
        results
    }
}

struct Counter(u128);

impl Mode for Counter {
    const DECRYPTS: bool = false;

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    unsafe fn next<const N: usize>(&mut self, keys: &Keys, blocks: [Block; N]) -> [Block; N] {
        let mut stream = blocks;
        for block in &mut stream {
            *block = _mm_set_epi64x((self.0 as i64).swap_bytes(), ((self.0 >> 64) as i64).swap_bytes());
            self.0 = self.0.wrapping_add(1);
        }
        stream = keys.apply::<false, N>(stream);
        for index in 0..N {
            stream[index] = _mm_xor_si128(stream[index], blocks[index]);
        }
        stream
    }
}

/// # Safety
/// Both addresses must have `count` blocks.
#[target_feature(enable = "aes,ssse3")]
unsafe fn transform<M: Mode>(
    mode: &mut M,
    keys: &[[u32; 4]],
    from: *const Block,
    to: *mut Block,
    count: usize,
) {
    let (keys, whole) = (Keys::new(keys, M::DECRYPTS), count - count % LANES);
    // SAFETY: the caller's promise.
    unsafe {
        for index in (0..whole).step_by(LANES) {
            let blocks = from.add(index).cast::<[Block; LANES]>().read_unaligned();
            to.add(index).cast::<[Block; LANES]>().write_unaligned(mode.next(&keys, blocks));
        }
        for index in whole..count {
            let [block] = mode.next(&keys, [from.add(index).read_unaligned()]);
            to.add(index).write_unaligned(block);
        }
    }
}

#[derive(Clone, Copy)]
struct Job<'s> {
    cx: &'s Scope,
    keys: Span<'s, [u32; 4]>,
    source: Bytes<'s>,
    target: Bytes<'s>,
}

impl<'s> Job<'s> {
    #[inline]
    fn new(
        cx: &'s Scope,
        aes: Local<'_>,
        source: (Bytes<'s>, usize),
        target: (Bytes<'s>, usize),
        size: usize,
    ) -> Option<Self> {
        let keys = Span::of(ROUND_KEYS.get(cx, aes)).filter(|keys| matches!(keys.len(), 11 | 13 | 15))?;
        let is_ahead = target.1 > source.1;
        let (source, target) = (source.0.part(source.1, size)?, target.0.part(target.1, size)?);
        // Otherwise the result depends on how much is read at a time.
        (!is_ahead || !target.overlaps(source)).then_some(Self { cx, keys, source, target })
    }

    fn of_mode(
        cx: &'s Scope,
        mode: Local<'_>,
        source: (Bytes<'s>, usize),
        target: (Bytes<'s>, usize),
        size: usize,
    ) -> Option<Self> {
        let aes = CIPHER.get(cx, mode).filter(|cipher| cipher.class().name() == AES.as_bytes())?;
        Self::new(cx, aes, source, target, size)
    }

    fn part(self, start: usize, size: usize) -> Option<Self> {
        Some(Self { source: self.source.part(start, size)?, target: self.target.part(start, size)?, ..self })
    }

    /// # Safety
    /// Both addresses must have `count` blocks.
    #[inline]
    unsafe fn transform(self, mode: &mut impl Mode, from: *const u8, to: *mut u8, count: usize) {
        // SAFETY: the caller's promise. `find` has seen the instructions, and nothing here reaches a safepoint.
        unsafe {
            let keys = std::slice::from_raw_parts(self.keys.as_ptr(), self.keys.len());
            transform(mode, keys, from.cast(), to.cast(), count);
        }
    }

    /// Only whole blocks are taken. Gives the mode as it is after them.
    #[inline]
    fn run<M: Mode>(self, mut mode: M) -> Option<M> {
        if !self.source.len().is_multiple_of(BLOCK) {
            return None;
        }
        for (start, piece) in self.source.pieces(self.cx, BLOCK) {
            // SAFETY: the target is as long as the source.
            unsafe {
                self.transform(
                    &mut mode,
                    piece.as_ptr(),
                    self.target.as_ptr().add(start),
                    piece.len() / BLOCK,
                )
            };
        }
        Some(mode)
    }

    fn chain<const DECRYPTS: bool>(self, mode: Local<'_>) -> Option<i32> {
        let chained = Bytes::of(CHAINED.get(self.cx, mode))?;
        let Chaining(last) = self.run(Chaining::<DECRYPTS>(cast(chained.load::<BLOCK>()?)))?;
        chained.store::<BLOCK>(cast(last));
        Some(self.source.len() as i32)
    }

    /// Adds as much of the key stream as there is of the text.
    fn add_stream(self, stream: &[u8]) {
        for (index, byte) in stream[..self.source.len()].iter().enumerate() {
            // SAFETY: both spans have this element.
            unsafe { *self.target.as_ptr().add(index) = *self.source.as_ptr().add(index) ^ byte };
        }
    }

    fn count(self, mode: Local<'_>) -> Option<i32> {
        let (counter, stream) =
            (Bytes::of(COUNTER.get(self.cx, mode))?, Bytes::of(STREAM.get(self.cx, mode))?);
        let (first, old_stream) = (Counter(u128::from_be_bytes(counter.load()?)), stream.load::<BLOCK>()?);
        let unused = old_stream.get(usize::try_from(USED.get(mode)).ok()?..)?;
        let size = self.source.len();
        let head = size.min(unused.len());
        let tail = (size - head) % BLOCK;
        let [start, middle, end] =
            [self.part(0, head)?, self.part(head, size - head - tail)?, self.part(size - tail, tail)?];

        start.add_stream(unused);
        let mut next = middle.run(first)?;
        let mut used = BLOCK - unused.len() + head;
        if tail != 0 {
            let mut block = [0; BLOCK];
            // SAFETY: each is a block.
            unsafe { self.transform(&mut next, [0; BLOCK].as_ptr(), block.as_mut_ptr(), 1) };
            end.add_stream(&block);
            stream.store(block);
            used = tail;
        }
        counter.store(next.0.to_be_bytes());
        USED.set(mode, used as i32);
        Some(size as i32)
    }
}
