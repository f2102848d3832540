//! Why verification stopped.

use std::fmt::{self, Write};

use crate::bytecode::opcode;
use crate::{Code, FormatErrorKind, mutf8};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    Verify,
    /// A table that only the verifier reads in full is malformed.
    ClassFormat,
}

impl RejectionKind {
    /// The class of the error to throw.
    pub const fn class_name(self) -> &'static str {
        match self {
            Self::Verify => "java/lang/VerifyError",
            Self::ClassFormat => FormatErrorKind::ClassFormat.class_name(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub kind: RejectionKind,
    /// The first line names the rule, and the others the place and the types.
    pub message: String,
}

pub(super) enum Fault {
    Rejected(Box<Rejection>),
    /// A stack map table cannot even be decoded. As in HotSpot, the old verifier then gets no say.
    Undecodable(Box<Rejection>),
    /// The error itself is kept by the hierarchy, so that the checker need not be generic.
    Load,
}

pub(super) type Checked<T = ()> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn unverifiable(message: fmt::Arguments<'_>) -> Self {
        Self::Rejected(Box::new(Rejection { kind: RejectionKind::Verify, message: message.to_string() }))
    }

    #[cold]
    pub fn malformed(message: fmt::Arguments<'_>) -> Self {
        Self::Rejected(Box::new(Rejection { kind: RejectionKind::ClassFormat, message: message.to_string() }))
    }

    pub fn undecodable(self) -> Self {
        if let Self::Rejected(rejection) = self { Self::Undecodable(rejection) } else { self }
    }

    /// Adds the place to the message, whose second line, if it has one, is the reason.
    #[cold]
    pub fn at(mut self, code: Code<'_>, pc: u32) -> Self {
        if let Self::Rejected(rejection) = &mut self {
            let (rule, reason) = rejection.message.split_once('\n').unwrap_or((&rejection.message, ""));
            let method = code.method();
            let [class, name, descriptor] =
                [code.image().name(), method.name(), method.descriptor()].map(mutf8::to_string);
            let mnemonic = code.bytes().get(pc as usize).and_then(|&byte| opcode::name(byte));
            let mnemonic = mnemonic.unwrap_or("<illegal>").to_lowercase();
            let mut message = format!(
                "{rule}\nException Details:\n  Location:\n    {class}.{name}{descriptor} @{pc}: {mnemonic}\n"
            );
            if !reason.is_empty() {
                _ = writeln!(message, "  Reason:\n    {reason}");
            }
            rejection.message = message;
        }
        self
    }
}
