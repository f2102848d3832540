//! Message digests and CRC32C.

use vm::{KnownField, Local, Reference, Scope, Substitute};

use super::{Signature, Span, substitutes};
use crate::builtin::sum_memory;

const MD5: &str = "sun/security/provider/MD5";
const SHA1: &str = "sun/security/provider/SHA";
const SHA256: &str = "sun/security/provider/SHA2";
const SHA512: &str = "sun/security/provider/SHA5";

static MD5_STATE: KnownField<Reference> = KnownField::new(MD5, "state");
static SHA1_STATE: KnownField<Reference> = KnownField::new(SHA1, "state");
static SHA256_STATE: KnownField<Reference> = KnownField::new(SHA256, "state");
static SHA512_STATE: KnownField<Reference> = KnownField::new(SHA512, "state");

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"implCompress0", b"([BI)V" => |cx, digest: Local<'_>, bytes: Span<'_, u8>, start: usize| {
            compress(cx, digest, Blocks { bytes, first: start, last: start }).map(drop)
        };
        b"implCompressMultiBlock0", b"([BII)I" => |cx, digest: Local<'_>, bytes: Span<'_, u8>, first: usize, last: usize| {
            compress(cx, digest, Blocks { bytes, first, last })
        };
    }
}

/// The blocks that start from one index up to another.
#[derive(Clone, Copy)]
struct Blocks<'s> {
    bytes: Span<'s, u8>,
    first: usize,
    last: usize,
}

impl Blocks<'_> {
    /// Gives the index after them.
    fn compress<Word: Copy + Send, const WORDS: usize, const SIZE: usize>(
        self,
        cx: &Scope,
        state: Option<Local<'_>>,
        compress: fn(&mut [Word; WORDS], &[[u8; SIZE]]),
    ) -> Option<i32> {
        let bytes = self.bytes.part(self.first, (self.last.checked_sub(self.first)? / SIZE + 1) * SIZE)?;
        let state = Span::<Word>::of(state)?;
        let mut words = state.load()?;
        for (_, piece) in bytes.pieces(cx, SIZE) {
            piece.read(|piece| compress(&mut words, piece.as_chunks().0));
        }
        state.store(words);
        Some((self.first + bytes.len()) as i32)
    }
}

fn compress(cx: &Scope, digest: Local<'_>, blocks: Blocks<'_>) -> Option<i32> {
    let is = |name: &str| {
        digest.class().superclasses().any(|class| class.name() == name.as_bytes() && class.loader().is_boot())
    };
    if is(SHA256) {
        blocks.compress(cx, SHA256_STATE.get(cx, digest), sha2::block_api::compress256)
    } else if is(SHA1) {
        blocks.compress(cx, SHA1_STATE.get(cx, digest), sha1::block_api::compress)
    } else if is(MD5) {
        blocks.compress(cx, MD5_STATE.get(cx, digest), super::md5::compress)
    } else if is(SHA512) {
        blocks.compress(cx, SHA512_STATE.get(cx, digest), sha2::block_api::compress512)
    } else {
        None
    }
}

/// The library keeps the state, which is the complement of the sum.
fn crc32c(state: u32, bytes: &[u8]) -> u32 {
    let mut digest = crc_fast::Digest::new_with_init_state(crc_fast::CrcAlgorithm::Crc32Iscsi, state.into());
    digest.update(bytes);
    digest.get_state() as u32
}

pub fn find_crc32c(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"updateBytes", b"(I[BII)I" => |cx, state: i32, bytes: Span<'_, u8>, start: usize, end: usize| {
            Some(bytes.between(start, end)?.sum(cx, state as u32, crc32c) as i32)
        };
        b"updateDirectByteBuffer", b"(IJII)I" => |cx, state: i32, address: i64, start: usize, end: usize| {
            let sum = sum_memory(cx, state as u32, address + start as i64, end.checked_sub(start)?, crc32c);
            sum.map(|sum| sum as i32).map_err(|thrown| cx.catch(thrown)).ok()
        };
    }
}
