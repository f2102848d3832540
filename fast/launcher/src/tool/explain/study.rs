//! A run, and the replays of its compilations, which are made when they are first wanted.

use std::cell::OnceCell;

use abi::body::OptimizedBody;
use journal::{Code, Legend, MethodNumber, Origin, Replay};

use super::inlining::{self, Node};
use crate::Result;
use crate::listing::{self, Listing};
use crate::log::{Body, Run};

pub struct Study<'a> {
    pub run: &'a Run,
    /// From the hottest.
    pub ranking: Vec<MethodNumber>,
    insides: Vec<OnceCell<Result<Inside>>>,
}

/// What is known of an optimized body.
pub struct Inside {
    pub legend: Legend,
    /// Empty for a body from the cache.
    pub calls: Vec<Node>,
    made: Made,
}

enum Made {
    Here(Box<Replay>),
    Earlier(Box<OptimizedBody>),
}

impl Inside {
    pub fn listing(&self, run: &Run) -> Listing<'_> {
        let body = match &self.made {
            Made::Here(replay) => listing::Body::compiled(&replay.ir, &replay.compiled),
            Made::Earlier(body) => listing::Body::Optimized { ir: "", inlined: &[], body },
        };
        Listing { target: run.target, body, legend: &self.legend }
    }

    /// What the reader must know about it.
    pub fn caveat(&self) -> Option<&'static str> {
        match &self.made {
            Made::Here(replay) if replay.is_faithful => None,
            Made::Here(_) => Some("This replay gave other code than the run had."),
            Made::Earlier(_) => Some(
                "An earlier run compiled this. Log with -Xshareclasses:none to see its inlining and its IR.",
            ),
        }
    }
}

impl<'a> Study<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, ranking: run.ranking(), insides: run.codes.iter().map(|_| OnceCell::new()).collect() }
    }

    /// `None` for cold code.
    pub fn inside(&self, body: &Body) -> Option<&Result<Inside>> {
        let index = body.code?;
        Some(self.insides[index].get_or_init(|| {
            let Code { legend, origin } = self.run.catalog.code(&self.run.codes[index].1)?;
            Ok(match origin {
                Origin::Cache(body) => Inside { legend, calls: Vec::new(), made: Made::Earlier(body) },
                Origin::Compiler(recording) => {
                    let replay = recording.replay()?;
                    let calls = inlining::tree(&replay.account, &legend, &recording.settings);
                    Inside { legend, calls, made: Made::Here(Box::new(replay)) }
                }
            })
        }))
    }

    /// The optimized body in which the method spent most, or else its last.
    pub fn main_body(&self, method: MethodNumber) -> Option<&'a Body> {
        self.run.bodies_of(method).filter(|body| body.code.is_some()).max_by_key(|body| body.samples)
    }

    /// The calls of that body.
    pub fn calls(&self, method: MethodNumber) -> &[Node] {
        let inside = self.main_body(method).and_then(|body| self.inside(body)?.as_ref().ok());
        inside.map_or(&[], |inside| &inside.calls)
    }
}
