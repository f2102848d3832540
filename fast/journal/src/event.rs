//! The lines that are not decisions.

use abi::Target;
use base64::prelude::{BASE64_STANDARD, Engine};
use cache::Digest;
use policy::Level;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub event: Event,
    /// The microseconds since the log began.
    pub at: u64,
}

impl Line {
    /// How each one starts.
    pub const PREFIX: &str = "{\"event\":";
}

/// Counts a log's [`Event::Method`]s from 0.
pub type MethodNumber = u32;

/// A method and a bytecode index.
pub type Position = (MethodNumber, u32);

/// A method has at most one such body at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BodyName {
    pub method: MethodNumber,
    pub level: Level,
    /// The loop header at which it is entered, if not by calls.
    pub loop_entry: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Installation {
    pub name: BodyName,
    pub size: u32,
    pub microseconds: u64,
    pub is_profiling: bool,
    pub is_cached: bool,
}

/// A body that a method has lost, or has not got.
#[derive(Debug, Serialize, Deserialize)]
pub struct Setback {
    pub body: BodyName,
    pub kind: SetbackKind,
    pub cause: String,
}

impl Setback {
    /// The cause of a deoptimization that only follows an invalidation.
    pub const INVALID_CODE: &str = "invalid code";
    /// The cause of one that concerns a single frame, whose code stays.
    pub const CLOSED_ARENA: &str = "closed arena";
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SetbackKind {
    Failed,
    /// It is in the cache, and could not be used.
    Rejected,
    Invalidated,
    Deoptimized(Vec<Position>),
    /// From a full code cache.
    Evicted,
}

/// Lists of positions start with the innermost frame.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    Start {
        program: String,
        build: String,
        target: Target,
    },
    /// The next class image, counting from 0.
    Image(Blob),
    Method {
        class: String,
        name: String,
        descriptor: String,
        image: u32,
        index: u16,
    },
    /// A [`Code`](crate::Code). It comes before the body is installed or fails.
    Code {
        body: BodyName,
        code: Blob,
    },
    /// Another `Code` for a body from the cache, from compiling its method again at the end.
    Retraced {
        body: BodyName,
        code: Blob,
    },
    Installed(Installation),
    Setback(Setback),
    /// The method stays in the interpreter for good.
    LeftAlone {
        method: MethodNumber,
        cause: String,
    },
    /// `body` is `None` in the interpreter. `caller` is empty unless the sample is at the method's entry.
    Sample {
        body: Option<BodyName>,
        frames: Vec<Position>,
        caller: Vec<Position>,
    },
    /// The VM has shut down in order.
    End,
}

/// Bytes behind their digest, in base 64.
#[derive(Debug, Serialize, Deserialize)]
pub struct Blob(String);

impl Blob {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode([Digest::of_bytes(bytes).as_bytes(), bytes].concat()))
    }

    /// `None` if it is damaged.
    pub(crate) fn open(&self) -> Option<Vec<u8>> {
        let whole = BASE64_STANDARD.decode(&self.0).ok()?;
        let (digest, bytes) = whole.split_at_checked(size_of::<Digest>())?;
        (Digest::of_bytes(bytes).as_bytes() == digest).then(|| bytes.to_vec())
    }
}
