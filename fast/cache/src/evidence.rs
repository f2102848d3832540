//! What a compilation relied on, and checking it in another process.

use std::collections::BTreeSet;
use std::fmt;

use abi::ClassId;
use abi::profile::Observed;
use abi::question::{Answer, Oracle, Question, Reliance};
use serde::{Deserialize, Serialize};

use crate::Digest;

/// A VM that cached code may run in.
pub trait Witness: Oracle {
    /// The class that the compiled method's own means by this name, if that is loaded.
    fn class_named(&mut self, name: &[u8]) -> Option<ClassId>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Check {
    Answer(Question, Digest),
    /// A class from a profile. No fact leads to it, so it is found by name.
    Class(ClassId, Box<[u8]>),
}

/// The checks, in an order that gives every class, method and object the id that it had.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence(Vec<Check>);

/// The first check that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Answer(Question),
    Class(String),
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer(question) => write!(f, "another answer to {question:?}"),
            Self::Class(name) => write!(f, "the profiled class {name} is not loaded"),
        }
    }
}

impl std::error::Error for Mismatch {}

/// Whether the answer only says "not known yet", which code copes with whatever the truth is.
fn is_ignorance(answer: &Answer) -> bool {
    use Answer::*;
    match answer {
        BootClass(class)
        | ArrayClass(class)
        | ResolveClass(class)
        | SignatureClass(class)
        | UniqueConcrete(class) => class.is_none(),
        Select(method) | HandleTarget(method) | MemberTarget(method) | UniqueTarget(method) => {
            method.is_none()
        }
        ResolveConstant(value) | FieldValue(value) | StableElement(value) => value.is_none(),
        ResolveField(field) => field.is_none(),
        ResolveCall(call) => call.is_none(),
        CallSiteTarget(target) => target.is_none(),
        IsInitialized(is_initialized) => !is_initialized,
        _ => false,
    }
}

fn profiled_classes(answer: &Answer) -> BTreeSet<ClassId> {
    let Answer::Profile(Some(profile)) = answer else { return BTreeSet::new() };
    let rows = profile.sites.iter().flat_map(|(_, observed)| match observed {
        Observed::Types { classes, .. } => classes.as_slice(),
        Observed::Branch { .. } | Observed::Switch(_) => &[],
    });
    rows.map(|&(class, _)| class).collect()
}

impl Evidence {
    pub fn of(transcript: &[(Question, Answer)], name_of: impl Fn(ClassId) -> Box<[u8]>) -> Self {
        let mut checks = Vec::new();
        for (question, answer) in transcript {
            if question.reliance() == Reliance::Hint {
                checks.extend(
                    profiled_classes(answer).into_iter().map(|class| Check::Class(class, name_of(class))),
                );
            } else if !is_ignorance(answer) {
                checks.push(Check::Answer(question.clone(), Digest::of(answer)));
            }
        }
        Self(checks)
    }

    /// Puts the questions to a witness that has named only the compiled method so far. Gives the new
    /// transcript, whose assumptions installation has to register.
    pub fn check(&self, witness: &mut impl Witness) -> Result<Vec<(Question, Answer)>, Mismatch> {
        let mut transcript = Vec::new();
        for check in &self.0 {
            match check {
                Check::Answer(question, digest) => {
                    let answer = question.ask(witness);
                    if Digest::of(&answer) != *digest {
                        return Err(Mismatch::Answer(question.clone()));
                    }
                    transcript.push((question.clone(), answer));
                }
                Check::Class(class, name) if witness.class_named(name) == Some(*class) => {}
                Check::Class(_, name) => return Err(Mismatch::Class(String::from_utf8_lossy(name).into())),
            }
        }
        Ok(transcript)
    }
}
