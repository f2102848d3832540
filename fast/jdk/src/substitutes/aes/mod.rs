//! AES and its modes, by the processor's instructions. The library has expanded the key already, which no crate would
//! take.

mod modes;
#[cfg_attr(target_arch = "x86_64", path = "x64.rs")]
#[cfg_attr(target_arch = "powerpc64", path = "ppc64.rs")]
mod processor;

use bytemuck::cast;
use vm::{KnownField, Local, Reference, Scope, Substitute};

use self::modes::{BLOCK, Chaining, Codebook, Counter, Mode, Text};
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

type Bytes<'s> = Span<'s, u8>;

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    if !processor::has_instructions() {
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
            processor::transform(Text { from: from.cast(), to: to.cast(), blocks: count }, mode, keys);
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
