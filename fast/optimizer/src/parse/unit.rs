//! What the parser knows of one method, however often it is inlined.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use abi::MethodId;
use abi::body::Speculation;
use abi::profile::{Failure, MethodProfile, Observed};
use abi::question::{MethodFacts, Oracle};
use classfile::flow::{self, Liveness, LocalSet};
use classfile::{Code, KnownAnnotations, Method};
use rustc_hash::FxHashMap;

pub fn declaration(facts: &MethodFacts) -> Method<'_> {
    facts.image.method(facts.index)
}

/// The annotations of a method that count.
pub fn annotations(facts: &MethodFacts) -> KnownAnnotations {
    if facts.is_privileged { declaration(facts).known_annotations() } else { KnownAnnotations::empty() }
}

/// Displays a method as `java/lang/String.length()I`.
#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a MethodFacts);

impl fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = declaration(self.0);
        let [class, name, descriptor] =
            [self.0.image.name(), method.name(), method.descriptor()].map(String::from_utf8_lossy);
        write!(out, "{class}.{name}{descriptor}")
    }
}

pub struct Unit {
    pub id: MethodId,
    pub facts: Arc<MethodFacts>,
    pub blocks: flow::Graph,
    pub profile: Option<Arc<MethodProfile>>,
    failures: Arc<[Failure]>,
    liveness: Liveness,
    live_before: RefCell<FxHashMap<u32, LocalSet>>,
}

impl Unit {
    /// The method must have code.
    pub fn new(id: MethodId, oracle: &mut dyn Oracle) -> Self {
        let facts = oracle.method(id);
        let code = declaration(&facts).code().expect("only methods with code are parsed");
        let blocks = flow::Graph::of(code);
        let liveness = Liveness::of(code, &blocks);
        let (profile, failures) = (oracle.profile(id), oracle.failures(id));
        Self { id, facts, blocks, profile, failures, liveness, live_before: RefCell::default() }
    }

    pub fn method(&self) -> Method<'_> {
        declaration(&self.facts)
    }

    pub fn code(&self) -> Code<'_> {
        self.method().code().expect("a unit has code")
    }

    pub fn observed(&self, pc: u32) -> Option<&Observed> {
        // A lambda form is shared by unrelated method handles, so its profile says nothing of this one.
        let is_shared = annotations(&self.facts).contains(KnownAnnotations::LAMBDA_FORM_COMPILED);
        self.profile.as_ref().filter(|_| !is_shared)?.at(pc)
    }

    pub fn has_lost(&self, pc: u32, bet: Speculation) -> bool {
        self.failures.iter().any(|failure| failure.bytecode_index == pc && failure.speculation == bet)
    }

    /// I24: how many exceptions have reached the handlers of interpreted and cold frames.
    pub fn catches(&self) -> u32 {
        let is_caught = |failure: &&Failure| {
            failure.speculation == Speculation::NoException
                && self.blocks.covering(failure.bytecode_index).next().is_some()
        };
        self.failures.iter().filter(is_caught).fold(0, |sum, failure| sum.saturating_add(failure.count))
    }

    /// Overwrites the locals that are not read again from `pc` on.
    pub fn clear_dead<T: Copy>(&self, pc: u32, locals: &mut [T], dead: T) {
        let mut known = self.live_before.borrow_mut();
        let live = known.entry(pc).or_insert_with(|| self.liveness.before(&self.blocks, pc));
        for (index, local) in locals.iter_mut().enumerate() {
            if !live.contains(index as u16) {
                *local = dead;
            }
        }
    }
}
