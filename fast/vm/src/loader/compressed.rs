//! Class files by their compressed form, since inflating one out of a jar costs more than all else in loading it.
//!
//! The cache has only a reference to the class's image, and only for what a thread has inflated and then defined.

use std::cell::Cell;

use cache::{Digest, Key, Kind};

use super::{ClassFile, keep};
use crate::vm;

/// What the thread has inflated last.
enum Latest {
    Found(ClassFile),
    New { key: Key, consumed: usize, bytes: Vec<u8> },
}

thread_local! {
    static LATEST: Cell<Option<Latest>> = const { Cell::new(None) };
}

/// The start of a stream of raw deflate data, or all of it.
#[derive(Clone, Copy)]
pub struct Compressed {
    key: Key,
    length: usize,
}

impl Compressed {
    pub fn new(bytes: &[u8]) -> Self {
        Self { key: Key::numbered(Kind::Class, Digest::of_bytes(bytes), u64::MAX), length: bytes.len() }
    }

    /// The class file that an earlier run has made of the stream, and how many bytes the stream takes.
    pub fn find(self) -> Option<(ClassFile, usize)> {
        let (digest, consumed) = cache::decode(vm().cache.as_ref()?.get(self.key)?)?;
        let file = ClassFile::with_digest(digest)?;
        LATEST.set(Some(Latest::Found(file.clone())));
        Some((file, consumed))
    }

    /// Tells what the stream holds, in case that is defined as a class next. One that went on past these bytes
    /// cannot be recognized by them.
    pub fn inflated(self, consumed: usize, bytes: Vec<u8>) {
        if consumed <= self.length {
            LATEST.set(Some(Latest::New { key: self.key, consumed, bytes }));
        }
    }
}

/// What `parse` makes of `bytes`, which need not be called if they came from the cache a moment ago.
/// It is told whether they are a jar's entry.
pub(super) fn recognize<E>(
    bytes: &[u8],
    parse: impl FnOnce(bool) -> Result<ClassFile, E>,
) -> Result<ClassFile, E> {
    match LATEST.take() {
        Some(Latest::Found(file)) if file.bytes() == bytes => Ok(file),
        Some(Latest::New { key, consumed, bytes: inflated }) if inflated == bytes => {
            parse(true).inspect(|file| keep(key, || cache::encode(&(file.digest, consumed))))
        }
        _ => parse(false),
    }
}
