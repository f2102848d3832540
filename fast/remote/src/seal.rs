//! What servers with one private key leave for each other, in a store that can neither read nor change it.

use cache::{Digest, Key};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Prk, Salt};
use ring::rand::{self, SystemRandom};

#[derive(Clone)]
pub struct Seal(Prk);

impl Seal {
    pub fn new(seed: &[u8; 32]) -> Self {
        Self(Salt::new(HKDF_SHA256, b"scorch shared entries").extract(seed))
    }

    /// Each place has a key of its own. So an entry is good nowhere else, and no key sees enough random nonces
    /// for two to collide.
    fn cipher(&self, shelf: Digest, key: Key) -> LessSafeKey {
        let key = key.digest();
        let place = [shelf.as_bytes(), key.as_bytes()];
        let secret = self.0.expand(&place, &CHACHA20_POLY1305).expect("a key is short enough");
        LessSafeKey::new(UnboundKey::from(secret))
    }

    /// `None` if the system gives no random numbers.
    pub fn close(&self, shelf: Digest, key: Key, contents: &[u8]) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_LEN] = rand::generate(&SystemRandom::new()).ok()?.expose();
        let mut sealed = Vec::with_capacity(contents.len() + CHACHA20_POLY1305.tag_len() + NONCE_LEN);
        sealed.extend(contents);
        let cipher = self.cipher(shelf, key);
        cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
            .ok()?;
        sealed.extend(nonce);
        Some(sealed)
    }

    /// `None` unless this is what [`close`](Self::close) has made for the same place.
    pub fn open<'a>(&self, shelf: Digest, key: Key, sealed: &'a mut [u8]) -> Option<&'a [u8]> {
        let (text, nonce) = sealed.split_last_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.cipher(shelf, key).open_in_place(nonce, Aad::empty(), text).ok()?)
    }
}
