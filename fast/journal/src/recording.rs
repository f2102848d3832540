//! A compilation is a pure function of its request and its answers, so those are all that it takes to repeat it.

use std::panic::{self, AssertUnwindSafe};

use abi::Target;
use abi::body::OptimizedBody;
use abi::question::{Answer, Question, Relay};
use cache::Digest;
use optimizer::{Account, Compiled, Request};
use policy::{Policy, Settings};
use remote::message::SlimAnswer;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Legend, MethodNumber};

/// One optimized body, or one attempt at it.
pub struct Code {
    pub legend: Legend,
    pub origin: Origin,
}

#[derive(Serialize, Deserialize)]
pub enum Origin<A = Answer> {
    Compiler(Box<Recording<A>>),
    /// The cache keeps only the answers that code relies on, which are too few for a replay.
    Cache(Box<OptimizedBody>),
}

#[derive(Serialize, Deserialize)]
pub struct Recording<A = Answer> {
    pub target: Target,
    pub settings: Settings,
    pub request: Request,
    pub transcript: Vec<(Question, A)>,
    /// The digest of the body, or the compiler's error.
    pub outcome: Result<Digest, String>,
}

/// A [`Code`] that names images and methods by their numbers in a log.
#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    pub classes: Vec<String>,
    pub methods: Vec<MethodNumber>,
    pub objects: Vec<String>,
    pub origin: Origin<SlimAnswer>,
}

impl<A> Origin<A> {
    pub(crate) fn map_answers<B>(self, mut map: impl FnMut(A) -> Option<B>) -> Option<Origin<B>> {
        let Recording { target, settings, request, transcript, outcome } = match self {
            Self::Compiler(recording) => *recording,
            Self::Cache(body) => return Some(Origin::Cache(body)),
        };
        let transcript = transcript.into_iter().map(|(question, answer)| Some((question, map(answer)?)));
        let transcript = transcript.collect::<Option<_>>()?;
        Some(Origin::Compiler(Box::new(Recording { target, settings, request, transcript, outcome })))
    }
}

pub struct Replay {
    pub account: Account,
    /// The optimized graph.
    pub ir: String,
    pub compiled: Compiled,
    /// The body is the recorded one, byte for byte.
    pub is_faithful: bool,
}

impl Recording {
    /// Runs the optimizer again, on a thread with [`optimizer::STACK_SIZE`].
    pub fn replay(&self) -> Result<Replay, String> {
        let answers: FxHashMap<_, _> =
            self.transcript.iter().map(|(asked, answer)| (asked, answer)).collect();
        // An oracle cannot fail, so the only way out of the compiler is to unwind.
        let mut oracle = Relay(|question| match answers.get(&question) {
            Some(&answer) if answer.suits(&question) => answer.clone(),
            _ => panic::resume_unwind(Box::new(question)),
        });
        let mut settings = self.settings.clone();
        settings.diagnostics.trace.clear();
        let policy = Policy::new(settings);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let (graph, account) = optimizer::account_for(self.target, &mut oracle, &policy, &self.request)?;
            let ir = graph.body.to_string();
            let compiled = optimizer::generate_code(self.target, graph, &policy, &self.request)?;
            let is_faithful = self.outcome == Ok(Digest::of(&compiled.body));
            Ok::<_, optimizer::Error>(Replay { account, ir, compiled, is_faithful })
        }));
        match outcome.map_err(|cause| cause.downcast::<Question>()) {
            Ok(outcome) => outcome.map_err(|error| error.to_string()),
            Err(Ok(question)) => Err(format!("the compiler asks what was not recorded: {question:?}")),
            Err(Err(_)) => Err("the compiler panicked".to_owned()),
        }
    }
}
