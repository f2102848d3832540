//! Content hashes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A collision-resistant hash, so that no class can be made to pass for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest([u8; blake3::OUT_LEN]);

impl Digest {
    pub fn of(value: &impl Serialize) -> Self {
        Self(blake3::hash(&encode(value)).into())
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("what is cached is plain data")
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}
