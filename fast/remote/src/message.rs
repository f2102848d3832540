//! What client and server say to each other, in postcard's encoding, and how much of it.
//!
//! | The client | The server |
//! |---|---|
//! | `Compile`, then answers | any number of `Ask`, each followed by answers; then `Compiled` or `Failed` |
//! | `Fetch` | the shelf, as a [pack](cache::pack) |
//! | `Keep` | `Kept` |
//!
//! "Answers" are any number of `Image` and `Subtypes`, then one `Answers`.

use std::sync::Arc;

use abi::call::Shape;
use abi::link::Dispatch;
use abi::method::HandlePrimitive;
use abi::question::{Answer, MethodFacts, Question};
use abi::{ClassId, Target};
use cache::{Digest, Key};
use classfile::ClassImage;
use policy::recompilation::{BodyCopy, MethodCopy, RemoteInfo, Speculation};
use policy::{Policy, Settings};
use serde::{Deserialize, Serialize, Serializer};

/// The bytes of any message but a shelf.
pub const MAX_MESSAGE: usize = 4 << 20;
/// The bytes of a shelf. Its oldest entries make way for new ones.
pub const MAX_SHELF: usize = 64 << 20;
/// The bytes of the class images that a server holds for one connection.
pub const MAX_IMAGES: usize = 64 << 20;
/// The answers of one compilation, and likewise its pairs of subtypes.
pub const MAX_ANSWERS: usize = 1 << 18;

/// Encoded in one piece, where a slice would be encoded byte by byte.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// All that a compilation depends on, apart from its answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// The method's name, for logs.
    pub subject: String,
    pub target: Target,
    pub settings: Settings,
    /// R38: these two are a `RemoteInfo`. It overrules the request's level and its leave to bet and assume.
    pub method_info: Vec<u8>,
    pub body_info: Vec<u8>,
    pub request: optimizer::Request,
    /// Whether the decisions are to come back, for `-Xjit:vlog`.
    pub is_logging: bool,
}

impl Order {
    /// R37: a client that restricts remote code has profiling disabled.
    pub fn new(
        subject: String,
        target: Target,
        policy: &Policy,
        (losses, body): (Speculation, Option<BodyCopy>),
        request: optimizer::Request,
    ) -> Self {
        let tiers = &policy.settings.tiers;
        let profiling_disabled = tiers.disable_profiling || tiers.restrict_cached_code;
        let method = MethodCopy { next_level: request.level, profiling_disabled, losses };
        let RemoteInfo { method: method_info, body: body_info } = RemoteInfo::new(method, body);
        let (settings, is_logging) = (policy.settings.clone(), policy.is_logging());
        Self { subject, target, settings, method_info, body_info, request, is_logging }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request<'a> {
    Compile(Box<Order>),
    /// A class image. Those of a connection are numbered from 0, and each is sent once.
    Image(#[serde(borrow)] Bytes<'a>),
    /// Pairs of a class and a supertype. A compilation is sent all that there are among the classes in its answers.
    Subtypes(Vec<(ClassId, ClassId)>),
    /// To the question that was asked, and to those that the client expects to follow.
    Answers(Vec<(Question, SlimAnswer)>),
    Fetch {
        shelf: Digest,
    },
    Keep(#[serde(borrow)] Vec<Entry<'a>>),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub shelf: Digest,
    pub key: Key,
    #[serde(borrow)]
    pub contents: Bytes<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Ask(Question),
    Compiled(Box<Delivery>),
    /// This compilation has failed, and no more (R39).
    Failed(String),
    Kept,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Delivery {
    /// As it was carried out.
    pub request: optimizer::Request,
    /// Its ids are those of a [`Renumbering`](crate::Renumbering) of the answers used.
    pub compiled: optimizer::Compiled,
    /// The answers that the compiler used, in that order.
    pub used: Vec<Used>,
    pub log: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Used {
    /// By its place among all that were sent.
    Answer(u32),
    IsSubtype(ClassId, ClassId),
}

/// An answer with a number in place of its class image.
#[derive(Debug, Serialize, Deserialize)]
pub enum SlimAnswer {
    Whole(Answer),
    Method {
        class: ClassId,
        image: u32,
        index: u16,
        shape: Shape,
        is_privileged: bool,
        is_substituted: bool,
        primitive: Option<HandlePrimitive>,
        dispatch: Dispatch,
        table_offset: u32,
    },
}

impl SlimAnswer {
    pub fn new<E>(answer: &Answer, number: impl FnOnce(&ClassImage) -> Result<u32, E>) -> Result<Self, E> {
        let Answer::Method(facts) = answer else { return Ok(Self::Whole(answer.clone())) };
        let MethodFacts {
            class,
            ref image,
            index,
            ref shape,
            is_privileged,
            is_substituted,
            primitive,
            dispatch,
            table_offset,
        } = **facts;
        let (image, shape) = (number(image)?, shape.clone());
        Ok(Self::Method {
            class,
            image,
            index,
            shape,
            is_privileged,
            is_substituted,
            primitive,
            dispatch,
            table_offset,
        })
    }

    /// `None` if its image has not been sent.
    pub fn fill(self, images: &[ClassImage]) -> Option<Answer> {
        Some(match self {
            Self::Whole(answer) => answer,
            Self::Method {
                class,
                image,
                index,
                shape,
                is_privileged,
                is_substituted,
                primitive,
                dispatch,
                table_offset,
            } => {
                let image = images.get(image as usize)?.clone();
                let facts = MethodFacts {
                    class,
                    image,
                    index,
                    shape,
                    is_privileged,
                    is_substituted,
                    primitive,
                    dispatch,
                    table_offset,
                };
                Answer::Method(Arc::new(facts))
            }
        })
    }
}
