//! A run, and the replays of its compilations, which are made when they are first wanted.

use std::cell::OnceCell;

use abi::body::OptimizedBody;
use journal::{Blob, Code, Legend, MethodNumber, Origin, Recording, Replay};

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
    /// Empty if there is no replay.
    pub calls: Vec<Node>,
    made: Made,
}

enum Made {
    Here(Replayed),
    /// With the compilation that has retraced it, if there was one.
    Earlier(Legend, Box<OptimizedBody>, Option<Replayed>),
}

struct Replayed(Legend, Box<Replay>);

impl Replayed {
    fn of(legend: Legend, recording: &Recording) -> Result<(Self, Vec<Node>)> {
        let replay = recording.replay()?;
        let calls = inlining::tree(&replay.account, &legend, &recording.settings);
        Ok((Self(legend, Box::new(replay)), calls))
    }

    fn listing(&self, run: &Run) -> Listing<'_> {
        let Self(legend, replay) = self;
        Listing { target: run.target, body: listing::Body::compiled(&replay.ir, &replay.compiled), legend }
    }
}

impl Inside {
    fn of(run: &Run, code: &Blob, retraced: Option<&Blob>) -> Result<Self> {
        let Code { legend, origin } = run.catalog.code(code)?;
        Ok(match origin {
            Origin::Compiler(recording) => {
                let (replayed, calls) = Replayed::of(legend, &recording)?;
                Self { calls, made: Made::Here(replayed) }
            }
            Origin::Cache(body) => match retraced.and_then(|code| Self::of(run, code, None).ok()) {
                Some(Self { calls, made: Made::Here(again) }) => {
                    Self { calls, made: Made::Earlier(legend, body, Some(again)) }
                }
                _ => Self { calls: Vec::new(), made: Made::Earlier(legend, body, None) },
            },
        })
    }

    pub fn ir(&self, run: &Run) -> Option<Listing<'_>> {
        match &self.made {
            Made::Here(replayed) | Made::Earlier(.., Some(replayed)) => Some(replayed.listing(run)),
            Made::Earlier(.., None) => None,
        }
    }

    /// The machine code that ran.
    pub fn code(&self, run: &Run) -> Listing<'_> {
        match &self.made {
            Made::Here(replayed) => replayed.listing(run),
            Made::Earlier(legend, body, _) => Listing {
                target: run.target,
                body: listing::Body::Optimized { ir: "", inlined: &[], body },
                legend,
            },
        }
    }

    /// What the reader must know about it.
    pub fn caveat(&self) -> Option<&'static str> {
        match &self.made {
            Made::Here(Replayed(_, replay)) if replay.is_faithful => None,
            Made::Here(_) => Some("This replay gave other code than the run had."),
            Made::Earlier(.., Some(_)) => Some(
                "An earlier run compiled this. The calls and the IR are from compiling it again at this run's end, \
                 and may differ from its machine code.",
            ),
            Made::Earlier(.., None) => Some(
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
        Some(
            self.insides[index]
                .get_or_init(|| Inside::of(self.run, &self.run.codes[index].1, body.retraced.as_ref())),
        )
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
