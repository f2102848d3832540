//! Class files: parsing into immutable images, bytecode analysis and verification.
//!
//! Names and descriptors are `&[u8]` in the class file's modified UTF-8; see [`mutf8`].

#![forbid(unsafe_code)]

pub mod annotations;
mod attribute;
pub mod builder;
pub mod bytecode;
pub mod descriptor;
mod flags;
pub mod flow;
mod identifiers;
mod image;
pub mod mutf8;
mod null_message;
mod parse;
mod reader;
mod subroutines;
mod types;
pub mod verify;

pub use flags::{AccessFlags, KnownAnnotations};
pub use identifiers::required_identifiers;
pub use image::{
    Attributes, BootstrapMethod, ClassImage, Code, Constant, DynamicRef, EnclosingMethod, Field, Handler,
    InnerClass, MemberRef, Method, MethodParameter, RecordComponent, ReferenceKind, Signature, Version,
};
pub use null_message::null_message;
pub use parse::{FormatError, FormatErrorKind, ParseOptions};
pub use subroutines::{SubroutineError, inline_subroutines};
pub use types::{BasicType, Kind};
