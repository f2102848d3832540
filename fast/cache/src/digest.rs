//! Content hashes, and the keys that are made of them.

use std::fmt;
use std::hash::{Hash, Hasher};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

const LENGTH: usize = 24;

/// A collision-resistant hash, so that no class can be made to pass for another.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct Digest([u64; LENGTH / 8]);

impl Digest {
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&encode(value))
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::from_hash(blake3::hash(bytes))
    }

    /// Where one part ends and the next begins makes a difference.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(part).update(&(part.len() as u32).to_le_bytes());
        }
        Self::from_hash(hasher.finalize())
    }

    fn from_hash(hash: blake3::Hash) -> Self {
        bytemuck::pod_read_unaligned(&hash.as_bytes()[..LENGTH])
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }

    /// Enough bits to spread a table, or to tell things apart where a mistake costs only time.
    pub fn short(self) -> u64 {
        self.0[1]
    }
}

impl Hash for Digest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.short());
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|word| write!(f, "{word:016x}"))
    }
}

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    /// A class's image, or something that follows from the class alone.
    Class = 1,
    Verification,
    /// What booting needs, such as the objects that the class library has archived.
    Boot,
    /// A method's counts, lost bets and list of bodies.
    History,
    Code,
    /// What one program's last run made of the cache.
    Run,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Class, Self::Verification, Self::Boot, Self::History, Self::Code, Self::Run];
}

/// Never all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Pod, Zeroable)]
#[repr(transparent)]
pub struct Key(Digest);

impl Key {
    /// `parts` must stand for all that the entry depends on, apart from the VM's build and the JDK.
    pub fn new(kind: Kind, parts: &[&[u8]]) -> Self {
        Self::of(kind, Digest::of_parts(parts))
    }

    /// Hashes nothing, so a digest can key only one entry of each kind.
    pub fn of(kind: Kind, mut digest: Digest) -> Self {
        digest.0[0] = digest.0[0] & !0xff | kind as u64;
        Self(digest)
    }

    /// One of many keys for a digest, without hashing.
    pub fn numbered(kind: Kind, digest: Digest, number: u64) -> Self {
        let [first, second, third] = digest.0;
        Self::of(kind, Digest([first, second ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15), third]))
    }

    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|&kind| kind as u8 == self.0.0[0] as u8)
    }

    pub fn digest(self) -> Digest {
        self.0
    }
}

pub fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_stdvec(value).expect("what is cached is plain data")
}

/// The value that `bytes` start with.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
